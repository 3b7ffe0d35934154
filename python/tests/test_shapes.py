"""Making, reshaping and joining arrays, against NumPy."""

import numpy as np
import pytest
import quadriga as qd
from comparison import assert_alike, assert_same, examples
from hypothesis import given
from hypothesis import strategies as st
from strategies import DTYPES, arrays, moderate

AXIS = st.integers(-3, 3)
LENGTHS = st.lists(st.sampled_from([-1, 0, 1, 2, 3, 4]), max_size=3).map(tuple)
# Each takes the module, an array, two small integers and some lengths.
REARRANGEMENTS = [
    lambda xp, x, i, j, shape: x.T.reshape(shape),
    lambda xp, x, i, j, shape: xp.reshape(x, shape, order="F"),
    lambda xp, x, i, j, shape: x.ravel("F"),
    lambda xp, x, i, j, shape: x.transpose(range(x.ndim)[::-1]).flatten(),
    lambda xp, x, i, j, shape: x.swapaxes(i, j),
    lambda xp, x, i, j, shape: x.mT if x.ndim > 1 else x,
    lambda xp, x, i, j, shape: xp.moveaxis(x, i, j),
    lambda xp, x, i, j, shape: xp.expand_dims(x, (i, j)),
    lambda xp, x, i, j, shape: x.squeeze(),
    lambda xp, x, i, j, shape: xp.squeeze(x[None], i),
    lambda xp, x, i, j, shape: xp.broadcast_to(x, shape),
    lambda xp, x, i, j, shape: xp.flip(x, i),
    lambda xp, x, i, j, shape: xp.roll(x, i),
    lambda xp, x, i, j, shape: xp.roll(x[None], (i, 1), j),
    lambda xp, x, i, j, shape: xp.diagonal(x[None, None], i, j, -1),
    lambda xp, x, i, j, shape: xp.diag(x, i),
    lambda xp, x, i, j, shape: xp.tril(x, i),
    lambda xp, x, i, j, shape: xp.triu(x, i),
    lambda xp, x, i, j, shape: xp.diff(x[None], i, j),
    lambda xp, x, i, j, shape: xp.concatenate([x[None], xp.ones_like(x, np.int32)[None]], i),
    lambda xp, x, i, j, shape: xp.stack([x, x.T], i),
    lambda xp, x, i, j, shape: xp.vstack([x, x]),
    lambda xp, x, i, j, shape: xp.hstack([x, x]),
    lambda xp, x, i, j, shape: xp.stack(xp.meshgrid(x, [1, 2], [3])),
    lambda xp, x, i, j, shape: xp.meshgrid([1, 2], x, indexing="ij", sparse=True)[1],
    lambda xp, x, i, j, shape: xp.ascontiguousarray(x.T),
    lambda xp, x, i, j, shape: xp.full_like(x, 2.5),
    lambda xp, x, i, j, shape: xp.zeros_like(x, shape=shape),
    lambda xp, x, i, j, shape: xp.full((2, *x.shape), x, order="F"),
    lambda xp, x, i, j, shape: xp.ones(shape, x.dtype, order="F"),
    lambda xp, x, i, j, shape: xp.eye(abs(i), x.size, j, x.dtype),
]


@examples(cpu=400, device=6)
@given(st.sampled_from(REARRANGEMENTS), arrays(), AXIS, AXIS, LENGTHS)
def test_rearrangements_are_numpys_or_fail_alike(
    workers: str, rearrange: object, values: np.ndarray, i: int, j: int, shape: tuple
) -> None:
    assert_alike(rearrange, values, i, j, shape)


@pytest.mark.parametrize("rearrange", REARRANGEMENTS[:15] + REARRANGEMENTS[-6:-5])
def test_a_rearrangement_aliases_its_base_where_numpys_does(rearrange: object) -> None:
    def after_a_write(xp: object, values: np.ndarray) -> object:
        x = xp.array(values, copy=True)
        other = rearrange(xp, x, 0, 1, (3, 4))
        x += 1
        return other

    for shape in [(3, 4), (12,), (1, 4)]:
        assert_alike(after_a_write, moderate(np.int64, shape))


NUMBER = st.integers(-20, 20) | st.integers(-200, 200).map(lambda tenths: tenths / 10)


@examples(cpu=80, device=2)
@given(NUMBER, NUMBER, NUMBER.filter(bool), st.sampled_from([None, np.int32, *DTYPES[:3]]))
def test_arange_is_numpys(
    workers: str, start: float, stop: float, step: float, dtype: object
) -> None:
    assert_alike(lambda xp: xp.arange(start, stop, step, dtype=dtype), ulps=2, scale=20)


@examples(cpu=60, device=1)
@given(NUMBER, NUMBER, st.integers(-1, 9), st.booleans(), st.sampled_from([None, int, "f4"]))
def test_linspace_is_numpys(
    workers: str, start: float, stop: float, num: int, endpoint: bool, dtype: object
) -> None:
    assert_alike(lambda xp: xp.linspace(start, stop, num, endpoint, dtype=dtype))


def test_defaults_are_numpys() -> None:
    for make in [
        lambda xp: xp.arange(3),
        lambda xp: xp.arange(5, 0, -2, dtype=np.uint8),
        lambda xp: xp.linspace(np.float32(0), 1),
        lambda xp: xp.zeros(np.array([2, 1])),
        lambda xp: xp.zeros(2.0),
        lambda xp: xp.full(2, 7),
        lambda xp: xp.full(2, 300, np.uint8),
        lambda xp: xp.identity(2),
        lambda xp: xp.array([[1, 2.5]]),
        lambda xp: xp.array([[1], [2, 3]]),
    ]:
        assert_alike(make)
    assert qd.linspace(0, 1, 5, retstep=True)[1] == 0.25
    assert (qd.empty((2, 3)).nbytes, qd.empty_like([1]).dtype) == (48, np.int64)


def test_a_size_beyond_any_memory_is_an_exception() -> None:
    for shape in [2**62, 2**70, (2**40, 2**40), (1,) * 33]:
        with pytest.raises(ValueError, match=r"too large|32 axes"):
            qd.ones(shape)
    with pytest.raises(MemoryError):
        qd.synchronize(qd.ones(2**50))
    with pytest.raises(MemoryError):
        qd.synchronize()


def test_random_arrays_follow_their_seed_and_their_distribution(workers: str) -> None:
    rng = qd.random.default_rng(5)
    first, second = (np.asarray(rng.random(4000)) for _ in range(2))
    assert_same(qd.random.default_rng(5).random(4000), first)
    assert not np.any(first == second)
    assert 0 <= first.min() < 0.01 < 0.99 < first.max() < 1


def test_random_numbers_take_numpys_arguments() -> None:
    rng = qd.random.default_rng(1)
    normal = rng.normal(3, 2, (100, 100))
    assert (float(normal.mean()), float(normal.std())) == pytest.approx((3, 2), abs=0.1)
    assert set(rng.integers(-2, 2, 200, np.int32, endpoint=True).tolist()) == {-2, -1, 0, 1, 2}
    assert 5 <= float(rng.uniform(5, 6)) < 6
    assert rng.standard_normal(2, np.float32).dtype == np.float32
    with pytest.raises(ValueError, match="uint8 from 0 to 300"):
        rng.integers(300, dtype=np.uint8)
