"""What each way into Snell adds to the library's own time, on small and large work. One thread; needs Linux.

benches/run interfaces [WORD]...    only the rows whose names hold one of the words

Times are of the processor: the service's for HTTP and jobs, and otherwise the caller's. Each is the least of
the runs that fit in half a second, and of at least two.
"""

import csv
import json
import math
import random
import subprocess
import sys
import time
import warnings
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import books
from cluster import Service, cluster
from contracts import AMERICAN_PUT, Request, heston_put, max_call, put, random_correlation, worst_of
from product import BINARY, children_seconds, install_module, table

DRAW = random.Random(7)
RISK = ["cross_gamma", "correlation", "vega_buckets", "rho_buckets", "yield"]


def market(assets: int, **model: Any) -> Request:
    """Named assets that all differ, with a full correlation matrix."""
    draw = DRAW.uniform
    quotes = [
        {"name": f"A{i}", "spot": draw(85, 115), "dividend_yield": draw(0.02, 0.11)}
        | (model or {"volatility": draw(0.15, 0.4)})
        for i in range(assets)
    ]
    return {"rate": 0.05, "assets": quotes, "correlation_matrix": random_correlation(DRAW, assets)}


def note(assets: int) -> Request:
    terms = {"coupon": DRAW.uniform(0.015, 0.03), "payment_count": 8, "coupon_trigger": 0.7, "memory": True}
    return worst_of([100] * assets, 2, terms | {"issuer_call": True}, DRAW.uniform(0.55, 0.7), 24)


def american(**terms: Any) -> Request:
    drawn = {"strike": DRAW.randint(85, 115), "maturity": DRAW.randint(30, 730) / 365}
    return {"right": "put", "exercise": "american"} | drawn | terms


def batch(shared: Request, count: int, assets: int, contract: Callable[[], Request], **more: Any) -> Request:
    """Of contracts that each take so many of the market's assets."""
    names = [asset["name"] for asset in shared["assets"]]
    items = [{"id": i, "assets": DRAW.sample(names, assets), "contract": contract()} for i in range(count)]
    return {"market": shared, "items": [item | more for item in items]}


def one(contract: Request, its_market: Request, **more: Any) -> Request:
    return {"items": [{"id": 0, "contract": contract, "market": its_market} | more]}


def chain(strikes: int, **more: Any) -> Request:
    """American quotes at ten expiries, near Black's prices on a skew."""

    def quote(right: str, strike: float, years: float) -> Request:
        deviation, sign = 0.25 * (strike / 100) ** -0.3 * math.sqrt(years), 1 if right == "call" else -1
        low = math.log(100 / strike) / deviation - deviation / 2
        asset, cash = (math.erfc(-sign * d / math.sqrt(2)) / 2 for d in (low + deviation, low))
        price = round(sign * (100 * asset - strike * cash), 2)
        terms = {"right": right, "strike": strike, "maturity": years}
        return terms | {"bid": max(0, round(price - 0.05, 2)), "ask": round(price + 0.05, 2)}

    quotes = [
        quote(right, round(100 * math.exp(math.sqrt(months / 12) * (k / strikes - 0.55)), 4), months / 12)
        for months in range(1, 11)
        for k in range(strikes)
        for right in ("call", "put")
    ]
    return {"market": {"rate": 0.002, "assets": [{"spot": 100}]}, "quotes": quotes} | more


def works() -> dict[str, Request]:
    strikes = list(range(60, 145, 5))
    skew = [0.25 * (strike / 100) ** -0.4 for strike in strikes]
    surface = [{"time": years / 4, "strikes": strikes, "volatilities": skew} for years in range(1, 9)]
    barrier = {"kind": "down_and_out", "level": 70, "observation_count": 12}
    knock_out = american(exercise="european", barrier=barrier)
    moves = [{"spot_shift": DRAW.gauss(0, 0.02), "volatility_shift": DRAW.gauss(0, 0.01)} for _ in range(250)]
    coarse = {"accuracy": {"width": 1}}
    return {
        "An American put": one(american(), market(1)),
        "A put on a surface": one(american(), market(1, volatility_surface=surface)),
        "An American Heston put": one(american(), heston_put("american")["market"]),
        "A spread on two assets": one(american(on="basket", weights=[1, -1], strike=5), market(2)),
        "A barrier option": one(knock_out, market(1)),
        "A note on three assets": one(note(3), market(3)),
        "A max-call with all risk": one(max_call(3)["contract"], market(3), risk=RISK),
        "100,000 puts": batch(books.market(), 100_000, 1, american),
        "20,000 puts with Greeks": batch(books.market(), 20_000, 1, american, greeks=True),
        "200 puts in 250 scenarios": batch(books.market(), 200, 1, american) | {"scenarios": moves},
        "200 puts on 4 surfaces": batch(market(4, volatility_surface=surface), 200, 1, american),
        "12 notes, to 1%": batch(market(20), 12, 3, partial(note, 3), **coarse),
        "A chain of 200 quotes, fitted": chain(10, fit=["yield_curve", "volatility_surface"]),
        "A chain of 5,000 quotes": chain(250),
    }


def least(clock: Callable[[], float], work: Callable[[], object]) -> float:
    times: list[float] = []
    while len(times) < 2 or sum(times) < 0.5 and len(times) < 200:
        started = clock()
        work()
        times.append(clock() - started)
    return min(times)


