"""Operators and functions of each element, against NumPy's."""

import itertools
import operator
from fractions import Fraction

import numpy as np
import pytest
import quadriga as qd
import scipy.sparse
import scipy.special
from comparison import assert_alike, assert_same, examples
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra import numpy as hnp
from strategies import DTYPES, REAL, arrays, moderate

UFUNCS = {
    ufunc.__name__: ufunc
    for name in qd.__all__
    if isinstance(ufunc := getattr(np, name, None), np.ufunc) and name not in ("matmul", "divmod")
}
ORDERING = {"less", "less_equal", "greater", "greater_equal", "maximum", "minimum"}
ARITHMETIC = "add sub mul truediv floordiv mod and or xor lshift rshift".split()  # noqa: SIM905
OPERATORS = [f"__{name}__" for name in [*ARITHMETIC, "eq", "ne", "lt", "le", "gt", "ge"]]
NUMBERS = [True, 3, -2, 2.5, 1 - 2j, np.float32(1.5), np.int64(2), np.uint8(3)]
# A complex function is accurate to a few units of its magnitude, and a power to more.
CLOSE = {"ulps": 32, "scale": 1}


def is_complex(*inputs: object) -> bool:
    return any(np.iscomplexobj(x) for x in inputs)


@pytest.mark.parametrize("name", [name for name, ufunc in UFUNCS.items() if ufunc.nin == 1])
def test_a_function_of_one_array_is_numpys_in_every_type(name: str) -> None:
    for dtype in DTYPES:
        x = moderate(dtype, (9,))
        if name == "reciprocal" and dtype.kind == "i":
            # NumPy's of an integer 0 is whatever the processor makes of an infinity.
            x = x[x != 0]
        assert_alike(lambda xp, x: getattr(xp, name)(x), x, **CLOSE)


@pytest.mark.parametrize("name", [name for name, ufunc in UFUNCS.items() if ufunc.nin == 2])
def test_a_function_of_two_promotes_as_numpy_does(name: str) -> None:
    columns = [moderate(dtype, (4, 1), 1) for dtype in DTYPES]
    rows = [moderate(dtype, (3,), 2) for dtype in DTYPES]
    pairs = [*itertools.product(columns, rows + NUMBERS), *itertools.product(NUMBERS[:5], rows)]
    for a, b in pairs[:: 1 if name in ("add", "divide", "power", "less") else 7]:
        if name in ORDERING and is_complex(a, b):
            with pytest.raises(TypeError, match=f"no {name} of complex"):
                getattr(qd, name)(a, b)
        else:
            assert_alike(lambda xp, a, b: getattr(xp, name)(a, b), a, b, **CLOSE)


@st.composite
def operands(draw: st.DrawFn) -> tuple[np.ndarray, object]:
    first, second = draw(hnp.mutually_broadcastable_shapes(num_shapes=2, min_side=0)).input_shapes
    real = st.sampled_from(REAL)
    return draw(arrays(real, first)), draw(arrays(real, second) | st.sampled_from(NUMBERS[:4]))


@examples(cpu=150, device=6)
@given(name=st.sampled_from(OPERATORS), pair=operands(), is_reflected=st.booleans())
def test_operators_broadcast(workers: str, name: str, pair: tuple, is_reflected: bool) -> None:
    a, b = pair[::-1] if is_reflected else pair
    assert_alike(lambda _, a, b: getattr(operator, name)(a, b), a, b, ulps=2)


@pytest.mark.parametrize("dtype", ["float32", "float64", "complex64", "complex128", "int32"])
def test_arithmetic_promotes_each_kind_of_operand_on_either_side(dtype: str) -> None:
    x = np.arange(1, 4).astype(dtype)
    others = [3, 0.1, 2j, True, np.float64(0.1), [1, 2, 4], x[::-1], np.float32([[1], [2]])]
    for apply in [operator.add, operator.sub, operator.mul, operator.truediv]:
        for other in others:
            assert_alike(lambda _, a, b, apply=apply: apply(a, b), x, other, ulps=2)
            assert_alike(lambda _, a, b, apply=apply: apply(b, -a), x, other, ulps=2)


@pytest.mark.parametrize("other", [None, "text"])
def test_no_element_equals_none_or_a_text(other: object) -> None:
    assert_same(qd.ones((2, 3)) == other, np.ones((2, 3)) == other)
    assert_same(other != qd.ones(2), other != np.ones(2))


@pytest.mark.parametrize("other", [Fraction(1), scipy.sparse.eye_array(2, format="csr")])
def test_a_comparison_that_is_lacking_raises(other: object) -> None:
    for left, right in [(qd.ones(2), other), (other, qd.ones(2))]:
        with pytest.raises(TypeError, match="cannot compare"):
            operator.eq(left, right)


@examples(cpu=150, device=3)
@given(name=st.sampled_from(ARITHMETIC), pair=operands())
def test_in_place_operators_keep_the_type_and_reach_aliases(
    workers: str, name: str, pair: tuple
) -> None:
    def update(xp: object, a: np.ndarray, b: object) -> object:
        target = xp.array(a)
        alias = target[...]
        assert getattr(operator, f"__i{name}__")(target, b) is target
        return alias

    a, b = pair
    assert_alike(update, a, b, ulps=2)


