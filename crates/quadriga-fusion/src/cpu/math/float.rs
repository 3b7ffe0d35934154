//! What the functions need of `f32` and `f64`: bits, constants in pieces, and polynomials.

use std::f64::consts;

use num_traits::{PrimInt, WrappingAdd, WrappingSub};

/// Each polynomial lists its lowest power first, and interpolates its function at the Chebyshev
/// nodes of its interval.
pub(in crate::cpu) trait Float: num_traits::Float + Into<f64> + 'static {
    type Bits: PrimInt + WrappingAdd + WrappingSub;

    const FRACTION_BITS: usize;
    const EXPONENT_BIAS: f64;
    /// Up to here, three pieces of π/2 reduce an angle accurately.
    const LARGEST_ANGLE: f64;
    /// `(e^r - 1 - r) / r²` for `|r| ≤ 0.3467`.
    const EXP: &[f64];
    /// `(2 atanh s - 2s) / s³` in `s² ≤ 0.02944`.
    const LOG: &[f64];
    /// `(2 atanh s - 2s - 2s³/3) / s⁵` in `s² ≤ 0.02944`.
    const LOG_TAIL: &[f64];
    /// `(sin r - r) / r³` in `r² ≤ 0.63`.
    const SIN: &[f64];
    /// `(cos r - 1 + r²/2) / r⁴` in `r² ≤ 0.63`.
    const COS: &[f64];
    /// `(atan t - t) / t³` in `t² ≤ 0.25`.
    const ATAN: &[f64];

    fn of(value: f64) -> Self;
    fn bits(self) -> Self::Bits;
    fn with_bits(bits: Self::Bits) -> Self;

    /// Adding this rounds a modest number to a whole one, which the sum's low bits then hold.
    #[inline(always)]
    fn shifter() -> Self {
        Self::of((3u64 << (Self::FRACTION_BITS - 1)) as f64)
    }

    /// A constant as three floats of falling size.
    #[inline(always)]
    fn pieces([high, middle, low]: [f64; 3]) -> [Self; 3] {
        let first = Self::of(high);
        let second = Self::of(high - first.into() + middle);
        [first, second, Self::of(high - first.into() - second.into() + middle + low)]
    }

    /// The even and the odd powers form two chains, which a core works on at once.
    #[inline(always)]
    fn polynomial(self, coefficients: &[f64]) -> Self {
        let (square, last) = (self * self, coefficients.len() - 1);
        let mut chains = [Self::of(coefficients[last]), Self::of(coefficients[last - 1])];
        let mut power = last - 1;
        while power > 0 {
            power -= 1;
            chains = [chains[1], chains[0].mul_add(square, Self::of(coefficients[power]))];
        }
        chains[0].mul_add(self, chains[1])
    }

    /// This where `covered` holds, and NaN, which asks for `libm`, elsewhere.
    #[inline(always)]
    fn only_if(self, covered: bool) -> Self {
        if covered { self } else { Self::nan() }
    }

    /// At most `high` and at least `low`, or NaN.
    #[inline(always)]
    fn within(self, low: f64, high: f64) -> Self {
        let capped = if self > Self::of(high) { Self::of(high) } else { self };
        if capped < Self::of(low) { Self::of(low) } else { capped }
    }

    #[inline(always)]
    fn is_positive_normal(self) -> bool {
        (self >= Self::min_positive_value()) & (self <= Self::max_value())
    }

    /// Negated if the lowest bit of `bits` is set.
    #[inline(always)]
    fn negated_if_odd(self, bits: Self::Bits) -> Self {
        Self::with_bits(self.bits() ^ bits << (8 * size_of::<Self>() - 1))
    }
}

/// A sum and its rounding error, where `large` has no bit set below the last place of `small`.
#[inline(always)]
pub(super) fn ordered_sum<T: Float>(large: T, small: T) -> (T, T) {
    let sum = large + small;
    (sum, large - sum + small)
}

/// A product and its rounding error.
#[inline(always)]
pub(super) fn product<T: Float>(a: T, b: T) -> (T, T) {
    (a * b, a.mul_add(b, -(a * b)))
}

