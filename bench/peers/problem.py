"""The matrices and the timing rule of `quadriga bench`, so that peers do the same work."""

import json
import statistics
import time
from collections.abc import Callable
from types import ModuleType
from typing import Any, TypeAlias

LARGEST_ERROR = 1e-11
LARGEST_ERRORS = {"f64": LARGEST_ERROR, "f32": 2e-5}

# NumPy's or CuPy's, which share their functions but no type.
Array: TypeAlias = Any


def uniform(xp: ModuleType, rows: Array, cols: Array, seed: int) -> Array:
    """SplitMix64 of each position, scaled to ±1/2. `xp` is NumPy or CuPy."""
    word = xp.uint64
    z = ((cols << word(32) | rows) + word((seed << 60) + 1)) * word(0x9E3779B97F4A7C15)
    z = (z ^ z >> word(30)) * word(0xBF58476D1CE4E5B9)
    z = (z ^ z >> word(27)) * word(0x94D049BB133111EB)
    return ((z ^ z >> word(31)) >> word(11)).astype(xp.float64) / 2.0**53 - 0.5


def general(xp: ModuleType, rows: int, cols: int, seed: int) -> Array:
    """A column-major random matrix."""
    across = xp.arange(cols, dtype=xp.uint64)[:, None]
    return uniform(xp, xp.arange(rows, dtype=xp.uint64)[None, :], across, seed).T


def positive_definite(xp: ModuleType, order: int) -> Array:
    """A column-major, symmetric, diagonally dominant matrix."""
    index = xp.arange(order, dtype=xp.uint64)
    matrix = xp.empty((order, order))
    for start in range(0, order, 64):
        band = index[start : start + 64, None]
        matrix[start : start + 64] = uniform(
            xp, xp.maximum(band, index), xp.minimum(band, index), 0
        )
    matrix[index, index] += order
    return matrix.T


def relative_error(xp: ModuleType, found: Array, expected: Array) -> float:
    """In the 2-norm."""
    return float(xp.linalg.norm(found - expected) / xp.linalg.norm(expected))


def measure(
    reset: Callable[[], None],
    run: Callable[[], None],
    check: Callable[[], float],
    tolerance: float = LARGEST_ERROR,
) -> float:
    """The median of 3 to 15 checked runs, after one to warm up. `reset` and `run` must wait."""

    def once() -> float:
        reset()
        started = time.perf_counter()
        run()
        seconds = time.perf_counter() - started
        error = check()
        if not error <= tolerance:
            raise SystemExit(f"the peer's result is wrong: its relative error is {error:.1e}")
        return seconds

    once()
    times: list[float] = []
    while len(times) < 3 or (len(times) < 15 and sum(times) < 1.0):
        times.append(once())
    return statistics.median_high(times)


def report(peer: str, seconds: float) -> None:
    """Prints what compare.py reads."""
    print(json.dumps({"peer": peer, "seconds": seconds}))
