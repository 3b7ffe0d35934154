//! Complex operations in terms of real ones, with the branch cuts of C and NumPy.
//!
//! The square root, the hyperbolic tangent and the inverse functions follow Kahan, "Branch cuts for
//! complex elementary functions" (1987). The sign of a zero part chooses the side of a cut.

use std::f64::consts::{FRAC_PI_2, LN_2, LOG2_E, LOG10_E};

use super::Function::*;
use super::term::{Term, two_to};
use super::{Binary, Builder, Function, Unary};
use crate::Type;

/// Whole exponents below `2^this` are applied by multiplication, which is exact for small integers.
const EXPONENT_BITS: u32 = 7;

pub(super) fn unary<'a, 'b>(op: Unary, z: Term<'a, 'b>) -> Term<'a, 'b> {
    let (x, y) = z.parts();
    match op {
        Unary::Neg | Unary::RoundEven | Unary::RoundAway => x.unary(op).with_imag(y.unary(op)),
        Unary::Abs => x.hypot(y),
        Unary::Conj => x.with_imag(-y),
        Unary::Angle => y.atan2(x),
        Unary::IsNan => x.is_nan() | y.is_nan(),
        Unary::IsInfinite => x.is_infinite() | y.is_infinite(),
        Unary::IsFinite => x.is_finite() & y.is_finite(),
        Unary::Sign => sign(x, y),
        Unary::Sqrt => sqrt(x, y),
        Unary::Function(function) => elementary(function, x, y),
        _ => unreachable!("{op:?} does not accept complex numbers"),
    }
}

pub(super) fn binary<'a, 'b>(op: Binary, z: Term<'a, 'b>, w: Term<'a, 'b>) -> Term<'a, 'b> {
    let ((a, b), (c, d)) = (z.parts(), w.parts());
    match op {
        Binary::Add | Binary::Sub => a.binary(op, c).with_imag(b.binary(op, d)),
        Binary::Mul => (a * c - b * d).with_imag(a * d + b * c),
        Binary::Div => quotient(z, w),
        Binary::Pow => power(z, w),
        Binary::Eq => a.eq(c) & b.eq(d),
        Binary::Ne => a.ne(c) | b.ne(d),
        _ => unreachable!("{op:?} does not accept complex numbers"),
    }
}

fn elementary<'a, 'b>(function: Function, x: Term<'a, 'b>, y: Term<'a, 'b>) -> Term<'a, 'b> {
    // For an odd hyperbolic f, the circular function is -i f(iz).
    let rotated = |function| {
        let (u, v) = elementary(function, -y, x).parts();
        v.with_imag(-u)
    };
    let scaled_log = |factor: f64| (log_abs(x, y) * factor).with_imag(y.atan2(x) * factor);
    match function {
        Exp => exponential(Exp, x, y),
        Exp2 => exponential(Exp2, x, y * LN_2),
        Expm1 => {
            let ((u, v), sine) = (exponential(Exp, x, y).parts(), (y * 0.5).apply(Sin));
            let near_zero = x.apply(Expm1) * y.apply(Cos) - sine * sine * 2.0;
            x.abs().lt(1.0).select(near_zero, u - 1.0).with_imag(v)
        }
        Log => log_abs(x, y).with_imag(y.atan2(x)),
        Log2 => scaled_log(LOG2_E),
        Log10 => scaled_log(LOG10_E),
        Log1p => {
            let near_zero = (x * (x + 2.0) + y * y).apply(Log1p) * 0.5;
            let real = larger(x, y).lt(0.5).select(near_zero, log_abs(x + 1.0, y));
            real.with_imag(y.atan2(x + 1.0))
        }
        Sinh | Cosh => hyperbolic(function, x, y),
        Tanh => tanh(x, y),
        Sin => rotated(Sinh),
        Cos => elementary(Cosh, -y, x),
        Tan => rotated(Tanh),
        Asin | Acos => inverse_sine(function, x, y),
        Atan => rotated(Atanh),
        Asinh => rotated(Asin),
        Acosh => {
            let (u, v) = inverse_sine(Acos, x, y).parts();
            v.abs().with_imag(u.copysign(y))
        }
        Atanh => atanh(x, y),
        Cbrt | Erf | Erfc => unreachable!("{function:?} does not accept complex numbers"),
    }
}

fn by_precision(like: Term, single: f64, double: f64) -> f64 {
    if like.ty() == Type::F32 { single } else { double }
}

/// Numbers above this may overflow when a few are added.
fn huge(like: Term) -> f64 {
    by_precision(like, two_to(124), two_to(1020))
}

