//! Unevaluated expressions, and how they become passes and products.
//!
//! A [`Node`] is some elements in row-major order: a formula of other nodes until it is evaluated,
//! and a store from then on. Arrays and the edges between nodes are views of nodes, so a view
//! aliases its base whether or not that has been evaluated.
//!
//! No pending graph outweighs [`weight::HEAVIEST`]. That bounds each kernel, the memory that a
//! chain keeps alive, and the depth of every recursion here, dropping included.

mod batch;
mod evaluate;
mod expression;
mod fourier;
mod gemm;
mod lower;
mod node;
mod reduce;
mod repeat;
mod weight;
mod write;

pub(super) use evaluate::{job_for, source};
pub use expression::Fold;
pub(super) use expression::{Edge, Expression, Input, Kind, Recipe};
pub(super) use fourier::{Fourier, transform_on_host};
pub(super) use node::{Node, Origin};
pub(super) use repeat::Repeats;
pub(super) use weight::Survey;
pub(super) use write::assign;
