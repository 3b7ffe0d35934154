"""PyAMG's smoothed aggregation and CG on the 7-point Laplacian, b = ones: `pyamg_cg.py SIDE`."""

import sys
import time

import numpy
import pyamg
from problem import relative_error, report

TOLERANCE = 1e-8


def set_up_and_solve(side: int) -> float:
    """The seconds that one checked run takes, with PyAMG's defaults."""
    a = pyamg.gallery.poisson((side, side, side), format="csr")
    b = numpy.ones(side**3)
    started = time.perf_counter()
    x = pyamg.smoothed_aggregation_solver(a).solve(b, tol=TOLERANCE, accel="cg")
    seconds = time.perf_counter() - started
    error = relative_error(numpy, a @ x, b)
    if not error <= 1.01 * TOLERANCE:
        raise SystemExit(f"the peer's result is wrong: its residual is {error:.1e}")
    return seconds


if __name__ == "__main__":
    # A run takes many seconds, so a small one warms up and a single one is timed.
    set_up_and_solve(16)
    report(f"PyAMG {pyamg.__version__}", set_up_and_solve(int(sys.argv[1])))
