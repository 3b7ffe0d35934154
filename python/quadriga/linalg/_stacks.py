"""Arrays as stacks of matrices, and what is required of those."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any

import numpy as np
from numpy.linalg import LinAlgError

import quadriga as qd
from quadriga import _native
from quadriga._array import ndarray, wrap


def require_matrices(a: ndarray) -> None:
    if a.ndim < 2:
        raise LinAlgError(f"an array of shape {a.shape} is not a matrix; it needs two axes or more")


def require_squares(a: ndarray) -> None:
    require_matrices(a)
    if a.shape[-2] != a.shape[-1]:
        raise LinAlgError(f"the last two axes of an array of shape {a.shape} must be square")


def require_sides(a: ndarray, b: ndarray) -> None:
    """As in NumPy 2, `b` is a vector only if it has one axis."""
    if b.ndim == 0 or b.shape[-min(b.ndim, 2)] != a.shape[-2]:
        raise ValueError(
            f"a right-hand side of shape {b.shape} does not go with a matrix of shape {a.shape}; "
            f"it must be a vector of {a.shape[-2]} elements, or matrices of as many rows"
        )


def require_finite(**arrays: ndarray) -> None:
    for name, array in arrays.items():
        if not qd.isfinite(array).all():
            raise ValueError(f"{name} must not contain infs or NaNs")


def wrapped(results: Iterable[_native.Array]) -> list[ndarray]:
    return [wrap(result) for result in results]


def each_member(
    work: Callable[..., Sequence[ndarray]],
    operands: Sequence[tuple[ndarray, int]],
    results: Sequence[tuple[tuple[int, ...], np.dtype[Any]]],
) -> Sequence[ndarray]:
    """Stacks what `work` gives for each member of some stacks, which broadcast.

    An operand comes with the number of its members' axes, and a result is a member's shape and
    dtype.
    """
    stack = np.broadcast_shapes(*(it.shape[: it.ndim - own] for it, own in operands))
    if not stack:
        return work(*(it for it, _ in operands))
    wholes = [qd.broadcast_to(it, stack + it.shape[it.ndim - own :]) for it, own in operands]
    stacked = [qd.zeros(stack + shape, dtype) for shape, dtype in results]
    if any(result.size for result in stacked):
        for index in np.ndindex(stack):
            for result, member in zip(stacked, work(*(it[index] for it in wholes)), strict=True):
                result[index] = member
    return stacked
