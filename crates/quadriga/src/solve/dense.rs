//! A dense solve from start to end: choose, factor, substitute, judge.
//!
//! `T` is the type of the factors and of X. `W` is its double-precision form, in which the
//! original system is read and the answer is judged.

use std::marker::PhantomData;
use std::time::Instant;

use quadriga_core::Scalar;
use quadriga_io::HostMatrix;
use quadriga_runtime::Runtime;

use super::admission::admit;
use super::conditioning::{Weakest, random_start};
use super::factors::{Factors, Inverse};
use super::magnitude::{is_finite, larger};
use super::residual::subtract_product;
use super::scaling::Scaling;
use super::sides::{self, Sides};
use super::survey::{self, Row};
use super::{Error, Failure, Method, Report, Solution, Solver, Source, Stage, threads};
use crate::linalg::{self, Cholesky, Dense, Lu};

pub(super) fn solve<T: Dense, W: Dense>(
    solver: &Solver<'_>,
    runtime: &Runtime,
    a: Source<'_>,
    b: Option<&HostMatrix>,
) -> Result<Solution, Error> {
    let (order, sides) = (a.rows(), sides::count(a, b)?);
    admit::<T, W>(runtime, order, sides)?;
    (solver.on_stage)(Stage::Prepare);
    let threads = threads::count(runtime);
    let survey = survey::rows::<W>(a, threads)?;
    let (method, reason) = choose::<T, W>(solver.method, a, &survey, threads)?;
    let report = Report::new(method, reason, sides);
    let mut job = Job { solver, runtime, a, survey, threads, report, scalar: PhantomData::<T> };

    let x = if order == 0 {
        job.report.residual = Some(0.0);
        Vec::new()
    } else {
        let b = sides::gather(b, &job.survey)?;
        let (factors, scaling) = job.factor()?;
        job.substitute_and_judge(&factors, &scaling, b)?
    };
    let mut report = job.report;
    if b.is_none() {
        report.error = Some(x.iter().map(|&x| (x - T::one()).modulus()).fold(0.0, larger));
    }
    let x = match b.is_none_or(HostMatrix::is_vector) && sides == 1 {
        true => HostMatrix::from_vector(x),
        false => HostMatrix::from_dense(order, sides, x).expect("X has a column for each of B's"),
    };
    Ok(Solution { x, report })
}

/// The method to try first, and why.
fn choose<T: Scalar, W: Scalar>(
    wanted: Method,
    a: Source<'_>,
    survey: &[Row<W>],
    threads: usize,
) -> Result<(Method, String), Error> {
    let symmetric = if a.is_complex() { "Hermitian" } else { "symmetric" };
    let asked = || Ok((wanted, "it was asked for".to_owned()));
    if wanted == Method::Lu {
        return asked();
    }
    let not_positive = survey.iter().position(|row| row.diagonal <= 0.0);
    match (wanted, survey::asymmetry(a, survey, T::EPSILON, threads), not_positive) {
        (Method::Auto, Some(_), _) => Ok((Method::Lu, format!("A is not {symmetric}"))),
        (Method::Auto, None, Some(row)) => Ok((
            Method::Lu,
            format!("A is {symmetric}, but diagonal entry {} is not positive", row + 1),
        )),
        (Method::Auto, None, None) => {
            Ok((Method::Cholesky, format!("A is {symmetric}, with a positive diagonal")))
        }
        (_, None, _) => asked(),
        (_, Some((row, col)), _) => {
            let show = |row: usize, col: usize| {
                format!("A({}, {}) is {:e}", row + 1, col + 1, survey::entry::<W>(a, row, col))
            };
            let mirror = if row == col { "not real".into() } else { show(col, row) };
            Err(Error::Invalid(format!(
                "cholesky needs a {symmetric} positive definite matrix, and A is not {symmetric}: \
                 {} but {mirror}; use the method lu or auto",
                show(row, col)
            )))
        }
    }
}

struct Job<'a, T, W> {
    solver: &'a Solver<'a>,
    runtime: &'a Runtime,
    a: Source<'a>,
    survey: Vec<Row<W>>,
    threads: usize,
    report: Report,
    scalar: PhantomData<T>,
}

