//! A dense solve from start to end: choose, factor, substitute, judge.
//!
//! `T` is the type of the factors and of X. `W` is its double-precision form, in which the
//! original system is read and the answer is judged.

use std::cmp::Ordering;
use std::marker::PhantomData;
use std::time::Instant;

use quadriga_core::Scalar;
use quadriga_io::HostMatrix;
use quadriga_kernels::Op;
use quadriga_runtime::Runtime;

use super::admission::admit;
use super::bands;
use super::report::accuracy_limit;
use super::residual::Scaled;
use super::scaling::Scaling;
use super::share::Share;
use super::sides::{self, Sides};
use super::survey::{self, Row};
use super::{Error, Failure, Method, Report, Solution, Solver, Source, Stage, threads};
use crate::array::Inexact;
use crate::linalg::condition::{Weakest, first_dependent, of_least_squares, random_start};
use crate::linalg::factored::{Adjoint, Factored};
use crate::linalg::magnitude::{is_finite, larger, largest};
use crate::linalg::owners::zeros_for;
use crate::linalg::steps::Action;
use crate::linalg::{self, Cholesky, Lu, Qr};

type Factors<T> = Box<dyn Factored<T>>;

/// `wanted` is a dense method, or the choice among them.
pub(super) fn solve<T: Inexact, W: Inexact>(
    solver: &Solver<'_>,
    wanted: Method,
    runtime: &Runtime,
    a: Source<'_>,
    b: Option<&HostMatrix>,
    sides: usize,
) -> Result<Solution, Error> {
    let (rows, cols) = (a.rows(), a.cols());
    admit::<T, W>(runtime, (rows, cols), sides)?;
    (solver.on_stage)(Stage::Prepare);
    let threads = threads::count(runtime);
    let share = Share::new(runtime, rows);
    let survey = survey::rows::<W>(a, share, threads)?;
    let (method, reason) = choose::<T, W>(wanted, a, &survey, (share, threads))?;
    let mut report = Report::new(method, reason, sides);
    report.begin(method, None);
    let mut job = Job {
        solver,
        is_auto: wanted == Method::Auto,
        runtime,
        a,
        survey,
        threads,
        report,
        scalar: PhantomData::<T>,
    };

    let x = if rows.min(cols) == 0 {
        let has_rest = rows > 0 && largest(&sides::gather(b, &job.survey, share)?) > 0.0;
        job.report.residual = Some(if has_rest { 1.0 } else { 0.0 });
        vec![T::zero(); cols * sides]
    } else {
        job.solve(b)?
    };
    Ok(Solution::new(x, job.report, a, b))
}

/// The method to try first, and why.
fn choose<T: Scalar, W: Scalar>(
    wanted: Method,
    a: Source<'_>,
    survey: &[Row<W>],
    (share, threads): (Share<'_>, usize),
) -> Result<(Method, String), Error> {
    let symmetric = if a.is_complex() { "Hermitian" } else { "symmetric" };
    let asked = || Ok((wanted, "it was asked for".to_owned()));
    match (wanted, a.rows().cmp(&a.cols())) {
        (Method::Lu | Method::Qr, _) => return asked(),
        (_, Ordering::Greater) => return Ok((Method::Qr, "A is tall: least squares".into())),
        (_, Ordering::Less) => return Ok((Method::Qr, "A is wide: least norm".into())),
        (_, Ordering::Equal) => {}
    }
    let not_positive = survey.iter().position(|row| row.diagonal <= 0.0);
    match (wanted, survey::asymmetry(a, survey, T::EPSILON, (share, threads))?, not_positive) {
        (Method::Auto, Some(_), _) => Ok((Method::Lu, format!("A is not {symmetric}"))),
        (Method::Auto, None, Some(row)) => Ok((
            Method::Lu,
            format!("A is {symmetric}, but diagonal entry {} is not positive", row + 1),
        )),
        (Method::Auto, None, None) => {
            Ok((Method::Cholesky, format!("A is {symmetric}, with a positive diagonal")))
        }
        (_, None, _) => asked(),
        (_, Some(place), _) => {
            Err(survey::not_hermitian::<W>((a, share), place, "cholesky", "the method lu or auto"))
        }
    }
}

struct Job<'a, T, W> {
    solver: &'a Solver<'a>,
    is_auto: bool,
    runtime: &'a Runtime,
    a: Source<'a>,
    survey: Vec<Row<W>>,
    threads: usize,
    report: Report,
    scalar: PhantomData<T>,
}

