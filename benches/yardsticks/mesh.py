"""Yardstick: the plain mesh's backward pass in blocked single-precision NumPy, one thread.

usage: mesh.py [ASSETS [PATHS]]     Prints JSON. The contract is the nine-date max-call.
"""

import json
import os
import sys
import time

os.environ["OMP_NUM_THREADS"] = os.environ["OPENBLAS_NUM_THREADS"] = "1"
import numpy as np
from numpy.typing import NDArray

Array = NDArray[np.floating]

DATES, STEP, RATE, YIELD, VOL = 9, 1 / 3, 0.05, 0.1, 0.2


def continuation(x: Array, y: Array, value: Array) -> Array:
    """The thesis's equation 1.8, where the kernel is exp(-|y - x|^2 / 2), with one exp a pair."""
    n = len(x)
    one = np.ones((n, 1))
    sources = np.hstack([x, -0.5 * (x * x).sum(1, keepdims=True), one]).T.astype("f4", order="C")
    targets = np.hstack([y, one, -0.5 * (y * y).sum(1, keepdims=True)]).astype("f4")
    rows, total, ones, value = max(8, 2**17 // n), np.zeros(n), np.ones(n, "f4"), value.astype("f4")
    scratch = np.empty((rows, n), "f4")
    for start in range(0, n, rows):
        kernel = scratch[: min(rows, n - start)]
        np.matmul(targets[start : start + rows], sources, out=kernel)
        np.exp(np.maximum(kernel, -60, out=kernel), out=kernel)
        total += (value[start : start + rows] / (kernel @ ones)) @ kernel
    return total


def main(assets: int = 5, paths: int = 8000) -> None:
    walk = np.cumsum(np.random.default_rng(1).standard_normal((DATES, paths, assets)), 0)
    t = STEP * np.arange(1, DATES + 1)[:, None]
    best = 100 * np.exp((RATE - YIELD - VOL**2 / 2) * t + VOL * STEP**0.5 * walk.max(2))
    reward = np.exp(-RATE * t) * np.maximum(best - 100, 0)
    start, value = time.process_time(), reward[-1]
    for k in reversed(range(DATES - 1)):
        value = np.maximum(reward[k], continuation(walk[k], walk[k + 1], value))
    seconds = time.process_time() - start
    pairs = paths**2 * (DATES - 1)
    print(json.dumps({"mesh_estimate": value.mean(), "cpu_s": seconds, "ns_per_pair": seconds / pairs * 1e9}))


main(*map(int, sys.argv[1:]))
