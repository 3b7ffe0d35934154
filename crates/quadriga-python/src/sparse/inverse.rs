//! Preconditioners and direct factors.

use std::sync::Arc;

use pyo3::prelude::*;
use quadriga::array::Inexact;
use quadriga::array::erased::AnyArray;
use quadriga::sparse::{self, Amg, Analysis, Factors, Ic0, Ilu0, Ilut, Jacobi, SetupError};

use super::operand::Shared;
use super::{Erased, SparseMatrix, set_up};
use crate::array::Array;
use crate::inexact::{compute, with_inexact};

/// An operator that is a matrix's inverse, or near it.
#[pyclass(frozen, module = "quadriga._native")]
pub struct Inverse(Erased);

enum Typed<T: Inexact> {
    Near(Shared<T>),
    Exact(Arc<Factors<T>>),
}

/// The keywords of `preconditioner`. Those that are not given keep the library's defaults.
#[derive(FromPyObject)]
#[pyo3(from_item_all)]
struct Options {
    drop_tol: Option<f64>,
    fill_factor: Option<f64>,
    diag_pivot_thresh: Option<f64>,
    block_size: Option<usize>,
    strength: Option<f64>,
    sweeps: Option<usize>,
}

fn set<B, V>(builder: B, value: Option<V>, setter: fn(B, V) -> B) -> B {
    value.into_iter().fold(builder, setter)
}

fn make<T: Inexact>(
    a: &sparse::SparseMatrix<T>,
    method: &str,
    options: Options,
    modes: Option<&quadriga::Array<T>>,
) -> quadriga::Result<Typed<T>> {
    Ok(Typed::Near(match method {
        "jacobi" => Arc::new(Jacobi::new(a)?),
        "ic0" => Arc::new(Ic0::new(a)?),
        "ilu0" => Arc::new(Ilu0::new(a)?),
        "ilut" => {
            let ilut = set(Ilut::builder(), options.drop_tol, |it, v| it.drop_tolerance(v));
            let ilut = set(ilut, options.fill_factor, |it, v| it.fill(v));
            Arc::new(set(ilut, options.diag_pivot_thresh, |it, v| it.pivot_threshold(v)).build(a)?)
        }
        "amg" => {
            let amg = set(Amg::builder(), options.block_size, |it, v| it.block_size(v));
            let amg = set(amg, options.strength, |it, v| it.strength(v));
            let amg = set(amg, options.sweeps, |it, v| it.sweeps(v));
            Arc::new(set(amg, modes, |it, v| it.near_null_space(v)).build(a)?)
        }
        _ => return Ok(Typed::Exact(Arc::new(factor(a)?))),
    }))
}

/// By Cholesky if the matrix allows it, as that takes far less time and memory.
fn factor<T: Inexact>(a: &sparse::SparseMatrix<T>) -> Result<Factors<T>, sparse::Error> {
    match Analysis::cholesky(a).and_then(|analysis| analysis.factor(a)) {
        Err(sparse::Error::Setup(
            SetupError::NotHermitian { .. } | SetupError::NotPositiveDefinite { .. },
        )) => Analysis::lu(a)?.factor(a),
        outcome => outcome,
    }
}

impl Inverse {
    pub(super) fn operator<T: Inexact>(&self) -> PyResult<Shared<T>> {
        Ok(match self.0.get::<Typed<T>>()? {
            Typed::Near(operator) => operator.clone(),
            Typed::Exact(factors) => factors.clone(),
        })
    }
}

#[pymethods]
impl Inverse {
    /// `method` is a preconditioner's name, or "direct".
    #[new]
    fn new(
        py: Python<'_>,
        a: &SparseMatrix,
        method: String,
        options: Options,
        modes: Option<&Array>,
    ) -> PyResult<Self> {
        let ty = a.0.ty;
        with_inexact!(ty, T => {
            let (a, modes) = (a.typed::<T>()?, modes.map(Array::typed::<T>).transpose()?);
            let work = move || Ok(Erased::new(ty, make(&a, &method, options, modes.as_ref())?));
            set_up(py, Box::new(work)).map(Inverse)
        })
    }

    /// The image of a vector. Direct factors also take a matrix.
    fn times(&self, py: Python<'_>, x: &Array) -> PyResult<Array> {
        Array::new(with_inexact!(self.0.ty, T => {
            let (inverse, x) = (self.0.get::<Typed<T>>()?, x.typed::<T>()?);
            compute(py, &|| match inverse {
                Typed::Exact(factors) => factors.solve(&x).map(AnyArray::of_typed),
                Typed::Near(operator) => {
                    let y = quadriga::Array::zeros(x.runtime(), x.len());
                    operator.apply(&x, &y).map(|()| AnyArray::of_typed(y))
                }
            })?
        }))
    }
}
