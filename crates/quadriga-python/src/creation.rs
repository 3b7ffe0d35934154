//! New arrays.

use pyo3::buffer::PyUntypedBuffer;
use pyo3::prelude::*;
use quadriga::array::erased::{AnyArray, Literal, Type};
use quadriga::{C32, C64};

use crate::array::Array;
use crate::exchange::to_vec;
use crate::process::runtime;
use crate::types::Dtype;

/// A copy of the elements that lie in C order in `data`.
#[pyfunction]
pub fn from_buffer(data: &Bound<'_, PyAny>, shape: Vec<usize>, dtype: Dtype) -> PyResult<Array> {
    let (py, buffer) = (data.py(), PyUntypedBuffer::get(data)?);
    let runtime = runtime(py)?;
    macro_rules! copy_of {
        ($type:ty) => {
            AnyArray::from_vec(runtime, &shape, to_vec::<$type>(py, &buffer)?)
        };
    }
    Array::new(match dtype.0 {
        // NumPy takes any byte but 0 for true.
        Type::Bool => copy_of!(u8).cast(Type::Bool),
        Type::U8 => copy_of!(u8),
        Type::I32 => copy_of!(i32),
        Type::U32 => copy_of!(u32),
        Type::I64 => copy_of!(i64),
        Type::U64 => copy_of!(u64),
        Type::F32 => copy_of!(f32),
        Type::F64 => copy_of!(f64),
        Type::C32 => copy_of!(C32),
        Type::C64 => copy_of!(C64),
    })
}

/// An array with one value everywhere.
#[pyfunction]
pub fn full(shape: Vec<usize>, value: &Bound<'_, PyAny>, dtype: Dtype) -> PyResult<Array> {
    Array::new(AnyArray::full(runtime(value.py())?, &shape, dtype.literal(value)?))
}

/// The integers from 0 to below `count`.
#[pyfunction]
pub fn positions(py: Python<'_>, count: i64) -> PyResult<Array> {
    Array::new(AnyArray::arange(runtime(py)?, [0, count, 1].map(Literal::I64)))
}

/// Floats that are uniform in [0, 1), or else normal.
#[pyfunction]
pub fn random_floats(
    py: Python<'_>,
    shape: Vec<usize>,
    dtype: Dtype,
    seed: u64,
    is_normal: bool,
) -> PyResult<Array> {
    Array::new(AnyArray::random(runtime(py)?, dtype.0, &shape, seed, is_normal))
}

/// Unsigned 64-bit integers from 0 to below `count`.
#[pyfunction]
pub fn random_integers(
    py: Python<'_>,
    shape: Vec<usize>,
    count: u64,
    seed: u64,
) -> PyResult<Array> {
    let ends = [0, count].map(Literal::U64);
    Array::new(AnyArray::random_integers(runtime(py)?, &shape, ends, seed))
}
