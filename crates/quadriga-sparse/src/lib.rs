//! Internal to Quadriga: sparse matrices and their preconditioners on one device.
//!
//! What runs on the host takes its [`Threads`], and gives the same bits for any number of them.

mod compiled;
pub mod direct;
mod error;
mod host;
mod memory;
mod number;
pub mod problems;
pub mod setup;
pub mod steps;
pub mod sweep;
mod threads;

pub use error::Error;
pub use host::survey::ROUNDINGS;
pub use host::{HostCsr, MAX_DIMENSION, Triangle, narrow_indices, widen_offsets};
pub use threads::Threads;

type Result<T, E = Error> = std::result::Result<T, E>;
