"""`quadriga.sparse.linalg` beside SciPy's."""

# ruff: noqa: ANN401
from collections.abc import Callable
from types import SimpleNamespace
from typing import Any

import numpy as np
import pytest
import quadriga as qd
import quadriga.sparse.linalg as ours
import scipy.linalg
import scipy.sparse
import scipy.sparse.linalg as theirs
from comparison import examples, run_python
from hypothesis import given
from hypothesis import strategies as st
from numpy.typing import NDArray
from problems import assert_close, convection, dtypes, laplacian, noise, seeds

METHODS = ["cg", "bicgstab", "gmres"]
GRID, ONES = laplacian(20), np.ones(400)
FORMS: dict[str, Callable[[Any], Any]] = {
    "ours": qd.sparse.csr_array,
    "scipy": scipy.sparse.coo_matrix,
    "numpy": lambda a: a.toarray(),
    "dense": lambda a: qd.asarray(a.toarray()),
    "scipy's operator": theirs.aslinearoperator,
    "our operator": lambda a: ours.LinearOperator(a.shape, qd.sparse.csr_array(a).dot),
    "duck": lambda a: SimpleNamespace(shape=a.shape, matvec=a.dot),
}
forms = st.sampled_from(list(FORMS))


def residual(a: Any, x: object, b: NDArray[Any]) -> float:
    return float(np.linalg.norm(b - a @ np.asarray(x)) / np.linalg.norm(b))


@examples(cpu=10, device=2)
@given(data=st.data(), seed=seeds)
def test_cg_reaches_its_tolerance_on_any_workers(
    workers: str, data: st.DataObject, seed: int
) -> None:
    dtype = data.draw(dtypes(workers))
    a, b = laplacian(20, dtype), noise(seed, 400, dtype)
    x, info = ours.cg(a, b)
    assert info == 0 and x.dtype == dtype and residual(a, x, b) <= 1.1e-5


@examples(cpu=100)
@given(st.sampled_from(METHODS), dtypes(), dtypes(), seeds, forms, st.none() | forms, st.booleans())
def test_solvers_take_every_form_of_operator_and_promote_as_scipys_do(
    method: str, dtype: str, of_b: str, seed: int, form: str, of_m: str | None, is_column: bool
) -> None:
    a = (laplacian if method == "cg" else convection)(5, dtype)
    b = noise(seed, 25, of_b)
    m = None if of_m is None else FORMS[of_m](scipy.sparse.diags_array(1 / a.diagonal().real))
    x0 = noise(seed + 1, (25, 1), "float32") if is_column else None
    x, info = getattr(ours, method)(
        FORMS[form](a), b[:, None] if is_column else b, x0, M=m, rtol=1e-4
    )
    assert isinstance(x, qd.ndarray) and type(info) is int
    assert (info, x.shape, x.dtype) == (0, (25,), np.result_type(dtype, of_b))
    assert residual(a, x, b) <= 1.1e-4


@pytest.mark.parametrize("method", ["cg", "bicgstab"])
def test_iterates_and_the_count_at_maxiter_are_scipys(method: str) -> None:
    a, found, expected = GRID if method == "cg" else convection(20), [], []
    x, info = getattr(ours, method)(a, ONES, maxiter=5, callback=found.append)
    last, count = getattr(theirs, method)(
        a, ONES, maxiter=5, callback=lambda x: expected.append(+x)
    )
    assert info == count == 5
    for iterate, right in zip([*found, x], [*expected, last], strict=True):
        assert_close(iterate, right, 1e4)
    assert_close(getattr(ours, method)(a, ONES, maxiter=5)[0], last, 1e4)


