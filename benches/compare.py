"""Snell beside QuantLib, the published intervals and the NumPy yardsticks. One thread each."""

import time
from collections.abc import Iterator
from typing import Any

import QuantLib as ql
from contracts import Request, max_call, put
from product import price, table, typical, yardstick

# Becker, Cheridito and Jentzen (2019), tables 1 and 2: 95% intervals at spot 100.
EQUAL = {2: (13.880, 13.910), 5: (26.138, 26.174), 10: (38.300, 38.367), 50: (69.560, 69.945)}
UNEQUAL = {2: (19.772, 19.829), 5: (37.940, 38.014), 10: (104.603, 104.864)}


def unequal_max_call(assets: int) -> Request:
    request = max_call(assets)
    steps = [
        0.08 + 0.32 * i / (assets - 1) if assets <= 5 else 0.1 + (i + 1) / (2 * assets) for i in range(assets)
    ]
    request["market"]["assets"] = [request["market"]["assets"][0] | {"volatility": step} for step in steps]
    return request


def records() -> Iterator[list[object]]:
    for name, build, published in [("equal", max_call, EQUAL), ("unequal", unequal_max_call, UNEQUAL)]:
        for assets, (low, high) in published.items():
            run = typical(build(assets), accuracy={"width": (high - low) / 2})
            yield [f"{assets}, {name}", f"[{low:.3f}, {high:.3f}]", run.interval(), f"{run.seconds:.3f}"]
    for assets in (100, 500):
        rough = price(max_call(assets), accuracy={"width": 2}).reply["interval"]["low"]
        run = typical(max_call(assets), accuracy={"width": 0.002 * rough})
        yield [f"{assets}, equal", "none; 0.2% of the price", run.interval(), f"{run.seconds:.3f}"]


def quantlib(request: Request, paths: int) -> tuple[float, float, float]:
    """QuantLib's Longstaff-Schwartz estimate, its standard error, and seconds."""
    contract, market, today, days = (
        request["contract"],
        request["market"],
        ql.Date(1, 1, 2027),
        ql.Actual365Fixed(),
    )
    ql.Settings.instance().evaluationDate = today

    def curve(rate: float) -> Any:
        return ql.YieldTermStructureHandle(ql.FlatForward(today, rate, days))

    processes = [
        ql.BlackScholesMertonProcess(
            ql.QuoteHandle(ql.SimpleQuote(asset["spot"])),
            curve(asset.get("dividend_yield", 0)),
            curve(market["rate"]),
            ql.BlackVolTermStructureHandle(
                ql.BlackConstantVol(today, ql.NullCalendar(), asset["volatility"], days)
            ),
        )
        for asset in market["assets"]
    ]
    payoff = ql.PlainVanillaPayoff(
        ql.Option.Call if contract["right"] == "call" else ql.Option.Put, contract["strike"]
    )
    # Its Monte Carlo engines exercise at their time steps, which makes this the Bermudan.
    exercise = ql.AmericanExercise(today, today + 365 * contract["maturity"])
    sampling = {
        "timeSteps": contract["exercise_count"],
        "requiredSamples": paths,
        "seed": 1,
        "antitheticVariate": True,
    }
    sampling |= {"nCalibrationSamples": 20_000, "polynomOrder": 3}
    if len(processes) == 1:
        option = ql.VanillaOption(payoff, exercise)
        option.setPricingEngine(ql.MCAmericanEngine(processes[0], "pseudorandom", **sampling))
    else:
        identity = [[float(a is b) for a in processes] for b in processes]
        option = ql.BasketOption(ql.MaxBasketPayoff(payoff), exercise)
        process = ql.StochasticProcessArray(processes, identity)
        option.setPricingEngine(ql.MCAmericanBasketEngine(process, "pseudorandom", **sampling))
    started = time.perf_counter()
    return option.NPV(), option.errorEstimate(), time.perf_counter() - started


def against_quantlib() -> Iterator[list[object]]:
    for name, request in [
        ("put, 50 dates", put(50)),
        ("max-call, 2", max_call(2)),
        ("max-call, 5", max_call(5)),
    ]:
        value, error, seconds = quantlib(request, 200_000)
        run = typical(request, method="ls", accuracy={"width": 2 * 1.96 * error})
        lower_bound = f"{value:.3f} ± {1.96 * error:.3f}"
        yield [
            name,
            lower_bound,
            f"{seconds:.1f}",
            run.interval(),
            f"{run.seconds:.3f}",
            f"{seconds / run.seconds:.0f}",
        ]


def against_yardsticks() -> Iterator[list[object]]:
    for assets in (2, 5, 50):
        theirs = yardstick("primal_dual", assets)
        run = typical(max_call(assets), accuracy={"width": theirs["width"]})
        interval, seconds = "[{low:.3f}, {high:.3f}]".format(**theirs), theirs["cpu_s"]
        ratio = f"{seconds / run.seconds:.0f}"
        yield [f"max-call, {assets}", interval, f"{seconds:.2f}", run.interval(), f"{run.seconds:.3f}", ratio]
    theirs = yardstick("mesh", 5, 8000)
    settings = {"mesh": "plain", "training_paths": 8000, "test_paths": 32, "upper_bound": False}
    reply = typical(max_call(5), method="wsm", settings=settings).reply
    seconds, ours = theirs["cpu_s"], reply["cost"]["fit_ms"] / 1e3
    estimates = [f"{estimate:.1f}" for estimate in (theirs["mesh_estimate"], reply["in_sample_estimate"])]
    yield [
        "plain mesh, fit alone",
        estimates[0],
        f"{seconds:.2f}",
        estimates[1],
        f"{ours:.3f}",
        f"{seconds / ours:.1f}",
    ]


def main() -> None:
    table(["Contract", "NumPy", "s", "Snell", "s", "Ratio"], against_yardsticks())
    table(["Contract", f"QuantLib {ql.__version__}", "s", "Snell", "s", "Ratio"], against_quantlib())
    table(["Assets, volatilities", "Published", "Snell, at half the width", "s"], records())


main()
