//! Internal to Quadriga: is it the kernel or the driver?
//!
//! A [`Case`] is one launch of one kernel, with its data and what it should give. A [`Lab`] runs it
//! on every [`Target`] and gives a [`Verdict`]. Each run is made by a [`Worker`], a child process
//! that loads one driver. This process loads none, so no driver can crash it or hang it.
//!
//! Workers are copies of a program whose `main` starts with [`serve_if_asked`].

mod case;
mod compare;
mod drivers;
mod error;
mod group;
mod lab;
mod oclgrind;
mod place;
mod run;
mod suite;
mod verdict;
mod worker;

pub use case::{Argument, Binding, Buffer, Case, Number, Origin, Scalar, Slot, Tolerance, Type};
pub use compare::{Difference, differences, tolerance};
pub use drivers::{Description, Target};
pub use error::{Error, Result};
pub use group::Group;
pub use lab::{Absent, Lab};
pub use oclgrind::INSTALL_OCLGRIND;
pub use place::Place;
pub use run::{Finding, FindingKind, Outcome, Outputs, Run, Stage};
pub use suite::{Cases, find_cases};
pub use verdict::{Judged, Report, Status, Verdict};
pub use worker::{Job, Worker, WorkerProgram, serve_if_asked, serve_with, stop_workers};
