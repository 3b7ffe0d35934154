"""Preconditioners and direct solves."""

from typing import Any, Literal

import numpy as np

from quadriga import _native
from quadriga._array import ArrayLike, asarray, ndarray, wrap
from quadriga._inexact import inexact, inexact_dtype
from quadriga.sparse._csr import csr_array, is_sparse
from quadriga.sparse.linalg._operators import LinearOperator

_OPTIONS = {
    "jacobi": (),
    "ic0": (),
    "ilu0": (),
    "ilut": ("drop_tol", "fill_factor", "diag_pivot_thresh"),
    "amg": ("block_size", "near_null_space", "strength", "sweeps"),
}
_DEFAULTS = dict.fromkeys(_OPTIONS["ilut"] + _OPTIONS["amg"])


class _Inverse(LinearOperator):
    """One of the library's own operators, which a solver applies without calling Python."""

    def __init__(self, a: csr_array, method: str, options: dict[str, Any]) -> None:
        if a.shape[0] != a.shape[1]:
            raise ValueError(f"expected a square matrix, but its shape is {a.shape}")
        modes = options.get("near_null_space")
        modes = None if modes is None else asarray(modes, a.dtype)._array
        inverse, dtype = _native.Inverse(a._matrix, method, _DEFAULTS | options, modes), a.dtype

        def times(x: ndarray) -> ndarray:
            if x.dtype.kind == "c" and dtype.kind != "c":
                return times(x.real) + 1j * times(x.imag)
            return wrap(inverse.times(asarray(x, dtype)._array))

        super().__init__(a.shape, times, dtype=dtype)
        self._inverse, self._times, self._takes_columns = inverse, times, method == "direct"

    def __matmul__(self, x: ArrayLike) -> ndarray:
        (x,) = inexact(x)
        if self._takes_columns and x.ndim == 2 and len(x) == self.shape[1]:
            return self._times(x)
        return super().__matmul__(x)

    def _for_solver(self, dtype: np.dtype[Any]) -> object:
        return self._inverse if dtype == self.dtype else super()._for_solver(dtype)


def preconditioner(
    A: object,
    method: Literal["jacobi", "ic0", "ilu0", "ilut", "amg"],
    **options: float | ArrayLike,
) -> LinearOperator:
    """An operator near the inverse of the sparse matrix `A`, for a solver's `M`.

    It is set up on the host's cores, and applied by the matrix's workers.

    - "jacobi" divides by the diagonal, and costs almost nothing.
    - "ic0" is incomplete Cholesky, for `cg`, and "ilu0" is incomplete LU, for `gmres` and
      `bicgstab`. Both keep the matrix's pattern.
    - "ilut" is LU with pivoting that keeps its largest entries, for hard matrices. It takes SciPy's
      `drop_tol` (1e-4), `fill_factor` (10) and `diag_pivot_thresh` (0.1).
    - "amg" is algebraic multigrid, for large diffusion and elasticity problems. It takes the
      `block_size` of a node (1), the columns of a `near_null_space` (constants), the `strength` of
      a coupling (0.25) and the smoother's `sweeps` (2).

    Raises `LinAlgError`, with the row, if the matrix does not suit the method.
    """
    if method not in _OPTIONS:
        raise ValueError(f"there is no preconditioner {method!r}; use one of {list(_OPTIONS)}")
    for name in options.keys() - _OPTIONS[method]:
        raise TypeError(f"{method!r} has no option {name!r}; it has {list(_OPTIONS[method])}")
    for name in options.keys() & {"block_size", "sweeps"}:
        count = options[name]
        if not isinstance(count, int | np.integer) or not 0 < count < 2**32:
            raise ValueError(f"{name} is {count!r}; it must be a small integer of 1 or more")
    return _Inverse(csr_array(A), method, options)


def factorized(A: object) -> LinearOperator:
    """Factors the sparse matrix `A` once, and gives a function from b to the x with `A @ x == b`.

    That takes a vector or a matrix, and is also an operator, so it can be the `M` of a nearby
    matrix. The factors are Cholesky's if `A` is positive definite and otherwise LU, on the host.
    Raises `LinAlgError` if `A` is singular to working precision.
    """
    return _Inverse(csr_array(A), "direct", {})


def spsolve(
    A: object, b: ArrayLike | csr_array, permc_spec: str | None = None, use_umfpack: bool = True
) -> ndarray | csr_array:
    """The x with `A @ x == b`, by `factorized`.

    As in SciPy, a `b` of one column gives a vector, and a sparse one of more gives a sparse matrix.
    A singular `A` raises `LinAlgError`, where SciPy warns and gives NaN. The order of elimination
    is always by minimum degree, so `permc_spec` and `use_umfpack` have no effect.
    """
    a = csr_array(A)
    if isinstance(b, csr_array) or is_sparse(b):
        sides, is_b_sparse = csr_array(b).toarray(), True
    else:
        (sides,), is_b_sparse = inexact(b), False
    if sides.ndim not in (1, 2) or len(sides) != a.shape[0]:
        raise ValueError(f"matrix - rhs dimension mismatch ({a.shape} - {sides.shape})")
    # A real matrix is factored as it is, and solves for a complex vector's two parts.
    x = factorized(a.astype(inexact_dtype(a.dtype, np.finfo(sides.dtype).dtype))) @ sides
    if x.shape[1:] in ((), (1,)):
        return x.reshape(len(x))
    return csr_array(x) if is_b_sparse else x
