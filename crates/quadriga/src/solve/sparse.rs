//! A sparse solve from start to end: tries the ways of a plan until one gives a verdict.
//!
//! `T` is the type of X and of any iteration. `W` is its double-precision form, in which the system
//! is held and the answer is judged.

use std::cell::OnceCell;

use quadriga_io::HostMatrix;
use quadriga_runtime::{Runtime, capacity};
use quadriga_sparse::Threads;

use super::admission::admit_sparse;
use super::plan::{self, Facts, Way};
use super::system::System;
use super::{
    Attempt, Error, Failure, Method, Preconditioner, Report, Solution, Solver, Source, Stage,
};
use super::{dense, survey, threads};
use crate::linalg::Dense;
use crate::sparse::{Field, Outcome, SparseMatrix};

/// Above this order, nothing more is tried once rounding errors are all that is left.
const COSTLY_ORDER: usize = 1_000_000;

/// Why a way gave no answer.
pub(super) enum Setback {
    /// It would cost more than the next way.
    Declined(String),
    /// The memory is too small for it.
    NoRoom(Error),
    Failed(Failure),
    /// No other way would do better.
    Fatal(Error),
}

impl From<quadriga_runtime::Error> for Setback {
    fn from(error: quadriga_runtime::Error) -> Self {
        use quadriga_runtime::Error::{DoesNotFit, OutOfMemory};
        match error {
            OutOfMemory { .. } | DoesNotFit { .. } => Setback::NoRoom(error.into()),
            _ => Setback::Fatal(error.into()),
        }
    }
}

impl From<quadriga_sparse::Error> for Setback {
    fn from(error: quadriga_sparse::Error) -> Self {
        use quadriga_sparse::Error as Cause;
        Setback::Failed(match error {
            Cause::TooLarge(cause) => return Setback::NoRoom(Error::Invalid(cause)),
            Cause::Singular { evidence, .. } => Failure::SparseSingular { evidence },
            Cause::ZeroPivot { method, row, .. } => Failure::ZeroPivot { method, row },
            Cause::NotPositiveDefinite { method, row, .. } => {
                Failure::NegativePivot { method, row }
            }
            _ => return Setback::Fatal(Error::Invalid(error.to_string())),
        })
    }
}

impl From<crate::sparse::Error> for Setback {
    fn from(error: crate::sparse::Error) -> Self {
        match error {
            crate::sparse::Error::Setup(cause) => cause.into(),
            crate::sparse::Error::Runtime(cause) => cause.into(),
            _ => Setback::Fatal(Error::Invalid(error.to_string())),
        }
    }
}

pub(super) struct Job<'a, T: Field, W> {
    pub solver: &'a Solver<'a>,
    pub runtime: &'a Runtime,
    pub system: System<W>,
    pub seems_definite: bool,
    /// A on the workers, once an iteration has needed it.
    pub matrix: OnceCell<SparseMatrix<T>>,
    /// The best answer so far, column after column.
    pub x: Vec<W>,
    pub report: Report,
}

pub(super) fn solve<T: Field + Dense, W: Dense>(
    solver: &Solver<'_>,
    runtime: &Runtime,
    a: Source<'_>,
    b: Option<&HostMatrix>,
    sides: usize,
) -> Result<Solution, Error> {
    admit_sparse::<T, W>(runtime, solver.method, a, sides)?;
    (solver.on_stage)(Stage::Prepare);
    let system = System::<W>::new(a, b, Threads::new(threads::count(runtime)))?;
    let (x, matrix) = (vec![W::zero(); a.cols() * sides], OnceCell::new());
    let report = Report::new(solver.method, String::new(), sides);
    let mut job = Job::<T, W> { solver, runtime, system, seems_definite: false, matrix, x, report };
    let ways = job.plan(a)?;

    let (mut failure, mut no_room) = (None, None);
    for way in ways {
        if job.is_pointless(way, failure.as_ref()) {
            continue;
        }
        let outcome = match way {
            Way::Factor { most_flops } => job.factor(most_flops),
            Way::Iterate { method, preconditioner, patience } => {
                job.iterate(method, preconditioner, patience)
            }
            Way::Dense => match dense::solve::<T, W>(solver, Method::Auto, runtime, a, b, sides) {
                Err(error @ Error::TooLarge { .. }) => {
                    no_room = Some(error);
                    continue;
                }
                verdict => return job.report.precede(verdict),
            },
        };
        let (setback, is_final) = match outcome {
            Ok(()) => return Ok(job.deliver(a, b)),
            Err(Setback::Fatal(error)) => return Err(error),
            Err(Setback::Declined(why)) => {
                job.report.attempts.pop();
                job.report.reason += &format!("; {why}");
                continue;
            }
            Err(Setback::NoRoom(error)) => (no_room.insert(error).to_string(), false),
            Err(Setback::Failed(found)) => {
                let setback = (found.to_string(), job.is_final(&found));
                // A preconditioner that cannot be built says less than an iteration that has run.
                let is_of_set_up =
                    matches!(found, Failure::ZeroPivot { .. } | Failure::NegativePivot { .. });
                if failure.is_none() || !is_of_set_up {
                    failure = Some(found);
                }
                setback
            }
        };
        job.report.attempts.last_mut().expect("each way begins one").setback = Some(setback);
        if is_final {
            break;
        }
    }
    match (failure, job.singularity()) {
        (Some(Failure::NotConverged { .. }), Some(evidence)) => {
            Err(job.unsolved(Failure::SparseSingular { evidence }))
        }
        (Some(failure), _) => Err(job.unsolved(failure)),
        (None, _) => Err(no_room.expect("the last way is never declined")),
    }
}

