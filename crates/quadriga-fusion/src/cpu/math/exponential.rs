//! The exponentials and the hyperbolic functions, from `e^x = 2^k e^r` with `|r| ≤ ln 2 / 2`.

use std::f64::consts;

use num_traits::WrappingSub;

use super::float::{Float, LN_2};

/// `scales[0] * scales[1] * (1 + high + tail)`. In two steps, `2^k` reaches the subnormals and
/// infinity with one rounding.
struct Power<T> {
    scales: [T; 2],
    high: T,
    tail: T,
}

/// Powers of two beyond this round to zero or to infinity.
#[inline(always)]
fn exponent_limit<T: Float>() -> f64 {
    T::EXPONENT_BIAS + T::FRACTION_BITS as f64 + 3.0
}

/// As [`Float::shifter`], but leaving the biases of both scales in the low bits too.
#[inline(always)]
fn biased_shifter<T: Float>() -> T {
    T::shifter() + T::of(2.0 * T::EXPONENT_BIAS)
}

impl<T: Float> Power<T> {
    /// `e^(x + low)`, for a tiny `low`.
    #[inline(always)]
    fn of_e(x: T, low: T) -> Self {
        let ([ln_2, ln_2_low, _], limit) = (T::pieces(LN_2), exponent_limit::<T>() * consts::LN_2);
        let x = x.within(-limit, limit);
        let shifted = x.mul_add(T::of(consts::LOG2_E), biased_shifter());
        let k = shifted - biased_shifter();
        Power::reduced(shifted, k.mul_add(-ln_2, x), k.mul_add(-ln_2_low, low))
    }

    #[inline(always)]
    fn reduced(shifted_k: T, high: T, low: T) -> Self {
        let (r, half) = (high + low, shifted_k.bits() >> 1);
        let rest = shifted_k.bits().wrapping_sub(&half);
        let scales =
            [T::with_bits(half << T::FRACTION_BITS), T::with_bits(rest << T::FRACTION_BITS)];
        Power { scales, high, tail: (r * r).mul_add(r.polynomial(T::EXP), low) }
    }

    #[inline(always)]
    fn value(self) -> T {
        (self.high + self.tail).mul_add(self.scales[0], self.scales[0]) * self.scales[1]
    }
}

#[inline(always)]
pub(super) fn exp_of_sum<T: Float>(high: T, low: T) -> T {
    Power::of_e(high, low).value()
}

#[inline(always)]
pub(super) fn exp<T: Float>(x: T) -> T {
    exp_of_sum(x, T::neg_zero())
}

#[inline(always)]
pub(super) fn exp2<T: Float>(x: T) -> T {
    let [ln_2, ln_2_low, _] = T::pieces(LN_2);
    let x = x.within(-exponent_limit::<T>(), exponent_limit::<T>());
    let shifted = x + biased_shifter();
    let fraction = x - (shifted - biased_shifter());
    let high = fraction * ln_2;
    Power::reduced(shifted, high, fraction.mul_add(ln_2_low, fraction.mul_add(ln_2, -high))).value()
}

#[inline(always)]
pub(super) fn expm1<T: Float>(x: T) -> T {
    let Power { scales, high, tail } = Power::of_e(x.within(-40.0, f64::INFINITY), T::neg_zero());
    // Where the scale overflows, the sum is a rightful infinity or else NaN.
    let scale = scales[0] * scales[1];
    scale.mul_add(tail, scale.mul_add(high, scale - T::one())).copysign(x)
}

#[inline(always)]
pub(super) fn sinh<T: Float>(x: T) -> T {
    let e = expm1(x.abs());
    ((e + e / (e + T::one())) * T::of(0.5)).copysign(x)
}

#[inline(always)]
pub(super) fn cosh<T: Float>(x: T) -> T {
    let e = exp(x.abs());
    e.mul_add(T::of(0.5), T::of(0.5) / e).only_if(e <= T::max_value())
}

#[inline(always)]
pub(super) fn tanh<T: Float>(x: T) -> T {
    let e = expm1((x + x).abs().within(0.0, 40.0));
    (e / (e + T::of(2.0))).copysign(x)
}
