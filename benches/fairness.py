"""What short calls, long calls, jobs and keys get of a service that they share.

benches/run fairness [THREADS]
"""

import json
import os
import statistics
import sys
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from threading import Event

from cluster import Service, book, cluster
from contracts import max_call, put
from product import table

THREADS = int(sys.argv[1]) if sys.argv[1:] else os.cpu_count() or 1
KEYS = ["first-key-0123456789", "second-key-0123456789"]
ENDLESS = max_call(2) | {"settings": {"test_paths": 1e10}, "accuracy": {"time_limit_ms": 60_000}}
SHORT = {
    "One put": ("/v1/price", json.dumps(put(50)).encode()),
    "A batch of 500 puts": ("/v1/batch", book(500, 0)),
    "A five-asset max-call": ("/v1/price", json.dumps(max_call(5)).encode()),
}


def milliseconds(work: Callable[[], object]) -> float:
    started = time.perf_counter()
    work()
    return 1e3 * (time.perf_counter() - started)


def latencies(service: Service, path: str, body: bytes) -> list[float]:
    def call() -> None:
        status, reply = service.call(path, body)
        if status != 200:
            sys.exit(f"{path} gave {status}: {reply!r}")

    return [milliseconds(call) for _ in range(20)]


@contextmanager
def flood(service: Service, clients: int, body: bytes) -> Iterator[list[int]]:
    """Gives the status of each call so far. The clients stop with the block."""
    statuses: list[int] = []
    stop = Event()

    def keep_calling() -> None:
        while not stop.is_set():
            statuses.append(service.call("/v1/price", body)[0])

    with ThreadPoolExecutor(clients) as pool:
        for _ in range(clients):
            pool.submit(keep_calling)
        try:
            yield statuses
        finally:
            stop.set()


def behind_a_long_call(service: Service) -> None:
    idle = {name: statistics.median(latencies(service, *call)) for name, call in SHORT.items()}
    with ThreadPoolExecutor() as pool:
        started = time.perf_counter()
        long = pool.submit(service.insist, "/v1/price", json.dumps(ENDLESS).encode())
        time.sleep(1)
        behind = {name: latencies(service, *call) for name, call in SHORT.items()}
        interval = json.loads(long.result())["interval"]
        seconds = time.perf_counter() - started
    table(
        ["Call", "Idle, median ms", "Behind a 60 s call", "The slowest of 20"],
        (
            [name, f"{idle[name]:.1f}", f"{statistics.median(times):.1f}", f"{max(times):.1f}"]
            for name, times in behind.items()
        ),
    )
    print(f"\nThe long call gave [{interval['low']:.4f}, {interval['high']:.4f}] in {seconds:.2f} s.")


def under_floods(service: Service, other_key: Service) -> Iterator[list[object]]:
    job, call = book(0, 4 * THREADS), SHORT["A five-asset max-call"][1]

    def job_ms() -> float:
        return milliseconds(lambda: service.pages(service.submit(job)))

    def calls_ms() -> float:
        return statistics.median(latencies(other_key, "/v1/price", call))

    for name, measure in [
        (f"A job of {4 * THREADS} max-calls", job_ms),
        ("Another key's max-call", calls_ms),
    ]:
        idle = measure()
        with flood(service, 2 * THREADS, call) as statuses:
            loaded = measure()
        yield [name, f"{idle:.0f}", f"{loaded:.0f}", f"{statuses.count(200)} of {len(statuses)}"]


with cluster(nats=False) as site:
    first = site.serve(f"--threads={THREADS}", f"--api-keys={','.join(KEYS)}")
    first, second = (first.with_key(key) for key in KEYS)
    behind_a_long_call(first)
    columns = ["Work", "Idle, ms", f"Beside {2 * THREADS} clients of max-calls", "Their calls answered"]
    table(columns, under_floods(first, second))
