"""Arrays for Hypothesis. It draws their shape, type and layout, and a seed draws their values."""

import numpy as np
from hypothesis import strategies as st
from hypothesis.extra import numpy as hnp

INEXACT = [np.dtype(name) for name in ("float32", "float64", "complex64", "complex128")]
EXACT = [np.dtype(name) for name in ("int32", "int64", "uint8", "uint32", "uint64", "bool")]
DTYPES = INEXACT + EXACT
REAL = [dtype for dtype in DTYPES if dtype.kind != "c"]


def _unaligned(values: np.ndarray) -> np.ndarray:
    shifted = np.empty(values.nbytes + 1, np.uint8)[1:].view(values.dtype).reshape(values.shape)
    shifted[...] = values
    return shifted


def _strided(values: np.ndarray) -> np.ndarray:
    wide = np.zeros([2 * length for length in values.shape], values.dtype)
    backwards = wide[(*[slice(None, None, -2)] * values.ndim, ...)]
    backwards[...] = values
    return backwards


LAYOUTS = {
    "plain": lambda values: values,
    "fortran": lambda values: values.copy(order="F"),
    "strided": _strided,
    "read-only": lambda values: np.broadcast_to(values, values.shape),
    "byte-swapped": lambda values: values.astype(values.dtype.newbyteorder()),
    "unaligned": _unaligned,
}


def moderate(dtype: np.dtype, shape: tuple[int, ...], seed: int = 0) -> np.ndarray:
    """Finite values of a few units, some of them whole, equal or zero."""
    rng, dtype = np.random.default_rng(seed), np.dtype(dtype)
    if dtype.kind in "biu":
        low, high = {"b": (0, 2), "i": (-9, 10), "u": (0, 10)}[dtype.kind]
        return np.asarray(rng.integers(low, high, shape)).astype(dtype)
    real, imaginary = 3 * rng.standard_normal((2, *shape))
    real = np.where(rng.random(shape) < 0.2, np.round(real) + 0.0, real)
    return np.asarray(real + 1j * imaginary if dtype.kind == "c" else real).astype(dtype)


def shapes(
    min_dims: int = 0, max_dims: int = 3, min_side: int = 0, max_side: int = 5
) -> st.SearchStrategy[tuple[int, ...]]:
    return hnp.array_shapes(
        min_dims=min_dims, max_dims=max_dims, min_side=min_side, max_side=max_side
    )


def arrays(dtype: object = None, shape: object = None) -> st.SearchStrategy[np.ndarray]:
    """`moderate` arrays in any layout. Each argument is a value or a strategy, or None for any."""
    dtype = st.sampled_from(DTYPES) if dtype is None else dtype
    shape = shapes() if shape is None else shape
    given = [x if isinstance(x, st.SearchStrategy) else st.just(x) for x in (dtype, shape)]
    return st.builds(
        lambda dtype, shape, seed, layout: LAYOUTS[layout](moderate(dtype, shape, seed)),
        *given,
        st.integers(0, 1000),
        st.sampled_from(list(LAYOUTS)),
    )
