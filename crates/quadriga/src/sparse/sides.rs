//! Arguments that are one vector, or several as the columns of a matrix.

use crate::array::Inexact;
use crate::{Array, Error, Result};

/// How many vectors of `len` elements an array is. Fails if it has another shape.
pub(super) fn count<T: Inexact>(name: &str, array: &Array<T>, len: usize) -> Result<usize> {
    match *array.check()?.shape() {
        [rows] if rows == len => Ok(1),
        [rows, cols] if rows == len => Ok(cols),
        ref shape => Err(Error::Invalid(format!(
            "{name} has shape {shape:?}; it must be a vector or a matrix of {len} rows"
        ))),
    }
}

/// Waits for the vectors, and gives them one after another.
pub(super) fn read<T: Inexact>(name: &str, array: &Array<T>, len: usize) -> Result<Vec<T>> {
    count(name, array, len)?;
    array.t().to_vec()
}
