"""`quadriga.fft` beside SciPy's, and as its backend."""

# ruff: noqa: ANN401
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
import pytest
import quadriga as qd
import scipy.fft
from comparison import examples, run_python, tasks_run
from hypothesis import given
from hypothesis import strategies as st
from numpy.typing import NDArray
from problems import assert_close, dtypes, noise, seeds
from quadriga.fft import _backend
from strategies import arrays

NAMES = [kind + form for kind in ("fft", "ifft", "rfft", "irfft") for form in ("", "2", "n")]
NAMES += ["hfft", "ihfft"]
REAL_INPUT = ("rfft", "ihfft")
lengths = st.integers(1, 20) | st.sampled_from([31, 64, 97])


@st.composite
def calls(draw: st.DrawFn, names: list[str], dtype: str) -> tuple[str, tuple[int, ...], Any]:
    """A transform that takes `dtype`, the shape of its input, and valid keywords."""
    is_complex = np.dtype(dtype).kind == "c"
    name = draw(
        st.sampled_from([it for it in names if not (is_complex and it.startswith(REAL_INPUT))])
    )
    rank = draw(st.integers(2 if name.endswith("2") else 1, 3))
    shape = tuple(draw(st.integers(2, 12)) for _ in range(rank))
    count = {"t": 1, "2": 2}.get(name[-1]) or draw(st.integers(1, rank))
    axes = [axis - draw(st.sampled_from([0, rank])) for axis in draw(st.permutations(range(rank)))]
    optional: dict[str, Any] = {"norm": st.sampled_from([None, "backward", "ortho", "forward"])}
    if name.endswith("t"):
        optional |= {"n": lengths, "axis": st.just(axes[0])}
    else:
        s = st.lists(st.integers(1, 20) | st.just(-1), min_size=count, max_size=count)
        optional |= {"s": s, "axes": st.just(axes[:count])}
    return name, shape, draw(st.fixed_dictionaries({}, optional=optional))


@examples(cpu=300, device=4)
@given(data=st.data(), seed=seeds)
def test_transforms_are_scipys(workers: str, data: st.DataObject, seed: int) -> None:
    dtype = data.draw(dtypes(workers))
    name, shape, keywords = data.draw(calls(NAMES, dtype))
    x = noise(seed, shape, dtype) + 3
    assert_close(getattr(qd.fft, name)(x, **keywords), getattr(scipy.fft, name)(x, **keywords), 30)


@pytest.mark.parametrize("dtype", ["bool", "int16", "uint8", "int64"])
def test_integers_are_transformed_in_double_precision(dtype: str) -> None:
    x = np.arange(7).astype(dtype)
    assert_close(qd.fft.rfft(x), scipy.fft.rfft(x))


@pytest.mark.parametrize("name", ["fft", "ifft", "rfft", "irfft", "hfft", "ihfft"])
def test_the_shortcut_for_default_arguments_gives_and_refuses_the_same(name: str) -> None:
    ours, theirs = getattr(qd.fft, name), getattr(scipy.fft, name)
    for dtype in ("float32", "int64", "bool"):
        x = (3 * noise(1, (2, 7))).astype(dtype)
        assert_close(ours(qd.asarray(x)), theirs(x))
    with pytest.raises(IndexError, match="axis"):
        ours(qd.ones(()))
    with pytest.raises(ValueError, match="data points"):
        ours(qd.ones(0))


def test_a_transform_keeps_the_values_that_its_input_had_and_may_overwrite_them() -> None:
    values = noise(1, (4, 6), complex)
    x = qd.asarray(values)
    before = qd.fft.fft(x, workers=-1, overwrite_x=True)
    assert qd.fft.ifft2(x, out=x) is x
    assert_close(before, np.fft.fft(values))
    assert_close(x, np.fft.ifft2(values))


def test_an_array_without_lines_has_an_empty_transform() -> None:
    assert_close(qd.fft.rfft(np.empty((0, 6))), np.empty((0, 4), complex))
    assert_close(qd.fft.fft(np.empty((2, 0)), n=3), np.zeros((2, 3), complex))


@examples(cpu=40)
@given(lengths, st.sampled_from([1, 0.1, -3.0]), st.sampled_from([None, 0, -1, (1, 0)]))
def test_frequencies_and_shifts_are_numpys(n: int, d: float, axes: Any) -> None:
    assert_close(qd.fft.fftfreq(n, d), np.fft.fftfreq(n, d), 2)
    assert_close(qd.fft.rfftfreq(n, d=d), np.fft.rfftfreq(n, d), 2)
    x = noise(n, (5, n))
    assert_close(qd.fft.fftshift(x, axes), np.fft.fftshift(x, axes), 0)
    assert_close(qd.fft.ifftshift(x, axes), np.fft.ifftshift(x, axes), 0)


def test_a_fast_length_has_no_prime_factor_above_seven() -> None:
    assert [qd.fft.next_fast_len(n) for n in (0, 1, 11, 97, 1025)] == [0, 1, 12, 98, 1029]


