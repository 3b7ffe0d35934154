//! Logarithms, powers and the inverse hyperbolic functions, from
//! `ln(2^k (1 + f)) = k ln 2 + 2 atanh s`, where `s = f / (2 + f)` and `√½ ≤ 1 + f < √2`.

use std::f64::consts::FRAC_1_SQRT_2;

use num_traits::{WrappingAdd, WrappingSub};

use super::exponential::{exp, exp_of_sum};
use super::float::{Float, LN_2, LOG2_E, LOG10_2, LOG10_E, TWO_THIRDS, ordered_sum, product};

/// The `k` and `f` of a positive normal float.
#[inline(always)]
fn split<T: Float>(x: T) -> (T, T) {
    let (one, lowest) = (T::one().bits(), T::of(FRAC_1_SQRT_2).bits());
    let biased = x.bits().wrapping_add(&(one - lowest)) >> T::FRACTION_BITS;
    let k = T::with_bits(T::shifter().bits() | biased) - (T::shifter() + T::of(T::EXPONENT_BIAS));
    let m = x.bits().wrapping_add(&one).wrapping_sub(&(biased << T::FRACTION_BITS));
    (k, T::with_bits(m) - T::one())
}

/// `ln(1 + f) - f`, so that `f` itself stays exact.
#[inline(always)]
fn excess<T: Float>(f: T) -> T {
    let (s, half) = (f / (f + T::of(2.0)), f * T::of(0.5));
    let square = s * s;
    (-half).mul_add(f, s * half.mul_add(f, square * square.polynomial(T::LOG)))
}

/// `ln x + correction`.
#[inline(always)]
fn corrected_log<T: Float>(x: T, correction: T) -> T {
    let ((k, f), [ln_2, ln_2_low, _]) = (split(x), T::pieces(LN_2));
    let (sum, error) = ordered_sum(f, excess(f));
    let low = k.mul_add(ln_2_low, correction) + error;
    k.mul_add(ln_2, sum + low).only_if(x.is_positive_normal())
}

#[inline(always)]
pub(super) fn log<T: Float>(x: T) -> T {
    corrected_log(x, T::neg_zero())
}

/// `k log 2 + ln(1 + f) log e`, in the base whose two logarithms are given.
#[inline(always)]
fn log_in_base<T: Float>(x: T, of_two: [f64; 3], of_e: [f64; 3]) -> T {
    let ((k, f), [two, two_low, _], [e, e_low, _]) = (split(x), T::pieces(of_two), T::pieces(of_e));
    let low = excess(f).mul_add(e, f.mul_add(e_low, k * two_low));
    k.mul_add(two, f.mul_add(e, low)).only_if(x.is_positive_normal())
}

#[inline(always)]
pub(super) fn log2<T: Float>(x: T) -> T {
    log_in_base(x, [1.0, 0.0, 0.0], LOG2_E)
}

#[inline(always)]
pub(super) fn log10<T: Float>(x: T) -> T {
    log_in_base(x, LOG10_2, LOG10_E)
}

#[inline(always)]
pub(super) fn log1p<T: Float>(x: T) -> T {
    let sum = x + T::one();
    corrected_log(sum, (x - (sum - T::one())) / sum).copysign(x)
}

#[inline(always)]
pub(super) fn asinh<T: Float>(x: T) -> T {
    log1p(x.abs() + x * x / (x.mul_add(x, T::one()).sqrt() + T::one())).copysign(x)
}

#[inline(always)]
pub(super) fn acosh<T: Float>(x: T) -> T {
    let t = x - T::one();
    log1p(t + t.mul_add(t, t + t).sqrt()).only_if(x >= T::one())
}

#[inline(always)]
pub(super) fn atanh<T: Float>(x: T) -> T {
    let (a, twice) = (x.abs(), (x + x).abs());
    let ratio = twice.mul_add(a / (T::one() - a), twice);
    (log1p(ratio) * T::of(0.5)).copysign(x).only_if(a < T::one())
}

/// One step of Newton's method, on an exact residual, corrects `e^(ln x / 3)`.
#[inline(always)]
pub(super) fn cbrt<T: Float>(x: T) -> T {
    let root = exp(log(x.abs()) * T::of(1.0 / 3.0));
    let (square, square_low) = product(root, root);
    let residual = (-square_low).mul_add(root, (-square).mul_add(root, x.abs()));
    (root + residual / (square * T::of(3.0))).copysign(x)
}

/// `ln x` as two floats, with the dozen extra bits that a power's exponential uses up.
#[inline(always)]
fn long_log<T: Float>(x: T) -> (T, T) {
    let ((k, f), two) = (split(x), T::of(2.0));
    let (divisor, divisor_low) = ordered_sum(two, f);
    let reciprocal = divisor.recip();
    let s = f * reciprocal;
    let s_low = (-s).mul_add(divisor_low, (-s).mul_add(divisor, f)) * reciprocal;

    // 2s + s³ (2/3 + s² tail), and the first-order effect of `s_low`.
    let (square, square_low) = product(s, s);
    let (cube, cube_low) = product(square, s);
    let [thirds, thirds_low, _] = T::pieces(TWO_THIRDS);
    let (factor, factor_low) = ordered_sum(thirds, square * square.polynomial(T::LOG_TAIL));
    let (term, low) = product(cube, factor);
    let low =
        cube.mul_add(factor_low + thirds_low, square_low.mul_add(s, cube_low).mul_add(factor, low));
    let low = (s_low + s_low).mul_add(square.mul_add(square, square) + T::one(), low);
    let (fraction, fraction_low) = ordered_sum(s + s, term);

    let [ln_2, ln_2_low, _] = T::pieces(LN_2);
    let (whole, whole_low) = product(k, ln_2);
    let (sum, error) = ordered_sum(whole, fraction);
    (sum, error + k.mul_add(ln_2_low, whole_low) + (fraction_low + low))
}

#[inline(always)]
pub(super) fn pow<T: Float>(x: T, y: T) -> T {
    let (log, log_low) = long_log(x.abs());
    let (high, low) = product(y, log);
    let magnitude = exp_of_sum(high, y.mul_add(log_low, low).within(-0.01, 0.01));
    // The shifter shows whether a modest exponent is whole, and whether it is odd.
    let shifted = y + T::shifter();
    let whole = (shifted - T::shifter() == y) & (y.abs() < T::shifter() * T::of(0.25));
    let answer = if x < T::zero() { magnitude.negated_if_odd(shifted.bits()) } else { magnitude };
    answer.only_if(x.abs().is_positive_normal() & (whole | (x > T::zero())))
}
