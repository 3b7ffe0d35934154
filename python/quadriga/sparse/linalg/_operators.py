"""Linear operators, and the forms in which the native solvers take matrices."""

import operator
from collections.abc import Callable
from typing import Any, TypeAlias, cast

import numpy as np
from numpy.typing import DTypeLike

import quadriga as qd
from quadriga import _native
from quadriga._array import ArrayLike, asarray, ndarray, wrap
from quadriga._inexact import inexact, inexact_dtype
from quadriga.sparse._csr import csr_array, is_sparse


class LinearOperator:
    """A matrix that is known by its products, for the solvers' `A` or `M`.

    `matvec` takes a Quadriga array of one axis, and gives its image. Formulas and kernels on it
    keep the whole solve on the workers. It must not change its argument. Without a `dtype`, it is
    tried on zeros. SciPy's `rmatvec`, `matmat` and `rmatmat` are accepted, and never called.

    A solver submits a few iterations ahead of what it knows. So it may call `matvec` after it has
    converged, with unspecified values, and ignore the result.

    >>> doubling = qd.sparse.linalg.LinearOperator((2, 2), lambda x: 2 * x, dtype=float)
    >>> (doubling @ [1, 2]).tolist()
    [2.0, 4.0]
    """

    __module__ = "quadriga.sparse.linalg"
    __array_ufunc__ = None

    shape: tuple[int, int]
    dtype: np.dtype[Any]

    def __init__(
        self,
        shape: tuple[int, int],
        matvec: Callable[[ndarray], ArrayLike],
        rmatvec: object = None,
        matmat: object = None,
        dtype: DTypeLike | None = None,
        rmatmat: object = None,
    ) -> None:
        lengths = tuple(map(operator.index, shape))
        if len(lengths) != 2 or min(lengths) < 0:
            raise ValueError(f"an operator's shape is its rows and columns, not {shape}")
        self.shape, self._function = (lengths[0], lengths[1]), matvec
        self.dtype = self._own_dtype() if dtype is None else np.dtype(dtype)

    def _own_dtype(self) -> np.dtype[Any]:
        """That of its image of the narrowest floats that it takes. A kernel takes only one type."""
        refusals = []
        for dtype in (np.float32, np.float64, np.complex64, np.complex128):
            try:
                return self.matvec(qd.zeros(self.shape[1], dtype)).dtype
            except TypeError as refusal:
                refusals.append(refusal)
        refusals[1].add_note("LinearOperator was given no dtype, so it tried matvec on zeros")
        raise refusals[1]

    def matvec(self, x: ArrayLike) -> ndarray:
        """The image of a vector, or of a matrix of one column."""
        (x,), (rows, cols) = inexact(x), self.shape
        if x.shape not in ((cols,), (cols, 1)):
            raise ValueError(f"an operator of shape {self.shape} cannot take one of {x.shape}")
        returned = self._function(x if x.ndim == 1 else x[:, 0])
        if returned is None:
            raise TypeError("matvec returned None; it must return the image of its argument")
        (image,) = inexact(returned)
        if image.size != rows:
            raise ValueError(f"matvec gave the shape {image.shape}, and not {rows} elements")
        return image.reshape((rows, 1)[: x.ndim])

    def __matmul__(self, x: ArrayLike) -> ndarray:
        """The image of a vector, or of each column of a matrix."""
        (x,) = inexact(x)
        if x.ndim != 2:
            return self.matvec(x)
        if x.shape == (self.shape[1], 0):
            return qd.zeros((self.shape[0], 0), inexact_dtype(self.dtype, x.dtype))
        # `matvec` may write each image into the same array.
        return qd.stack([self.matvec(column).copy() for column in x.T], axis=1)

    def __call__(self, x: ArrayLike) -> ndarray:
        """The same as `@`."""
        return self @ x

    dot = __call__

    def __repr__(self) -> str:
        return f"<quadriga.sparse.linalg.LinearOperator of {self.dtype}, shape {self.shape}>"

    def _for_solver(self, dtype: np.dtype[Any]) -> object:
        def apply(x: _native.Array) -> _native.Array:
            image = self.matvec(wrap(x))
            if image.dtype.kind == "c" and dtype.kind != "c":
                raise TypeError(f"an operator gave {image.dtype} in a system of {dtype}")
            return asarray(image, dtype)._array

        return apply


Operand: TypeAlias = csr_array | ndarray | LinearOperator


def square_operand(name: str, given: object) -> Operand:
    """Any of the forms that the solvers take, as one of ours."""
    operand: Operand
    if isinstance(given, LinearOperator | csr_array):
        operand = given
    elif is_sparse(given):
        operand = csr_array(given)
    elif hasattr(given, "shape") and hasattr(given, "matvec"):
        operand = _through_host(given)
    elif callable(given):
        raise TypeError(f"{name} is a function; give LinearOperator(shape, matvec) instead")
    else:
        (operand,) = inexact(cast(ArrayLike, given))
    if len(operand.shape) != 2 or operand.shape[0] != operand.shape[1]:
        raise ValueError(f"expected a square matrix for {name}, but its shape is {operand.shape}")
    return operand


def _through_host(given: Any) -> LinearOperator:  # noqa: ANN401
    dtype = getattr(given, "dtype", None)

    def matvec(x: ndarray) -> Any:  # noqa: ANN401
        values = np.array(x)
        # The values after convergence are unspecified, and many of SciPy's routines refuse a NaN.
        return given.matvec(values) if np.isfinite(values).all() else np.full_like(values, np.nan)

    return LinearOperator(given.shape, matvec, dtype=dtype)


def for_solver(operand: Operand, dtype: np.dtype[Any]) -> object:
    """What the native solvers take for `operand`, in a system of `dtype`."""
    if isinstance(operand, csr_array):
        return operand._as(dtype)._matrix
    if isinstance(operand, LinearOperator):
        return operand._for_solver(dtype)
    return asarray(operand, dtype)._array


def vector_for(name: str, given: ArrayLike, order: int) -> ndarray:
    """A vector, or a matrix of one column, with one axis."""
    (vector,) = inexact(given)
    if vector.shape not in ((order,), (order, 1)):
        raise ValueError(
            f"shapes of A {(order, order)} and {name} {vector.shape} are incompatible; {name} must "
            f"be a vector of {order} elements"
        )
    return vector.reshape(order)


def system_dtype(first: Operand, *others: Operand | None) -> np.dtype[Any]:
    """That of `first`, made complex if another is. Its precision stays."""
    is_complex = any(other is not None and other.dtype.kind == "c" for other in others)
    return inexact_dtype(first.dtype, np.dtype("F" if is_complex else "f"))
