"""Writes the files in this folder with SciPy."""

import zipfile
from pathlib import Path
from unittest import mock

import numpy as np
from scipy import sparse

HERE = Path(__file__).parent
A = np.array([[1, 0, 0, 2, 0, 0], [0, 0, 0, 0, 0, 0], [3, 4, 0, 0, 0, 5], [0, 6, 0, 7, 0, 0]])

sparse.save_npz(HERE / "csr.npz", sparse.csr_array(A, dtype=np.float64))
sparse.save_npz(HERE / "csc.npz", sparse.csc_matrix(A, dtype=np.float32), compressed=False)
sparse.save_npz(HERE / "coo.npz", sparse.coo_array(A, dtype=np.int8))
sparse.save_npz(HERE / "bsr.npz", sparse.bsr_array(A, blocksize=(2, 3), dtype=np.complex64))
sparse.save_npz(HERE / "dia.npz", sparse.dia_matrix(A, dtype=np.uint16))
sparse.save_npz(HERE / "coo-vector.npz", sparse.coo_array(A[2]))
sparse.save_npz(HERE / "csr-vector.npz", sparse.csr_array(A[2]))
np.savez(HERE / "dense.npz", stiffness=A)
with mock.patch.object(zipfile, "ZIP64_LIMIT", 1):
    sparse.save_npz(HERE / "zip64.npz", sparse.csr_array(A))
