"""Python's operators, as calls of the functions with NumPy's names."""

from __future__ import annotations

import sys
from collections.abc import Callable
from numbers import Number
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np

import quadriga as qd
from quadriga import _native

if TYPE_CHECKING:
    from quadriga._array import ArrayLike

    _Operator: TypeAlias = Callable[[Any, ArrayLike], qd.ndarray]

# The references to an operand that has no name: the statement's, the method's and `getrefcount`'s.
# From 3.14 a name need not count, so no operand is taken for a temporary.
_UNNAMED = 3 if sys.version_info < (3, 14) else 0


def _forward(name: str) -> _Operator:
    def operator(self: qd.ndarray, other: ArrayLike, /) -> qd.ndarray:
        result: qd.ndarray = (
            getattr(qd, name)(self, other) if isinstance(other, OPERANDS) else NotImplemented
        )
        return result

    return operator


def _reflected(name: str) -> _Operator:
    def operator(self: qd.ndarray, other: ArrayLike, /) -> qd.ndarray:
        result: qd.ndarray = (
            getattr(qd, name)(other, self) if isinstance(other, OPERANDS) else NotImplemented
        )
        return result

    return operator


def _equality(name: str, *, to_none: bool) -> Callable[[Any, Any], qd.ndarray]:
    """Where neither side has an answer, Python gives one `bool`. NumPy compares each element."""
    general = _forward(name)

    def operator(self: qd.ndarray, other: Any, /) -> qd.ndarray:  # noqa: ANN401
        if other is None or isinstance(other, str | bytes):
            return qd.full(self.shape, to_none)
        result = general(self, other)
        if result is NotImplemented and (isinstance(other, Number) or hasattr(other, "nnz")):
            raise TypeError(f"Quadriga cannot compare an array with a {type(other).__name__}")
        return result

    return operator


def _in_place(name: str, joins_product: str | None = None) -> _Operator:
    op = None if joins_product is None else _native.operations()[joins_product][0]

    def operator(self: qd.ndarray, other: ArrayLike, /) -> qd.ndarray:
        if not isinstance(other, OPERANDS) or (self._is_result and not self._array.ndim):
            return NotImplemented  # type: ignore[no-any-return]
        if (
            op is not None
            and type(other) is qd.ndarray
            and other._dtype is self._dtype
            and self._dtype.kind in "fc"
            and sys.getrefcount(other) <= _UNNAMED
        ):
            # `c -= a @ b` is one product. A wrong guess that `other` ends here only costs time.
            self._array.update(op, other._array)
            return self
        getattr(qd, name)(self, other, self)
        return self

    return operator


def _unary(name: str) -> Callable[[Any], qd.ndarray]:
    def operator(self: qd.ndarray, /) -> qd.ndarray:
        result: qd.ndarray = getattr(qd, name)(self)
        return result

    return operator


class Operators(_native.Wrapper):
    """The operators of `ndarray`. An operand of any other kind gets its own turn."""

    __slots__ = ()

    def _operate(self, name: str, *operands: object) -> object:
        """What the base class's operators do unless the operands have one inexact type."""
        if name == "multiply" and np.matrix in map(type, operands):
            raise TypeError("`*` with a numpy.matrix is ambiguous; use `@`, or `multiply`")
        is_ours = all(isinstance(operand, OPERANDS) for operand in operands)
        return getattr(qd, name)(*operands) if is_ours else NotImplemented

    __iadd__ = _in_place("add", joins_product="Add")
    __isub__ = _in_place("subtract", joins_product="Sub")
    __imul__ = _in_place("multiply")
    __itruediv__ = _in_place("divide")
    __floordiv__ = _forward("floor_divide")
    __rfloordiv__ = _reflected("floor_divide")
    __ifloordiv__ = _in_place("floor_divide")
    __mod__ = _forward("remainder")
    __rmod__ = _reflected("remainder")
    __imod__ = _in_place("remainder")
    __pow__ = _forward("power")
    __rpow__ = _reflected("power")
    __ipow__ = _in_place("power")
    __matmul__ = _forward("matmul")
    __rmatmul__ = _reflected("matmul")
    __imatmul__ = _in_place("matmul")
    __and__ = _forward("bitwise_and")
    __rand__ = _reflected("bitwise_and")
    __iand__ = _in_place("bitwise_and")
    __or__ = _forward("bitwise_or")
    __ror__ = _reflected("bitwise_or")
    __ior__ = _in_place("bitwise_or")
    __xor__ = _forward("bitwise_xor")
    __rxor__ = _reflected("bitwise_xor")
    __ixor__ = _in_place("bitwise_xor")
    __lshift__ = _forward("left_shift")
    __rlshift__ = _reflected("left_shift")
    __ilshift__ = _in_place("left_shift")
    __rshift__ = _forward("right_shift")
    __rrshift__ = _reflected("right_shift")
    __irshift__ = _in_place("right_shift")
    __lt__ = _forward("less")
    __le__ = _forward("less_equal")
    __gt__ = _forward("greater")
    __ge__ = _forward("greater_equal")
    __eq__ = _equality("equal", to_none=False)  # type: ignore[assignment]
    __ne__ = _equality("not_equal", to_none=True)  # type: ignore[assignment]
    __pos__ = _unary("positive")
    __abs__ = _unary("absolute")
    __invert__ = _unary("invert")

    def __divmod__(self: Any, other: ArrayLike, /) -> tuple[qd.ndarray, qd.ndarray]:
        return qd.divmod(self, other) if isinstance(other, OPERANDS) else NotImplemented

    def __rdivmod__(self: Any, other: ArrayLike, /) -> tuple[qd.ndarray, qd.ndarray]:
        return qd.divmod(other, self) if isinstance(other, OPERANDS) else NotImplemented


OPERANDS = (Operators, float, int, complex, np.ndarray, np.generic, list, tuple, range)
