//! Solves A X = B from a file's matrix to a checked answer, as `quadriga solve` does.
//!
//! A [`Solver`] chooses the method, scales the system, factors it on the runtime's workers and
//! measures the answer against the original A. An answer that cannot be trusted is an error.
//!
//! ```
//! use quadriga::Runtime;
//! use quadriga::io::HostMatrix;
//! use quadriga::solve::{Method, Solver};
//!
//! let runtime = Runtime::builder().devices("cpu").build()?;
//! let a = HostMatrix::from_dense(2, 2, vec![0.0, 3.0, 2.0, 1.0])?;
//! let b = HostMatrix::from_vector(vec![4.0, 5.0]);
//!
//! let solution = Solver::new().solve(&runtime, &a, Some(&b))?;
//! assert_eq!(solution.report.method, Method::Lu);
//! assert!((solution.x.get(1, 0).re - 2.0).abs() < 1e-14);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod admission;
mod dense;
mod error;
mod generated;
mod report;
mod residual;
mod scaling;
mod sides;
mod source;
mod survey;
mod threads;
mod units;

use std::fmt;

use quadriga_core::{C32, C64};
use quadriga_io::{HostMatrix, Precision};
use quadriga_runtime::Runtime;

pub use error::{Error, Failure};
pub use generated::Generated;
pub use report::{Method, Report, Solution, Stage};
pub use source::Source;

/// How to solve a linear system.
#[must_use]
pub struct Solver<'a> {
    method: Method,
    precision: Precision,
    tolerance: Option<f64>,
    on_stage: Box<dyn Fn(Stage) + Send + Sync + 'a>,
}

impl<'a> Solver<'a> {
    /// A solver that chooses the method itself, and works in double precision.
    pub fn new() -> Self {
        Solver {
            method: Method::Auto,
            precision: Precision::Double,
            tolerance: None,
            on_stage: Box::new(|_| ()),
        }
    }

    /// The method to use.
    pub fn method(self, method: Method) -> Self {
        Solver { method, ..self }
    }

    /// The precision of the factors and of X, whatever that of A and B. The answer is always
    /// checked in double precision.
    pub fn precision(self, precision: Precision) -> Self {
        Solver { precision, ..self }
    }

    /// The relative residual that is wanted: by default 1e-8, or 1e-5 in single precision. A
    /// direct method does the same work whatever this is, and warns if it falls short. A tall
    /// system has no such target.
    pub fn tolerance(self, tolerance: f64) -> Self {
        Solver { tolerance: Some(tolerance), ..self }
    }

    /// Has `observer` called on the solving thread as each stage begins.
    pub fn on_stage(self, observer: impl Fn(Stage) + Send + Sync + 'a) -> Self {
        Solver { on_stage: Box::new(observer), ..self }
    }

    /// Solves A X = B, and waits for the answer. For a tall A, that is the X which minimises
    /// ‖B − A X‖. For a wide one, it is the solution of least norm.
    ///
    /// B has any number of columns, or is a single row that stands for a column. Without B, it is
    /// A times a vector of ones. X is complex if A or B is.
    pub fn solve<'m>(
        &self,
        runtime: &Runtime,
        a: impl Into<Source<'m>>,
        b: Option<&HostMatrix>,
    ) -> Result<Solution, Error> {
        self.solve_source(runtime, a.into(), b)
    }

    /// Is not generic, so that the numerics are compiled here and not in every caller.
    fn solve_source(
        &self,
        runtime: &Runtime,
        a: Source<'_>,
        b: Option<&HostMatrix>,
    ) -> Result<Solution, Error> {
        if let Some(tolerance) = self.tolerance.filter(|t| !(t.is_finite() && *t > 0.0)) {
            let cause = format!("the tolerance is {tolerance}; it must be above 0, such as 1e-8");
            return Err(Error::Invalid(cause));
        }
        let is_complex = a.is_complex() || b.is_some_and(HostMatrix::is_complex);
        match (self.precision, is_complex) {
            (Precision::Single, false) => dense::solve::<f32, f64>(self, runtime, a, b),
            (Precision::Single, true) => dense::solve::<C32, C64>(self, runtime, a, b),
            (_, false) => dense::solve::<f64, f64>(self, runtime, a, b),
            (_, true) => dense::solve::<C64, C64>(self, runtime, a, b),
        }
    }

    fn wanted_residual(&self) -> f64 {
        self.tolerance.unwrap_or(if self.precision == Precision::Single { 1e-5 } else { 1e-8 })
    }
}

impl Default for Solver<'_> {
    fn default() -> Self {
        Self::new()
    }
}

impl fmt::Debug for Solver<'_> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter
            .debug_struct("Solver")
            .field("method", &self.method)
            .field("precision", &self.precision)
            .field("tolerance", &self.tolerance)
            .finish_non_exhaustive()
    }
}
