"""Dense linear algebra, with the names and conventions of `numpy.linalg` and `scipy.linalg`.

The functions take anything that `asarray` does, leave it unchanged, and give Quadriga's arrays.
They work in the precision of their operands, and in float64 for integers.
"""

from numpy.linalg import LinAlgError

from quadriga.linalg._factors import cholesky, det, lu_factor, qr, slogdet
from quadriga.linalg._norms import cond, norm
from quadriga.linalg._solving import inv, lstsq, lu_solve, solve, solve_triangular

__all__ = [
    "LinAlgError",
    "cholesky",
    "cond",
    "det",
    "inv",
    "lstsq",
    "lu_factor",
    "lu_solve",
    "norm",
    "qr",
    "slogdet",
    "solve",
    "solve_triangular",
]
