//! The way through an iteration, on the workers. Each column starts from the best answer so far,
//! and is judged on the host, in double precision.

use std::any::Any;
use std::ops::ControlFlow;
use std::sync::Arc;
use std::time::Instant;

use quadriga_sparse::HostCsr;

use super::sparse::{Job, Setback};
use super::system::Fit;
use super::{Failure, Method, Preconditioner, Stage};
use crate::Array;
use crate::array::Inexact;
use crate::linalg::magnitude::{larger, largest, times};
use crate::sparse::{
    Amg, DistributedSparseMatrix, Ic0, Ilu0, Ilut, Jacobi, Krylov, Operator, Outcome, SparseMatrix,
};

/// The limit of the last way, if the solver sets none.
const MOST_ITERATIONS: usize = 20_000;
const RESTART: usize = 30;
/// The workers' residual has their precision. How often they are sent back if the host's is larger.
const MOST_RESUMPTIONS: usize = 2;

/// A, the preconditioner and the rows' weights.
type Operators<T> = (Box<dyn Operator<T>>, Option<Box<dyn Operator<T>>>, Array<T>);

/// What the columns of one attempt share.
struct Iteration<'a, T: Inexact> {
    method: Method,
    matrix: &'a dyn Operator<T>,
    preconditioner: Option<&'a dyn Operator<T>>,
    weights: Array<T>,
    limit: usize,
}

