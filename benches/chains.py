"""Chains of American quotes with cash dividends through `/v1/chain`, beside QuantLib's finite differences.

The first argument is the size of the longest chain; the default is 100,000. Times are CPU time.
"""

import json
import math
import random
import sys
from collections.abc import Iterator, Sequence
from typing import Any

import QuantLib as ql
from cluster import Service, cluster
from dividends import TODAY, draw
from product import table

Json = dict[str, Any]

RATE = 0.045
DIVIDENDS = [{"time": (44 + 91 * quarter) / 365, "amount": 0.6} for quarter in range(8)]
DAYS = [7, 14, 30, 61, 91, 182, 273, 365, 547, 730]
BORROW = [{"time": 0.25, "zero_rate": 0.03}, {"time": 2, "zero_rate": 0.015}]
# The smallest grid on which the benchmark `dividends` finds an rms error within 1e-3.
QUANTLIB_GRID = (283, 566, "Douglas")


def market(**fields: Any) -> Json:
    return {"rate": RATE, "assets": [{"spot": 100, "dividends": DIVIDENDS} | fields]}


def options(count: int) -> list[Json]:
    """Calls and puts from three standard deviations under the spot to two above it."""
    strikes = count // len(DAYS) // 2
    return [
        {
            "right": right,
            "maturity": days / 365,
            "strike": 100 * math.exp(0.25 * math.sqrt(days / 365) * (5 * k / (strikes - 1) - 3)),
        }
        for days in DAYS
        for right in ("call", "put")
        for k in range(strikes)
    ]


def post(service: Service, path: str, body: Json) -> tuple[Json, float]:
    """The reply, and the service's CPU seconds."""
    before = service.seconds()
    reply = json.loads(service.insist(path, json.dumps(body).encode()))
    return reply, service.seconds() - before


def prices(service: Service, terms: Sequence[Json], markets: Sequence[Json], width: float) -> list[float]:
    """Equal markets are sent as one, so that a surface is fitted once for a batch."""
    found = []
    for first in range(0, len(terms), 250):
        items = [
            {"id": "", "contract": option | {"exercise": "american"}, "accuracy": {"width": width}}
            | ({} if own is markets[0] else {"market": own})
            for option, own in list(zip(terms, markets, strict=True))[first : first + 250]
        ]
        reply, _ = post(service, "/v1/batch", {"market": markets[0], "items": items})
        found += [item["result"]["price"] for item in reply["results"]]
    return found


def quantlib_seconds() -> float:
    ql.Settings.instance().evaluationDate = TODAY
    rng = random.Random(1)
    runs = [draw(rng, right).by_quantlib(*QUANTLIB_GRID) for right in ["put", "call"] * 10]
    return sum(seconds for _, seconds in runs) / len(runs)


def speed(service: Service, longest: int, theirs: float) -> Iterator[list[object]]:
    terms = options(1_000)
    volatilities = [0.25 * (option["strike"] / 100) ** -0.5 for option in terms]
    values = prices(service, terms, [market(volatility=volatility) for volatility in volatilities], 2e-5)

    def row(name: str, quotes: list[Json], errors: bool) -> list[object]:
        reply, seconds = post(service, "/v1/chain", {"market": market(), "quotes": quotes})
        names = ["bid_volatility", "volatility", "ask_volatility"]
        count = sum(name in quote for quote in reply["quotes"] for name in names)
        # Under this vega, the prices themselves are too coarse.
        found = zip(reply["quotes"], volatilities, strict=False)
        misses = [abs(quote["volatility"] - true) for quote, true in found if quote.get("vega", 0) > 0.2]
        each = f"{1e6 * seconds / len(quotes):.0f}", f"{1e6 * seconds / count:.0f}"
        return [name, *each, f"{theirs * count / seconds:.0f}", f"{max(misses):.1e}" if errors else ""]

    priced = [option | {"price": value} for option, value in zip(terms, values, strict=True)]
    yield row("1,000 prices", priced, errors=True)
    yield row("1,000 bids and asks", [quoted(*pair) for pair in zip(terms, values, strict=True)], False)

    def between(first: int, share: float) -> Json:
        """Two neighbouring strikes of one expiry and right."""
        left, right = priced[first - (first % 50 == 49) :][:2]
        return left | {name: left[name] + share * (right[name] - left[name]) for name in ("strike", "price")}

    copies = longest // len(terms)
    dense = [between(first, k / copies) for first in range(len(terms)) for k in range(copies)]
    yield row(f"{len(dense):,} prices", dense, errors=False)


def quoted(option: Json, value: float, noise: float = 0) -> Json:
    """`noise` moves the mid by a share of half the spread."""
    half = 0.02 + 0.004 * value
    return option | {"bid": max(0, value + (noise - 1) * half), "ask": value + (noise + 1) * half}


def fit(service: Service, theirs: float) -> list[object]:
    terms, rng = options(5_000), random.Random(0)
    truth = market(volatility=0.25, cev={"beta": -1}, yield_curve=BORROW)
    values = prices(service, terms, [truth] * len(terms), 3e-3)
    quotes = [quoted(*pair, rng.uniform(-0.6, 0.6)) for pair in zip(terms, values, strict=True)]
    request = {"market": market(), "quotes": quotes, "fit": ["yield_curve", "volatility_surface"]}
    reply, seconds = post(service, "/v1/chain", request)

    again = prices(service, terms, [{"rate": RATE, "assets": [reply["asset"]]}] * len(terms), 3e-3)
    inside = sum(quote["bid"] <= price <= quote["ask"] for quote, price in zip(quotes, again, strict=True))
    near, far = (point["zero_rate"] * point["time"] for point in BORROW)

    def true_yield(time: float) -> float:
        return float(min(time / 0.25, 1) * near + max(time - 0.25, 0) / 1.75 * (far - near)) / time

    points = [point for point in reply["asset"]["yield_curve"] if point["time"] >= 30 / 365]
    miss = max(abs(point["zero_rate"] - true_yield(point["time"])) for point in points)
    return [f"{inside / len(quotes):.2%}", f"{1e4 * miss:.1f}", f"{seconds:.2f}", f"{seconds / theirs:.0f}"]


def main() -> None:
    theirs = quantlib_seconds()
    print(f"A QuantLib price takes {1e3 * theirs:.1f} ms.")
    with cluster(nats=False) as local:
        service = local.serve()
        header = ["Chain", "µs a quote", "µs a volatility", "Volatilities a QuantLib price", "Largest error"]
        table(header, speed(service, int(sys.argv[1]) if sys.argv[1:] else 100_000, theirs))
        header = ["Within bid and ask", "Largest miss of yield, bp", "Seconds", "QuantLib prices"]
        table(header, [fit(service, theirs)])


if __name__ == "__main__":
    main()
