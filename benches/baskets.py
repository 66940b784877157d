"""European baskets by `integral`: its speed beside QuantLib's, and how often its error estimate holds.

benches/run baskets speed [CONTRACTS [SEED]]
benches/run baskets errors [CONTRACTS [SEED]]
"""

import json
import math
import random
import statistics
import sys
import time
from collections.abc import Iterator, Sequence

import numpy as np
import QuantLib as ql
from cluster import Service, cluster
from contracts import Request, random_correlation
from product import table
from scipy.special import ndtr, ndtri
from scipy.stats import qmc
from two_factors import TODAY, Reply, between, by_snell, cpu_seconds, half_width, process_of, rms, within

SCRAMBLES = 8


def european(right: str, weights: Sequence[float], strike: float, days: int, market: Request) -> Request:
    contract = {"right": right, "on": "basket", "weights": weights, "strike": strike, "maturity": days / 365}
    return {"contract": contract | {"exercise": "european"}, "market": market}


def ordinary(rng: random.Random, assets: int) -> Request:
    """Near the money, for 3 months to 3 years. A third are spreads of two baskets."""
    sizes = [rng.uniform(0.2, 1) for _ in range(assets)]
    longs = rng.randrange(1, assets) if rng.random() < 1 / 3 else assets
    weights = [size / sum(sizes[:longs]) for size in sizes[:longs]]
    weights += [-size / sum(sizes[longs:]) for size in sizes[longs:]]
    quotes = [
        {
            "spot": rng.uniform(85, 115),
            "volatility": rng.uniform(0.1, 0.45),
            "dividend_yield": rng.uniform(0, 0.05),
        }
        for _ in range(assets)
    ]
    market = {
        "rate": rng.uniform(0, 0.08),
        "assets": quotes,
        "correlation_matrix": random_correlation(rng, assets),
    }
    strike = rng.uniform(85, 115) if longs == assets else rng.uniform(0, 10)
    return european(rng.choice(["call", "put"]), weights, strike, rng.randint(90, 1095), market)


def hard(rng: random.Random, assets: int) -> Request:
    """For a week to 20 years, with volatilities to 100% and strikes up to five deviations from the money."""
    kind, sides = rng.randrange(4), np.array([rng.choice([-1, 1]) for _ in range(assets)])
    rank = rng.randrange(1, assets)
    vectors = np.array([[rng.gauss(0, 1) for _ in range(rank)] for _ in range(assets)])
    vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)
    singular, extreme = (vectors @ vectors.T).clip(-1, 1), 0.99 * np.outer(sides, sides)
    rho = [np.array(random_correlation(rng, assets)), np.eye(assets), extreme, singular][kind]
    np.fill_diagonal(rho, 1)
    longs = rng.randrange(1, assets) if rng.random() < 0.4 else assets
    weights = np.array([between(rng, 0.02, 1) * (1 if i < longs else -1) for i in range(assets)])
    weights /= weights[:longs].sum()
    days, volatilities = round(between(rng, 7, 7300)), [between(rng, 0.03, 1) for _ in range(assets)]
    risks = weights * volatilities * math.sqrt(days / 365)
    distance = rng.uniform(-5, 5) * min(1, math.sqrt(max(0, risks @ rho @ risks)))
    strike = 100 * (math.exp(distance) if longs == assets else weights.sum() + distance)
    quotes = [{"spot": 100, "volatility": volatility, "dividend_yield": 0.03} for volatility in volatilities]
    market = {"rate": 0.03, "assets": quotes, "correlation_matrix": rho.tolist()}
    return european(rng.choice(["call", "put"]), weights.tolist(), strike, days, market)


def by_sobol(request: Request, points: int) -> tuple[float, float]:
    """The value and its standard error, on scrambled Sobol points.

    The factor that has the same correlation with every holding is integrated in closed form. The others are
    drawn from the mixture of the assets' own measures, which keeps the integrand bounded at any volatility.
    """
    contract, market = request["contract"], request["market"]
    years, sign, rho = (
        contract["maturity"],
        1 if contract["right"] == "call" else -1,
        market["correlation_matrix"],
    )
    forwards = [asset["spot"] * math.exp(-asset["dividend_yield"] * years) for asset in market["assets"]]
    strike = contract["strike"] * math.exp(-market["rate"] * years)
    amounts = sign * np.append(np.multiply(forwards, contract["weights"]), -strike)
    sides, deviations = (
        np.sign(amounts[:-1]),
        np.array([a["volatility"] * years**0.5 for a in market["assets"]]),
    )
    solved = np.linalg.lstsq(rho, sides, rcond=1e-10)[0]
    first = sides / math.sqrt(sides @ solved) if np.allclose(rho @ solved, sides) else 0 * sides
    values, vectors = np.linalg.eigh((rho - np.outer(first, first)) * np.outer(deviations, deviations))
    loadings = np.vstack([(vectors * np.sqrt(values.clip(0)))[:, ::-1], 0 * sides])
    first, means = np.append(first * deviations, 0), []
    for scramble in range(SCRAMBLES):
        normals = ndtri(qmc.Sobol(len(sides), rng=scramble).random(points).clip(1e-12, 1 - 1e-12))
        shifted = np.vstack([normals + shift for shift in loadings])
        growths = np.exp(shifted @ loadings.T - (loadings**2).sum(1) / 2)
        terms = amounts * growths / growths.mean(1, keepdims=True)
        root = np.zeros((len(terms), 1))
        for step in 8 / 2 ** np.arange(17):
            root -= step * np.sign((terms * np.exp(first * (root - first / 2))).sum(1, keepdims=True))
        # The forwards are control variates, with the mean chances of exercise as their coefficients.
        chances = ndtr(first - root)
        means.append(((terms * chances).mean(0) - (terms.mean(0) - amounts) * chances.mean(0)).sum())
    return statistics.fmean(means), statistics.stdev(means) / math.sqrt(SCRAMBLES)


