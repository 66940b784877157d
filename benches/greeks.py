"""The accuracy and the cost of Greeks. Takes the name of one table; the default is all of them.

agreement [COUNT] [SEED]    sampled Greeks against `pde`'s on 300 random options
grids [COUNT] [SEED]        the errors that `pde` states on two factors, against finer grids
costs                       what Greeks cost on the max-call
buckets                     how far the buckets are from adding up to the parallel Greek
"""

import random
import statistics
import sys
from collections.abc import Callable, Iterator

from contracts import HESTON, Request, max_call
from product import children_seconds, price, table

GREEKS = ["delta", "gamma", "vega", "rho", "theta"]
RISK = ["cross_gamma", "correlation", "vega_buckets", "rho_buckets", "yield"]
PATIENT = {"time_limit_ms": 20_000}

Greek = dict[str, float]
Pair = tuple[Greek, Greek]


def random_option(rng: random.Random) -> Request:
    """Half are American. A third are on two assets. Of the others, some have dividends, CEV or Heston."""
    maturity = rng.choice([rng.uniform(0.1, 3)] * 5 + [rng.uniform(5, 20)])
    contract: Request = {"right": rng.choice(["call", "put"]), "strike": 100, "maturity": maturity}
    bermudan = {"exercise": "bermudan", "exercise_count": rng.randint(4, 50)}
    contract |= rng.choice([{"exercise": "american"}] * 3 + [bermudan] * 2 + [{"exercise": "european"}])
    assets: list[Request] = [
        {
            "spot": rng.uniform(85, 120),
            "volatility": rng.uniform(0.15, 0.45),
            "dividend_yield": rng.uniform(0, 0.08),
        }
        for _ in range(rng.choice([1, 1, 2]))
    ]
    market: Request = {"rate": rng.uniform(0, 0.08), "assets": assets}
    request = {"contract": contract, "market": market}
    if len(assets) == 2:
        market["correlation"] = rng.choice([rng.uniform(-0.5, 0.9)] * 2 + [0.99, 0.999])
        extremum = {"on": "max" if contract["right"] == "call" else "min"}
        spread = {"on": "basket", "weights": [1, -1], "strike": assets[0]["spot"] - assets[1]["spot"]}
        contract |= rng.choice([extremum, spread, {"on": "basket", "weights": [0.4, 0.6]}])
    elif contract["exercise"] == "american" and rng.random() < 0.3:
        move_beside_boundary(request, rng.uniform(0.02, 0.1))
    elif maturity < 3 and rng.random() < 0.15:
        assets[0]["heston"] = HESTON | {"variance": assets[0].pop("volatility") ** 2}
    else:
        cash = {"dividends": [{"time": rng.uniform(0, maturity), "amount": rng.uniform(1, 4)}]}
        assets[0] |= rng.choice([{}, cash, {"cev": {"beta": rng.uniform(0.3, 0.9)}}])
    return request | {"greeks": True}


def move_beside_boundary(request: Request, distance: float) -> None:
    """To this share of the spot outside the exercise boundary, or as far as a factor of 3 from the strike."""
    asset, side = request["market"]["assets"][0], 1 if request["contract"]["right"] == "call" else -1
    held, exercised = 0.0, 1.0
    for _ in range(10):
        middle = (held + exercised) / 2
        asset["spot"] = 100 * 3 ** (side * middle)
        is_held = price(request).reply["price"] > abs(asset["spot"] - 100) + 1e-9
        held, exercised = (middle, exercised) if is_held else (held, middle)
    asset["spot"] *= 1 - side * distance


def pairs(found: Request, wanted: Request) -> dict[str, Pair]:
    """The first asset's Greeks in two replies."""
    first, second = (
        {name: greek[0] if isinstance(greek, list) else greek for name, greek in reply["greeks"].items()}
        for reply in (found, wanted)
    )
    return {name: (first[name], second[name]) for name in GREEKS}


def holds(found: Greek, wanted: Greek) -> bool:
    """The reference has an error too."""
    return abs(found["value"] - wanted["value"]) <= 1.96 * found["std_error"] + found["bias"] + wanted["bias"]


def shares(results: list[Pair], summary: Callable[[list[float]], float]) -> list[str]:
    """Of the misses, the standard errors and the biases, each as a share of the reference."""
    rows = [
        [
            abs(amount / wanted["value"])
            for amount in (g["value"] - wanted["value"], g["std_error"], g["bias"])
        ]
        for g, wanted in results
        if wanted["value"]
    ]
    return [f"{summary(list(column)):.2%}" for column in zip(*rows, strict=True)]


