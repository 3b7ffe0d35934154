"""CG, BiCGStab and GMRES."""

import math
import operator
from collections.abc import Callable
from typing import Any, Literal, NamedTuple

from quadriga import _native
from quadriga._array import ArrayLike, asarray, ndarray, wrap
from quadriga._inexact import inexact_dtype
from quadriga.sparse.linalg._operators import for_solver, square_operand, system_dtype, vector_for

# SciPy's BiCGStab has -10 for a breakdown. Its methods do not notice the other failures.
_FAILURES = {"Breakdown": -10, "Indefinite": -1, "NotHermitian": -2, "NotFinite": -3}
_MOST_ITERATIONS = 2**62


class Iteration(NamedTuple):
    """The native solver's settings. `limit` counts iterations over all restarts."""

    method: str
    rtol: float
    atol: float
    limit: int
    restart: int = 0
    on_iterate: Callable[[_native.Array], object] | None = None
    on_residual: Callable[[float], object] | None = None


class _Solution(NamedTuple):
    x: ndarray
    outcome: str
    iterations: int
    residual: float

    def with_info(self, count: int) -> tuple[ndarray, int]:
        """`count` is how many of what `maxiter` limits were made."""
        is_converged = self.outcome == "Converged"
        return self.x, 0 if is_converged else _FAILURES.get(self.outcome, max(count, 1))


class _System:
    """SciPy's A, b, x0 and M, checked and in one dtype."""

    def __init__(self, A: object, b: ArrayLike, x0: ArrayLike | str | None, M: object) -> None:
        a, m = square_operand("A", A), None if M is None else square_operand("M", M)
        if m is not None and m.shape != a.shape:
            raise ValueError(f"the matrix has shape {a.shape}, and the preconditioner {m.shape}")
        self.order = a.shape[0]
        b = vector_for("b", b, self.order)
        if isinstance(x0, str):
            if x0 != "Mb":
                raise ValueError(f"x0 is {x0!r}; it must be a vector, or 'Mb' for M @ b")
            x0 = b if m is None else m @ b
        guess = None if x0 is None else vector_for("x0", x0, self.order)
        dtype = inexact_dtype(a.dtype, system_dtype(b, m, guess))
        self.a, self.m = for_solver(a, dtype), None if m is None else for_solver(m, dtype)
        self.b, self.guess = asarray(b, dtype), None if guess is None else asarray(guess, dtype)

    def limit(self, maxiter: int | None) -> int:
        if maxiter is None:
            return max(10 * self.order, 1)
        if operator.index(maxiter) < 1:
            raise ValueError(f"maxiter is {maxiter}; it must be at least 1")
        return min(operator.index(maxiter), _MOST_ITERATIONS)

    def solve(self, iteration: Iteration) -> _Solution:
        for name, value in (("rtol", iteration.rtol), ("atol", iteration.atol)):
            if value is None or isinstance(value, str) or not 0 <= value < math.inf:
                raise ValueError(f"{name} is {value!r}; it must be a finite number of 0 or more")
        guess = None if self.guess is None else self.guess._array
        report = _native.krylov(self.a, self.m, self.b._array, guess, iteration)
        return _Solution(wrap(report[0]), *report[1:])


def _without_restarts(
    system: _System, iteration: Iteration, callback: Callable[[ndarray], object] | None
) -> tuple[ndarray, int]:
    if callback is not None:
        iteration = iteration._replace(on_iterate=lambda x: callback(wrap(x)))
    solution = system.solve(iteration)
    return solution.with_info(solution.iterations)


