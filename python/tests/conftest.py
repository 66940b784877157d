"""The examples, and the service whose answers the module must repeat."""

import json
import os
import urllib.error
import urllib.request
from pathlib import Path
from typing import Any

import pandas as pd
import polars as pl
import pytest

EXAMPLES = Path(__file__).parents[2] / "examples"

PUT = {"right": "put", "strike": 40, "maturity": 1, "exercise": "american"}
MARKET: dict[str, Any] = {"rate": 0.06, "assets": [{"spot": 36, "volatility": 0.2}]}


def example(name: str) -> Any:
    return json.loads((EXAMPLES / f"{name}.json").read_text())


def post(route: str, body: object) -> Any:
    """The service's reply or problem."""
    if "SNELL_URL" not in os.environ:
        pytest.fail("this test needs the service: run scripts/with-service scripts/check-python")
    request = urllib.request.Request(
        f"{os.environ['SNELL_URL']}/v1/{route}",
        json.dumps(body).encode(),
        {"Content-Type": "application/json"},
    )
    try:
        with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(request) as reply:
            return json.load(reply)
    except urllib.error.HTTPError as problem:
        return json.load(problem)


def cells(frame: Any, heading: str) -> list[Any]:
    """With `None` for what is missing, whichever library holds them."""
    return [None if cell is pd.NA or cell != cell else cell for cell in frame[heading].to_list()]


@pytest.fixture(params=[pd, pl], ids=["pandas", "polars"])
def library(request: pytest.FixtureRequest) -> Any:
    return request.param
