"""The compiled part. Requests, replies and options are JSON."""

from collections.abc import Callable, Sequence
from typing import Any, Literal, TypeAlias

import numpy as np
from numpy.typing import NDArray

__all__ = [
    "VERSION",
    "batch",
    "book",
    "chain",
    "estimate",
    "exercise",
    "implied_volatility",
    "main",
    "price",
    "value_at_risk",
]

_Given: TypeAlias = Sequence[tuple[str, NDArray[np.float64] | list[str]]]
_Found: TypeAlias = list[tuple[str, tuple[Literal["numbers", "texts", "flags", "lists"], Any]]]
_Results: TypeAlias = tuple[_Found, int | None, list[str]]

VERSION: str

def price(request: str) -> bytes: ...
def batch(request: str) -> bytes: ...
def estimate(request: str) -> bytes: ...
def exercise(request: str) -> bytes: ...
def implied_volatility(request: str) -> bytes: ...
def book(
    trades: _Given, scenarios: _Given | None, options: str, progress: Callable[[int], object]
) -> _Results: ...
def chain(quotes: _Given, options: str) -> tuple[_Results, str, bool]: ...
def value_at_risk(changes: Sequence[NDArray[np.float64]], confidence: float) -> tuple[float, float, int]: ...
def main(arguments: Sequence[str]) -> int: ...
