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
use super::share::Share;
use super::system::System;
use super::{
    Attempt, Error, Failure, Method, Preconditioner, Report, Solution, Solver, Source, Stage,
};
use super::{dense, floating, rows, survey, threads};
use crate::array::Inexact;
use crate::sparse::{Outcome, SparseMatrix};

/// Why a way gave no answer.
pub(super) enum Setback {
    /// It would cost more than the next way.
    Declined {
        flops: f64,
    },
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

pub(super) struct Job<'a, T: Inexact, W> {
    pub solver: &'a Solver<'a>,
    pub runtime: &'a Runtime,
    pub share: Share<'a>,
    pub system: System<W>,
    pub seems_definite: bool,
    /// What proves A singular, if one look does.
    singularity: Option<String>,
    /// A on the workers, once an iteration has needed it.
    pub matrix: OnceCell<SparseMatrix<T>>,
    /// The best answer so far, column after column.
    pub x: Vec<W>,
    pub report: Report,
}

pub(super) fn solve<T: Inexact, W: Inexact>(
    solver: &Solver<'_>,
    runtime: &Runtime,
    a: Source<'_>,
    b: Option<&HostMatrix>,
    sides: usize,
) -> Result<Solution, Error> {
    admit_sparse::<T, W>(runtime, solver.method, a, sides)?;
    (solver.on_stage)(Stage::Prepare);
    let share = Share::new(runtime, a.rows());
    let system = System::<W>::new((a, share), b, Threads::new(threads::count(runtime)))?;
    let (x, matrix) = (vec![W::zero(); system.unknowns * sides], OnceCell::new());
    let report = Report::new(solver.method, String::new(), sides);
    let singularity = (a.rows() == a.cols())
        .then(|| floating::proof_of_singularity(&system.a, share))
        .transpose()?
        .flatten();
    let mut job = Job::<T, W> {
        solver,
        runtime,
        share,
        system,
        singularity,
        seems_definite: false,
        matrix,
        x,
        report,
    };
    let ways = job.plan(a)?;

    let (mut failure, mut no_room, mut declined, mut told) = (None, None, None, 0);
    for way in ways {
        if job.is_pointless(way, failure.as_ref()) {
            continue;
        }
        for attempt in &job.report.attempts[told..] {
            (solver.on_stage)(Stage::GiveWay { attempt });
        }
        told = job.report.attempts.len();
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
        match outcome {
            Ok(()) => return job.deliver(a, b),
            Err(Setback::Fatal(error)) => return Err(error),
            Err(Setback::Declined { flops }) => {
                job.report.withdraw();
                if declined.replace(flops).is_none() {
                    job.report.reason +=
                        &format!("; sparse factors would take {flops:.0e} operations");
                }
            }
            Err(Setback::NoRoom(error)) => job.report.fail(no_room.insert(error)),
            Err(Setback::Failed(found)) => {
                job.report.fail(&found);
                // A preconditioner that cannot be built says less than an iteration that has run.
                let is_of_set_up =
                    matches!(found, Failure::ZeroPivot { .. } | Failure::NegativePivot { .. });
                if failure.is_none() || !is_of_set_up {
                    failure = Some(found);
                }
            }
        }
    }

    let declined = declined.map(|flops| {
        format!("sparse factors would take {flops:.0e} operations on one core, so they need --method sparse-direct")
    });
    let Some(failure) = failure else {
        let no_room = no_room.expect("a way that is declined has another after it");
        return Err(
            declined.map_or(no_room.clone(), |why| Error::Invalid(format!("{no_room}; {why}")))
        );
    };
    job.report.warnings.extend(declined);
    Err(job.give_up(failure, a, b))
}

