use quadriga_core::Scalar;

/// The arithmetic that set-up needs beyond [`Scalar`]'s.
pub(crate) trait Number: Scalar {
    #[inline]
    fn real(self) -> f64 {
        self.to_c64().re
    }

    #[inline]
    fn squared_modulus(self) -> f64 {
        self.to_c64().norm_sqr()
    }

    #[inline]
    fn is_finite(self) -> bool {
        self.to_c64().is_finite()
    }

    #[inline]
    fn times(self, factor: f64) -> Self {
        Self::from_c64(self.to_c64() * factor)
    }

    /// The number of modulus 1 in its direction, or 1 for zero.
    #[inline]
    fn sign(self) -> Self {
        if self.is_zero() { Self::one() } else { Self::from_c64(self.to_c64() / self.modulus()) }
    }

    /// The reciprocal, if both it and the number are finite.
    #[inline]
    fn inverse(self) -> Option<Self> {
        let value = self.to_c64();
        let inverse =
            if Self::IS_COMPLEX { Self::from_c64(value.finv()) } else { Self::one() / self };
        (self.is_finite() && inverse.is_finite()).then_some(inverse)
    }

    #[inline]
    fn convert<U: Scalar>(self) -> U {
        U::from_c64(self.to_c64())
    }
}

impl<T: Scalar> Number for T {}
