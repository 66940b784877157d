"""Freshly drawn contracts at default settings: how many converge, how fast, and how well forecast."""

import argparse
import random
import statistics

from contracts import label, put, random_american, random_note, random_request
from product import price, price_all, table

KINDS = {"bermudan": random_request, "american": random_american, "note": random_note}

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument(
    "--draw", type=int, required=True, help="the seed of the contracts; a new one gives new contracts"
)
parser.add_argument("--contracts", type=int, default=50)
parser.add_argument("--kind", choices=KINDS, default="bermudan")
parser.add_argument("--method", default="auto")
options = parser.parse_args()

rng = random.Random(options.draw)
requests = [KINDS[options.kind](rng) for _ in range(options.contracts)]
runs = price_all(requests, method=options.method)
# What the process takes before any pricing: an option that expires now.
idle = price(put(1) | {"contract": put(1)["contract"] | {"maturity": 0}}).peak_megabytes

slowest = sorted(zip(requests, runs, strict=True), key=lambda pair: -pair[1].seconds)[:6]
table(
    ["Slowest", "Interval", "Converged", "s"],
    (
        [label(request), run.interval(4), run.reply["converged"], f"{run.seconds:.2f}"]
        for request, run in slowest
    ),
)
costs = [run.reply["cost"] for run in runs]
times = [cost["predicted_ms"] / cost["elapsed_ms"] for cost in costs]
memory = [(idle + run.reply["cost"]["predicted_bytes"] / 2**20) / run.peak_megabytes for run in runs]
table(
    ["Converged", "Median s", "Mean s", "Time within a factor of 2", "Process memory within a factor of 2"],
    [
        [
            f"{sum(run.reply['converged'] for run in runs)} of {len(runs)}",
            f"{statistics.median(run.seconds for run in runs):.3f}",
            f"{statistics.mean(run.seconds for run in runs):.2f}",
            *(f"{sum(0.5 <= ratio <= 2 for ratio in ratios) / len(runs):.0%}" for ratios in (times, memory)),
        ]
    ],
)
