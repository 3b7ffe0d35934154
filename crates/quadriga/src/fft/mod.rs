//! Fourier transforms of any length, with NumPy's names and conventions.
//!
//! ```
//! use quadriga::fft::{self, Norm, Options};
//! use quadriga::{Array, C64, Runtime};
//!
//! let runtime = Runtime::new()?;
//! let x = Array::from_vec(&runtime, vec![1.0, 2.0, 3.0, 4.0]);
//! assert_eq!(fft::rfft(&x).to_vec()?, [C64::from(10.0), C64::new(-2.0, 2.0), C64::from(-2.0)]);
//!
//! // There, through the formula and back, in one pass over memory.
//! let keeps_mean = Array::from_vec(&runtime, vec![C64::ONE, C64::ZERO, C64::ZERO]);
//! assert_eq!(fft::irfft(fft::rfft(&x) * &keeps_mean).to_vec()?, [2.5; 4]);
//!
//! let columns = Options::new().axes(0).lengths(16).norm(Norm::Ortho).fft(x.reshape([2, 2]));
//! assert_eq!(columns.shape(), [16, 2]);
//! # Ok::<(), quadriga::Error>(())
//! ```
//!
//! Like other operations on an [`Array`], a transform runs when its result is needed, and one that
//! cannot be done gives an array that holds the error. Arrays may be borrowed or given away.
//! `docs/fft.md` is the guide.

mod convolution;
#[doc(hidden)]
pub mod erased;
mod frequencies;
mod options;

use std::borrow::Borrow;

pub use convolution::{Mode, convolve, convolve_axis, correlate, correlate_axis};
use erased::{DefaultAxes, Kind};
pub use frequencies::{
    fftfreq, fftshift, fftshift_axis, ifftshift, ifftshift_axis, next_fast_len, rfftfreq,
};
pub use options::{Norm, Options};

use crate::Array;
use crate::array::{Float, Inexact};

macro_rules! transforms {
    ($($kind:ident, [$($class:tt)+] -> $result:ty { $($(#[$doc:meta])* $name:ident $axes:ident;)* })*) => {$(
        transforms!(@kind $kind, [$($class)+], $result, $($(#[$doc])* $name $axes;)*);
    )*};
    (@kind $kind:ident, $class:tt, $result:ty, $($(#[$doc:meta])* $name:ident $axes:ident;)*) => {$(
        transforms!(@one $(#[$doc])* $name, $kind, $axes, $class, $result);
    )*};
    (@one $(#[$doc:meta])* $name:ident, $kind:ident, $axes:ident, [$($class:tt)+], $result:ty) => {
        $(#[$doc])*
        #[track_caller]
        pub fn $name<T: $($class)+>(x: impl Borrow<Array<T>>) -> Array<$result> {
            let x = &x.borrow().erased;
            Array::over(erased::transform(x, Kind::$kind, DefaultAxes::$axes, &Options::new()))
        }
    };
}

transforms! {
    Fft, [Inexact] -> T::Complex {
        /// `X[k] = Σ x[j] exp(-2πi jk/n)` along the last axis, of real or complex numbers.
        ///
        /// ```
        /// use quadriga::{Array, C64, Runtime, fft};
        ///
        /// let x = Array::from_vec(&Runtime::new()?, vec![0.0, 1.0, 0.0, -1.0f64]);
        /// assert_eq!(fft::fft(&x).get(1)?, C64::new(0.0, -2.0));
        /// assert_eq!(fft::ifft(fft::fft(&x)).re().to_vec()?, x.to_vec()?);
        /// # Ok::<(), quadriga::Error>(())
        /// ```
        fft Last;
        /// [`fft`] along the last two axes.
        fft2 LastTwo;
        /// [`fft`] along every axis.
        fftn All;
    }
    Ifft, [Inexact] -> T::Complex {
        /// The inverse of [`fft`]: `x[j] = Σ X[k] exp(2πi jk/n) / n`.
        ifft Last;
        /// The inverse of [`fft2`].
        ifft2 LastTwo;
        /// The inverse of [`fftn`].
        ifftn All;
    }
    Rfft, [Float] -> T::Complex {
        /// The first `n / 2 + 1` points of [`fft`] of real numbers. The rest are their conjugates.
        rfft Last;
        /// [`rfft`] along the last axis, and [`fft`] along the one before.
        rfft2 LastTwo;
        /// [`rfft`] along the last axis, and [`fft`] along the others.
        rfftn All;
    }
    Irfft, [Inexact] -> T::Part {
        /// The inverse of [`rfft`]. From `m` points it gives `2 * (m - 1)`; for an odd length, use
        /// [`Options::lengths`]. The imaginary parts at 0 and at half an even length are ignored.
        irfft Last;
        /// The inverse of [`rfft2`], with an even last axis as in [`irfft`].
        irfft2 LastTwo;
        /// The inverse of [`rfftn`], with an even last axis as in [`irfft`].
        irfftn All;
    }
    Hfft, [Inexact] -> T::Part {
        /// The real [`fft`] of a signal with Hermitian symmetry, given its first `m` points. It has
        /// `2 * (m - 1)` points, as in [`irfft`].
        hfft Last;
    }
    Ihfft, [Float] -> T::Complex {
        /// The inverse of [`hfft`].
        ihfft Last;
    }
}
