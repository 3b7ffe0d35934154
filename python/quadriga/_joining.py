"""New arrays that are put together from the elements of others."""

import operator
from collections.abc import Sequence

import numpy as np
from numpy.lib.array_utils import normalize_axis_index, normalize_axis_tuple
from numpy.typing import DTypeLike

from quadriga import _native
from quadriga._array import ArrayLike, asarray, astype, deliver_exactly, ndarray, wrap
from quadriga._creation import arange, copy, zeros
from quadriga._indexing import as_indices
from quadriga._logic import result_type, where
from quadriga._shapes import broadcast_to, diagonal, expand_dims, integers, ravel


def _along(axis: int, part: slice) -> tuple[slice, ...]:
    return (*(slice(None),) * axis, part)


def concatenate(
    arrays: Sequence[ArrayLike] | ndarray,
    /,
    axis: int | None = 0,
    out: ndarray | None = None,
    *,
    dtype: DTypeLike | None = None,
) -> ndarray:
    """The arrays one after another along an axis that they have, or else flattened."""
    parts = [ravel(each) if axis is None else asarray(each) for each in arrays]
    if not parts:
        raise ValueError("need at least one array to concatenate")
    if dtype is not None and not all(np.can_cast(x.dtype, dtype, "same_kind") for x in parts):
        raise TypeError(f"cannot cast the arrays to {np.dtype(dtype)} with the rule 'same_kind'")
    dtype = result_type(*parts) if dtype is None else dtype
    first, *others = (asarray(part, dtype)._array for part in parts)
    joined = _native.concatenate(first, others, normalize_axis_index(axis or 0, first.ndim))
    return deliver_exactly(wrap(joined), out)


concat = concatenate


def stack(
    arrays: Sequence[ArrayLike] | ndarray,
    axis: int = 0,
    out: ndarray | None = None,
    *,
    dtype: DTypeLike | None = None,
) -> ndarray:
    """Arrays of one shape, one after another along a new axis."""
    return concatenate([expand_dims(each, axis) for each in arrays], axis, out, dtype=dtype)


def _with_axes(a: ArrayLike, least: int) -> ndarray:
    x = asarray(a)
    return x[(*(None,) * (least - x.ndim), ...)]


def vstack(tup: Sequence[ArrayLike], *, dtype: DTypeLike | None = None) -> ndarray:
    """The arrays one below another. A vector counts as a row."""
    return concatenate([_with_axes(each, 2) for each in tup], dtype=dtype)


def hstack(tup: Sequence[ArrayLike], *, dtype: DTypeLike | None = None) -> ndarray:
    """The arrays side by side: along the second axis, or the only one."""
    parts = [_with_axes(each, 1) for each in tup]
    return concatenate(parts, 1 if parts and parts[0].ndim > 1 else 0, dtype=dtype)


def take(
    a: ArrayLike, indices: ArrayLike, axis: int | None = None, out: ndarray | None = None
) -> ndarray:
    """The elements at `indices` along `axis`, or in order. It waits to check the indices."""
    x = ravel(a) if axis is None else asarray(a)
    taken = x._array.take(as_indices(indices)._array, normalize_axis_index(axis or 0, x.ndim))
    return deliver_exactly(wrap(taken), out)


def roll(
    a: ArrayLike, shift: int | Sequence[int], axis: int | Sequence[int] | None = None
) -> ndarray:
    """The elements moved up along some axes, or in order. The last come round to the front."""
    x = asarray(a)
    if axis is None:
        return roll(ravel(x), shift, 0).reshape(x.shape)
    axes, x = normalize_axis_tuple(axis, x.ndim, allow_duplicate=True), copy(x)
    for by, at in np.broadcast(integers(shift), axes):
        cut = -int(by) % (x.shape[at] or 1)
        x = concatenate([x[_along(at, slice(cut, None))], x[_along(at, slice(cut))]], at)
    return x


def diff(a: ArrayLike, n: int = 1, axis: int = -1) -> ndarray:
    """The differences between neighbours along `axis`, taken `n` times."""
    x = asarray(a)
    if n < 0:
        raise ValueError(f"order must be non-negative but got {n}")
    for _ in range(n):
        axis = normalize_axis_index(axis, x.ndim)
        later, earlier = x[_along(axis, slice(1, None))], x[_along(axis, slice(-1))]
        x = later != earlier if x.dtype.kind == "b" else later - earlier
    return x


def meshgrid(
    *xi: ArrayLike, copy: bool = True, sparse: bool = False, indexing: str = "xy"
) -> tuple[ndarray, ...]:
    """Each coordinate of the points of a grid. They take no memory until they must."""
    if indexing not in ("xy", "ij"):
        raise ValueError("Valid values for `indexing` are 'xy' and 'ij'.")
    axes = list(range(len(xi)))
    if indexing == "xy":
        axes[:2] = axes[1::-1]
    lines = [
        ravel(x).reshape([-1 if at == axis else 1 for at in range(len(xi))])
        for x, axis in zip(xi, axes, strict=True)
    ]
    if not sparse:
        shape = np.broadcast_shapes(*(line.shape for line in lines))
        lines = [broadcast_to(line, shape) for line in lines]
    return tuple(astype(line, line.dtype, copy=copy) for line in lines)


def _is_on_or_below(x: ndarray, k: int) -> ndarray:
    if not x.ndim:
        raise TypeError("an array of no axes has no triangle")
    rows, cols = x.shape[-2:] if x.ndim > 1 else x.shape * 2
    return arange(cols) - arange(rows)[:, None] <= operator.index(k)


def tril(m: ArrayLike, k: int = 0) -> ndarray:
    """A copy with zeros above the diagonal that lies `k` above the main one."""
    x = asarray(m)
    return where(_is_on_or_below(x, k), x, False)


def triu(m: ArrayLike, k: int = 0) -> ndarray:
    """A copy with zeros below the diagonal that lies `k` above the main one."""
    x = asarray(m)
    return where(_is_on_or_below(x, k - 1), False, x)


def diag(v: ArrayLike, k: int = 0) -> ndarray:
    """A matrix's diagonal that lies `k` above the main one, or a matrix with a vector there."""
    x = asarray(v)
    if x.ndim == 2:
        return diagonal(x, k)
    if x.ndim != 1:
        raise ValueError("Input must be 1- or 2-d.")
    matrix = zeros((len(x) + abs(k),) * 2, x.dtype)
    matrix._array.diagonal(k).assign(x._array)
    return matrix
