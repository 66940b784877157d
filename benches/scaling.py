"""Time and peak memory at ten times the paths, dates or assets, and on two threads."""

import random
from collections.abc import Iterator

from contracts import Request, max_call, put, random_correlation
from product import price, table, typical

FIXED = {"training_paths": 16_384, "test_paths": 16_384, "outer_paths": 256, "inner_paths": 64}
FIT_ONLY = {"test_paths": 32, "upper_bound": False}
LS = {"method": "ls", "settings": FIXED | {"basis": "tailored", "degree": 3}}
PLAIN = {"method": "wsm", "settings": FIT_ONLY | {"mesh": "plain"}}


def sized(request: Request, **settings: int) -> Request:
    return request | {"settings": request["settings"] | settings}


def dated(request: Request, dates: int) -> Request:
    return request | {"contract": request["contract"] | {"exercise_count": dates}}


def growth() -> Iterator[list[object]]:
    five, mesh = max_call(5) | LS, {"method": "wsm", "settings": FIT_ONLY | {"neighbours": 32}}
    half_percent, american = max_call(5) | {"accuracy": {"width": 0.133}}, max_call(5, "american") | LS
    tree = max_call(2) | {"method": "qtm", "settings": FIT_ONLY | {"grid_size": 256}}
    for name, requests in [
        ("`ls`, test paths 10⁶ → 10⁷", [sized(five, test_paths=n) for n in (10**6, 10**7)]),
        ("`ls`, training paths 10⁵ → 10⁶", [sized(five, training_paths=n) for n in (10**5, 10**6)]),
        ("`ls`, dates 25 → 250", [dated(five, n) for n in (25, 250)]),
        ("`auto` to 0.5%, dates 500 → 5,000", [dated(half_percent, n) for n in (500, 5000)]),
        ("`ls`, American steps 100 → 1,000", [sized(american, exercise_steps=n) for n in (100, 1000)]),
        ("`ls`, assets 50 → 500", [max_call(n) | LS for n in (50, 500)]),
        (
            "`wsm` on the put, nodes 10⁴ → 10⁵",
            [sized(put(50) | mesh, training_paths=n) for n in (10**4, 10**5)],
        ),
        ("`wsm`, nodes 10⁴ → 10⁵", [sized(max_call(5) | mesh, training_paths=n) for n in (10**4, 10**5)]),
        (
            "plain mesh, nodes 5,000 → 50,000",
            [sized(max_call(5) | PLAIN, training_paths=n) for n in (5000, 50_000)],
        ),
        ("`qtm` on 2 assets, paths 10⁵ → 10⁶", [sized(tree, training_paths=n) for n in (10**5, 10**6)]),
    ]:
        small, large = (price({"accuracy": {"time_limit_ms": 60_000}} | request) for request in requests)
        times, memory = (
            f"{small.seconds:.2f} → {large.seconds:.2f}",
            f"{small.peak_megabytes:.0f} → {large.peak_megabytes:.0f}",
        )
        yield [name, times, f"{large.seconds / small.seconds:.1f}", memory]


def many_assets() -> Iterator[list[object]]:
    rng, request = random.Random(1), max_call(500)
    draw = rng.uniform
    request["market"] = {"rate": 0.05, "correlation_matrix": random_correlation(rng, 500)}
    request["market"]["assets"] = [
        {"spot": draw(85, 115), "volatility": draw(0.1, 0.4), "dividend_yield": draw(0.02, 0.11)}
        for _ in range(500)
    ]
    run = typical(request, seeds=3)
    yield ["500 unequal assets with a full matrix", run.interval(2), f"{run.seconds:.2f}"]


def threads() -> Iterator[list[object]]:
    for name, request, figure in [
        ("Plain mesh, 8,000 nodes, fit", sized(max_call(5) | PLAIN, training_paths=8000), "fit_ms"),
        ("`auto` to a width of 0.01", max_call(5) | {"accuracy": {"width": 0.01}}, "elapsed_ms"),
    ]:
        one, two = (typical(request, count).reply["cost"][figure] for count in (1, 2))
        yield [name, f"{one:.0f}", f"{two:.0f}", f"{one / two:.2f}"]


table(["Growth", "Seconds", "Ratio", "Peak MB"], growth())
table(["At the default width", "Interval", "s"], many_assets())
table(["Work", "One thread, ms", "Two, ms", "Ratio"], threads())