impl<T: Inexact, W: Inexact> Job<'_, T, W> {
    pub fn iterate(
        &mut self,
        method: Method,
        preconditioner: Preconditioner,
        patience: Option<usize>,
    ) -> Result<(), Setback> {
        self.report.begin(method, Some(preconditioner));
        (self.solver.on_stage)(Stage::Precondition { preconditioner });
        let start = Instant::now();
        let (matrix, built, weights) = self.operators(preconditioner)?;
        self.report.add_factor_time(start.elapsed());

        let limit = [patience, self.iterations_left()].into_iter().flatten().min();
        let iteration = Iteration {
            method,
            matrix: &*matrix,
            preconditioner: built.as_deref(),
            weights,
            limit: limit.unwrap_or(MOST_ITERATIONS),
        };
        let (mut fits, mut longest, mut failure) = (Vec::new(), Vec::new(), None);
        for side in 0..self.system.sides() {
            // After a failure, the other columns are only measured.
            if failure.is_some() {
                let order = self.system.unknowns;
                fits.push(self.system.shared_fit(
                    self.share,
                    side,
                    &self.x[side * order..][..order],
                )?);
                continue;
            }
            let (outcome, fit, history) = self.iterate_side(&iteration, side)?;
            fits.push(fit);
            failure = (outcome != Outcome::Converged).then_some((outcome, fit));
            if history.len() > longest.len() || failure.is_some() {
                longest = history;
            }
        }
        self.report.record(self.system.whole_residual(&fits), &fits);
        self.report.record_history(longest);
        failure.map_or(Ok(()), |(outcome, fit)| {
            Err(Setback::Failed(Failure::NotConverged {
                method,
                preconditioner,
                outcome,
                iterations: self.report.iterations.unwrap_or(0),
                residual: fit.residual(),
                equilibrated: fit.equilibrated,
                tolerance: self.solver.wanted_residual(),
            }))
        })
    }

    fn operators(&self, kind: Preconditioner) -> Result<Operators<T>, Setback> {
        if self.share.is_whole() {
            let matrix = self.matrix()?;
            let (built, weights) = (build(kind, &matrix)?, matrix.row_weights());
            return Ok((Box::new(matrix), built, weights));
        }
        let (a, top, left) = (&*self.system.a, self.share.own().start, self.system.window.start);
        let row = |row: usize, entries: &mut Vec<(u32, T)>| {
            let (columns, values) = a.row(row - top);
            let placed = columns.iter().map(|col| left as u32 + col);
            entries.extend(placed.zip(values.iter().map(|&x| times::<W, T>(x, 1.0))));
        };
        let matrix =
            DistributedSparseMatrix::from_narrow_rows(self.runtime, self.share.rows, &row)?;
        let jacobi = (kind == Preconditioner::Jacobi).then(|| matrix.jacobi()).transpose()?;
        let weights = matrix.row_weights()?;
        Ok((Box::new(matrix), jacobi.map(|jacobi| Box::new(jacobi) as _), weights))
    }

    /// A on the workers. It shares the system's copy unless the precisions differ.
    pub fn matrix(&self) -> Result<SparseMatrix<T>, Setback> {
        if let Some(matrix) = self.matrix.get() {
            return Ok(matrix.clone());
        }
        let a = match (&self.system.a as &dyn Any).downcast_ref::<Arc<HostCsr<T>>>() {
            Some(same) => same.clone(),
            None => Arc::new(self.system.a.cast(&self.system.threads)?),
        };
        Ok(self.matrix.get_or_init(|| SparseMatrix::over(self.runtime, a)).clone())
    }

    fn iterate_side(
        &mut self,
        iteration: &Iteration<'_, T>,
        side: usize,
    ) -> Result<(Outcome, Fit, Vec<f64>), Setback> {
        let share = self.share;
        let (system, solver, order) = (&self.system, self.solver, self.system.unknowns);
        let upload = |values: &[W]| {
            let own = values.iter().map(|&x| times::<W, T>(x, 1.0)).collect();
            share.distribute(own).map(|vector| Array::from(&vector))
        };
        let (b, x) = (upload(system.side(side))?, &mut self.x[side * order..][..order]);
        let (method, wanted) = (iteration.method, solver.wanted_residual());
        let (mut tolerance, mut history, mut resumptions) = (wanted, Vec::new(), 0);
        loop {
            // A resumed run's first residual replaces the last one's.
            history.pop();
            let done = history.len();
            let guess = (share.most(largest(x))? > 0.0).then(|| upload(x)).transpose()?;
            let mut krylov = match method {
                Method::Cg => Krylov::cg(),
                Method::Bicgstab => Krylov::bicgstab(),
                _ => Krylov::gmres(RESTART),
            }
            .tolerance(tolerance)
            .max_iterations(iteration.limit.saturating_sub(done))
            .row_weights(&iteration.weights)
            .on_residual(|count, residual| {
                (solver.on_stage)(Stage::Iterate {
                    method,
                    side,
                    iteration: done + count,
                    residual,
                });
                ControlFlow::Continue(())
            });
            if let Some(preconditioner) = iteration.preconditioner {
                krylov = krylov.preconditioner(preconditioner);
            }
            if let Some(guess) = &guess {
                krylov = krylov.guess(guess);
            }
            let found = krylov.solve(iteration.matrix, &b)?;
            let mut keep =
                |best: &[T]| x.iter_mut().zip(best).for_each(|(x, &y)| *x = times(y, 1.0));
            match share.is_whole() {
                true => found.best().view(keep)?,
                false => keep(&share.fetch(&found.best().as_vector()?, share.own())?),
            }
            history.extend(&found.history);

            let has_answer = found.outcome == Outcome::Converged;
            if has_answer {
                system.round::<T>(side, x);
            }
            let fit = system.shared_fit(share, side, x)?;
            let worst = larger(fit.residual(), fit.equilibrated);
            match found.outcome {
                Outcome::Converged if worst <= wanted => {
                    return Ok((Outcome::Converged, fit, history));
                }
                Outcome::Converged if !worst.is_finite() => {
                    let own = x.iter().position(|x| !x.to_c64().is_finite());
                    let place = share.first(own.map(|at| (share.own().start + at, side)))?;
                    let row = place.map_or(0, |(row, _)| row);
                    return Err(Setback::Failed(Failure::NotFinite { row, scalar: T::NAME }));
                }
                Outcome::Converged if resumptions < MOST_RESUMPTIONS => resumptions += 1,
                Outcome::Converged => return Ok((Outcome::Stagnated, fit, history)),
                outcome => return Ok((outcome, fit, history)),
            }
            tolerance *= 0.5 * wanted / worst;
        }
    }
}

fn build<T: Inexact>(
    kind: Preconditioner,
    a: &SparseMatrix<T>,
) -> Result<Option<Box<dyn Operator<T>>>, Setback> {
    Ok(Some(match kind {
        Preconditioner::Auto | Preconditioner::None => return Ok(None),
        Preconditioner::Jacobi => Box::new(Jacobi::new(a)?),
        Preconditioner::Ic0 => Box::new(Ic0::new(a)?),
        Preconditioner::Ilu0 => Box::new(Ilu0::new(a)?),
        Preconditioner::Ilut => Box::new(Ilut::new(a)?),
        Preconditioner::Amg => Box::new(Amg::new(a)?),
    }))
}
