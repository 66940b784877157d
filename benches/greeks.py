"""Sampled Greeks against `pde`'s on random options, and what Greeks cost on the max-call.

Takes the number of options; the default is 300.
"""

import random
import statistics
import sys
from collections.abc import Iterator

from contracts import Request, max_call
from product import children_seconds, price, table

GREEKS = ["delta", "gamma", "vega", "rho", "theta"]
RISK = ["cross_gamma", "correlation", "vega_buckets", "rho_buckets", "yield"]

Greek = dict[str, float]


def random_option(rng: random.Random) -> Request:
    """Half are American, and a fifth of those on one asset are deep in the money, near their boundary."""
    maturity = rng.choice([rng.uniform(0.1, 3)] * 5 + [rng.uniform(5, 20)])
    contract: Request = {"right": rng.choice(["call", "put"]), "strike": 100, "maturity": maturity}
    bermudan = {"exercise": "bermudan", "exercise_count": rng.randint(4, 50)}
    contract |= rng.choice([{"exercise": "american"}] * 3 + [bermudan] * 2 + [{"exercise": "european"}])
    assets: list[Request] = [
        {
            "spot": rng.uniform(85, 120),
            "volatility": rng.uniform(0.15, 0.45),
            "dividend_yield": rng.uniform(0, 0.08),
        }
        for _ in range(rng.choice([1, 1, 2]))
    ]
    market: Request = {"rate": rng.uniform(0, 0.08), "assets": assets}
    if len(assets) == 2:
        market["correlation"] = rng.choice([rng.uniform(-0.5, 0.9)] * 2 + [0.99, 0.999])
        extremum = {"on": "max" if contract["right"] == "call" else "min"}
        spread = {"on": "basket", "weights": [1, -1], "strike": assets[0]["spot"] - assets[1]["spot"]}
        contract |= rng.choice([extremum, spread, {"on": "basket", "weights": [0.4, 0.6]}])
    elif rng.random() < 0.2:
        assets[0]["spot"] = 100 * (1 + assets[0]["volatility"]) ** (1 if contract["right"] == "call" else -1)
    else:
        cash = {"dividends": [{"time": rng.uniform(0, maturity), "amount": rng.uniform(1, 4)}]}
        assets[0] |= rng.choice([{}, cash, {"cev": {"beta": rng.uniform(0.3, 0.9)}}])
    return {"contract": contract, "market": market, "greeks": True}


def compare(request: Request, seed: int) -> dict[str, tuple[Greek, float]]:
    """The first asset's Greeks by `ls`, each with `pde`'s. Every tenth gets a third of the usual width."""
    exact = price(request, method="pde", accuracy={"time_limit_ms": 60_000}).reply
    narrow = {
        "width": max(exact["price"], 1) / (1200 if request["contract"]["exercise"] == "american" else 3000)
    }
    accuracy = {"time_limit_ms": 60_000} | (narrow if seed % 10 == 0 else {})
    sampled = price(request, method="ls", seed=seed, accuracy=accuracy).reply
    found, wanted = (
        {name: greek[0] if isinstance(greek, list) else greek for name, greek in reply["greeks"].items()}
        for reply in (sampled, exact)
    )
    return {name: (found[name], wanted[name]["value"]) for name in GREEKS}


def agreement(count: int) -> Iterator[list[object]]:
    rng = random.Random(0)
    requests = [random_option(rng) for _ in range(count)]
    results = [compare(request, seed) for seed, request in enumerate(requests)]
    for name in GREEKS:
        pairs = [result[name] for result in results]
        # pde's own Greeks are good to about a thousandth.
        held = sum(abs(g["value"] - x) <= 1.96 * g["std_error"] + g["bias"] + 1e-3 * abs(x) for g, x in pairs)
        wrong = sum(g["value"] * x < 0 and abs(g["value"]) > 3 * g["std_error"] + g["bias"] for g, x in pairs)
        of_americans = [
            (abs(g["value"] / x - 1), g["std_error"] / abs(x), g["bias"] / abs(x))
            for (g, x), request in zip(pairs, requests, strict=True)
            if x and request["contract"]["exercise"] == "american"
        ]
        medians = [f"{statistics.median(column):.2%}" for column in zip(*of_americans, strict=True)]
        yield [name, f"{held / count:.1%}", wrong, *medians]


def costs() -> Iterator[list[object]]:
    for assets, risk in [(5, []), (5, RISK), (50, []), (200, [])]:
        started = children_seconds()
        for seed in range(3):
            price(max_call(assets), seed=seed)
        alone = children_seconds() - started
        runs = [
            price(max_call(assets), seed=seed, greeks=True, risk=risk).reply["greeks"] for seed in range(3)
        ]
        whole = children_seconds() - started - alone
        shares = []
        for name in GREEKS[:3]:
            # The assets are alike, so all their Greeks estimate one number.
            all_of = [greek for run in runs for greek in run[name]]
            value = statistics.mean(greek["value"] for greek in all_of)
            shares.append(f"{statistics.median(greek['std_error'] for greek in all_of) / value:.1%}")
        yield [assets, "all" if risk else "none", f"{alone / 3:.3f}", f"{whole / alone:.1f}", *shares]


if __name__ == "__main__":
    header = [
        "Greek",
        "Within 1.96 errors and the bias",
        "Wrong signs",
        "Americans: median miss",
        "Error",
        "Bias",
    ]
    table(header, agreement(int(sys.argv[1]) if sys.argv[1:] else 300))
    table(
        ["Assets", "`risk`", "Price, s", "With Greeks, in prices", "Error of a delta", "Gamma", "Vega"],
        costs(),
    )
