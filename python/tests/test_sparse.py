"""`quadriga.sparse.csr_array` beside SciPy's."""

# ruff: noqa: ANN401
import pickle
from collections.abc import Callable
from typing import Any

import numpy as np
import pytest
import quadriga as qd
import scipy.sparse
from comparison import examples, run_python
from hypothesis import given
from hypothesis import strategies as st
from problems import assert_close, dtypes, noise, seeds
from quadriga.sparse import csr_array

lengths = st.integers(0, 9) | st.just(600)


def scattered(seed: int, shape: tuple[int, int], dtype: str, index: str = "int32") -> Any:
    """Small whole numbers, so that sums are exact; in no order, and several at some places."""
    rng, count = np.random.default_rng(seed), 3 * max(shape) * (0 not in shape)
    places = tuple(rng.integers(0, max(length, 1), count).astype(index) for length in shape)
    return scipy.sparse.coo_array((np.round(4 * noise(seed, count, dtype)), places), shape=shape)


def assert_equal(ours: csr_array, expected: Any) -> None:
    assert type(ours) is csr_array and (ours.shape, ours.dtype) == (expected.shape, expected.dtype)
    assert_close(ours.toarray(), expected.toarray(), 0)


@examples(cpu=60)
@given(
    dtypes(),
    seeds,
    st.tuples(st.integers(0, 9), st.integers(0, 9)),
    st.sampled_from(["int32", "int64"]),
    st.sampled_from(["coo", "csr", "csc", "bsr", "dia", "dok", "lil"]),
    st.sampled_from(["array", "matrix"]),
)
def test_every_format_of_scipys_goes_in_and_csr_comes_back(
    dtype: str, seed: int, shape: tuple[int, int], index: str, form: str, flavour: str
) -> None:
    entries = scattered(seed, shape, dtype, index)
    ours = csr_array(getattr(scipy.sparse, f"{form}_{flavour}")(entries.copy()))
    assert_equal(ours, entries)
    back = ours.to_scipy()
    back.check_format()
    assert type(back) is scipy.sparse.csr_array and back.has_canonical_format
    assert back.nnz == ours.nnz and back.dtype == dtype and (back != entries.tocsr()).nnz == 0


@examples(cpu=40)
@given(dtypes(), seeds, st.tuples(lengths, lengths), st.sampled_from(["int32", "int64"]))
def test_scipys_other_constructor_forms_take_unsorted_and_repeated_entries(
    dtype: str, seed: int, shape: tuple[int, int], index: str
) -> None:
    entries = scattered(seed, shape, dtype, index)
    by_row = np.argsort(entries.row, kind="stable")
    offsets = np.searchsorted(entries.row[by_row], np.arange(shape[0] + 1))
    compressed = entries.data[by_row], entries.col[by_row], offsets
    unsorted = scipy.sparse.csr_array(compressed, shape=shape)
    for form in ((entries.data, entries.coords), compressed, unsorted, entries.toarray()):
        assert_equal(csr_array(form, shape=shape), entries)
    assert np.array_equal(unsorted.indices, compressed[1])
    assert_equal(csr_array(shape, dtype=dtype), scipy.sparse.csr_array(shape, dtype=dtype))


def test_shapes_are_inferred_and_integers_become_floats() -> None:
    expected = scipy.sparse.csr_array([[0.0, 5.0], [0.0, 0.0], [7.0, 0.0]])
    assert_equal(csr_array(([5, 7], ([0, 2], [1, 0]))), expected)
    assert_equal(csr_array(([5, 7], qd.asarray([[0, 2], [1, 0]]))), expected)
    assert_equal(csr_array(([5, 7], [1, 0], [0, 1, 1, 2])), expected)
    assert_equal(csr_array(qd.asarray([[0, 5], [0, 0], [7, 0]])), expected)
    assert_equal(csr_array(csr_array(expected), dtype="complex64"), expected.astype("complex64"))
    assert_equal(pickle.loads(pickle.dumps(csr_array(expected))), expected)


def test_a_matrix_never_changes() -> None:
    source = scipy.sparse.csr_array(np.eye(3))
    ours = csr_array(source)
    source.data[:] = ours.to_scipy().data[:] = 5
    with pytest.raises(ValueError, match="read-only"):
        ours.data[0] = 5
    assert_close(ours.toarray(), np.eye(3), 0)


@examples(cpu=60, device=2)
@given(data=st.data(), seed=seeds, shape=st.tuples(st.sampled_from([600, 7]), st.integers(1, 9)))
def test_products_with_arrays_are_scipys_on_any_workers(
    workers: str, data: st.DataObject, seed: int, shape: tuple[int, int]
) -> None:
    a = scattered(seed, shape, data.draw(dtypes(workers)))
    x = np.round(4 * noise(seed, shape[1], data.draw(dtypes(workers))))
    assert_close(csr_array(a) @ x, a @ x, 0)