impl<T: Inexact, W: Inexact> Job<'_, T, W> {
    /// If the choice is free, LU follows a Cholesky that stops, and QR an LU whose factors grow.
    fn solve(&mut self, b: Option<&HostMatrix>) -> Result<Vec<T>, Error> {
        let sides = sides::gather(b, &self.survey, Share::new(self.runtime, self.a.rows()))?;
        let factored = self.factor();
        let (failure, report) = match factored
            .and_then(|(factors, scaling)| self.substitute_and_judge(&*factors, &scaling, sides))
        {
            Err(Error::Unsolved { failure, report, .. }) if self.is_auto => (failure, report),
            verdict => return verdict,
        };
        let (method, reason) = match (&failure, report.method) {
            (Failure::NotPositiveDefinite { pivot }, _) => (
                Method::Lu,
                format!("A is not positive definite: Cholesky stopped at pivot {}", pivot + 1),
            ),
            (Failure::Inaccurate { .. } | Failure::NotFinite { .. }, Method::Lu) => {
                (Method::Qr, "LU's answer was not accurate".into())
            }
            _ => return Err(Error::Unsolved { failure, report, best: None }),
        };
        self.report = Report {
            attempts: report.attempts,
            ..Report::new(method, reason, report.right_hand_sides)
        };
        let attempt = self.report.attempts.last().expect("one has failed");
        (self.solver.on_stage)(Stage::GiveWay { attempt });
        self.report.begin(method, None);
        (self.solver.on_stage)(Stage::Prepare);
        self.solve(b)
    }

    fn factor(&mut self) -> Result<(Factors<T>, Scaling), Error> {
        let failure = match self.try_method() {
            Ok(factored) => return Ok(factored),
            Err(linalg::Error::NotPositiveDefinite { pivot, .. }) => {
                Failure::NotPositiveDefinite { pivot }
            }
            Err(linalg::Error::Singular { pivot, .. }) => {
                Failure::Singular { pivot, is_single: !T::NEEDS_F64 }
            }
            Err(linalg::Error::RankDeficient { .. }) => unreachable!("QR factors any matrix"),
            Err(linalg::Error::Runtime(error)) => return Err(error.into()),
        };
        Err(self.unsolved(failure))
    }

    /// Stores the scaled A in a new handle, and factors it there by the report's method.
    fn try_method(&mut self) -> Result<(Factors<T>, Scaling), linalg::Error> {
        let (rows, cols, method) = (self.a.rows(), self.a.cols(), self.report.method);
        let (long, short) = (rows.max(cols), rows.min(cols));
        let layout = match method {
            Method::Cholesky => linalg::cut::Method::Cholesky,
            Method::Qr => linalg::cut::Method::Qr,
            _ => linalg::cut::Method::Lu,
        };
        let matrix = zeros_for::<T>(self.runtime, (long, short), Some(layout))?;
        let scaling = self.store(&matrix)?;

        let share = match method {
            Method::Cholesky => 0.5,
            Method::Qr => 2.0,
            _ => 1.0,
        } * if T::IS_COMPLEX { 4.0 } else { 1.0 };
        let flops = share * (short as f64).powi(2) * (long as f64 - short as f64 / 3.0);
        (self.solver.on_stage)(Stage::Factor { method, flops });
        let start = Instant::now();
        let factors: Factors<T> = match method {
            Method::Cholesky => Box::new(Cholesky::factor(self.runtime, matrix.clone())?),
            Method::Qr if rows < cols => {
                Box::new(Adjoint(Qr::factor(self.runtime, matrix.clone())?))
            }
            Method::Qr => Box::new(Qr::factor(self.runtime, matrix.clone())?),
            _ => Box::new(Lu::factor(self.runtime, matrix.clone())?),
        };
        matrix.wait()?;
        self.report.factor_time = Some(start.elapsed());
        Ok((factors, scaling))
    }

    fn store(&self, matrix: &crate::Matrix<T>) -> crate::Result<Scaling> {
        let (a, survey, threads) = (self.a, &self.survey[..], self.threads);
        let share = Share::new(self.runtime, a.rows());
        match self.report.method {
            method if !share.is_whole() => {
                bands::store(method, (a, survey), matrix, (share, threads))
            }
            Method::Cholesky => {
                matrix.view_mut(|target| Scaling::store_hermitian(a, survey, target, threads))
            }
            _ if a.rows() < a.cols() => {
                matrix.view_mut(|target| Scaling::store_adjoint(a, survey, target, threads))
            }
            _ => {
                let rows = Scaling::general_rows(a, survey, share, threads)?;
                matrix.view_mut(|target| Scaling::store_general::<T, W>(a, rows, target, threads))
            }
        }
    }

    /// Gives X if it can be trusted. The condition estimate rides along as one more column, both
    /// through the factors and through the original A.
    fn substitute_and_judge(
        &mut self,
        factors: &dyn Factored<T>,
        scaling: &Scaling,
        mut b: Vec<W>,
    ) -> Result<Vec<T>, Error> {
        (self.solver.on_stage)(Stage::Substitute);
        let (rows, cols, count) = (self.a.rows(), self.a.cols(), self.report.right_hand_sides);
        let len = b.len();
        let sides = Sides::scale(&mut b, scaling);
        b.reserve_exact(rows);
        b.extend(random_start::<W>(rows));
        let mut x = factors.pass(Action::Solve, Op::None, &b)?;
        let weakest = Weakest::<W>::find(factors, &x[cols * count..])?;
        x.truncate(cols * count);
        b.truncate(len);
        sides.deliver(&mut x);

        (self.solver.on_stage)(Stage::Check);
        let mut y = Vec::with_capacity(x.len() + cols);
        y.extend(sides.recover::<T, W>(&x));
        if let Some(weakest) = &weakest {
            y.extend(&weakest.u);
            b.extend(weakest.image());
        }
        let (backward_errors, norm) = self.measure(scaling, &y, &mut b)?;
        let backward_error = backward_errors[..count].iter().copied().fold(0.0, larger);
        let finite = |value: f64| value.is_finite().then_some(value);
        self.report.residual = finite(sides.relative_norm(&b[..len]));
        self.report.backward_error = finite(backward_error);

        let limit = accuracy_limit::<T>(rows.max(cols));
        match weakest {
            // Factors that do not reproduce A say nothing about its condition.
            Some(_) if backward_errors[count] > limit => {}
            Some(weakest) => {
                let condition = weakest.condition(norm);
                self.report.condition = finite(condition);
                if weakest.shows_singular(&b[len..], norm, T::EPSILON) {
                    return Err(self.singular(&factors.pivot_sizes()?, condition));
                }
            }
            None => {
                let pivots = factors.pivot_sizes()?;
                let has_grown = pivots.iter().any(|&size| size * T::EPSILON > 1.0);
                if !has_grown || pivots.iter().any(|&size| size < T::EPSILON) {
                    return Err(self.singular(&pivots, f64::INFINITY));
                }
            }
        }
        if let Some(at) = x.iter().position(|&value| !is_finite(value)) {
            return Err(self.unsolved(Failure::NotFinite { row: at % cols, scalar: T::NAME }));
        }
        if backward_error > limit {
            let is_single = !T::NEEDS_F64;
            return Err(self.unsolved(Failure::Inaccurate { backward_error, limit, is_single }));
        }
        let of_fit = self.report.condition.filter(|_| rows > cols).map(|condition| {
            of_least_squares(condition, norm, (rows, cols), &b[..len], &y[..x.len()])
        });
        self.report.warn_of_condition::<T>(of_fit);
        if rows <= cols {
            self.report.warn_of_residual::<T>(self.solver.wanted_residual());
        }
        Ok(x)
    }

    /// Turns B into the residuals of Y. Gives each column's backward error, and a lower bound on the
    /// scaled matrix's 2-norm.
    fn measure(&self, scaling: &Scaling, y: &[W], b: &mut [W]) -> Result<(Vec<f64>, f64), Error> {
        let (rows, cols) = (self.a.rows(), self.a.cols());
        let sizes = |values: &[W], len: usize| -> Vec<f64> {
            let size = |column: &[W]| match column.iter().all(|&value| is_finite(value)) {
                true => largest(column),
                false => f64::INFINITY,
            };
            values.chunks(len).map(size).collect()
        };
        let (a, given) = (Scaled::new(self.runtime, self.a, scaling, self.threads), sizes(b, rows));
        let norms = a.subtract(Op::None, y, b)?;
        let (mut misfits, mut norm) = (sizes(b, rows), norms.longest_row);
        if rows > cols {
            // The best answer leaves a residual, but one at right angles to every column of A.
            let mut slopes = vec![W::zero(); y.len()];
            let across = a.subtract(Op::Adjoint, b, &mut slopes)?;
            let relative = |slope: f64| slope / across.infinity.max(f64::MIN_POSITIVE);
            misfits = sizes(&slopes, cols).into_iter().map(relative).collect();
            norm = larger(norm, across.longest_row);
        }
        let errors = misfits.into_iter().zip(y.chunks(cols)).zip(given);
        let errors = errors.map(|((misfit, y), b)| match misfit {
            0.0 | f64::INFINITY => misfit,
            _ => misfit / (norms.infinity * largest(y) + b),
        });
        Ok((errors.collect(), norm))
    }

    fn singular(&self, pivots: &[f64], condition: f64) -> Error {
        let is_single = !T::NEEDS_F64;
        if self.a.rows() != self.a.cols() {
            let (line, is_wide) = (first_dependent::<T>(pivots), self.a.rows() < self.a.cols());
            return self.unsolved(Failure::RankDeficient { line, is_wide, condition, is_single });
        }
        // Sizes have no sign, so NaN sorts last.
        let smallest = pivots.iter().copied().enumerate().min_by(|a, b| a.1.total_cmp(&b.1));
        let (pivot, size) = smallest.expect("an empty matrix is not factored");
        self.unsolved(Failure::NumericallySingular { pivot, size, condition, is_single })
    }

    fn unsolved(&self, failure: Failure) -> Error {
        let mut report = Box::new(self.report.clone());
        report.fail(&failure);
        Error::Unsolved { failure, report, best: None }
    }
}
