//! Internal to Quadriga: Fourier transforms on one device.
//!
//! A [`Transform`] says what to transform, and which formulas give its input and take its output.
//! Nothing here knows of tasks. `docs/internals/fft.md` describes the OpenCL kernels.

mod check;
pub mod cpu;
pub mod lengths;
pub mod opencl;
#[cfg(feature = "testing")]
pub mod reference;
mod transform;

pub use check::InvalidTransform;
pub use transform::{Direction, Form, Precision, Transform};
