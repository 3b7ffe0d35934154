//! Internal to Quadriga: the task runtime.
//!
//! Only what the `quadriga` crate exports is a promised interface. The modules, from the top:
//! `api` is what users call; `engine` and `wave` move a task from submission to its end; `placement` picks
//! its worker; `cores` and `device` run it; `data` keeps the books of each handle; `ranks` turns a
//! task on distributed handles into this rank's tasks and messages.

mod api;
mod cores;
mod data;
mod device;
mod engine;
mod error;
mod grid;
mod interrupt;
mod model;
mod placement;
mod progress;
mod ranks;
mod sync;
mod task;
mod tracer;
mod verify;
mod watchdog;
mod wave;
mod window;

pub use api::access::{Access, Commute, Read, ReadWrite, Scratch, Write};
pub use api::block::{Block, BlockOperand, BlockView};
pub use api::bodies::{Absent, CpuBody, OpenClBody};
pub use api::builder::{RuntimeBuilder, choose_among, chosen_cache_dir, chosen_devices};
#[doc(hidden)]
pub use api::collective;
pub use api::csr::{Csr, CsrOperand, CsrView};
#[doc(hidden)]
pub use api::erased;
pub use api::handle::{Matrix, Single, Vector, overlap};
pub use api::hardware::{Capacity, DeviceCapacity, Hardware, capacity, hardware};
pub use api::object::Object;
pub use api::reduction::{Reduce, Reduction};
pub use api::runtime::Runtime;
pub use api::scheduler::{Offer, Scheduler, TaskInfo, WorkerClass};
pub use api::scope::Scope;
pub use api::statistics::{Statistics, WorkerKind, WorkerStatistics};
pub use api::submission::{TaskBuilder, Ticket};
pub use api::tiles::Tiles;
pub use error::{Error, Result};
pub use ranks::distribution::Distribution;
pub use verify::{Difference, Uncompared, Verification, leave_unverified};
