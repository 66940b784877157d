"""What daily scenarios cost. Takes the name of one table; the default is both.

accuracy    250 scenarios in `snell book`, and how far they lie from prices in the moved markets
scale       2,000 mixed trades with 1,000 scenarios, from a file and as a job
"""

import csv
import io
import json
import math
import random
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path

from cluster import cluster
from contracts import HESTON, Request, worst_of
from product import BINARY, children_seconds, table

DAYS = 250
NAMES = list("ABCDE")
MEMORY_MB = 256

Shocks = dict[str, tuple[float, float]]


def history(rng: random.Random, count: int = DAYS, names: list[str] = NAMES) -> list[Shocks]:
    """Returns with heavy tails and a common factor, and volatilities that move against them."""
    days = []
    for _ in range(count):
        size, common = math.exp(rng.gauss(-0.15, 0.4)), rng.gauss(0, 1)
        moves = {name: size * (0.6 * common + 0.8 * rng.gauss(0, 1)) for name in names}
        days.append(
            {name: (0.014 * z, 0.006 * (size * rng.gauss(0, 0.8) - 0.6 * z)) for name, z in moves.items()}
        )
    return days


def as_csv(days: list[Shocks], names: list[str]) -> str:
    rows = [",".join(f"{spot},{volatility}" for spot, volatility in day.values()) for day in days]
    return "\n".join([",".join(f"{name},{name} vol" for name in names), *rows])


def revalue(
    book: str, market: Request, days: list[Shocks], *flags: str
) -> tuple[list[dict[str, str]], float]:
    """The rows, and the processor's seconds."""
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        (folder / "market.json").write_text(json.dumps(market))
        (folder / "days.csv").write_text(as_csv(days, NAMES))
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


def accuracy() -> Iterator[list[object]]:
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


def mixed_book(rng: random.Random) -> tuple[Request, list[Request]]:
    """A market of 40 assets, and the items of a batch."""
    cash = [{"time": 0.1 + 0.25 * quarter, "amount": 0.7} for quarter in range(8)]
    models: dict[str, Request] = {f"F{k}": {"dividend_yield": rng.uniform(0, 0.05)} for k in range(28)}
    models |= {f"D{k}": {"dividends": cash} for k in range(10)} | {"C0": {"cev": {"beta": 0.6}}}
    assets = [{"name": n, "spot": 100, "volatility": rng.uniform(0.2, 0.4)} | m for n, m in models.items()]
    assets.append({"name": "H0", "spot": 100, "heston": HESTON})

    def option(exercise: str, **terms: object) -> Request:
        right, strike, maturity = rng.choice(["call", "put"]), rng.uniform(85, 115), rng.uniform(0.1, 2)
        dates = {"exercise_count": 8} if exercise == "bermudan" else {}
        return {"right": right, "strike": strike, "maturity": maturity, "exercise": exercise} | dates | terms

    note = {"coupon": 0.02, "payment_count": 8, "coupon_trigger": 0.7, "autocall_level": 1}
    barrier = {"kind": "down_and_out", "level": 70, "observation_count": 12}
    kinds: list[tuple[int, str, int, Callable[[], Request]]] = [
        (1004, "F", 1, lambda: option("american")),
        (400, "F", 1, lambda: option("european")),
        (400, "D", 1, lambda: option("american")),
        (100, "F", 1, lambda: option("bermudan")),
        (30, "C", 1, lambda: option("american")),
        (20, "H", 1, lambda: option("european")),
        (5, "H", 1, lambda: option("american")),
        (25, "F", 2, lambda: option("american", right="call", on="max")),
        (10, "F", 5, lambda: option("bermudan", on="basket", weights=[0.2] * 5)),
        (3, "F", 1, lambda: option("bermudan", right="call", barrier=barrier)),
        (3, "F", 3, lambda: worst_of([100] * 3, 2, note, 0.6, 8)),
    ]
    items: list[Request] = [
        {"assets": rng.sample([n for n in [*models, "H0"] if n[0] == group], size), "contract": contract()}
        for count, group, size, contract in kinds
        for _ in range(count)
    ]
    rng.shuffle(items)
    items = [item | {"id": number, "quantity": rng.randint(-50, 50)} for number, item in enumerate(items)]
    return {"rate": 0.04, "correlation": 0.5, "assets": assets}, items


