//! Element types, and single values of them, as Python passes them.

use pyo3::IntoPyObjectExt;
use pyo3::exceptions::{PyOverflowError, PyTypeError};
use pyo3::prelude::*;
use pyo3::sync::PyOnceLock;
use pyo3::types::PyComplex;
use quadriga::array::erased::{Literal, Type};
use quadriga::{C32, C64};

/// A type, which Python knows by its code: its index in [`Type::ALL`].
#[derive(Clone, Copy)]
pub struct Dtype(pub Type);

impl FromPyObject<'_, '_> for Dtype {
    type Error = PyErr;

    fn extract(code: Borrowed<'_, '_, PyAny>) -> PyResult<Dtype> {
        let ty = Type::ALL.get(code.extract::<usize>()?);
        ty.map(|&ty| Dtype(ty)).ok_or_else(|| PyTypeError::new_err("no type has this code"))
    }
}

impl Dtype {
    pub fn code(self) -> usize {
        Type::ALL.iter().position(|&ty| ty == self.0).expect("every type is listed")
    }

    /// NumPy's `dtype`.
    pub fn to_numpy(self, py: Python<'_>) -> PyResult<Bound<'_, PyAny>> {
        static DTYPES: PyOnceLock<Vec<Py<PyAny>>> = PyOnceLock::new();
        let list = || py.import("quadriga._dtypes")?.getattr("DTYPES")?.extract();
        Ok(DTYPES.get_or_try_init(py, list)?[self.code()].bind(py).clone())
    }

    /// A Python number as this type. An integer that does not fit is an error, as in NumPy.
    pub fn literal(self, number: &Bound<'_, PyAny>) -> PyResult<Literal> {
        let complex = || match number.cast::<PyComplex>() {
            Ok(z) => Ok(C64::new(z.real(), z.imag())),
            Err(_) => number.extract::<f64>().map(C64::from),
        };
        let out_of_bounds =
            |error: PyErr| match error.is_instance_of::<PyOverflowError>(number.py()) {
                true => {
                    let kind = if self.0.is_signed_integer() { "int" } else { "uint" };
                    let bits = 8 * self.0.size();
                    PyOverflowError::new_err(format!(
                        "Python integer {number} out of bounds for {kind}{bits}"
                    ))
                }
                false => error,
            };
        match self.0 {
            Type::Bool => number.is_truthy().map(Literal::Bool),
            Type::U8 => number.extract().map(Literal::U8).map_err(out_of_bounds),
            Type::I32 => number.extract().map(Literal::I32).map_err(out_of_bounds),
            Type::U32 => number.extract().map(Literal::U32).map_err(out_of_bounds),
            Type::I64 => number.extract().map(Literal::I64).map_err(out_of_bounds),
            Type::U64 => number.extract().map(Literal::U64).map_err(out_of_bounds),
            Type::F32 | Type::F64 => number.extract().map(|x| Literal::number(self.0, x)),
            Type::C32 => complex().map(|z| Literal::C32(C32::new(z.re as f32, z.im as f32))),
            Type::C64 => complex().map(Literal::C64),
        }
    }
}

/// `value` as a Python number.
pub fn number(py: Python<'_>, value: Literal) -> PyResult<Bound<'_, PyAny>> {
    match value {
        Literal::Bool(x) => x.into_bound_py_any(py),
        Literal::U8(x) => x.into_bound_py_any(py),
        Literal::I32(x) => x.into_bound_py_any(py),
        Literal::U32(x) => x.into_bound_py_any(py),
        Literal::I64(x) => x.into_bound_py_any(py),
        Literal::U64(x) => x.into_bound_py_any(py),
        Literal::F32(x) => x.into_bound_py_any(py),
        Literal::F64(x) => x.into_bound_py_any(py),
        Literal::C32(z) => Ok(PyComplex::from_doubles(py, z.re.into(), z.im.into()).into_any()),
        Literal::C64(z) => Ok(PyComplex::from_doubles(py, z.re, z.im).into_any()),
    }
}
