"""`pde` on two factors: its speed beside QuantLib's, and how often its error estimate holds.

benches/run two_factors speed
benches/run two_factors errors [CONTRACTS [SEED]]
"""

import itertools
import json
import math
import random
import statistics
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np
import QuantLib as ql
from cluster import Service, cluster
from contracts import Request
from product import table

ERROR = 2e-4
# QuantLib's steps and nodes.
GRIDS = list(itertools.product([50, 100, 200, 400, 800, 1600, 3200], [50, 70, 100, 140, 200, 280]))
TODAY = ql.Date(4, 1, 2027)
DAYS = ql.Actual365Fixed()
PAYOFFS: list[dict[str, Any]] = [
    {"on": "max", "strike": 100},
    {"on": "min", "strike": 100},
    {"on": "basket", "weights": [0.5, 0.5], "strike": 100},
    {"on": "basket", "weights": [1, -1], "strike": 5},
]

RIDGED = [("put", "max"), ("call", "min")]
ERRORS = ["Contracts", "With an independent value", "Converged", "Estimate holds"]
ERRORS += ["Error over estimate: median, largest", "CPU ms: median, 90%, largest"]

Reply = dict[str, Any]
Reference = Callable[[Service, Request, Reply], tuple[float, float, bool]]


def between(rng: random.Random, low: float, high: float) -> float:
    """Uniform in the logarithm."""
    return math.exp(rng.uniform(math.log(low), math.log(high)))


def american(rng: random.Random, heston: bool, days: int, correlation: float, reach: float) -> Request:
    """A flat market, with the spots within `reach` of 100 in logarithms."""
    assets: list[dict[str, Any]] = [
        {"spot": 100 * math.exp(rng.uniform(-reach, reach)), "dividend_yield": rng.uniform(0, 0.08)}
        for _ in range(1 if heston else 2)
    ]
    market: dict[str, Any] = {"rate": rng.uniform(-0.01, 0.09), "assets": assets}
    contract = {"right": rng.choice(["call", "put"]), "maturity": days / 365, "exercise": "american"}
    if heston:
        assets[0]["heston"] = {
            "variance": between(rng, 0.01, 0.25),
            "mean_reversion": between(rng, 0.3, 6),
            "long_variance": between(rng, 0.015, 0.2),
            "vol_of_vol": between(rng, 0.1, 1.5),
            "correlation": correlation,
        }
    else:
        market["correlation"] = correlation
        for asset in assets:
            asset["volatility"] = between(rng, 0.1, 0.6)
    payoff = {"strike": 100} if heston else rng.choice(PAYOFFS)
    return {"contract": contract | payoff, "market": market, "method": "pde"}


def any_contract(rng: random.Random, heston: bool) -> Request:
    """Any exercise. A quarter have a correlation of ±0.99, a fifth cash dividends, and a fifth curves."""
    correlation = rng.choice([-0.99, 0.99]) if rng.random() < 0.25 else rng.uniform(-0.9, 0.9)
    days = round(between(rng, 10, 1825))
    request = american(rng, heston, days, correlation, 0.3 * min(1, days / 365) ** 0.5)
    contract, market, years = request["contract"], request["market"], days / 365
    contract |= rng.choices(
        [
            {},
            {"exercise_from": years * rng.random()},
            {"exercise": "bermudan", "exercise_count": round(between(rng, 2, 60))},
            {"exercise": "european"},
        ],
        [10, 1, 5, 4],
    )[0]
    if rng.random() < 0.2:
        for asset in market["assets"]:
            first, amount = rng.uniform(0.02, 0.5) * min(1, years), rng.uniform(0.3, 2.5)
            asset["dividends"] = [{"time": t, "amount": amount} for t in np.arange(first, years, 0.5)]
    if rng.random() < 0.2:
        early = {"time": years * rng.uniform(0.1, 0.6), "zero_rate": rng.uniform(0, 0.08)}
        market["rate_curve"] = [early, {"time": years, "zero_rate": market.pop("rate")}]
        for asset in [] if heston else market["assets"]:
            last = {"time": years, "volatility": asset.pop("volatility")}
            early = {
                "time": years * rng.uniform(0.1, 0.5),
                "volatility": last["volatility"] * between(rng, 0.7, 1.4),
            }
            asset["volatility_curve"] = [early, last]
    return request


def cpu_seconds(service: Service) -> float:
    """Of all its threads, by the clock that Linux keeps for each process."""
    return time.clock_gettime(~service.running.pid << 3 | 2)


def by_snell(service: Service, requests: Sequence[Request]) -> tuple[list[Reply], float]:
    """The results, and the service's CPU seconds for each, HTTP and JSON included."""
    started, results = cpu_seconds(service), []
    for request in requests:
        results.append(json.loads(service.insist("/v1/price", json.dumps(request).encode())))
    return results, (cpu_seconds(service) - started) / len(requests)


