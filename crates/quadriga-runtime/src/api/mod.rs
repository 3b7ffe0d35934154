//! What users call.

pub(crate) mod access;
pub(crate) mod builder;
pub(crate) mod handle;
pub(crate) mod hardware;
pub(crate) mod runtime;
mod selection;
mod session;
pub(crate) mod statistics;
pub(crate) mod submission;
pub(crate) mod tiles;
