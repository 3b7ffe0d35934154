"""Arithmetic and functions of each element."""

import operator

import numpy as np

from quadriga import _native
from quadriga._array import ArrayLike, asarray, astype, deliver, ndarray, wrap
from quadriga._dtypes import DTYPES, code_of
from quadriga._ufunc import Operand, UnaryLoop, binary, number_of, unary

# Powers that are as accurate by multiplying.
_MULTIPLIED = range(-1, 5)


def _as_array(x: Operand, code: int) -> _native.Array:
    """A copy of the type with this code."""
    return x.cast(code) if isinstance(x, _native.Array) else _native.full((), x, code)


def _apply(operation: str, a: Operand, b: Operand, code: int) -> _native.Array:
    return _native.binary(number_of(operation, code, operation), a, b, code)


def _converted(x: Operand, code: int) -> _native.Array:
    return x if isinstance(x, _native.Array) and x.code == code else _as_array(x, code)


def _square(x: Operand, code: int) -> _native.Array:
    x = _converted(x, code)
    return _apply("Mul", x, x, code)


def _power(base: Operand, exponent: Operand, code: int) -> _native.Array:
    kind = DTYPES[code].kind
    if isinstance(exponent, _native.Array):
        is_signed = kind == "i" and DTYPES[exponent.code].kind == "i" and exponent.size > 0
        lowest = exponent.reduce("min", None).item() if is_signed else 0
    elif kind in "fc" and exponent == 0.5:
        return _native.unary(number_of("Sqrt", code, "power"), base, code)
    elif kind in "fc" and exponent in _MULTIPLIED:
        return _converted(base, code).powi(int(exponent.real))
    else:
        lowest = exponent if kind == "i" else 0
    if lowest < 0:
        raise ValueError("Integers to negative integer powers are not allowed.")
    return _apply("Pow", base, exponent, code)


def _scaled(factor: float) -> UnaryLoop:
    return lambda x, code: _apply("Mul", x, factor, code)


add = binary(np.add, "Add", "The sums `x1 + x2`.", on_bools="Or")
subtract = binary(np.subtract, "Sub", "The differences `x1 - x2`.")
multiply = binary(np.multiply, "Mul", "The products `x1 * x2`.", on_bools="And")
divide = binary(np.divide, "Div", "The quotients `x1 / x2`, which are floats even of integers.")
floor_divide = binary(np.floor_divide, "FloorDiv", "The quotients rounded down, `x1 // x2`.")
remainder = binary(np.remainder, "FloorRem", "`x1 % x2`, which has the sign of `x2`.")
fmod = binary(np.fmod, "Rem", "The remainder that has the sign of `x1`.")
power = binary(np.power, _power, "`x1 ** x2`. It waits to check an array of signed exponents.")
maximum = binary(np.maximum, "Max", "The greater of each pair; NaN if either is.")
minimum = binary(np.minimum, "Min", "The lesser of each pair; NaN if either is.")
copysign = binary(np.copysign, "CopySign", "The magnitude of `x1` with the sign of `x2`.")
hypot = binary(np.hypot, "Hypot", "`sqrt(x1**2 + x2**2)`, without overflow.")
arctan2 = binary(np.arctan2, "Atan2", "The angle of the point (`x2`, `x1`).")
bitwise_and = binary(np.bitwise_and, "And", "`x1 & x2`.")
bitwise_or = binary(np.bitwise_or, "Or", "`x1 | x2`.")
bitwise_xor = binary(np.bitwise_xor, "Xor", "`x1 ^ x2`.")
left_shift = binary(np.left_shift, "Shl", "`x1 << x2`.")
right_shift = binary(np.right_shift, "Shr", "`x1 >> x2`.")

