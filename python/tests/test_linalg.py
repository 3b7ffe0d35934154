"""`quadriga.linalg` beside NumPy's and SciPy's."""

# ruff: noqa: ANN401
from collections.abc import Callable
from typing import Any

import numpy as np
import pytest
import quadriga as qd
import scipy.linalg
from comparison import examples
from hypothesis import given
from hypothesis import strategies as st
from problems import assert_close, dtypes, noise, positive_definite, seeds, stacks, well_conditioned

orders = st.integers(0, 12) | st.just(70)
sides = st.sampled_from([(), (0,), (1,), (3,)])
SINGULAR = np.array([[1.0, 2.0], [2.0, 4.0]])


@examples(cpu=30, device=2)
@given(data=st.data(), seed=seeds, order=st.sampled_from([70, 9, 1]))
def test_systems_are_solved_on_any_workers(
    workers: str, data: st.DataObject, seed: int, order: int
) -> None:
    dtype = data.draw(dtypes(workers))
    a, b = positive_definite(seed, (order, order), dtype), noise(seed, (order, 3), dtype)
    assert_close(qd.linalg.solve(a, b), np.linalg.solve(a, b), 500)
    assert_close(qd.linalg.cholesky(a), np.linalg.cholesky(a))


@examples(cpu=60)
@given(dtypes(), seeds, stacks, orders, sides, st.booleans())
def test_solve_and_inv_broadcast_stacks(
    dtype: str,
    seed: int,
    stack: tuple[int, ...],
    order: int,
    cols: tuple[int, ...],
    is_shared: bool,
) -> None:
    a = well_conditioned(seed, (order, order) if is_shared else (*stack, order, order), dtype)
    b = noise(seed + 1, (*stack[-1:], order, *cols) if cols else order, dtype)
    assert_close(qd.linalg.solve(a, b), np.linalg.solve(a, b))
    assert_close(qd.linalg.inv(qd.asarray(a)), np.linalg.inv(a))


@examples(cpu=40)
@given(dtypes(), seeds, stacks, st.integers(0, 12), st.booleans())
def test_cholesky_reads_one_triangle(
    dtype: str, seed: int, stack: tuple[int, ...], order: int, upper: bool
) -> None:
    a = positive_definite(seed, (*stack, order, order), dtype)
    is_unused = np.tri(order, k=-1, dtype=bool)
    spoilt = np.where(is_unused if upper else is_unused.T, np.nan, a)
    assert_close(qd.linalg.cholesky(spoilt, upper=upper), np.linalg.cholesky(a, upper=upper))


@examples(cpu=60)
@given(dtypes(), seeds, stacks, orders, orders)
def test_qr_has_numpys_modes_and_signs(
    dtype: str, seed: int, stack: tuple[int, ...], rows: int, cols: int
) -> None:
    a = well_conditioned(seed, (*stack, rows, cols), dtype)
    # The first columns of a wide matrix may be ill-conditioned.
    slack = 100 if rows >= cols else 1e4
    assert_close(qd.linalg.qr(a, "r"), np.linalg.qr(a, "r"), slack)
    for mode in ("reduced", "complete"):
        ours, expected = qd.linalg.qr(a, mode), np.linalg.qr(a, mode)
        assert_close(ours.Q, expected.Q, slack)
        assert_close(ours.R, expected.R, slack)
        assert_close(ours.Q @ ours.R, a)


@examples(cpu=60)
@given(dtypes(), seeds, orders, orders, sides)
def test_lstsq_gives_numpys_values_but_the_singular_ones(
    dtype: str, seed: int, rows: int, cols: int, more: tuple[int, ...]
) -> None:
    a, b = well_conditioned(seed, (rows, cols), dtype), noise(seed + 1, (rows, *more), dtype)
    (x, residuals, rank, values), expected = qd.linalg.lstsq(a, b), np.linalg.lstsq(a, b)
    assert (x.shape, x.dtype, rank, values) == (expected[0].shape, dtype, expected[2], None)
    assert (residuals.shape, residuals.dtype) == (expected[1].shape, expected[1].dtype)
    allowed = 200 * np.finfo(dtype).eps * np.linalg.norm(b)
    np.testing.assert_allclose(np.asarray(x), expected[0], 0, allowed)
    np.testing.assert_allclose(np.sqrt(np.asarray(residuals)), np.sqrt(expected[1]), 0, allowed)


def test_lstsq_refuses_where_numpy_would_truncate() -> None:
    with pytest.raises(np.linalg.LinAlgError, match="column 2"):
        qd.linalg.lstsq([[1, 2], [2, 4], [3, 6]], [1, 2, 3])
    a, b = np.diag([1, 1e-3]), np.ones(2)
    assert_close(qd.linalg.lstsq(a, b, rcond=1e-4)[0], [1, 1e3])
    with pytest.raises(np.linalg.LinAlgError, match=r"rcond=0\.01"):
        qd.linalg.lstsq(a, b, rcond=1e-2)


