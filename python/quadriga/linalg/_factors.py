"""Cholesky, QR, LU and determinants."""

import warnings
from typing import Literal, NamedTuple, overload

import numpy as np

import quadriga as qd
from quadriga import _native
from quadriga._array import ArrayLike, ndarray, wrap
from quadriga._inexact import inexact
from quadriga.linalg._stacks import (
    each_member,
    require_finite,
    require_matrices,
    require_squares,
    wrapped,
)


class QRResult(NamedTuple):
    """What `qr` gives."""

    Q: ndarray
    R: ndarray


class SlogdetResult(NamedTuple):
    """What `slogdet` gives."""

    sign: ndarray
    logabsdet: ndarray


def cholesky(a: ArrayLike, /, *, upper: bool = False) -> ndarray:
    """The lower triangular L with A = L Lᴴ, or if `upper`, the U with A = Uᴴ U.

    `a` is a matrix or a stack, of which only that triangle is read. Raises `LinAlgError`, with the
    pivot, if it is not positive definite.
    """
    (a,) = inexact(a)
    require_squares(a)
    if upper:
        return cholesky(a.mT).mT
    return wrap(_native.cholesky(a._array)[0])


@overload
def qr(a: ArrayLike, mode: Literal["reduced", "complete"] = "reduced") -> QRResult: ...
@overload
def qr(a: ArrayLike, mode: Literal["r"]) -> ndarray: ...
def qr(a: ArrayLike, mode: str = "reduced") -> QRResult | ndarray:
    """A = Q R for a matrix or a stack of any shape and rank, with LAPACK's signs.

    For m rows and n columns, Q has min(m, n) columns if `mode` is "reduced", and m if it is
    "complete". With "r" the result is R alone. NumPy's "raw" is not supported.
    """
    if mode == "raw":
        raise NotImplementedError("qr has no mode 'raw'; use 'reduced', 'complete' or 'r'")
    if mode not in ("reduced", "complete", "r"):
        raise ValueError(f"unrecognized mode {mode!r}; use 'reduced', 'complete' or 'r'")
    (a,) = inexact(a)
    require_matrices(a)
    rows, cols = a.shape[-2:]
    if mode == "r" and rows >= cols:
        triangles = [((cols, cols), a.dtype)]
        return each_member(lambda it: wrapped(_native.qr_triangle(it._array)), [(a, 2)], triangles)[
            0
        ]
    if mode == "complete" and rows > cols:
        factors = [((rows, rows), a.dtype), ((rows, cols), a.dtype)]
        return QRResult(*each_member(_complete_qr, [(a, 2)], factors))
    result = QRResult(*wrapped(_native.qr(a._array)))
    return result.R if mode == "r" else result


def _complete_qr(a: ndarray) -> list[ndarray]:
    q, square = wrapped(_native.qr_complete(a._array))
    r = qd.zeros(a.shape, a.dtype)
    r[: len(square)] = square
    return [q, r]


def lu_factor(
    a: ArrayLike, overwrite_a: bool = False, check_finite: bool = True
) -> tuple[ndarray, ndarray]:
    """`(lu, piv)` of a square matrix or a stack, for `lu_solve` or for SciPy's.

    `lu` has U on and above its diagonal and L below it. For each i in turn, row i was exchanged
    with row `piv[i]`. A pivot that is exactly zero gives a `RuntimeWarning`. With `check_finite`,
    an infinity or a NaN is a `ValueError`. `a` is never overwritten.
    """
    (a,) = inexact(a)
    if a.ndim < 2 or a.shape[-2] != a.shape[-1]:
        raise ValueError(f"lu_factor takes only square matrices, not an array of shape {a.shape}")
    if check_finite:
        require_finite(a=a)
    lu, piv = lu_of_any(a)
    zeros = np.nonzero(np.asarray(lu.diagonal(0, -2, -1)) == 0)[-1]
    if zeros.size:
        message = f"Diagonal number {zeros[0] + 1} is exactly zero. Singular matrix."
        warnings.warn(message, RuntimeWarning, stacklevel=2)
    return lu, piv


def lu_of_any(a: ndarray) -> tuple[ndarray, ndarray]:
    """`lu_factor` with no check or warning."""
    results = [(a.shape[-2:], a.dtype), (a.shape[-1:], np.dtype(np.int32))]
    lu, piv = each_member(lambda it: wrapped(_native.lu_factor(it._array)), [(a, 2)], results)
    return lu, piv


def det(a: ArrayLike) -> ndarray:
    """The determinant of a matrix, or of each in a stack. Where it overflows, use `slogdet`."""
    (a,) = inexact(a)
    require_squares(a)
    return wrap(_native.det(a._array)[0])


def slogdet(a: ArrayLike) -> SlogdetResult:
    """The determinant's sign and the logarithm of its absolute value: 0 and -inf if it is zero."""
    (a,) = inexact(a)
    require_squares(a)
    return SlogdetResult(*wrapped(_native.slogdet(a._array)))
