"""Quadriga's Python package: `from_python.py CASE ...`.

- `NAME,SIZE` does the work of `quadriga bench NAME --size SIZE` through the public interface, for
  `gemm`, `fft-1024`, `fft-1024-c64`, `cg` and `formula`. QUADRIGA_DEVICES chooses the workers.
- `PEER,TYPE,SIDE,RANK,POINTS` times `scipy.fft` from one NumPy array to another. A peer is
  `backend`, `scipy` with its default of one worker, or `scipy-all`. A type is `c32` or `c64`, or
  for a real transform `f32` or `f64`.
"""

import contextlib
import importlib
import sys
from collections.abc import Callable
from functools import partial
from types import ModuleType
from typing import Any

import numpy
from fourier import THREADS, TYPES, checker, noise, tolerance
from problem import LARGEST_ERROR, Array, general, measure, relative_error, report

FFT_LENGTH = 1024
# In units of the precision's epsilon.
FFT_TOLERANCE = 50
CG_TOLERANCE = 1e-8
SAMPLES = 4096


def stored(qd: ModuleType, array: Array) -> Array:
    qd.synchronize(array)
    return array


def time_statement(
    qd: ModuleType, statement: Callable[[], Array], error: Callable[[Array], float], largest: float
) -> float:
    """From writing it until its new result exists."""
    results: list[Array] = []

    def reset() -> None:
        # The next result may well get the same memory.
        if results:
            results.pop()[...] = numpy.nan
        qd.synchronize()

    def run() -> None:
        results.append(statement())
        qd.evaluate(results[0])
        qd.synchronize()

    return measure(reset, run, lambda: error(results[0]), largest)


def gemm(qd: ModuleType, order: int) -> float:
    """Rust's matrices are column-major, so its C = A Bᵀ is this product of their transposes."""

    def random(seed: int) -> Array:
        return qd.random.default_rng(seed).random((order, order)) - 0.5

    a, b, c = (stored(qd, random(seed)) for seed in (1, 2, 4))
    x = general(numpy, order, 1, 3)
    expected = numpy.asarray(b).T @ (numpy.asarray(a) @ x)

    def reset() -> None:
        c[...] = random(4)
        qd.synchronize()

    def run() -> None:
        c[...] = b.T @ a
        qd.synchronize()

    probe = qd.asarray(x[:, 0])
    return measure(
        reset,
        run,
        lambda: relative_error(numpy, numpy.asarray(c @ probe), expected[:, 0]),
        LARGEST_ERROR,
    )


def fft(part: str, qd: ModuleType, points: int) -> float:
    """The matrix of a transform is symmetric, so X · w = x · fft(w)."""
    length = min(points, FFT_LENGTH)
    shape = points // length, length
    re, im = (qd.random.default_rng(seed).standard_normal(shape, part) for seed in (1, 2))
    x, w = stored(qd, re + 1j * im), noise(numpy, "complex128", length)
    probe, pulled_back = (qd.asarray(it.astype(x.dtype)) for it in (w, numpy.fft.fft(w)))
    expected, size = stored(qd, (x * pulled_back).sum(1)), float(qd.linalg.norm(x * pulled_back))

    def error(result: Array) -> float:
        return float(qd.linalg.norm((result * probe).sum(1) - expected)) / size

    largest = FFT_TOLERANCE * float(numpy.finfo(part).eps)
    return time_statement(qd, lambda: qd.fft.fft(x), error, largest)


def poisson(qd: ModuleType, side: int) -> Array:
    rows = numpy.arange(side**3, dtype=numpy.int32)[:, None]
    strides = numpy.array([side**2, side, 1, 1, 1, side, side**2], numpy.int32)
    steps = numpy.array([-1, -1, -1, 0, 1, 1, 1], numpy.int32)
    places = rows // strides % side + steps
    inside = (places >= 0) & (places < side)
    values = numpy.broadcast_to(numpy.where(steps == 0, 6.0, -1.0), inside.shape)
    offsets = numpy.concatenate([[0], inside.sum(axis=1).cumsum()])
    arrays = values[inside], (rows + steps * strides)[inside], offsets
    return qd.sparse.csr_array(arrays, shape=(side**3, side**3))