@examples(cpu=60)
@given(
    dtypes(),
    seeds,
    st.sampled_from([(), (2,)]),
    st.integers(1, 12),
    st.sampled_from([(), (3,)]),
    st.fixed_dictionaries(
        {
            "trans": st.sampled_from([0, 1, 2, "N", "T", "C"]),
            "lower": st.booleans(),
            "unit_diagonal": st.booleans(),
        }
    ),
)
def test_solve_triangular_has_scipys_forms(
    dtype: str,
    seed: int,
    stack: tuple[int, ...],
    order: int,
    cols: tuple[int, ...],
    form: dict[str, Any],
) -> None:
    a = noise(seed, (*stack, order, order), dtype) / 8 + 2 * np.eye(order, dtype=dtype)
    b = noise(seed + 1, (order, *cols), dtype)
    trans = {"N": 0, "T": 1, "C": 2}.get(form["trans"], form["trans"])
    expected = scipy.linalg.solve_triangular(a, b, **(form | {"trans": trans}))
    assert_close(qd.linalg.solve_triangular(a, b, **form), expected)


@examples(cpu=60)
@given(dtypes(), seeds, st.sampled_from([(), (2,)]), orders, sides, st.integers(0, 2))
def test_lu_factors_are_scipys_and_pass_between_them(
    dtype: str, seed: int, stack: tuple[int, ...], order: int, cols: tuple[int, ...], trans: Any
) -> None:
    a = well_conditioned(seed, (*stack, order, order), dtype)
    b = noise(seed + 1, (order, *cols), dtype)
    (lu, piv), theirs = qd.linalg.lu_factor(a), scipy.linalg.lu_factor(a)
    assert piv.dtype == np.int32
    # In single precision, rounding may settle a near tie either way.
    if np.finfo(dtype).bits == 64:
        assert np.array_equal(np.asarray(piv), theirs[1])
        assert_close(lu, theirs[0], 1000)
    expected = np.linalg.solve([a, a.mT, a.mT.conj()][trans], b)
    assert_close(qd.linalg.lu_solve((lu, piv), b, trans), expected, 200)
    assert_close(qd.linalg.lu_solve(theirs, b, trans), expected, 200)


def test_lu_solve_changes_neither_its_factors_nor_its_right_hand_side() -> None:
    a, b = well_conditioned(1, (9, 9), float), noise(2, (9, 1))
    factors, ours = qd.linalg.lu_factor(a), qd.asarray(b)
    for trans in (1, 0, 1):
        expected = np.linalg.solve(a.T if trans else a, b)
        assert_close(qd.linalg.lu_solve(factors, ours, trans, overwrite_b=True), expected)


@examples(cpu=40)
@given(dtypes(), seeds, stacks, st.integers(0, 12))
def test_determinants_are_numpys(dtype: str, seed: int, stack: tuple[int, ...], order: int) -> None:
    a = well_conditioned(seed, (*stack, order, order), dtype)
    ours, expected = qd.linalg.slogdet(2 * a), np.linalg.slogdet(2 * a)
    assert_close(qd.linalg.det(a), np.linalg.det(a))
    assert_close(ours.sign, expected.sign)
    assert_close(ours.logabsdet, expected.logabsdet)


@examples(cpu=200)
@given(
    dtypes() | st.just("int64"),
    seeds,
    st.lists(st.integers(0, 5), max_size=3).map(tuple),
    st.sampled_from([None, "fro", 0, 1, -1, 2, 3, 0.5, np.inf, -np.inf, "other"]),
    st.none() | st.integers(-3, 2) | st.tuples(st.integers(-3, 2), st.integers(-3, 2)),
    st.booleans(),
)
def test_norm_gives_or_refuses_what_numpy_does(
    dtype: str, seed: int, shape: tuple[int, ...], order: Any, axis: Any, keepdims: bool
) -> None:
    x = noise(seed, shape, dtype)
    try:
        with np.errstate(divide="ignore"):
            expected = np.linalg.norm(x, order, axis, keepdims)
    except ValueError:
        with pytest.raises(ValueError):
            qd.linalg.norm(x, order, axis, keepdims)
    else:
        ours = qd.linalg.norm(x, order, axis, keepdims)
        assert (ours.dtype, ours.shape) == (expected.dtype, expected.shape)
        np.testing.assert_allclose(np.asarray(ours), expected, 100 * np.finfo(ours.dtype).eps)


