"""Turns each form that SciPy's constructor takes into a native matrix."""

import operator
from collections.abc import Collection
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import DTypeLike, NDArray

from quadriga import _native
from quadriga._dtypes import code_of
from quadriga._inexact import inexact_dtype

_MOST_LINES = 2**32 - 1


class Entries(NamedTuple):
    """A matrix's entries in any order. `rows` are CSR's offsets if it `is_compressed`."""

    shape: tuple[int, int]
    rows: NDArray[Any]
    cols: NDArray[Any]
    values: NDArray[Any]
    is_compressed: bool = False

    def assemble(self, dtype: DTypeLike | None) -> tuple[_native.SparseMatrix, np.dtype[Any]]:
        """Entries at one place are summed. The native module checks how the arrays fit."""
        stored = inexact_dtype(self.values.dtype if dtype is None else np.dtype(dtype))
        if dtype is not None and np.dtype(dtype).kind not in "fc":
            raise TypeError(
                f"a sparse matrix holds floats or complex numbers, not {np.dtype(dtype)}"
            )
        inexact_dtype(self.values.dtype)
        if self.is_compressed:
            rows = _narrowed("offset", self.rows, self.values.size + 1, np.uintp)
        else:
            rows = _narrowed("row index", self.rows, self.shape[0], np.uint32)
        cols = _narrowed("column index", self.cols, self.shape[1], np.uint32)
        arrays = rows, cols, np.ascontiguousarray(self.values, stored)
        return _native.SparseMatrix(code_of(stored), self.shape, arrays, self.is_compressed), stored


def entries_of(given: object, shape: object) -> Entries:
    """The entries that `csr_array(given, shape)` stands for."""
    wanted = None if shape is None else _shape(shape)
    match given:
        case _ if hasattr(given, "tocsr"):
            entries = _of_sparse(given.tocsr())
        case tuple((int() | np.integer(), int() | np.integer())):
            nothing = np.empty(0, np.uint32)
            entries = Entries(_shape(given), nothing, nothing, np.empty(0))
        case tuple((values, indices, offsets)):
            rows, cols = _indices("indptr", offsets), _indices("indices", indices)
            wanted = wanted or _shape((len(rows) - 1, _extent(cols)))
            entries = Entries(wanted, rows, cols, _vector("data", values), is_compressed=True)
        case tuple((values, places)) if isinstance(places, Collection) and len(places) == 2:
            rows, cols = (_indices("the coordinates", place) for place in places)
            wanted = wanted or _shape((_extent(rows), _extent(cols)))
            entries = Entries(wanted, rows, cols, _vector("data", values))
        case tuple():
            raise TypeError(
                "a tuple for csr_array must be (rows, cols), (data, (row_ind, col_ind)) or (data, "
                "indices, indptr)"
            )
        case _:
            dense = np.asarray(given)
            inexact_dtype(dense.dtype)
            size, (rows, cols) = _shape(dense.shape), np.nonzero(dense)
            entries = Entries(size, rows, cols, dense[rows, cols])
    if wanted not in (None, entries.shape):
        raise ValueError(f"shape={wanted} was given for a matrix of shape {entries.shape}")
    return entries


def _of_sparse(matrix: Any) -> Entries:  # noqa: ANN401
    shape, offsets = _shape(matrix.shape), matrix.indptr
    # SciPy may leave room after the last row.
    used = slice(offsets[-1])
    return Entries(shape, offsets, matrix.indices[used], matrix.data[used], is_compressed=True)


def _shape(given: Any) -> tuple[int, int]:  # noqa: ANN401
    lengths = tuple(map(operator.index, given))
    if len(lengths) != 2 or not all(0 <= length <= _MOST_LINES for length in lengths):
        raise ValueError(
            f"a sparse matrix has two axes of 0 to {_MOST_LINES} elements, not the shape {lengths}"
        )
    return lengths[0], lengths[1]


def _vector(name: str, given: object) -> NDArray[Any]:
    vector = np.asarray(given)
    if vector.ndim != 1:
        raise ValueError(f"{name} must have one axis, not the shape {vector.shape}")
    return vector


def _indices(name: str, given: object) -> NDArray[Any]:
    indices = _vector(name, given)
    if indices.size and indices.dtype.kind not in "iu":
        raise TypeError(f"{name} must be integers, not {indices.dtype}")
    return indices


def _extent(indices: NDArray[Any]) -> int:
    if not indices.size:
        raise ValueError("the shape cannot be inferred from no entries; give it")
    return max(int(indices.max()) + 1, 0)


def _narrowed(name: str, indices: NDArray[Any], count: int, dtype: DTypeLike) -> NDArray[Any]:
    if indices.size and not 0 <= indices.min() <= indices.max() < count:
        at = np.flatnonzero((indices < 0) | (indices >= count))[0]
        raise ValueError(f"{name} {at} is {indices[at]}; it must be at least 0 and under {count}")
    return np.ascontiguousarray(indices, dtype)
