//! Internal to Quadriga: one fused pass over arrays on one device.
//!
//! A [`Builder`] makes a [`Formula`], which says what to compute at each point. A [`Pass`] adds the
//! shape, where the operands lie, and whether the results are stored, reduced or scanned. Nothing
//! here knows of tasks. `docs/internals/arrays.md` describes the design.

mod check;
pub mod cpu;
mod formula;
pub mod opencl;
mod pass;
#[cfg(feature = "testing")]
pub mod testing;
mod types;

pub use check::{BufferInfo, InvalidPass};
pub use formula::{Binary, Builder, Formula, Function, Node, Op, Unary, Value};
pub use pass::{Access, Combine, Ending, Layout, Pass, PerAxis, Reducer};
pub use types::{Literal, Type, Typed};