@examples(cpu=60)
@given(dtypes(), dtypes(), seeds, st.tuples(lengths, lengths), st.sampled_from([0, 1, 20]))
def test_products_take_either_side_and_promote(
    dtype: str, other: str, seed: int, shape: tuple[int, int], cols: int
) -> None:
    a, b = (
        scattered(seed, shape, dtype).tocsr(),
        scattered(seed + 1, (shape[1], cols), other).tocsr(),
    )
    ours, dense, row = csr_array(a), b.toarray(), np.arange(shape[0]) % 5
    assert_close(ours @ qd.asarray(dense), a @ dense, 0)
    assert_close(dense.T @ ours.T, dense.T @ a.T, 0)
    assert_close(qd.asarray(row) @ ours, a.T @ row, 0)
    for product in (ours @ csr_array(b), ours @ b, a @ csr_array(b)):
        assert_equal(product, a @ b)


@examples(cpu=40)
@given(dtypes(), dtypes(), seeds, st.tuples(lengths, lengths), st.integers(-3, 3))
def test_sums_scalings_and_diagonals_are_scipys(
    dtype: str, other: str, seed: int, shape: tuple[int, int], k: int
) -> None:
    a, b = scattered(seed, shape, dtype).tocsr(), scattered(seed + 1, shape, other).tocsr()
    ours = csr_array(a)
    assert_equal(ours + 2 * csr_array(b), a + b * np.float32(2))
    assert_equal(b - ours.conj() / 4, b - a.conj() * np.float32(0.25))
    assert_equal(np.float64(3) * -ours.transpose(), (-3 * a.T).astype(np.result_type(dtype, float)))
    assert_close(ours.diagonal(k), a.toarray().diagonal(k), 0)


EYE = np.eye(2)


@pytest.mark.parametrize(
    ("error", "words", "call"),
    [
        (ValueError, "row index 1 is 2", lambda: csr_array(([1, 1], ([0, 2], [0, 0])), (2, 2))),
        (ValueError, "column index 0 is -1", lambda: csr_array(([1], ([0], [-1])), (2, 2))),
        (ValueError, "is 4294967296", lambda: csr_array(([1], [2**32], [0, 1]), (1, 1))),
        (ValueError, "triplets", lambda: csr_array(([1, 2], ([0], [0])))),
        (ValueError, "back to", lambda: csr_array(([1, 2], [0, 0], [0, 2, 1, 2]))),
        (ValueError, "offsets", lambda: csr_array(([1], [0], [0, 1]), (2, 2))),
        (ValueError, "inferred", lambda: csr_array(([], ([], [])))),
        (ValueError, "two axes", lambda: csr_array([1, 2, 3])),
        (ValueError, "two axes", lambda: csr_array((2**32, 1))),
        (ValueError, "shape=", lambda: csr_array(EYE, shape=(3, 3))),
        (ValueError, "mismatch", lambda: csr_array(EYE) @ np.ones(3)),
        (ValueError, "mismatch", lambda: np.ones(3) @ csr_array(EYE)),
        (ValueError, "mismatch", lambda: csr_array(EYE) @ csr_array((3, 3))),
        (ValueError, "mismatch", lambda: csr_array(EYE) + csr_array((3, 3))),
        (TypeError, "integers", lambda: csr_array(([1], ([0.5], [0])))),
        (TypeError, "not int64", lambda: csr_array(EYE, dtype="int64")),
        (TypeError, "not supported", lambda: csr_array("matrix.mtx")),
        (TypeError, "use @", lambda: csr_array(EYE) * EYE),
        (TypeError, "toarray", lambda: csr_array(EYE) + EYE),
        (TypeError, "compared", lambda: csr_array(EYE) == csr_array(EYE)),
        (TypeError, "compared", lambda: csr_array(EYE) != 0),
        (ValueError, "ambiguous", lambda: bool(csr_array(EYE))),
    ],
)
def test_bad_arguments_are_refused_by_name(
    error: type[Exception], words: str, call: Callable[[], object]
) -> None:
    with pytest.raises(error, match=words):
        call()


def test_nothing_needs_scipy() -> None:
    finished = run_python(
        """
import sys
sys.modules["scipy"] = None
import quadriga.sparse.linalg
import quadriga as qd
a = qd.sparse.csr_array([[2, 0], [0, 4]])
x, info = quadriga.sparse.linalg.cg(a, qd.fft.fft([3, -1]).real)
print(x.tolist(), info, float(qd.linalg.norm(a.toarray(), 1)))
""",
        env={"QUADRIGA_DEVICES": "cpu:2"},
    )
    assert finished.stdout == "[1.0, 1.0] 0 4.0\n", finished.stderr
