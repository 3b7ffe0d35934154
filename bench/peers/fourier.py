"""Peers of the Fourier transforms: `fourier.py PEER,TYPE,SIDE,RANK,POINTS ...`.

A peer is `cufft`, `torch` (which filters), `scipy` or `fftw`, and a type is `c32`, `c64` or `f32`.
FFTW needs Debian's libfftw3-single3, or its libraries on LD_LIBRARY_PATH. Its planning is cut
short after a few seconds, but goes on from run to run if FFTW_WISDOM names a file to keep it in.
"""

import ctypes
import functools
import importlib
import os
import sys
import time
from collections.abc import Callable
from types import ModuleType

import numpy
from problem import Array, measure, report

TYPES = {"c32": "complex64", "c64": "complex128", "f32": "float32"}
# In units of the precision's epsilon.
TOLERANCE = 100
THREADS = len(os.sched_getaffinity(0))
FFTW_FORWARD, FFTW_MEASURE = -1, 0
FFTW_PLANNING_SECONDS = 8.0
# FFTW plans for this many points, which is quicker, and runs that plan on each such part.
FFTW_PLANNED_POINTS = 2**24


@functools.lru_cache(maxsize=1)
def noise(xp: ModuleType, dtype: str, points: int) -> Array:
    part = numpy.finfo(dtype).dtype
    count = points * numpy.dtype(dtype).itemsize // part.itemsize
    return (xp.random.default_rng(1).random(count, dtype=part) - 0.5).view(dtype)


def checker(xp: ModuleType, x: Array, gain: Array = None) -> Callable[[Array], float]:
    """The error of a transform of `x`, or with `gain` of a filter, as `quadriga bench` finds it."""
    side = x.shape[-1]
    parts = numpy.random.default_rng(3).random((2, side // 2 + 1 if x.dtype.kind == "f" else side))
    probe = parts[0] - 0.5 + 1j * (parts[1] - 0.5)
    pulled_back = numpy.fft.fft(probe if gain is None else gain * numpy.fft.ifft(probe), side)

    def totals(values: Array, vector: Array) -> Array:
        vector = xp.asarray(vector.astype(numpy.result_type(x.dtype, numpy.complex64)))
        for _ in x.shape[1:]:
            values = values.reshape(-1, len(vector)) @ vector
        return values

    expected = totals(x, pulled_back)
    size = float(xp.linalg.norm(expected))
    return lambda result: float(xp.linalg.norm(totals(result, probe) - expected)) / size


def tolerance(x: Array) -> float:
    return TOLERANCE * float(numpy.finfo(x.dtype).eps)


def cufft(x: Array) -> None:
    import cupy
    from cupy.cuda import cufft
    from cupyx.scipy.fft import get_fft_plan

    is_real, wait = x.dtype.kind == "f", cupy.cuda.Device().synchronize
    plan = get_fft_plan(x, axes=tuple(range(1, x.ndim)), value_type="R2C" if is_real else "C2C")
    shape = (*x.shape[:-1], x.shape[-1] // 2 + 1) if is_real else x.shape
    result, error = cupy.empty(shape, numpy.result_type(x.dtype, numpy.complex64)), checker(cupy, x)

    def reset() -> None:
        result.fill(numpy.nan)
        wait()

    def run() -> None:
        plan.fft(x, result, cufft.CUFFT_FORWARD)
        wait()

    seconds, version = measure(reset, run, lambda: error(result), tolerance(x)), cufft.getVersion()
    report(f"cuFFT {version // 1000}.{version // 100 % 10}", seconds)


def torch_filter(x: Array) -> None:
    import cupy
    import torch

    gain = noise(numpy, "complex64", x.shape[-1])
    signals, h, error = torch.from_dlpack(x), torch.from_numpy(gain).cuda(), checker(cupy, x, gain)
    results: list[Array] = []

    def reset() -> None:
        results.clear()
        torch.cuda.synchronize()

    def run() -> None:
        results.append(torch.fft.ifft(torch.fft.fft(signals) * h))
        torch.cuda.synchronize()

    seconds = measure(reset, run, lambda: error(cupy.from_dlpack(results[0])), tolerance(x))
    report(f"PyTorch {torch.__version__.split('+')[0]}", seconds)


def with_scipy(x: Array) -> None:
    import scipy
    import scipy.fft

    error = checker(numpy, x)
    results: list[Array] = []

    def run() -> None:
        results.append(scipy.fft.fftn(x, axes=tuple(range(1, x.ndim)), workers=THREADS))

    seconds = measure(results.clear, run, lambda: error(results[0]), tolerance(x))
    report(f"SciPy {scipy.__version__}, {THREADS} workers", seconds)


def aligned_like(x: Array) -> Array:
    room = numpy.empty(x.nbytes + 64, numpy.uint8)
    return room[-room.ctypes.data % 64 :][: x.nbytes].view(x.dtype).reshape(x.shape)


def fftw(x: Array) -> None:
    library = ctypes.CDLL("libfftw3f_threads.so.3")
    library.fftwf_plan_many_dft.restype = ctypes.c_void_p
    library.fftwf_init_threads()
    library.fftwf_plan_with_nthreads(THREADS)
    library.fftwf_set_timelimit(ctypes.c_double(FFTW_PLANNING_SECONDS))

    def address(array: Array) -> ctypes.c_void_p:
        return ctypes.c_void_p(array.ctypes.data)

    source, result, error = aligned_like(x), aligned_like(x), checker(numpy, x)
    each, lengths = x[0].size, (ctypes.c_int * (x.ndim - 1))(*x.shape[1:])
    batch = min(len(x), max(1, FFTW_PLANNED_POINTS // each))
    if len(x) % batch:
        batch = len(x)
    places = [word for array in (source, result) for word in (address(array), None, 1, each)]
    source[...] = result[...] = 0
    wisdom = os.fsencode(os.environ.get("FFTW_WISDOM", os.devnull))
    library.fftwf_import_wisdom_from_filename(wisdom)
    started = time.perf_counter()
    plan = library.fftwf_plan_many_dft(
        len(lengths), lengths, batch, *places, FFTW_FORWARD, FFTW_MEASURE
    )
    was_cut_short = time.perf_counter() - started >= FFTW_PLANNING_SECONDS
    library.fftwf_export_wisdom_to_filename(wisdom)
    source[...] = x

    def run() -> None:
        for first in range(0, len(x), batch):
            parts = address(source[first:]), address(result[first:])
            library.fftwf_execute_dft(ctypes.c_void_p(plan), *parts)

    seconds = measure(lambda: result.fill(numpy.nan), run, lambda: error(result), tolerance(x))
    version = ctypes.string_at(ctypes.addressof(ctypes.c_char.in_dll(library, "fftwf_version")))
    name = f"FFTW {version.decode().split('-')[1]}, {THREADS} threads"
    report(name + ", planning cut short" * was_cut_short, seconds)


if __name__ == "__main__":
    peers = {"cufft": cufft, "torch": torch_filter, "scipy": with_scipy, "fftw": fftw}
    for case in sys.argv[1:]:
        peer, name, *numbers = case.split(",")
        side, rank, points = map(int, numbers)
        xp = importlib.import_module("cupy" if peer in ("cufft", "torch") else "numpy")
        values = noise(xp, TYPES[name], points)
        peers[peer](values[: points - points % side**rank].reshape(-1, *[side] * rank))
