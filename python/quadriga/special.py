"""The functions of `scipy.special` that Quadriga has. They take real numbers."""

import numpy as _np

from quadriga import _array, _elementwise

__all__ = ["erf", "erfc"]


def _of_floats(operation: str, z: _array.ArrayLike, out: _array.ndarray | None) -> _array.ndarray:
    x = _array.asarray(z)
    x = x if x.dtype.kind in "fc" else _array.astype(x, _np.float64)
    return _array.deliver(_elementwise.part(operation, x), out)


def erf(z: _array.ArrayLike, /, out: _array.ndarray | None = None) -> _array.ndarray:
    """The error function."""
    return _of_floats("Erf", z, out)


def erfc(z: _array.ArrayLike, /, out: _array.ndarray | None = None) -> _array.ndarray:
    """`1 - erf(z)`, accurate for large `z`."""
    return _of_floats("Erfc", z, out)