@pytest.mark.parametrize(("kind", "calls"), [("x", 3), ("pr_norm", 12), ("legacy", 3), (None, 0)])
def test_gmres_counts_and_calls_back_as_scipys_does(kind: Any, calls: int) -> None:
    def run(solver: Callable[..., Any]) -> tuple[Any, int, list[Any]]:
        seen: list[Any] = []
        callback = kind and (lambda it: seen.append(np.array(it)))
        x, info = solver(GRID, ONES, restart=4, maxiter=3, callback=callback, callback_type=kind)
        return x, info, seen

    (x, info, seen), expected = run(ours.gmres), run(theirs.gmres)
    assert (info, len(seen)) == (expected[1], len(expected[2])) == (3, calls)
    assert_close(x, expected[0], 1e4)
    np.testing.assert_allclose(seen, expected[2], 1e-10)


def test_gmres_with_a_callback_for_each_cycle_converges_or_notices_that_it_cannot() -> None:
    seen: list[qd.ndarray] = []
    x, info = ours.gmres(GRID, ONES, rtol=1e-9, callback=seen.append, callback_type="x")
    assert info == 0 and residual(GRID, x, ONES) <= 1e-9
    assert_close(seen[-1], np.asarray(x), 0)
    shift = np.roll(np.eye(30), 1, 0)
    assert ours.gmres(shift, np.eye(30)[0], callback=seen.append, callback_type="x")[1] in (1, 2)


@pytest.mark.parametrize("method", METHODS)
def test_a_start_or_a_tolerance_that_is_enough_takes_no_iteration(method: str) -> None:
    def solve(b: NDArray[Any], **options: Any) -> qd.ndarray:
        x, info = getattr(ours, method)(GRID, b, callback=pytest.fail, **options)
        assert info == 0
        return x

    exact = qd.asarray(theirs.spsolve(GRID, ONES))
    assert_close(solve(0 * ONES, x0=ONES), 0 * ONES, 0)
    assert_close(solve(ONES, rtol=0, atol=21), 0 * ONES, 0)
    assert_close(solve(ONES, x0="Mb", M=ours.factorized(GRID)), np.asarray(exact), 1e3)
    solve(ONES, x0=exact)[...] = 0
    assert residual(GRID, exact, ONES) < 1e-12


def test_an_operator_takes_scipys_arguments_and_any_number_of_columns() -> None:
    arguments = (2, 3), lambda x: 2 * x[1:], pytest.fail, None, float
    for x in (np.arange(3.0), noise(1, (3, 1)), noise(1, (3, 4))):
        expected = theirs.LinearOperator(*arguments).dot(x)
        assert_close(ours.LinearOperator(*arguments).dot(x), expected, 0)
    assert (ours.LinearOperator(*arguments) @ np.ones((3, 0))).shape == (2, 0)


def test_info_says_why_a_solver_failed() -> None:
    assert ours.cg(np.diag([1.0, -1.0]), [1, 1])[1] == -1
    assert ours.cg(GRID + scipy.sparse.eye_array(400, k=1), ONES)[1] == -2
    assert ours.gmres(GRID, ONES * np.nan)[1] == -3
    assert ours.bicgstab(np.zeros((2, 2)), [1, 1])[1] == -10
    assert 0 < ours.cg(GRID, noise(1, 400), rtol=1e-30)[1] < 4000


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("place", ["A", "M", "callback"])
def test_an_exception_of_the_callers_ends_the_solve(method: str, place: str) -> None:
    def fail(_: object) -> Any:
        raise KeyError("mine")

    hook = fail if place == "callback" else theirs.LinearOperator(GRID.shape, fail, dtype=float)
    with pytest.raises(KeyError, match="mine"):
        getattr(ours, method)(**({"A": GRID, "b": ONES} | {place: hook}))


@pytest.mark.parametrize("method", METHODS)
def test_an_operator_that_refuses_nan_can_be_an_exact_preconditioner(method: str) -> None:
    factors = scipy.linalg.cho_factor(4 * np.eye(9))
    m = theirs.LinearOperator((9, 9), lambda x: scipy.linalg.cho_solve(factors, x))
    x, info = getattr(ours, method)(4 * np.eye(9), np.ones(9), M=m)
    assert info == 0
    assert_close(x, np.full(9, 0.25))


