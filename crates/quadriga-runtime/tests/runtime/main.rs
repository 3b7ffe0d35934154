//! The runtime, on the cores, the test device and simulated devices.

mod batches;
mod cases;
mod control;
mod failures;
mod handles;
mod modes;
mod ordering;
mod process;
mod random_programs;
#[cfg(feature = "mpi")]
mod ranks;
mod scheduling;
mod settings;
mod streaming;
mod structures;
mod traces;
mod verifying;
mod workers;
