"""The element types, and the codes by which the native module knows them."""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import DTypeLike

Dtype: TypeAlias = np.dtype[Any]

_NAMES = "bool uint8 int32 uint32 int64 uint64 float32 float64 complex64 complex128"
DTYPES: tuple[Dtype, ...] = tuple(np.dtype(name) for name in _NAMES.split())
_CODES = {dtype: code for code, dtype in enumerate(DTYPES)}
_CODES |= {dtype.newbyteorder(): code for dtype, code in _CODES.items()}


def code_of(dtype: DTypeLike | None) -> int:
    """The index of `dtype` in `DTYPES`, in either byte order. None stands for float64."""
    dtype = np.dtype(dtype)
    try:
        return _CODES[dtype]
    except KeyError:
        raise TypeError(
            f"Quadriga has no arrays of {dtype}; convert to one of {_NAMES.replace(' ', ', ')}"
        ) from None


BOOL = code_of(np.bool_)