def cg(qd: ModuleType, unknowns: int) -> float:
    side = round(unknowns ** (1 / 3))
    a, b = poisson(qd, side), qd.ones(side**3)

    def residual(x: Array) -> float:
        grid = numpy.asarray(x).reshape(side, side, side)
        image = 6 * grid
        for axis in range(3):
            lines, neighbours = numpy.moveaxis(image, axis, 0), numpy.moveaxis(grid, axis, 0)
            lines[1:] -= neighbours[:-1]
            lines[:-1] -= neighbours[1:]
        return float(numpy.sqrt(numpy.mean((image - 1) ** 2)))

    def solve() -> Array:
        return qd.sparse.linalg.cg(a, b, rtol=CG_TOLERANCE)[0]

    return time_statement(qd, solve, residual, CG_TOLERANCE)


def formula(qd: ModuleType, length: int) -> float:
    x, y = (stored(qd, qd.random.default_rng(seed).random(length, "float32")) for seed in (1, 2))
    samples = slice(None, None, -(length // SAMPLES | 1))
    u, v = (numpy.asarray(values)[samples].astype(float) for values in (x, y))
    expected = numpy.hypot(u, v) / numpy.exp(u) + v + v - 1

    def error(result: Array) -> float:
        if not qd.isfinite(result).all():
            return numpy.inf
        misses = abs(numpy.asarray(result[samples]) - expected)
        return float((misses / numpy.maximum(abs(expected), 1)).max())

    def statement() -> Array:
        return qd.sqrt(x * x + y * y) * qd.exp(-x) + y * 2 - 1

    return time_statement(qd, statement, error, 1e-6)


def through_scipy(peer: str, name: str, side: int, rank: int, points: int) -> None:
    import scipy
    import scipy.fft

    values = noise(numpy, (TYPES | {"f64": "float64"})[name], points)
    x = values[: points - points % side**rank].reshape(-1, *[side] * rank)
    transform = scipy.fft.rfftn if x.dtype.kind == "f" else scipy.fft.fftn
    workers, axes = THREADS if peer == "scipy-all" else 1, tuple(range(1, x.ndim))
    results: list[Array] = []
    # The product with one long line rounds by more than its transform does.
    if x.dtype.kind == "f" or (rank == 1 and len(x) == 1):
        reference = numpy.fft.rfftn if x.dtype.kind == "f" else numpy.fft.fftn
        error = partial(relative_error, numpy, expected=reference(x, axes=axes))
    else:
        error = partial(checker(numpy, x))

    def run() -> None:
        results.append(transform(x, axes=axes, workers=workers))

    label = f"SciPy {scipy.__version__}, {workers} worker{'s' * (workers > 1)}"
    with contextlib.ExitStack() as stack:
        if peer == "backend":
            # With `only`, declining is an error, so SciPy is never timed against itself.
            backend: Any = importlib.import_module("quadriga.fft")
            stack.enter_context(scipy.fft.set_backend(backend, only=True))
            label = "Quadriga as SciPy's backend"
        report(label, measure(results.clear, run, lambda: error(results[0]), tolerance(x)))


if __name__ == "__main__":
    twins: dict[str, Callable[[ModuleType, int], float]] = {
        "gemm": gemm,
        "fft-1024": partial(fft, "float32"),
        "fft-1024-c64": partial(fft, "float64"),
        "cg": cg,
        "formula": formula,
    }
    for case in sys.argv[1:]:
        match case.split(","):
            case [work, size] if work in twins:
                report("Python", twins[work](importlib.import_module("quadriga"), int(size)))
            case ["backend" | "scipy" | "scipy-all" as peer, name, side, rank, points]:
                through_scipy(peer, name, int(side), int(rank), int(points))
            case _:
                raise SystemExit(f"there is no case {case!r}\n\n{__doc__}")