def by_quantlib(request: Request, accuracy: float) -> tuple[float, float]:
    """The price by `ChoiBasketEngine` with this λ, and the CPU seconds of the engine alone."""
    contract, market = request["contract"], request["market"]
    payoff = ql.PlainVanillaPayoff(
        ql.Option.Put if contract["right"] == "put" else ql.Option.Call, contract["strike"]
    )
    exercise = ql.EuropeanExercise(TODAY + round(365 * contract["maturity"]))
    option = ql.BasketOption(ql.AverageBasketPayoff(payoff, ql.Array(contract["weights"])), exercise)
    processes = [process_of(asset, market["rate"]) for asset in market["assets"]]
    # Without a limit on its nodes, some spreads would take hours.
    option.setPricingEngine(
        ql.ChoiBasketEngine(processes, ql.Matrix(market["correlation_matrix"]), accuracy, 200_000)
    )
    started = time.process_time()
    return option.NPV(), time.process_time() - started


def in_batches(service: Service, requests: Sequence[Request]) -> list[tuple[float, float]]:
    """Each price, and the service's CPU seconds for it in a batch of its copies, HTTP and JSON included."""
    runs = []
    for request in requests:
        (reply,), seconds = by_snell(service, [request])
        copies = math.ceil(0.02 / seconds)
        body = json.dumps({"items": [request | {"id": str(k)} for k in range(copies)]}).encode()
        started = cpu_seconds(service)
        service.insist("/v1/batch", body)
        runs.append((reply["price"], (cpu_seconds(service) - started) / copies))
    return runs


def reference(service: Service, request: Request) -> tuple[float, float]:
    """`integral` at a width of 1e-5 if it applies, and its distance from Sobol points in standard errors."""
    value, std_error = by_sobol(request, 2048)
    (finer,), _ = by_snell(service, [request | {"accuracy": {"width": 1e-5, "time_limit_ms": 2000}}])
    price = finer["price"] if finer["method"] == "integral" else value
    return price, (price - value) / std_error


def speed(service: Service, count: int = 30, seed: int = 1) -> Iterator[list[object]]:
    rng = random.Random(seed)
    for assets in (2, 3, 4, 5, 8):
        requests = [ordinary(rng, assets) for _ in range(count)]
        references, distances = zip(*(reference(service, request) for request in requests), strict=True)
        engines = {f"QuantLib, λ = {size}": [by_quantlib(r, size) for r in requests] for size in (10, 5)}
        engines["Snell"] = in_batches(service, requests)
        engines["Snell, with Greeks"] = in_batches(
            service, [request | {"greeks": True} for request in requests]
        )
        for name, runs in engines.items():
            misses = [price - value for (price, _), value in zip(runs, references, strict=True)]
            times = [1e3 * seconds for _, seconds in runs]
            figures = [
                f"{rms(misses):.1e}",
                f"{statistics.median(times):.3f}",
                f"{statistics.fmean(times):.3f}",
            ]
            yield [assets, f"{rms(distances):.1f}", name, *figures]


def agrees_with_sobol(request: Request, reply: Reply, points: int) -> bool:
    """Within five standard errors and 1e-7 of the spot."""
    value, std_error = by_sobol(request, points)
    return bool(abs(reply["price"] - value) <= half_width(reply) + 5 * std_error + 1e-5)


def errors(service: Service, count: int = 250, seed: int = 1) -> Iterator[list[object]]:
    """A finer value is `integral`'s own, at a twentieth of the width."""
    rng = random.Random(seed)
    for draw in (ordinary, hard):
        requests = [draw(rng, rng.choice([2, 3, 4, 5, 6, 8, 12])) for _ in range(count)]
        replies, _ = by_snell(service, [r | {"accuracy": {"time_limit_ms": 200}} for r in requests])
        solved = [
            (r, reply) for r, reply in zip(requests, replies, strict=True) if reply["method"] == "integral"
        ]
        shares, agreed = [], 0
        for request, reply in solved:
            (finer,), _ = by_snell(service, [within(request, half_width(reply) / 10)])
            shares.append(abs(reply["price"] - finer["price"]) / half_width(reply))
            # Few points may miss a far strike's tail altogether.
            agreed += (
                agrees := agrees_with_sobol(request, reply, 256) or agrees_with_sobol(request, reply, 32768)
            )
            if shares[-1] > 1 or not agrees:
                print(finer["price"], reply["interval"], json.dumps(request), file=sys.stderr)
        held = sum(share <= 1 for share in shares)
        yield [
            draw.__name__,
            count,
            len(solved),
            agreed,
            held,
            f"{statistics.median(shares):.3f}, {max(shares):.2f}",
        ]


def main(part: str, *numbers: str) -> None:
    ql.Settings.instance().evaluationDate = TODAY
    with cluster(nats=False) as local:
        if part == "speed":
            header = [
                "Assets",
                "Reference less Sobol, in standard errors",
                "Engine",
                "Rms error",
                "Median ms",
                "Mean ms",
            ]
            table(header, speed(local.serve(), *map(int, numbers)))
        else:
            header = ["Draw", "Contracts", "By `integral`", "Agree with Sobol points", "Hold a finer value"]
            table(
                [*header, "Error over estimate: median, largest"], errors(local.serve(), *map(int, numbers))
            )


if __name__ == "__main__":
    main(*sys.argv[1:])
