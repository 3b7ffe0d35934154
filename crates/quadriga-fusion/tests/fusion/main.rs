//! Formulas and passes, on every back end.

mod accuracy;
mod complex;
mod elementwise;
mod interpreter;
mod opencl;
mod operations;
mod random;
mod sums;
