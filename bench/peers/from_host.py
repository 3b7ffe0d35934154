"""CuPy's and PyTorch's solves, from NumPy arrays and back: `from_host.py cholesky|lu ORDER`."""

import sys
from collections.abc import Callable

import cupy
import numpy
import torch
from cupyx.scipy.linalg import solve_triangular
from problem import Array, general, measure, positive_definite, relative_error, report


def cupy_cholesky(a: Array, b: Array) -> Array:
    factor = cupy.linalg.cholesky(cupy.asarray(a))
    y = solve_triangular(factor, cupy.asarray(b), lower=True)
    return solve_triangular(factor, y, lower=True, trans="T").get()


def cupy_lu(a: Array, b: Array) -> Array:
    return cupy.linalg.solve(cupy.asarray(a), cupy.asarray(b)).get()


def torch_cholesky(a: Array, b: Array) -> Array:
    factor = torch.linalg.cholesky(torch.from_numpy(a).cuda())
    return torch.cholesky_solve(torch.from_numpy(b).cuda(), factor).cpu().numpy()


def torch_lu(a: Array, b: Array) -> Array:
    return torch.linalg.solve(torch.from_numpy(a).cuda(), torch.from_numpy(b).cuda()).cpu().numpy()


def time_solve(name: str, solve: Callable[[Array, Array], Array], a: Array) -> None:
    b, x = a @ general(numpy, len(a), 1, 3), numpy.empty((len(a), 1))
    seconds = measure(
        lambda: x.fill(0),
        lambda: numpy.copyto(x, solve(a, b)),
        lambda: relative_error(numpy, a @ x, b),
    )
    report(name, seconds)


def main(method: str, order: int) -> None:
    is_cholesky = method == "cholesky"
    made = positive_definite(cupy, order) if is_cholesky else general(cupy, order, order, 1)
    # NumPy allocates it, in its own order, as it would a user's.
    a = numpy.empty((order, order))
    cupy.ascontiguousarray(made).get(out=a)
    time_solve("CuPy", cupy_cholesky if is_cholesky else cupy_lu, a)
    time_solve("PyTorch", torch_cholesky if is_cholesky else torch_lu, a)


if __name__ == "__main__":
    main(sys.argv[1], int(sys.argv[2]))
