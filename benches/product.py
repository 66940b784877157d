"""Runs the release build of `snell price`, and prints tables."""

import importlib
import json
import os
import resource
import subprocess
import sys
import time
from collections.abc import Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

from contracts import Request

BINARY = Path(os.environ.get("CARGO_TARGET_DIR", Path(__file__).parents[1] / "target")) / "release" / "snell"


@dataclass
class Run:
    reply: dict[str, Any]
    seconds: float
    """Wall-clock time of the whole process, start-up included."""
    peak_megabytes: float

    @property
    def width(self) -> float:
        return float(self.reply["interval"]["high"] - self.reply["interval"]["low"])

    def holds(self, value: float) -> bool:
        return bool(self.reply["interval"]["low"] <= value <= self.reply["interval"]["high"])

    def interval(self, digits: int = 3) -> str:
        return "[{low:.{0}f}, {high:.{0}f}]".format(digits, **self.reply["interval"])


def price(request: Request, threads: int = 1, **fields: Any) -> Run:
    """Prices the request with these fields replaced. GNU time reports the peak memory."""
    command = ["time", "--format=%M", str(BINARY), "price", "-", f"--threads={threads}"]
    started = time.perf_counter()
    done = subprocess.run(
        command, input=json.dumps(request | fields), capture_output=True, text=True, check=False
    )
    seconds = time.perf_counter() - started
    if done.returncode:
        raise RuntimeError(done.stdout + done.stderr)
    return Run(json.loads(done.stdout), seconds, int(done.stderr.split()[-1]) / 1024)


def price_all(requests: Iterable[Request], **fields: Any) -> list[Run]:
    """One thread each, and as many at once as there are cores to spare."""
    with ThreadPoolExecutor(max(1, len(os.sched_getaffinity(0)) - 1)) as pool:
        return list(pool.map(lambda request: price(request, **fields), requests))


@cache
def install_module() -> tuple[Any, Any]:
    """This checkout's module `snell` on one thread, and pandas. It installs both into this environment."""
    package = Path(__file__).parents[1] / "python"
    subprocess.run(
        [sys.executable, "-m", "pip", "install", "--quiet", package, "pandas", "polars"], check=True
    )
    os.environ["SNELL_THREADS"] = "1"
    return importlib.import_module("snell"), importlib.import_module("pandas")


def yardstick(name: str, *arguments: int) -> dict[str, float]:
    """What one of the NumPy scripts prints."""
    script = Path(__file__).parent / "yardsticks" / f"{name}.py"
    figures: dict[str, float] = json.loads(
        subprocess.check_output([sys.executable, script, *map(str, arguments)])
    )
    return figures


def children_seconds() -> float:
    """The processor time of all the commands that have ended."""
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def typical(request: Request, threads: int = 1, seeds: int = 5, **fields: Any) -> Run:
    """The run of median time, over the first few seeds."""
    runs = [price(request, threads, seed=seed, **fields) for seed in range(seeds)]
    return sorted(runs, key=lambda run: run.seconds)[seeds // 2]


def table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Prints Markdown, a row as soon as it is measured."""
    print("\n| " + " | ".join(header) + " |\n" + "|---" * len(header) + "|")
    for row in rows:
        print("| " + " | ".join(map(str, row)) + " |", flush=True)
