//! The host's algorithms against dense arithmetic, and the kernels against the host.

mod algebra;
mod assembly;
mod direct;
mod incomplete;
mod multigrid;
mod samples;
mod sweep;
mod textbook;
