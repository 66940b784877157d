"""CPU time a transition on cartpole-1: EV against A2C, and EVm against PyTorch. One thread each.

Usage: python benches/pg_speed.py [--rounds N]
Needs `pip install torch gymnasium`, and the program that `scripts/research list` builds, or SNELL_RESEARCH.
"""

import argparse
import csv
import os
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

import pg_torch

PROGRAM = os.environ.get(
    "SNELL_RESEARCH", Path(__file__).resolve().parents[1] / "target/release/snell-research"
)
BRIDGED = '{gymnasium="CartPole-v1"}'
K_AGAINST_PYTORCH = 8


def product(
    methods: list[str],
    trajectories: int,
    epochs: int,
    seed: int,
    runs: int = 1,
    environment: str = "cartpole",
) -> list[float]:
    """Microseconds a transition for each method, from fresh weights. Gymnasium's process counts."""
    settings = {
        "methods": methods,
        "trajectories": trajectories,
        "epochs": epochs,
        "seed": seed,
        "runs": runs,
        "environment": environment,
    }
    settings |= {"measure_episodes": 2, "evaluation_episodes": 1}
    options = [f"--set={key}={value}" for key, value in settings.items()]
    with tempfile.TemporaryDirectory() as folder:
        command = [str(PROGRAM), "run", "cartpole-1", *options, "--threads=1", f"--out={folder}"]
        subprocess.run(
            command, check=True, capture_output=True, env=os.environ | {"SNELL_PYTHON": sys.executable}
        )
        rows = csv.DictReader(Path(folder, "summary.csv").read_text().splitlines())
        return [float(row["us_per_transition"]) for row in rows]


def show(label: str, pairs: list[tuple[float, float]]) -> None:
    first, second = (statistics.median(times) for times in zip(*pairs, strict=True))
    ratios = [slow / fast for slow, fast in pairs]
    spread = f"{statistics.median(ratios):.2f} ({min(ratios):.2f} to {max(ratios):.2f})"
    print(f"{label:<58} {first:8.2f} {second:6.2f}   ratio {spread}", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=3)
    seeds = range(parser.parse_args().rounds)
    print(f"µs of CPU a transition; medians of {len(seeds)} rounds")
    for trajectories, epochs in [(2, 400), (20, 100)]:
        rounds = [product(["a2c", "evv", "evm"], trajectories, epochs, seed) for seed in seeds]
        for column, method in [(1, "evv"), (2, "evm")]:
            label = f"{method} / a2c, K = {trajectories}, {epochs} epochs"
            show(label, [(times[column], times[0]) for times in rounds])
    # Both sides train for equally many epochs, since episodes lengthen and longer ones cost less a step.
    rivals = [(pg_torch.per_step_padded, 10), (pg_torch.per_step_apart, 10), (pg_torch.batched, 100)]
    for rival, epochs in rivals:
        theirs = [pg_torch.microseconds(rival, K_AGAINST_PYTORCH, epochs, seed) for seed in seeds]
        for name, environment in [("evm", "cartpole"), ("bridged evm", BRIDGED)]:
            ours = [
                product(["evm"], K_AGAINST_PYTORCH, epochs, seed, 100 // epochs, environment)[0]
                for seed in seeds
            ]
            label = f"PyTorch {rival.__name__} / {name}, K = {K_AGAINST_PYTORCH}, {epochs} epochs"
            show(label, list(zip(theirs, ours, strict=True)))


if __name__ == "__main__":
    main()
