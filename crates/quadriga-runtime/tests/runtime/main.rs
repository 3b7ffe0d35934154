//! The runtime, on the cores, the test device and simulated devices.

mod batches;
mod cases;
mod failures;
mod ordering;
mod random_programs;
mod settings;
mod workers;
