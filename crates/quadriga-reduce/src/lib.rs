//! Internal to Quadriga: shrinks a failing OpenCL case while its fault remains.
//!
//! [`reduce`] checks the case and picks the fault to keep (`fault`). It preprocesses and parses
//! the kernel (`syntax`). Then `search` tries the edits that `passes` propose, a `trial` runs each
//! candidate on the drivers and past the `guards`, and `output` saves each one that is accepted.

mod fault;
mod guards;
mod output;
mod passes;
mod reduction;
mod search;
mod session;
mod specimen;
mod station;
mod syntax;
mod trial;

pub use fault::Fault;
pub use output::stop_saving;
pub use reduction::{Error, Reduction, reduce};
pub use session::{Progress, Size};
