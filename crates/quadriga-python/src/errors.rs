//! The library's errors as Python's exceptions.

use pyo3::PyErr;
use pyo3::exceptions::{PyMemoryError, PyRuntimeError, PyValueError};
use quadriga::Error;

/// `message` without the line of Rust that it ends with, which is none of the user's.
pub fn without_location(message: &str) -> &str {
    match message.rsplit_once(" (at ") {
        Some((problem, place)) if place.contains(".rs:") => problem,
        _ => message,
    }
}

pub fn exception(error: Error) -> PyErr {
    match error {
        Error::Invalid(problem) => PyValueError::new_err(without_location(&problem).to_owned()),
        Error::Setting { .. } => PyValueError::new_err(error.to_string()),
        Error::OutOfMemory { .. } | Error::DoesNotFit { .. } => {
            PyMemoryError::new_err(error.to_string())
        }
        Error::TaskFailed { task, cause, .. } => {
            let message = format!("task {task:?} failed: {cause}");
            // A task's cause is only text.
            match cause.contains("of host memory") || cause.contains("out of memory") {
                true => PyMemoryError::new_err(message),
                false => PyRuntimeError::new_err(message),
            }
        }
        _ => PyRuntimeError::new_err(error.to_string()),
    }
}
