//! Internal to Quadriga: element types, strided views and the host's limits.
//!
//! Only what the `quadriga` crate exports is a promised interface.

mod bytes;
mod element;
pub mod host;
mod scalar;
mod view;

pub use bytes::Bytes;
pub use element::Element;
pub use scalar::{C32, C64, Real, Scalar};
pub use view::{MatrixView, MatrixViewMut, extent};
