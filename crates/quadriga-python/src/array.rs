//! The array that `quadriga.ndarray` wraps.

use std::sync::{Arc, OnceLock, Weak};

use pyo3::buffer::PyUntypedBuffer;
use pyo3::exceptions::{PyIndexError, PyTypeError, PyValueError};
use pyo3::prelude::*;
use pyo3::types::PyTuple;
use quadriga::Error;
use quadriga::array::Entry;
use quadriga::array::erased::{AnyArray, Combine, Fold, OwnedArgument};

use crate::elementwise::binary_numbered;
use crate::errors::{exception, without_location};
use crate::process::ForkSafe;
use crate::types::{Dtype, number};
use crate::waiting::{submit, wait};
use crate::{exchange, indexing};

/// An array of any type, which holds no error.
#[pyclass(frozen, module = "quadriga._native")]
pub struct Array {
    array: ForkSafe<AnyArray>,
    /// Made when first shared, which most results never are.
    family: OnceLock<Arc<Family>>,
    is_read_only: bool,
}

/// What an array and its views share.
#[derive(Default)]
struct Family {
    /// The arrays whose real or imaginary parts these are a copy of. NumPy's would be views, so a
    /// write is refused while it could be expected to show there.
    whole: Weak<Family>,
}

impl Array {
    /// Raises the error that `array` holds, if any.
    pub fn new(array: AnyArray) -> PyResult<Array> {
        array.check().map_err(exception)?;
        Ok(Array::alone(ForkSafe::new(array)))
    }

    fn alone(array: ForkSafe<AnyArray>) -> Array {
        Array { array, family: OnceLock::new(), is_read_only: false }
    }

    fn family(&self) -> &Arc<Family> {
        self.family.get_or_init(Arc::default)
    }

    pub fn of<T>(array: quadriga::Array<T>) -> PyResult<Array> {
        Array::new(AnyArray::of_typed(array))
    }

    pub fn get(&self) -> PyResult<&AnyArray> {
        self.array.get()
    }

    pub fn typed<T: Entry>(&self) -> PyResult<quadriga::Array<T>> {
        self.get()?.typed().ok_or_else(|| PyTypeError::new_err("the arrays' types differ"))
    }

    /// Itself if it has this type, and otherwise a copy that has.
    pub fn converted(&self, py: Python<'_>, Dtype(ty): Dtype) -> PyResult<AnyArray> {
        let array = self.get()?;
        match array.ty() == ty {
            true => Ok(array.clone()),
            false => submit(py, array.runtime(), || array.cast(ty)),
        }
    }

    fn view(&self, view: AnyArray) -> PyResult<Array> {
        view.check().map_err(exception)?;
        Ok(Array { array: ForkSafe::new(view), family: self.family().clone().into(), ..*self })
    }

    pub fn check_writable(&self) -> PyResult<()> {
        if self.is_read_only {
            return Err(PyValueError::new_err(
                "assignment destination is read-only, as broadcast views and diagonals are; write \
                 to a copy, or to the array that it shows",
            ));
        }
        match self.family.get().map_or(0, |family| family.whole.strong_count()) {
            0 => Ok(()),
            _ => Err(PyValueError::new_err(
                "the real or imaginary part of an array is not a view of it, and cannot be \
                 written; write to part.copy(), or assign the whole array",
            )),
        }
    }

    fn derive(&self, py: Python<'_>, make: &dyn Fn(&AnyArray) -> AnyArray) -> PyResult<Array> {
        let array = self.get()?;
        Array::new(submit(py, array.runtime(), || make(array))?)
    }

    fn write(&self, py: Python<'_>, work: &dyn Fn(&AnyArray) -> Result<(), Error>) -> PyResult<()> {
        let array = self.get()?;
        self.check_writable()?;
        submit(py, array.runtime(), || work(array))?.map_err(exception)
    }
}

fn combination(name: &str) -> PyResult<Combine> {
    match name {
        "sum" => Ok(Combine::Sum),
        "prod" => Ok(Combine::Product),
        "min" => Ok(Combine::Min),
        "max" => Ok(Combine::Max),
        _ => Err(PyValueError::new_err(format!("no reduction is called {name:?}"))),
    }
}

#[pymethods]
impl Array {
    #[getter]
    fn shape<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyTuple>> {
        PyTuple::new(py, self.get()?.shape())
    }

    #[getter]
    fn ndim(&self) -> PyResult<usize> {
        Ok(self.get()?.shape().len())
    }

    #[getter]
    fn size(&self) -> PyResult<usize> {
        Ok(self.get()?.size())
    }

    #[getter]
    fn code(&self) -> PyResult<usize> {
        Ok(Dtype(self.get()?.ty()).code())
    }

    #[getter]
    fn is_contiguous(&self) -> PyResult<bool> {
        Ok(self.get()?.is_contiguous())
    }

    /// The view that `key` names. `None` if some of it is not a basic index.
    fn index(&self, key: &Bound<'_, PyTuple>) -> PyResult<Option<Array>> {
        let array = self.get()?;
        let slices = indexing::slices(key, array.shape())?;
        slices.map(|slices| self.view(array.slice(&slices))).transpose()
    }

    fn permuted(&self, order: Vec<isize>) -> PyResult<Array> {
        self.view(self.get()?.permuted(&order))
    }

