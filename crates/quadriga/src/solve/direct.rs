//! The way through sparse factors, on the cores.
//!
//! An A that is not square goes through the normal equations, whose matrix is AᴴA or AAᴴ. Refining
//! against A itself then wins back the digits that this costs, as long as any are left.

use std::time::Instant;

use quadriga_core::{Bytes, host};
use quadriga_sparse::direct::{Analysis, Factors};
use quadriga_sparse::{Error as Cause, HostCsr};

use super::report::accuracy_limit;
use super::sparse::{Job, Setback};
use super::system::Fit;
use super::{Failure, Method, Stage};
use crate::array::Inexact;
use crate::linalg::magnitude::{is_finite, larger, largest, norm, size};

const MOST_REFINEMENTS: usize = 30;

impl<T: Inexact, W: Inexact> Job<'_, T, W> {
    pub fn factor(&mut self, most_flops: f64) -> Result<(), Setback> {
        self.report.begin(Method::SparseDirect, None);
        let (start, a) = (Instant::now(), self.system.a.clone());
        let (kind, factors, adjoint) = if a.rows() == a.cols() {
            match self.seems_definite.then(|| self.factors(&a, true, most_flops)) {
                None | Some(Err(Setback::Failed(Failure::NegativePivot { .. }))) => {
                    ("LU", self.factors(&a, false, most_flops)?, None)
                }
                Some(factors) => ("Cholesky", factors?, None),
            }
        } else {
            let adjoint = a.adjoint(&self.system.threads)?;
            let (left, right) = if a.rows() > a.cols() { (&adjoint, &*a) } else { (&*a, &adjoint) };
            // Each row of the right factor fills a square of the product.
            let longest = right.offsets().windows(2).map(|ends| ends[1] - ends[0]).max();
            let flops = (longest.unwrap_or(0) as f64).powi(3) / 3.0;
            if flops > most_flops {
                return Err(Setback::Declined { flops });
            }
            let factors =
                self.factors(&left.multiply(right, &self.system.threads)?, true, most_flops);
            if let Err(Setback::Failed(_)) = factors {
                return Err(Setback::Failed(Failure::NormalEquations));
            }
            ("Cholesky of the normal equations", factors?, Some(adjoint))
        };
        self.report.add_factor_time(start.elapsed());

        (self.solver.on_stage)(Stage::Substitute);
        match &adjoint {
            None => {
                self.x.copy_from_slice(&self.system.b);
                factors.solve(&mut self.x, &self.system.threads);
            }
            Some(adjoint) => {
                (0..self.system.sides()).for_each(|side| self.refine(side, adjoint, &factors))
            }
        }
        self.judge(adjoint.as_ref(), factors.condition())?;
        self.report.reason += &format!("; by {kind}");
        Ok(())
    }

    fn factors(
        &self,
        a: &HostCsr<W>,
        by_cholesky: bool,
        most_flops: f64,
    ) -> Result<Factors<W>, Setback> {
        (self.solver.on_stage)(Stage::Order);
        let threads = &self.system.threads;
        let analysis =
            if by_cholesky { Analysis::cholesky(a, threads) } else { Analysis::lu(a, threads) }?;
        let (flops, needed, available) =
            (analysis.flops(), analysis.bytes(), host::available_memory());
        if flops > most_flops {
            return Err(Setback::Declined { flops });
        }
        if needed > available {
            let (needed, available) = (Bytes(needed), Bytes(available));
            return Err(Cause::TooLarge(format!(
                "the sparse factorisation needs {needed} of memory, and {available} is available; \
                 use an iterative method, or a machine with more memory"
            ))
            .into());
        }
        (self.solver.on_stage)(Stage::FactorSparse);
        Ok(analysis.factor(a, threads)?)
    }

    /// Corrects one column of X, from zero, for as long as the corrections shrink.
    fn refine(&mut self, side: usize, adjoint: &HostCsr<W>, factors: &Factors<W>) {
        let (system, (rows, cols)) = (&self.system, self.system.a.shape());
        let (x, mut step) = (&mut self.x[side * cols..][..cols], vec![W::zero(); cols]);
        let mut before = f64::INFINITY;
        for _ in 0..MOST_REFINEMENTS {
            let mut residual = system.residual(side, x);
            if rows < cols {
                factors.solve(&mut residual, &system.threads);
            }
            adjoint.apply(&residual, &mut step, &system.threads);
            if rows > cols {
                factors.solve(&mut step, &system.threads);
            }
            x.iter_mut().zip(&step).for_each(|(x, &step)| *x += step);
            let length = norm(step.iter().copied());
            if length >= before / 2.0 || length <= f64::EPSILON * norm(x.iter().copied()) {
                return;
            }
            before = length;
        }
    }

    /// `condition` is that of the matrix which was factored.
    fn judge(&mut self, adjoint: Option<&HostCsr<W>>, condition: f64) -> Result<(), Setback> {
        (self.solver.on_stage)(Stage::Check);
        let (system, (rows, cols)) = (&self.system, self.system.a.shape());
        let fit = |(side, x): (usize, &mut [W])| {
            system.round::<T>(side, x);
            system.fit(side, x)
        };
        let fits: Vec<Fit> = self.x.chunks_mut(cols).enumerate().map(fit).collect();
        self.report.record(system.whole_residual(&fits), &fits);
        if let Some(at) = self.x.iter().position(|&value| !is_finite(value)) {
            return Err(Setback::Failed(Failure::NotFinite { row: at % cols, scalar: T::NAME }));
        }

        let misfit = fits.iter().map(|fit| fit.backward_error).fold(0.0, larger);
        let backward_error = match adjoint.filter(|_| rows > cols) {
            None => misfit,
            // The best answer leaves a residual, but one at right angles to every column of A.
            Some(adjoint) => {
                let sum = |row| adjoint.row(row).1.iter().map(|&x| size(x)).sum::<f64>();
                let (across, mut slopes) =
                    ((0..cols).map(sum).fold(0.0, larger), vec![W::zero(); cols]);
                let errors = self.x.chunks(cols).zip(&fits).enumerate().map(|(side, (x, fit))| {
                    let residual = system.residual(side, x);
                    adjoint.apply(&residual, &mut slopes, &system.threads);
                    fit.backward_error * largest(&slopes) / (across * largest(&residual))
                });
                errors.fold(0.0, larger)
            }
        };
        self.report.backward_error = Some(backward_error).filter(|error| error.is_finite());
        let (limit, is_single) = (accuracy_limit::<T>(rows.max(cols)), !T::NEEDS_F64);
        if backward_error > limit {
            return Err(Setback::Failed(Failure::Inaccurate { backward_error, limit, is_single }));
        }
        let condition = if adjoint.is_some() { condition.sqrt() } else { condition };
        self.report.condition = Some(condition);
        let of_fit = (rows > cols).then_some(condition * (1.0 + condition * misfit));
        self.report.warn_of_condition::<W>(of_fit);
        if rows <= cols {
            self.report.warn_of_residual::<T>(self.solver.wanted_residual());
        }
        Ok(())
    }
}
