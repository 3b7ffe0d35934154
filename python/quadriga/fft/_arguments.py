"""Checks NumPy's and SciPy's arguments, and makes them explicit."""

import operator
from collections.abc import Iterable
from enum import IntEnum
from functools import lru_cache
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.lib.array_utils import normalize_axis_tuple

Axes: TypeAlias = int | Iterable[int] | None

_NORMS = {None: 0, "backward": 0, "ortho": 1, "forward": 2}


class Kind(IntEnum):
    """A transform, by its name along one axis, in the order of the native module's list."""

    FFT = 0
    IFFT = 1
    RFFT = 2
    IRFFT = 3
    HFFT = 4
    IHFFT = 5


FROM_REAL = (Kind.RFFT, Kind.IHFFT)
TO_REAL = (Kind.IRFFT, Kind.HFFT)


class Transform(NamedTuple):
    """Along a halved axis, which is the last of `axes`, the length is that of the real side."""

    kind: int
    axes: tuple[int, ...]
    lengths: tuple[int, ...]
    norm: int


def along_one(n: int | None, axis: int) -> tuple[Axes, Axes]:
    """`s` and `axes`."""
    if n is not None and operator.index(n) < 1:
        raise ValueError(f"invalid number of data points ({n}) specified")
    return n, operator.index(axis)


def resolve(
    kind: Kind, shape: tuple[int, ...], dtype: np.dtype[Any], s: Axes, axes: Axes, norm: str | None
) -> Transform:
    given = None if s is None else _integers(s)
    return _resolve(kind, shape, dtype.kind, given, None if axes is None else _integers(axes), norm)


@lru_cache(256)
def _resolve(
    kind: Kind,
    shape: tuple[int, ...],
    dtype_kind: str,
    given: tuple[int, ...] | None,
    axes: tuple[int, ...] | None,
    norm: str | None,
) -> Transform:
    if norm not in _NORMS:
        raise ValueError(f"invalid norm value {norm!r}; use 'backward', 'ortho' or 'forward'")
    if kind in FROM_REAL and dtype_kind == "c":
        raise TypeError(f"{kind.name.lower()} takes real numbers, not complex ones; use fft")
    every = range(-len(shape if given is None else given), 0)
    axes = normalize_axis_tuple(every if axes is None else axes, len(shape))
    if not axes and kind in FROM_REAL + TO_REAL:
        raise ValueError("at least 1 axis must be transformed")
    lengths = [shape[axis] for axis in axes]
    if given is None:
        if kind in TO_REAL:
            lengths[-1] = 2 * (lengths[-1] - 1)
    elif len(given) == len(axes):
        lengths = [own if n == -1 else n for n, own in zip(given, lengths, strict=True)]
    else:
        raise ValueError(f"s has {len(given)} lengths, but there are {len(axes)} axes")
    if lengths and not 0 < min(lengths) <= max(lengths) < 2**63:
        raise ValueError(f"invalid number of data points ({lengths}) specified")
    return Transform(kind, axes, tuple(lengths), _NORMS[norm])


def _integers(given: int | Iterable[int]) -> tuple[int, ...]:
    if type(given) is int:
        return (given,)
    return tuple(map(operator.index, given if isinstance(given, Iterable) else [given]))
