//! NumPy's basic indices: integers, slices, `None` and an ellipsis.

use pyo3::exceptions::{PyIndexError, PyOverflowError, PyTypeError};
use pyo3::prelude::*;
use pyo3::types::slice::PySliceIndices;
use pyo3::types::{PyBool, PyEllipsis, PySlice, PyTuple};
use quadriga::array::{NewAxis, Slice};

enum Item<'py> {
    Integer(isize),
    Range(Bound<'py, PySlice>),
    NewAxis,
    Ellipsis,
}

impl<'py> Item<'py> {
    /// `None` if it is not a basic index.
    fn of(given: Bound<'py, PyAny>) -> PyResult<Option<Item<'py>>> {
        let py = given.py();
        Ok(Some(match given.cast::<PySlice>() {
            Ok(range) => Item::Range(range.clone()),
            _ if given.is_none() => Item::NewAxis,
            _ if given.is_instance_of::<PyEllipsis>() => Item::Ellipsis,
            _ if given.is_instance_of::<PyBool>() => return Ok(None),
            _ => match given.extract::<isize>() {
                Ok(index) => Item::Integer(index),
                Err(error) if error.is_instance_of::<PyTypeError>(py) => return Ok(None),
                Err(error) if error.is_instance_of::<PyOverflowError>(py) => {
                    return Err(PyIndexError::new_err(format!("index {given} is out of bounds")));
                }
                Err(error) => return Err(error),
            },
        }))
    }
}

fn range(PySliceIndices { start, step, slicelength, .. }: PySliceIndices) -> Slice {
    match slicelength {
        0 => Slice::from(0..0),
        1 => Slice::from(start..start + 1),
        _ => {
            let last = start + (slicelength as isize - 1) * step;
            Slice::from(start.min(last)..start.max(last) + 1).step_by(step)
        }
    }
}

/// What `key` takes from an array of `shape`. `None` if some of it is not a basic index.
pub fn slices(key: &Bound<'_, PyTuple>, shape: &[usize]) -> PyResult<Option<Vec<Slice>>> {
    let items = key.iter().map(Item::of).collect::<PyResult<Option<Vec<_>>>>()?;
    let Some(items) = items else { return Ok(None) };
    if items.iter().filter(|item| matches!(item, Item::Ellipsis)).count() > 1 {
        return Err(PyIndexError::new_err("an index can only have a single ellipsis ('...')"));
    }
    let named =
        items.iter().filter(|item| matches!(item, Item::Integer(_) | Item::Range(_))).count();
    let Some(unnamed) = shape.len().checked_sub(named) else {
        return Err(PyIndexError::new_err(format!(
            "too many indices for array: array is {}-dimensional, but {named} were indexed",
            shape.len()
        )));
    };
    let (mut slices, mut axis) = (Vec::with_capacity(items.len() + unnamed), 0);
    for item in items {
        match item {
            Item::NewAxis => slices.push(NewAxis.into()),
            Item::Ellipsis => {
                slices.resize(slices.len() + unnamed, Slice::from(..));
                axis += unnamed;
            }
            Item::Range(given) => {
                slices.push(range(given.indices(shape[axis] as isize)?));
                axis += 1;
            }
            Item::Integer(index) => {
                let len = shape[axis] as isize;
                if !(-len..len).contains(&index) {
                    return Err(PyIndexError::new_err(format!(
                        "index {index} is out of bounds for axis {axis} with size {len}"
                    )));
                }
                slices.push(index.into());
                axis += 1;
            }
        }
    }
    Ok(Some(slices))
}
