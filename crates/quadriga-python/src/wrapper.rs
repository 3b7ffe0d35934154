//! The base class of `quadriga.ndarray`, with the operators that make up most formulas.
//!
//! A formula starts only when its last operator has run, so these keep out of the interpreter when
//! no type changes. Any other operand goes to the subclass's `_operate`, which has NumPy's rules.

use pyo3::exceptions::PyTypeError;
use pyo3::intern;
use pyo3::prelude::*;
use pyo3::types::{PyDict, PyFloat, PyInt, PyTuple};
use quadriga::array::erased::{AnyArray, Argument, Binary, Type, Unary};

use crate::array::Array;
use crate::types::Dtype;
use crate::waiting::submit;

/// An array as users see it.
#[pyclass(frozen, subclass, module = "quadriga._native")]
pub struct Wrapper {
    #[pyo3(get, name = "_array")]
    array: Py<Array>,
    /// With no axes it stands for a NumPy scalar, which `+=` replaces rather than changes.
    #[pyo3(get, name = "_is_result")]
    is_result: bool,
}

type Object<'py> = Bound<'py, PyAny>;
type Outcome<'py> = PyResult<Object<'py>>;

/// On which side of its operator an array stands.
#[derive(Clone, Copy, PartialEq)]
enum Side {
    Left,
    Right,
}

#[pymethods]
impl Wrapper {
    /// Takes an `Array`, and whether that is a result. Users have neither.
    #[new]
    #[pyo3(signature = (*arguments, **_options), text_signature = None)]
    fn new(arguments: &Bound<'_, PyTuple>, _options: Option<&Bound<'_, PyDict>>) -> PyResult<Self> {
        let advice = "make arrays with quadriga.asarray, zeros, empty and the like";
        let (array, is_result) = arguments.extract().map_err(|_| PyTypeError::new_err(advice))?;
        Ok(Wrapper { array, is_result })
    }

    #[getter]
    fn _dtype<'py>(&self, py: Python<'py>) -> Outcome<'py> {
        Dtype(self.values()?.ty()).to_numpy(py)
    }

    fn __add__<'py>(this: &Bound<'py, Self>, other: &Object<'py>) -> Outcome<'py> {
        arithmetic(this, Side::Left, other, Binary::Add, "add")
    }

    fn __radd__<'py>(this: &Bound<'py, Self>, other: &Object<'py>) -> Outcome<'py> {
        arithmetic(this, Side::Right, other, Binary::Add, "add")
    }

    fn __sub__<'py>(this: &Bound<'py, Self>, other: &Object<'py>) -> Outcome<'py> {
        arithmetic(this, Side::Left, other, Binary::Sub, "subtract")
    }

    fn __rsub__<'py>(this: &Bound<'py, Self>, other: &Object<'py>) -> Outcome<'py> {
        arithmetic(this, Side::Right, other, Binary::Sub, "subtract")
    }

    fn __mul__<'py>(this: &Bound<'py, Self>, other: &Object<'py>) -> Outcome<'py> {
        arithmetic(this, Side::Left, other, Binary::Mul, "multiply")
    }

    fn __rmul__<'py>(this: &Bound<'py, Self>, other: &Object<'py>) -> Outcome<'py> {
        arithmetic(this, Side::Right, other, Binary::Mul, "multiply")
    }

    fn __truediv__<'py>(this: &Bound<'py, Self>, other: &Object<'py>) -> Outcome<'py> {
        arithmetic(this, Side::Left, other, Binary::Div, "divide")
    }

    fn __rtruediv__<'py>(this: &Bound<'py, Self>, other: &Object<'py>) -> Outcome<'py> {
        arithmetic(this, Side::Right, other, Binary::Div, "divide")
    }

    fn __neg__<'py>(this: &Bound<'py, Self>) -> Outcome<'py> {
        let array = this.get().values()?;
        match is_inexact(array.ty()) {
            true => result_of(this, array, &|| array.unary(Unary::Neg)),
            false => this.call_method1(intern!(this.py(), "_operate"), ("negative", this)),
        }
    }
}

impl Wrapper {
    fn values(&self) -> PyResult<&AnyArray> {
        self.array.get().get()
    }
}

fn is_inexact(ty: Type) -> bool {
    ty.is_float() || ty.is_complex()
}

/// `name` is NumPy's for `op`.
fn arithmetic<'py>(
    this: &Bound<'py, Wrapper>,
    side: Side,
    other: &Object<'py>,
    op: Binary,
    name: &str,
) -> Outcome<'py> {
    let array = this.get().values()?;
    let Some(operand) = operand_of_type(other, array.ty())? else {
        let [left, right] = side.arrange(this.as_any(), other);
        return this.call_method1(intern!(this.py(), "_operate"), (name, left, right));
    };
    let [left, right] = side.arrange(Argument::Array(array), operand);
    result_of(this, array, &|| AnyArray::binary(op, left, right))
}

/// `given`, if `ty` is inexact and NumPy would compute with both in that type.
fn operand_of_type<'a>(given: &'a Object<'_>, ty: Type) -> PyResult<Option<Argument<'a>>> {
    if !is_inexact(ty) {
        Ok(None)
    } else if given.is_exact_instance_of::<PyFloat>() || given.is_exact_instance_of::<PyInt>() {
        Ok(Some(Argument::Scalar(Dtype(ty).literal(given)?)))
    } else {
        let array = given.cast::<Wrapper>().ok().map(|it| it.get().values()).transpose()?;
        Ok(array.filter(|array| array.ty() == ty).map(Argument::Array))
    }
}

/// What `make` derives from `array`, in the class of `like`.
fn result_of<'py>(
    like: &Bound<'py, Wrapper>,
    array: &AnyArray,
    make: &dyn Fn() -> AnyArray,
) -> Outcome<'py> {
    let result = Array::new(submit(like.py(), array.runtime(), make)?)?;
    like.get_type().call1((result, true))
}

impl Side {
    fn arrange<T>(self, ours: T, other: T) -> [T; 2] {
        if self == Side::Left { [ours, other] } else { [other, ours] }
    }
}