impl<T: Dense, W: Dense> Job<'_, T, W> {
    fn factor(&mut self) -> Result<(Factors<T>, Scaling), Error> {
        let failure = match self.try_method() {
            Ok(factored) => return Ok(factored),
            Err(linalg::Error::NotPositiveDefinite { pivot, .. })
                if self.solver.method == Method::Auto =>
            {
                self.report.method = Method::Lu;
                self.report.reason =
                    format!("A is not positive definite: Cholesky stopped at pivot {}", pivot + 1);
                (self.solver.on_stage)(Stage::Prepare);
                return self.factor();
            }
            Err(linalg::Error::NotPositiveDefinite { pivot, .. }) => {
                Failure::NotPositiveDefinite { pivot }
            }
            Err(linalg::Error::Singular { pivot, .. }) => {
                Failure::Singular { pivot, is_single: !T::NEEDS_F64 }
            }
            Err(linalg::Error::Runtime(error)) => return Err(error.into()),
        };
        Err(self.unsolved(failure))
    }

    /// Stores the scaled A in a new handle, and factors it there by the report's method.
    fn try_method(&mut self) -> Result<(Factors<T>, Scaling), linalg::Error> {
        let (order, method) = (self.a.rows(), self.report.method);
        let is_cholesky = method == Method::Cholesky;
        let matrix = self.runtime.zeros_matrix::<T>(order, order);
        let store = if is_cholesky { Scaling::store_hermitian } else { Scaling::store_general };
        let scaling = matrix
            .view_mut(|target| store(self.a, &self.survey, target, self.threads))
            .map_err(linalg::Error::Runtime)?;

        let per_cube = if is_cholesky { 1.0 } else { 2.0 } * if T::IS_COMPLEX { 4.0 } else { 1.0 };
        let flops = per_cube * (order as f64).powi(3) / 3.0;
        (self.solver.on_stage)(Stage::Factor { method, flops });
        let start = Instant::now();
        let factors = match is_cholesky {
            true => Factors::Cholesky(Cholesky::factor(self.runtime, matrix)?),
            false => Factors::Lu(Lu::factor(self.runtime, matrix)?),
        };
        self.report.factor_time = Some(start.elapsed());
        Ok((factors, scaling))
    }

    /// Gives X if it can be trusted. The condition estimate rides along as one more column, both
    /// through the factors and through the original A.
    fn substitute_and_judge(
        &mut self,
        factors: &Factors<T>,
        scaling: &Scaling,
        mut b: Vec<W>,
    ) -> Result<Vec<T>, Error> {
        (self.solver.on_stage)(Stage::Substitute);
        let (order, len, count) = (self.a.rows(), b.len(), self.report.right_hand_sides);
        let sides = Sides::scale(&mut b, scaling);
        b.reserve_exact(order);
        b.extend(random_start::<W>(order));
        let mut x = factors.solve(self.runtime, Inverse::OfMatrix, &b)?;
        let weakest = Weakest::<W>::find(self.runtime, factors, &x[len..])?;
        x.truncate(len);
        b.truncate(len);
        sides.deliver(&mut x);

        (self.solver.on_stage)(Stage::Check);
        let mut y = Vec::with_capacity(len + order);
        y.extend(sides.recover::<T, W>(&x));
        if let Some(weakest) = &weakest {
            y.extend(&weakest.u);
            b.extend(weakest.image());
        }
        let measures = subtract_product(self.a, scaling, &y, &mut b, self.threads);
        let backward_error = measures.backward_errors[..count].iter().copied().fold(0.0, larger);
        let finite = |value: f64| value.is_finite().then_some(value);
        self.report.residual = finite(sides.relative_norm(&b[..len]));
        self.report.backward_error = finite(backward_error);

        // LAPACK's tests accept 30 n ε, which for a large n in single precision accepts anything.
        let limit = (30.0 * order as f64 * T::EPSILON).min(1e-3);
        match weakest {
            // Factors that do not reproduce A say nothing about its condition.
            Some(_) if measures.backward_errors[count] > limit => {}
            Some(weakest) => {
                let condition = weakest.condition(measures.longest_row);
                self.report.condition = finite(condition);
                if weakest.shows_singular(&b[len..], measures.longest_row, T::EPSILON) {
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
            return Err(self.unsolved(Failure::NotFinite { row: at % order, scalar: T::NAME }));
        }
        if backward_error > limit {
            let is_single = !T::NEEDS_F64;
            return Err(self.unsolved(Failure::Inaccurate { backward_error, limit, is_single }));
        }
        self.warn_of_doubts();
        Ok(x)
    }

    fn warn_of_doubts(&mut self) {
        let few_digits = if T::NEEDS_F64 { 4.0 } else { 2.0 };
        let Report { condition, residual, warnings, .. } = &mut self.report;
        match condition.map(|condition| (condition, -(condition * T::EPSILON).log10())) {
            Some((condition, digits)) if digits < few_digits => warnings.push(format!(
                "the matrix is ill-conditioned: with rows and columns scaled, its condition \
                 number is {condition:.1e} or more, so in {} even digit {:.0} of X may be wrong",
                T::NAME,
                digits.ceil()
            )),
            Some(_) => {}
            None => warnings.push(
                "the factors grew too large to estimate the condition number; X fits this B, but \
                 may be far from the true solution"
                    .into(),
            ),
        }
        let (residual, wanted) = (residual.unwrap_or(f64::INFINITY), self.solver.wanted_residual());
        if residual > wanted {
            warnings.push(format!(
                "the residual is {residual:.1e}, above the tolerance of {wanted:e}, though X is \
                 as good as rounding errors in {} allow",
                T::NAME
            ));
        }
    }

    fn singular(&self, pivots: &[f64], condition: f64) -> Error {
        // Sizes have no sign, so NaN sorts last.
        let smallest = pivots.iter().copied().enumerate().min_by(|a, b| a.1.total_cmp(&b.1));
        let (pivot, size) = smallest.expect("an empty matrix is not factored");
        let is_single = !T::NEEDS_F64;
        self.unsolved(Failure::NumericallySingular { pivot, size, condition, is_single })
    }

    fn unsolved(&self, failure: Failure) -> Error {
        Error::Unsolved { failure, report: Box::new(self.report.clone()) }
    }
}
