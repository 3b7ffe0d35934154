"""The backend of `scipy.fft`. It transforms from NumPy's memory into NumPy's, and copies nothing.

Whatever it declines, wrong arguments included, SciPy does or refuses in its own way.
"""

import math
import os
import sys
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from quadriga import _native
from quadriga._array import ndarray
from quadriga._dtypes import code_of
from quadriga._inexact import inexact_dtype
from quadriga.fft._arguments import FROM_REAL, TO_REAL, Axes, Kind, Transform, along_one, resolve
from quadriga.fft._transforms import transform

# Each of SciPy's threads finishes fewer points before sleeping cores have done their shares.
# Real points count half, since SciPy does half the work for them.
FEWEST_POINTS = 2**19

# A forked child has none of the runtime's threads.
_PROCESS = os.getpid()


class _Call(NamedTuple):
    x: Any
    s: Axes
    axes: Axes
    norm: str | None
    workers: int | None
    plan: object


def _along_one(
    x: object,
    n: int | None = None,
    axis: int = -1,
    norm: str | None = None,
    overwrite_x: bool = False,
    workers: int | None = None,
    *,
    plan: object = None,
) -> _Call:
    return _Call(x, *along_one(n, axis), norm, workers, plan)


def _along_several(default: Axes) -> Callable[..., _Call]:
    def bind(
        x: object,
        s: Axes = None,
        axes: Axes = default,
        norm: str | None = None,
        overwrite_x: bool = False,
        workers: int | None = None,
        *,
        plan: object = None,
    ) -> _Call:
        return _Call(x, s, axes, norm, workers, plan)

    return bind


_FORMS = {"": _along_one, "2": _along_several((-2, -1)), "n": _along_several(None)}
_METHODS = {
    kind.name.lower() + form: (kind, bind) for kind in Kind for form, bind in _FORMS.items()
}


def call(method: Callable[..., object], args: tuple[Any, ...], kwargs: dict[str, Any]) -> object:
    """What SciPy's `method` would give, or NotImplemented."""
    if method.__name__ not in _METHODS:
        return NotImplemented
    kind, bind = _METHODS[method.__name__]
    try:
        x, s, axes, norm, workers, plan = bind(*args, **kwargs)
        if isinstance(s, Iterator) or isinstance(axes, Iterator):
            # Reading one would leave it empty for SciPy.
            return NotImplemented
        is_ours = isinstance(x, ndarray)
        if not is_ours and (not isinstance(x, np.ndarray) or _is_small(x, s)):
            return NotImplemented
        dtype = inexact_dtype(x.dtype)
        resolved = resolve(kind, x.shape, dtype, s, axes, norm)
        if plan is not None or not _are_workers(workers) or os.getpid() != _PROCESS:
            return NotImplemented
    except (TypeError, ValueError):
        return NotImplemented
    if is_ours:
        return np.asarray(transform(kind, x, resolved.lengths, resolved.axes, norm))
    shape = list(x.shape)
    for axis, length in zip(resolved.axes, resolved.lengths, strict=True):
        shape[axis] = length
    is_real = dtype.kind == "f" or kind in TO_REAL
    if not (x.size and resolved.axes):
        return NotImplemented
    points = math.prod(shape)
    threads = min(_threads_of_scipy(workers), points // max(resolved.lengths))
    if points < FEWEST_POINTS * threads * (2 if is_real else 1) or _is_matched_by(threads):
        return NotImplemented
    return _on_host(x, dtype, resolved, shape)


def _is_small(x: NDArray[Any], s: Axes) -> bool:
    """Spares most small calls the rest of the checks."""
    if s is None:
        return x.size < FEWEST_POINTS
    return isinstance(s, int) and x.ndim == 1 and 0 < s < FEWEST_POINTS


def _threads_of_scipy(workers: int | None) -> int:
    count: int = sys.modules["scipy.fft"].get_workers() if workers is None else workers
    return count if count > 0 else (os.cpu_count() or 1) + 1 + count


def _is_matched_by(threads: int) -> bool:
    """The gain is from sharing the work: core for core, SciPy is about as fast."""
    return 0 < sum(kind == "cpu" for _, kind, _ in _native.workers()) < 2 * threads


def _are_workers(workers: int | None) -> bool:
    return workers is None or workers > 0 or -(os.cpu_count() or 1) <= workers < 0


def _on_host(
    x: NDArray[Any], dtype: np.dtype[Any], resolved: Transform, shape: list[int]
) -> NDArray[Any]:
    """`shape` is that of the real side, or of both."""
    x = np.asarray(x, dtype)
    if not x.flags.aligned or any(stride % x.itemsize for stride in x.strides):
        x = x.copy()
    if resolved.kind in FROM_REAL:
        shape[resolved.axes[-1]] = resolved.lengths[-1] // 2 + 1
    letter = dtype.char.lower() if resolved.kind in TO_REAL else dtype.char.upper()
    result = np.empty(shape, letter)
    _native.transform_on_host(x, code_of(dtype), resolved, result)
    return result
