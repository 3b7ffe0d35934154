//! To and from the matrices of the `faer` crate.

use faer::{Mat, MatRef};

use super::{Array, Inexact};
use crate::{Error, Result, Runtime};

/// # With the feature `faer`
impl<T: Inexact> Array<T> {
    /// A copy of `matrix`, which stays column-major.
    #[track_caller]
    pub fn from_faer(runtime: &Runtime, matrix: MatRef<'_, T>) -> Self {
        let mut values = Vec::with_capacity(matrix.nrows() * matrix.ncols());
        matrix.col_iter().for_each(|column| values.extend(column.iter()));
        Array::from_shape_vec(runtime, [matrix.ncols(), matrix.nrows()], values).t()
    }

    /// Waits for the elements of a matrix, and copies them.
    #[track_caller]
    pub fn to_faer(&self) -> Result<Mat<T>> {
        let &[rows, cols] = self.check()?.shape() else {
            return Err(Error::Invalid(format!(
                "an array of shape {:?} is not a matrix",
                self.shape()
            )));
        };
        self.t().view(|values| Mat::from_fn(rows, cols, |row, col| values[row + col * rows]))
    }
}
