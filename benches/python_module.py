"""American puts from Python: `snell.price` and `snell.book` beside the library and QuantLib. One thread each.

It installs the module of this checkout, pandas and polars into its own environment.
"""

import importlib
import random
import time
from collections.abc import Callable
from functools import partial
from typing import Any

import QuantLib as ql
from product import install_module, table
from vanilla import Put, library

ROUNDS = 5
ASSETS, CONTRACTS, TRADES = 200, 1000, 100_000
RATE = 0.05


def least_seconds(call: Callable[[], object], clock: Callable[[], float] = time.perf_counter) -> float:
    def once() -> float:
        started = clock()
        call()
        return clock() - started

    return min(once() for _ in range(ROUNDS))


def quantlib(put: Put) -> float:
    """All that a caller must do for a price, as `snell.price` does."""
    today, days = ql.Settings.instance().evaluationDate, ql.Actual365Fixed()
    process = ql.BlackScholesMertonProcess(
        ql.QuoteHandle(ql.SimpleQuote(put.spot)),
        ql.YieldTermStructureHandle(ql.FlatForward(today, put.dividend_yield, days)),
        ql.YieldTermStructureHandle(ql.FlatForward(today, put.rate, days)),
        ql.BlackVolTermStructureHandle(ql.BlackConstantVol(today, ql.NullCalendar(), put.volatility, days)),
    )
    exercise = ql.AmericanExercise(today, today + round(365 * put.maturity))
    option = ql.VanillaOption(ql.PlainVanillaPayoff(ql.Option.Put, 100), exercise)
    option.setPricingEngine(ql.QdFpAmericanEngine(process, ql.QdFpAmericanEngine.accurateScheme()))
    return float(option.NPV())


def main() -> None:
    snell, _ = install_module()

    draw = random.Random(0)
    assets: list[dict[str, Any]] = [
        {
            "name": f"A{place}",
            "spot": draw.uniform(75, 130),
            "dividend_yield": draw.uniform(0, 0.08),
            "volatility": draw.uniform(0.1, 0.6),
        }
        for place in range(ASSETS)
    ]
    terms = {"right": "put", "strike": 100.0, "exercise": "american"}
    drawn = [(draw.choice(assets), draw.randint(10, 3 * 365) / 365) for _ in range(TRADES)]
    puts = [Put(own["spot"], years, RATE, own["dividend_yield"], own["volatility"]) for own, years in drawn]
    (for_few, _), (for_all, prices) = library(puts[:CONTRACTS])[0], library(puts)[0]

    def row(name: str, count: int, seconds: float, base: float) -> list[object]:
        return [name, f"{count:,}", f"{1e6 * seconds:.1f}", f"{seconds / base:.2f}"]

    def each(calls: list[Any]) -> float:
        """As for the library, each contract counts with its quickest call."""
        return sum(map(least_seconds, calls)) / len(calls)

    requests = [
        {"contract": terms | {"maturity": years}, "market": {"rate": RATE, "assets": [own]}}
        for own, years in drawn[:CONTRACTS]
    ]
    rows = [
        row("Snell's Rust library", CONTRACTS, for_few, for_few),
        row("`snell.price`", CONTRACTS, each([partial(snell.price, one) for one in requests]), for_few),
        row(
            f"QuantLib {ql.__version__}",
            CONTRACTS,
            each([partial(quantlib, put) for put in puts[:CONTRACTS]]),
            for_few,
        ),
        row("Snell's Rust library", TRADES, for_all, for_all),
    ]
    trades = [
        terms | {"id": f"T{place}", "quantity": 100, "asset": own["name"], "maturity": years}
        for place, (own, years) in enumerate(drawn)
    ]
    for name in ("pandas", "polars"):
        frame = importlib.import_module(name).DataFrame(trades)
        revalue = partial(snell.book, frame, {"rate": RATE, "assets": assets}, progress=False)
        assert revalue()["price"].to_list() == prices
        # Processor time, since no run of half a second escapes the machine's interruptions.
        rows.append(
            row(f"`snell.book`, {name}", TRADES, least_seconds(revalue, time.process_time) / TRADES, for_all)
        )
    table(["Through", "Puts", "µs a put", "Times the library's"], rows)


if __name__ == "__main__":
    main()
