"""The functions on DataFrames."""

import csv
import datetime
import json
import random
import subprocess
import sys
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import polars as pl
import pytest
import snell
from conftest import EXAMPLES, MARKET, PUT, cells, example, post


def command(*arguments: str | Path) -> tuple[list[dict[str, str]], str]:
    """The rows that `snell` writes, and its summary."""
    done = subprocess.run(
        [sys.executable, "-m", "snell", *arguments], cwd=EXAMPLES, capture_output=True, text=True, check=True
    )
    return list(csv.DictReader(done.stdout.splitlines())), done.stderr


def assert_same(frame: Any, rows: list[dict[str, str]]) -> None:
    assert list(frame.columns) == list(rows[0])
    for heading in rows[0]:
        for cell, row in zip(cells(frame, heading), rows, strict=True):
            text = row[heading]
            if isinstance(cell, str | None):
                assert (cell or "") == text, heading
            else:
                written = json.loads(text)
                assert cell in (written, [written]), heading


def puts(library: Any, **columns: Any) -> Any:
    rows = len(next(iter(columns.values())))
    return library.DataFrame(
        {key: [value] * rows for key, value in (PUT | {"quantity": 1}).items()} | columns
    )


def test_a_book_equals_the_services_batch_to_the_bit(library: Any) -> None:
    draw = random.Random(0)
    # Three decimals look like a group of thousands.
    strikes = [round(draw.uniform(20, 60), draw.choice([0, 1, 3, 17])) for _ in range(300)]
    years = [draw.choice([1.125, 1e-7, draw.uniform(0, 3)]) for _ in strikes]
    results = snell.book(puts(library, strike=strikes, maturity=years), MARKET, greeks=True)
    items = [
        {"id": 1, "contract": PUT | {"strike": strike, "maturity": maturity}, "greeks": True}
        for strike, maturity in zip(strikes, years, strict=True)
    ]
    theirs = [entry["result"] for entry in post("batch", {"market": MARKET, "items": items})["results"]]
    assert isinstance(results, library.DataFrame)
    assert cells(results, "price") == [result["price"] for result in theirs]
    assert cells(results, "high") == [result["interval"]["high"] for result in theirs]
    assert cells(results, "delta") == [result["greeks"]["delta"][0]["value"] for result in theirs]


def test_a_book_with_greeks_equals_the_commands(library: Any) -> None:
    rows, _ = command("book", "book.csv", "--market=market.json", "--greeks")
    assert_same(snell.book(library.read_csv(EXAMPLES / "book.csv"), example("market"), greeks=True), rows)


def test_the_value_at_risk_equals_the_commands(library: Any, tmp_path: Path) -> None:
    files = {name: tmp_path / name for name in ("book.csv", "scenarios.csv")}
    for (name, path), lines in zip(files.items(), (3, 41), strict=True):
        path.write_text("\n".join((EXAMPLES / name).read_text().splitlines()[:lines]))
    trades, scenarios = map(library.read_csv, files.values())
    rows, summary = command(
        "book",
        files["book.csv"],
        "--market=market.json",
        "--scenarios",
        files["scenarios.csv"],
        "--confidence=0.9",
    )
    results = snell.book(trades, example("market"), scenarios=scenarios)
    assert_same(results, rows)

    tail = snell.value_at_risk(results, 0.9)
    losses = sorted(-sum(cells(results, name)) for name in results.columns if name.startswith("pnl "))
    assert tail.value_at_risk == losses[-5]
    assert tail.expected_shortfall == pytest.approx(np.mean(losses[-4:]))
    assert f"the loss in {tail.worst}" in summary
    with pytest.raises(snell.Error, match="confidence"):
        snell.value_at_risk(results, 99)


def test_no_value_at_risk_leaves_out_a_trade(library: Any) -> None:
    scenarios = library.DataFrame({"spot": [-0.1, 0.1]})
    with pytest.warns(snell.TableWarning):
        results = snell.book(puts(library, strike=[40, -1]), MARKET, scenarios=scenarios)
    with pytest.raises(snell.Error, match="has no value"):
        snell.value_at_risk(results)
    with pytest.raises(snell.Error, match="two of one name"):
        snell.book(
            puts(library, strike=[40]),
            MARKET,
            scenarios=library.DataFrame({"name": ["a", "a"], "spot": [0.1, 0.2]}),
        )
    with pytest.raises(snell.Error, match="scenarios"):
        snell.value_at_risk(snell.book(puts(library, strike=[40]), MARKET))


def test_typed_cells_mean_what_their_texts_do(library: Any) -> None:
    market, days = example("market"), [datetime.date(2027, 6, 18), datetime.date(2027, 12, 17)]
    common = {"quantity": [1], "right": ["put"], "exercise": ["bermudan"], "on": ["basket"], "strike": [100]}
    texts = {
        "assets": ["ACME DYNA"],
        "weights": ["1.1250 -0.125"],
        "expiry": ["2027-12-17"],
        "exercise_dates": ["2027-06-18 2027-12-17"],
    }
    typed = {"assets": [["ACME", "DYNA"]], "weights": [[1.125, -0.125]], "exercise_dates": [days]}

    def price(columns: dict[str, Any]) -> Any:
        return cells(
            snell.book(library.DataFrame(common | columns), market, accuracy={"width": 0.1}), "price"
        )

    wanted = price(texts)
    assert price(typed | {"expiry": [days[1]]}) == wanted
    assert price(typed | {"expiry": [datetime.datetime(2027, 12, 17)]}) == wanted


