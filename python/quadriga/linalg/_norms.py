"""Norms of vectors and matrices, and condition numbers."""

import math

import numpy as np
from numpy.lib.array_utils import normalize_axis_tuple
from numpy.linalg import LinAlgError

import quadriga as qd
from quadriga._array import ArrayLike, ndarray, wrap
from quadriga._inexact import inexact
from quadriga.linalg._factors import lu_of_any, qr
from quadriga.linalg._solving import lu_solve
from quadriga.linalg._stacks import each_member, require_matrices, require_squares
from quadriga.sparse.linalg import eigsh


def norm(
    x: ArrayLike,
    ord: float | str | None = None,
    axis: int | tuple[int, ...] | None = None,
    keepdims: bool = False,
) -> ndarray:
    """NumPy's norm of vectors along one `axis`, of matrices along two, or of all the elements.

    Vectors take any number as `ord`. Matrices take None or "fro", 1, -1, inf, -inf, and 2, which is
    found by iterating; -2 and "nuc" need an SVD, and are not supported. The default norm neither
    overflows nor underflows unless its value does.
    """
    (x,) = inexact(x)
    axes = tuple(range(x.ndim)) if axis is None else normalize_axis_tuple(axis, x.ndim)
    if axis is None and ord is None:
        result = wrap(x._array.norm(None))
    elif len(axes) == 1:
        result = _of_vectors(x, ord, axes[0])
    elif len(axes) == 2:
        result = _of_matrices(qd.moveaxis(x, axes, (-2, -1)), ord)
    else:
        raise ValueError(f"a norm of ord={ord!r} is along one axis or two, not {len(axes)}")
    if keepdims:
        return result.reshape([1 if at in axes else length for at, length in enumerate(x.shape)])
    return result


def _largest(sizes: ndarray, axis: int) -> ndarray:
    """0 if there are none."""
    return sizes.max(axis) if sizes.shape[axis] else sizes.sum(axis)


def _of_vectors(x: ndarray, ord: float | str | None, axis: int) -> ndarray:
    if isinstance(ord, str):
        raise ValueError(f"invalid norm order {ord!r} for vectors; it must be a number")
    if ord is None or ord == 2:
        return wrap(x._array.norm([axis]))
    if ord == math.inf:
        return _largest(abs(x), axis)
    if ord == -math.inf:
        return abs(x).min(axis)
    if ord == 0:
        return (x != 0).sum(axis).astype(np.finfo(x.dtype).dtype)
    if ord == 1:
        return abs(x).sum(axis)
    return (abs(x) ** float(ord)).sum(axis) ** (1 / float(ord))


def _of_matrices(x: ndarray, ord: float | str | None) -> ndarray:
    if ord in (None, "fro", "f"):
        return wrap(x._array.norm([-2, -1]))
    if ord == 2:
        return each_member(_spectral_norm, [(x, 2)], [((), np.finfo(x.dtype).dtype)])[0]
    if ord in (-2, "nuc"):
        raise NotImplementedError(f"the matrix norm {ord!r} needs an SVD, which Quadriga lacks")
    if ord not in (1, -1, math.inf, -math.inf):
        raise ValueError(f"invalid norm order {ord!r} for matrices; use 'fro', ±1, ±inf or 2")
    sums = abs(x).sum(-2 if ord in (1, -1) else -1)
    return _largest(sums, -1) if ord in (1, math.inf) else sums.min(-1)


def _spectral_norm(a: ndarray) -> list[ndarray]:
    """From the largest eigenvalue of the smaller Gram matrix, which squaring leaves accurate."""
    scale = _largest(_largest(abs(a), -1), -1)
    if not 0 < float(scale) < math.inf:
        return [scale]
    tall = (a if a.shape[0] >= a.shape[1] else a.T) / scale
    square = eigsh(tall.T.conj() @ tall, k=1, which="LA", return_eigenvectors=False)
    return [qd.sqrt(square[0]) * scale]


def cond(x: ArrayLike, p: float | str | None = None) -> ndarray:
    """The condition number ‖x‖ ‖x⁻¹‖ of a matrix, or of each in a stack, in the norm `p`.

    The default, 2, and its reciprocal, -2, take any shape. A singular matrix gives inf or, after
    rounding errors, about 1 / eps.
    """
    (x,) = inexact(x)
    require_matrices(x)
    rows, cols = x.shape[-2:]
    if rows * cols == 0:
        raise LinAlgError("cond is not defined on empty arrays")
    if p == -2:
        return 1 / cond(x)
    if p in (None, 2):
        p = 2
        if rows != cols:
            x = qr(x if rows > cols else x.mT, "r")
    require_squares(x)
    size = _of_matrices(x, p)
    inverse = lu_solve(lu_of_any(x), qd.eye(x.shape[-1], dtype=x.dtype), check_finite=False)
    is_singular = ~qd.isfinite(inverse).all((-2, -1)) & ~qd.isnan(x).any((-2, -1))
    return qd.where(is_singular, math.inf, size * _of_matrices(inverse, p))
