//! Krylov's and Lanczos's iterations, which run without the GIL.

use std::cell::OnceCell;
use std::ops::ControlFlow;

use pyo3::exceptions::PyRuntimeError;
use pyo3::prelude::*;
use quadriga::array::Inexact;
use quadriga::array::erased::AnyArray;
use quadriga::sparse::Krylov;
use quadriga::sparse::eigen::{self, Lanczos, Which};

use super::operand::{Shared, as_operator};
use crate::array::Array;
use crate::inexact::{compute, with_inexact};
use crate::process::runtime;
use crate::types::Dtype;

/// Python's `Iteration`.
#[derive(FromPyObject)]
pub struct Iteration {
    method: String,
    restart: usize,
    rtol: f64,
    atol: f64,
    limit: usize,
    on_iterate: Option<Py<PyAny>>,
    on_residual: Option<Py<PyAny>>,
}

/// The last iterate, the name of the outcome, the count of iterations and the relative residual.
type Solved<X> = (X, String, usize, f64);

#[pyfunction]
pub fn krylov(
    py: Python<'_>,
    a: &Bound<'_, PyAny>,
    m: Option<&Bound<'_, PyAny>>,
    b: &Array,
    guess: Option<&Array>,
    iteration: Iteration,
) -> PyResult<Solved<Array>> {
    let (x, outcome, count, residual) = with_inexact!(b.get()?.ty(), T => {
        let (b, guess) = (b.typed::<T>()?, guess.map(Array::typed::<T>).transpose()?);
        let (a, m) = (as_operator(a, b.len())?, m.map(|m| as_operator(m, b.len())).transpose()?);
        compute(py, &|| iteration.run(&a, m.as_ref(), &b, guess.as_ref()))?
    });
    Ok((Array::new(x)?, outcome, count, residual))
}

impl Iteration {
    fn run<T: Inexact>(
        &self,
        a: &Shared<T>,
        m: Option<&Shared<T>>,
        b: &quadriga::Array<T>,
        guess: Option<&quadriga::Array<T>>,
    ) -> quadriga::Result<Solved<AnyArray>> {
        let raised = OnceCell::new();
        let call = |callback: &dyn Fn(Python<'_>) -> PyResult<Py<PyAny>>| {
            let Err(error) = Python::attach(|py| callback(py).map(drop)) else {
                return ControlFlow::Continue(());
            };
            raised.get_or_init(|| error);
            ControlFlow::Break(())
        };
        let solver = match self.method.as_str() {
            "cg" => Krylov::cg(),
            "bicgstab" => Krylov::bicgstab(),
            _ => Krylov::gmres(self.restart),
        };
        let solver = solver.tolerance(self.rtol).absolute_tolerance(self.atol);
        let mut solver = solver.max_iterations(self.limit).last_iterate(true);
        if let Some(m) = m {
            solver = solver.preconditioner(&**m);
        }
        if let Some(guess) = guess {
            solver = solver.guess(guess);
        }
        if let Some(callback) = &self.on_iterate {
            solver =
                solver.on_iterate(|x| call(&|py| callback.call1(py, (Array::of(x.alias())?,))));
        }
        if let Some(callback) = &self.on_residual {
            solver = solver.on_residual(|_, residual| call(&|py| callback.call1(py, (residual,))));
        }
        let solution = solver.solve(&**a, b);
        drop(solver);
        raised.into_inner().map_or(Ok(()), |error| Err(quadriga::Error::other(error)))?;
        let solution = solution?;
        let x = AnyArray::of_typed(solution.best().alias());
        Ok((x, format!("{:?}", solution.outcome), solution.iterations, solution.residual))
    }
}

/// Python's `Search`.
#[derive(FromPyObject)]
pub struct Search {
    k: usize,
    which: String,
    basis: usize,
    products: usize,
    tolerance: f64,
    /// The residual, as a share of the operator's norm, that passes once the iteration has settled.
    settled: f64,
}

/// The eigenvalues, the most extreme first, and their vectors.
#[pyfunction]
pub fn lanczos(
    py: Python<'_>,
    a: &Bound<'_, PyAny>,
    order: usize,
    dtype: Dtype,
    start: Option<&Array>,
    search: Search,
) -> PyResult<(Vec<f64>, Array)> {
    let Dtype(ty) = dtype;
    let runtime = runtime(py)?;
    let (values, vectors) = with_inexact!(ty, T => {
        let (a, start) = (as_operator::<T>(a, order)?, start.map(Array::typed::<T>).transpose()?);
        compute(py, &|| search.run(runtime, &a, start.as_ref()))?
    });
    Ok((values, Array::new(vectors)?))
}

impl Search {
    fn run<T: Inexact>(
        &self,
        runtime: &quadriga::Runtime,
        a: &Shared<T>,
        start: Option<&quadriga::Array<T>>,
    ) -> quadriga::Result<(Vec<f64>, AnyArray)> {
        let which = match self.which.as_str() {
            "LA" => Which::Largest,
            "SA" => Which::Smallest,
            _ => Which::LargestMagnitude,
        };
        let lanczos = Lanczos::new(self.k, which).basis(self.basis).tolerance(self.tolerance);
        let lanczos = start.into_iter().fold(lanczos.max_products(self.products), Lanczos::start);
        let failure = |message: String| quadriga::Error::other(PyRuntimeError::new_err(message));
        let pairs = match lanczos.solve(runtime, &**a) {
            Ok(pairs) => pairs,
            Err(eigen::Error::Stagnated { best, .. })
                if best.residuals.iter().all(|&residual| residual <= self.settled * best.norm) =>
            {
                *best
            }
            Err(eigen::Error::ProductLimit { best, .. }) => {
                return Err(failure(format!(
                    "eigsh did not converge in {} products; raise maxiter, ncv or tol, or give a \
                     sigma near the eigenvalues",
                    best.products
                )));
            }
            Err(eigen::Error::Runtime(error)) => return Err(error),
            Err(other) => return Err(failure(other.to_string())),
        };
        Ok((pairs.values, AnyArray::of_typed(pairs.vectors)))
    }
}
