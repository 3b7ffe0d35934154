"""What each point of a spectrum stands for, and where it lies."""

import operator
from collections.abc import Sequence

from numpy.lib.array_utils import normalize_axis_tuple

from quadriga import _native
from quadriga._array import ArrayLike, asarray, ndarray, wrap

# No array has more bytes.
_LONGEST = 2**60


def fftfreq(n: int, d: float = 1.0) -> ndarray:
    """The frequency of each point of `fft` of `n` samples, `d` apart: [0, 1, …, -1] / (n d)."""
    return wrap(_native.frequencies(_count(n), d, False))


def rfftfreq(n: int, d: float = 1.0) -> ndarray:
    """The same for `rfft`: [0, 1, …, n // 2] / (n d)."""
    return wrap(_native.frequencies(_count(n), d, True))


def fftshift(x: ArrayLike, axes: int | Sequence[int] | None = None) -> ndarray:
    """A copy with frequency 0 moved to the middle of `axes`, by default of all."""
    return _shifted(asarray(x), axes, is_inverse=False)


def ifftshift(x: ArrayLike, axes: int | Sequence[int] | None = None) -> ndarray:
    """The inverse of `fftshift`. They differ for odd lengths."""
    return _shifted(asarray(x), axes, is_inverse=True)


def next_fast_len(target: int, real: bool = False) -> int:
    """The next length with no prime factor above 7, which is quick, real or not, on any worker."""
    if operator.index(target) > _LONGEST:
        raise ValueError(f"a length of {target} is too large for a transform")
    return _native.next_fast_len(_count(target))


def _shifted(x: ndarray, axes: int | Sequence[int] | None, is_inverse: bool) -> ndarray:
    axes = range(x.ndim) if axes is None else normalize_axis_tuple(axes, x.ndim)
    return wrap(_native.shifted(x._array, list(axes), is_inverse))


def _count(n: int) -> int:
    if not hasattr(n, "__index__") or not 0 <= n < 2**63:
        raise ValueError(f"a number of points must be an integer of 0 or more, not {n!r}")
    return operator.index(n)
