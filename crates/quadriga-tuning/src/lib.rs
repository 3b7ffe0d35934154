//! Internal to Quadriga: the variants of the matrix product, and which to use where.
//!
//! A [`Variant`] is a point in a declared space. A [`Database`] says which was fastest on a
//! [`Target`] for a type of [`Number`] and a [`Class`] of shapes. Nothing here runs a kernel.
//! `docs/tuning.md` describes the whole.

mod class;
mod database;
mod lookup;
mod number;
mod search;
mod space;
mod target;
mod variant;

pub use class::{Class, Sizes};
pub use database::{Database, Entry, Error};
pub use lookup::{Choice, Lookup, Origin};
pub use number::Number;
pub use search::{Failure, Fault, Search, Trial};
pub use space::{Family, Parameter};
pub use target::{Identity, Target};
pub use variant::Variant;
