//! CG, BiCGStab and GMRES.
//!
//! `driver.rs` runs *cycles*, each of which starts from the true residual and ends in a correction.
//! A method is only the recurrence of one cycle, written as steps on a [`System`].

mod bicgstab;
mod cg;
mod cycle;
mod driver;
mod gmres;
mod solution;
mod system;

use std::fmt;
use std::ops::ControlFlow;

use quadriga_sparse::MAX_DIMENSION;
use quadriga_sparse::steps::Kind;
pub use solution::{Outcome, Solution};

use self::driver::{Problem, Watchers};
use self::system::{Applied, System};
use super::Operator;
use super::batch::Batch;
use super::columns::Columns;
use super::operator::require_vector;
use super::site::Site;
use crate::array::Inexact;
use crate::{Array, Error, Result};

/// An iterative solver for A x = b, and its options.
///
/// It has converged when the true residual has ‖b − A x‖ ≤ max(tolerance ‖b‖, absolute tolerance).
/// With a sparse matrix, and no preconditioner or Jacobi's, its iterates have the same bits on any
/// workers.
///
/// ```
/// use quadriga::sparse::{Jacobi, Krylov, Outcome, SparseMatrix};
/// use quadriga::{Array, Runtime};
///
/// let runtime = Runtime::new()?;
/// let diagonal = (0..100).map(|i| (i, i, 4.0));
/// let beside = (1..100).flat_map(|i| [(i, i - 1, -2.0), (i - 1, i, -1.0)]);
/// let a = SparseMatrix::from_triplets(&runtime, (100, 100), diagonal.chain(beside))?;
/// let b = Array::<f64>::ones(&runtime, 100);
///
/// let early = Krylov::gmres(30).max_iterations(3).solve(&a, &b)?;
/// assert_eq!(early.outcome, Outcome::IterationLimit);
///
/// let jacobi = Jacobi::new(&a)?;
/// let mut solver = Krylov::bicgstab().preconditioner(&jacobi).guess(early.best());
/// let x = solver.solve(&a, &b)?.converged()?;
/// assert!((x.get(50)? - 1.0).abs() < 1e-6);
/// # Ok::<(), quadriga::Error>(())
/// ```
#[must_use = "call `solve`"]
pub struct Krylov<'a, T: Inexact> {
    settings: Settings,
    preconditioner: Option<&'a dyn Operator<T>>,
    guess: Option<&'a Array<T>>,
    row_weights: Option<Array<T>>,
    monitor: Option<Box<Monitor<'a>>>,
    on_iterate: Option<Box<OnIterate<'a>>>,
}

type Monitor<'a> = dyn FnMut(usize, f64) -> ControlFlow<()> + 'a;
type OnIterate<'a> = dyn FnMut(&Columns) -> ControlFlow<()> + 'a;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Method {
    Cg,
    BiCgStab,
    Gmres { restart: usize },
}

#[derive(Clone, Copy, Debug)]
struct Settings {
    method: Method,
    tolerance: f64,
    absolute_tolerance: f64,
    max_iterations: Option<usize>,
    gives_last: bool,
}

impl<'a, T: Inexact> Krylov<'a, T> {
    fn new(method: Method) -> Self {
        let tolerance = if T::NEEDS_F64 { 1e-8 } else { 1e-5 };
        let settings = Settings {
            method,
            tolerance,
            absolute_tolerance: 0.0,
            max_iterations: None,
            gives_last: false,
        };
        Krylov {
            settings,
            preconditioner: None,
            guess: None,
            row_weights: None,
            monitor: None,
            on_iterate: None,
        }
    }

    /// Conjugate gradients, for a symmetric or Hermitian A that is definite, and such a
    /// preconditioner.
    pub fn cg() -> Self {
        Krylov::new(Method::Cg)
    }

    /// Stabilised biconjugate gradients, for any A. An iteration applies it twice.
    pub fn bicgstab() -> Self {
        Krylov::new(Method::BiCgStab)
    }

    /// GMRES for any A, which keeps `restart` + 1 vectors and starts again when they are used up.
    /// Each vector counts as an iteration. 30 is a usual choice.
    pub fn gmres(restart: usize) -> Self {
        Krylov::new(Method::Gmres { restart })
    }

    /// An operator near the inverse of A. It does not change which residual is measured.
    pub fn preconditioner(self, inverse: &'a dyn Operator<T>) -> Self {
        Krylov { preconditioner: Some(inverse), ..self }
    }

    /// Where to start, instead of at zero. The array is not changed.
    pub fn guess(self, x: &'a Array<T>) -> Self {
        Krylov { guess: Some(x), ..self }
    }

    /// The residual that is enough, relative to ‖b‖. The default is 1e-8, or 1e-5 in single precision.
    pub fn tolerance(mut self, relative: f64) -> Self {
        self.settings.tolerance = relative;
        self
    }

    /// A residual that is enough whatever ‖b‖ is. The default is 0.
    pub fn absolute_tolerance(mut self, absolute: f64) -> Self {
        self.settings.absolute_tolerance = absolute;
        self
    }

    /// The most iterations in all. The default is ten times the order, and at least 100.
    pub fn max_iterations(mut self, count: usize) -> Self {
        self.settings.max_iterations = Some(count);
        self
    }

