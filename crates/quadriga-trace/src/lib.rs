//! Internal to Quadriga; use the `quadriga` crate.
//!
//! A [`Recorder`] writes what a runtime does in Chrome's trace event format, which Perfetto opens.
//! A [`Trace`] reads such a file back, and writes it as a web page or as a Graphviz graph.

mod analysis;
mod encode;
mod error;
mod file;
mod graphviz;
mod page;
mod read;
mod recorder;
mod trace;

pub use error::Error;
pub use file::Document;
pub use recorder::{Lane, LaneKind, Recorder};
pub use trace::Trace;

/// The version of the format that is written. Every earlier one must stay readable.
const FORMAT_VERSION: u64 = 1;
