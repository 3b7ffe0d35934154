//! What Python may give a solver as its matrix or its preconditioner.

use std::sync::Arc;

use pyo3::prelude::*;
use quadriga::array::Inexact;
use quadriga::sparse::{Operator, operator};

use super::{Inverse, SparseMatrix};
use crate::array::Array;

pub type Shared<T> = Arc<dyn Operator<T> + Send + Sync>;

/// `operand` is a native matrix, inverse or array, or else a function from one array to another.
pub fn as_operator<T: Inexact>(operand: &Bound<'_, PyAny>, order: usize) -> PyResult<Shared<T>> {
    if let Ok(matrix) = operand.cast::<SparseMatrix>() {
        return Ok(Arc::new(matrix.get().typed::<T>()?));
    }
    if let Ok(inverse) = operand.cast::<Inverse>() {
        return inverse.get().operator();
    }
    if let Ok(dense) = operand.cast::<Array>() {
        return Ok(Arc::new(dense.get().typed::<T>()?));
    }
    let function = operand.clone().unbind();
    Ok(Arc::new(operator(order, move |x: &quadriga::Array<T>, y| {
        let image = Python::attach(|py| {
            let image = function.bind(py).call1((Array::of(x.alias())?,))?;
            image.cast::<Array>()?.get().typed::<T>()
        });
        y.assign(image.map_err(quadriga::Error::other)?)
    })))
}
