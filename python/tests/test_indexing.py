"""Reading and writing parts of arrays, against NumPy."""

import numpy as np
import pytest
import quadriga as qd
from comparison import assert_alike, assert_same, examples
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra import numpy as hnp
from strategies import arrays, moderate, shapes

WILD = st.none() | st.integers(-8, 8) | st.sampled_from([10**30, -(10**30)])
ITEMS = st.builds(slice, WILD, WILD, WILD) | st.integers(-5, 5) | st.sampled_from([None, ...])


@examples(cpu=200, device=4)
@given(values=arrays(np.float32), key=st.lists(ITEMS, max_size=4).map(tuple))
def test_basic_indices_give_numpys_elements_or_error(
    workers: str, values: np.ndarray, key: tuple
) -> None:
    assert_alike(lambda _, x: x[key], values)


@examples(cpu=100, device=3)
@given(values=arrays(np.int32, shapes(1, min_side=1)), data=st.data())
def test_a_program_of_writes_has_numpys_effect(
    workers: str, values: np.ndarray, data: st.DataObject
) -> None:
    keys = data.draw(st.lists(hnp.basic_indices(values.shape), min_size=4, max_size=4))

    def program(xp: object, given: np.ndarray) -> object:
        x = xp.array(given)
        before = x * 2
        x[keys[0]] += 3
        kept = xp.flip(x[keys[1]]) - 1
        x[keys[1]] = kept
        x[keys[2]] = xp.flip(x[keys[2]])
        x[keys[3]] = -7
        return xp.concatenate([before, kept, x], axis=None)

    assert_alike(program, values)


@examples(cpu=120, device=2)
@given(values=arrays(np.float64, shapes(1, 4, min_side=1)), data=st.data())
def test_arrays_of_integers_index_as_in_numpy(
    workers: str, values: np.ndarray, data: st.DataObject
) -> None:
    chosen = hnp.arrays(np.int32, st.sampled_from([(2,), (3, 1)]), elements=st.integers(-2, 1))
    items = chosen | st.sampled_from([0, -1, [0, 0], None, ..., slice(None, None, -1)])
    key = tuple(data.draw(st.lists(items, min_size=1, max_size=values.ndim)))
    assert_alike(lambda _, x: x[key], values)


def test_indices_may_be_quadrigas_own_arrays() -> None:
    values = moderate(np.float64, (4, 3))
    assert_alike(lambda xp, x: x[xp.arange(4), x.argmax(1)], values)
    assert_alike(lambda _, x: x[x[:, 0].argmin()], values)
    assert_alike(lambda _, x: x[[]], values)
    assert_alike(lambda xp, x: xp.take(x, [[11, 0]]), values)


@pytest.mark.parametrize(
    "value",
    [2.7, True, 300, -1, 1j, np.float32(2), [1, 2, 3], np.ones((1, 1, 3)), [1, 2], "a"],
    ids=str,
)
def test_an_assigned_value_is_converted_and_broadcast_as_in_numpy(value: object) -> None:
    def assign(xp: object, dtype: type) -> object:
        x = xp.zeros((2, 3), dtype)
        x[::-1] = value
        return x

    for dtype in (np.uint8, np.float32, np.complex128, bool):
        assert_alike(assign, dtype)


def test_a_mask_assigns_one_number() -> None:
    def program(_: object, x: np.ndarray) -> object:
        x[x < 0] = 0
        x[np.array([True, False, False])] = x.max()
        return x

    assert_alike(program, moderate(np.float64, (3, 4)))


def test_elements_are_copies_so_they_can_be_exchanged() -> None:
    x = qd.arange(3)
    x[0], x[2] = x[2], x[0]
    assert_same(x, [2, 1, 0])


def test_an_assigned_formula_keeps_its_value_whatever_happens_to_the_target() -> None:
    x = qd.asarray(np.arange(6.0))
    named = x[1:] * 2
    alias, derived = named[::2], named + 1
    x[1:] = named
    x[:] = -1
    named[1] = 9
    assert_same(named, [2.0, 9, 6, 8, 10])
    assert_same(alias, [2.0, 6, 10])
    assert_same(derived, [3.0, 5, 7, 9, 11])
    assert_same(x, np.full(6, -1.0))


def test_what_cannot_be_indexed_says_so_and_changes_nothing() -> None:
    x = qd.arange(4.0)
    for key in [x > 1, True, 1.5, "a", x, 10**30, [4]]:
        with pytest.raises(IndexError):
            x[key]
    for key, value in [([0, 1], 0), (x > 1, [1, 2]), (np.ones(3, bool), 0)]:
        with pytest.raises(IndexError, match="mask"):
            x[key] = value
    for view in [qd.broadcast_to(x, (2, 4)), qd.diag(x.reshape(2, 2)).reshape(2, 1)]:
        with pytest.raises(ValueError, match="read-only"):
            view[0] = 9
    qd.broadcast_to(x, (2, 4)).reshape(-1)[0] = 9  # a copy
    with pytest.raises(ValueError, match=r"shape \[3\] to one of shape \[4\]$"):
        x[:] = qd.ones(3)
    assert_same(x, np.arange(4.0))
