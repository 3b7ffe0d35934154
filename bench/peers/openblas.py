"""The OpenBLAS that SciPy ships, on every core: `openblas.py cholesky ORDER`."""

import sys

import numpy
from problem import general, measure, positive_definite, relative_error, report
from scipy.linalg import lapack
from threadpoolctl import threadpool_info


def cholesky(order: int) -> None:
    original, x = positive_definite(numpy, order), general(numpy, order, 1, 3)
    a, b = numpy.empty_like(original), original @ x

    def run() -> None:
        lapack.dpotrf(a, lower=True, clean=False, overwrite_a=True)

    def check() -> float:
        return relative_error(numpy, lapack.dpotrs(a, b, lower=True)[0], x)

    seconds = measure(lambda: numpy.copyto(a, original), run, check)
    blas = [pool for pool in threadpool_info() if pool["internal_api"] == "openblas"][-1]
    report("OpenBLAS {version} ({architecture}, {num_threads} threads)".format(**blas), seconds)


if __name__ == "__main__":
    {"cholesky": cholesky}[sys.argv[1]](int(sys.argv[2]))