def as_row(item: Request) -> dict[str, object]:
    """The cells of a book."""
    fields = {name: item[name] for name in ("id", "quantity", "assets")} | item["contract"]
    for part in ("barrier", "note"):
        fields |= {f"{part}.{name}": value for name, value in fields.pop(part, {}).items()}
    return {name: " ".join(map(str, v)) if isinstance(v, list) else v for name, v in fields.items()}


def from_a_file(
    market: Request, items: list[Request], days: list[Shocks]
) -> tuple[float, float, list[float]]:
    """The processor's seconds, the peak MiB, and the book's profit in each scenario."""
    rows, started = [as_row(item) for item in items], children_seconds()
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        with (folder / "book.csv").open("w") as file:
            writer = csv.DictWriter(file, list({column: 0 for row in rows for column in row}))
            writer.writeheader()
            writer.writerows(rows)
        (folder / "market.json").write_text(json.dumps(market))
        (folder / "days.csv").write_text(as_csv(days, list(days[0])))
        files = ["book.csv", "--market=market.json", "--scenarios=days.csv", "--out=out.csv"]
        limits = ["--threads=1", f"--memory-mb={MEMORY_MB}", "--time-limit-ms=600000"]
        command = ["time", "--format=%M", str(BINARY), "book", *files, *limits]
        # The exit status is 0 only if every trade has every scenario.
        done = subprocess.run(command, cwd=folder, capture_output=True, text=True, check=True)
        values = list(csv.DictReader(io.StringIO((folder / "out.csv").read_text())))
    profits = [sum(float(row[f"pnl {day + 1}"]) for row in values) for day in range(len(days))]
    return children_seconds() - started, int(done.stderr.split()[-1]) / 1024, profits


def as_a_job(market: Request, items: list[Request], days: list[Shocks]) -> tuple[float, float, list[float]]:
    """Likewise, from its submission until all its results have been read."""
    scenarios = [
        {"assets": [{"name": n, "spot_shift": spot, "volatility_shift": v} for n, (spot, v) in day.items()]}
        for day in days
    ]
    patient = [item | {"accuracy": {"time_limit_ms": 600_000}} for item in items]
    started = children_seconds()
    with cluster(nats=False) as site:
        service = site.serve(f"--memory-mb={MEMORY_MB}")
        job = service.submit(
            json.dumps({"market": market, "items": patient, "scenarios": scenarios}).encode()
        )
        while not service.is_done(job):
            time.sleep(1)
        service.pages(job)
        totals = json.loads(service.insist(job))["totals"]["scenarios"]
        status = Path(f"/proc/{service.running.pid}/status").read_text()
    if any(total.get("partial") for total in totals):
        sys.exit("the job left out some values")
    peak = int(status.split("VmHWM:")[1].split()[0]) / 1024
    return children_seconds() - started, peak, [total["change"] for total in totals]


def scale() -> Iterator[list[object]]:
    market, items = mixed_book(random.Random(2))
    days = history(random.Random(3), 1000, [asset["name"] for asset in market["assets"]])
    for label, way in [("`snell book`", from_a_file), ("A job", as_a_job)]:
        seconds, peak, profits = way(market, items, days)
        yield [label, f"{seconds:.0f}", f"{peak:.0f}", f"{-sorted(profits)[9]:.2f}"]


if "scale" not in sys.argv:
    header = ["Book", "One valuation, s", "With 250 scenarios, in valuations", "RMS miss", "Largest"]
    table(header, accuracy())
if "accuracy" not in sys.argv:
    table(["Through", "Processor, s", f"Peak MiB, of {MEMORY_MB}", "Tenth worst loss"], scale())