def cg(
    A: object,
    b: ArrayLike,
    x0: ArrayLike | str | None = None,
    *,
    rtol: float = 1e-5,
    atol: float = 0.0,
    maxiter: int | None = None,
    M: object = None,
    callback: Callable[[ndarray], object] | None = None,
) -> tuple[ndarray, int]:
    """Solves `A @ x == b` by conjugate gradients. `A` and `M` are Hermitian and definite.

    It starts from `x0`, or zeros, or `M @ b` for "Mb". `M` is near the inverse of `A`: see
    `preconditioner`. `maxiter` is ten times the order by default. `callback` gets each iterate,
    which makes the host wait for every iteration.

    Gives `(x, info)`, where `info` is

    - 0 if the true residual has ‖b - A @ x‖ ≤ max(rtol ‖b‖, atol);
    - the number of iterations if it reached `maxiter`, or the residual stopped falling before;
    - -1 if `A` or `M` is indefinite or singular, -2 if a sparse `A` is not Hermitian, -3 if it met
      an infinity or a NaN, or -10 after a breakdown.

    >>> a = qd.sparse.csr_array([[4, 1], [1, 3]])
    >>> x, info = qd.sparse.linalg.cg(a, [6, 7])
    >>> x.round(6).tolist(), info
    ([1.0, 2.0], 0)
    """
    system = _System(A, b, x0, M)
    return _without_restarts(system, Iteration("cg", rtol, atol, system.limit(maxiter)), callback)


def bicgstab(
    A: object,
    b: ArrayLike,
    x0: ArrayLike | str | None = None,
    *,
    rtol: float = 1e-5,
    atol: float = 0.0,
    maxiter: int | None = None,
    M: object = None,
    callback: Callable[[ndarray], object] | None = None,
) -> tuple[ndarray, int]:
    """Solves `A @ x == b` for any square `A`, by stabilised biconjugate gradients.

    The arguments and the result `(x, info)` are those of `cg`.
    """
    system = _System(A, b, x0, M)
    iteration = Iteration("bicgstab", rtol, atol, system.limit(maxiter))
    return _without_restarts(system, iteration, callback)


def gmres(
    A: object,
    b: ArrayLike,
    x0: ArrayLike | str | None = None,
    *,
    rtol: float = 1e-5,
    atol: float = 0.0,
    restart: int | None = None,
    maxiter: int | None = None,
    M: object = None,
    callback: Callable[[Any], object] | None = None,
    callback_type: Literal["x", "pr_norm", "legacy"] | None = None,
) -> tuple[ndarray, int]:
    """Solves `A @ x == b` for any square `A`, by GMRES in cycles of `restart` (20) iterations.

    The arguments and the result `(x, info)` are those of `cg`, but `maxiter` and a positive `info`
    count cycles. With `callback_type` "x", `callback` gets the iterate after each cycle. With
    "pr_norm" it gets the relative residual after each iteration. "legacy", the default, is like
    that, but with a callback it makes `maxiter` count iterations.

    `M` is applied on the right, so that residual is the system's own, where SciPy's includes `M`.
    """
    if callback_type not in (None, "x", "pr_norm", "legacy"):
        raise ValueError(f"unknown callback_type {callback_type!r}; use 'x', 'pr_norm' or 'legacy'")
    if restart is not None and operator.index(restart) < 1:
        raise ValueError(f"restart is {restart}; it must be at least 1")
    system = _System(A, b, x0, M)
    restart, limit = max(min(operator.index(restart or 20), system.order), 1), system.limit(maxiter)
    if callback is not None and callback_type == "x":
        return _cycle_by_cycle(
            system, Iteration("gmres", rtol, atol, restart, restart), limit, callback
        )
    unit = 1 if callback is not None and callback_type in (None, "legacy") else restart
    limit = min(limit * unit, _MOST_ITERATIONS)
    solution = system.solve(Iteration("gmres", rtol, atol, limit, restart, on_residual=callback))
    return solution.with_info(-(-solution.iterations // unit))


def _cycle_by_cycle(
    system: _System, cycle: Iteration, limit: int, callback: Callable[[ndarray], object]
) -> tuple[ndarray, int]:
    count, before = 0, math.inf
    while True:
        solution, count = system.solve(cycle), count + 1
        if solution.iterations:
            callback(solution.x.copy())
        if solution.outcome != "IterationLimit" or count == limit or solution.residual >= before:
            return solution.with_info(count)
        system.guess, before = solution.x, solution.residual