def within(request: Request, width: float) -> Request:
    return request | {"accuracy": {"width": width, "time_limit_ms": 60_000}}


def half_width(reply: Reply) -> float:
    return float(reply["interval"]["high"] - reply["interval"]["low"]) / 2


def by_quadrature(request: Request) -> float:
    """A European on two assets in a flat market: Black's formula for the first, given the second's normal."""
    contract, market = request["contract"], request["market"]
    years, rho, strike = contract["maturity"], market["correlation"], contract["strike"]
    sign = 1 if contract["right"] == "call" else -1
    forwards = [
        a["spot"] * math.exp((market["rate"] - a["dividend_yield"]) * years) for a in market["assets"]
    ]
    spreads = [asset["volatility"] * years**0.5 for asset in market["assets"]]
    z = np.linspace(-10, 10, 20_001)
    first, second = (
        f * np.exp(s * z - s * s / 2) for f, s in zip(forwards, [rho * spreads[0], spreads[1]], strict=True)
    )
    own, normal = spreads[0] * (1 - rho * rho) ** 0.5, np.vectorize(statistics.NormalDist().cdf)

    def black(level: Any) -> Any:
        d = np.log(first / np.maximum(level, 1e-300)) / own + own / 2
        return sign * (first * normal(sign * d) - level * normal(sign * (d - own)))

    if contract["on"] == "basket":
        weight, other = contract["weights"]
        values = weight * black((strike - other * second) / weight)
    else:
        paid = np.maximum(sign * (second - strike), 0)
        beyond = black(strike + sign * paid)
        values = paid + beyond if (contract["on"] == "max") == (sign > 0) else black(strike) - beyond
    return float(
        np.trapezoid(values * np.exp(-z * z / 2), z) / (2 * math.pi) ** 0.5 / math.exp(market["rate"] * years)
    )


def reference(service: Service, request: Request, reply: Reply) -> tuple[float, float, bool]:
    """A value, its own error, and whether it owes nothing to `pde`."""
    market, asset = request["market"], request["market"]["assets"][0]
    is_plain = request["contract"]["exercise"] == "european" and "dividends" not in asset
    if is_plain and "heston" not in asset and "rate" in market:
        return by_quadrature(request), 1e-6, True
    is_independent = is_plain and "heston" in asset
    finer = request | {"method": "integral"} if is_independent else within(request, half_width(reply) / 4)
    (finer,), _ = by_snell(service, [finer])
    return finer["price"], half_width(finer), is_independent


def judged(service: Service, requests: Sequence[Request], reference: Reference) -> list[object]:
    """A row of ERRORS. An estimate holds if the reference's price lies in the interval."""
    runs = [by_snell(service, [request | {"accuracy": {"time_limit_ms": 60_000}}]) for request in requests]
    shares, independent = [], 0
    for request, ((reply,), _) in zip(requests, runs, strict=True):
        value, error, is_independent = reference(service, request, reply)
        shares.append(abs(reply["price"] - value) / max(half_width(reply), 1e-12))
        independent += is_independent
        if shares[-1] > 1 or not reply["converged"]:
            print(f"{value} ± {error:.1e}", reply["interval"], json.dumps(request), file=sys.stderr)
    seconds = sorted(seconds for _, seconds in runs)
    return [
        len(requests),
        independent,
        sum(reply["converged"] for (reply,), _ in runs),
        sum(share <= 1 for share in shares),
        f"{statistics.median(shares):.2f}, {max(shares):.2f}",
        ", ".join(f"{1e3 * seconds[int(share * (len(seconds) - 1))]:.1f}" for share in (0.5, 0.9, 1)),
    ]


