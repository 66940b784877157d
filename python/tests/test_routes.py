"""The functions on dicts."""

import datetime
import decimal
import doctest
import pickle
from typing import Any

import numpy as np
import pandas as pd
import pytest
import snell
from conftest import MARKET, PUT, example, post


def untimed(value: Any) -> Any:
    """Without what depends on the clock, the threads or earlier calls. Floats compare by their bits."""
    if isinstance(value, dict):
        return {
            key: untimed(entry) for key, entry in value.items() if not key.endswith("_ms") and key != "cached"
        }
    if isinstance(value, list):
        return [untimed(entry) for entry in value]
    return value.hex() if isinstance(value, float) else value


@pytest.mark.parametrize(
    ("route", "name"),
    [
        ("price", "american-put"),
        ("price", "heston-put"),
        ("price", "max-call"),
        ("batch", "batch"),
        ("estimate", "max-call"),
        ("exercise", "exercise"),
        ("implied_volatility", "implied-volatility"),
    ],
)
def test_replies_equal_those_of_the_service_to_the_bit(route: str, name: str) -> None:
    theirs = post(route.replace("_", "-"), example(name))
    assert "code" not in theirs
    assert untimed(getattr(snell, route)(example(name))) == untimed(theirs)


def test_a_put_has_its_published_value() -> None:
    # Longstaff and Schwartz's first put, whose value with continuous exercise is 4.48667.
    assert snell.price({"contract": PUT, "market": MARKET})["price"] == pytest.approx(4.48667, abs=1e-4)
    assert doctest.testmod(snell) == (0, 4)


@pytest.mark.parametrize(
    "fault", [{"strike": -1}, {"strike": "40"}, {"strik": 40}, {"strike": float("nan")}, {"maturity": None}]
)
def test_an_error_has_the_code_and_the_fields_of_the_service(fault: dict[str, Any]) -> None:
    request = {"contract": PUT | fault, "market": MARKET}
    with pytest.raises(snell.Error) as raised:
        snell.price(request)
    problem = post("price", request)
    # Worker processes send their exceptions pickled.
    for error in (raised.value, pickle.loads(pickle.dumps(raised.value))):
        assert error.code == problem["code"]
        assert [entry["field"] for entry in error.errors] == [entry["field"] for entry in problem["errors"]]
        assert str(error) == f"{error.errors[0]['field']}: {error.errors[0]['message']}"


def test_a_request_takes_the_values_that_a_notebook_holds() -> None:
    def price(strike: object, today: object, dates: object) -> Any:
        contract = {"right": "put", "strike": strike, "exercise": "bermudan", "exercise_dates": dates}
        market = MARKET | {"valuation_date": today}
        return snell.price({"contract": contract | {"expiry": "2027-12-17"}, "market": market})["price"]

    days = ["2027-06-18", "2027-12-17"]
    wanted = price(40, "2027-01-04", days)
    assert price(np.int64(40), datetime.date(2027, 1, 4), pd.to_datetime(days)) == wanted
    assert price(np.float32(40), pd.Timestamp("2027-01-04"), np.array(days, "datetime64[ns]")) == wanted
    assert price(decimal.Decimal(40), np.datetime64("2027-01-04"), pd.Series(days)) == wanted
    morning = price(40, datetime.datetime(2027, 1, 4, 10, 30), days)
    assert morning == price(40, "2027-01-04T10:30:00", days) != wanted
    with pytest.raises(TypeError, match="type set"):
        price(40, "2027-01-04", set(days))


def test_a_second_call_finds_the_exercise_rule() -> None:
    request = example("exercise") | {"seed": 77}
    assert [snell.exercise(request)["cached"] for _ in range(2)] == [False, True]


def test_the_variables_of_the_command_are_checked(monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.setenv("SNELL_THREADS", "0")
    with pytest.raises(ValueError, match="SNELL_THREADS must be a whole number from 1 to 1024"):
        snell.batch(example("batch"))
