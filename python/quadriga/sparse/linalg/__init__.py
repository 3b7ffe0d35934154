"""Solvers for sparse matrices and other operators, with the conventions of `scipy.sparse.linalg`.

A matrix or a preconditioner may be a `csr_array`, one of SciPy's sparse arrays, a dense array, a
`LinearOperator`, or anything else with a `shape` and a `matvec`, such as SciPy's operators. Those
last work on NumPy's arrays, so each of their products goes through the host.
"""

from quadriga.sparse.linalg._eigen import eigsh
from quadriga.sparse.linalg._inverses import factorized, preconditioner, spsolve
from quadriga.sparse.linalg._krylov import bicgstab, cg, gmres
from quadriga.sparse.linalg._operators import LinearOperator

__all__ = [
    "LinearOperator",
    "bicgstab",
    "cg",
    "eigsh",
    "factorized",
    "gmres",
    "preconditioner",
    "spsolve",
]
