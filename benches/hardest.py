"""Sampled Americans, notes and knock-outs: the time to a width, on one thread."""

from collections.abc import Iterator

from contracts import AMERICAN_PUT, Request, convertible, knock_out, max_call
from product import price, price_all, table, typical, yardstick

# Becker, Cheridito and Jentzen (2019): 95% intervals by assets, at the correlations 0.6 and 0.1.
CONVERTIBLES = {
    2: [(98.213, 98.263), (97.609, 97.646)],
    3: [(96.906, 96.948), (95.216, 95.258)],
    5: [(94.837, 94.894), (90.775, 90.828)],
    10: [(91.536, 91.645), (83.078, 83.153)],
    15: [(89.521, 89.670), (78.459, 78.571)],
    30: [(86.041, 86.180), (71.830, 72.760)],
}
# Ciocan and Mišić (2022): lower bounds.
KNOCK_OUTS = {4: 43.08, 8: 51.28, 16: 54.62}


def timed(name: str, request: Request, unit: float) -> list[object]:
    run = typical(request, seeds=3)
    seconds = f"{run.seconds:.2f}" + ("" if run.reply["converged"] else ", missed")
    return [name, run.interval(4), seconds, f"{run.seconds / unit:.2f}"]


def americans(unit: float) -> Iterator[list[object]]:
    cases = [
        (f"max-call, {assets}", max_call(assets, "american"), "ls", share)
        for assets in (5, 10, 50)
        for share in (0.0025, 0.001)
    ]
    cases += [("max-call, 5", max_call(5, "american"), method, 0.005) for method in ("vf", "wsm", "qtm")]
    cases += [("put", AMERICAN_PUT, method, 0.001) for method in ("ls", "wsm")]
    for name, request, method, share in cases:
        value = price(request, accuracy={"width": 0.3}).reply["price"]
        asked = request | {"method": method, "accuracy": {"width": share * value}}
        yield timed(f"{name}, `{method}` to {share:.2%}", asked, unit)


def convertibles(unit: float) -> Iterator[list[object]]:
    rows = [
        (assets, *row)
        for assets, published in CONVERTIBLES.items()
        for row in zip((0.6, 0.1), published, strict=True)
    ]
    accuracies = [{"width": (high - low) / 2, "time_limit_ms": 60_000} for *_, (low, high) in rows]
    runs = price_all(
        convertible(assets, rho) | {"accuracy": accuracy}
        for (assets, rho, _), accuracy in zip(rows, accuracies, strict=True)
    )
    for (assets, rho, (low, high)), run in zip(rows, runs, strict=True):
        seconds = f"{run.seconds:.2f}" + ("" if run.reply["converged"] else ", missed")
        yield [
            f"{assets}, {rho}",
            f"[{low:.3f}, {high:.3f}]",
            run.interval(),
            seconds,
            f"{run.seconds / unit:.2f}",
        ]


numpy_seconds = yardstick("primal_dual", 5)["cpu_s"]
share_of = f"Share of NumPy's {numpy_seconds:.1f} s"
table(
    ["Assets, correlation", "Published", "Snell, at half the width", "s", share_of],
    convertibles(numpy_seconds),
)
table(
    ["Knock-out: assets, published lower bound", "Interval", "s", share_of],
    (timed(f"{assets}, {bound}", knock_out(assets), numpy_seconds) for assets, bound in KNOCK_OUTS.items()),
)
table(["American", "Interval", "s", share_of], americans(numpy_seconds))
