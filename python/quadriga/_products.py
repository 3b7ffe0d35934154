"""Products of vectors, matrices and stacks of them."""

import math
import operator
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_tuple
from numpy.typing import DTypeLike

from quadriga._array import (
    ArrayLike,
    any_array,
    asarray,
    astype,
    deliver,
    deliver_exactly,
    ndarray,
    wrap,
)
from quadriga._dtypes import BOOL, DTYPES
from quadriga._elementwise import multiply
from quadriga._reductions import sum
from quadriga._shapes import diagonal, ravel, transpose
from quadriga._ufunc import common_code


def matmul(x1: ArrayLike, x2: ArrayLike, /, out: ndarray | None = None) -> ndarray:
    """The matrix product `x1 @ x2`. Axes before the last two are stacks, and broadcast.

    Scalar factors, transposes and an added matrix, as in `2 * a.T @ a + c`, join the product.
    """
    x1, x2 = any_array(x1), any_array(x2)
    code = common_code(x1.dtype, x2.dtype)
    dtype = np.dtype(np.int64) if code == BOOL else DTYPES[code]
    product = wrap(asarray(x1, dtype)._array.matmul(asarray(x2, dtype)._array))
    if isinstance(out, ndarray) and out.ndim and product.shape[-1:] != out.shape[-1:]:
        raise ValueError(f"a product of shape {product.shape} does not fit the shape {out.shape}")
    return deliver(astype(product, np.bool_) if code == BOOL else product, out)


def tensordot(a: ArrayLike, b: ArrayLike, axes: int | Sequence[Any] = 2) -> ndarray:
    """Sums of products over the last `axes` axes of `a` and the first of `b`, or over two lists."""
    x, y = asarray(a), asarray(b)
    if not isinstance(axes, Sequence):
        axes = range(-operator.index(axes), 0), range(axes)
    left, right = (normalize_axis_tuple(each, z.ndim) for each, z in zip(axes, (x, y), strict=True))
    inner = [x.shape[axis] for axis in left]
    if inner != [y.shape[axis] for axis in right]:
        raise ValueError(f"shapes {x.shape} and {y.shape} differ along axes {left} and {right}")
    x = transpose(x, [*(axis for axis in range(x.ndim) if axis not in left), *left])
    y = transpose(y, [*right, *(axis for axis in range(y.ndim) if axis not in right)])
    rows, depth, cols = x.shape[: x.ndim - len(inner)], math.prod(inner), y.shape[len(inner) :]
    product = matmul(x.reshape(math.prod(rows), depth), y.reshape(depth, math.prod(cols)))
    return product.reshape(rows + cols)


def dot(a: ArrayLike, b: ArrayLike, out: ndarray | None = None) -> ndarray:
    """Sums of products over the last axis of `a` and the last but one of `b`, or its only one."""
    x, y = asarray(a), asarray(b)
    if not x.ndim or not y.ndim:
        return deliver_exactly(multiply(x, y), out)
    return deliver_exactly(matmul(x, y) if y.ndim <= 2 else tensordot(x, y, (-1, -2)), out)


def inner(a: ArrayLike, b: ArrayLike, /) -> ndarray:
    """Sums of products over the last axes."""
    x, y = asarray(a), asarray(b)
    return dot(x, y.mT if x.ndim and y.ndim > 1 else y)


def vdot(a: ArrayLike, b: ArrayLike, /) -> ndarray:
    """The sum of `conj(a) * b` over all the elements."""
    return matmul(ravel(a).conj(), ravel(b))


def outer(a: ArrayLike, b: ArrayLike, out: ndarray | None = None) -> ndarray:
    """The matrix of the products of each element of `a` with each of `b`."""
    return multiply(ravel(a)[:, None], ravel(b), out)


def trace(
    a: ArrayLike,
    offset: int = 0,
    axis1: int = 0,
    axis2: int = 1,
    dtype: DTypeLike | None = None,
    out: ndarray | None = None,
) -> ndarray:
    """The sum along a diagonal."""
    return sum(diagonal(a, offset, axis1, axis2), -1, dtype, out)
