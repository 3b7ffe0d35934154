"""cuBLAS's products, through CuPy's bare bindings: `cublas.py f64,NT,M,N,K,BETA ...`."""

import sys
import time

import cupy
import numpy
from cupy.cuda import cublas
from problem import LARGEST_ERRORS, Array, general, measure, relative_error, report

# Each of Quadriga's runs starts a process, so its GPU has rested. At its power limit, a GPU that
# has not is slower.
REST_SECONDS = 0.7


def wait() -> None:
    cupy.cuda.Device().synchronize()


def gemm(precision: str, ops: str, m: int, n: int, k: int, beta: int) -> None:
    dtype = numpy.dtype({"f64": "float64", "f32": "float32"}[precision])
    call = cublas.dgemm if precision == "f64" else cublas.sgemm

    def factor(op: str, rows: int, cols: int, seed: int) -> tuple[Array, tuple[int, int]]:
        """op(X), and the address and stride of X."""
        shape = (rows, cols) if op == "N" else (cols, rows)
        stored = general(cupy, *shape, seed).astype(dtype, order="F")
        return stored if op == "N" else stored.T, (stored.data.ptr, shape[0])

    (a, a_place), (b, b_place) = factor(ops[0], m, k, 1), factor(ops[1], k, n, 2)
    c, x = cupy.empty((m, n), dtype, order="F"), general(cupy, n, 1, 3).astype(dtype)
    expected = a @ (b @ x)
    handle, scalars = cupy.cuda.device.get_cublas_handle(), numpy.array([1, beta], dtype)
    alpha_at, beta_at = scalars.ctypes.data, scalars[1:].ctypes.data
    form = [cublas.CUBLAS_OP_N if op == "N" else cublas.CUBLAS_OP_T for op in ops]

    def reset() -> None:
        c.fill(0)
        wait()

    def run() -> None:
        call(handle, *form, m, n, k, alpha_at, *a_place, *b_place, beta_at, c.data.ptr, m)
        wait()

    def check() -> float:
        return relative_error(cupy, c @ x, expected)

    wait()
    time.sleep(REST_SECONDS)
    version, seconds = (
        cublas.getVersion(handle),
        measure(reset, run, check, LARGEST_ERRORS[precision]),
    )
    report(f"cuBLAS {version // 10000}.{version // 100 % 100}", seconds)


if __name__ == "__main__":
    for case in sys.argv[1:]:
        precision, ops, *numbers = case.split(",")
        gemm(precision, ops, *map(int, numbers))
