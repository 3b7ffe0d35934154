//! For writing a scheduler of your own.
//!
//! ```
//! use quadriga::Runtime;
//! use quadriga::schedule::{Offer, Scheduler, TaskInfo};
//!
//! /// Runs each task where its operands can be soonest.
//! struct NearData;
//!
//! impl Scheduler for NearData {
//!     fn place(&self, _: &TaskInfo<'_>, offers: &[Offer]) -> usize {
//!         (0..offers.len()).min_by_key(|&index| offers[index].inputs_in).unwrap_or(0)
//!     }
//! }
//!
//! let runtime = Runtime::builder().custom_scheduler(NearData).build()?;
//! let x = runtime.single(1.0);
//! runtime.task("double", x.read_write()).cpu(|x| *x *= 2.0).submit()?;
//! assert_eq!(x.get()?, 2.0);
//! # Ok::<(), quadriga::Error>(())
//! ```

pub use quadriga_runtime::{Offer, Scheduler, TaskInfo};
