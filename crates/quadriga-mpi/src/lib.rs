//! Internal to Quadriga: messages between the ranks of an MPI job.
//!
//! A process has one [`Job`], and one thread that makes every MPI call (`post`). Each rank enters the
//! [`Step`]s of its program in a ledger, which its neighbours compare with theirs. A message is known
//! by the digest of all the steps so far, so it only ever reaches a rank that ran the same program.
//! Knows no handles and no tasks.

#![cfg_attr(not(feature = "mpi"), expect(dead_code, reason = "no job can start"))]

mod cargo;
mod drivers;
mod job;
mod launch;
mod ledger;
mod letter;
mod machine;
#[cfg(feature = "mpi")]
mod post;
mod step;
pub mod tree;

pub use cargo::{Address, Cargo, Failure, Region};
pub use drivers::{DRIVER_LIST, uncut_driver_list};
pub use job::{Divergence, Job};
pub use launch::has_launcher;
pub use machine::Share;
pub use step::{Digest, Step};