def agreement(count: int = 300, seed: int = 101) -> Iterator[list[object]]:
    """Every tenth option gets half the usual width."""
    rng, results, americans = random.Random(seed), [], []
    for number in range(count):
        request = random_option(rng)
        is_american = request["contract"]["exercise"] == "american"
        exact = price(request, method="pde", accuracy=PATIENT).reply
        narrow = (
            {"width": max(exact["price"], 1) / (800 if is_american else 2000)} if number % 10 == 0 else {}
        )
        results.append(
            pairs(price(request, method="ls", seed=number, accuracy=PATIENT | narrow).reply, exact)
        )
        americans += results[-1:] * is_american
    for name in GREEKS:
        own = [result[name] for result in results]
        wrong = sum(g["value"] * x["value"] < 0 and abs(g["value"]) > 3 * g["std_error"] for g, x in own)
        medians = shares([result[name] for result in americans], statistics.median)
        yield [name, f"{sum(holds(*pair) for pair in own) / count:.1%}", wrong, *medians]


def grids(count: int = 40, seed: int = 102) -> Iterator[list[object]]:
    """The finer grids are those of a fiftieth of the default width."""
    rng, results = random.Random(seed), list[dict[str, Pair]]()
    while len(results) < count:
        request = random_option(rng)
        if len(assets := request["market"]["assets"]) == 2 or "heston" in assets[0]:
            usual = price(request, method="pde", accuracy=PATIENT).reply
            fine = price(request, method="pde", accuracy=PATIENT | {"width": 4e-6 * usual["price"]}).reply
            results.append(pairs(usual, fine))
    for name in GREEKS:
        own = [result[name] for result in results]
        miss, _, bias = shares(own, statistics.median)
        yield [name, f"{sum(holds(*pair) for pair in own) / count:.1%}", miss, bias]


def costs() -> Iterator[list[object]]:
    for assets, risk in [(5, []), (5, RISK), (50, []), (200, [])]:
        started = children_seconds()
        for seed in range(3):
            price(max_call(assets), seed=seed)
        alone = children_seconds() - started
        runs = [
            price(max_call(assets), seed=seed, greeks=True, risk=risk).reply["greeks"] for seed in range(3)
        ]
        whole = children_seconds() - started - alone
        errors = []
        for name in GREEKS[:3]:
            # The assets are alike, so all their Greeks estimate one number.
            all_of = [greek for run in runs for greek in run[name]]
            value = statistics.mean(greek["value"] for greek in all_of)
            errors.append(f"{statistics.median(greek['std_error'] for greek in all_of) / value:.1%}")
        yield [assets, "all" if risk else "none", f"{alone / 3:.3f}", f"{whole / alone:.1f}", *errors]


def buckets() -> Iterator[list[object]]:
    """Of an American put on a basket, with five points on each curve."""
    times = [0.25, 0.5, 1, 2, 3]
    contract = {"right": "put", "on": "basket", "strike": 100, "maturity": 2.5, "exercise": "american"}
    curve = [{"time": time, "volatility": 0.3 - 0.02 * time} for time in times]
    rates = [{"time": time, "zero_rate": 0.03 + 0.008 * time} for time in times]
    for assets, method in [(1, "pde"), (2, "pde"), (1, "ls"), (5, "ls")]:
        market = {"rate_curve": rates, "assets": [{"spot": 100, "volatility_curve": curve}] * assets}
        request = {
            "contract": contract | {"weights": [1 / assets] * assets},
            "market": market | ({"correlation": 0.5} if assets > 1 else {}),
        }
        greeks = price(request, method=method, risk=RISK[2:4], accuracy=PATIENT).reply["greeks"]
        sums = [(greeks["vega_buckets"][0], greeks["vega"][0]), (greeks["rho_buckets"], greeks["rho"])]
        misses = [sum(part["value"] for part in parts) / whole["value"] - 1 for parts, whole in sums]
        yield [assets, method, *(f"{abs(miss):.0e}" for miss in misses)]


TABLES: dict[str, tuple[Callable[..., Iterator[list[object]]], list[str]]] = {
    "agreement": (agreement, ["Greek", "Holds", "Wrong signs", "Americans: median miss", "Error", "Bias"]),
    "grids": (grids, ["Greek", "Holds", "Median miss", "Median bias"]),
    "costs": (costs, ["Assets", "`risk`", "Price, s", "With Greeks, in prices", "Delta", "Gamma", "Vega"]),
    "buckets": (buckets, ["Assets", "Method", "Miss of vega", "Miss of rho"]),
}

if __name__ == "__main__":
    for name in sys.argv[1:2] or TABLES:
        rows, header = TABLES[name]
        table(header, rows(*map(int, sys.argv[2:])))
