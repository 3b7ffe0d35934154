"""Sparse matrices, with the names and conventions of `scipy.sparse`. `linalg` has their solvers."""

from quadriga.sparse import linalg
from quadriga.sparse._csr import csr_array

__all__ = ["csr_array", "linalg"]
