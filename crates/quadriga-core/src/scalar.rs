use std::fmt::{Debug, Display, LowerExp};
use std::ops::Neg;

use num_complex::Complex;
use num_traits::NumAssign;

use crate::Element;

/// A complex number of two `f32`.
pub type C32 = Complex<f32>;
/// A complex number of two `f64`.
pub type C64 = Complex<f64>;

mod sealed {
    pub trait Sealed {}
}

/// A type that linear algebra works in: `f32`, `f64`, [`C32`] or [`C64`].
pub trait Scalar:
    sealed::Sealed + Element + NumAssign + Neg<Output = Self> + Debug + Display + LowerExp
{
    /// The type of the real and imaginary parts.
    type Real: Real;
    /// Whether values have an imaginary part.
    const IS_COMPLEX: bool;
    /// The short name shown to people: `f32`, `f64`, `c32` or `c64`.
    const NAME: &'static str;
    /// The distance from 1 to the next larger real number of this precision.
    const EPSILON: f64;

    /// The complex conjugate.
    fn conjugate(self) -> Self;
    /// The absolute value, computed without overflow.
    fn modulus(self) -> f64;
    /// The same value in the widest type.
    fn to_c64(self) -> C64;
    /// The nearest value of this type. A real type takes the real part.
    fn from_c64(value: C64) -> Self;

    /// The nearest value of this type.
    fn from_f64(value: f64) -> Self {
        Self::from_c64(C64::new(value, 0.0))
    }
}

/// A [`Scalar`] without an imaginary part: `f32` or `f64`.
pub trait Real: Scalar<Real = Self> + PartialOrd {}

macro_rules! real_and_complex {
    ($real:ty, $complex_name:literal) => {
        impl sealed::Sealed for $real {}
        impl sealed::Sealed for Complex<$real> {}
        impl Real for $real {}

        impl Scalar for $real {
            type Real = $real;
            const IS_COMPLEX: bool = false;
            const NAME: &'static str = stringify!($real);
            const EPSILON: f64 = <$real>::EPSILON as f64;

            #[inline]
            fn conjugate(self) -> Self {
                self
            }
            #[inline]
            fn modulus(self) -> f64 {
                self.abs().into()
            }
            #[inline]
            fn to_c64(self) -> C64 {
                C64::new(self.into(), 0.0)
            }
            #[inline]
            fn from_c64(value: C64) -> Self {
                value.re as $real
            }
        }

        impl Scalar for Complex<$real> {
            type Real = $real;
            const IS_COMPLEX: bool = true;
            const NAME: &'static str = $complex_name;
            const EPSILON: f64 = <$real>::EPSILON as f64;

            #[inline]
            fn conjugate(self) -> Self {
                self.conj()
            }
            #[inline]
            fn modulus(self) -> f64 {
                self.to_c64().norm()
            }
            #[inline]
            fn to_c64(self) -> C64 {
                C64::new(self.re.into(), self.im.into())
            }
            #[inline]
            fn from_c64(value: C64) -> Self {
                Complex::new(value.re as $real, value.im as $real)
            }
        }
    };
}

real_and_complex!(f32, "c32");
real_and_complex!(f64, "c64");
