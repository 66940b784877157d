"""Requests for the benchmarks: the published max-calls, and contracts drawn at random."""

import math
import random
from typing import Any

Request = dict[str, Any]

HESTON = {
    "variance": 0.04,
    "mean_reversion": 1.15,
    "long_variance": 0.04,
    "vol_of_vol": 0.39,
    "correlation": -0.64,
}


def max_call(assets: int, exercise: str = "bermudan") -> Request:
    """The three-year call on the best of equal, independent assets; nine dates unless American."""
    contract: Request = {"right": "call", "on": "max", "strike": 100, "maturity": 3, "exercise": exercise}
    if exercise == "bermudan":
        contract["exercise_count"] = 9
    asset = {"spot": 100, "volatility": 0.2, "dividend_yield": 0.1}
    return {"contract": contract, "market": {"rate": 0.05, "correlation": 0, "assets": [asset] * assets}}


def put(dates: int) -> Request:
    """The three-year put at the money, with even dates."""
    contract = {"right": "put", "strike": 100, "maturity": 3, "exercise": "bermudan", "exercise_count": dates}
    return {"contract": contract, "market": {"rate": 0.08, "assets": [{"spot": 100, "volatility": 0.2}]}}


AMERICAN_PUT = put(1) | {"contract": {"right": "put", "strike": 100, "maturity": 3, "exercise": "american"}}


def heston_put(exercise: str) -> Request:
    """The one-year put at the money, past the Feller condition."""
    contract = {"right": "put", "strike": 100, "maturity": 1, "exercise": exercise}
    return {"contract": contract, "market": {"rate": 0.04, "assets": [{"spot": 100, "heston": HESTON}]}}


def random_correlation(rng: random.Random, assets: int) -> list[list[float]]:
    """Cosines between random vectors that lean one way, as assets lean with the market."""
    lean = rng.uniform(0, 1) * math.sqrt(assets + 2)
    vectors = [[rng.gauss(0, 1) + (lean if k == 0 else 0) for k in range(assets + 2)] for _ in range(assets)]
    units = [[x / math.hypot(*vector) for x in vector] for vector in vectors]
    return [[1.0 if u is v else sum(x * y for x, y in zip(u, v, strict=True)) for v in units] for u in units]


def random_request(rng: random.Random) -> Request:
    """A Bermudan call or put of any payoff, on 2 to 20 unequal assets, with 4 to 50 dates."""
    assets, kind = rng.randint(2, 20), rng.choice(["max", "min", "geometric", "basket", "spread"])
    contract: Request = {
        "right": rng.choice(["call", "put"]),
        "on": "basket" if kind == "spread" else kind,
        "strike": rng.uniform(0, 10) if kind == "spread" else 100,
        "maturity": rng.uniform(0.5, 3),
        "exercise": "bermudan",
        "exercise_count": rng.randint(4, 50),
    }
    if contract["on"] == "basket":
        sizes, longs = (
            [rng.uniform(0.2, 1) for _ in range(assets)],
            assets // 2 if kind == "spread" else assets,
        )
        contract["weights"] = [size / sum(sizes[:longs]) for size in sizes[:longs]]
        contract["weights"] += [-size / sum(sizes[longs:]) for size in sizes[longs:]]
    market = {
        "rate": rng.uniform(0.01, 0.08),
        "correlation_matrix": random_correlation(rng, assets),
        "assets": [
            {
                "spot": rng.uniform(85, 115),
                "volatility": rng.uniform(0.1, 0.45),
                "dividend_yield": rng.uniform(0, 0.11),
            }
            for _ in range(assets)
        ],
    }
    return {"contract": contract, "market": market}


def label(request: Request) -> str:
    contract = request["contract"]
    kind = "spread" if min(contract.get("weights", [0])) < 0 else contract.get("on", "single")
    assets = len(request["market"]["assets"])
    if "note" in contract:
        model = "local volatility" if "local_volatility" in request["market"]["assets"][0] else "lognormal"
        observations = contract["barrier"]["observation_count"]
        return f"{assets} assets, {contract['maturity']} years, {observations} observations, {model}"
    return f"{kind} {contract['right']}, {assets} assets, {contract.get('exercise_count', 'all')} dates"


