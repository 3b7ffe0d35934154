//! The host's algorithms against dense arithmetic, and the kernels against the host.

mod algebra;
mod assembly;
mod samples;
