"""Threads, Ctrl-C, forks, the command and the notebook."""

import json
import os
import signal
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import nbclient
import nbformat
import pandas as pd
import pytest
import snell
from conftest import EXAMPLES, MARKET, PUT, example

COMMAND = Path(sys.executable).with_name("snell")
ENDLESS = {"method": "ls", "settings": {"test_paths": 10**10}, "accuracy": {"time_limit_ms": 600_000}}


def endless_book() -> None:
    trades = pd.DataFrame([PUT | {"quantity": 1}] * 100_000)
    snell.book(trades, MARKET, method="ls")


@pytest.mark.parametrize(
    "work",
    [
        lambda: snell.price(example("max-call") | ENDLESS),
        lambda: snell.batch({"market": MARKET, "items": [{"id": 1, "contract": PUT} | ENDLESS]}),
        endless_book,
    ],
    ids=["price", "batch", "book"],
)
def test_other_threads_run_meanwhile_and_ctrl_c_stops_the_work(work: Any) -> None:
    # The timer could not fire if the work held the interpreter's lock.
    threading.Timer(0.5, os.kill, (os.getpid(), signal.SIGINT)).start()
    started = time.monotonic()
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    with pytest.raises(KeyboardInterrupt):
        work()
    signal.signal(signal.SIGINT, before)
    # Left alone, each takes many minutes.
    assert time.monotonic() - started < 30
    assert snell.price({"contract": PUT, "market": MARKET})["converged"]


def test_any_number_of_threads_get_the_same_price() -> None:
    def on_a_new_thread() -> Any:
        with ThreadPoolExecutor(1) as pool:
            return pool.submit(snell.price, {"contract": PUT, "market": MARKET}).result()["price"]

    assert len({on_a_new_thread() for _ in range(300)}) == 1


def test_a_forked_process_prices_too() -> None:
    script = """if True:
        import json, multiprocessing, sys, snell
        request = json.load(sys.stdin)
        first = snell.price(request)["price"]
        with multiprocessing.get_context("fork").Pool(1) as pool:
            assert pool.apply(snell.price, (request,))["price"] == first
        assert not {"numpy", "pandas", "polars"} & sys.modules.keys()
    """
    request = json.dumps(example("max-call") | {"accuracy": {"width": 0.5}})
    subprocess.run([sys.executable, "-c", script], input=request, text=True, check=True, timeout=120)


def test_the_command_comes_with_the_package() -> None:
    def run(*arguments: str | Path) -> subprocess.CompletedProcess[str]:
        return subprocess.run([COMMAND, *arguments], capture_output=True, text=True)

    reply = json.loads(run("price", EXAMPLES / "american-put.json").stdout)
    assert reply["price"] == snell.price(example("american-put"))["price"]
    assert run("--version").stdout == f"snell {snell.__version__}\n"
    assert [run("price", "missing.json").returncode, run("--unknown").returncode] == [1, 2]


def test_the_notebook_runs_and_draws() -> None:
    notebook = nbformat.read(EXAMPLES / "python/notebook.ipynb", as_version=4)  # type: ignore[no-untyped-call]
    nbclient.NotebookClient(notebook, resources={"metadata": {"path": EXAMPLES / "python"}}).execute()
    outputs = [output for cell in notebook.cells for output in cell.get("outputs", [])]
    assert sum("image/png" in output.get("data", {}) for output in outputs) == 3
    assert not any("Warning" in output.get("text", "") for output in outputs)
