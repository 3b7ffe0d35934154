//! Internal to Quadriga: is it the kernel or the driver?
//!
//! A [`Case`] is one launch of one kernel, with its data and what it should give.

mod case;
mod error;
mod place;

pub use case::{Argument, Binding, Buffer, Case, Number, Origin, Scalar, Slot, Tolerance, Type};
pub use error::{Error, Result};
pub use place::Place;
