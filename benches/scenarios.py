"""What 250 daily scenarios cost in `snell book`, and how far they lie from prices in the moved markets."""

import csv
import io
import json
import math
import random
import subprocess
import tempfile
from collections.abc import Iterator
from pathlib import Path

from contracts import Request
from product import BINARY, children_seconds, table

DAYS = 250
NAMES = list("ABCDE")

Shocks = dict[str, tuple[float, float]]


def history(rng: random.Random) -> list[Shocks]:
    """Returns with heavy tails and a common factor, and volatilities that move against them."""
    days = []
    for _ in range(DAYS):
        size, common = math.exp(rng.gauss(-0.15, 0.4)), rng.gauss(0, 1)
        moves = {name: size * (0.6 * common + 0.8 * rng.gauss(0, 1)) for name in NAMES}
        days.append(
            {name: (0.014 * z, 0.006 * (size * rng.gauss(0, 0.8) - 0.6 * z)) for name, z in moves.items()}
        )
    return days


def revalue(
    book: str, market: Request, days: list[Shocks], *flags: str
) -> tuple[list[dict[str, str]], float]:
    """The rows, and the processor's seconds."""
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        (folder / "market.json").write_text(json.dumps(market))
        rows = [",".join(f"{spot},{volatility}" for spot, volatility in day.values()) for day in days]
        (folder / "days.csv").write_text("\n".join([",".join(f"{name},{name} vol" for name in NAMES), *rows]))
        command = [
            str(BINARY),
            "book",
            "-",
            "--market=market.json",
            "--threads=1",
            "--time-limit-ms=60000",
            *flags,
        ]
        started = children_seconds()
        command += ["--scenarios=days.csv"] if days else []
        done = subprocess.run(command, input=book, cwd=folder, capture_output=True, text=True, check=True)
        return list(csv.DictReader(io.StringIO(done.stdout))), children_seconds() - started


def measure(label: str, book: str, assets: list[Request], every: int, *exactly: str) -> list[object]:
    """Every so many scenarios are priced again, with the flags `exactly`."""

    def market(day: Shocks) -> Request:
        moved = [
            asset
            | {"name": name, "spot": asset["spot"] * (1 + spot), "volatility": asset["volatility"] + shift}
            for asset, (name, (spot, shift)) in zip(assets, day.items(), strict=True)
        ]
        return {"rate": 0.05, "correlation": 0, "assets": moved}

    days, today = history(random.Random(0)), market(dict.fromkeys(NAMES, (0.0, 0.0)))
    plain = sum(revalue(book, today, [])[1] for _ in range(3)) / 3
    rows, seconds = revalue(book, today, days)
    exact_today = revalue(book, today, [], *exactly)[0]
    misses = [
        (float(row[f"pnl {day + 1}"]) - float(after["price"]) + float(before["price"]))
        / float(before["price"])
        for day in range(0, DAYS, every)
        for row, before, after in zip(
            rows, exact_today, revalue(book, market(days[day]), [], *exactly)[0], strict=True
        )
    ]
    rms = math.hypot(*misses) / math.sqrt(len(misses))
    return [label, f"{plain:.3f}", f"{seconds / plain:.1f}", f"{rms:.3%}", f"{max(map(abs, misses)):.3%}"]


def books() -> Iterator[list[object]]:
    header = "id,quantity,assets,right,strike,maturity,exercise,on,exercise_count\n"
    alike = [{"spot": 100, "volatility": 0.2, "dividend_yield": 0.1}] * 5
    max_call = header + "1,1,A B C D E,call,100,3,bermudan,max,9\n"
    yield measure("Max-call on five assets", max_call, alike, 42, "--width=0.015")
    rng = random.Random(1)
    paying = [
        {
            "spot": 100,
            "volatility": rng.uniform(0.18, 0.4),
            "dividends": [{"time": 0.02 + 0.05 * k + 0.25 * quarter, "amount": 0.8} for quarter in range(8)],
        }
        for k in range(5)
    ]
    trades = [
        f"{k},1,{rng.choice(NAMES)},{rng.choice(['put', 'call'])},{rng.uniform(85, 115)},"
        f"{rng.uniform(0.25, 2)},american,,\n"
        for k in range(200)
    ]
    yield measure("200 Americans with cash dividends", header + "".join(trades), paying, 42, "--width=0.0002")


table(["Book", "One valuation, s", "With 250 scenarios, in valuations", "RMS miss", "Largest"], books())
