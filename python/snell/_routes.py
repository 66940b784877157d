"""The service's routes, on dicts."""

from collections.abc import Mapping
from typing import Any

from . import _snell
from ._json import decode, encode


def price(request: Mapping[str, Any]) -> dict[str, Any]:
    """Prices one contract, as `POST /v1/price` does.

    Args:
        request: A `contract` and its `market`, and at will a `method`, an `accuracy`, a `seed`, `greeks`
            and `risk`. It may hold dates, timestamps, NumPy's numbers and arrays, and Series.

    Returns:
        The `price`, and an `interval` from `low` to `high` that holds the true value. At the time limit that
        is the wider interval reached so far, and `converged` is false.

    Raises:
        Error: The request is faulty or past a limit. Its `errors` name the fields.
    """
    return decode(_snell.price(encode(request)))


def batch(request: Mapping[str, Any]) -> dict[str, Any]:
    """Prices many contracts, as `POST /v1/batch` does, but for as long as they take.

    Args:
        request: The `items`, each with an `id` and a `contract`, and the `market` and `scenarios` that
            they share.

    Returns:
        The `results` in order, each with a `result` as from `price`, or with an `error`.

    Raises:
        Error: What the items share is faulty. A faulty item fails alone.
    """
    return decode(_snell.batch(encode(request)))


def estimate(request: Mapping[str, Any]) -> dict[str, Any]:
    """Predicts what `price(request)` would cost by each method, as `POST /v1/estimate` does.

    Raises:
        Error: The request is faulty or past a limit.
    """
    return decode(_snell.estimate(encode(request)))


def exercise(request: Mapping[str, Any]) -> dict[str, Any]:
    """Decides between exercise and holding, as `POST /v1/exercise` does.

    The fitted rule is kept, so a request that differs only in its `states` needs no new fit.

    Args:
        request: A `contract`, its `market`, and the `states` to decide on.

    Returns:
        The `decisions`, one a state.

    Raises:
        Error: The request is faulty or past a limit, or its time limit passed before a rule was fitted.
    """
    return decode(_snell.exercise(encode(request)))


def implied_volatility(request: Mapping[str, Any]) -> dict[str, Any]:
    """Finds the flat volatility that gives a price, as `POST /v1/implied-volatility` does.

    Args:
        request: A `contract`, its `price`, and a `market` whose one asset has no volatility.

    Returns:
        The `volatility`, a year, as a fraction.

    Raises:
        Error: The request is faulty, or no volatility gives the price, or many do.
    """
    return decode(_snell.implied_volatility(encode(request)))
