"""Comparisons, and choosing between elements."""

import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from quadriga import _native
from quadriga._array import ArrayLike, any_array, asarray, astype, deliver, ndarray, wrap
from quadriga._dtypes import BOOL, DTYPES, code_of
from quadriga._elementwise import absolute, isfinite, isnan, maximum, minimum
from quadriga._ufunc import BinaryFunction, Kind, classify, common_code, named, number_of, settle

_FLOAT64, _UINT64 = code_of(np.float64), code_of(np.uint64)


def _is_integer(kind: Kind) -> bool:
    return kind is int or (isinstance(kind, np.dtype) and kind.kind in "iu")


def _compare_exactly(
    x1: Any,  # noqa: ANN401
    x2: Any,  # noqa: ANN401
    op: int,
    holds: Callable[[int, int], bool],
) -> ndarray:
    """Of integers that no one type holds: a signed and an unsigned, or one beyond the other's."""
    if type(x1) is int or type(x2) is int:
        answer = holds(x1 if type(x1) is int else 0, x2 if type(x2) is int else 0)
        return wrap(_native.full(np.shape(x2 if type(x1) is int else x1), answer, BOOL))
    a, b = (
        asarray(x, np.uint64 if x.dtype.kind == "u" else np.int64) for x in map(any_array, (x1, x2))
    )
    unsigned = wrap(_native.binary(op, a._array, b._array, _UINT64))
    if a.dtype.kind == "i":
        return where(a < 0, holds(-1, 0), unsigned)
    return where(b < 0, holds(0, -1), unsigned)


def _require_bool(dtype: DTypeLike | None) -> None:
    if dtype is not None and np.dtype(dtype).kind != "b":
        raise TypeError(f"the result is an array of bool, not of {np.dtype(dtype)}")


def _comparison(name: str, operation: str, holds: Callable[[int, int], bool]) -> BinaryFunction:
    def function(
        x1: ArrayLike,
        x2: ArrayLike,
        /,
        out: ndarray | None = None,
        *,
        dtype: DTypeLike | None = None,
    ) -> ndarray:
        _require_bool(dtype)
        (a, first), (b, second) = classify(x1), classify(x2)
        code = common_code(first, second)
        op = number_of(operation, code, name)
        if code == _FLOAT64 and _is_integer(first) and _is_integer(second):
            return deliver(_compare_exactly(x1, x2, op, holds), out)
        try:
            result = wrap(_native.binary(op, settle(a, code), settle(b, code), code))
        except OverflowError:
            if DTYPES[code].kind not in "iu":
                raise
            result = _compare_exactly(x1, x2, op, holds)
        return deliver(result, out)

    return named(function, name, f"Where `x1` is {name.replace('_', ' ')}, compared with `x2`.")


def _logical(name: str, operation: str, summary: str) -> BinaryFunction:
    op = number_of(operation, BOOL, name)

    def function(
        x1: ArrayLike,
        x2: ArrayLike,
        /,
        out: ndarray | None = None,
        *,
        dtype: DTypeLike | None = None,
    ) -> ndarray:
        _require_bool(dtype)
        a, b = (settle(classify(x)[0], BOOL) for x in (x1, x2))
        return deliver(wrap(_native.binary(op, a, b, BOOL)), out)

    return named(function, name, summary)


equal = _comparison("equal", "Eq", operator.eq)
not_equal = _comparison("not_equal", "Ne", operator.ne)
less = _comparison("less", "Lt", operator.lt)
less_equal = _comparison("less_equal", "Le", operator.le)
greater = _comparison("greater", "Gt", operator.gt)
greater_equal = _comparison("greater_equal", "Ge", operator.ge)
logical_and = _logical("logical_and", "And", "Where neither is zero.")
logical_or = _logical("logical_or", "Or", "Where either is not zero.")
logical_xor = _logical("logical_xor", "Xor", "Where just one is not zero.")


def logical_not(x: ArrayLike, /, out: ndarray | None = None) -> ndarray:
    """Where it is zero."""
    return deliver(~asarray(x, np.bool_), out)


def where(condition: ArrayLike, x: ArrayLike, y: ArrayLike, /) -> ndarray:
    """`x` where `condition` is not zero, and `y` elsewhere."""
    (a, first), (b, second) = classify(x), classify(y)
    code, mask = common_code(first, second), asarray(condition, np.bool_)._array
    return wrap(_native.select(mask, settle(a, code), settle(b, code), code))


def clip(
    a: ArrayLike,
    a_min: ArrayLike | None = None,
    a_max: ArrayLike | None = None,
    out: ndarray | None = None,
    *,
    min: ArrayLike | None = None,
    max: ArrayLike | None = None,
) -> ndarray:
    """Each element brought within the bounds, either of which may be None."""
    if (a_min is not None or a_max is not None) and (min is not None or max is not None):
        raise ValueError("give the bounds as `a_min` and `a_max`, or as `min` and `max`")
    x, low, high = asarray(a), a_min if min is None else min, a_max if max is None else max
    if x.dtype.kind in "iu":
        limits = np.iinfo(x.dtype)
        low = None if type(low) is int and low <= limits.min else low
        high = None if type(high) is int and high >= limits.max else high
    x = astype(x, result_type(x, *(bound for bound in (low, high) if bound is not None)))
    x = x if low is None else maximum(x, low)
    return deliver(x if high is None else minimum(x, high), out)


def result_type(*arrays_and_dtypes: Any) -> np.dtype[Any]:  # noqa: ANN401
    """The type that these are promoted to."""
    held = (any_array(x) if isinstance(x, list | tuple) else x for x in arrays_and_dtypes)
    return np.result_type(*(x.dtype if isinstance(x, ndarray) else x for x in held))


def isclose(
    a: ArrayLike, b: ArrayLike, rtol: float = 1e-5, atol: float = 1e-8, equal_nan: bool = False
) -> ndarray:
    """Where `abs(a - b) <= atol + rtol * abs(b)`, or both are the same infinity."""
    x: Any = a if type(a) in (int, float, complex) else asarray(a)
    y: Any = b if type(b) in (int, float, complex) else asarray(b, result_type(b, 1.0))
    y = asarray(y, result_type(x, y, 1.0))
    close = ((absolute(x - y) <= atol + rtol * absolute(y)) & isfinite(y)) | equal(x, y)
    return close | (isnan(x) & isnan(y)) if equal_nan else close


def allclose(
    a: ArrayLike, b: ArrayLike, rtol: float = 1e-5, atol: float = 1e-8, equal_nan: bool = False
) -> bool:
    """Whether `isclose` holds everywhere. It waits."""
    return bool(isclose(a, b, rtol, atol, equal_nan).all())


def array_equal(a1: ArrayLike, a2: ArrayLike, equal_nan: bool = False) -> bool:
    """Whether the shapes and all the elements are equal. It waits."""
    x, y = asarray(a1), asarray(a2)
    if x.shape != y.shape:
        return False
    return bool((equal(x, y) | (isnan(x) & isnan(y)) if equal_nan else equal(x, y)).all())


def iscomplexobj(x: ArrayLike) -> bool:
    """Whether its type is complex."""
    return any_array(x).dtype.kind == "c"
