//! Operations on each element. Each converts its operands to one type, which the caller chooses.

use std::collections::HashMap;

use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use quadriga::array::erased::{AnyArray, Argument, Binary, Function, OwnedArgument, Type, Unary};

use crate::array::Array;
use crate::process::runtime;
use crate::types::Dtype;
use crate::waiting::submit;

fn all_unary() -> impl Iterator<Item = Unary> {
    Unary::ALGEBRAIC.into_iter().chain(Function::ALL.iter().copied().map(Unary::Function))
}

fn unknown() -> PyErr {
    PyValueError::new_err("no operation has this number")
}

pub fn binary_numbered(op: usize) -> PyResult<Binary> {
    Binary::ALL.get(op).copied().ok_or_else(unknown)
}

/// By the name of each operation: its number, and the codes of the types that it takes.
#[pyfunction]
pub fn operations() -> HashMap<String, (usize, Vec<usize>)> {
    let codes = |accepts: &dyn Fn(Type) -> bool| -> Vec<usize> {
        Type::ALL.into_iter().filter(|&ty| accepts(ty)).map(|ty| Dtype(ty).code()).collect()
    };
    let unary = all_unary().enumerate().map(|(number, op)| {
        let name = if let Unary::Function(f) = op { format!("{f:?}") } else { format!("{op:?}") };
        (name, (number, codes(&|ty| op.accepts(ty))))
    });
    let binary = (Binary::ALL.into_iter().enumerate())
        .map(|(number, op)| (format!("{op:?}"), (number, codes(&|ty| op.accepts(ty)))));
    unary.chain(binary).collect()
}

/// An array or a Python number.
struct Operand(OwnedArgument);

impl Operand {
    fn new(given: &Bound<'_, PyAny>, dtype: Dtype) -> PyResult<Operand> {
        Ok(Operand(match given.cast_exact::<Array>() {
            Ok(array) => OwnedArgument::Array(array.get().converted(given.py(), dtype)?),
            Err(_) => OwnedArgument::Scalar(dtype.literal(given)?),
        }))
    }

    fn argument(&self) -> Argument<'_> {
        match &self.0 {
            OwnedArgument::Array(array) => Argument::Array(array),
            OwnedArgument::Scalar(value) => Argument::Scalar(*value),
        }
    }

    fn into_array(self, py: Python<'_>) -> PyResult<AnyArray> {
        Ok(match self.0 {
            OwnedArgument::Array(array) => array,
            OwnedArgument::Scalar(value) => AnyArray::full(runtime(py)?, &[], value),
        })
    }
}

/// The operation with this number, of each element.
#[pyfunction]
pub fn unary(op: usize, x: &Bound<'_, PyAny>, dtype: Dtype) -> PyResult<Array> {
    let (py, op) = (x.py(), all_unary().nth(op).ok_or_else(unknown)?);
    let x = Operand::new(x, dtype)?.into_array(py)?;
    Array::new(submit(py, x.runtime(), || x.unary(op))?)
}

/// The operation with this number, of each pair of elements.
#[pyfunction]
pub fn binary(
    op: usize,
    a: &Bound<'_, PyAny>,
    b: &Bound<'_, PyAny>,
    dtype: Dtype,
) -> PyResult<Array> {
    let (py, op) = (a.py(), binary_numbered(op)?);
    let (mut a, b) = (Operand::new(a, dtype)?, Operand::new(b, dtype)?);
    if matches!((&a.0, &b.0), (OwnedArgument::Scalar(_), OwnedArgument::Scalar(_))) {
        a = Operand(OwnedArgument::Array(a.into_array(py)?));
    }
    Array::new(submit(py, runtime(py)?, || AnyArray::binary(op, a.argument(), b.argument()))?)
}

/// `a` where `condition` is not zero, and `b` elsewhere.
#[pyfunction]
pub fn select(
    condition: &Array,
    a: &Bound<'_, PyAny>,
    b: &Bound<'_, PyAny>,
    dtype: Dtype,
) -> PyResult<Array> {
    let py = a.py();
    let condition = condition.converted(py, Dtype(Type::Bool))?;
    let (a, b) = (Operand::new(a, dtype)?, Operand::new(b, dtype)?);
    Array::new(submit(py, condition.runtime(), || condition.select(a.argument(), b.argument()))?)
}
