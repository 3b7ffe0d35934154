//! A few extreme eigenvalues of an [`Operator`], and their vectors.
//!
//! The vectors stay on the workers, and only a few numbers for each product come to the host.
//!
//! ```
//! use quadriga::Runtime;
//! use quadriga::sparse::SparseMatrix;
//! use quadriga::sparse::eigen::{Lanczos, Which};
//!
//! let runtime = Runtime::builder().devices("cpu").build()?;
//! let a = SparseMatrix::from_triplets(&runtime, (100, 100), (0..100).map(|i| (i, i, i as f64)))?;
//! let pairs = Lanczos::new(2, Which::Largest).solve(&runtime, &a)?;
//! assert!((pairs.values[0] - 99.0).abs() < 1e-9 && (pairs.values[1] - 98.0).abs() < 1e-9);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod basis;
mod lanczos;
mod power;
mod projected;

use std::fmt;

pub use lanczos::{Lanczos, Which};
pub use power::PowerIteration;

use super::Operator;
use crate::array::Inexact;
use crate::uniform::uniform;
use crate::{Array, C64, Runtime};

/// Eigenvalues and their vectors, the most extreme first.
#[derive(Clone)]
#[non_exhaustive]
pub struct Eigenpairs<T: Inexact> {
    /// Each λ, as often as it is repeated.
    pub values: Vec<f64>,
    /// A column of length 1 for each value. They are at right angles to each other.
    pub vectors: Array<T>,
    /// Each ‖A x − λ x‖, from a product with A.
    pub residuals: Vec<f64>,
    /// The estimate of ‖A‖, from below.
    pub norm: f64,
    /// How often A was applied.
    pub products: usize,
}

/// Why the eigenpairs were not found.
#[derive(Clone, Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error<T: Inexact> {
    /// The products ran out.
    #[error(
        "{method} did not converge in {} products, and the largest residual is {:.1e} of the \
         operator's norm; {advice}",
        best.products, best.worst()
    )]
    #[non_exhaustive]
    ProductLimit {
        /// The method's name.
        #[doc(hidden)]
        method: &'static str,
        /// What may help.
        #[doc(hidden)]
        advice: &'static str,
        /// The pairs so far. Even if their residuals are small, a more extreme one may be missing.
        best: Box<Eigenpairs<T>>,
    },

    /// The iteration has settled, but errors in the products keep the true residuals above the tolerance.
    #[error(
        "Lanczos stagnated with a residual of {:.1e} of the operator's norm; loosen the \
         tolerance, or apply the operator more accurately",
        best.worst()
    )]
    #[non_exhaustive]
    Stagnated {
        /// The pairs so far.
        best: Box<Eigenpairs<T>>,
    },

    /// The operator or the settings do not suit the method, or a task failed.
    #[error(transparent)]
    Runtime(#[from] crate::Error),
}

impl<T: Inexact> Eigenpairs<T> {
    /// The largest residual, relative to the norm.
    fn worst(&self) -> f64 {
        self.residuals.iter().copied().fold(0.0, f64::max) / self.norm.max(f64::MIN_POSITIVE)
    }
}

impl<T: Inexact> fmt::Debug for Eigenpairs<T> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter
            .debug_struct("Eigenpairs")
            .field("values", &self.values)
            .field("residuals", &self.residuals)
            .field("products", &self.products)
            .finish_non_exhaustive()
    }
}

/// What both methods can be told.
#[derive(Clone, Debug)]
struct Settings<'a, T: Inexact> {
    tolerance: f64,
    max_products: usize,
    start: Option<&'a Array<T>>,
}

impl<T: Inexact> Settings<'_, T> {
    fn new() -> Self {
        let tolerance = if T::NEEDS_F64 { 1e-10 } else { 1e-4 };
        Settings { tolerance, max_products: 100_000, start: None }
    }

    /// Checks the settings, and gives the first vector.
    fn begin(
        &self,
        runtime: &Runtime,
        a: &dyn Operator<T>,
        count: usize,
    ) -> crate::Result<Array<T>> {
        a.prepare()?;
        let (order, tolerance) = (a.order(), self.tolerance);
        let fault = match self.start.map(Array::check).transpose()? {
            _ if !(1..=order).contains(&count) => {
                format!("cannot find {count} eigenpairs of an operator of order {order}")
            }
            _ if !(tolerance > 0.0 && tolerance.is_finite()) => {
                format!("the tolerance is {tolerance}; it must be above 0, such as 1e-10")
            }
            None => return random(runtime, order, 0),
            Some(start) if start.shape() != [order] => {
                format!(
                    "the start has the shape {:?}, and the operator the order {order}",
                    start.shape()
                )
            }
            Some(start) if length(start)? == 0.0 => "the start is zero".into(),
            Some(start) => return Ok(start.clone()),
        };
        Err(crate::Error::Invalid(fault))
    }
}

/// The same on every run and worker, and another for each `draw`.
fn random<T: Inexact>(runtime: &Runtime, order: usize, draw: usize) -> crate::Result<Array<T>> {
    let entry = |row| T::from_c64(C64::new(uniform(row, 2 * draw), uniform(row, 2 * draw + 1)));
    let vector = runtime.zeros(order);
    vector.view_mut(|values| (0..).zip(values).for_each(|(row, value)| *value = entry(row)))?;
    Ok(Array::from(&vector))
}

/// Waits for a vector's 2-norm, which must be finite.
fn length<T: Inexact>(vector: &Array<T>) -> crate::Result<f64> {
    let length = vector.norm().cast::<T>().item()?.modulus();
    if length.is_finite() {
        return Ok(length);
    }
    let fault = "a vector of the eigenvalue iteration holds NaN or infinity; check the operator \
                 and the start, or scale them down";
    Err(crate::Error::Invalid(fault.into()))
}
