"""Indices that are arrays: reading by integers, and assigning by a mask."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING, Any

import numpy as np

import quadriga as qd

if TYPE_CHECKING:
    from quadriga._array import ArrayLike


def has_ellipsis(key: tuple[object, ...]) -> bool:
    return any(item is Ellipsis for item in key)


def _is_array(item: object) -> bool:
    """Beside an array, an integer counts as one."""
    return not (item is None or item is Ellipsis or isinstance(item, slice))


def as_indices(item: Any) -> qd.ndarray:  # noqa: ANN401
    """An array of integers or a mask."""
    given = item if isinstance(item, qd.ndarray) else np.asarray(item)
    if given.dtype.kind == "b":
        return qd.asarray(given)
    if given.dtype.kind not in "iu" and (given.size or given is item):
        raise IndexError(
            "only integers, slices (`:`), ellipsis (`...`), None and integer or boolean arrays "
            "are valid indices"
        )
    return qd.asarray(given, None if isinstance(given, qd.ndarray) else np.int64)


def gather(x: qd.ndarray, key: tuple[object, ...]) -> qd.ndarray:
    """`x[key]`, where some of `key` is not a basic index."""
    places = [place for place, item in enumerate(key) if _is_array(item)]
    indices = [as_indices(key[place]) for place in places]
    if any(index.dtype.kind == "b" for index in indices):
        raise IndexError(
            "Quadriga cannot read by a mask, as the result's shape would depend on the values; "
            "use where(mask, x, y), or numpy.asarray(x)[numpy.asarray(mask)]"
        )
    sliced = x[tuple(slice(None) if _is_array(item) else item for item in key)]
    in_ellipsis = sliced.ndim - len(key)
    axes = [place + (in_ellipsis if has_ellipsis(key[:place]) else 0) for place in places]
    if len(axes) == 1:
        return qd.take(sliced, indices[0], axes[0])

    # The indexed axes become one. They stay in place if they are neighbours, and else come first.
    try:
        np.broadcast_shapes(*(index.shape for index in indices))
    except ValueError as error:
        raise IndexError(f"the indices cannot be broadcast together: {error}") from None
    lengths = [sliced.shape[axis] for axis in axes]
    merged = qd.zeros((), np.int64)
    for length, index in zip(lengths, indices, strict=True):
        merged = merged * length + qd.take(qd.arange(length), index)
    first = axes[0] if places[-1] - places[0] == len(places) - 1 else 0
    moved = qd.moveaxis(sliced, axes, range(first, first + len(axes)))
    shape = (*moved.shape[:first], math.prod(lengths), *moved.shape[first + len(axes) :])
    return qd.take(moved.reshape(shape), merged, first)


def assign_where(x: qd.ndarray, key: tuple[object, ...], value: ArrayLike) -> None:
    """`x[key] = value`, where some of `key` is not a basic index."""
    indices = [as_indices(item) for item in key if _is_array(item)]
    mask, source = indices[0], qd.asarray(value, x.dtype)
    if len(key) > 1 or mask.dtype.kind != "b" or source.ndim:
        raise IndexError(
            "Quadriga assigns to slices, and one number by a mask alone as in x[x < 0] = 0; "
            "for more, write x[...] = where(mask, new, x)"
        )
    if mask.shape != x.shape[: mask.ndim]:
        raise IndexError(f"a mask of shape {mask.shape} does not match the shape {x.shape}")
    x[...] = qd.where(mask.reshape(mask.shape + (1,) * (x.ndim - mask.ndim)), source, x)
