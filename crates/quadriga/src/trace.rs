//! Reads a trace, and shows it as a page or a graph, as `quadriga report` does.
//!
//! ```
//! use quadriga::{Runtime, trace::Trace};
//!
//! # let folder = tempfile::tempdir()?;
//! # let folder = folder.path();
//! let runtime = Runtime::builder().trace(folder.join("run.json")).build()?;
//! runtime.task("greet", ()).cpu(|()| println!("hello")).submit()?;
//! runtime.wait_all()?;
//!
//! let trace = Trace::read(folder.join("run.json"))?;
//! assert_eq!(trace.task_count(), 1);
//! trace.write_page(std::fs::File::create(folder.join("run.html"))?)?;
//! # Ok::<(), quadriga::Error>(())
//! ```
//!
//! `docs/reference/traces.md` is the guide.

pub use quadriga_trace::{Error, Trace};