GRID = np.ones((3, 4))


@pytest.mark.parametrize(
    ("error", "words", "call"),
    [
        (ValueError, "data points", lambda: qd.fft.fft(GRID, 0)),
        (ValueError, "data points", lambda: qd.fft.fft(GRID, -1)),
        (ValueError, "data points", lambda: qd.fft.fft([])),
        (ValueError, "data points", lambda: qd.fft.irfft([1])),
        (ValueError, "too large", lambda: qd.fft.fft(GRID, 2**62)),
        (IndexError, "axis", lambda: qd.fft.fft(GRID, axis=2)),
        (IndexError, "axis", lambda: qd.fft.fft2([1, 2])),
        (IndexError, "axis", lambda: qd.fft.fft(1.0)),
        (ValueError, "repeated", lambda: qd.fft.fftn(GRID, axes=(0, -2))),
        (ValueError, "1 lengths", lambda: qd.fft.fft2(GRID, s=[3])),
        (ValueError, "norm", lambda: qd.fft.fft(GRID, norm="unitary")),
        (ValueError, "shape", lambda: qd.fft.rfft(GRID, out=qd.zeros((3, 4), complex))),
        (ValueError, "integer", lambda: qd.fft.fftfreq(2.5)),
        (ValueError, "too large", lambda: qd.fft.next_fast_len(2**62 + 1)),
        (TypeError, "Cannot cast", lambda: qd.fft.fft(GRID, out=qd.zeros((3, 4)))),
        (TypeError, "real numbers", lambda: qd.fft.rfft(GRID * 1j)),
        (TypeError, "integer", lambda: qd.fft.fft(GRID, 4.0)),
    ],
)
def test_bad_arguments_are_refused_by_name(
    error: type[Exception], words: str, call: Callable[[], object]
) -> None:
    with pytest.raises(error, match=words):
        call()


def assert_backend_agrees(name: str, x: NDArray[Any], **keywords: Any) -> None:
    transform, before = getattr(scipy.fft, name), x.copy()
    with scipy.fft.set_backend(qd.fft, only=True):
        ours = transform(x, **keywords)
    expected = transform(x, **keywords)
    assert type(ours) is np.ndarray and ours.flags.writeable and ours.flags.owndata
    assert (ours.dtype, ours.shape) == (expected.dtype, expected.shape)
    # Cutting the input, or ignoring its imaginary parts, may leave a result far smaller than it.
    size = max(np.linalg.norm(expected), np.linalg.norm(x.astype(complex)))
    assert np.linalg.norm(ours - expected) <= 30 * np.finfo(ours.dtype).eps * size
    assert np.array_equal(x, before)


@pytest.fixture(scope="class")
def backend_for_any_size() -> Iterator[None]:
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(_backend, "FEWEST_POINTS", 0)
        yield


@pytest.mark.usefixtures("backend_for_any_size")
class TestSmallCallsOfTheBackend:
    @examples(cpu=300, device=3)
    @given(data=st.data())
    def test_any_layout_is_transformed_where_it_lies(
        self, workers: str, data: st.DataObject
    ) -> None:
        dtype = data.draw(dtypes(workers))
        name, shape, keywords = data.draw(calls([*NAMES, "hfft2", "hfftn", "ihfftn"], dtype))
        assert_backend_agrees(name, data.draw(arrays(np.dtype(dtype), shape)), **keywords)