fn larger<'a, 'b>(x: Term<'a, 'b>, y: Term<'a, 'b>) -> Term<'a, 'b> {
    x.abs().max(y.abs())
}

/// A product in which an exact zero outweighs an infinity or a NaN.
fn times<'a, 'b>(a: Term<'a, 'b>, b: Term<'a, 'b>) -> Term<'a, 'b> {
    let zero = a.number(0.0).copysign(a) * b.number(1.0).copysign(b);
    (a * b).unless(a.eq(0.0) | b.eq(0.0), zero)
}

/// `value(e)`, where scaling by `2^e`, with an even `e`, takes a number of this magnitude away
/// from overflow and from the subnormals.
fn by_scale<'a, 'b>(magnitude: Term<'a, 'b>, value: fn(i32) -> f64) -> Term<'a, 'b> {
    let (large, small) = (magnitude.gt(huge(magnitude)), magnitude.lt(1.0 / huge(magnitude)));
    magnitude.number(value(0)).unless(large, value(-4)).unless(small, value(64))
}

fn sign<'a, 'b>(x: Term<'a, 'b>, y: Term<'a, 'b>) -> Term<'a, 'b> {
    let scale = by_scale(larger(x, y), two_to);
    let (x, y) = (x * scale, y * scale);
    let length = x.hypot(y);
    let unit = |part: Term<'a, 'b>| {
        (part / length)
            .unless(length.eq(0.0), 0.0)
            .unless(part.is_infinite(), part.unary(Unary::Sign))
    };
    unit(x).with_imag(unit(y))
}

/// Smith's division, on scaled operands. Dividing by zero divides each part by zero.
fn quotient<'a, 'b>(z: Term<'a, 'b>, w: Term<'a, 'b>) -> Term<'a, 'b> {
    let ((a, b), (c, d)) = (z.parts(), w.parts());
    let (above, below) = (by_scale(larger(a, b), two_to), by_scale(larger(c, d), two_to));
    // Multiplying both by -i puts the divisor's larger part first.
    let turn = c.abs().lt(d.abs());
    let (a, b) = (turn.select(b, a) * above, turn.select(-a, b) * above);
    let (c, d) = (turn.select(d, c) * below, turn.select(-c, d) * below);
    let ratio = (d / c).unless(c.eq(0.0), 0.0);
    let (divisor, unscale) = (c + d * ratio, below / above);
    ((a + b * ratio) / divisor * unscale).with_imag((b - a * ratio) / divisor * unscale)
}

fn sqrt<'a, 'b>(x: Term<'a, 'b>, y: Term<'a, 'b>) -> Term<'a, 'b> {
    let (scale, unscale) =
        (by_scale(larger(x, y), two_to), by_scale(larger(x, y), |e| two_to(-e / 2)));
    let major = (((x * scale).abs() + (x * scale).hypot(y * scale)) * 0.5).sqrt() * unscale;
    let minor = (y.abs() / (major * 2.0)).unless(major.eq(0.0), 0.0);
    let [major, minor] = [major, minor].map(|part| part.unless(y.is_infinite(), f64::INFINITY));
    x.lt(0.0).select(minor, major).with_imag(x.lt(0.0).select(major, minor).copysign(y))
}

/// `base(x) (cos y + i sin y)`, whose parts may be finite where `base(x)` is not.
fn exponential<'a, 'b>(base: Function, x: Term<'a, 'b>, y: Term<'a, 'b>) -> Term<'a, 'b> {
    let split = near_overflow(x);
    let first = x.unless(split, x * 0.5).apply(base);
    let second = split.select(first, 1.0);
    let part = |function| times(times(first, y.apply(function)), second);
    part(Cos).with_imag(part(Sin))
}

/// `Sinh` or `Cosh`, whose parts may likewise be finite where `cosh x` is not.
fn hyperbolic<'a, 'b>(function: Function, x: Term<'a, 'b>, y: Term<'a, 'b>) -> Term<'a, 'b> {
    let split = near_overflow(x.abs());
    let root = (x.abs() * 0.5).apply(Exp);
    let sinh = x.apply(Sinh).unless(split, (root * 0.5).copysign(x));
    let cosh = x.apply(Cosh).unless(split, root * 0.5);
    let part = |first, function| times(times(first, y.apply(function)), split.select(root, 1.0));
    let (real, imag) = if function == Sinh { (sinh, cosh) } else { (cosh, sinh) };
    part(real, Cos).with_imag(part(imag, Sin))
}