    /// Requires the same relative residual of the system whose rows are multiplied by `weights`, such
    /// as a matrix's [own](super::SparseMatrix::row_weights). Without that, a few huge rows can hide
    /// the errors of all the others.
    pub fn row_weights(self, weights: &Array<T>) -> Self {
        Krylov { row_weights: Some(weights.clone()), ..self }
    }

    /// If the cap or a callback stops the solver, gives its last iterate instead of the one of least
    /// residual. Under CG that has the least error in A's own norm.
    pub fn last_iterate(mut self, is_wanted: bool) -> Self {
        self.settings.gives_last = is_wanted;
        self
    }

    /// Calls `callback` with the number of each iteration, from 1, and its entry of the
    /// [history](Solution::history). The workers are up to 48 iterations ahead, and finish those if
    /// it breaks.
    pub fn on_residual(self, callback: impl FnMut(usize, f64) -> ControlFlow<()> + 'a) -> Self {
        Krylov { monitor: Some(Box::new(callback)), ..self }
    }

    /// Calls `callback` with each iterate, which is its to keep. The host then waits for every
    /// iteration.
    pub fn on_iterate(self, mut callback: impl FnMut(Array<T>) -> ControlFlow<()> + 'a) -> Self {
        Krylov { on_iterate: Some(Box::new(move |x| callback(x.array()))), ..self }
    }

    /// Iterates until there is an [`Outcome`], and waits for it. If b is zero, so is x.
    ///
    /// # Errors
    /// If the shapes or options make no sense, or an operator or a task fails. Not converging is an
    /// outcome.
    pub fn solve(&mut self, a: &dyn Operator<T>, b: &Array<T>) -> Result<Solution<T>> {
        let (operators, kind) = ([Some(a), self.preconditioner], Kind::of::<T>());
        operators.iter().flatten().try_for_each(|operator| operator.prepare())?;
        let order = a.order();
        self.settings.check(order, self.preconditioner.map_or(order, Operator::order))?;
        let vector = |name: &str, vector: &Array<T>| {
            require_vector(name, vector, order)?;
            Columns::of_array(vector)
        };
        let problem = Problem {
            b: vector("the right-hand side", b)?,
            guess: self.guess.map(|guess| vector("the guess", guess)).transpose()?,
            row_weights: self
                .row_weights
                .as_ref()
                .map(|w| vector("the array of weights", w))
                .transpose()?,
        };
        let site = match operators.iter().flatten().find_map(|operator| operator.built_in()) {
            Some(built_in) => built_in.site().clone(),
            // By the size of one vector, as the operator's own formulas choose their workers.
            None => Site::choose(b.runtime(), kind, problem.b.bytes()),
        };
        let functions = operators.map(|operator| {
            move |x: &Columns, y: &Columns| {
                operator.map_or(Ok(()), |it| it.apply(&x.array(), &y.array()))
            }
        });
        let applied =
            |index: usize, operator| Applied::of(Operator::built_in(operator), &functions[index]);
        let preconditioner = self.preconditioner.map(|inverse| applied(1, inverse));
        let system = System::new(Batch::new::<T>(&site), order, applied(0, a), preconditioner);
        let watchers = Watchers {
            monitor: self.monitor.as_deref_mut(),
            on_iterate: self.on_iterate.as_deref_mut(),
        };
        let (x, mut report) = driver::solve(system, problem, self.settings, watchers)?;
        let is_in_vain = matches!(
            report.outcome,
            Outcome::IterationLimit | Outcome::Stagnated | Outcome::Indefinite
        );
        if is_in_vain && self.settings.method == Method::Cg && !a.may_be_hermitian() {
            report.outcome = Outcome::NotHermitian;
        }
        Ok(Solution::new(x.map_or_else(|| Array::zeros(b.runtime(), order), |x| x.array()), report))
    }
}

impl Settings {
    fn check(&self, order: usize, of_preconditioner: usize) -> Result<()> {
        let tolerances =
            [("tolerance", self.tolerance), ("absolute tolerance", self.absolute_tolerance)];
        let wrong = tolerances.into_iter().find(|(_, value)| !(0.0..f64::INFINITY).contains(value));
        Err(Error::Invalid(match (wrong, self.method) {
            (Some((name, value)), _) => {
                format!("the {name} is {value}; it must be finite, and 0 or more")
            }
            (_, Method::Gmres { restart })
                if restart == 0 || restart.min(order) > gmres::MOST_VECTORS =>
            {
                format!(
                    "GMRES restarts after 1 to {} iterations, not {restart}",
                    gmres::MOST_VECTORS
                )
            }
            _ if order != of_preconditioner => {
                format!(
                    "the preconditioner has order {of_preconditioner}, but the operator has {order}"
                )
            }
            _ if order > MAX_DIMENSION => {
                format!("the operator has order {order}; the most is {MAX_DIMENSION}")
            }
            _ => return Ok(()),
        }))
    }
}

impl<T: Inexact> fmt::Debug for Krylov<'_, T> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_tuple("Krylov").field(&self.settings).finish_non_exhaustive()
    }
}
