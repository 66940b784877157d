"""Fresh draws that have broken the sampled methods before: hard stepped models, and widths out of reach."""

import argparse
import itertools
import math
import random

from contracts import Request, random_request
from product import price_all, table

SEEDS = 5
# Each asks for more than the one before: a width as a share of the largest spot, and a time limit in ms.
ASKS = [(1e-3, 50), (1e-4, 50), (1e-4, 500), (1e-7, 500), (1e-7, 5000)]


def hard_request(rng: random.Random, kind: str) -> Request:
    """A European or Bermudan on one asset, struck up to two deviations away."""
    base, maturity, right = rng.uniform(0.12, 0.3), rng.uniform(0.25, 3), rng.choice(["call", "put"])
    edge, peak = rng.uniform(65, 90), rng.uniform(0.6, 1.5)
    asset: Request = {"spot": 100}
    if kind == "heston":
        asset["heston"] = {
            "variance": base**2,
            "long_variance": base**2,
            "mean_reversion": rng.uniform(0.5, 3),
        }
        asset["heston"] |= {"vol_of_vol": rng.uniform(0.5, 1.2), "correlation": rng.uniform(-0.99, -0.6)}
    else:
        spots, values = [edge - rng.uniform(3, 15), edge, edge + rng.uniform(2, 10)], [peak, peak, base]
        values[0] = base if kind == "spike" else peak * 1.2
        asset["local_volatility"] = {"times": [0], "spots": spots, "values": [values]}
    away = rng.uniform(0, 2) * base * math.sqrt(maturity) * (0.6 if right == "call" else -1)
    contract: Request = {"right": right, "strike": 100 * math.exp(away), "maturity": maturity}
    contract |= rng.choice([{"exercise": "european"}, {"exercise": "bermudan", "exercise_count": 4}])
    return {"contract": contract, "market": {"rate": rng.uniform(0, 0.06), "assets": [asset]}}


def accuracy(value: float) -> Request:
    return {"width": 0.02 * value + 1e-4, "time_limit_ms": 1000}


def stepped(rng: random.Random, kind: str) -> list[object]:
    """Each sampled interval is 2% of the price wide, and must meet the solver's much narrower one."""
    requests = [hard_request(rng, kind) for _ in range(20)]
    solved = [run.reply["interval"] for run in price_all(requests)]
    runs = price_all(
        request | {"method": "ls", "seed": seed, "accuracy": accuracy(exact["high"])}
        for request, exact in zip(requests, solved, strict=True)
        for seed in range(SEEDS)
    )
    held = [
        sum(run.holds((exact["low"] + exact["high"]) / 2) for run in runs[SEEDS * i : SEEDS * (i + 1)])
        for i, exact in enumerate(solved)
    ]
    return [
        kind,
        f"{sum(held)} of {len(runs)}",
        f"{min(held)} of {SEEDS}",
        sum(run.reply["converged"] for run in runs),
    ]


def widenings(rng: random.Random) -> list[float]:
    """For each of 40 contracts: the most by which asking for more widened its interval."""
    requests = [random_request(rng) for _ in range(40)]
    for request, style in zip(requests, itertools.cycle(["bermudan", "american", "european"])):
        if style != "bermudan":
            request["contract"] |= {"exercise": style, "exercise_count": None}
    asks = [{"accuracy": {"width": 100 * share, "time_limit_ms": limit}} for share, limit in ASKS]
    widths = [[run.width for run in price_all(requests, **ask)] for ask in asks]
    return [
        max(later / (earlier + 1e-12) for earlier, later in itertools.combinations(row, 2))
        for row in zip(*widths, strict=True)
    ]


parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--draw", type=int, required=True, help="the seed of the contracts")
draw = random.Random(parser.parse_args().draw)
ratios = widenings(draw)
table(
    ["Contracts", "Over 1.5 times as wide", "Most"],
    [[len(ratios), sum(r > 1.5 for r in ratios), f"{max(ratios):.2f}"]],
)
table(
    ["Model", "Held", "Worst contract", "Converged"],
    (stepped(draw, kind) for kind in ("wing", "spike", "heston")),
)