def errors(service: Service, count: int = 500, seed: int = 1) -> Iterator[list[object]]:
    rng = random.Random(seed)
    for name, heston in [("Heston", True), ("Two assets", False)]:
        yield [name, *judged(service, [any_contract(rng, heston) for _ in range(count // 2)], reference)]


def curve(rate: float) -> Any:
    return ql.YieldTermStructureHandle(ql.FlatForward(TODAY, rate, DAYS))


def process_of(asset: Request, rate: float) -> Any:
    """QuantLib's, for a lognormal asset."""
    volatility = ql.BlackVolTermStructureHandle(
        ql.BlackConstantVol(TODAY, ql.NullCalendar(), asset["volatility"], DAYS)
    )
    spot = ql.makeQuoteHandle(asset["spot"])
    return ql.BlackScholesMertonProcess(spot, curve(asset["dividend_yield"]), curve(rate), volatility)


def by_quantlib(request: Request, steps: int, nodes: int) -> tuple[float, float]:
    """The price by its default scheme, and the engine's CPU seconds. A variance has half the nodes."""
    contract, market = request["contract"], request["market"]
    payoff = ql.PlainVanillaPayoff(
        ql.Option.Put if contract["right"] == "put" else ql.Option.Call, contract["strike"]
    )
    exercise = ql.AmericanExercise(TODAY, TODAY + round(365 * contract["maturity"]))
    rate, assets = market["rate"], market["assets"]
    if heston := assets[0].get("heston"):
        quotes = curve(rate), curve(assets[0]["dividend_yield"]), ql.makeQuoteHandle(assets[0]["spot"])
        model = ql.HestonModel(ql.HestonProcess(*quotes, *heston.values()))
        option, engine = (
            ql.VanillaOption(payoff, exercise),
            ql.FdHestonVanillaEngine(model, steps, nodes, nodes // 2),
        )
    else:
        processes = [process_of(asset, rate) for asset in assets]
        extremum = {"max": ql.MaxBasketPayoff, "min": ql.MinBasketPayoff}.get(contract["on"])
        basket = (
            extremum(payoff) if extremum else ql.AverageBasketPayoff(payoff, ql.Array(contract["weights"]))
        )
        option = ql.BasketOption(basket, exercise)
        engine = ql.Fd2dBlackScholesVanillaEngine(*processes, market["correlation"], nodes, nodes, steps)
    option.setPricingEngine(engine)
    started = time.process_time()
    return option.NPV(), time.process_time() - started


def relative_errors(prices: Sequence[float], references: Sequence[float]) -> list[float]:
    return [abs(price / reference - 1) for price, reference in zip(prices, references, strict=True)]


def rms(values: Sequence[float]) -> float:
    return math.sqrt(statistics.fmean(value**2 for value in values))


def on_grid(requests: Sequence[Request], steps: int, nodes: int) -> tuple[str, list[float], float]:
    """The name, prices and seconds a price of one of QuantLib's grids."""
    prices, seconds = zip(*(by_quantlib(request, steps, nodes) for request in requests), strict=True)
    return f"QuantLib, {steps} steps, {nodes} nodes", list(prices), statistics.fmean(seconds)


def best_grid(requests: Sequence[Request], references: Sequence[float]) -> tuple[str, list[float], float]:
    """The name, prices and seconds a price of QuantLib's smallest grid with an rms error within ERROR."""
    hardest_first = list(range(len(requests)))
    for steps, nodes in sorted(GRIDS, key=lambda grid: grid[0] * grid[1] ** 2):
        runs, allowed = {}, len(requests) * ERROR**2
        for k in hardest_first:
            runs[k] = by_quantlib(requests[k], steps, nodes)
            if (allowed := allowed - (runs[k][0] / references[k] - 1) ** 2) < 0:
                hardest_first.sort(key=lambda other: other != k)  # noqa: B023
                break
        else:
            prices, seconds = zip(*(runs[k] for k in sorted(runs)), strict=True)
            return f"QuantLib, {steps} steps, {nodes} nodes", list(prices), statistics.fmean(seconds)
    raise RuntimeError("no grid is fine enough")


def speed(service: Service) -> Iterator[list[object]]:
    """Americans near the money. QuantLib has no nodes on a ridge, and gets one large grid for those."""
    rng = random.Random(1)
    for name, heston, ridged in [
        ("Heston", True, False),
        ("Two assets", False, False),
        ("Ridged", False, True),
    ]:
        drawn = (
            american(rng, heston, rng.randint(90, 730), rng.uniform(-0.8, 0.2 if heston else 0.8), 0.05)
            for _ in itertools.count()
        )
        kept = (r for r in drawn if ridged == ((r["contract"]["right"], r["contract"].get("on")) in RIDGED))
        requests = list(itertools.islice(kept, 8))
        first, _ = by_snell(service, requests)
        finer, _ = by_snell(
            service, [within(r, 5e-6 * f["price"]) for r, f in zip(requests, first, strict=True)]
        )
        references = [reply["price"] for reply in finer]
        rows = [on_grid(requests, 800, 200) if ridged else best_grid(requests, references)]
        loose = [within(r, 2 * ERROR * price) for r, price in zip(requests, references, strict=True)]
        with_greeks = [request | {"greeks": True} for request in requests]
        for label, batch in [("±0.02%", loose), ("default width", requests), ("with Greeks", with_greeks)]:
            replies, seconds = by_snell(service, batch * 5)
            rows.append((f"`pde`, {label}", [reply["price"] for reply in replies[: len(batch)]], seconds))
        for label, prices, seconds in rows:
            misses = relative_errors(prices, references)
            yield [
                name,
                label,
                f"{rms(misses):.1e}",
                f"{max(misses):.1e}",
                f"{1e3 * seconds:.1f}",
                f"{rows[0][2] / seconds:.0f}",
            ]


def main(part: str, *numbers: str) -> None:
    ql.Settings.instance().evaluationDate = TODAY
    with cluster(nats=False) as local:
        if part == "speed":
            header = ["Model", "Engine", "Rms error", "Largest error", "ms a price", "Times faster"]
            table(header, speed(local.serve()))
        else:
            table(["Model", *ERRORS], errors(local.serve(), *map(int, numbers)))


if __name__ == "__main__":
    main(*sys.argv[1:])
