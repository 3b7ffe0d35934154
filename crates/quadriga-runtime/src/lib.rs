//! Internal to Quadriga: the task runtime.
//!
//! Only what the `quadriga` crate exports is a promised interface. The modules, from the top:
//! `api` is what users call; `engine` moves a task from submission to its end; `placement` picks
//! its worker; `cores` and `device` run it; `data` keeps the books of each handle.

mod api;
mod cores;
mod data;
mod device;
mod engine;
mod error;
mod grid;
mod model;
mod placement;
mod progress;
mod task;

pub use api::access::{Access, Read, ReadWrite, Scratch, Write};
pub use api::builder::{Builder, choose_among};
pub use api::handle::{Matrix, Vector};
pub use api::hardware::{Capacity, DeviceCapacity, Hardware, capacity, hardware};
pub use api::runtime::Runtime;
pub use api::statistics::{Statistics, WorkerKind, WorkerStatistics};
pub use api::submission::{Absent, CpuBody, OpenClBody, TaskBuilder};
pub use api::tiles::Tiles;
pub use error::{Error, Result};
