"""cuSOLVER's factorisations, through CuPy's bare bindings: `cusolver.py cholesky|lu|qr ORDER`."""

import sys
from collections.abc import Callable

import cupy
from cupy.cuda import cublas, cusolver
from problem import Array, general, measure, positive_definite, relative_error, report


def time_in_place(
    name: str,
    original: Array,
    factor: Callable[[int], None],
    rebuild: Callable[[Array, Array], Array],
) -> None:
    """`factor` gets the address of a copy. `rebuild` multiplies what it made there by a vector."""
    a, x = cupy.empty_like(original), general(cupy, len(original), 1, 3)
    expected, wait = original @ x, cupy.cuda.Device().synchronize

    def reset() -> None:
        cupy.copyto(a, original)
        wait()

    def run() -> None:
        factor(a.data.ptr)
        wait()

    seconds = measure(reset, run, lambda: relative_error(cupy, rebuild(a, x), expected))
    report(f"cuSOLVER {name}", seconds)


def cholesky(handle: int, order: int, status: int) -> None:
    original, lower = positive_definite(cupy, order), cublas.CUBLAS_FILL_MODE_LOWER
    work = cupy.empty(cusolver.dpotrf_bufferSize(handle, lower, order, original.data.ptr, order))

    def factor(a: int) -> None:
        cusolver.dpotrf(handle, lower, order, a, order, work.data.ptr, work.size, status)

    def rebuild(a: Array, x: Array) -> Array:
        triangle = cupy.tril(a)
        return triangle @ (triangle.T @ x)

    time_in_place("potrf", original, factor, rebuild)


def lu(handle: int, order: int, status: int) -> None:
    original, pivots = general(cupy, order, order, 1), cupy.empty(order, dtype=cupy.int32)
    work = cupy.empty(cusolver.dgetrf_bufferSize(handle, order, order, original.data.ptr, order))

    def factor(a: int) -> None:
        cusolver.dgetrf(handle, order, order, a, order, work.data.ptr, pivots.data.ptr, status)

    def rebuild(a: Array, x: Array) -> Array:
        y = cupy.triu(a) @ x
        y = (cupy.tril(a, -1) @ y + y).get()
        for row, pivot in reversed(list(enumerate(pivots.get() - 1))):
            y[[row, pivot]] = y[[pivot, row]]
        return cupy.asarray(y)

    time_in_place("getrf", original, factor, rebuild)


def qr(handle: int, order: int, status: int) -> None:
    original, tau = general(cupy, order, order, 1), cupy.empty(order)
    work = cupy.empty(cusolver.dgeqrf_bufferSize(handle, order, order, original.data.ptr, order))

    def factor(a: int) -> None:
        cusolver.dgeqrf(
            handle, order, order, a, order, tau.data.ptr, work.data.ptr, work.size, status
        )

    def rebuild(a: Array, x: Array) -> Array:
        y = cupy.triu(a) @ x
        form = (handle, cublas.CUBLAS_SIDE_LEFT, cublas.CUBLAS_OP_N, order, 1, order)
        operands = (*form, a.data.ptr, order, tau.data.ptr, y.data.ptr, order)
        room = cupy.empty(cusolver.dormqr_bufferSize(*operands))
        cusolver.dormqr(*operands, room.data.ptr, room.size, status)
        return y

    time_in_place("geqrf", original, factor, rebuild)


if __name__ == "__main__":
    word = cupy.zeros(1, dtype=cupy.int32)
    method = {"cholesky": cholesky, "lu": lu, "qr": qr}[sys.argv[1]]
    method(cupy.cuda.device.get_cusolver_handle(), int(sys.argv[2]), word.data.ptr)
