"""Between NumPy's arrays and Quadriga's."""

import copy
import pickle
from pathlib import Path

import numpy as np
import pytest
import quadriga as qd
from comparison import assert_same, examples
from hypothesis import given
from strategies import DTYPES, LAYOUTS, arrays, moderate


@examples(cpu=100, device=6)
@given(values=arrays())
def test_any_array_goes_in_and_comes_back(workers: str, values: np.ndarray) -> None:
    assert_same(qd.asarray(values), values)


@pytest.mark.parametrize("layout", LAYOUTS)
def test_every_layout_takes_every_type_and_degenerate_shape(layout: str) -> None:
    for dtype in DTYPES:
        for shape in [(), (0,), (3, 0, 2), (1, 1), (2, 3)]:
            values = LAYOUTS[layout](moderate(dtype, shape))
            assert_same(qd.asarray(values), values)


def test_a_large_array_is_copied_whole_by_several_threads() -> None:
    values = np.arange(3_000_001, dtype=np.int32)
    assert np.array_equal(np.asarray(qd.asarray(values)), values)


def test_any_byte_but_zero_is_true() -> None:
    assert int(qd.asarray(np.array([0, 2, 255], np.uint8).view(bool)).sum()) == 2


def test_changing_a_numpy_array_alters_no_pending_result(workers: str) -> None:
    values = np.arange(6.0)
    x = qd.asarray(values)
    results = [x + x, x + values, values + x]
    values[:] = -1
    np.asarray(x)[:] = -1
    for result in results:
        assert_same(result, 2 * np.arange(6.0))


@pytest.mark.parametrize(
    "values", [np.ones(2, np.float16), np.ones(2, np.int16), ["a"], [None], [2**70]], ids=str
)
def test_an_unsupported_type_is_named_with_the_choices(values: object) -> None:
    with pytest.raises(TypeError, match=r"no arrays of .* float32, float64"):
        qd.asarray(values)


def test_a_type_that_is_only_passed_through_need_not_be_supported() -> None:
    narrow = np.array([1, 2], np.int16)
    assert_same(qd.asarray(narrow, np.int32), narrow.astype(np.int32))
    assert_same(qd.ones(2, np.float32) + narrow, np.ones(2, np.float32) + narrow)


def test_copy_has_the_meaning_of_numpy_2() -> None:
    x = qd.arange(3.0)
    assert qd.asarray(x) is x
    assert qd.asarray(x, float, copy=False) is x
    qd.array(x)[0] = 7
    assert_same(x, np.arange(3.0))
    assert np.asarray(x, np.float32, copy=True).dtype == np.float32
    for refused in [
        lambda: np.asarray(x, copy=False),
        lambda: qd.asarray(x, np.float32, copy=False),
        lambda: qd.asarray(np.ones(2), copy=False),
    ]:
        with pytest.raises(ValueError, match="copy"):
            refused()


def test_dlpack_leads_out_and_in(workers: str) -> None:
    values = np.arange(6.0).reshape(2, 3)
    assert np.array_equal(np.from_dlpack(qd.from_dlpack(values)), values)
    with pytest.raises(BufferError, match="copy"):
        np.from_dlpack(qd.asarray(values), copy=False)


def test_pickles_and_copies_are_arrays_of_their_own() -> None:
    x = qd.arange(4).reshape(2, 2).T
    for other in [pickle.loads(pickle.dumps(x)), copy.copy(x), copy.deepcopy(x)]:
        other += 1
        assert_same(other - x, np.ones((2, 2), int))


def test_a_pickle_of_the_first_release_loads() -> None:
    stored = (Path(__file__).parent / "samples/arrays.pickle").read_bytes()
    dense, total, sparse = pickle.loads(stored)
    assert_same(dense, np.array([[1, 2]], np.float32))
    assert_same(total, 3)
    assert_same(sparse.toarray(), [[0, 2j], [3, 0]])


