"""Peers of the array benchmarks: `arrays.py copy|dot|numexpr|numpy LENGTH`."""

import os
import sys

import numpy
from problem import Array, measure, report

FORMULA = "sqrt(x*x + y*y) * exp(-x) + 2*y - 1"
SMALL_REPEATS = 2000


def formula(x: Array, y: Array) -> Array:
    return numpy.sqrt(x * x + y * y) * numpy.exp(-x) + 2 * y - 1


def largest_error(found: Array, x: Array, y: Array) -> float:
    """Against the formula written another way, on at most about 4096 elements."""
    found, x, y = (values[:: len(x) // 4096 + 1] for values in (found, x, y))
    return float(numpy.abs(found - (numpy.hypot(x, y) / numpy.exp(x) + y + y - 1)).max())


def copy(length: int) -> None:
    import cupy

    source = cupy.random.default_rng(1).random(length, dtype=cupy.float32)
    target, wait = cupy.empty_like(source), cupy.cuda.Device().synchronize

    def reset() -> None:
        target.fill(0)
        wait()

    def run() -> None:
        target.data.copy_from_device(source.data, source.nbytes)
        wait()

    report("cudaMemcpy", measure(reset, run, lambda: float((target != source).any())))


def dot(length: int) -> None:
    import cupy
    from cupy.cuda import cublas

    x, y = (cupy.random.default_rng(seed).random(length, dtype=cupy.float32) for seed in (1, 2))
    result, wait = cupy.zeros(1, dtype=cupy.float32), cupy.cuda.Device().synchronize
    expected = float((x * y).sum(dtype=cupy.float64))
    handle = cupy.cuda.device.get_cublas_handle()
    cublas.setPointerMode(handle, cublas.CUBLAS_POINTER_MODE_DEVICE)

    def reset() -> None:
        result.fill(0)
        wait()

    def run() -> None:
        cublas.sdot(handle, length, x.data.ptr, 1, y.data.ptr, 1, result.data.ptr)
        wait()

    seconds = measure(reset, run, lambda: abs(float(result[0]) / expected - 1), tolerance=1e-5)
    version = cublas.getVersion(handle)
    report(f"cuBLAS {version // 10000}.{version // 100 % 100}", seconds)


def with_numexpr(length: int) -> None:
    import numexpr

    threads = len(os.sched_getaffinity(0))
    numexpr.set_num_threads(threads)
    x, y = numpy.random.default_rng(1).random((2, length))
    result = numpy.empty(length)

    def run() -> None:
        numexpr.evaluate(FORMULA, local_dict={"x": x, "y": y}, out=result)

    seconds = measure(lambda: result.fill(numpy.nan), run, lambda: largest_error(result, x, y))
    report(f"numexpr {numexpr.__version__}, {threads} threads", seconds)


def with_numpy(length: int) -> None:
    x, y = numpy.random.default_rng(1).random((2, length))
    results: list[Array] = []

    def run() -> None:
        for _ in range(SMALL_REPEATS):
            result = formula(x, y)
        results.append(result)

    seconds = measure(results.clear, run, lambda: largest_error(results[0], x, y))
    report(f"NumPy {numpy.__version__}", seconds / SMALL_REPEATS)


if __name__ == "__main__":
    peers = {"copy": copy, "dot": dot, "numexpr": with_numexpr, "numpy": with_numpy}
    peers[sys.argv[1]](int(sys.argv[2]))
