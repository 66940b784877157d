"""How much faster the service and `snell book` are on more cores. Needs Linux.

benches/run cores [CORES]...    by default 1, 2 and all
"""

import json
import os
import sys
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

from books import book_seconds, quickest, trades
from cluster import book, cluster
from contracts import Request, max_call
from product import table

CORES = sorted(os.sched_getaffinity(0))
COUNTS = sorted({1, *(map(int, sys.argv[1:]) if sys.argv[1:] else (2, len(CORES)))})
CLIENTS = 16


def to_width(request: Request, width: float) -> bytes:
    return json.dumps(request | {"accuracy": {"width": width, "time_limit_ms": 60_000}}).encode()


@contextmanager
def confined(count: int) -> Iterator[None]:
    """Processes that start meanwhile have only this many cores."""
    os.sched_setaffinity(0, CORES[:count])
    try:
        yield
    finally:
        os.sched_setaffinity(0, CORES)


def seconds(count: int) -> dict[str, float]:
    calls = [json.dumps(max_call(5) | {"seed": seed}).encode() for seed in range(10 * CLIENTS)]
    max_calls = json.dumps(
        {"items": [max_call(5) | {"id": seed, "seed": seed} for seed in range(64)]}
    ).encode()
    puts, rows = book(100_000, 0), trades(100_000)
    with cluster(nats=False) as site, ThreadPoolExecutor(CLIENTS) as clients:
        with confined(count):
            service = site.serve(f"--threads={count}")
        works = {
            "A five-asset max-call to 0.005": lambda: service.insist(
                "/v1/price", to_width(max_call(5), 0.005)
            ),
            "The same, American, to 0.1": lambda: service.insist(
                "/v1/price", to_width(max_call(5, "american"), 0.1)
            ),
            "A batch of 100,000 puts, with its JSON": lambda: service.insist("/v1/batch", puts),
            "A batch of 64 max-calls": lambda: service.insist("/v1/batch", max_calls),
            f"{len(calls)} max-calls from {CLIENTS} clients": lambda: list(
                clients.map(lambda body: service.insist("/v1/price", body), calls)
            ),
        }
        times = {name: quickest(work) for name, work in works.items()}
    with confined(count):
        return times | {"A book of 100,000 Americans": book_seconds(rows, count, [])}


one, *more = map(seconds, COUNTS)
table(
    ["Work", "Seconds on one core", *(f"Speed-up on {count}" for count in COUNTS[1:])],
    (
        [name, f"{alone:.2f}", *(f"{alone / times[name]:.2f}" for times in more)]
        for name, alone in one.items()
    ),
)
