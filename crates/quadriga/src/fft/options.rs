//! The axes, lengths and scaling of a transform.

use std::borrow::Borrow;

use quadriga_fusion::PerAxis;

use super::erased::{self, DefaultAxes, Kind};
use crate::Array;
use crate::array::{Float, Indices, Inexact, Shape};

/// Which of a transform and its inverse is divided by the number of points, `n`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Norm {
    /// The inverse.
    #[default]
    Backward,
    /// Each is divided by the square root of `n`, and so keeps the Euclidean norm.
    Ortho,
    /// The forward transform.
    Forward,
}

/// Transforms with NumPy's `axis` or `axes`, `n` or `s`, and `norm`.
///
/// Each method works along any number of axes, so it stands for NumPy's `2` and `n` forms too.
///
/// ```
/// use quadriga::{Array, Runtime, fft::Options};
///
/// let images = Array::<f32>::random(&Runtime::new()?, [5, 7, 3], 1);
/// let planes = Options::new().axes([0, 1]).lengths([5, 7]);
/// let spectra = planes.rfft(&images);
/// assert_eq!(spectra.shape(), [5, 4, 3]);
/// assert!((planes.irfft(spectra) - &images).norm_max().item()? < 1e-5);
/// # Ok::<(), quadriga::Error>(())
/// ```
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct Options {
    pub(super) axes: Option<PerAxis<isize>>,
    pub(super) lengths: Option<PerAxis<usize>>,
    pub(super) has_all_axes: bool,
    pub(super) norm: Norm,
}

impl Options {
    /// Along the last axis, at its own length, with [`Norm::Backward`].
    pub fn new() -> Options {
        Options::default()
    }

    /// One axis or several. Negative ones count from the last. The default is the last, or as many
    /// last ones as there are [`lengths`](Self::lengths). A real transform halves the last in this
    /// list.
    pub fn axes(self, axes: impl Indices) -> Options {
        Options { axes: Some(axes.list()), has_all_axes: false, ..self }
    }

    /// Every axis that the array has, as in [`fftn`](super::fftn).
    pub fn all_axes(self) -> Options {
        Options { axes: None, has_all_axes: true, ..self }
    }

    /// The length of the transform along each of its axes. The input is cut, or padded with zeros, to
    /// suit. For a halved axis it is the length of the real side.
    #[doc(alias = "n", alias = "s")]
    pub fn lengths(self, lengths: impl Shape) -> Options {
        Options { lengths: Some(lengths.lengths()), ..self }
    }

    /// The scaling. Give a transform and its inverse the same.
    pub fn norm(self, norm: Norm) -> Options {
        Options { norm, ..self }
    }
}

macro_rules! methods {
    ($($name:ident $kind:ident, [$($class:tt)+] -> $result:ty;)*) => {
        impl Options {$(
            #[doc = concat!("[`", stringify!($name), "`](super::", stringify!($name), "()), with these options.")]
            #[track_caller]
            pub fn $name<T: $($class)+>(&self, x: impl Borrow<Array<T>>) -> Array<$result> {
                Array::over(erased::transform(&x.borrow().erased, Kind::$kind, DefaultAxes::Last, self))
            }
        )*}
    };
}

methods! {
    fft Fft, [Inexact] -> T::Complex;
    ifft Ifft, [Inexact] -> T::Complex;
    rfft Rfft, [Float] -> T::Complex;
    irfft Irfft, [Inexact] -> T::Part;
    hfft Hfft, [Inexact] -> T::Part;
    ihfft Ihfft, [Float] -> T::Complex;
}