impl<T: Inexact, W: Inexact> Job<'_, T, W> {
    /// Looks at A, notes why it is solved as it is, and refuses what cannot be done.
    fn plan(&mut self, source: Source<'_>) -> Result<Vec<Way>, Error> {
        let (&Solver { method, preconditioner, .. }, system) = (self.solver, &self.system);
        let ((rows, cols), is_auto) = ((source.rows(), source.cols()), method == Method::Auto);
        self.report.reason = "it was asked for".into();
        if rows != cols {
            let kind = if rows > cols { "tall: least squares" } else { "wide: least norm" };
            self.report.reason = format!("A is sparse and {kind}");
            return Ok(plan::ways_if_not_square(method, (rows, cols)));
        }

        let (share, threads) = (self.share, system.threads.count());
        let asymmetry = if source.is_hermitian_by_construction() {
            None
        } else if share.is_whole() {
            system.a.asymmetry(true, &system.threads)
        } else if source.is_sparse() {
            rows::asymmetry((source, share), (&system.a, &system.window), &system.threads)?
        } else {
            let rows = survey::rows::<W>(source, share, threads)?;
            survey::asymmetry(source, &rows, W::EPSILON, (share, threads))?
        };
        let needs_symmetry = match (method, preconditioner) {
            (Method::Cg, _) => Some(("cg", "the method gmres, bicgstab or auto")),
            (Method::SparseDirect, _) => None,
            (_, Preconditioner::Ic0) => Some(("ic0", "the preconditioner ilu0 or ilut")),
            _ => None,
        };
        if let (Some((name, instead)), Some(place)) = (needs_symmetry, asymmetry) {
            return Err(survey::not_hermitian::<W>((source, share), place, name, instead));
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
        if let Some(evidence) = self.singularity.clone().filter(|_| !iterates) {
            self.report.method = Method::SparseDirect;
            return Err(self.unsolved(Failure::SparseSingular { evidence }));
        }

        if !share.is_whole() {
            let diagonal = system.traits.has_full_diagonal;
            return Ok(plan::ways_on_ranks(method, preconditioner, self.seems_definite, diagonal));
        }
        let facts = Facts {
            order: rows,
            sides: system.sides(),
            seems_definite: self.seems_definite,
            is_dominant: system.traits.is_dominant,
            has_cores: capacity(self.runtime, false).cores > 0,
            has_gpu: self.seems_definite
                && method != Method::SparseDirect
                && self.matrix().is_ok_and(|matrix| matrix.site().is_on_devices()),
        };
        Ok(plan::ways(method, preconditioner, facts))
    }

    /// Whether the failure so far rules out a way.
    fn is_pointless(&self, way: Way, failure: Option<&Failure>) -> bool {
        let has_iterated = self.report.attempts.iter().any(|attempt| !attempt.history.is_empty());
        let is_spent = has_iterated && self.iterations_left() == Some(0);
        let is_rounding = self.report.backward_error.is_some_and(|error| error <= 2.0 * T::EPSILON);
        match (failure, way) {
            (None, _) => false,
            (Some(Failure::SparseSingular { .. } | Failure::NotFinite { .. }), _) => true,
            (Some(Failure::NormalEquations), Way::Factor { .. }) => true,
            (
                Some(Failure::NotConverged { outcome: Outcome::Indefinite, .. }),
                Way::Iterate { method: Method::Cg, .. },
            ) => true,
            (_, Way::Iterate { .. }) if is_spent => true,
            // The caller has bounded the work, or only rounding errors are left.
            _ => has_iterated && (is_spent || is_rounding) && self.share.rows > plan::COSTLY_ORDER,
        }
    }

    /// Of the solver's limit, which all the ways share.
    pub fn iterations_left(&self) -> Option<usize> {
        let used = self.report.attempts.iter().map(Attempt::iterations).sum();
        self.solver.max_iterations.map(|limit| limit.saturating_sub(used))
    }

    /// The best answer so far, as that of the system that was given.
    fn solution(&self, a: Source<'_>, b: Option<&HostMatrix>) -> Result<Solution, Error> {
        let (own, sides) = (self.system.deliver::<T>(&self.x), self.system.sides());
        let x = self.share.join(own, sides, self.solver.is_x_for_all_ranks)?;
        Ok(Solution::new(x, self.report.clone(), a, b))
    }

    fn deliver(self, a: Source<'_>, b: Option<&HostMatrix>) -> Result<Solution, Error> {
        let mut solution = self.solution(a, b)?;
        let Report { error, iterations, warnings, .. } = &mut solution.report;
        let is_far = |error: &f64| *error > self.solver.wanted_residual().sqrt().max(1e-3);
        if let Some(evidence) = self.singularity {
            warnings.push(format!("the matrix is singular: {evidence}; X is one solution of many"));
        } else if let (Some(error), Some(_)) = (error.filter(is_far), iterations) {
            warnings.push(format!(
                "X fits B, but is up to {error:.1e} from the known answer, so the matrix is singular \
                 or ill-conditioned; try a smaller --tol, or --method sparse-direct"
            ));
        }
        Ok(solution)
    }

    fn give_up(self, failure: Failure, a: Source<'_>, b: Option<&HostMatrix>) -> Error {
        match (&failure, self.singularity.clone()) {
            (Failure::NotConverged { .. }, None) => match self.solution(a, b) {
                Ok(Solution { x, report }) => {
                    Error::Unsolved { failure, report: Box::new(report), best: Some(Box::new(x)) }
                }
                Err(error) => error,
            },
            (Failure::NotConverged { .. }, Some(evidence)) => {
                self.unsolved(Failure::SparseSingular { evidence })
            }
            _ => self.unsolved(failure),
        }
    }

    fn unsolved(&self, failure: Failure) -> Error {
        Error::Unsolved { failure, report: Box::new(self.report.clone()), best: None }
    }
}