negative = unary(np.negative, "Neg", "`-x`.")
positive = unary(np.positive, _as_array, "`+x`, a copy.")
absolute = unary(np.absolute, "Abs", "The absolute values, which are real.")
fabs = unary(np.fabs, "Abs", "The absolute values of real numbers, as floats.")
sign = unary(np.sign, "Sign", "-1, 0, 1 or NaN; `x / abs(x)` of a complex number.")
conjugate = unary(np.conjugate, "Conj", "The complex conjugates.")
invert = unary(np.invert, "Not", "`~x`.")
square = unary(np.square, _square, "`x * x`.")
reciprocal = unary(
    np.reciprocal, lambda x, code: _apply("Div", 1, x, code), "`1 / x`, in its type."
)
floor = unary(np.floor, "Floor", "Rounded down.", on_bools="Abs")
ceil = unary(np.ceil, "Ceil", "Rounded up.", on_bools="Abs")
trunc = unary(np.trunc, "Trunc", "Rounded toward zero.", on_bools="Abs")
rint = unary(np.rint, "RoundEven", "The nearest whole numbers, with ties to the even one.")
sqrt = unary(np.sqrt, "Sqrt", "The square roots.")
cbrt = unary(np.cbrt, "Cbrt", "The cube roots.")
exp = unary(np.exp, "Exp", "e to the power of each element.")
exp2 = unary(np.exp2, "Exp2", "2 to the power of each element.")
expm1 = unary(np.expm1, "Expm1", "`exp(x) - 1`, accurate near zero.")
log = unary(np.log, "Log", "The natural logarithms.")
log2 = unary(np.log2, "Log2", "The logarithms to base 2.")
log10 = unary(np.log10, "Log10", "The logarithms to base 10.")
log1p = unary(np.log1p, "Log1p", "`log(1 + x)`, accurate near zero.")
sin = unary(np.sin, "Sin", "The sines.")
cos = unary(np.cos, "Cos", "The cosines.")
tan = unary(np.tan, "Tan", "The tangents.")
arcsin = unary(np.arcsin, "Asin", "The inverse sines.")
arccos = unary(np.arccos, "Acos", "The inverse cosines.")
arctan = unary(np.arctan, "Atan", "The inverse tangents.")
sinh = unary(np.sinh, "Sinh", "The hyperbolic sines.")
cosh = unary(np.cosh, "Cosh", "The hyperbolic cosines.")
tanh = unary(np.tanh, "Tanh", "The hyperbolic tangents.")
arcsinh = unary(np.arcsinh, "Asinh", "The inverse hyperbolic sines.")
arccosh = unary(np.arccosh, "Acosh", "The inverse hyperbolic cosines.")
arctanh = unary(np.arctanh, "Atanh", "The inverse hyperbolic tangents.")
deg2rad = unary(np.deg2rad, _scaled(np.pi / 180), "Degrees as radians.")
rad2deg = unary(np.rad2deg, _scaled(180 / np.pi), "Radians as degrees.")
isnan = unary(np.isnan, "IsNan", "Where it is NaN.")
isinf = unary(np.isinf, "IsInfinite", "Where it is infinite.")
isfinite = unary(np.isfinite, "IsFinite", "Where it is neither infinite nor NaN.")
signbit = unary(np.signbit, "SignBit", "Where the sign bit is set, as it is in -0.0.")

abs = absolute
acos, acosh, asin, asinh = arccos, arccosh, arcsin, arcsinh
atan, atan2, atanh = arctan, arctan2, arctanh
conj, mod, pow, true_divide = conjugate, remainder, power, divide


def divmod(x1: ArrayLike, x2: ArrayLike, /) -> tuple[ndarray, ndarray]:
    """`x1 // x2` and `x1 % x2`."""
    return floor_divide(x1, x2), remainder(x1, x2)


def part(operation: str, x: ndarray) -> ndarray:
    """A native operation on `x` in its own type."""
    code = x._array.code
    return wrap(_native.unary(number_of(operation, code, operation.lower()), x._array, code))


def real(val: ArrayLike) -> ndarray:
    """The real parts. Those of a complex array are a copy, read-only while that array lives."""
    x = asarray(val)
    return wrap(part("Real", x)._array.as_part_of(x._array)) if x.dtype.kind == "c" else x


def imag(val: ArrayLike) -> ndarray:
    """The imaginary parts. They are a copy, read-only while the array lives."""
    x = asarray(val)
    return wrap(part("Imag", x)._array.as_part_of(x._array))


def angle(z: ArrayLike, deg: bool = False) -> ndarray:
    """The arguments of complex numbers, from -π to π or in degrees."""
    x = asarray(z)
    radians = part("Angle", x) if x.dtype.kind in "fc" else arctan2(0, x)
    return rad2deg(radians) if deg else radians


def round(a: ArrayLike, decimals: int = 0, out: ndarray | None = None) -> ndarray:
    """Rounded to so many decimals, with ties to the even digit."""
    x, decimals = asarray(a), operator.index(decimals)
    scale = 10.0 ** operator.abs(decimals)
    if x.dtype.kind in "iu":
        rounded = x if decimals >= 0 else rint(x / scale) * scale
        return deliver(astype(rounded, x.dtype), out)
    if x.dtype.kind == "c" and decimals:
        parts = (round(part(which, x), decimals)._array for which in ("Real", "Imag"))
        return deliver(
            wrap(_apply("Complex", next(parts), next(parts), code_of(x.real.dtype))), out
        )
    if decimals < 0:
        return multiply(rint(x / scale), scale, out)
    return divide(rint(x * scale), scale, out) if decimals else rint(x, out)