/// Where `e^x` overflows or nearly does.
fn near_overflow<'a, 'b>(x: Term<'a, 'b>) -> Term<'a, 'b> {
    x.gt(by_precision(x, 88.0, 709.0))
}

/// `ln |x + iy|`, without overflow, and without cancellation near the unit circle.
fn log_abs<'a, 'b>(x: Term<'a, 'b>, y: Term<'a, 'b>) -> Term<'a, 'b> {
    let (major, minor) = (larger(x, y), x.abs().min(y.abs()));
    let scale = by_scale(major, two_to);
    let length = (x * scale).hypot(y * scale);
    let plain = length.apply(Log) - by_scale(major, |e| f64::from(e) * LN_2);
    let square_plus = |a: Term<'a, 'b>, sum: Term<'a, 'b>| {
        a.then(|builder: &mut Builder, a| builder.fma(a, a, sum.value))
    };
    let excess = square_plus(minor, square_plus(major, x.number(-1.0)));
    plain.unless(length.gt(0.7) & length.lt(1.5), excess.apply(Log1p) * 0.5)
}

fn power<'a, 'b>(z: Term<'a, 'b>, w: Term<'a, 'b>) -> Term<'a, 'b> {
    let (c, d) = w.parts();
    let general = (w * z.apply(Log)).apply(Exp).unless(z.eq(0.0) & c.gt(0.0), 0.0);
    let count = c.abs().cast(Type::U8);
    let (mut product, mut square) = (z.number(1.0), z);
    for bit in (0..EXPONENT_BITS).map(|bit| f64::from(1 << bit)) {
        // The first factor is taken as it is, since `1 * z` is not `z` for an infinite one.
        let with_bit = (count & (bit - 1.0)).eq(0.0).select(square, product * square);
        product = product.unless((count & bit).ne(0.0), with_bit);
        square = square * square;
    }
    let whole = d.eq(0.0) & c.floor().eq(c) & c.abs().lt(f64::from(1 << EXPONENT_BITS));
    let usable = whole & (c.gt(-1.0) | product.is_finite());
    general.unless(usable, product.unless(c.lt(0.0), z.number(1.0) / product))
}

fn tanh<'a, 'b>(x: Term<'a, 'b>, y: Term<'a, 'b>) -> Term<'a, 'b> {
    let (t, s) = (y.apply(Tan), x.apply(Sinh));
    let beta = t * t + 1.0;
    let divisor = beta * s * s + 1.0;
    let far = x.abs().gt(by_precision(x, 10.0, 22.0));
    let real = (beta * (s * s + 1.0).sqrt() * s / divisor).unless(far, x.number(1.0).copysign(x));
    let fading = times(t / beta * 4.0, (x.abs() * -2.0).apply(Exp));
    real.with_imag((t / divisor).unless(far, fading).unless(y.eq(0.0), y))
}

/// `Asin` or `Acos`.
fn inverse_sine<'a, 'b>(function: Function, x: Term<'a, 'b>, y: Term<'a, 'b>) -> Term<'a, 'b> {
    let ((a, b), (c, d)) = (sqrt(-x + 1.0, -y).parts(), sqrt(x + 1.0, y).parts());
    // Far from the origin the ones are lost, and the products could overflow.
    let far = x.abs().gt(huge(x)) | y.abs().gt(huge(x));
    let height = (a * d - b * c).apply(Asinh).unless(far, log_abs(x, y) + LN_2).copysign(y);
    if function == Asin {
        x.atan2((a * c - b * d).unless(far, y.abs())).with_imag(height)
    } else {
        (a.atan2(c) * 2.0).unless(far, y.abs().atan2(x)).with_imag(-height)
    }
}

fn atanh<'a, 'b>(x: Term<'a, 'b>, y: Term<'a, 'b>) -> Term<'a, 'b> {
    let (right, left) = (x.abs() + 1.0, -x.abs() + 1.0);
    let to_pole = left.hypot(y);
    let plain = (x.abs() / to_pole * 4.0 / to_pole).apply(Log1p) * 0.25;
    let near_pole = (right.hypot(y).apply(Log) - to_pole.apply(Log)) * 0.5;
    let real = plain.unless(to_pole.lt(0.5), near_pole).unless(to_pole.is_infinite(), 0.0);
    let far = larger(x, y).gt(two_to(60)) | y.is_infinite();
    let imag = ((y * 2.0).atan2(left * right - y * y) * 0.5).unless(far, FRAC_PI_2);
    real.copysign(x).with_imag(imag.copysign(y))
}
