"""Books and chains, on DataFrames."""

from __future__ import annotations

import json
import re
import sys
import time
import warnings
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any, Literal, NamedTuple, TypedDict, TypeVar, Unpack, cast

from . import _snell
from ._errors import Error, TableWarning
from ._frames import adapt
from ._json import encode

if TYPE_CHECKING:
    import pandas as pd
    import polars as pl

    from ._snell import _Found

Frame = TypeVar("Frame", "pd.DataFrame", "pl.DataFrame")
Exercise = Literal["american", "european"]

# Seconds before a book shows its progress.
_PATIENCE = 1.0


class Reading(TypedDict, total=False):
    """What a table cannot say itself."""

    columns: Mapping[str, str]
    """The field that a column under another name holds, as in `{"Qty": "quantity"}`."""
    ignore: Sequence[str]
    """Columns to pass over."""
    decimal: Literal["point", "comma"]
    """How to read `1,234` in a column of text."""
    date_order: Literal["dmy", "mdy"]
    """How to read `03/04/2027` in a column of text."""


class Tail(NamedTuple):
    """The tail of a book's losses. A loss is positive."""

    value_at_risk: float
    expected_shortfall: float
    worst: str
    """The name of the scenario with the largest loss."""


def book(
    trades: Frame,
    market: Mapping[str, Any],
    *,
    greeks: bool = False,
    scenarios: pd.DataFrame | pl.DataFrame | None = None,
    method: str = "auto",
    accuracy: Mapping[str, float] | None = None,
    seed: int = 0,
    progress: bool | None = None,
    **reading: Unpack[Reading],
) -> Frame:
    """Revalues trades in one market, as `snell book` does.

    Args:
        trades: A row a trade, with the columns of a book's CSV, such as `quantity`, `asset`, `right`,
            `strike`, `expiry` and `exercise`. Cells may be numbers, dates, lists or text.
        market: As in a price request, with a `name` for each asset.
        greeks: Whether to add `delta`, `gamma`, `vega`, `rho` and `theta`, of one option.
        scenarios: A row a scenario and a column a risk factor. Each adds a column `pnl NAME`.
        method: As in a price request, for every trade. So are `accuracy` and `seed`.
        progress: Whether a book that takes over a second shows a bar. By default it does in a terminal or
            a notebook.
        reading: `columns` maps headings to the fields that they hold, and `ignore` lists columns to pass
            over. `decimal` and `date_order` settle text such as `1,234` and `03/04/2027`.

    Returns:
        A DataFrame of the same kind, with a row for each trade, in order: its `price`, the interval from
        `low` to `high`, and its `value`. A faulty trade has an `error` instead, and a `TableWarning` says so.

    Raises:
        Error: The market, the scenarios, a keyword or the heading of a column is faulty.
    """
    table = adapt(trades, "trades")
    moves = None if scenarios is None else adapt(scenarios, "scenarios").columns()
    options = _options(
        reading, market=market, greeks=greeks, method=method, accuracy=accuracy or {}, seed=seed
    )
    with _in_python_terms(), _progress(len(trades), progress) as report:
        found, ids, notes = _snell.book(table.columns(), moves, options, report)
    if len(dict(found)) < len(found):
        message = "has two of one name, and each needs a column of its own in the results"
        raise Error(f"scenarios: {message}", errors=[{"field": "scenarios", "message": message}])
    _warn(found, notes, "trades")
    return cast(Frame, table.results(found, ids, by_row=True))


def value_at_risk(results: pd.DataFrame | pl.DataFrame, confidence: float = 0.99) -> Tail:
    """Gives the value at risk and the expected shortfall over equally likely scenarios.

    Args:
        results: What `book(..., scenarios=...)` returned, or some of its rows, such as one desk's.
        confidence: A fraction from 0.5 to under 1.

    Raises:
        Error: There are no scenarios, or a trade has no value in one, which would understate the risk.
    """
    import numpy as np

    prefix = "pnl "
    columns = [series for series in adapt(results, "results").series if str(series.name).startswith(prefix)]
    changes = [np.asarray(series.to_numpy(), np.float64) for series in columns]
    loss, shortfall, worst = _snell.value_at_risk(changes, confidence)
    return Tail(loss, shortfall, str(columns[worst].name).removeprefix(prefix))


