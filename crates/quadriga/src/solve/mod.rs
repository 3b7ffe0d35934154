//! Solves A X = B from a file's matrix to a checked answer, as `quadriga solve` does.
//!
//! A [`Solver`] chooses the method, scales the system, factors it or iterates on the runtime's
//! workers, and measures the answer against the original A. An answer that cannot be trusted is an
//! error.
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
mod bands;
mod dense;
mod direct;
mod error;
mod floating;
mod generated;
mod iterative;
mod method;
mod plan;
mod report;
mod residual;
mod rows;
mod scaling;
mod share;
mod sides;
mod source;
mod sparse;
mod survey;
mod system;
mod threads;
mod units;

use std::fmt;

use crate::array::Inexact;
use quadriga_core::{C32, C64};
use quadriga_io::{HostMatrix, Precision};
use quadriga_runtime::{Runtime, capacity};

pub use error::{Error, Failure};
pub use generated::Generated;
pub use method::{Method, Preconditioner};
pub use report::{Attempt, Report, Solution, Stage};
pub use source::Source;

/// How to solve a linear system.
///
/// ```
/// use quadriga::solve::{Generated, Method, Solver};
///
/// let runtime = quadriga::Runtime::new()?;
/// let a: Generated = "poisson2d:10".parse()?;
/// let report = Solver::new().method(Method::Cg).tolerance(1e-10).solve(&runtime, a, None)?.report;
/// assert!(report.residual.unwrap() <= 1e-10 && report.iterations.is_some());
/// # Ok::<(), quadriga::Error>(())
/// ```
#[must_use]
pub struct Solver<'a> {
    method: Method,
    preconditioner: Preconditioner,
    max_iterations: Option<usize>,
    precision: Precision,
    tolerance: Option<f64>,
    is_x_for_all_ranks: bool,
    on_stage: Box<dyn Fn(Stage<'_>) + Send + Sync + 'a>,
}

impl<'a> Solver<'a> {
    /// A solver that chooses the method itself, and works in double precision.
    pub fn new() -> Self {
        Solver {
            method: Method::Auto,
            preconditioner: Preconditioner::Auto,
            max_iterations: None,
            precision: Precision::Double,
            tolerance: None,
            is_x_for_all_ranks: true,
            on_stage: Box::new(|_| ()),
        }
    }

    /// The method to use.
    pub fn method(self, method: Method) -> Self {
        Solver { method, ..self }
    }

    /// The preconditioner of an iterative method. Naming one makes [`Method::Auto`] iterate.
    pub fn preconditioner(self, preconditioner: Preconditioner) -> Self {
        Solver { preconditioner, ..self }
    }

    /// The most iterations for a column of B, which all attempts share. By default the last attempt
    /// may take 20,000.
    pub fn max_iterations(self, count: usize) -> Self {
        Solver { max_iterations: Some(count), ..self }
    }

    /// The precision of X, of dense factors and of an iteration, whatever that of A and B. The
    /// answer is always checked in double precision.
    pub fn precision(self, precision: Precision) -> Self {
        Solver { precision, ..self }
    }

    /// The relative residual that is wanted: by default 1e-8, or 1e-5 in single precision. An
    /// iteration must reach it in every column, both as the system is and with each row divided by
    /// its largest entry. A direct method does the same work whatever this is, and warns if it falls
    /// short. A tall system has no such target.
    pub fn tolerance(self, tolerance: f64) -> Self {
        Solver { tolerance: Some(tolerance), ..self }
    }

    /// The tolerance of a solver that is given none.
    #[doc(hidden)]
    pub fn default_tolerance(precision: Precision) -> f64 {
        if precision == Precision::Single { 1e-5 } else { 1e-8 }
    }

    /// Has `observer` called on the solving thread as each stage begins, and after each iteration.
    pub fn on_stage(self, observer: impl Fn(Stage<'_>) + Send + Sync + 'a) -> Self {
        Solver { on_stage: Box::new(observer), ..self }
    }

    /// Lets a sparse solve leave X empty on the other ranks, and the report's error with it.
    #[doc(hidden)]
    pub fn x_on_first_rank(self) -> Self {
        Solver { is_x_for_all_ranks: false, ..self }
    }

    /// Solves A X = B, and waits for the answer. For a tall A, that is the X which minimises
    /// ‖B − A X‖. For a wide one, it is the solution of least norm.
    ///
    /// B has any number of columns, or is a single row that stands for a column. Without B, it is
    /// A times a vector of ones. X is complex if A or B is.
    ///
    /// With several ranks, all must call it and all get X. Each reads only its own band of A's rows.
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
            (Precision::Single, false) => self.solve_in::<f32, f64>(runtime, a, b),
            (Precision::Single, true) => self.solve_in::<C32, C64>(runtime, a, b),
            (_, false) => self.solve_in::<f64, f64>(runtime, a, b),
            (_, true) => self.solve_in::<C64, C64>(runtime, a, b),
        }
    }

    /// Chooses between the dense and the sparse ways.
    fn solve_in<T: Inexact, W: Inexact>(
        &self,
        runtime: &Runtime,
        a: Source<'_>,
        b: Option<&HostMatrix>,
    ) -> Result<Solution, Error> {
        let (method, shape @ (rows, cols)) = (self.method, (a.rows(), a.cols()));
        let sides = sides::count(a, b)?;
        if rows != cols && !matches!(method, Method::Auto | Method::Qr | Method::SparseDirect) {
            return Err(Error::Invalid(format!(
                "{method} needs a square matrix, and A is {rows} x {cols}; use the method qr, \
                 sparse-direct or auto"
            )));
        }
        admission::require_distributable(runtime, method, self.preconditioner)?;
        let dense = |method| dense::solve::<T, W>(self, method, runtime, a, b, sides);
        let sparse = || sparse::solve::<T, W>(self, runtime, a, b, sides);
        match method {
            Method::Cholesky | Method::Lu | Method::Qr => dense(method),
            _ if rows.min(cols) == 0 => dense(Method::Auto),
            Method::Auto if rows == cols && self.preconditioner.is_named() => sparse(),
            Method::Auto if !a.is_sparse() => dense(Method::Auto),
            Method::Auto => {
                // Ranks have no sparse factors, and must choose alike whatever their workers.
                let has_cores = runtime.ranks() == 1 && capacity(runtime, false).cores > 0;
                let entries = share::Share::new(runtime, rows).nonzeros(a)?;
                if rows != cols && !has_cores {
                    return dense(Method::Auto);
                }
                match plan::suits_dense(shape, entries, has_cores).then(|| dense(Method::Auto)) {
                    None | Some(Err(Error::TooLarge { .. })) => sparse(),
                    Some(verdict) => verdict,
                }
            }
            _ => sparse(),
        }
    }

    fn wanted_residual(&self) -> f64 {
        self.tolerance.unwrap_or(Self::default_tolerance(self.precision))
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
            .field("preconditioner", &self.preconditioner)
            .field("max_iterations", &self.max_iterations)
            .field("precision", &self.precision)
            .field("tolerance", &self.tolerance)
            .finish_non_exhaustive()
    }
}
