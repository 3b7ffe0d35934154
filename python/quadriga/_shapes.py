"""The same elements in other shapes. These are views wherever NumPy's are."""

import operator
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_index, normalize_axis_tuple

from quadriga._array import ArrayLike, Shape, asarray, ndarray, view

_LONGEST = np.iinfo(np.intp).max


def integers(given: Any) -> tuple[int, ...]:  # noqa: ANN401
    """One integer or several, as a tuple."""
    try:
        numbers = (operator.index(given),)
    except TypeError:
        if not np.iterable(given):
            raise
        return tuple(number for each in given for number in integers(operator.index(each)))
    if abs(numbers[0]) > _LONGEST:
        raise ValueError(f"{numbers[0]} is too large for a length")
    return numbers


def lengths(shape: Shape) -> tuple[int, ...]:
    """The shape of a new array."""
    given = integers(shape)
    if any(length < 0 for length in given):
        raise ValueError("negative dimensions are not allowed")
    return given


def is_fortran(order: str) -> bool:
    if order not in ("C", "F"):
        raise ValueError(f"order must be 'C' or 'F', not {order!r}")
    return order == "F"


def shape(a: ArrayLike) -> tuple[int, ...]:
    """The length of each axis."""
    return a.shape if isinstance(a, ndarray) else np.shape(a)


def ndim(a: ArrayLike) -> int:
    """The number of axes."""
    return len(shape(a))


def size(a: ArrayLike, axis: int | None = None) -> int:
    """The number of elements, or the length of one axis."""
    return int(np.prod(shape(a))) if axis is None else shape(a)[axis]


def reshape(a: ArrayLike, /, shape: Shape, order: str = "C") -> ndarray:
    """The elements in the same order with other lengths, of which one may be -1 for the rest."""
    x, given = asarray(a)._array, integers(shape)
    return view(
        x.transposed().reshape(given[::-1]).transposed() if is_fortran(order) else x.reshape(given)
    )


def ravel(a: ArrayLike, order: str = "C") -> ndarray:
    """The elements along one axis: a view if they are adjacent and in order, and else a copy."""
    x = (asarray(a).T if is_fortran(order) else asarray(a))._array
    return view((x if x.is_contiguous else x.cast(x.code)).reshape([-1]))


def transpose(a: ArrayLike, axes: Sequence[int] | None = None) -> ndarray:
    """A view with the axes in this order, or else in reverse."""
    x = asarray(a)
    return x.T if axes is None else view(x._array.permuted(normalize_axis_tuple(axes, x.ndim)))


permute_dims = transpose


def swapaxes(a: ArrayLike, axis1: int, axis2: int) -> ndarray:
    """A view with two axes exchanged."""
    x = asarray(a)
    order = list(range(x.ndim))
    i, j = normalize_axis_index(axis1, x.ndim), normalize_axis_index(axis2, x.ndim)
    order[i], order[j] = j, i
    return view(x._array.permuted(order))


def matrix_transpose(x: ArrayLike, /) -> ndarray:
    """A view with the last two axes exchanged."""
    return swapaxes(x, -2, -1)


def moveaxis(
    a: ArrayLike, source: int | Sequence[int], destination: int | Sequence[int]
) -> ndarray:
    """A view with some axes at other places, and the rest in their order."""
    x = asarray(a)
    moved, places = (normalize_axis_tuple(axes, x.ndim) for axes in (source, destination))
    if len(moved) != len(places):
        raise ValueError("`source` and `destination` must name as many axes")
    order = [axis for axis in range(x.ndim) if axis not in moved]
    for place, axis in sorted(zip(places, moved, strict=True)):
        order.insert(place, axis)
    return view(x._array.permuted(order))


def expand_dims(a: ArrayLike, axis: int | Sequence[int]) -> ndarray:
    """A view with new axes of length 1 at these places."""
    x, given = asarray(a), integers(axis)
    rank = x.ndim + len(given)
    added = normalize_axis_tuple(given, rank)
    return x[(*(None if at in added else slice(None) for at in range(rank)), ...)]


def squeeze(a: ArrayLike, axis: int | Sequence[int] | None = None) -> ndarray:
    """A view without these axes, or without any, of length 1."""
    x = asarray(a)
    ones = [at for at, length in enumerate(x.shape) if length == 1]
    gone = ones if axis is None else normalize_axis_tuple(axis, x.ndim)
    if not set(gone) <= set(ones):
        raise ValueError(f"cannot squeeze out axes {gone} of an array of shape {x.shape}")
    return x[(*(0 if at in gone else slice(None) for at in range(x.ndim)), ...)]


def broadcast_to(array: ArrayLike, shape: Shape) -> ndarray:
    """A read-only view that repeats the elements to fill `shape`."""
    return view(asarray(array)._array.broadcast(lengths(shape)).read_only())


def flip(m: ArrayLike, axis: int | Sequence[int] | None = None) -> ndarray:
    """A view with these axes, or all, running backwards."""
    x = asarray(m)
    axes = range(x.ndim) if axis is None else normalize_axis_tuple(axis, x.ndim)
    return x[tuple(slice(None, None, -1 if at in axes else 1) for at in range(x.ndim))]


def diagonal(a: ArrayLike, offset: int = 0, axis1: int = 0, axis2: int = 1) -> ndarray:
    """A read-only view of the diagonal that lies `offset` above the main one, as the last axis."""
    return view(moveaxis(a, (axis1, axis2), (-2, -1))._array.diagonal(offset).read_only())
