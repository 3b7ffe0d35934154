"""The dtypes in which solvers and transforms work."""

from typing import Any

import numpy as np

from quadriga._array import ArrayLike, any_array, asarray, ndarray


def inexact_dtype(*dtypes: np.dtype[Any]) -> np.dtype[Any]:
    """The dtype for operands of these, among which integers and booleans count as float64."""
    for dtype in dtypes:
        if dtype.kind not in "biu" and dtype.char not in "fdFD":
            raise TypeError(
                f"dtype {dtype} is not supported here; use float32, float64, complex64 or "
                "complex128"
            )
    return np.result_type(*("d" if dtype.kind in "biu" else dtype.char for dtype in dtypes))


def inexact(*operands: ArrayLike) -> list[ndarray]:
    """The operands as arrays of one `inexact_dtype`. Those that are so already are not copied."""
    given = [any_array(it) for it in operands]
    dtype = inexact_dtype(*(it.dtype for it in given))
    return [asarray(it, dtype) for it in given]
