use quadriga_core::{C64, Scalar};

use super::magnitude::shifted;

/// A determinant, which may lie far outside the range of its type.
#[derive(Clone, Copy, Debug)]
pub struct Determinant<T> {
    /// The value is this times 2^`exponent`.
    fraction: C64,
    exponent: i64,
    scalar: std::marker::PhantomData<T>,
}

impl<T: Scalar> Determinant<T> {
    /// The product of `factors`.
    pub(super) fn of(factors: impl IntoIterator<Item = T>) -> Self {
        let (mut fraction, mut exponent) = (C64::from(1.0), 0);
        let mut split = |value: C64| {
            let (_, shift) = libm::frexp(value.re.abs().max(value.im.abs()));
            exponent += i64::from(shift);
            shifted::<C64, C64>(value, -shift)
        };
        for factor in factors {
            let factor = split(factor.to_c64());
            fraction = split(if T::IS_COMPLEX { fraction * factor } else { fraction * factor.re });
        }
        Determinant { fraction, exponent, scalar: std::marker::PhantomData }
    }

    /// The nearest value, which may be infinite or zero.
    pub fn value(&self) -> T {
        shifted(self.fraction, self.exponent.clamp(-4096, 4096) as i32)
    }

    /// The value over its absolute value: ±1, a point on the unit circle, or 0 for 0.
    pub fn sign(&self) -> T {
        let size = T::from_c64(self.fraction).modulus();
        T::from_c64(if size == 0.0 { self.fraction } else { self.fraction / size })
    }

    /// The natural logarithm of the absolute value.
    pub fn log_abs(&self) -> f64 {
        // A fraction from 1 up keeps the logarithm of 1 exact.
        let size = if T::IS_COMPLEX { self.fraction.norm() } else { self.fraction.re.abs() };
        let (size, exponent) =
            if self.exponent > 0 { (2.0 * size, self.exponent - 1) } else { (size, self.exponent) };
        size.ln() + exponent as f64 * std::f64::consts::LN_2
    }
}
