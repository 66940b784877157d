"""Draws large requests of every route and method, and checks the limits of time and memory. Needs Linux.

    benches/run limits [REQUESTS] [SEED] [THREADS]

A reply is late past its time limit, a fifth more and 100 ms, from the end of the upload. Each request is
also sent with a long limit and abandoned. Late and slow requests are saved in the build folder.
"""

import json
import os
import random
import resource
import socket
import sys
import time
from collections import Counter, defaultdict
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress
from http.client import HTTPConnection
from pathlib import Path
from typing import Any

from cluster import Json, Service, book, cluster
from contracts import HESTON, max_call
from product import BINARY, table

REQUESTS, SEED, THREADS = map(int, sys.argv[1:] + ["100", "0", str(os.cpu_count())][len(sys.argv) - 1 :])
DRAW = random.Random(SEED)
BUDGET_MB = 2048
LIMIT_MS = 200
ROUTES = ["price", "batch", "exercise", "estimate", "implied-volatility"]
SAMPLED = ["auto", "ls", "vf", "wsm", "qtm"]


def size(most: int) -> int:
    """The limit itself half of the time, and otherwise even in the logarithm."""
    return most if DRAW.random() < 0.5 else round(most ** DRAW.random())


def times(count: int) -> list[float]:
    return [round(3 * (k + 1) / count, 6) for k in range(count)]


def asset(model: str, points: int) -> Json:
    """With at most this many points in any list."""
    quote: Json = {"spot": DRAW.randint(80, 120), "volatility": DRAW.choice([0, 0.2, 0.2, 0.2, 0.8])}
    if DRAW.random() < 0.5:
        count = size(points)
        quote["dividends"] = [{"time": t - 1e-4, "amount": round(10 / count, 4)} for t in times(count)]
    if model not in ("flat", "cev"):
        del quote["volatility"]
    if model == "curve":
        quote["volatility_curve"] = [{"time": t, "volatility": 0.2} for t in times(size(points))]
    elif model == "cev":
        quote["cev"] = {"beta": 0.5}
    elif model == "heston":
        quote["heston"] = HESTON
    elif model == "surface":
        side = max(2, size(round(points**0.8)))
        row = [round(0.3 - 0.1 * k / side, 4) for k in range(side)]
        spots = [50 + 100 * k / side for k in range(side)]
        quote["local_volatility"] = {"times": times(side), "spots": spots, "values": [row] * side}
    return quote