def test_one_element_converts_to_a_number() -> None:
    total = qd.asarray([1.25, 2.0]).sum()
    assert (float(total), int(total), complex(total), bool(total)) == (3.25, 3, 3.25, True)
    assert (round(total), f"{total:.1e}", f"{total}") == (3, "3.2e+00", "3.25")
    assert "abc"[qd.asarray([0, 9, 3]).argmax()] == "b"
    assert qd.asarray([[2**64 - 1]], np.uint64).item() == 2**64 - 1
    assert [row.tolist() for row in qd.eye(2)] == [[1, 0], [0, 1]]
    assert 2 in qd.arange(3)
    with pytest.raises(ValueError, match="ambiguous"):
        bool(qd.ones(2))
    for refused in [lambda: float(qd.ones(2)), lambda: [0][total], lambda: len(total)]:
        with pytest.raises(TypeError):
            refused()


def test_text_is_numpys_and_reads_only_what_it_shows() -> None:
    for shape in [(), (0,), (2, 3), (2000,), (7, 50, 4)]:
        values = moderate(np.float32, shape)
        assert str(qd.asarray(values)) == str(values)
    assert repr(qd.arange(2.0)) == "quadriga.array([0., 1.], dtype=float64)"
    assert "999999999999], shape=(1000000000000,)" in " ".join(repr(qd.arange(10**12)).split())


def test_numpys_functions_run_here_or_not_at_all() -> None:
    values = np.arange(4.0)
    x = qd.asarray(values)
    assert_same(np.sqrt(x), np.sqrt(values))
    assert_same(values - x, np.zeros(4))
    assert_same(np.float64(2) * x, 2 * values)
    assert_same(np.concatenate([values, x]), np.tile(values, 2))
    assert_same(np.sum(x, axis=0), 6.0)
    assert np.allclose(x, values)
    for lacking in [np.sort, np.median, np.spacing, np.add.reduce, np.lib.scimath.sqrt]:
        with pytest.raises(TypeError, match=r"Quadriga has no .*numpy\.asarray\(x\)"):
            lacking(x)
    with pytest.raises(TypeError, match=r"cannot be written into a numpy\.ndarray"):
        values += x


def test_an_operand_of_another_kind_gets_its_turn() -> None:
    class Other:
        def __rmatmul__(self, _: object) -> str:
            return "mine"

        __rsub__ = __rmatmul__

    assert qd.ones(2) @ Other() == "mine"
    with pytest.raises(TypeError):
        qd.ones(2) + "1"
    assert qd.ones(2) - Other() == "mine"


def test_a_product_with_a_numpy_matrix_is_refused() -> None:
    with pytest.raises(TypeError, match="ambiguous"):
        qd.ones((2, 2)) * np.ones((2, 2)).view(np.matrix)


def test_the_class_of_arrays_names_the_functions_that_make_them() -> None:
    for arguments in [(), ((2, 3),), ((2, 3), float)]:
        with pytest.raises(TypeError, match=r"make arrays with quadriga\.asarray"):
            qd.ndarray(*arguments, order="C")


def test_every_public_name_is_numpys_or_one_of_a_few() -> None:
    own = {"Device", "Kernel", "devices", "evaluate", "synchronize", "use_devices"}
    scipys = {"sparse", "special"}
    assert {name for name in qd.__all__ if not hasattr(np, name)} - scipys == own


def test_a_mask_is_never_dropped_and_a_sparse_matrix_is_named() -> None:
    masked = np.ma.masked_array([1.0, 2.0], [False, True])
    for use in (qd.asarray, qd.sum, qd.fft.fft, qd.ones(2).__add__):
        with pytest.raises(TypeError, match="masked"):
            use(masked)
    assert_same(qd.asarray(masked[:1]), [1.0])
    with pytest.raises(TypeError, match="toarray"):
        qd.linalg.solve(qd.sparse.csr_array(np.eye(2)), [1, 2])


def test_array_makes_an_array_even_of_a_scalar_result() -> None:
    total = alias = qd.array(qd.arange(3.0).sum())
    total += 1
    assert float(alias) == 4
    assert_same(qd.array([1, 2], ndmin=3), np.array([1, 2], ndmin=3))


def test_a_star_with_numpys_matrix_is_refused() -> None:
    x, matrix = qd.eye(2), np.ones((2, 2)).view(np.matrix)
    for multiply in (lambda: x * matrix, lambda: matrix * x):
        with pytest.raises(TypeError, match="ambiguous"):
            multiply()
    assert_same(x @ matrix, np.ones((2, 2)))
