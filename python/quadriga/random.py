"""Random arrays that are made where they are used, and are the same on every worker.

The names are NumPy's, but a seed does not give NumPy's numbers.
"""

import operator as _operator

import numpy as _np
from numpy.typing import DTypeLike as _DTypeLike

from quadriga import _array, _dtypes, _native, _shapes

__all__ = ["Generator", "default_rng"]


class Generator:
    """A source of random arrays. Get one from `default_rng`."""

    def __init__(self, seed: int | None = None) -> None:
        self._seeds = _np.random.SeedSequence(seed)

    def _next_key(self) -> int:
        return int(self._seeds.spawn(1)[0].generate_state(1, _np.uint64)[0])

    def _floats(
        self, size: _array.Shape | None, dtype: _DTypeLike, is_normal: bool
    ) -> _array.ndarray:
        if _np.dtype(dtype).kind != "f":
            raise TypeError(f"random floats are float32 or float64, not {_np.dtype(dtype)}")
        shape, code = _shapes.lengths(() if size is None else size), _dtypes.code_of(dtype)
        return _array.wrap(_native.random_floats(shape, code, self._next_key(), is_normal))

    def random(
        self, size: _array.Shape | None = None, dtype: _DTypeLike = _np.float64
    ) -> _array.ndarray:
        """Uniform numbers in [0, 1)."""
        return self._floats(size, dtype, is_normal=False)

    def standard_normal(
        self, size: _array.Shape | None = None, dtype: _DTypeLike = _np.float64
    ) -> _array.ndarray:
        """Normal numbers of mean 0 and variance 1."""
        return self._floats(size, dtype, is_normal=True)

    def uniform(
        self, low: float = 0.0, high: float = 1.0, size: _array.Shape | None = None
    ) -> _array.ndarray:
        """Uniform numbers between two numbers."""
        return float(low) + (float(high) - float(low)) * self.random(size)

    def normal(
        self, loc: float = 0.0, scale: float = 1.0, size: _array.Shape | None = None
    ) -> _array.ndarray:
        """Normal numbers of mean `loc` and standard deviation `scale`."""
        if scale < 0:
            raise ValueError("scale < 0")
        return float(loc) + float(scale) * self.standard_normal(size)

    def integers(
        self,
        low: int,
        high: int | None = None,
        size: _array.Shape | None = None,
        dtype: _DTypeLike = _np.int64,
        endpoint: bool = False,
    ) -> _array.ndarray:
        """Integers from `low` to below `high`, or up to it with `endpoint`. One bound is `high`.

        Each is 64 random bits modulo their number, which must be below 2**64.
        """
        first, end = map(_operator.index, (0, low) if high is None else (low, high))
        kind = _dtypes.DTYPES[_dtypes.code_of(dtype)]
        limits, count = _np.iinfo(kind), end + endpoint - first
        if not (0 < count < 2**64 and limits.min <= first and first + count - 1 <= limits.max):
            raise ValueError(f"cannot draw integers of {kind} from {first} to {end}")
        shape = _shapes.lengths(() if size is None else size)
        above = _array.wrap(_native.random_integers(shape, count, self._next_key()))
        return _array.astype(above, kind) + first


def default_rng(seed: int | None = None) -> Generator:
    """A generator. With the same seed, the same calls give the same arrays."""
    return Generator(seed)