def draw(route: str) -> tuple[str, Json]:
    """The method, and a request without its time limit."""
    method = DRAW.choice(["auto", "pde"] if route == "implied-volatility" else [*SAMPLED, "pde", "integral"])
    alone = method not in SAMPLED or route == "implied-volatility" or DRAW.random() < 0.3
    count = 1 if alone else max(2, size(500))
    models = ["flat", "flat", "curve", "cev", "surface"] + ["heston"] * (alone and method in SAMPLED)
    model = "flat" if method == "integral" or route == "implied-volatility" else DRAW.choice(models)
    assets = [asset(model, min(1000, 20_000 // count)) for _ in range(count)]
    contract: Json = {
        "right": DRAW.choice(["call", "put"]),
        "strike": 100,
        "maturity": 3,
        "exercise": "american",
    }
    if method == "integral":
        assets[0].pop("dividends", None)
    elif DRAW.random() < 0.6:
        contract |= {"exercise": "bermudan", "exercise_count": size(5000)}
    market: Json = {
        "rate_curve": [{"time": t, "zero_rate": 0.05} for t in times(size(1000))],
        "assets": assets,
    }
    if method == "integral" or DRAW.random() < 0.5:
        market = {"rate": 0.05, "assets": assets}
    if not alone:
        contract["on"], market["correlation"] = DRAW.choice(["max", "min", "geometric"]), 0.3

    request: Json = {"contract": contract, "market": market, "method": method}
    if route == "implied-volatility":
        del assets[0]["volatility"]
        request["price"] = 25
    elif route == "exercise":
        state: Json = {"spots": [100] * count} | ({"variance": 0.04} if model == "heston" else {})
        request["states"] = [state | {"time": t} for t in times(size(100_000 // count))]
    else:
        request["greeks"] = DRAW.random() < 0.4
    return method, request


def body(route: str, request: Json, limit_ms: int, scenarios: int) -> bytes:
    request = request | {"accuracy": {"time_limit_ms": limit_ms}}
    if route == "batch":
        shifts = [{"spot_shift": k / 5000, "volatility_shift": k / 50_000} for k in range(scenarios)]
        request = {"market": request.pop("market"), "scenarios": shifts, "items": [request | {"id": 0}]}
    return json.dumps(request, separators=(",", ":")).encode()


def post(service: Service, route: str, data: bytes) -> HTTPConnection:
    connection = HTTPConnection("127.0.0.1", service.port, timeout=20)
    connection.request("POST", f"/v1/{route}", data)
    return connection


def reply_ms(service: Service, route: str, data: bytes) -> tuple[int, float]:
    """The status is 0 where no reply came in 20 s."""
    connection, status = post(service, route, data), 0
    started = time.perf_counter()
    with suppress(TimeoutError):
        status = connection.getresponse().status
    connection.close()
    return status, 1e3 * (time.perf_counter() - started)


def idle_after_ms(service: Service) -> float:
    """Waits until no work runs. A service that takes over 10 s is started again."""
    started = time.perf_counter()
    while time.perf_counter() - started < 10:
        lines = service.insist("/metrics").splitlines()
        if not any(line.startswith(b"snell_running_tasks") and not line.endswith(b" 0") for line in lines):
            return 1e3 * (time.perf_counter() - started)
        time.sleep(0.002)
    service.kill()
    service.start()
    service.insist("/ready")
    return 1e4


def peak_mb(service: Service) -> int:
    status = Path(f"/proc/{service.running.pid}/status").read_text()
    return max(int(line.split()[1]) for line in status.splitlines() if line[:5] in ("VmHWM", "VmRSS")) >> 10


def random_requests(service: Service) -> None:
    rows: dict[str, list[Any]] = defaultdict(list)
    peak = 0
    for number in range(REQUESTS):
        route = ROUTES[number % len(ROUTES)]
        (method, request), scenarios = draw(route), size(1000)
        data = body(route, request, LIMIT_MS, scenarios)
        status, elapsed = reply_ms(service, route, data)
        idle_after_ms(service)
        abandoned = post(service, route, body(route, request | {"seed": 1}, 60_000, scenarios))
        time.sleep(DRAW.uniform(0.02, 0.5))
        peak = max(peak, peak_mb(service))
        abandoned.close()
        freed = idle_after_ms(service)
        rows[route].append((status, elapsed, freed))
        if elapsed > 1.2 * LIMIT_MS + 100 or freed > 100 or status not in (200, 422):
            path = BINARY.parent / f"limits-{SEED}-{number}-{route}.json"
            path.write_bytes(data)
            print(
                f"{path.name}: {method}, status {status} in {elapsed:.0f} ms, freed in {freed:.0f} ms",
                flush=True,
            )
    columns = [
        "Route",
        "Requests",
        "Answered 200",
        "Late",
        "Slowest, ms",
        "Freed after 100 ms",
        "Slowest, ms",
    ]
    table(columns, (summary(route, *zip(*its_rows, strict=True)) for route, its_rows in rows.items()))
    print(f"\nMost resident: {peak} MiB, of a budget of {BUDGET_MB}.")


def summary(route: str, *columns: tuple[float, ...]) -> list[object]:
    statuses, elapsed, freed = columns
    late, slow = sum(ms > 1.2 * LIMIT_MS + 100 for ms in elapsed), sum(ms > 100 for ms in freed)
    return [route, len(statuses), statuses.count(200), late, f"{max(elapsed):.0f}", slow, f"{max(freed):.0f}"]


def hungry_clients(service: Service, budget_mb: int) -> None:
    """Eight clients at once, of prices and batches that each take much of the memory."""
    requests = [("/v1/batch", book(DRAW.randint(1, budget_mb * 250), 0)) for _ in range(8)]
    for _ in range(40):
        settings = {"training_paths": DRAW.randint(32, budget_mb * 2500), "test_paths": 1000}
        request = max_call(DRAW.randint(2, 8)) | {"method": DRAW.choice(SAMPLED), "settings": settings}
        requests.append(("/v1/price", body("price", request, 2000, 0)))
    DRAW.shuffle(requests)
    with ThreadPoolExecutor(8) as clients:
        statuses = Counter(clients.map(lambda request: service.call(*request)[0], requests * 2))
    print(f"\nEight clients of requests that take much memory got {dict(statuses)}.")
    print(f"Most resident: {peak_mb(service)} MiB, of a budget of {budget_mb}.")


def slow_clients(service: Service, budget_mb: int) -> None:
    """Idle connections, stalled uploads, unread pages and abandoned batches, all at once."""
    resource.setrlimit(resource.RLIMIT_NOFILE, (resource.getrlimit(resource.RLIMIT_NOFILE)[1],) * 2)
    puts = book(60_000, 0)
    job = service.submit(puts)
    service.pages(job)
    heads = [b""] * 3000 + [
        f"GET {job}/results?limit=100000 HTTP/1.1\r\nHost: localhost\r\n\r\n".encode()
    ] * 100
    upload = (
        f"POST /v1/batch HTTP/1.1\r\nHost: localhost\r\nContent-Length: {len(puts)}\r\n\r\n".encode() + puts
    )
    statuses, peak = [], 0
    with ExitStack() as stack:
        for head in heads + [upload[:-1], upload] * 30:
            client = stack.enter_context(socket.create_connection(("127.0.0.1", service.port), timeout=5))
            with suppress(OSError):
                client.sendall(head)
            if head:
                time.sleep(0.03)
                statuses += [service.call("/health")[0], service.call("/v1/batch", book(1, 0))[0]]
                peak = max(peak, peak_mb(service))
    print("\nBeside 3,000 idle clients, 100 unread pages, 30 stalled uploads and 30 unread batches:")
    print(f"{statuses.count(200)} of {len(statuses)} probes and single puts gave 200.")
    print(f"Most resident: {peak} MiB, of a budget of {budget_mb}.")


with cluster(nats=False) as site:
    random_requests(site.serve(f"--threads={THREADS}", f"--memory-mb={BUDGET_MB}"))
for clients in (hungry_clients, slow_clients):
    with cluster(nats=False) as site:
        clients(site.serve(f"--threads={THREADS}", "--memory-mb=256"), 256)
