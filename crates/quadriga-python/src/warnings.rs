//! The library's warnings as Python's. Any thread may give one, so each is kept for the next call.

use std::ffi::CString;
use std::fmt::Debug;
use std::io::{self, Write};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use parking_lot::Mutex;
use pyo3::exceptions::PyRuntimeWarning;
use pyo3::prelude::*;
use tracing::field::Field;
use tracing::span::{Attributes, Id, Record};
use tracing::{Event, Level, Metadata, Subscriber};

use crate::process::is_forked;

/// `None` once the interpreter is exiting.
static KEPT: Mutex<Option<Vec<String>>> = Mutex::new(Some(Vec::new()));
static HAS_ANY: AtomicBool = AtomicBool::new(false);

struct Collector;

impl Subscriber for Collector {
    fn enabled(&self, metadata: &Metadata<'_>) -> bool {
        metadata.is_event() && *metadata.level() <= Level::WARN
    }

    fn event(&self, event: &Event<'_>) {
        event.record(&mut |_: &Field, message: &dyn Debug| match &mut *KEPT.lock() {
            Some(kept) => {
                kept.push(format!("{message:?}"));
                HAS_ANY.store(true, Relaxed);
            }
            // With standard error closed there is nobody to tell.
            None => _ = writeln!(io::stderr(), "quadriga: warning: {message:?}"),
        });
    }

    fn new_span(&self, _: &Attributes<'_>) -> Id {
        Id::from_u64(1)
    }

    fn record(&self, _: &Id, _: &Record<'_>) {}
    fn record_follows_from(&self, _: &Id, _: &Id) {}
    fn enter(&self, _: &Id) {}
    fn exit(&self, _: &Id) {}
}

/// Call once. The module has its own copy of `tracing`, so no other library is affected.
pub fn collect() {
    tracing::subscriber::set_global_default(Collector).expect("nothing else here sets one");
}

/// Gives those that are kept. Fails if Python's filters make one an error.
pub fn give(py: Python<'_>) -> PyResult<()> {
    if !HAS_ANY.load(Relaxed) {
        return Ok(());
    }
    HAS_ANY.store(false, Relaxed);
    let kept = KEPT.lock().as_mut().map(std::mem::take);
    warn_of(py, kept.unwrap_or_default())
}

fn warn_of(py: Python<'_>, messages: Vec<String>) -> PyResult<()> {
    let category = py.get_type::<PyRuntimeWarning>();
    messages.into_iter().try_for_each(|text| PyErr::warn(py, &category, &CString::new(text)?, 1))
}

/// Gives the last ones. Any later go to standard error.
#[pyfunction]
pub fn stop_collecting_warnings(py: Python<'_>) -> PyResult<()> {
    let kept = if is_forked() { None } else { KEPT.lock().take() };
    warn_of(py, kept.unwrap_or_default())
}
