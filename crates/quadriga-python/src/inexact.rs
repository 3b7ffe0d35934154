//! What the dense and the sparse solvers share: their four types, and their exceptions.

use pyo3::exceptions::{PyMemoryError, PyValueError};
use pyo3::import_exception;
use pyo3::prelude::*;
use quadriga::sparse::SetupError;
use quadriga::{linalg, sparse};

use crate::{errors, waiting};

import_exception!(numpy.linalg, LinAlgError);

/// Evaluates `$body` with `$T` as the float or complex type that `$ty` names, or returns a
/// `TypeError`.
macro_rules! with_inexact {
    ($ty:expr, $T:ident => $body:expr) => {
        with_inexact!(@arms $ty, $T, $body, F32 f32, F64 f64, C32 quadriga::C32, C64 quadriga::C64)
    };
    (@arms $ty:expr, $T:ident, $body:expr, $($name:ident $type:ty),*) => {
        match $ty {
            $(quadriga::array::erased::Type::$name => {
                type $T = $type;
                $body
            })*
            _ => return Err(pyo3::exceptions::PyTypeError::new_err("it needs an inexact dtype")),
        }
    };
}
pub(crate) use with_inexact;

/// Like [`errors::exception`], for the solvers' errors and for what their callbacks raise.
pub fn exception(error: quadriga::Error) -> PyErr {
    if let Some(raised) = error.downcast_ref::<PyErr>() {
        return Python::attach(|py| raised.clone_ref(py));
    }
    let message = error.to_string();
    match (error.downcast_ref::<sparse::Error>(), error.downcast_ref::<linalg::Error>()) {
        (Some(sparse::Error::Setup(SetupError::Invalid(_))), _) => PyValueError::new_err(message),
        (Some(sparse::Error::Setup(SetupError::TooLarge(_))), _) => PyMemoryError::new_err(message),
        (Some(sparse::Error::Setup(_)), _) | (_, Some(_)) => LinAlgError::new_err(message),
        _ => errors::exception(error),
    }
}

/// Runs `work` without the GIL. It is compiled once for each result, not for each caller and type.
pub fn compute<R: Send>(
    py: Python<'_>,
    work: &(dyn Fn() -> quadriga::Result<R> + Sync),
) -> PyResult<R> {
    waiting::wait(py, work)?.map_err(exception)
}
