//! The matrix behind `csr_array`.

use pyo3::buffer::PyUntypedBuffer;
use pyo3::prelude::*;
use pyo3::types::PyBytes;
use quadriga::array::Inexact;
use quadriga::array::erased::AnyArray;
use quadriga::sparse;

use super::{Erased, set_up};
use crate::array::Array;
use crate::exchange::to_vec;
use crate::inexact::{compute, with_inexact};
use crate::process::runtime;
use crate::types::Dtype;

#[pyclass(frozen, module = "quadriga._native")]
pub struct SparseMatrix(pub(super) Erased);

impl SparseMatrix {
    pub(super) fn typed<T: Inexact>(&self) -> PyResult<sparse::SparseMatrix<T>> {
        self.0.get().cloned()
    }
}

#[pymethods]
impl SparseMatrix {
    /// `rows` are offsets as `uintp` if it `is_compressed`, and otherwise, like `cols`, indices as
    /// `uint32`.
    #[new]
    fn new(
        py: Python<'_>,
        dtype: Dtype,
        shape: (usize, usize),
        arrays: [Bound<'_, PyAny>; 3],
        is_compressed: bool,
    ) -> PyResult<Self> {
        let Dtype(ty) = dtype;
        let [rows, cols, values] = arrays.each_ref().map(PyUntypedBuffer::get);
        let (runtime, cols) = (runtime(py)?, to_vec::<u32>(py, &cols?)?);
        let (offsets, rows): (Vec<usize>, Vec<u32>) = match is_compressed {
            true => (to_vec(py, &rows?)?, vec![]),
            false => (vec![], to_vec(py, &rows?)?),
        };
        with_inexact!(ty, T => {
            let values = to_vec::<T>(py, &values?)?;
            set_up(py, Box::new(move || {
                let made = match is_compressed {
                    true => sparse::SparseMatrix::from_csr(runtime, shape, offsets, cols, values),
                    false => sparse::SparseMatrix::from_coordinates(runtime, shape, &rows, &cols, &values),
                };
                Ok(Erased::new(ty, made?))
            }))
        })
        .map(SparseMatrix)
    }

    #[getter]
    fn entries(&self) -> PyResult<usize> {
        Ok(with_inexact!(self.0.ty, T => self.typed::<T>()?.entries()))
    }

    /// A copy of its offsets (0), columns (1) or values (2).
    fn part<'py>(&self, py: Python<'py>, index: usize) -> PyResult<Bound<'py, PyBytes>> {
        use bytemuck::cast_slice as bytes;
        with_inexact!(self.0.ty, T => {
            let (offsets, cols, values) = self.0.get::<sparse::SparseMatrix<T>>()?.as_csr();
            let part: &[u8] = [bytes(offsets), bytes(cols), bytes(values)][index];
            PyBytes::new_with(py, part.len(), |copy| {
                copy.copy_from_slice(part);
                Ok(())
            })
        })
    }

    fn transposed(&self, py: Python<'_>) -> PyResult<Self> {
        let ty = self.0.ty;
        with_inexact!(ty, T => {
            let a = self.typed::<T>()?;
            set_up(py, Box::new(move || Ok(Erased::new(ty, a.t()?)))).map(SparseMatrix)
        })
    }

    fn times_sparse(&self, py: Python<'_>, other: &Self) -> PyResult<Self> {
        let ty = self.0.ty;
        with_inexact!(ty, T => {
            let (a, b) = (self.typed::<T>()?, other.typed::<T>()?);
            set_up(py, Box::new(move || Ok(Erased::new(ty, a.matmul_sparse(&b)?)))).map(SparseMatrix)
        })
    }

    fn times(&self, py: Python<'_>, x: &Array) -> PyResult<Array> {
        Array::new(with_inexact!(self.0.ty, T => {
            let (a, x) = (self.typed::<T>()?, x.typed::<T>()?);
            compute(py, &|| a.dot(&x).map(AnyArray::of_typed))?
        }))
    }
}
