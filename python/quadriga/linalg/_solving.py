"""Linear systems, least squares and inverses."""

import numpy as np
from numpy.linalg import LinAlgError
from numpy.typing import NDArray

import quadriga as qd
from quadriga import _native
from quadriga._array import ArrayLike, asarray, ndarray, wrap
from quadriga._inexact import inexact
from quadriga.linalg._stacks import each_member, require_finite, require_sides, require_squares

_TRANSPOSITIONS: dict[object, int] = {0: 0, 1: 1, 2: 2, "N": 0, "T": 1, "C": 2}


def solve(a: ArrayLike, b: ArrayLike) -> ndarray:
    """The x with `a @ x == b`, by LU with partial pivoting.

    `b` is one vector or else matrices, and stacks broadcast. Raises `LinAlgError` if a pivot is
    zero. A `RuntimeWarning` says when `a` is so ill-conditioned that x may have no correct digit.

    >>> qd.linalg.solve([[4, 1], [1, 3]], [6, 7]).round(6).tolist()
    [1.0, 2.0]
    """
    a, b = inexact(a, b)
    require_squares(a)
    require_sides(a, b)
    return wrap(_native.solve(a._array, b._array)[0])


def inv(a: ArrayLike) -> ndarray:
    """The inverse of a matrix, or of each in a stack. It raises and warns as `solve` does."""
    (a,) = inexact(a)
    require_squares(a)
    return wrap(_native.inv(a._array)[0])


def lstsq(
    a: ArrayLike, b: ArrayLike, rcond: float | None = None
) -> tuple[ndarray, ndarray, int, None]:
    """The x that minimises ‖b - a @ x‖, or for a wide `a` the solution of least norm.

    Gives `(x, residuals, rank, None)`. The residuals are each column's sum of squares, and empty
    unless `a` is tall. This uses QR and not an SVD, so as with SciPy's driver "gelsy", None stands
    for the singular values.

    Nothing is truncated: `LinAlgError` is raised if `a` is rank deficient, or if `rcond` is given
    and its condition number is above 1 / `rcond`. It warns as `solve` does.
    """
    a, b = inexact(a, b)
    if a.ndim != 2 or b.ndim not in (1, 2) or len(a) != len(b):
        raise LinAlgError(
            f"incompatible dimensions {a.shape} and {b.shape}; lstsq takes one matrix, and a "
            "vector or a matrix of as many rows"
        )
    rows, cols = a.shape
    if not qd.isfinite(a).all():
        raise LinAlgError("the matrix of lstsq must not contain infs or NaNs")
    if rcond is not None and rcond > 0 and a.size:
        condition = float(qd.linalg.cond(a))
        if condition * rcond > 1:
            raise LinAlgError(
                f"the matrix is rank deficient for rcond={rcond}, as its condition number is "
                f"{condition:.1e}, and lstsq cannot truncate; lower rcond, or regularise it"
            )
    x = wrap(_native.lstsq(a._array, b._array)[0])
    if rows > cols:
        residuals = (qd.linalg.norm(b - a @ x, axis=0) ** 2).reshape(b.shape[1:] or 1)
    else:
        residuals = qd.zeros(0, np.finfo(a.dtype).dtype)
    return x, residuals, min(rows, cols), None


def solve_triangular(
    a: ArrayLike,
    b: ArrayLike,
    trans: int | str = 0,
    lower: bool = False,
    unit_diagonal: bool = False,
    overwrite_b: bool = False,
    check_finite: bool = True,
) -> ndarray:
    """The x with `a @ x == b`, from only the upper triangle of `a`, or the `lower`.

    `trans` 1 or "T" solves with its transpose, and 2 or "C" with its adjoint. `unit_diagonal` takes
    the diagonal to be ones; otherwise a zero there is a `LinAlgError`. With `check_finite`, an
    infinity or a NaN is a `ValueError`. Stacks broadcast, and `b` is never overwritten.
    """
    a, b = inexact(a, b)
    transposition = _transposition(trans)
    require_squares(a)
    require_sides(a, b)
    if check_finite:
        require_finite(a=a, b=b)
    if transposition:
        a, lower = (a.mT.conj() if transposition == 2 else a.mT), not lower
    if unit_diagonal:
        a = qd.where(qd.eye(a.shape[-1], dtype=bool), 1, a)
    return wrap(_native.solve_triangular(a._array, b._array, bool(lower))[0])


def lu_solve(
    lu_and_piv: tuple[ArrayLike, ArrayLike],
    b: ArrayLike,
    trans: int = 0,
    overwrite_b: bool = False,
    check_finite: bool = True,
) -> ndarray:
    """The x with `a @ x == b`, given what `lu_factor` or SciPy's made of `a`.

    `trans` 1 solves with the transpose of `a`, and 2 with its adjoint. With `check_finite`, an
    infinity or a NaN in `b` is a `ValueError`. Stacks broadcast, and `b` is never overwritten.
    """
    factors, pivots = lu_and_piv
    (lu, b), piv, transposition = inexact(factors, b), asarray(pivots), _transposition(trans)
    require_squares(lu)
    require_sides(lu, b)
    if piv.shape[-1:] != lu.shape[-1:] or (piv.size and piv.dtype.kind not in "iu"):
        raise ValueError(
            f"factors of shape {lu.shape} need an integer pivot for each row, not {piv.dtype} of "
            f"shape {piv.shape}"
        )
    if check_finite:
        require_finite(b=b)

    def substitute(lu: ndarray, piv: ndarray, b: ndarray) -> list[ndarray]:
        order = _order_of_rows(np.asarray(piv).tolist())
        if not b.size:
            return [b.copy()]
        sides = b if transposition else qd.take(b, order, axis=0)
        x = wrap(_native.lu_substitute(lu._array, sides._array, transposition)[0])
        return [qd.take(x, np.argsort(order), axis=0) if transposition else x]

    columns = b[:, None] if b.ndim == 1 else b
    operands = [(lu, 2), (piv, 1), (columns, 2)]
    (x,) = each_member(substitute, operands, [(columns.shape[-2:], b.dtype)])
    return x[..., 0] if b.ndim == 1 else x


def _transposition(trans: int | str) -> int:
    if trans not in _TRANSPOSITIONS:
        raise ValueError(f"trans is {trans!r}; it must be 0 or 'N', 1 or 'T', or 2 or 'C'")
    return _TRANSPOSITIONS[trans]


def _order_of_rows(pivots: list[int]) -> NDArray[np.int64]:
    """Which row of A each row of L U is."""
    order = list(range(len(pivots)))
    for row, pivot in enumerate(pivots):
        if not 0 <= pivot < len(order):
            raise ValueError(
                f"pivot {row} is {pivot}, but the rows count from 0 to {len(order) - 1}"
            )
        order[row], order[pivot] = order[pivot], order[row]
    return np.array(order, np.int64)