def test_a_formula_of_many_functions_is_numpys(workers: str) -> None:
    def formula(xp: object, x: np.ndarray, n: np.ndarray) -> object:
        smooth = xp.exp(-(x**2)) * xp.sin(x) + xp.sqrt(abs(x)) / (1 + n % 3)
        return xp.where((x > 0) & (n != 2), smooth, xp.clip(-x, 1, None)) + 1j * xp.round(x, 1)

    assert_alike(formula, moderate(np.float64, (40, 3)), moderate(np.int32, (3,)), **CLOSE)


def test_special_values_are_numpys() -> None:
    values = np.array([0.0, -0.0, 1.0, -1.5, np.inf, -np.inf, np.nan, 5e-324, 1e308])
    for name, ufunc in UFUNCS.items():
        inputs = (values[:, None], values)[: ufunc.nin]
        assert_alike(lambda xp, *x, name=name: getattr(xp, name)(*x), *inputs, ulps=4)


def test_a_python_integer_must_fit_but_compares_whatever_its_size() -> None:
    for dtype, number in [
        (np.uint8, 256),
        (np.uint32, -1),
        (np.int64, 2**63),
        (np.int32, -(2**80)),
    ]:
        values = moderate(dtype, (3,))
        with pytest.raises(OverflowError, match=f"{number} out of bounds for {values.dtype}"):
            qd.asarray(values) + number
        for compare in (operator.lt, operator.ge, operator.eq, operator.ne):
            assert_same(compare(qd.asarray(values), number), compare(values, number))
            assert_same(compare(number, qd.asarray(values)), compare(number, values))


def test_signed_and_unsigned_integers_compare_exactly() -> None:
    signed, unsigned = np.array([[-1], [2**63 - 1]]), np.array([2**63, 2**64 - 1, 0], np.uint64)
    for compare in (operator.lt, operator.ge, operator.eq):
        assert_alike(lambda _, a, b, compare=compare: compare(a, b), signed, unsigned)
        assert_alike(lambda _, a, b, compare=compare: compare(a, b), unsigned, signed)


@pytest.mark.parametrize("exponent", [-2, -1, 0, 0.5, 1, 2, 2.0, 3, 4, 5, 1.5])
def test_powers_by_a_number_are_numpys(exponent: float) -> None:
    for dtype in DTYPES[:-1]:
        assert_alike(lambda _, x: x**exponent, moderate(dtype, (9,), 3), **CLOSE)


@pytest.mark.parametrize(
    "compute",
    [
        lambda xp, x: xp.where(x, 1, 2.5),
        lambda xp, x: xp.where(x != 0, x, 7),
        lambda xp, x: xp.angle(x * 1.0, deg=True),
        lambda xp, x: xp.isclose(x, 2),
        lambda xp, x: xp.add(x, 1, dtype=np.complex128),
        lambda xp, x: xp.multiply(x, 2, out=xp.zeros(9, np.complex128)),
        lambda xp, x: xp.multiply(x, 2, out=xp.zeros(9, np.int64)),
        lambda xp, x: xp.add(x, 2, out=xp.zeros(4, np.complex128)),
        lambda xp, x: x.real.clip(-1, 300),
        lambda xp, x: xp.clip(x.real, min=x.real[::-1], max=2.5),
        lambda xp, x: divmod(x.real, 4)[1],
        lambda xp, x: x.imag,
        lambda xp, x: x.conj(),
        lambda xp, x: (x * 17).round(-1),
        lambda xp, x: (x * 1).round(1),
        lambda xp, x: x + xp.ones(4),
        lambda xp, x: abs(x).astype(np.uint8),
        lambda xp, x: x.astype(bool),
    ],
)
def test_other_functions_and_their_options_are_numpys(compute: object) -> None:
    for dtype in DTYPES:
        assert_alike(compute, moderate(dtype, (9,)), **CLOSE)


def test_the_error_function_is_scipys() -> None:
    for dtype in (np.float32, np.float64, np.int64):
        values = moderate(dtype, (9,))
        assert_same(qd.special.erf(values), scipy.special.erf(values), ulps=8)
        assert_same(scipy.special.erfc(qd.asarray(values)), scipy.special.erfc(values), ulps=64)


def test_dropping_an_imaginary_part_warns() -> None:
    with pytest.warns(np.exceptions.ComplexWarning):
        assert_same(qd.asarray([1 + 2j]).astype(float), [1.0])


def test_a_result_of_no_axes_is_replaced_by_an_in_place_operator_as_a_scalar_is() -> None:
    x = qd.arange(3)
    first = before = x[1]
    first += 0.5
    assert (float(first), int(before), int(x[1])) == (1.5, 1, 1)
    inside = x[1, ...]
    inside += 4
    assert_same(x, [0, 5, 2])


def test_a_part_of_a_complex_array_is_read_only_while_a_write_could_be_meant_for_that() -> None:
    z = qd.asarray([1 + 2j, 3j])
    for write in [lambda: z.real.fill(0), lambda: z[1:].imag[::-1].__imul__(2)]:
        with pytest.raises(ValueError, match="not a view"):
            write()
    part = (z * 2).real
    part[0] = 5
    assert_same(part, [5.0, 0.0])