impl<T: Field + Dense, W: Dense> Job<'_, T, W> {
    /// Looks at A, notes why it is solved as it is, and refuses what cannot be done.
    fn plan(&mut self, source: Source<'_>) -> Result<Vec<Way>, Error> {
        let (&Solver { method, preconditioner, .. }, system) = (self.solver, &self.system);
        let ((rows, cols), is_auto) = (system.a.shape(), method == Method::Auto);
        let factor = Way::Factor { most_flops: f64::INFINITY };
        self.report.reason = "it was asked for".into();
        if rows != cols {
            let kind = if rows > cols { "tall: least squares" } else { "wide: least norm" };
            self.report.reason = format!("A is sparse and {kind}");
            return Ok(if is_auto { vec![factor, Way::Dense] } else { vec![factor] });
        }

        let asymmetry = match source.is_hermitian_by_construction() {
            true => None,
            false => system.a.asymmetry(true, &system.threads),
        };
        let needs_symmetry = match (method, preconditioner) {
            (Method::Cg, _) => Some(("cg", "the method gmres, bicgstab or auto")),
            (Method::SparseDirect, _) => None,
            (_, Preconditioner::Ic0) => Some(("ic0", "the preconditioner ilu0 or ilut")),
            _ => None,
        };
        if let (Some((name, instead)), Some(place)) = (needs_symmetry, asymmetry) {
            return Err(survey::not_hermitian::<W>(source, place, name, instead));
        }
        self.seems_definite = asymmetry.is_none() && system.traits.has_positive_diagonal;
        if is_auto {
            let symmetric = if source.is_complex() { "Hermitian" } else { "symmetric" };
            self.report.reason = match (asymmetry, self.seems_definite) {
                (Some(_), _) => format!("A is sparse and not {symmetric}"),
                (None, true) => format!("A is sparse and {symmetric}, with a diagonal of one sign"),
                (None, false) => format!("A is sparse and {symmetric}, but not definite"),
            };
        }
        let iterates = method.is_iterative() || (is_auto && preconditioner.is_named());
        if let Some(evidence) = self.singularity().filter(|_| !iterates) {
            self.report.method = Method::SparseDirect;
            return Err(self.unsolved(Failure::SparseSingular { evidence }));
        }

        let facts = Facts {
            order: rows,
            sides: system.sides(),
            seems_definite: self.seems_definite,
            is_dominant: system.traits.is_dominant,
            has_cores: capacity(self.runtime, false).cores > 0,
            has_gpu: self.matrix().is_ok_and(|matrix| matrix.site().is_on_devices()),
        };
        Ok(plan::ways(method, preconditioner, facts))
    }

    fn singularity(&self) -> Option<String> {
        let (rows, cols) = self.system.a.shape();
        self.system.traits.proof_of_singularity().filter(|_| rows == cols)
    }

    /// Whether what has happened so far rules out a way.
    fn is_pointless(&self, way: Way, failure: Option<&Failure>) -> bool {
        let (Way::Iterate { method, .. }, Some(failure)) = (way, failure) else { return false };
        let has_iterated = self.report.attempts.iter().any(|attempt| !attempt.history.is_empty());
        (has_iterated && self.iterations_left() == Some(0))
            || (method == Method::Cg
                && matches!(failure, Failure::NotConverged { outcome: Outcome::Indefinite, .. }))
    }

    fn is_final(&self, failure: &Failure) -> bool {
        let is_rounding = self.report.backward_error.is_some_and(|error| error <= 2.0 * T::EPSILON);
        match failure {
            Failure::SparseSingular { .. } | Failure::NotFinite { .. } => true,
            Failure::NotConverged { .. } => is_rounding && self.system.a.rows() > COSTLY_ORDER,
            _ => false,
        }
    }

    /// Of the solver's limit, which all the ways share.
    pub fn iterations_left(&self) -> Option<usize> {
        let used = self.report.attempts.iter().map(Attempt::iterations).sum();
        self.solver.max_iterations.map(|limit| limit.saturating_sub(used))
    }

    fn deliver(mut self, a: Source<'_>, b: Option<&HostMatrix>) -> Solution {
        if let Some(evidence) = self.singularity() {
            let warning = format!("the matrix is singular: {evidence}; X is one solution of many");
            self.report.warnings.push(warning);
        }
        Solution::new(self.system.deliver::<T>(&self.x), self.report, a, b)
    }

    fn unsolved(&self, failure: Failure) -> Error {
        Error::Unsolved { failure, report: Box::new(self.report.clone()) }
    }
}
