"""How many 95% intervals hold an exact value, over many seeds, for each method."""

import argparse
from collections.abc import Iterator

from contracts import (
    AMERICAN_PUT,
    Request,
    convertible,
    heston_put,
    in_market,
    knock_out,
    max_call,
    put,
    worst_of,
)
from product import price_all, table

CEV_PUT = AMERICAN_PUT | {
    "market": {"rate": 0.08, "assets": [{"spot": 90, "volatility": 0.3, "cev": {"beta": 0}}]}
}
SPREAD = {
    "contract": {"right": "call", "on": "basket", "weights": [1, -1], "strike": 1, "maturity": 2.22}
    | {"exercise": "bermudan", "exercise_count": 7},
    "market": {
        "rate": 0.066,
        "correlation": 0.345,
        "assets": [
            {"spot": 98.2, "volatility": 0.19, "dividend_yield": 0.051},
            {"spot": 98.7, "volatility": 0.379, "dividend_yield": 0.064},
        ],
    },
}
BASKET = {
    "contract": {
        "right": "put",
        "on": "basket",
        "weights": [0.455, 0.187, 0.358],
        "strike": 100,
        "maturity": 2,
    }
    | {"exercise": "bermudan", "exercise_count": 4},
    "market": {
        "rate": 0.048,
        "correlation_matrix": [[1, 0.457, 0.755], [0.457, 1, 0.139], [0.755, 0.139, 1]],
        "assets": [
            {"spot": 85.9, "volatility": 0.262, "dividend_yield": 0.021},
            {"spot": 89.2, "volatility": 0.247, "dividend_yield": 0.001},
            {"spot": 87.2, "volatility": 0.191, "dividend_yield": 0.012},
        ],
    },
}
SURFACE = {
    "times": [0, 1],
    "spots": [60, 90, 110, 150],
    "values": [[0.5, 0.3, 0.2, 0.25], [0.35, 0.25, 0.2, 0.2]],
}
LOCAL_PUT = {
    "contract": put(12)["contract"] | {"maturity": 1.5},
    "market": {"rate": 0.05, "assets": [{"spot": 100, "local_volatility": SURFACE}]},
}
# Values by finite differences, a fixed point and grid quadrature, each good to well under the width.
CASES = {
    "Put, 50 dates": (put(50), 6.88202),
    "American put": (AMERICAN_PUT, 6.932189),
    "Max-call, 2": (max_call(2), 13.9018),
    "Spread call": (SPREAD, 19.21924),
    "Basket put, 3": (BASKET, 14.77969),
    "Local volatility": (LOCAL_PUT, 8.552174),
    "American CEV": (CEV_PUT, 15.22758),
    "American Heston": (heston_put("american"), 6.03143),
}

AMERICAN = {"strike": 100, "maturity": 1, "exercise": "american"}
QUARTERLY = {"payment_count": 8, "callable_from": 0.5}
CALLABLE = QUARTERLY | {"coupon": 0.03, "coupon_trigger": 0.7, "issuer_call": True}
PHOENIX = QUARTERLY | {"coupon": 0.025, "coupon_trigger": 0.75, "memory": True, "autocall_level": 1}
# By tensor grids, for the Americans extrapolated in the dates. These run at their default widths.
AT_DEFAULTS = {
    "American max-call, 3": (
        in_market(
            AMERICAN | {"right": "call", "on": "max", "maturity": 2},
            0.033,
            [(103.3, 0.23, 0.059), (109.5, 0.39, 0.099), (107.6, 0.33, 0.072)],
            0.468,
            0.199,
            0.13,
        ),
        37.349071,
    ),
    "American min-put, 3": (
        in_market(
            AMERICAN | {"right": "put", "on": "min"},
            0.053,
            [(90.1, 0.24, 0.001), (111.6, 0.19, 0.035), (110.7, 0.17, 0.031)],
            0.377,
            0.214,
            0.228,
        ),
        13.82792,
    ),
    "American basket put, 3": (
        in_market(
            AMERICAN | {"right": "put", "on": "basket", "weights": [0.4, 0.35, 0.25]},
            0.042,
            [(110.4, 0.3, 0.023), (96.4, 0.38, 0.035), (93.8, 0.33, 0.009)],
            0.513,
            0.319,
            0.463,
        ),
        9.081753,
    ),
    "American min-call, 3": (
        in_market(
            AMERICAN | {"right": "call", "on": "min"},
            0.049,
            [(107.6, 0.22, 0.074), (110.3, 0.25, 0.06), (95.8, 0.25, 0.091)],
            0.366,
            0.753,
            0.352,
        ),
        4.384983,
    ),
    "Callable note, 2": (
        in_market(
            worst_of([90.4, 108.9], 2, CALLABLE, 0.6, 1),
            0.036,
            [(97.7, 0.17, 0.013), (96, 0.21, 0.008)],
            0.12,
        ),
        102.024951,
    ),
    "Autocall with memory, 3": (
        in_market(
            worst_of([105.1, 109.4, 104], 2, PHOENIX, 0.6, 24),
            0.04,
            [(107.6, 0.3, 0.029), (108.9, 0.4, 0.031), (104.9, 0.34, 0.009)],
            0.165,
            0.43,
            0.289,
        ),
        80.014313,
    ),
    "Convertible, 2": (convertible(2, 0.6), 98.247043),
    "Knock-out, 2": (knock_out(2), 31.081803),
}


def held(request: Request, value: float, seeds: int) -> str:
    runs = price_all(request | {"seed": seed} for seed in range(seeds))
    return f"{100 * sum(run.holds(value) for run in runs) / seeds:.1f}%"


def rows(seeds: int) -> Iterator[list[object]]:
    for method, share in [("ls", 0.001), ("ls", 0.005), ("vf", 0.005), ("wsm", 0.005), ("qtm", 0.005)]:
        row: list[object] = [f"`{method}`", f"{share:.1%}"]
        for request, value in CASES.values():
            american = request["contract"]["exercise"] == "american"
            width = value * ((0.01 if share < 0.005 else 0.02) if american else share)
            row.append(held(request | {"method": method, "accuracy": {"width": width}}, value, seeds))
        yield row


parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--seeds", type=int, default=200)
parser.add_argument(
    "--methods", action="store_true", help="each method at given widths, in place of the defaults"
)
options = parser.parse_args()
if options.methods:
    table(["Method", "Width", *CASES], rows(options.seeds))
else:
    table(["Contract", "Held"], ([name, held(*case, options.seeds)] for name, case in AT_DEFAULTS.items()))