def in_market(
    contract: Request, rate: float, assets: list[tuple[float, float, float]], *pairs: float
) -> Request:
    """On two or three assets, each a spot, a volatility and a yield, with the correlations 01, 02 and 12."""
    rho = dict(zip([(0, 1), (0, 2), (1, 2)], pairs, strict=False))
    places = range(len(assets))
    matrix = [[rho.get((min(i, j), max(i, j)), 1.0) for j in places] for i in places]
    quotes = [dict(zip(["spot", "volatility", "dividend_yield"], asset, strict=True)) for asset in assets]
    return {"contract": contract, "market": {"rate": rate, "assets": quotes, "correlation_matrix": matrix}}


def worst_of(
    fixings: list[float], maturity: float, note: Request, level: float, observations: int
) -> Request:
    """The contract of a note of 100 on the worst performance, with a knock-in put at 100%."""
    barrier = {"kind": "down_and_in", "level": level, "observation_count": observations}
    terms = {"on": "min", "strike": 1, "notional": 100, "initial_fixings": fixings, "maturity": maturity}
    return terms | {"note": note, "barrier": barrier}


def convertible(assets: int, correlation: float) -> Request:
    """The callable barrier reverse convertible of Becker, Cheridito and Jentzen (2019)."""
    note = {"coupon": 0.07 / 12, "payment_count": 12, "issuer_call": True}
    asset = {"spot": 100, "volatility": 0.2, "dividends": [{"time": 0.5, "fraction": 0.05}]}
    market = {"rate": 0, "correlation": correlation, "assets": [asset] * assets}
    return {"contract": worst_of([100] * assets, 1, note, 0.7, 252), "market": market}


def knock_out(assets: int) -> Request:
    """The max-call of Desai, Farias and Moallemi (2012), which goes out at 170."""
    request = max_call(assets)
    barrier = {"kind": "up_and_out", "level": 170, "observation_count": 54}
    request["contract"] |= {"exercise_count": 54, "barrier": barrier}
    request["market"]["assets"] = [{"spot": 100, "volatility": 0.2}] * assets
    return request


def random_american(rng: random.Random) -> Request:
    """Like `random_request`, on at least three assets."""
    while len((request := random_request(rng))["market"]["assets"]) < 3:
        pass
    del request["contract"]["exercise_count"]
    request["contract"]["exercise"] = "american"
    return request


def random_note(rng: random.Random) -> Request:
    """On 2 to 6 assets for 1 to 5 years. In a third of them, the assets have a skewed local volatility."""
    assets, years, is_skewed = rng.randint(2, 6), rng.randint(1, 5), rng.random() < 1 / 3
    a_year, call = rng.choice([2, 4, 12]), rng.choice(["issuer", "auto", "both"])
    note: Request = {"coupon": rng.uniform(0.04, 0.14) / a_year, "payment_count": a_year * years}
    note |= {"issuer_call": call != "auto", "callable_from": rng.choice([0, 0.5])}
    if call != "issuer":
        note["autocall_level"] = rng.uniform(0.95, 1.1)
    if rng.random() < 0.6:
        note |= {"coupon_trigger": rng.uniform(0.6, 0.85), "memory": rng.random() < 0.5}
    quotes: list[Request] = []
    for _ in range(assets):
        volatility = rng.uniform(0.15, 0.4)
        skew = [[volatility * factor for factor in (1.6, 1.25, 1, 0.9)]]
        surface = {"times": [0], "spots": [40, 70, 100, 140], "values": skew}
        model: Request = {"local_volatility": surface} if is_skewed else {"volatility": volatility}
        quotes.append({"spot": rng.uniform(85, 115), "dividend_yield": rng.uniform(0, 0.04)} | model)
    observations = rng.choice([1, a_year * years, 252 * years])
    return {
        "contract": worst_of([100] * assets, years, note, rng.uniform(0.5, 0.7), observations),
        "market": {
            "rate": rng.uniform(0.01, 0.05),
            "correlation_matrix": random_correlation(rng, assets),
            "assets": quotes,
        },
    }
