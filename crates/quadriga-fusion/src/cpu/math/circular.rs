//! The trigonometric functions, their inverses and `hypot`.

use std::f64::consts::FRAC_2_PI;

use num_traits::{One, WrappingAdd};

use super::float::{Float, HALF_PI, ordered_sum, product};

/// An angle as a count of quarter turns, in the low bits, and the sine and cosine of the rest.
struct Angle<T: Float> {
    quarters: T::Bits,
    sin: T,
    cos: T,
}

impl<T: Float> Angle<T> {
    /// Of `|x|`. The rest is kept as `r + low`, since most of its bits may cancel.
    #[inline(always)]
    fn of(x: T) -> Self {
        let (x, [first, second, third]) = (x.abs(), T::pieces(HALF_PI));
        let x = x.only_if(x <= T::of(T::LARGEST_ANGLE));
        let shifted = x.mul_add(T::of(FRAC_2_PI), T::shifter());
        let minus_k = T::shifter() - shifted;
        let (step, step_low) = product(minus_k, second);
        let (r, low) = ordered_sum(minus_k.mul_add(first, x), step);
        let low = minus_k.mul_add(third, step_low) + low;

        let (square, minus_half) = (r * r, T::of(-0.5));
        let near_cos = square.mul_add(minus_half, T::one());
        let sin = r + (square * r).mul_add(square.polynomial(T::SIN), low * near_cos);
        let lost = (r * minus_half).mul_add(r, T::one() - near_cos);
        let cos = near_cos
            + (square * square).mul_add(square.polynomial(T::COS), (-r).mul_add(low, lost));
        Angle { quarters: shifted.bits(), sin, cos }
    }

    /// The sine, had the angle this many quarter turns.
    #[inline(always)]
    fn sine_with(&self, quarters: T::Bits) -> T {
        let odd = quarters & T::Bits::one() == T::Bits::one();
        (if odd { self.cos } else { self.sin }).negated_if_odd(quarters >> 1)
    }
}

/// `value`, negated if `x` has its sign bit.
#[inline(always)]
fn with_sign_of<T: Float>(x: T, value: T) -> T {
    T::with_bits(value.bits() ^ (x.bits() & T::neg_zero().bits()))
}

#[inline(always)]
pub(super) fn sin<T: Float>(x: T) -> T {
    let angle = Angle::of(x);
    with_sign_of(x, angle.sine_with(angle.quarters))
}

#[inline(always)]
pub(super) fn cos<T: Float>(x: T) -> T {
    let angle = Angle::of(x);
    angle.sine_with(angle.quarters.wrapping_add(&T::Bits::one()))
}

#[inline(always)]
pub(super) fn tan<T: Float>(x: T) -> T {
    let angle = Angle::of(x);
    let cos = angle.sine_with(angle.quarters.wrapping_add(&T::Bits::one()));
    with_sign_of(x, angle.sine_with(angle.quarters) / cos)
}

/// Measures the angle from the nearest axis or diagonal. Two zeros, or two infinities, give NaN.
#[inline(always)]
pub(super) fn atan2<T: Float>(y: T, x: T) -> T {
    let (up, along, half) = (y.abs(), x.abs(), T::of(0.5));
    let (flat, steep) = (up + up < along, along + along < up);
    let choose = |a: T, b: T, c: T| {
        if flat {
            a
        } else if steep {
            b
        } else {
            c
        }
    };
    let divisor = choose(along, up, up + along);
    let t = choose(up, -along, up - along) / divisor;
    let rest = (t * t * t).mul_add((t * t).polynomial(T::ATAN), t);

    let quarters = choose(T::zero(), T::one(), half);
    let (quarters, rest) =
        if x.is_sign_negative() { (T::of(2.0) - quarters, -rest) } else { (quarters, rest) };
    let [half_pi, half_pi_low, _] = T::pieces(HALF_PI);
    let angle = quarters.mul_add(half_pi, quarters.mul_add(half_pi_low, rest));
    angle.copysign(y).only_if(divisor <= T::max_value())
}

#[inline(always)]
pub(super) fn atan<T: Float>(x: T) -> T {
    atan2(x, T::one())
}

#[inline(always)]
pub(super) fn asin<T: Float>(x: T) -> T {
    atan2(x, (-x).mul_add(x, T::one()).sqrt())
}

#[inline(always)]
pub(super) fn acos<T: Float>(x: T) -> T {
    atan2((-x).mul_add(x, T::one()).sqrt(), x)
}

#[inline(always)]
pub(super) fn hypot<T: Float>(x: T, y: T) -> T {
    let (x, y) = (x.abs(), y.abs());
    let (major, minor) = if x < y { (y, x) } else { (x, y) };
    let sum = major.mul_add(major, minor * minor);
    let in_range = (sum >= T::min_positive_value() / T::epsilon()) & (sum <= T::max_value());
    sum.sqrt().only_if(in_range | (major == T::zero()))
}