    fn transposed(&self) -> PyResult<Array> {
        self.view(self.get()?.transposed())
    }

    fn broadcast(&self, shape: Vec<usize>) -> PyResult<Array> {
        self.view(self.get()?.broadcast(&shape))
    }

    fn diagonal(&self, offset: isize) -> PyResult<Array> {
        self.view(self.get()?.diagonal(offset))
    }

    fn reshape(&self, py: Python<'_>, lengths: Vec<isize>) -> PyResult<Array> {
        let array = self.get()?;
        let reshaped = submit(py, array.runtime(), || array.reshape(&lengths))?;
        if reshaped.shares_base(array) { self.view(reshaped) } else { Array::new(reshaped) }
    }

    /// A view of it that cannot be written, nor can its own views.
    fn read_only(&self) -> PyResult<Array> {
        Ok(Array { is_read_only: true, ..self.view(self.get()?.clone())? })
    }

    /// Itself, as the real or imaginary part of `whole`.
    fn as_part_of(&self, whole: &Array) -> PyResult<Array> {
        let family = Arc::new(Family { whole: Arc::downgrade(whole.family()) }).into();
        Ok(Array { array: ForkSafe::new(self.get()?.clone()), family, ..*self })
    }

    /// A copy, even if it has this type.
    fn cast(&self, py: Python<'_>, dtype: Dtype) -> PyResult<Array> {
        self.derive(py, &|array| array.cast(dtype.0))
    }

    fn powi(&self, py: Python<'_>, exponent: i32) -> PyResult<Array> {
        self.derive(py, &|array| array.powi(exponent))
    }

    fn reduce(&self, py: Python<'_>, name: &str, axes: Option<Vec<isize>>) -> PyResult<Array> {
        let fold = match name {
            "argmin" => Fold::ArgMin,
            "argmax" => Fold::ArgMax,
            _ => Fold::Combine(combination(name)?),
        };
        self.derive(py, &|array| array.reduce(fold, axes.as_deref()))
    }

    fn norm(&self, py: Python<'_>, axes: Option<Vec<isize>>) -> PyResult<Array> {
        self.derive(py, &|array| array.reduce(Fold::Norm, axes.as_deref()))
    }

    fn scan(&self, py: Python<'_>, name: &str, axis: isize) -> PyResult<Array> {
        let combine = combination(name)?;
        self.derive(py, &|array| array.scan(combine, true, axis))
    }

    fn matmul(&self, py: Python<'_>, other: &Array) -> PyResult<Array> {
        let other = other.get()?;
        self.derive(py, &|array| array.matmul(other))
    }

    /// Waits for the lowest and the highest of `indices`.
    fn take(&self, py: Python<'_>, indices: &Array, axis: isize) -> PyResult<Array> {
        let (array, indices) = (self.get()?, indices.get()?);
        let taken = wait(py, || array.take(indices, axis))?;
        match taken.check() {
            Err(Error::Invalid(problem)) => {
                Err(PyIndexError::new_err(without_location(&problem).to_owned()))
            }
            _ => Array::new(taken),
        }
    }

    /// Overwrites it with an array of its type.
    fn assign(&self, py: Python<'_>, source: &Array) -> PyResult<()> {
        let source = source.get()?;
        self.write(py, &|array| array.assign_held(source))
    }

    /// Overwrites it with a number.
    fn fill(&self, value: &Bound<'_, PyAny>) -> PyResult<()> {
        let literal = Dtype(self.get()?.ty()).literal(value)?;
        self.write(value.py(), &|array| array.assign(OwnedArgument::Scalar(literal)))
    }

    /// `self op= operand`, for an operand of its type that is unlikely to be used again.
    fn update(&self, py: Python<'_>, op: usize, operand: &Array) -> PyResult<()> {
        let (op, operand) = (binary_numbered(op)?, operand.get()?);
        self.write(py, &|array| array.update_by_temporary(op, operand))
    }

    fn evaluate(&self, py: Python<'_>) -> PyResult<()> {
        let array = self.get()?;
        submit(py, array.runtime(), || array.eval())?.map_err(exception)
    }

    fn wait(&self, py: Python<'_>) -> PyResult<()> {
        let array = self.get()?;
        wait(py, || array.wait())?.map_err(exception)
    }

    fn item<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyAny>> {
        let array = self.get()?;
        number(py, wait(py, || array.item())?.map_err(exception)?)
    }

    /// Copies the elements to a new buffer of their size, in C order.
    fn read_into(&self, target: &Bound<'_, PyAny>) -> PyResult<()> {
        exchange::read_into(target.py(), self.get()?, &PyUntypedBuffer::get(target)?)
    }
}

/// `first` and then `others`, which have its type, along `axis`.
#[pyfunction]
pub fn concatenate(
    py: Python<'_>,
    first: &Array,
    others: Vec<Bound<'_, Array>>,
    axis: isize,
) -> PyResult<Array> {
    let others = others.iter().map(|other| other.get().get()).collect::<PyResult<Vec<_>>>()?;
    first.derive(py, &|first| first.concatenate(&others, axis))
}

/// In a forked child, an array of which every use raises. `None` in any other process.
#[pyfunction]
pub fn stranded() -> Option<Array> {
    ForkSafe::stranded().map(Array::alone)
}
