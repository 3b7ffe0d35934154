//! Drives the `quadriga` binary as a user would.
//!
//! `QUADRIGA_TEST_BINARY` names another binary to drive, `QUADRIGA_TEST_DEVICE` the OpenCL device,
//! and `QUADRIGA_TEST_DATA` the folder of collected matrices.

#![cfg(target_os = "linux")]

mod answers;
mod bench;
mod check;
mod check_cases;
mod collection;
mod completions;
mod devices;
mod info;
mod least_squares;
mod matrices;
mod process;
#[cfg(feature = "mpi")]
mod ranks;
mod reduce;
mod refusals;
mod report;
mod sandbox;
mod selftest;
mod sparse;
mod stored;
mod tune;
mod verdicts;
mod verify;
