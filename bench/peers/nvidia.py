"""cuBLAS and cuSOLVER, called through CuPy's bare bindings: `nvidia.py gemm|cholesky ORDER`."""

import sys

import cupy
import cupy.cublas
from cupy.cuda import cublas, cusolver
from problem import general, measure, positive_definite, relative_error, report


def wait() -> None:
    cupy.cuda.Device().synchronize()


def gemm(order: int) -> None:
    a, b = general(cupy, order, order, 1), general(cupy, order, order, 2)
    c, x = cupy.empty_like(a), general(cupy, order, 1, 3)
    expected = a @ (b.T @ x)

    def reset() -> None:
        c.fill(0)
        wait()

    def run() -> None:
        cupy.cublas.gemm("N", "T", a, b, out=c)
        wait()

    version = cublas.getVersion(cupy.cuda.device.get_cublas_handle())
    seconds = measure(reset, run, lambda: relative_error(cupy, c @ x, expected))
    report(f"cuBLAS {version // 10000}.{version // 100 % 100}", seconds)


def cholesky(order: int) -> None:
    original, x = positive_definite(cupy, order), general(cupy, order, 1, 3)
    a, expected = cupy.empty_like(original), original @ x
    handle, lower = cupy.cuda.device.get_cusolver_handle(), cublas.CUBLAS_FILL_MODE_LOWER
    work = cupy.empty(cusolver.dpotrf_bufferSize(handle, lower, order, a.data.ptr, order))
    status = cupy.zeros(1, dtype=cupy.int32)

    def reset() -> None:
        cupy.copyto(a, original)
        wait()

    def run() -> None:
        cusolver.dpotrf(
            handle, lower, order, a.data.ptr, order, work.data.ptr, work.size, status.data.ptr
        )
        wait()

    def check() -> float:
        factor = cupy.tril(a)
        return relative_error(cupy, factor @ (factor.T @ x), expected)

    report("cuSOLVER potrf", measure(reset, run, check))


if __name__ == "__main__":
    {"gemm": gemm, "cholesky": cholesky}[sys.argv[1]](int(sys.argv[2]))
