//! Internal to Quadriga: one dense operation on one device.
//!
//! [`cpu`] and [`opencl`] offer the same operations on column-major matrices of any size,
//! offset and stride. Neither knows of tasks. `docs/internals/dense.md` describes the kernels.

pub mod cpu;
mod dense;
mod form;
pub mod opencl;
mod shape;

pub use dense::Dense;
pub use form::{Batch, Diagonal, Op, Order, Part, Product, RankUpdate, Side, Triangle, Triangular};
