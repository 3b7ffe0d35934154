"""Reductions and scans. Sums and products have the same bits on every worker."""

import builtins
import math
import operator
from typing import TypeAlias

import numpy as np
from numpy.lib.array_utils import normalize_axis_index, normalize_axis_tuple
from numpy.typing import DTypeLike

from quadriga._array import ArrayLike, asarray, astype, deliver_exactly, ndarray, wrap
from quadriga._elementwise import divide, part, sqrt, square

Axes: TypeAlias = int | tuple[int, ...] | None

# Booleans add as `or` and multiply as `and`.
_ON_BOOLS = {"sum": "max", "prod": "min"}


def _axes(x: ndarray, axis: Axes) -> tuple[int, ...]:
    return tuple(range(x.ndim)) if axis is None else normalize_axis_tuple(axis, x.ndim)


def _terms(x: ndarray, axis: Axes) -> int:
    return math.prod(x.shape[axis] for axis in _axes(x, axis))


def _reduce(name: str, x: ndarray, axis: Axes, keepdims: bool) -> ndarray:
    axes = _axes(x, axis)
    result = x._array.reduce(name, axes)
    if keepdims:
        result = result.reshape([1 if at in axes else n for at, n in enumerate(x.shape)])
    return wrap(result)


def _for_accumulating(
    name: str, a: ArrayLike, dtype: DTypeLike | None, out: ndarray | None
) -> tuple[str, ndarray]:
    """The native reduction, and `a` in the type of its sum, which widens small integers."""
    x = asarray(a, dtype)
    if dtype is None and isinstance(out, ndarray) and out.dtype.kind in "fc":
        x = asarray(x, np.result_type(x.dtype, out.dtype))
    elif dtype is None and x.dtype.kind in "biu":
        x = asarray(x, np.uint64 if x.dtype.kind == "u" else np.int64)
    return _ON_BOOLS[name] if x.dtype.kind == "b" else name, x


def _extreme(name: str, a: ArrayLike, axis: Axes, keepdims: bool) -> ndarray:
    x = asarray(a)
    if x.dtype.kind == "c":
        raise TypeError(f"Quadriga has no {name} of {x.dtype}; take that of abs(x) or x.real")
    if not _terms(x, axis):
        raise ValueError(f"cannot take the {name} of no elements: the shape is {x.shape}")
    return _reduce(name, x, axis, keepdims)


def sum(
    a: ArrayLike,
    axis: Axes = None,
    dtype: DTypeLike | None = None,
    out: ndarray | None = None,
    keepdims: bool = False,
) -> ndarray:
    """The sum along some axes or all, added pairwise."""
    return deliver_exactly(_reduce(*_for_accumulating("sum", a, dtype, out), axis, keepdims), out)


def prod(
    a: ArrayLike,
    axis: Axes = None,
    dtype: DTypeLike | None = None,
    out: ndarray | None = None,
    keepdims: bool = False,
) -> ndarray:
    """The product along some axes or all."""
    return deliver_exactly(_reduce(*_for_accumulating("prod", a, dtype, out), axis, keepdims), out)


def min(
    a: ArrayLike, axis: Axes = None, out: ndarray | None = None, keepdims: bool = False
) -> ndarray:
    """The least element along some axes or all; NaN if any is."""
    return deliver_exactly(_extreme("min", a, axis, keepdims), out)


def max(
    a: ArrayLike, axis: Axes = None, out: ndarray | None = None, keepdims: bool = False
) -> ndarray:
    """The greatest element along some axes or all; NaN if any is."""
    return deliver_exactly(_extreme("max", a, axis, keepdims), out)


amin, amax = min, max


def argmin(
    a: ArrayLike, axis: int | None = None, out: ndarray | None = None, *, keepdims: bool = False
) -> ndarray:
    """The index of the first NaN, or else of the first least element."""
    axis = None if axis is None else operator.index(axis)
    return deliver_exactly(_extreme("argmin", a, axis, keepdims), out)


def argmax(
    a: ArrayLike, axis: int | None = None, out: ndarray | None = None, *, keepdims: bool = False
) -> ndarray:
    """The index of the first NaN, or else of the first greatest element."""
    axis = None if axis is None else operator.index(axis)
    return deliver_exactly(_extreme("argmax", a, axis, keepdims), out)


def any(
    a: ArrayLike, axis: Axes = None, out: ndarray | None = None, keepdims: bool = False
) -> ndarray:
    """Whether any element is not zero."""
    return sum(a, axis, np.bool_, out, keepdims)


def all(
    a: ArrayLike, axis: Axes = None, out: ndarray | None = None, keepdims: bool = False
) -> ndarray:
    """Whether no element is zero."""
    return prod(a, axis, np.bool_, out, keepdims)


def count_nonzero(a: ArrayLike, axis: Axes = None, *, keepdims: bool = False) -> ndarray:
    """How many elements are not zero."""
    return sum(asarray(a, np.bool_), axis, keepdims=keepdims)


def mean(
    a: ArrayLike,
    axis: Axes = None,
    dtype: DTypeLike | None = None,
    out: ndarray | None = None,
    keepdims: bool = False,
) -> ndarray:
    """The mean along some axes or all; NaN of no elements."""
    x = asarray(a)
    total = sum(
        x, axis, np.float64 if dtype is None and x.dtype.kind in "biu" else dtype, None, keepdims
    )
    return deliver_exactly(astype(divide(total, _terms(x, axis)), total.dtype, copy=False), out)


def var(
    a: ArrayLike,
    axis: Axes = None,
    dtype: DTypeLike | None = None,
    out: ndarray | None = None,
    ddof: float = 0,
    keepdims: bool = False,
) -> ndarray:
    """The variance: the sum of squared distances from the mean over their number less `ddof`."""
    x = asarray(a)
    distance = x - mean(x, axis, dtype, keepdims=True)
    if distance.dtype.kind == "c":
        squares = square(part("Real", distance)) + square(part("Imag", distance))
    else:
        squares = square(distance)
    total = sum(squares, axis, dtype, keepdims=keepdims)
    return deliver_exactly(divide(total, builtins.max(_terms(x, axis) - float(ddof), 0.0)), out)


def std(
    a: ArrayLike,
    axis: Axes = None,
    dtype: DTypeLike | None = None,
    out: ndarray | None = None,
    ddof: float = 0,
    keepdims: bool = False,
) -> ndarray:
    """The standard deviation, the square root of `var`."""
    return deliver_exactly(sqrt(var(a, axis, dtype, None, ddof, keepdims)), out)


def _scan(name: str, x: ndarray, axis: int | None) -> ndarray:
    x = x.reshape(-1) if axis is None or not x.ndim else x
    return wrap(x._array.scan(name, normalize_axis_index(axis or 0, x.ndim)))


def cumsum(
    a: ArrayLike,
    axis: int | None = None,
    dtype: DTypeLike | None = None,
    out: ndarray | None = None,
) -> ndarray:
    """The running sum along `axis`, or along all the elements in order."""
    return deliver_exactly(_scan(*_for_accumulating("sum", a, dtype, out), axis), out)


def cumprod(
    a: ArrayLike,
    axis: int | None = None,
    dtype: DTypeLike | None = None,
    out: ndarray | None = None,
) -> ndarray:
    """The running product along `axis`, or along all the elements in order."""
    return deliver_exactly(_scan(*_for_accumulating("prod", a, dtype, out), axis), out)
