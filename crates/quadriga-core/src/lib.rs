//! Internal to Quadriga: element types, strided views, the host's limits and whole files.
//!
//! Only what the `quadriga` crate exports is a promised interface.

mod bytes;
mod element;
pub mod files;
pub mod host;
mod scalar;
mod view;
mod warning;

pub use bytes::Bytes;
pub use element::Element;
pub use scalar::{C32, C64, Real, Scalar};
pub use view::{MatrixView, MatrixViewMut, extent};
pub use warning::warn;
