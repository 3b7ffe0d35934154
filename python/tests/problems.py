"""Seeded matrices for the tests of solvers and transforms, and comparison in a norm."""

import os
from typing import Any

import numpy as np
import quadriga as qd
import scipy.sparse
from hypothesis import strategies as st
from numpy.typing import ArrayLike, DTypeLike, NDArray

seeds = st.integers(0, 2**32 - 1)
stacks = st.lists(st.integers(0, 3), max_size=2).map(tuple)


def dtypes(workers: str = "cpu") -> st.SearchStrategy[str]:
    """PoCL takes a second to build each kernel, so it gets one dtype."""
    if workers == "device" and os.environ.get("QUADRIGA_TEST_DEVICE", "pocl") == "pocl":
        return st.just("float64")
    return st.sampled_from(["float64", "float32", "complex128", "complex64"])


def noise(seed: int, shape: int | tuple[int, ...], dtype: DTypeLike = float) -> NDArray[Any]:
    real, imaginary = (
        np.random.default_rng([seed, part]).standard_normal(shape) for part in (0, 1)
    )
    return np.asarray(real + 1j * imaginary if np.dtype(dtype).kind == "c" else real, dtype)


def well_conditioned(seed: int, shape: tuple[int, ...], dtype: DTypeLike) -> NDArray[Any]:
    """Its singular values lie between 1 and 4, and LU must still exchange rows."""
    u, values, vh = np.linalg.svd(noise(seed, shape, dtype), full_matrices=False)
    spread = np.random.default_rng(seed).uniform(1, 4, values.shape)
    return np.asarray(u * spread[..., None, :] @ vh, dtype)


def positive_definite(seed: int, shape: tuple[int, ...], dtype: DTypeLike) -> NDArray[Any]:
    root = well_conditioned(seed, shape, dtype)
    return np.asarray(root @ root.mT.conj())


def laplacian(side: int, dtype: DTypeLike = float) -> Any:  # noqa: ANN401
    """Of a square grid with zeros on its boundary."""
    line = scipy.sparse.diags_array([-1.0, 2.0, -1.0], offsets=[-1, 0, 1], shape=(side, side))
    return scipy.sparse.kronsum(line, line, format="csr").astype(dtype)


def convection(side: int, dtype: DTypeLike = float) -> Any:  # noqa: ANN401
    """Not Hermitian, and complex if `dtype` is."""
    wind = 0.4 + 0.2j if np.dtype(dtype).kind == "c" else 0.4
    drift = scipy.sparse.diags_array(
        [-wind, 1.0, wind], offsets=[-1, 0, 1], shape=(side**2, side**2)
    )
    return (laplacian(side) + drift).tocsr().astype(dtype)


def assert_close(ours: object, expected: ArrayLike, epsilons: float = 100) -> None:
    """A Quadriga array of the same dtype and shape, with such a relative error in the 2-norm."""
    assert isinstance(ours, qd.ndarray)
    found, right = np.asarray(ours), np.asarray(expected)
    assert (found.dtype, found.shape) == (right.dtype, right.shape)
    allowed = epsilons * np.finfo(right.dtype).eps * np.linalg.norm(right.ravel())
    assert np.linalg.norm((found - right).ravel()) <= allowed
