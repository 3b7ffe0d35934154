//! Arrays as the runtime's handles and as operands of tasks, and the reverse.

use quadriga_runtime::erased::Handle;

use super::erased::AnyArray;
use super::{Array, Number};
use crate::task::{Read, ReadWrite, Write};
use crate::{Matrix, Result, Vector};

/// # Tasks and handles
/// These evaluate the array, and share its values: a task that writes them comes after every
/// expression that was written before it was submitted. Once an array is shared, its handle's
/// shape is fixed: ask for [`as_vector`](Self::as_vector) or [`as_matrix`](Self::as_matrix) first.
impl<T: Number> Array<T> {
    /// An operand that a task reads, as the elements in row-major order. If they do not lie so, it
    /// is a copy that is taken now.
    #[track_caller]
    pub fn read(&self) -> Result<Read<Vector<T>>> {
        let (handle, area) = match self.erased.export_adjacent(false) {
            Err(_) => self.erased.copy().export_adjacent(false)?,
            Ok(exported) => exported,
        };
        // SAFETY: numbers are stored as themselves.
        Ok(unsafe { handle.read(area) })
    }

    /// An operand that a task overwrites. The elements must be adjacent and in row-major order.
    #[track_caller]
    pub fn write(&self) -> Result<Write<Vector<T>>> {
        let (handle, area) = self.erased.export_adjacent(false)?;
        // SAFETY: numbers are stored as themselves.
        Ok(unsafe { handle.write(area) })
    }

    /// An operand that a task updates. The elements must be adjacent and in row-major order.
    #[track_caller]
    pub fn read_write(&self) -> Result<ReadWrite<Vector<T>>> {
        let (handle, area) = self.erased.export_adjacent(false)?;
        // SAFETY: numbers are stored as themselves.
        Ok(unsafe { handle.read_write(area) })
    }

    /// A handle to the elements, which must be adjacent and in row-major order.
    #[track_caller]
    pub fn as_vector(&self) -> Result<Vector<T>> {
        let (handle, (rows, cols)) = self.erased.export_adjacent(true)?;
        // SAFETY: numbers are stored as themselves.
        Ok(unsafe { handle.vector(rows, cols.start) })
    }

    /// A handle with the same rows and columns. Handles are column-major, so the array must be: the
    /// transpose of a new array is, and so is [`column_major`](Self::column_major) of any.
    #[track_caller]
    pub fn as_matrix(&self) -> Result<Matrix<T>> {
        let (handle, area) = self.erased.export_matrix()?;
        // SAFETY: numbers are stored as themselves.
        Ok(unsafe { handle.matrix(area) })
    }
}

impl<T: Number> From<&Vector<T>> for Array<T> {
    /// An array of one axis that aliases the handle.
    #[track_caller]
    fn from(vector: &Vector<T>) -> Self {
        Array::over(AnyArray::over_handle(Handle::behind_vector(vector), T::TYPE, false))
    }
}

impl<T: Number> From<&Matrix<T>> for Array<T> {
    /// An array with the same rows and columns that aliases the handle.
    #[track_caller]
    fn from(matrix: &Matrix<T>) -> Self {
        Array::over(AnyArray::over_handle(Handle::behind_matrix(matrix), T::TYPE, true))
    }
}
