//! What the protocols in `task::links`, `cores::sleep` and `progress` are built from. The model
//! checker compiles those files against its own version of this module.

pub(crate) use std::sync::atomic::{AtomicBool, AtomicU64, AtomicUsize, fence};

pub(crate) use parking_lot::{Condvar, Mutex};
