"""`pde` on one factor: how often its error estimate holds, and what many exercise dates cost.

benches/run one_factor errors [CONTRACTS [SEED]]
benches/run one_factor dates
"""

import math
import random
import sys
from collections.abc import Iterator

from cluster import Service, cluster
from contracts import Request, heston_put, put
from product import table
from two_factors import ERRORS, Reply, between, by_snell, half_width, judged, within


def any_contract(rng: random.Random, years: float, volatility: float, most_dates: int) -> Request:
    """Any exercise and model. A third have cash dividends, and a fifth a rate curve."""
    spot = 100 * math.exp(rng.uniform(-1.5, 1.5) * min(1, volatility * years**0.5))
    asset: Request = {"spot": spot, "dividend_yield": rng.uniform(-0.02, 0.1)}
    skew = [[volatility * factor for factor in (1.6, 1.25, 1, 0.9)]]
    curve = [
        {"time": years / 3, "volatility": volatility * between(rng, 0.6, 1.6)},
        {"time": years, "volatility": volatility},
    ]
    models: list[Request] = [
        {"volatility": volatility},
        {"volatility_curve": curve},
        {"volatility": volatility, "cev": {"beta": rng.uniform(0, 1)}},
        {"local_volatility": {"times": [0], "spots": [40, 70, 100, 140], "values": skew}},
    ]
    asset |= rng.choices(models, [5, 1, 1, 1])[0]
    if rng.random() < 1 / 3:
        times = sorted(years * rng.random() for _ in range(rng.randint(1, 8)))
        asset["dividends"] = [{"time": time, "amount": between(rng, 0.2, 6)} for time in times]
    market: Request = {"rate": rng.uniform(-0.02, 0.1), "assets": [asset]}
    if rng.random() < 0.2:
        early = {"time": years * rng.uniform(0.1, 0.6), "zero_rate": rng.uniform(0, 0.08)}
        market["rate_curve"] = [early, {"time": years, "zero_rate": market.pop("rate")}]
    exercises: list[Request] = [
        {"exercise": "american"},
        {"exercise": "american", "exercise_from": years * rng.random()},
        {"exercise": "bermudan", "exercise_count": round(between(rng, 2, most_dates))},
        {"exercise": "european"},
    ]
    contract = {"right": rng.choice(["call", "put"]), "strike": 100, "maturity": years}
    return {"contract": contract | rng.choices(exercises, [4, 1, 3, 2])[0], "market": market, "method": "pde"}


def ordinary(rng: random.Random) -> Request:
    return any_contract(rng, between(rng, 10 / 365, 5), between(rng, 0.1, 0.8), 60)


def extreme(rng: random.Random) -> Request:
    return any_contract(rng, between(rng, 1 / 365 / 24, 50), between(rng, 0.005, 2), 60)


def with_many_dates(rng: random.Random) -> Request:
    request = any_contract(rng, between(rng, 0.25, 10), between(rng, 0.05, 0.8), 60)
    request["contract"].pop("exercise_from", None)
    request["contract"] |= {"exercise": "bermudan", "exercise_count": round(between(rng, 60, 5000))}
    return request


def reference(service: Service, request: Request, reply: Reply) -> tuple[float, float, bool]:
    """The formula or `integral` where one applies, and else `pde` at a twentieth of the width."""
    (finer,), _ = by_snell(service, [within(request, max(half_width(reply) / 10, 1e-9)) | {"method": "auto"}])
    return finer["price"], half_width(finer), finer["method"] != "pde"


def errors(service: Service, count: int = 1000, seed: int = 1) -> Iterator[list[object]]:
    rng = random.Random(seed)
    for name, draw, share in [
        ("Ordinary", ordinary, 1),
        ("Extreme", extreme, 1),
        ("Many dates", with_many_dates, 0.2),
    ]:
        yield [name, *judged(service, [draw(rng) for _ in range(round(share * count))], reference)]


def dates(service: Service) -> Iterator[list[object]]:
    """Puts at the money for a year, at the default width."""
    one = put(1)
    one["contract"]["maturity"] = 1
    two = {
        "contract": one["contract"] | {"on": "min"},
        "market": one["market"] | {"assets": one["market"]["assets"] * 2, "correlation": 0.3},
    }
    for name, request in [("One asset", one), ("Minimum of two", two), ("Heston", heston_put("bermudan"))]:
        row: list[object] = [name]
        for count in (12, 52, 252, 1000, 5000):
            contract = request["contract"] | {"exercise_count": count}
            (reply, *_), seconds = by_snell(service, [request | {"contract": contract, "method": "pde"}] * 3)
            row.append(f"{1e3 * seconds:.1f}" if reply["converged"] else "missed")
        yield row


def main(part: str, *numbers: str) -> None:
    with cluster(nats=False) as local:
        if part == "dates":
            table(["CPU ms", "12 dates", "52", "252", "1,000", "5,000"], dates(local.serve()))
        else:
            table(["Draw", *ERRORS], errors(local.serve(), *map(int, numbers)))


if __name__ == "__main__":
    main(*sys.argv[1:])
