"""The sparse matrix."""

from collections.abc import Callable
from functools import cached_property
from typing import TYPE_CHECKING, Any, NoReturn, overload

import numpy as np
from numpy.typing import DTypeLike, NDArray

from quadriga import _native
from quadriga._array import ArrayLike, asarray, ndarray, wrap
from quadriga._inexact import inexact, inexact_dtype
from quadriga._operators import OPERANDS
from quadriga.sparse._assembly import entries_of

if TYPE_CHECKING:
    import scipy.sparse


def is_sparse(given: object) -> bool:
    """Whether it is a sparse matrix of ours or of SciPy's."""
    return isinstance(given, csr_array) or hasattr(given, "tocsr")


class csr_array:
    """A sparse matrix that stays with the workers, and never changes.

    `arg1` is one of SciPy's sparse arrays or matrices in any format, a dense matrix, `(rows, cols)`
    for zeros, `(data, (row_ind, col_ind))` or `(data, indices, indptr)`. Entries may come in any
    order, and those at one place are summed. They are always copied. The dtype is a float or
    complex one, and integers become float64.

    `@` takes vectors and dense or sparse matrices on either side. `+` and `-` take sparse matrices,
    and `*` and `/` scalars. For indexing and the rest, use `to_scipy`.

    >>> a = qd.sparse.csr_array(([2.0, 3.0], ([0, 1], [1, 0])), shape=(2, 2))
    >>> (a @ qd.ones(2)).tolist()
    [2.0, 3.0]
    """

    __module__ = "quadriga.sparse"
    # NumPy's operators then defer to the reflected ones here.
    __array_ufunc__ = None

    _matrix: _native.SparseMatrix
    _shape: tuple[int, int]
    _dtype: np.dtype[Any]
    # Copies in other dtypes, so that a loop with complex vectors converts a real matrix once.
    _casts: "dict[np.dtype[Any], csr_array]"

    def __init__(
        self,
        arg1: object,
        shape: tuple[int, int] | None = None,
        dtype: DTypeLike | None = None,
        copy: bool = False,
    ) -> None:
        if isinstance(arg1, csr_array):
            if shape is not None and tuple(shape) != arg1.shape:
                raise ValueError(f"shape={shape} was given for a matrix of shape {arg1.shape}")
            same = arg1 if dtype is None else arg1.astype(dtype)
            self._hold(same._matrix, same.dtype, same.shape)
        else:
            entries = entries_of(arg1, shape)
            self._hold(*entries.assemble(dtype), entries.shape)

    def _hold(
        self, matrix: _native.SparseMatrix, dtype: np.dtype[Any], shape: tuple[int, int]
    ) -> "csr_array":
        self._matrix, self._dtype, self._shape, self._casts = matrix, dtype, shape, {}
        return self

    def _derived(self, matrix: _native.SparseMatrix, shape: tuple[int, int]) -> "csr_array":
        return object.__new__(csr_array)._hold(matrix, self.dtype, shape)

    @property
    def shape(self) -> tuple[int, int]:
        """Its rows and columns."""
        return self._shape

    @property
    def ndim(self) -> int:
        """Always 2."""
        return 2

    @property
    def dtype(self) -> np.dtype[Any]:
        """float32, float64, complex64 or complex128."""
        return self._dtype

    @property
    def nnz(self) -> int:
        """The number of stored entries, zeros that were given included."""
        return self._matrix.entries

    @property
    def indptr(self) -> NDArray[np.intp]:
        """Where each row starts in `indices` and `data`. Like those, it is a read-only copy."""
        return np.frombuffer(self._matrix.part(0), np.intp)

    @property
    def indices(self) -> NDArray[np.int32 | np.uint32]:
        """Each entry's column. They ascend within a row."""
        return np.frombuffer(
            self._matrix.part(1), np.int32 if self.shape[1] <= 2**31 else np.uint32
        )

    @property
    def data(self) -> NDArray[Any]:
        """Each entry's value."""
        return np.frombuffer(self._matrix.part(2), self.dtype)

    def _rows(self) -> NDArray[np.uint32]:
        return np.repeat(np.arange(self.shape[0], dtype=np.uint32), np.diff(self.indptr))

    def _mapped(self, change: Callable[[NDArray[Any]], NDArray[Any]]) -> "csr_array":
        return csr_array((change(self.data), self.indices, self.indptr), self.shape)

    def _as(self, dtype: np.dtype[Any]) -> "csr_array":
        if dtype != self.dtype and dtype not in self._casts:
            self._casts[dtype] = self.astype(dtype)
        return self._casts.get(dtype, self)

    def astype(self, dtype: DTypeLike) -> "csr_array":
        """The matrix in another float or complex dtype."""
        if np.dtype(dtype) == self.dtype:
            return self
        return csr_array((self.data, self.indices, self.indptr), self.shape, dtype)

    @cached_property
    def T(self) -> "csr_array":
        """The transpose. It is made once, and then multiplies as fast as the matrix does."""
        return self._derived(self._matrix.transposed(), self.shape[::-1])

    def transpose(self) -> "csr_array":
        """The same as `T`."""
        return self.T

    def conjugate(self) -> "csr_array":
        """The complex conjugate."""
        return self._mapped(np.conj) if self.dtype.kind == "c" else self

    conj = conjugate

    def diagonal(self, k: int = 0) -> ndarray:
        """The diagonal that lies `k` above the main one."""
        rows, cols = self._rows(), self.indices
        length = max(0, min(self.shape[0] + min(k, 0), self.shape[1] - max(k, 0)))
        diagonal, is_on_it = np.zeros(length, self.dtype), cols.astype(np.int64) - rows == k
        diagonal[np.minimum(rows, cols)[is_on_it]] = self.data[is_on_it]
        return asarray(diagonal)

    def toarray(self) -> ndarray:
        """The dense matrix, as a Quadriga array."""
        dense = np.zeros(self.shape, self.dtype)
        dense[self._rows(), self.indices] = self.data
        return asarray(dense)

    def to_scipy(self) -> "scipy.sparse.csr_array[Any]":
        """A copy as a `scipy.sparse.csr_array`. This is the one call that imports SciPy."""
        import scipy.sparse

        index = np.int32 if max(*self.shape, self.nnz) < 2**31 else np.int64
        arrays = self.data.copy(), self.indices.astype(index), self.indptr.astype(index)
        return scipy.sparse.csr_array(arrays, shape=self.shape)

    def __reduce__(self) -> tuple[object, ...]:
        return _unpickle, ((self.data, self.indices, self.indptr), self.shape)

    def __repr__(self) -> str:
        return (
            f"<quadriga.sparse.csr_array of {self.dtype}, shape {self.shape}, {self.nnz} entries>"
        )

    def __bool__(self) -> NoReturn:
        raise ValueError("the truth value of a sparse matrix is ambiguous; use nnz")

    def __eq__(self, other: object) -> bool:
        # Python's default would compare identities, where SciPy compares entries.
        if is_sparse(other) or isinstance(other, OPERANDS):
            raise TypeError("sparse matrices cannot be compared; use to_scipy or toarray")
        return NotImplemented

    @overload
    def __matmul__(self, other: "csr_array") -> "csr_array": ...
    @overload
    def __matmul__(self, other: ArrayLike) -> ndarray: ...
    def __matmul__(self, other: "csr_array | ArrayLike") -> "csr_array | ndarray":
        """The product with a vector or a matrix. It is sparse if that is."""
        if isinstance(other, csr_array) or is_sparse(other):
            return self._times_sparse(csr_array(other))
        (x,) = inexact(other)
        if x.ndim not in (1, 2) or len(x) != self.shape[1]:
            raise _mismatch("multiply", self.shape, x.shape)
        dtype = inexact_dtype(self.dtype, x.dtype)
        return wrap(self._as(dtype)._matrix.times(asarray(x, dtype)._array))

    def __rmatmul__(self, other: ArrayLike) -> Any:  # noqa: ANN401
        if is_sparse(other):
            return csr_array(other) @ self
        (x,) = inexact(other)
        if x.ndim not in (1, 2) or x.shape[-1] != self.shape[0]:
            raise _mismatch("multiply", x.shape, self.shape)
        return (self.T @ x.T).T

    dot = __matmul__

    def _times_sparse(self, other: "csr_array") -> "csr_array":
        if self.shape[1] != other.shape[0]:
            raise _mismatch("multiply", self.shape, other.shape)
        a, b = (it._as(inexact_dtype(self.dtype, other.dtype)) for it in (self, other))
        return a._derived(a._matrix.times_sparse(b._matrix), (a.shape[0], b.shape[1]))

    def __add__(self, other: object) -> "csr_array":
        if not is_sparse(other):
            raise TypeError(
                f"only a sparse matrix can be added to one, not {type(other).__name__}; use toarray"
            )
        terms = self, csr_array(other)
        if self.shape != terms[1].shape:
            raise _mismatch("add", self.shape, terms[1].shape)
        parts = zip(*((term._rows(), term.indices, term.data) for term in terms), strict=True)
        rows, cols, values = map(np.concatenate, parts)
        return csr_array((values, (rows, cols)), self.shape)

    __radd__ = __add__

    def __neg__(self) -> "csr_array":
        return self._mapped(np.negative)

    def __sub__(self, other: object) -> "csr_array":
        return self + (-csr_array(other) if is_sparse(other) else other)

    def __rsub__(self, other: object) -> "csr_array":
        return -self + other

    def __mul__(self, factor: complex | ArrayLike) -> "csr_array":
        scalar = _scalar(factor)
        return self._mapped(lambda values: values * scalar)

    __rmul__ = __mul__

    def __truediv__(self, divisor: complex | ArrayLike) -> "csr_array":
        scalar = _scalar(divisor)
        return self._mapped(lambda values: values / scalar)


class _StrandedMatrix(csr_array):
    """What unpickling gives in a forked child. Like an array there, it raises when it is used."""

    def __getattr__(self, name: str) -> NoReturn:
        _native.workers()
        raise AttributeError(name)


# Stored pickles name this function.
def _unpickle(arrays: tuple[NDArray[Any], ...], shape: tuple[int, int]) -> csr_array:
    return object.__new__(_StrandedMatrix) if _native.is_forked() else csr_array(arrays, shape)


def _scalar(given: complex | ArrayLike) -> complex | NDArray[Any]:
    if isinstance(given, int | float | complex):
        return given
    if getattr(given, "ndim", None) != 0:
        raise TypeError("* and / on a sparse matrix take a scalar; use @ for a matrix product")
    return np.asarray(given)


def _mismatch(verb: str, left: tuple[int, ...], right: tuple[int, ...]) -> ValueError:
    return ValueError(f"dimension mismatch: cannot {verb} matrices of shapes {left} and {right}")
