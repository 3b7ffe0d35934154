"""A few eigenvalues of a Hermitian operator."""

import math
import operator
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.linalg import LinAlgError

import quadriga as qd
from quadriga import _native
from quadriga._array import ArrayLike, asarray, wrap
from quadriga._dtypes import code_of
from quadriga.sparse._csr import csr_array
from quadriga.sparse.linalg._inverses import factorized
from quadriga.sparse.linalg._operators import (
    LinearOperator,
    Operand,
    for_solver,
    square_operand,
    system_dtype,
    vector_for,
)

_DEFAULT_PRODUCTS = 100_000


class Search(NamedTuple):
    """The native solver's settings."""

    k: int
    which: str
    basis: int
    products: int
    tolerance: float
    # The residual, as a share of the operator's norm, that passes once the iteration has settled.
    settled: float


def eigsh(
    A: object,
    k: int = 6,
    M: object = None,
    sigma: float | None = None,
    which: Literal["LM", "SM", "LA", "SA"] = "LM",
    v0: ArrayLike | None = None,
    ncv: int | None = None,
    maxiter: int | None = None,
    tol: float = 0,
    return_eigenvectors: bool = True,
    Minv: object = None,
    OPinv: object = None,
    mode: str = "normal",
    rng: int | np.random.Generator | None = None,
) -> Any:  # noqa: ANN401
    """`k` eigenvalues of a symmetric or Hermitian `A` in ascending order, and their vectors.

    Gives `(w, v)`, or `w` alone without `return_eigenvectors`. Repeated eigenvalues are all found.
    `which` picks those of largest or smallest magnitude ("LM", "SM"), or the most positive or
    negative ("LA", "SA"). With `sigma` it applies to 1 / (w - sigma), so "LM" finds those nearest
    `sigma`. Both that and "SM" factor a matrix on the host, unless `OPinv` solves with
    A - sigma I.

    Lanczos's iteration starts from `v0`, or else a random vector that is the same on every run
    unless there is an `rng`. It keeps `ncv` vectors (2 k + 20), restarts up to `maxiter` times, and
    reaches residuals of `tol` times each value, or for 0 those of rounding errors. If it does not,
    it raises `RuntimeError`. `M`, `Minv`, another `mode` and "BE" are not supported.
    """
    if M is not None or Minv is not None or mode != "normal":
        raise NotImplementedError("eigsh has no generalised problems: leave out M, Minv and mode")
    if which not in ("LM", "SM", "LA", "SA"):
        refusal = NotImplementedError if str(which) == "BE" else ValueError
        raise refusal(f"which is {which!r}; it must be 'LM', 'SM', 'LA' or 'SA'")
    if OPinv is not None and sigma is None:
        raise ValueError("OPinv solves with A - sigma I, so it needs a sigma")
    if which == "SM" and sigma is not None:
        raise NotImplementedError("eigsh cannot find the values farthest from sigma; use 'LM'")
    a = square_operand("A", A)
    order = a.shape[0]
    if v0 is None and rng is not None:
        v0 = np.random.default_rng(rng).uniform(-1, 1, order)
    start = None if v0 is None else vector_for("v0", v0, order)
    dtype = system_dtype(a, start)
    search = _search(order, float(np.finfo(dtype).eps), k, which, ncv, maxiter, tol)

    iterated = a
    if OPinv is not None:
        iterated = square_operand("OPinv", OPinv)
        if iterated.shape != a.shape:
            raise ValueError(f"A has shape {a.shape}, and OPinv {iterated.shape}")
    elif sigma is not None or which == "SM":
        iterated = _shifted_inverse(a, sigma)
        # A direct solve's errors are those of a nearby matrix, however large they are.
        search = search._replace(which="LM" if which == "SM" else which, settled=math.inf)
    first = None if start is None else asarray(start, dtype)._array
    found, columns = _native.lanczos(
        for_solver(iterated, dtype), order, code_of(dtype), first, search
    )
    values, vectors = np.array(found), wrap(columns)
    if iterated is not a:
        values = np.asarray((vectors.conj() * (a @ vectors)).real.sum(0))
    ascending = np.argsort(values, kind="stable")
    w = asarray(values[ascending], np.finfo(dtype).dtype)
    return (w, qd.take(vectors, ascending, axis=1)) if return_eigenvectors else w


def _search(
    order: int, eps: float, k: int, which: str, ncv: int | None, maxiter: int | None, tol: float
) -> Search:
    if not 0 < operator.index(k) <= order:
        raise ValueError(f"k is {k}; it must be from 1 to the matrix's order, {order}")
    if ncv is not None and operator.index(ncv) <= k:
        raise ValueError(f"ncv is {ncv}; it must be more than k, which is {k}")
    if maxiter is not None and operator.index(maxiter) < 1:
        raise ValueError(f"maxiter is {maxiter}; it must be at least 1")
    if not 0 <= tol < math.inf:
        raise ValueError(f"tol is {tol}; it must be a finite number of 0 or more")
    basis = min(ncv or 2 * k + 20, order)
    products = _DEFAULT_PRODUCTS if maxiter is None else min(int(maxiter) * basis, 2**62)
    # With a residual of √ε, a value is still right to rounding errors.
    return Search(k, which, basis, products, max(tol, eps), 0 if tol > eps else math.sqrt(eps))


def _shifted_inverse(a: Operand, sigma: float | None) -> LinearOperator:
    """Of A - sigma I; or without a sigma, of a matrix next to A, which may be singular."""
    if isinstance(a, LinearOperator):
        raise NotImplementedError(
            "sigma and which='SM' need a matrix to factor; for an operator, give sigma and OPinv, "
            "or use which='SA'"
        )
    matrix, places = csr_array(a), np.arange(a.shape[0])
    identity = csr_array((np.ones(len(places)), (places, places)), dtype=a.dtype)
    try:
        return factorized(matrix - float(sigma) * identity if sigma else matrix)
    except LinAlgError as error:
        if sigma is not None:
            raise LinAlgError(
                f"A - sigma I cannot be factored for sigma={sigma}: {error}"
            ) from None
    size = float(abs(matrix.data).max(initial=0)) or 1.0
    return factorized(matrix + size * math.sqrt(np.finfo(a.dtype).eps) * identity)