def chain(
    quotes: Frame,
    market: Mapping[str, Any],
    *,
    exercise: Exercise = "american",
    fit_yield: bool = False,
    **reading: Unpack[Reading],
) -> Frame:
    """Finds the implied volatilities of an option chain, as `snell chain` does.

    Args:
        quotes: A `right`, a `strike`, an `expiry` or `maturity`, and a `price` or a `bid` and an `ask`. A row
            may also hold a call and a put side by side, as `call_bid` and `put_bid`.
        market: As in a price request, with one asset that has no volatility.
        exercise: Of all the options.
        fit_yield: Whether to use the yield curve that calls and puts imply together, in place of the asset's.
        reading: As for `book`. Unknown columns are passed over, with a `TableWarning`.

    Returns:
        A DataFrame of the same kind, with a row for each quote, in order: its `status`, `volatility`,
        `bid_volatility`, `ask_volatility`, `delta`, `vega`, and whether to `exercise` today.

    Raises:
        Error: The market or a keyword is faulty, or a column is missing.
    """
    table = adapt(quotes, "quotes")
    options = _options(reading, market=market, exercise=exercise, fit=["yield_curve"] * fit_yield)
    with _in_python_terms():
        (found, ids, notes), _, by_row = _snell.chain(table.columns(), options)
    _warn(found, notes, "quotes")
    return cast(Frame, table.results(found, ids, by_row=by_row))


def fit(
    quotes: pd.DataFrame | pl.DataFrame,
    market: Mapping[str, Any],
    *,
    exercise: Exercise = "american",
    fit_yield: bool = True,
    **reading: Unpack[Reading],
) -> dict[str, Any]:
    """Fits a volatility surface and a yield curve to an option chain, as `snell chain --market-out` does.

    It takes what `chain` takes. Without `fit_yield`, the asset keeps its own yield.

    Returns:
        The market with its fitted asset, ready for `price` and `book`.

    Raises:
        Error: The market or a keyword is faulty, a column is missing, or the quotes are too few for a fit.
    """
    fields = ["yield_curve"] * fit_yield + ["volatility_surface"]
    options = _options(reading, market=market, exercise=exercise, fit=fields)
    with _in_python_terms():
        (found, _, notes), asset, _ = _snell.chain(adapt(quotes, "quotes").columns(), options)
    _warn(found, notes, "quotes")
    return {**market, "assets": [json.loads(asset)]}


def _options(reading: Reading, **options: object) -> str:
    for name in reading.keys() - Reading.__optional_keys__:
        raise TypeError(f"got an unexpected keyword argument {name!r}")
    return encode({"columns": {}, "ignore": [], **reading, **options})


def _reword(message: str) -> str:
    """A table's messages speak of a file's lines and the command's flags. Quoted cells are left alone."""

    def term(match: re.Match[str]) -> str:
        if match["line"]:
            return "the header" if match["line"] == "1" else f"row {int(match['line']) - 2}"
        if match["flag"]:
            return f"{match['flag'].replace('-', '_')}={match['value']!r}"
        if match["heading"]:
            return f"columns={{{match['heading']!r}: {match['field']!r}}}"
        keywords = {
            "--column": "columns=",
            "--ignore": "ignore=",
            "--time-limit-ms": "accuracy.time_limit_ms",
        }
        return keywords.get(match[0], match[0])

    terms = (
        r"`[^`]*`|\bline (?P<line>\d+)|--(?P<flag>decimal|date-order) (?P<value>\w+)"
        r"|--column '?(?P<heading>[^=;]+)=(?P<field>[\w.]+)'?|--[a-z-]+"
    )
    return re.sub(terms, term, message)


@contextmanager
def _in_python_terms() -> Iterator[None]:
    try:
        yield
    except Error as error:
        faults = [fault | {"message": _reword(fault["message"])} for fault in error.errors]
        raise Error(_reword(str(error)), error.code, faults) from None


def _warn(found: _Found, notes: list[str], rows: str) -> None:
    """Rewords the errors of faulty rows, and warns of them, since a sum would pass over them in silence."""
    _, errors = dict(found)["error"]
    notes = [_reword(note) for note in notes]
    if any(errors):
        errors[:] = [error and _reword(error) for error in errors]
        failed = [error for error in errors if error]
        notes.append(f"{len(failed)} of {len(errors)} {rows} have an `error`. The first: {failed[0]}")
    for note in notes:
        warnings.warn(note, TableWarning, stacklevel=3)


@contextmanager
def _progress(trades: int, wanted: bool | None) -> Iterator[Callable[[int], None]]:
    if wanted is None:
        is_notebook = "IPython" in sys.modules and hasattr(sys.modules["IPython"].get_ipython(), "kernel")
        wanted = is_notebook or bool(sys.stderr and sys.stderr.isatty())
    due, bar = time.monotonic() + _PATIENCE, None

    def report(done: int) -> None:
        nonlocal bar
        if bar is not None:
            bar.update(done - bar.n)
        elif wanted and time.monotonic() > due:
            from tqdm import tqdm

            bar = tqdm(total=trades, initial=done, unit=" trades", leave=False)

    try:
        yield report
    finally:
        if bar is not None:
            bar.close()