def test_every_type_of_column_gives_the_same_prices() -> None:
    plain = puts(pd, strike=[40, 42], volatility=[0.3, None])
    wanted = cells(snell.book(plain, MARKET), "price")
    narrow = plain.astype({"right": "category", "strike": "Int8", "volatility": "float32"})
    for frame in (narrow, plain.convert_dtypes(), plain.astype(object), plain.astype("category")):
        assert cells(snell.book(frame, MARKET), "price") == wanted
    casts = {"right": pl.Categorical, "strike": pl.Decimal(10, 3), "volatility": pl.Float32}
    assert (
        cells(snell.book(puts(pl, strike=[40, 42], volatility=[0.3, None]).cast(casts), MARKET), "price")
        == wanted
    )


def test_results_keep_the_index_and_the_ids(library: Any) -> None:
    for ids in ([7, 3], [2**60, 2**60 + 1], ["=1+1", " Total"]):
        assert cells(snell.book(puts(library, id=ids), MARKET), "id") == ids
    trades = puts(pd, id=["a", "b", "c"], strike=[38, 40, 42])
    for frame in (trades.iloc[::-2], trades.set_index("id")):
        results = snell.book(frame, MARKET)
        assert results.index.equals(frame.index)
        assert len(results.reset_index()) == len(frame)
    assert len(snell.book(puts(library, strike=[40]).head(0), MARKET)) == 0


def test_a_faulty_row_fails_alone_and_is_warned_of(library: Any) -> None:
    trades = puts(library, id=["a", "b", "c", "a"], strike=[40.0, None, np.inf, 40.0])
    with pytest.warns(snell.TableWarning, match="3 of 4 trades have an `error`"):
        results = snell.book(trades, MARKET)
    assert cells(results, "error") == [
        None,
        "row 1, column 2 (strike): is required",
        "row 2, column 2 (strike): `inf` is not a number",
        "row 3, column 6 (id): `a` is the id of row 0 too",
    ]
    assert cells(results, "converged") == [True, None, None, None]
    assert cells(results, "price")[1:] == [None] * 3


def test_messages_name_keywords_that_work(library: Any) -> None:
    trades = puts(library, desk=["rates"], strike=["1,040"])
    with pytest.raises(snell.Error, match=r"column 6 \(desk\).*columns=\{'desk': 'FIELD'\}.*ignore="):
        snell.book(trades, MARKET)
    with pytest.warns(snell.TableWarning, match="decimal='point' for 1040"):
        snell.book(trades, MARKET, ignore=["desk"])
    results = snell.book(trades, MARKET, columns={"desk": "id"}, decimal="point")
    assert (cells(results, "id"), cells(results, "price")) == (["rates"], [pytest.approx(1004)])


@pytest.mark.parametrize(
    ("keywords", "field"),
    [
        ({"method": "best"}, "method"),
        ({"accuracy": {"width": -1}}, "accuracy.width"),
        ({"seed": 2**60}, "seed"),
        ({"ignore": "desk"}, "ignore"),
        ({"market": MARKET | {"rate": "5%"}}, "market.rate"),
    ],
)
def test_a_faulty_keyword_is_refused_by_name(keywords: dict[str, Any], field: str) -> None:
    arguments: Any = {"market": MARKET} | keywords
    with pytest.raises(snell.Error) as raised:
        snell.book(puts(pd, strike=[40]), **arguments)
    assert [fault["field"] for fault in raised.value.errors] == [field]


def test_a_long_book_shows_its_progress(
    monkeypatch: pytest.MonkeyPatch, capsys: pytest.CaptureFixture[str]
) -> None:
    monkeypatch.setattr("snell._tables._PATIENCE", 0)
    # Each trade uses up its time limit.
    trades, accuracy = puts(pd, strike=[40, 41, 42]), {"width": 1e-9, "time_limit_ms": 200}
    for progress, is_shown in ((True, True), (None, False)):
        snell.book(trades, MARKET, method="ls", accuracy=accuracy, progress=progress)
        assert ("/3 [" in capsys.readouterr().err) == is_shown


def test_a_chain_and_its_fit_equal_the_commands(library: Any, tmp_path: Path) -> None:
    quotes, market = library.read_csv(EXAMPLES / "quotes.csv"), example("quoted-market")
    arguments = ("chain", "quotes.csv", "--market=quoted-market.json")
    assert_same(snell.chain(quotes, market), command(*arguments)[0])
    rows, _ = command(*arguments, "--market-out", tmp_path / "fitted.json")
    assert_same(snell.chain(quotes, market, fit_yield=True), rows)
    assert snell.fit(quotes, market) == json.loads((tmp_path / "fitted.json").read_text())


def test_a_chain_equals_the_services_to_the_bit(library: Any) -> None:
    market = {"rate": 0.06, "assets": [{"spot": 36}]}
    quotes = [
        {"id": id, "right": "put", "strike": 40, "maturity": 1, "price": price}
        for id, price in ((5, 4.487), (9, 3.0))
    ]
    results, theirs = (
        snell.chain(library.DataFrame(quotes), market),
        post("chain", {"market": market, "quotes": quotes}),
    )
    assert cells(results, "status") == ["ok", "below_floor"]
    for heading in ("id", "volatility", "delta", "exercise"):
        assert cells(results, heading) == [quote.get(heading) for quote in theirs["quotes"]]
