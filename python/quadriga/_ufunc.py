"""Makes the functions of each element. NumPy's ufunc of the same name chooses the types."""

from collections.abc import Callable
from functools import cache, partial
from typing import Any, Protocol, TypeAlias, TypeVar

import numpy as np
from numpy.typing import DTypeLike, NDArray

from quadriga import _native
from quadriga._array import ArrayLike, as_numpy, asarray, deliver, ndarray, wrap
from quadriga._dtypes import DTYPES, Dtype, code_of

# An array, or a number that goes to the kernel as an argument.
Operand: TypeAlias = _native.Array | complex
# What promotion sees: a dtype, or the class of a Python number, which yields to any array's.
Kind: TypeAlias = Dtype | type
# These take the operands, and the code of the type that they are to be converted to.
UnaryLoop: TypeAlias = Callable[[Operand, int], _native.Array]
BinaryLoop: TypeAlias = Callable[[Operand, Operand, int], _native.Array]

_OPERATIONS = _native.operations()
_Function = TypeVar("_Function", bound=Callable[..., object])


class UnaryFunction(Protocol):
    def __call__(
        self, x: ArrayLike, /, out: ndarray | None = None, *, dtype: DTypeLike | None = None
    ) -> ndarray: ...


class BinaryFunction(Protocol):
    def __call__(
        self,
        x1: ArrayLike,
        x2: ArrayLike,
        /,
        out: ndarray | None = None,
        *,
        dtype: DTypeLike | None = None,
    ) -> ndarray: ...


def classify(x: Any) -> tuple[Any, Kind]:  # noqa: ANN401
    """An `Operand`, or a NumPy array that is yet to be copied in; and its kind."""
    if isinstance(x, ndarray):
        return x._array, x._dtype
    kind = type(x)
    if kind is float or kind is int or kind is complex:
        return x, kind
    values = as_numpy(x)
    if values.dtype.kind not in "biufc":
        code_of(values.dtype)
    return values if values.ndim else values.item(), values.dtype


def settle(x: Operand | NDArray[Any], code: int) -> Operand:
    """What `classify` gave, once the type is known."""
    return asarray(x, DTYPES[code])._array if isinstance(x, np.ndarray) else x


@cache
def common_code(first: Kind, second: Kind) -> int:
    """The type that two operands are promoted to."""
    first, second = (kind() if isinstance(kind, type) else kind for kind in (first, second))
    return code_of(np.result_type(first, second))


def _code_for(model: np.ufunc, kinds: tuple[Kind, ...], dtype: Dtype | None) -> int:
    """The type in which NumPy would compute."""
    asked = {} if dtype is None else {"signature": (*(None for _ in kinds), dtype)}
    chosen, *_, result = model.resolve_dtypes((*kinds, None), **asked)  # type: ignore[arg-type]
    if chosen == np.float16 and result == np.bool_:
        # A wider float gives the same answer.
        return code_of(np.float32)
    if chosen not in DTYPES:
        given = " and ".join(getattr(kind, "__name__", str(kind)) for kind in kinds)
        raise TypeError(
            f"NumPy computes {model.__name__} of {given} in {chosen}, which Quadriga lacks; "
            "convert with astype first"
        )
    return code_of(chosen)


def number_of(operation: str, code: int, called: str) -> int:
    """The number of a native operation, which must take this type."""
    number, codes = _OPERATIONS[operation]
    if code not in codes:
        raise TypeError(f"Quadriga has no {called} of {DTYPES[code]}")
    return number


def named(function: _Function, name: str, summary: str) -> _Function:
    function.__name__ = function.__qualname__ = name
    function.__module__, function.__doc__ = "quadriga", summary
    return function


def unary(
    model: np.ufunc, loop: str | UnaryLoop, summary: str, *, on_bools: str | None = None
) -> UnaryFunction:
    """A function like `model`. `loop` computes it, or names the native operation that does."""

    @cache
    def plan(kind: Kind, dtype: Dtype | None) -> tuple[UnaryLoop, int]:
        code = _code_for(model, (kind,), dtype)
        chosen = on_bools if on_bools and DTYPES[code].kind == "b" else loop
        if isinstance(chosen, str):
            return partial(_native.unary, number_of(chosen, code, model.__name__)), code
        return chosen, code

    def function(
        x: ArrayLike, /, out: ndarray | None = None, *, dtype: DTypeLike | None = None
    ) -> ndarray:
        if type(x) is ndarray and out is None and dtype is None:
            compute, code = plan(x._dtype, None)
            return wrap(compute(x._array, code))
        a, kind = classify(x)
        compute, code = plan(kind, None if dtype is None else np.dtype(dtype))
        result = wrap(compute(settle(a, code), code))
        return result if out is None else deliver(result, out)

    return named(function, model.__name__, summary)


def binary(
    model: np.ufunc, loop: str | BinaryLoop, summary: str, *, on_bools: str | None = None
) -> BinaryFunction:
    """Like `unary`, for a function of two arrays."""

    @cache
    def plan(first: Kind, second: Kind, dtype: Dtype | None) -> tuple[BinaryLoop, int]:
        code = _code_for(model, (first, second), dtype)
        chosen = on_bools if on_bools and DTYPES[code].kind == "b" else loop
        if isinstance(chosen, str):
            return partial(_native.binary, number_of(chosen, code, model.__name__)), code
        return chosen, code

    def function(
        x1: ArrayLike,
        x2: ArrayLike,
        /,
        out: ndarray | None = None,
        *,
        dtype: DTypeLike | None = None,
    ) -> ndarray:
        # The usual operands of a formula need no conversion, and skip its calls.
        if type(x1) is ndarray and out is None and dtype is None:
            if type(x2) is ndarray:
                compute, code = plan(x1._dtype, x2._dtype, None)
                return wrap(compute(x1._array, x2._array, code))
            if type(x2) is float or type(x2) is int:
                compute, code = plan(x1._dtype, type(x2), None)
                return wrap(compute(x1._array, x2, code))
        (a, first), (b, second) = classify(x1), classify(x2)
        compute, code = plan(first, second, None if dtype is None else np.dtype(dtype))
        result = wrap(compute(settle(a, code), settle(b, code), code))
        return result if out is None else deliver(result, out)

    return named(function, model.__name__, summary)
