//! Sparse matrices and their solvers. Python has checked the shapes, and made the types agree.

mod inverse;
mod matrix;
mod operand;
mod solvers;

use std::any::Any;
use std::sync::Arc;

pub use inverse::Inverse;
pub use matrix::SparseMatrix;
use pyo3::exceptions::PyTypeError;
use pyo3::prelude::*;
use quadriga::array::erased::Type;
pub use solvers::{krylov, lanczos};

use crate::inexact::exception;
use crate::process::ForkSafe;
use crate::waiting::wait_elsewhere;

/// A value that is generic over the element type that `ty` names.
struct Erased {
    ty: Type,
    value: ForkSafe<Arc<dyn Any + Send + Sync>>,
}

impl Erased {
    fn new(ty: Type, value: impl Any + Send + Sync) -> Erased {
        Erased { ty, value: ForkSafe::new(Arc::new(value)) }
    }

    fn get<V: Any>(&self) -> PyResult<&V> {
        let value = self.value.get()?.downcast_ref();
        value.ok_or_else(|| PyTypeError::new_err("the operands have different dtypes"))
    }
}

/// Runs set-up on the host, which never waits for the runtime and so would not notice Ctrl-C.
fn set_up(
    py: Python<'_>,
    work: Box<dyn FnOnce() -> quadriga::Result<Erased> + Send>,
) -> PyResult<Erased> {
    wait_elsewhere(py, work)?.map_err(exception)
}