pub(super) const LN_2: [f64; 3] = [consts::LN_2, 2.3190468138462996e-17, 0.0];
pub(super) const LOG2_E: [f64; 3] = [consts::LOG2_E, 2.0355273740931033e-17, 0.0];
pub(super) const LOG10_E: [f64; 3] = [consts::LOG10_E, 1.098319650216765e-17, 0.0];
pub(super) const LOG10_2: [f64; 3] = [consts::LOG10_2, -2.8037281277851704e-18, 0.0];
pub(super) const TWO_THIRDS: [f64; 3] = [2.0 / 3.0, 3.700743415417188e-17, 0.0];
pub(super) const HALF_PI: [f64; 3] =
    [consts::FRAC_PI_2, 6.123233995736766e-17, -1.4973849048591698e-33];

macro_rules! conversions {
    ($bits:ty) => {
        type Bits = $bits;

        const FRACTION_BITS: usize = Self::MANTISSA_DIGITS as usize - 1;
        const EXPONENT_BIAS: f64 = (Self::MAX_EXP - 1) as f64;

        #[inline(always)]
        fn of(value: f64) -> Self {
            value as Self
        }

        #[inline(always)]
        fn bits(self) -> $bits {
            self.to_bits()
        }

        #[inline(always)]
        fn with_bits(bits: $bits) -> Self {
            Self::from_bits(bits)
        }
    };
}

impl Float for f32 {
    conversions!(u32);

    const LARGEST_ANGLE: f64 = 1e5;
    const EXP: &[f64] =
        &[0.5, 1.6666667e-1, 4.1666463e-2, 8.3333105e-3, 1.3933674e-3, 1.9891017e-4];
    const LOG: &[f64] = &[6.6666687e-1, 3.9988777e-1, 2.9580045e-1];
    const LOG_TAIL: &[f64] = &[4.0000015e-1, 2.8562236e-1, 2.3048232e-1];
    const SIN: &[f64] = &[-1.6666667e-1, 8.333332e-3, -1.9840036e-4, 2.724341e-6];
    const COS: &[f64] = &[4.1666664e-2, -1.3888278e-3, 2.4542564e-5];
    const ATAN: &[f64] =
        &[-3.3333334e-1, 1.9999875e-1, -1.42798e-1, 1.10068806e-1, -8.235506e-2, 4.225686e-2];
}

#[rustfmt::skip]
impl Float for f64 {
    conversions!(u64);

    const LARGEST_ANGLE: f64 = 1e9;
    const EXP: &[f64] = &[
        0.5, 0.1666666666666667, 0.04166666666666667, 0.00833333333332612, 0.0013888888888883867,
        0.00019841269874873975, 2.4801587325340162e-5, 2.755725533255441e-6, 2.7557273799188633e-7,
        2.510524515390137e-8, 2.0914645236998685e-9,
    ];
    const LOG: &[f64] = &[
        0.666666666666667, 0.3999999999989945, 0.28571428626001427, 0.22222211130560726,
        0.18182889433757515, 0.15331711346672997, 0.14616576421644387,
    ];
    const LOG_TAIL: &[f64] = &[
        0.4, 0.28571428571429364, 0.22222222221655907, 0.181818183353876, 0.15384594963074136,
        0.13334804663624336, 0.11706237148816372, 0.11723170160799075,
    ];
    const SIN: &[f64] = &[
        -0.16666666666666666, 0.008333333333333331, -0.00019841269841264534, 2.7557319218930736e-6,
        -2.5052106092079693e-8, 1.6058509605642e-10, -7.585413158756367e-13,
    ];
    const COS: &[f64] = &[
        0.041666666666666664, -0.001388888888888723, 2.480158729851767e-5, -2.755731714444461e-7,
        2.0876120020701785e-9, -1.1380761312687717e-11,
    ];
    const ATAN: &[f64] = &[
        -0.3333333333333333, 0.19999999999999488, -0.14285714285599188, 0.11111111100917376,
        -0.09090908620322523, 0.07692294712540285, -0.06666435677235948, 0.05879578429582425,
        -0.05240099507994713, 0.04628024868570153, -0.03806653672057366, 0.025006503566489507,
        -0.009215792047089858,
    ];
}
