//! To and from the matrices of files.

use std::path::Path;

use super::{Array, Inexact};
use crate::io::{self, HostMatrix};
use crate::{Error, Result, Runtime};

/// # Files
/// The [`io`] module has an example.
impl<T: Inexact> Array<T> {
    /// From any file that [`io::read`] reads, as by [`from_host`](Self::from_host).
    #[track_caller]
    pub fn from_file(runtime: &Runtime, path: impl AsRef<Path>) -> Result<Self> {
        Self::from_host(runtime, &io::read(path)?)
    }

    /// A dense, column-major copy of `matrix`, with one axis if that [is a
    /// vector](HostMatrix::is_vector). Fails if it does not fit in memory, or if its values are
    /// complex and `T` is not, or overflow it.
    #[track_caller]
    pub fn from_host(runtime: &Runtime, matrix: &HostMatrix) -> Result<Self> {
        let copy = runtime.zeros_matrix(matrix.rows(), matrix.cols());
        copy.view_mut(|target| matrix.fill_columns(0, target))??;
        Ok(if matrix.is_vector() { Array::from(&copy.column(0)?) } else { Array::from(&copy) })
    }

    /// Waits for the elements of a vector or a matrix, and copies them, for [`io::write`].
    #[track_caller]
    pub fn to_host(&self) -> Result<HostMatrix> {
        match *self.check()?.shape() {
            [_] => Ok(HostMatrix::from_vector(self.to_vec()?)),
            [rows, cols] => Ok(HostMatrix::from_dense(rows, cols, self.t().to_vec()?)?),
            ref shape => Err(Error::Invalid(format!(
                "an array of shape {shape:?} is neither a vector nor a matrix; reshape it"
            ))),
        }
    }
}
