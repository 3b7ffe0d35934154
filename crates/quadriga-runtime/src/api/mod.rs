//! What users call.

pub(crate) mod access;
pub(crate) mod block;
pub(crate) mod bodies;
pub(crate) mod builder;
pub mod collective;
pub(crate) mod csr;
mod distributed;
pub mod erased;
mod exit;
pub(crate) mod handle;
pub(crate) mod hardware;
mod launcher;
pub(crate) mod object;
pub(crate) mod pacing;
pub(crate) mod part;
pub(crate) mod reduction;
pub(crate) mod runtime;
pub(crate) mod scheduler;
pub(crate) mod scope;
mod selection;
mod session;
pub(crate) mod statistics;
pub(crate) mod submission;
pub(crate) mod tiles;