@pytest.mark.parametrize("of_b", ["float32", "float64", "complex128"])
@pytest.mark.parametrize("name", ["ic0", "ilu0", "ilut", "amg"])
def test_preconditioners_save_iterations_here_and_in_scipy(name: Any, of_b: str) -> None:
    m, b = ours.preconditioner(GRID, name), noise(1, 400, of_b)
    assert ours.bicgstab(GRID, b, rtol=1e-8, maxiter=25)[1] == 25
    for solver in (ours.bicgstab, theirs.bicgstab):
        x, info = solver(GRID, b, rtol=1e-8, maxiter=25, M=m)
        assert info == 0 and residual(GRID, x, b) <= 1.1e-8


def test_preconditioners_take_their_options() -> None:
    assert_close(ours.preconditioner(GRID, "jacobi") @ np.ones((400, 2)), np.full((400, 2), 0.25))
    exact = ours.preconditioner(GRID, "ilut", drop_tol=0, fill_factor=100, diag_pivot_thresh=0)
    assert residual(GRID, exact @ ONES, ONES) < 1e-12
    smooth, rough = (
        ours.preconditioner(
            GRID, "amg", near_null_space=modes, sweeps=1, strength=0.1, block_size=1
        )
        for modes in (ONES, noise(1, 400))
    )
    exact_x = theirs.spsolve(GRID, ONES)
    errors = [np.linalg.norm(np.asarray(m @ ONES) - exact_x) for m in (smooth, rough)]
    assert errors[0] < errors[1] / 2


@examples(cpu=40)
@given(
    dtypes(),
    dtypes(),
    seeds,
    st.sampled_from([laplacian, convection, lambda *given: -laplacian(*given)]),
    st.sampled_from([(), (1,), (3,)]),
)
def test_spsolve_is_scipys(
    dtype: str, of_b: str, seed: int, make: Callable[..., Any], cols: tuple[int, ...]
) -> None:
    a, b = make(5, dtype), noise(seed, (25, *cols), of_b)
    assert_close(ours.spsolve(a, b), theirs.spsolve(a, b))


def test_spsolve_gives_a_sparse_matrix_for_one() -> None:
    identity = ours.spsolve(GRID, GRID[:, :3])
    assert isinstance(identity, qd.sparse.csr_array)
    assert_close(identity.toarray(), np.eye(400, 3), 1e3)


@examples(cpu=25)
@given(dtypes(), seeds, st.integers(1, 4), st.sampled_from(["LM", "LA", "SA", "SM", "near"]), forms)
def test_eigsh_finds_the_chosen_values_in_ascending_order(
    dtype: str, seed: int, k: int, which: str, form: str
) -> None:
    half = noise(seed, (30, 30), dtype)
    a = half + half.T.conj()
    every = np.linalg.eigvalsh(a)
    demerit = {
        "LM": -abs(every),
        "LA": -every,
        "SA": every,
        "SM": abs(every),
        "near": abs(every - 2),
    }
    options: dict[str, Any] = {"sigma": 2} if which == "near" else {"which": which}
    form = form if which in ("LM", "LA", "SA") else "scipy"
    w, v = ours.eigsh(FORMS[form](scipy.sparse.csr_array(a)), k, **options)
    assert (w.dtype, v.dtype, v.shape) == (every.dtype, dtype, (30, k))
    w, v, eps = np.asarray(w), np.asarray(v), np.finfo(dtype).eps
    np.testing.assert_allclose(w, np.sort(every[np.argsort(demerit[which])[:k]]), 0, 2e3 * eps)
    np.testing.assert_allclose(a @ v, v * w, 0, 1e5 * eps)
    np.testing.assert_allclose(v.T.conj() @ v, np.eye(k), 0, 100 * eps)


def test_eigsh_finds_repeated_values_and_the_zero_of_a_singular_matrix() -> None:
    a = laplacian(8)
    free = a - scipy.sparse.diags_array(a.sum(1))
    for matrix, options in [
        (a, {"which": "SA", "v0": np.ones(64), "ncv": 12, "tol": 1e-9}),
        (a, {"sigma": 0, "OPinv": ours.factorized(a), "rng": 1}),
        (free, {"which": "SM"}),
    ]:
        w = ours.eigsh(matrix, 3, return_eigenvectors=False, **options)
        np.testing.assert_allclose(
            np.asarray(w), np.linalg.eigvalsh(matrix.toarray())[:3], 0, 1e-12
        )


