"""Arrays as text, by NumPy's print options. Only the elements that are shown are read."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import NDArray

import quadriga as qd


def _corners(x: qd.ndarray, edge: int, axis: int = 0) -> NDArray[Any]:
    """`x` with the middle of each long axis cut down to one element, which is not shown."""
    if axis == x.ndim:
        return np.asarray(x)
    if x.shape[axis] <= 2 * edge + 1:
        return _corners(x, edge, axis + 1)
    ends = (slice(None, edge + 1), slice(x.shape[axis] - edge, None))
    parts = [_corners(x[(slice(None),) * axis + (end,)], edge, axis + 1) for end in ends]
    return np.concatenate(parts, axis)


def _is_summarised(x: qd.ndarray) -> bool:
    return x.ndim > 0 and x.size > np.get_printoptions()["threshold"]


def _elements(x: qd.ndarray, separator: str, prefix: str = "") -> str:
    if not _is_summarised(x):
        return np.array2string(np.asarray(x), separator=separator, prefix=prefix)
    corners = _corners(x, np.get_printoptions()["edgeitems"])
    return np.array2string(corners, separator=separator, prefix=prefix, threshold=0)


def text(x: qd.ndarray) -> str:
    return _elements(x, " ") if x.ndim else str(np.asarray(x)[()])


def representation(x: qd.ndarray) -> str:
    prefix = "quadriga.array("
    shape = f", shape={x.shape}" if _is_summarised(x) or (x.size == 0 and x.ndim > 1) else ""
    return f"{prefix}{_elements(x, ', ', prefix)}{shape}, dtype={x.dtype})"
