"""Reductions, scans and products, against NumPy's."""

import warnings

import numpy as np
import pytest
import quadriga as qd
from comparison import assert_alike, assert_same, examples
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra import numpy as hnp
from strategies import DTYPES, REAL, arrays, moderate, shapes

AXIS = st.none() | st.integers(-3, 3)
AXES = AXIS | st.lists(st.integers(-2, 2), max_size=2).map(tuple)
SUMS = ["sum", "prod", "mean", "var", "std", "any", "all", "count_nonzero"]
EXTREMES = ["min", "max", "argmin", "argmax"]


def reduction(name: str, **options: object) -> object:
    def compute(xp: object, x: np.ndarray) -> object:
        with warnings.catch_warnings(action="ignore", category=RuntimeWarning):
            return getattr(xp, name)(x, **options)

    return compute


@examples(cpu=200, device=4)
@given(st.sampled_from(SUMS), arrays(shape=shapes(1, max_side=3)), AXES, st.booleans())
def test_sums_along_any_axes_are_numpys(
    workers: str, name: str, values: np.ndarray, axis: object, keepdims: bool
) -> None:
    assert_alike(reduction(name, axis=axis, keepdims=keepdims), values, ulps=64, scale=4)


@examples(cpu=100, device=3)
@given(st.sampled_from(EXTREMES), arrays(st.sampled_from(REAL), shapes(1)), AXES, st.booleans())
def test_extremes_and_their_first_places_are_numpys(
    workers: str, name: str, values: np.ndarray, axis: object, keepdims: bool
) -> None:
    assert_alike(reduction(name, axis=axis, keepdims=keepdims), values)


@examples(cpu=60, device=2)
@given(st.sampled_from(["cumsum", "cumprod"]), arrays(shape=shapes(max_side=3)), AXIS)
def test_scans_are_numpys(workers: str, name: str, values: np.ndarray, axis: object) -> None:
    assert_alike(reduction(name, axis=axis), values, ulps=64, scale=8)


@pytest.mark.parametrize("name", SUMS + EXTREMES)
def test_one_element_and_nan_reduce_as_in_numpy(name: str) -> None:
    for values in [np.array(2.5), np.array([1.0, np.nan, -3, np.nan]), np.zeros(0, bool)]:
        assert_alike(reduction(name), values)


def test_a_sum_widens_small_integers_unless_given_a_type() -> None:
    values = np.full(300, 255, np.uint8)
    for dtype in (None, np.uint8, np.float32, bool):
        assert_alike(lambda _, x, dtype=dtype: x.sum(dtype=dtype), values)


def test_a_long_reduction_is_right(workers: str) -> None:
    values = moderate(np.float32, (300, 257))
    assert_same(qd.asarray(values).sum(0), values.sum(0, float).astype(np.float32), 8, scale=100)
    assert_same(qd.argmax(values), values.argmax())


def test_complex_numbers_have_no_order() -> None:
    with pytest.raises(TypeError, match="no max of complex128"):
        qd.max([1j])


@st.composite
def factors(draw: st.DrawFn) -> tuple[np.ndarray, ...]:
    drawn = hnp.mutually_broadcastable_shapes(signature=np.matmul.signature, min_side=0, max_dims=3)
    return tuple(draw(arrays(shape=shape)) for shape in draw(drawn).input_shapes)


@examples(cpu=80, device=2)
@given(pair=factors())
def test_matrix_products_are_numpys(workers: str, pair: tuple) -> None:
    assert_alike(lambda _, a, b: a @ b, *pair, ulps=16, scale=50)


@examples(cpu=120)
@given(
    st.sampled_from(["dot", "inner", "vdot", "outer", "matmul", "tensordot"]),
    arrays(shape=shapes(min_side=2, max_side=3)),
    arrays(shape=shapes(min_side=2, max_side=3)),
)
def test_other_products_are_numpys_or_fail_alike(name: str, a: np.ndarray, b: np.ndarray) -> None:
    if name == "tensordot" and min(a.ndim, b.ndim) < 2:
        with pytest.raises(IndexError):
            qd.tensordot(a, b)
    else:
        assert_alike(lambda xp, a, b: getattr(xp, name)(a, b), a, b, ulps=16, scale=50)


def test_products_may_overwrite_their_factors() -> None:
    def program(xp: object, a: np.ndarray, b: np.ndarray) -> object:
        a @= b
        b += b @ a
        a -= b.T @ b
        return a + xp.trace(b, 1)

    for dtype in DTYPES[:6]:
        inputs = moderate(dtype, (5, 5)), moderate(dtype, (5, 5), 1)
        assert_alike(program, *inputs, ulps=64, scale=1e5)
    with pytest.raises(ValueError, match="shape"):
        qd.ones((2, 2)).__imatmul__(qd.ones((2, 1)))


def test_the_inner_product_with_a_number_keeps_the_order_of_the_axes() -> None:
    values = np.arange(6.0).reshape(2, 3)
    assert_same(qd.inner(2, values), 2 * values)


@pytest.mark.parametrize("name", ["sum", "prod", "cumsum", "cumprod"])
def test_floats_for_the_result_widen_the_accumulation(name: str) -> None:
    shape = (3,) if name.startswith("cum") else ()
    for values in (np.full(3, 2**62), np.array([2**30, 1, -(2**30)], np.float32)):
        assert_alike(lambda xp, x: getattr(xp, name)(x, out=xp.zeros(shape)), values)


def test_only_functions_of_each_element_broadcast_into_out() -> None:
    x, out = qd.ones((3, 3)), qd.zeros((3, 3), complex)
    for reduce in (qd.sum, qd.mean, qd.max, qd.argmax, qd.var, qd.std):
        with pytest.raises(ValueError, match="out has the shape"):
            reduce(x, 0, out=out)
    for call in (
        lambda: qd.cumsum(x[0], out=out),
        lambda: qd.dot(x, x[0], out=out),
        lambda: qd.take(x, [1], out=out),
        lambda: qd.concatenate([x[0]], out=out),
        lambda: qd.fft.fft(x[0], out=out),
    ):
        with pytest.raises(ValueError, match="out has the shape"):
            call()
    assert_same(qd.add(x[0], 1, out=out), np.full((3, 3), 2 + 0j))