SWAP, SHORT = (
    np.array([[0.0, 1], [1, 0]]),
    ours.LinearOperator((400, 400), lambda x: x[1:], dtype=float),
)


@pytest.mark.parametrize(
    ("error", "words", "call"),
    [
        (ValueError, "square", lambda: ours.cg(np.ones((2, 3)), [1, 2])),
        (ValueError, "incompatible", lambda: ours.cg(GRID, [1, 2])),
        (ValueError, "x0", lambda: ours.cg(GRID, ONES, [1, 2])),
        (ValueError, "preconditioner", lambda: ours.cg(GRID, ONES, M=SWAP)),
        (ValueError, "atol", lambda: ours.cg(GRID, ONES, atol=-1)),
        (ValueError, "maxiter", lambda: ours.cg(GRID, ONES, maxiter=0)),
        (ValueError, "restart", lambda: ours.gmres(GRID, ONES, restart=0)),
        (ValueError, "callback_type", lambda: ours.gmres(GRID, ONES, callback_type="all")),
        (ValueError, "not 400 elements", lambda: ours.cg(SHORT, ONES)),
        (TypeError, "LinearOperator", lambda: ours.cg(abs, ONES)),
        (ValueError, "no preconditioner", lambda: ours.preconditioner(GRID, "ssor")),
        (TypeError, "no option 'sweeps'", lambda: ours.preconditioner(GRID, "ic0", sweeps=1)),
        (ValueError, "sweeps is -1", lambda: ours.preconditioner(GRID, "amg", sweeps=-1)),
        (np.linalg.LinAlgError, "row 0", lambda: ours.preconditioner(SWAP, "jacobi")),
        (np.linalg.LinAlgError, "singular", lambda: ours.spsolve(np.ones((2, 2)), [1, 2])),
        (ValueError, "mismatch", lambda: ours.spsolve(GRID, [1, 2])),
        (ValueError, "k is 0", lambda: ours.eigsh(GRID, 0)),
        (ValueError, "Hermitian", lambda: ours.eigsh(convection(9))),
        (RuntimeError, "did not converge", lambda: ours.eigsh(GRID, 2, ncv=4, maxiter=1)),
        (np.linalg.LinAlgError, "sigma=1", lambda: ours.eigsh(SWAP, 1, sigma=1)),
        (NotImplementedError, "generalised", lambda: ours.eigsh(GRID, M=GRID)),
        (NotImplementedError, "OPinv", lambda: ours.eigsh(SHORT, sigma=1)),
    ],
)
def test_bad_arguments_are_refused_by_name(
    error: type[Exception], words: str, call: Callable[[], object]
) -> None:
    with pytest.raises(error, match=words):
        call()


def test_long_solves_let_other_threads_run_and_end_on_ctrl_c() -> None:
    finished = run_python(
        """
import os, signal, threading
import numpy as np
import quadriga as qd
from quadriga.sparse.linalg import cg, eigsh, gmres

n = 300_000
at = np.arange(n)
upper = qd.sparse.csr_array((np.ones(n - 1), (at[:-1], at[1:])), shape=(n, n))
a = qd.sparse.csr_array((np.full(n, 2.0), (at, at))) - upper - upper.T
for solve in (lambda: cg(a, at, rtol=1e-15), lambda: gmres(a, at), lambda: eigsh(a, which="SA")):
    threading.Timer(0.1, os.kill, (os.getpid(), signal.SIGINT)).start()
    try:
        solve()
    except KeyboardInterrupt:
        print("stopped")
print(cg(a, a @ np.ones(n), rtol=0.1)[1])
""",
        env={"QUADRIGA_DEVICES": "cpu:2"},
    )
    assert finished.stdout == "stopped\n" * 3 + "0\n", finished.stderr