@pytest.fixture
def backend_for_less(monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.setattr(_backend, "FEWEST_POINTS", 2**17)


LINE = noise(1, 2**18 + 2)
LARGE_CALLS: list[tuple[str, NDArray[Any], dict[str, Any]]] = [
    ("fft", LINE[: 2**18] * 1j, {}),
    ("ifft", LINE[:131101] + 1j, {"norm": "ortho"}),
    ("rfft", LINE[::-1][: 2**18], {}),
    ("rfft", LINE[:50], {"n": 300_000}),
    ("irfft", LINE[: 2**17 + 1] + 1j, {"workers": -1}),
    ("rfft", (LINE * 1000).astype(np.int16).reshape(-1, 2), {"axis": 0}),
    ("fft2", LINE[:262_000].reshape(500, 524).T.astype(np.complex64), {"overwrite_x": False}),
    ("rfftn", LINE[: 2**18].reshape(64, 64, 64), {"axes": (2, 0)}),
    ("irfftn", LINE[: 2**18].reshape(64, 64, 64), {"s": (60, 70, 65)}),
    ("fft", np.lib.stride_tricks.sliding_window_view(LINE, 256)[::128], {}),
    ("fft", np.broadcast_to(LINE[:100], (3000, 100)), {"axis": 0}),
]


@pytest.mark.usefixtures("backend_for_less")
@pytest.mark.parametrize(("name", "x", "keywords"), LARGE_CALLS)
def test_the_backend_shares_large_transforms_among_the_cores(
    name: str, x: NDArray[Any], keywords: dict[str, Any]
) -> None:
    before = tasks_run()
    assert_backend_agrees(name, x, **keywords)
    assert tasks_run() > before + 1


@pytest.mark.usefixtures("backend_for_less")
@pytest.mark.parametrize(
    "call",
    [
        lambda: scipy.fft.fft(LINE[:100]),
        lambda: scipy.fft.fft2(GRID, s=(8, 8)),
        lambda: scipy.fft.rfft(LINE[: 2**17]),
        lambda: scipy.fft.irfft(LINE[: 2**17] + 1j),
        lambda: scipy.fft.fft(LINE.astype(np.float16)),
        lambda: scipy.fft.dct(LINE),
        lambda: scipy.fft.fft(LINE.astype(np.longdouble)),
        lambda: scipy.fft.fft(LINE, plan="a plan"),
        lambda: scipy.fft.fft(LINE, workers=0),
        lambda: scipy.fft.fft(np.tile(LINE, (2, 1)) * 1j, workers=2),
        lambda: scipy.fft.fft(LINE, axis=1),
        lambda: scipy.fft.fftn(LINE, axes=()),
        lambda: scipy.fft.rfft(LINE * 1j),
    ],
)
def test_the_backend_declines_what_is_small_lacking_or_wrong(call: Callable[[], object]) -> None:
    with (
        scipy.fft.set_backend(qd.fft, only=True),
        pytest.raises(NotImplementedError, match="backend"),
    ):
        call()


@pytest.mark.usefixtures("backend_for_less")
def test_the_backend_declines_on_one_core() -> None:
    qd._native.switch("cpu:1")
    with scipy.fft.set_backend(qd.fft):
        assert_close(qd.asarray(scipy.fft.fft(LINE)), np.fft.fft(LINE))
    assert tasks_run() == 0


@pytest.mark.usefixtures("backend_for_less")
def test_in_a_with_block_scipy_does_what_the_backend_declines() -> None:
    expected, before = [scipy.fft.dct(LINE), scipy.fft.fft(LINE[:9])], tasks_run()
    with scipy.fft.set_backend(qd.fft):
        assert all(map(np.array_equal, [scipy.fft.dct(LINE), scipy.fft.fft(LINE[:9])], expected))
        with pytest.raises(TypeError, match="real sequence"):
            scipy.fft.rfft(LINE * 1j)
        assert tasks_run() == before
        spectrum = scipy.fft.rfft(LINE[: 2**18])
    served = tasks_run()
    np.testing.assert_allclose(spectrum, scipy.fft.rfft(LINE[: 2**18]), atol=1e-10)
    assert before < served == tasks_run()


def test_the_backend_gives_numpy_arrays_for_quadrigas() -> None:
    with scipy.fft.set_backend(qd.fft, only=True):
        spectrum = scipy.fft.rfft2(x=qd.asarray(GRID), s=(4, 5))
    assert type(spectrum) is np.ndarray
    np.testing.assert_allclose(spectrum, scipy.fft.rfft2(GRID, (4, 5)), atol=1e-14)


def test_registered_for_the_process_it_serves_scipy_signal_in_threads_and_forks() -> None:
    finished = run_python(
        """
import multiprocessing, warnings
from concurrent.futures import ThreadPoolExecutor
import numpy as np, scipy.fft, scipy.signal
import quadriga as qd

x = np.random.default_rng(1).standard_normal(2**20)
def welch(): return scipy.signal.welch(x, nperseg=2**20)[1]
def fftconvolve(): return scipy.signal.fftconvolve(x, x[:5000])
def hilbert(): return scipy.signal.hilbert(x)
def dct(): return scipy.fft.dct(x)
def short(): return scipy.signal.welch(x[:2000])[1]
def tasks(): return sum(worker[2] for worker in qd._native.workers())
expected = {work: work() for work in (welch, fftconvolve, hilbert, dct, short)}

scipy.fft.register_backend(qd.fft)

with ThreadPoolExecutor(3) as threads:
    for work, right in expected.items():
        for found in [work(), *threads.map(lambda _: work(), range(2))]:
            assert type(found) is np.ndarray and np.allclose(found, right, 1e-9, 1e-9)
        before = tasks()
        threads.submit(work).result()
        print(work.__name__, tasks() > before)
warnings.simplefilter("ignore", DeprecationWarning)
with multiprocessing.get_context("fork").Pool(1) as children:
    assert np.array_equal(children.apply(hilbert), expected[hilbert])
""",
        env={"QUADRIGA_DEVICES": "cpu:2"},
    )
    served = "welch True\nfftconvolve True\nhilbert True\ndct False\nshort False\n"
    assert (finished.stdout, finished.returncode) == (served, 0), finished.stderr


def test_a_declined_call_keeps_its_iterators() -> None:
    x = np.arange(15.0).reshape(3, 5)
    with scipy.fft.set_backend(qd.fft):
        spectrum = scipy.fft.fftn(x, map(int, (4, 8)), reversed(range(2)))
    np.testing.assert_array_equal(spectrum, scipy.fft.fftn(x, (4, 8), (1, 0)))
