//! The operations whose meaning differs from Rust's operators, on single numbers.

use std::convert::identity;
use std::ops::{Add, Mul};

use quadriga_core::{C32, C64};

/// What can be summed and multiplied. Integers wrap.
pub(super) trait Ring: Copy {
    /// The type of a scan's running sum, in which a long sum of `f32` stays accurate.
    type Wide: Ring;

    fn plus(self, other: Self) -> Self;
    fn times(self, other: Self) -> Self;
    fn widen(self) -> Self::Wide;
    fn narrow(wide: Self::Wide) -> Self;
}

macro_rules! ring {
    ($($type:ty: $plus:path, $times:path, $wide:ty, $widen:expr, $narrow:expr;)*) => {$(
        impl Ring for $type {
            type Wide = $wide;

            #[inline(always)]
            fn plus(self, other: Self) -> Self {
                $plus(self, other)
            }

            #[inline(always)]
            fn times(self, other: Self) -> Self {
                $times(self, other)
            }

            #[inline(always)]
            fn widen(self) -> $wide {
                $widen(self)
            }

            #[inline(always)]
            fn narrow(wide: $wide) -> Self {
                $narrow(wide)
            }
        }
    )*};
}

ring! {
    u8: u8::wrapping_add, u8::wrapping_mul, u8, identity, identity;
    u32: u32::wrapping_add, u32::wrapping_mul, u32, identity, identity;
    u64: u64::wrapping_add, u64::wrapping_mul, u64, identity, identity;
    f32: Add::add, Mul::mul, f64, f64::from, |x| x as f32;
    f64: Add::add, Mul::mul, f64, identity, identity;
    C32: Add::add, Mul::mul, C64,
        |z: C32| C64::new(z.re.into(), z.im.into()), |z: C64| C32::new(z.re as f32, z.im as f32);
    C64: Add::add, Mul::mul, C64, identity, identity;
}

/// What has a minimum and a maximum. NaN wins both, and -0 is below +0.
pub(super) trait Ordered: Copy + PartialOrd {
    fn lesser(self, other: Self) -> Self;
    fn greater(self, other: Self) -> Self;
}

macro_rules! ordered_floats {
    ($($type:ty),*) => {$(
        impl Ordered for $type {
            /// The two choices differ only for zeros and NaN, where their union is the answer.
            #[inline(always)]
            fn lesser(self, other: Self) -> Self {
                let first = if self < other { self } else { other };
                let second = if other < self { other } else { self };
                <$type>::from_bits(first.to_bits() | second.to_bits())
            }

            #[inline(always)]
            fn greater(self, other: Self) -> Self {
                -(-self).lesser(-other)
            }
        }
    )*};
}

ordered_floats!(f32, f64);

/// The integer operations that Rust leaves to panic or to mask.
pub(super) trait Integer: Copy {
    fn quotient(self, divisor: Self) -> Self;
    fn remainder(self, divisor: Self) -> Self;
    fn power(self, exponent: Self) -> Self;
    fn shifted_left(self, count: Self) -> Self;
    fn shifted_right(self, count: Self) -> Self;
}

macro_rules! integers {
    ($($type:ty, $unsigned:ty;)*) => {$(
        impl Ordered for $type {
            #[inline(always)]
            fn lesser(self, other: Self) -> Self {
                self.min(other)
            }

            #[inline(always)]
            fn greater(self, other: Self) -> Self {
                self.max(other)
            }
        }

        impl Integer for $type {
            fn quotient(self, divisor: Self) -> Self {
                if divisor == 0 { 0 } else { self.wrapping_div(divisor) }
            }

            fn remainder(self, divisor: Self) -> Self {
                self.checked_rem(divisor).unwrap_or(0)
            }

            fn power(self, exponent: Self) -> Self {
                if i128::from(exponent) < 0 && i128::from(self).abs() != 1 {
                    return 0;
                }
                let (mut result, mut square): (Self, Self) = (1, self);
                let mut bits = exponent as $unsigned;
                while bits != 0 {
                    if bits & 1 == 1 {
                        result = result.wrapping_mul(square);
                    }
                    square = square.wrapping_mul(square);
                    bits >>= 1;
                }
                result
            }

            #[inline(always)]
            fn shifted_left(self, count: Self) -> Self {
                let within = (count as $unsigned) < Self::BITS as $unsigned;
                if within { self.wrapping_shl(count as u32) } else { 0 }
            }

            #[inline(always)]
            fn shifted_right(self, count: Self) -> Self {
                let within = (count as $unsigned) < Self::BITS as $unsigned;
                if within { self.wrapping_shr(count as u32) } else { self.unbounded_shr(Self::BITS) }
            }
        }
    )*};
}

integers! {
    u8, u8;
    i32, u32;
    u32, u32;
    i64, u64;
    u64, u64;
}

/// Evaluates `$body` with `$T` as the Rust type that is listed for `$ty`.
macro_rules! with_type {
    ($ty:expr, $T:ident in bits => $body:expr) => {
        with_type!($ty, $T in [Bool | U8: u8, I32 | U32: u32, I64 | U64: u64] => $body)
    };
    ($ty:expr, $T:ident in integers => $body:expr) => {
        with_type!($ty, $T in [U8: u8, I32: i32, U32: u32, I64: i64, U64: u64] => $body)
    };
    ($ty:expr, $T:ident in floats => $body:expr) => {
        with_type!($ty, $T in [F32: f32, F64: f64] => $body)
    };
    ($ty:expr, $T:ident in reals => $body:expr) => {
        with_type!($ty, $T in [
            Bool | U8: u8, I32: i32, U32: u32, I64: i64, U64: u64, F32: f32, F64: f64
        ] => $body)
    };
    ($ty:expr, $T:ident in rings => $body:expr) => {
        with_type!($ty, $T in [
            Bool | U8: u8, I32 | U32: u32, I64 | U64: u64, F32: f32, F64: f64,
            C32: quadriga_core::C32, C64: quadriga_core::C64
        ] => $body)
    };
    ($ty:expr, $T:ident in sizes => $body:expr) => {
        with_type!($ty, $T in [
            Bool | U8: u8, I32 | U32 | F32: u32, I64 | U64 | F64: u64,
            C32: [u32; 2], C64: [u64; 2]
        ] => $body)
    };
    ($ty:expr, $T:ident in [$($($name:ident)|+: $type:ty),*] => $body:expr) => {
        match $ty {
            $($($crate::Type::$name)|+ => {
                type $T = $type;
                $body
            })*
            #[allow(unreachable_patterns)]
            other => unreachable!("checked formulas have no such operation on {other:?}"),
        }
    };
}

pub(super) use with_type;