@pytest.mark.parametrize("scale", [1e-200, 1e200])
def test_norms_do_not_overflow_on_the_way(scale: float) -> None:
    a = noise(1, (40, 30))
    for order in (None, 2):
        assert_close(qd.linalg.norm(a * scale, order) / scale, np.linalg.norm(a, order))


@examples(cpu=30)
@given(
    dtypes(),
    seeds,
    st.sampled_from([(5, 5), (2, 3, 3), (1, 1), (7, 3), (3, 7)]),
    st.sampled_from([None, 2, -2, 1, -1, "fro", np.inf]),
)
def test_cond_is_numpys(dtype: str, seed: int, shape: tuple[int, ...], p: Any) -> None:
    a = well_conditioned(seed, shape, dtype)
    p = p if shape[-1] == shape[-2] else None
    assert_close(qd.linalg.cond(a, p), np.linalg.cond(a, p))


@pytest.mark.parametrize("left", ["bool", "int8", "int64", "float32", "complex64"])
@pytest.mark.parametrize("right", ["uint16", "float32", "float64", "complex64"])
def test_types_are_promoted_as_in_numpy(left: str, right: str) -> None:
    a, b = np.array([[1, 1], [0, 1]], left), np.array([3, 1], right)
    assert_close(qd.linalg.solve(a, b), np.linalg.solve(a, b))


def test_a_singular_matrix_raises_warns_or_gives_zero_as_in_numpy_and_scipy() -> None:
    assert qd.linalg.LinAlgError is np.linalg.LinAlgError
    with pytest.raises(np.linalg.LinAlgError, match="singular: pivot 2"):
        qd.linalg.solve([np.eye(2), SINGULAR], [1, 2])
    with pytest.raises(np.linalg.LinAlgError, match="not positive definite"):
        qd.linalg.cholesky(SINGULAR)
    with pytest.raises(np.linalg.LinAlgError, match="singular"):
        qd.linalg.solve_triangular([[1, 2], [3, 0]], [1, 2])
    with pytest.warns(RuntimeWarning, match="Diagonal number 2 is exactly zero"):
        assert_close(qd.linalg.lu_factor(SINGULAR)[0], [[2, 4], [0.5, 0]])
    assert float(qd.linalg.det(SINGULAR)) == 0
    assert tuple(map(float, qd.linalg.slogdet(SINGULAR))) == (0, -np.inf)
    assert float(qd.linalg.cond(SINGULAR, 1)) == float(qd.linalg.cond(np.zeros((2, 2)))) == np.inf


def test_an_ill_conditioned_system_warns() -> None:
    with pytest.warns(RuntimeWarning, match="ill-conditioned"):
        qd.linalg.solve(scipy.linalg.hilbert(13), np.ones(13))


EYE, WIDE, NAN = np.eye(2), np.ones((2, 3)), np.full(2, np.nan)


@pytest.mark.parametrize(
    ("error", "words", "call"),
    [
        (np.linalg.LinAlgError, "square", lambda: qd.linalg.solve(WIDE, [1, 2])),
        (np.linalg.LinAlgError, "not a matrix", lambda: qd.linalg.qr([1, 2])),
        (np.linalg.LinAlgError, "incompatible", lambda: qd.linalg.lstsq(WIDE, [1, 2, 3])),
        (np.linalg.LinAlgError, "NaN", lambda: qd.linalg.lstsq(EYE * NAN, [1, 2])),
        (ValueError, "right-hand side", lambda: qd.linalg.solve(EYE, [1, 2, 3])),
        (ValueError, "right-hand side", lambda: qd.linalg.solve(EYE, 1)),
        (ValueError, "shapes", lambda: qd.linalg.solve([EYE] * 2, [EYE] * 3)),
        (ValueError, "square", lambda: qd.linalg.lu_factor(WIDE)),
        (ValueError, "infs or NaNs", lambda: qd.linalg.lu_factor(EYE * NAN)),
        (ValueError, "infs or NaNs", lambda: qd.linalg.solve_triangular(EYE, NAN)),
        (ValueError, "pivot 1 is 2", lambda: qd.linalg.lu_solve((EYE, [1, 2]), [1, 2])),
        (ValueError, "each row", lambda: qd.linalg.lu_solve((EYE, [0]), [1, 2])),
        (ValueError, "trans", lambda: qd.linalg.solve_triangular(EYE, [1, 2], "H")),
        (TypeError, "float16", lambda: qd.linalg.inv(EYE.astype(np.float16))),
        (NotImplementedError, "SVD", lambda: qd.linalg.norm(EYE, "nuc")),
        (NotImplementedError, "raw", lambda: qd.linalg.qr(EYE, "raw")),
    ],
)
def test_bad_arguments_are_refused_by_name(
    error: type[Exception], words: str, call: Callable[[], object]
) -> None:
    with pytest.raises(error, match=words):
        call()
