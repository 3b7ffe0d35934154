"""New arrays. Those that follow a rule are formulas, and take no memory until they must."""

import math
import operator
from typing import Any, Literal, overload

import numpy as np
from numpy.typing import DTypeLike

from quadriga import _native
from quadriga._array import ArrayLike, Shape, any_array, asarray, astype, ndarray, view, wrap
from quadriga._dtypes import DTYPES, code_of
from quadriga._elementwise import add, floor, multiply
from quadriga._logic import result_type, where
from quadriga._shapes import is_fortran, lengths


def full(
    shape: Shape, fill_value: ArrayLike, dtype: DTypeLike | None = None, order: str = "C"
) -> ndarray:
    """An array with `fill_value` everywhere, in its type unless another is given."""
    given, step = lengths(shape), -1 if is_fortran(order) else 1
    if isinstance(fill_value, ndarray) or np.ndim(fill_value):
        source = asarray(fill_value, dtype)._array.broadcast(given)
        filled = (source.transposed() if step < 0 else source).cast(source.code)
    else:
        value = np.full((), fill_value, dtype)
        filled = _native.full(given[::step], value.item(), code_of(value.dtype))
    return view(filled.transposed() if step < 0 else filled)


def zeros(shape: Shape, dtype: DTypeLike | None = None, order: str = "C") -> ndarray:
    """An array of zeros, by default of float64."""
    return full(shape, 0, DTYPES[code_of(dtype)], order)


def ones(shape: Shape, dtype: DTypeLike | None = None, order: str = "C") -> ndarray:
    """An array of ones, by default of float64."""
    return full(shape, 1, DTYPES[code_of(dtype)], order)


def empty(shape: Shape, dtype: DTypeLike | None = None, order: str = "C") -> ndarray:
    """An array to be overwritten, by default of float64."""
    return zeros(shape, dtype, order)


def full_like(
    a: ArrayLike,
    fill_value: ArrayLike,
    dtype: DTypeLike | None = None,
    *,
    shape: Shape | None = None,
) -> ndarray:
    """`full`, with the shape and type of `a` unless others are given."""
    x = any_array(a)
    return full(
        x.shape if shape is None else shape, fill_value, x.dtype if dtype is None else dtype
    )


def zeros_like(
    a: ArrayLike, dtype: DTypeLike | None = None, *, shape: Shape | None = None
) -> ndarray:
    """`zeros`, with the shape and type of `a` unless others are given."""
    return full_like(a, 0, dtype, shape=shape)


def ones_like(
    a: ArrayLike, dtype: DTypeLike | None = None, *, shape: Shape | None = None
) -> ndarray:
    """`ones`, with the shape and type of `a` unless others are given."""
    return full_like(a, 1, dtype, shape=shape)


def empty_like(
    prototype: ArrayLike, /, dtype: DTypeLike | None = None, *, shape: Shape | None = None
) -> ndarray:
    """`empty`, with the shape and type of `prototype` unless others are given."""
    return zeros_like(prototype, dtype, shape=shape)


def copy(a: ArrayLike) -> ndarray:
    """An array of its own in row-major order. Nothing is copied until it must be."""
    return asarray(a, copy=True)


def ascontiguousarray(a: ArrayLike, dtype: DTypeLike | None = None) -> ndarray:
    """`a` if its elements are adjacent and in row-major order, and otherwise a copy."""
    x = asarray(a, dtype)
    return (x if x._array.is_contiguous else copy(x)) if x.ndim else x[None]


def from_dlpack(x: Any, /) -> ndarray:  # noqa: ANN401
    """A copy of another library's array, which lies in the host's memory."""
    return asarray(np.from_dlpack(x))


def _number(x: ArrayLike) -> Any:  # noqa: ANN401
    """A Python or NumPy scalar."""
    if type(x) in (int, float, complex):
        return x
    if np.ndim(x):
        raise TypeError(f"a number is needed here, not an array of shape {np.shape(x)}")
    return np.asarray(x)[()]


def _positions(count: int) -> ndarray:
    return view(_native.positions(lengths(count)[0]))


def arange(
    start: ArrayLike,
    stop: ArrayLike | None = None,
    step: ArrayLike | None = None,
    dtype: DTypeLike | None = None,
) -> ndarray:
    """`start`, `start + step` and so on, short of `stop`. One argument alone is `stop`."""
    first, end = (0, _number(start)) if stop is None else (_number(start), _number(stop))
    stride = 1 if step is None else _number(step)
    if dtype is None:
        dtype = np.result_type(np.int64, *(np.asarray(x).dtype for x in (first, end, stride)))
    first, end, stride = (
        x.item() if isinstance(x, np.generic) else x for x in (first, end, stride)
    )
    steps = (end - first) / stride
    if not math.isfinite(steps):
        raise ValueError(f"cannot count from {first} to {end} in steps of {stride}")
    count = max(math.ceil(steps), 0)
    # As in NumPy, the first two elements are converted, and the rest follow from them.
    two = np.array([first, first + stride][:count] + [0] * (2 - count), DTYPES[code_of(dtype)])
    return add(multiply(astype(_positions(count), dtype), np.diff(two)[0]), two[0])


@overload
def linspace(
    start: ArrayLike,
    stop: ArrayLike,
    num: int = 50,
    endpoint: bool = True,
    retstep: Literal[False] = False,
    dtype: DTypeLike | None = None,
) -> ndarray: ...
@overload
def linspace(
    start: ArrayLike,
    stop: ArrayLike,
    num: int = 50,
    endpoint: bool = True,
    *,
    retstep: Literal[True],
    dtype: DTypeLike | None = None,
) -> tuple[ndarray, Any]: ...
def linspace(
    start: ArrayLike,
    stop: ArrayLike,
    num: int = 50,
    endpoint: bool = True,
    retstep: bool = False,
    dtype: DTypeLike | None = None,
) -> ndarray | tuple[ndarray, Any]:
    """`num` evenly spaced numbers between two numbers. `retstep` also gives the step."""
    index, ends = _positions(num), (_number(start), _number(stop))
    working = result_type(*ends, 1.0)
    first, last = np.array(ends, working)
    gaps = num - 1 if endpoint else num
    step = (last - first) / gaps if gaps > 0 else math.nan
    spaced = astype(index, working) * (step if gaps > 0 else last - first) + first
    if endpoint and num > 1:
        spaced = where(index == gaps, last, spaced)
    if dtype is not None:
        spaced = asarray(floor(spaced) if np.dtype(dtype).kind in "iu" else spaced, dtype)
    return (spaced, step) if retstep else spaced


def eye(N: int, M: int | None = None, k: int = 0, dtype: DTypeLike | None = None) -> ndarray:
    """A matrix with ones on the diagonal that lies `k` above the main one, and zeros elsewhere."""
    rows, cols = _positions(N), _positions(N if M is None else M)
    return wrap((cols - rows[:, None] == operator.index(k))._array.cast(code_of(dtype)))


def identity(n: int, dtype: DTypeLike | None = None) -> ndarray:
    """The identity matrix."""
    return eye(n, dtype=dtype)