def cells(fields: Request, prefix: str = "") -> Iterator[tuple[str, object]]:
    """As a row of a table has them."""
    for name, value in fields.items():
        if isinstance(value, dict):
            yield from cells(value, "" if name == "contract" else f"{name}.")
        elif name not in ("greeks", "width"):
            yield prefix + name, " ".join(map(str, value)) if isinstance(value, list) else value


def ways(work: Request, service: Service, folder: Path) -> list[float | None]:
    """Seconds through the library, Python's dicts and DataFrames, the command, HTTP and a job."""
    snell, pandas = install_module()

    def saved(name: str, content: Request | list[Request]) -> str:
        with open(folder / name, "w") as file:
            if isinstance(content, dict):
                json.dump(content, file)
            else:
                csv.writer(file).writerows([content[0], *(row.values() for row in content)])
        return name

    body, first = json.dumps(work).encode(), work.get("items", [{}])[0]
    on_dict: Callable[[], object] | None = None
    on_frame: Callable[[], object] | None = None
    if "quotes" in work:
        route, sent, fits = "chain", body, ["--market-out=fitted.json"] * ("fit" in work)
        on_frame = partial(
            snell.fit if fits else snell.chain, pandas.DataFrame(work["quotes"]), work["market"]
        )
        words = [route, saved("in.csv", work["quotes"]), "--market", saved("in.json", work["market"]), *fits]
    elif len(work["items"]) == 1:
        request = {name: value for name, value in first.items() if name != "id"}
        route, sent, on_dict = "price", json.dumps(request).encode(), partial(snell.price, request)
        words = [route, saved("in.json", request)]
    else:
        route, sent, on_dict = "batch", body, partial(snell.batch, work)
        rows = [dict(cells(item), quantity=1) for item in work["items"]]
        options = {name: first[name] for name in ("greeks", "accuracy") if name in first}
        words = ["book", saved("in.csv", rows), "--market", saved("in.json", work["market"])]
        words += ["--greeks"] * ("greeks" in first) + [
            f"--width={w}" for w in first.get("accuracy", {}).values()
        ]
        if "scenarios" in work:
            options["scenarios"] = pandas.DataFrame(work["scenarios"])
            words += ["--scenarios", saved("moves.csv", work["scenarios"])]
        on_frame = partial(snell.book, pandas.DataFrame(rows), work["market"], progress=False, **options)

    command = [str(BINARY), *words, "--threads=1"]
    library = ["cargo", "bench", "--quiet", "--locked", "--bench", "library"]
    if b'"error"' in (reply := service.insist(f"/v1/{route}", sent)):
        sys.exit(reply[:1000].decode())
    return [
        float(subprocess.check_output(library, input=body, cwd=Path(__file__).parent)),
        *(call and least(time.process_time, call) for call in (on_dict, on_frame)),
        least(
            children_seconds, partial(subprocess.run, command, cwd=folder, capture_output=True, check=True)
        ),
        least(service.seconds, partial(service.insist, f"/v1/{route}", sent)),
        None if route == "chain" else least(service.seconds, lambda: service.pages(service.submit(body))),
    ]


def asking(request: Request, count: int) -> Request:
    assets = request["market"]["assets"]
    states = [
        {"time": DRAW.randint(1, 8) / 3, "spots": [DRAW.uniform(60, 160) for _ in assets]}
        for _ in range(count)
    ]
    return request | {"states": states}


def other_calls() -> dict[str, Request]:
    five, many = (max_call(assets) | {"market": market(assets)} for assets in (5, 500))
    quote = AMERICAN_PUT | {"price": 7.5, "market": {"rate": 0.08, "assets": [{"spot": 100}]}}
    return {
        "`price`: a put on 5,000 dates": put(5000),
        "`estimate`: a max-call on 5 assets": five,
        "`estimate`: a max-call on 500 assets": many,
        "`implied-volatility`: an American put": quote,
        "`exercise`: an American put in 100,000 states": asking(AMERICAN_PUT, 100_000),
        "`exercise`: a max-call on 5 assets in 100,000 states": asking(five, 100_000),
    }


def shown(seconds: float) -> str:
    return f"{1e3 * seconds:,.{max(0, 2 - math.floor(math.log10(1e3 * seconds)))}f}"


def chosen(rows: dict[str, Request]) -> list[tuple[str, Request]]:
    return [row for row in rows.items() if any(word in row[0] for word in sys.argv[1:] or [""])]


def main() -> None:
    warnings.simplefilter("ignore")
    with cluster(nats=False) as site:
        service = site.serve()

        def row(name: str, work: Request) -> list[str]:
            alone, *others = ways(work, service, site.folder)
            assert alone
            return [name, shown(alone), *(f"{shown(s)} ({s / alone:,.2f})" if s else "" for s in others)]

        def call(name: str, request: Request) -> list[str]:
            post = partial(service.insist, "/v1/" + name.split("`")[1], json.dumps(request).encode())
            started = service.seconds()
            post()
            return [name, shown(service.seconds() - started), shown(least(service.seconds, post))]

        print("Milliseconds, and in brackets their ratio to the library's.")
        header = ["Work", "Library", "Python, dicts", "Python, pandas", "Command", "HTTP", "Job"]
        table(header, (row(*work) for work in chosen(works())))
        table(["Over HTTP", "First call, ms", "Later calls, ms"], (call(*c) for c in chosen(other_calls())))


main()
