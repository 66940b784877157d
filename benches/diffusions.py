"""The cost of a path step in each model, and a Heston put beside QuantLib's Monte Carlo. One thread each."""

import subprocess
import time
from collections.abc import Iterator
from pathlib import Path

import QuantLib as ql
from contracts import HESTON, heston_put
from product import table, typical

WIDTH = 0.005
"""Of the 95% interval, as a share of the price."""


def quantlib() -> tuple[float, float, float, float]:
    """The European put by formula; and by 12 of Andersen's steps, with the estimate's error and seconds."""
    today, days = ql.Date(1, 1, 2027), ql.Actual365Fixed()
    ql.Settings.instance().evaluationDate = today
    rate, dividend_yield = (ql.YieldTermStructureHandle(ql.FlatForward(today, r, days)) for r in (0.04, 0))
    process = ql.HestonProcess(rate, dividend_yield, ql.QuoteHandle(ql.SimpleQuote(100)), *HESTON.values())
    option = ql.VanillaOption(ql.PlainVanillaPayoff(ql.Option.Put, 100), ql.EuropeanExercise(today + 365))
    option.setPricingEngine(ql.AnalyticHestonEngine(ql.HestonModel(process)))
    exact = option.NPV()
    sampling = {
        "timeSteps": 12,
        "antitheticVariate": True,
        "requiredTolerance": WIDTH * exact / 3.92,
        "seed": 1,
    }
    option.setPricingEngine(ql.MCEuropeanHestonEngine(process, "pseudorandom", **sampling))
    started = time.perf_counter()
    return exact, option.NPV(), option.errorEstimate(), time.perf_counter() - started


def rows() -> Iterator[list[object]]:
    exact, value, error, seconds = quantlib()
    interval = f"[{value - 1.96 * error:.3f}, {value + 1.96 * error:.3f}]"
    yield ["European", f"{exact:.3f}", f"QuantLib {ql.__version__}", interval, f"{seconds:.2f}", 1]
    # The American value is by finite differences, extrapolated in time.
    for exercise, value in [("european", exact), ("american", 6.03143)]:
        run = typical(heston_put(exercise), method="ls", accuracy={"width": WIDTH * value})
        times = [f"{run.seconds:.3f}", f"{seconds / run.seconds:.0f}"]
        yield [exercise.title(), f"{value:.3f}", "Snell", run.interval(), *times]


command = ["cargo", "bench", "--quiet", "--locked", "--package", "snell", "--bench", "steps"]
subprocess.run(command, cwd=Path(__file__).parent, check=True)
table(["Exercise", "Value", "Engine", "Interval", "s", "Speed-up"], rows())
