//! The factors of S = R A C, where R and C are diagonal, and solves with A through them.

use quadriga_core::Scalar;
use quadriga_direct::{Double, Factors, Plan};

use super::{CHOLESKY, condition, explain};
use crate::host::algebra::row_times;
use crate::host::survey::power_of_two_to_unit;
use crate::number::Number;
use crate::{Error, HostCsr, Result, Threads};

const MOST_REFINEMENTS: usize = 3;

/// A factored matrix of any precision, seen in the type `T`.
pub(crate) trait Solver<T>: Send + Sync {
    fn solve(&self, adjoint: bool, columns: &mut [T]);
    fn condition(&self) -> f64;
}

struct Scaled<W> {
    factors: Box<dyn Factors<W>>,
    row_scales: Vec<f64>,
    col_scales: Vec<f64>,
    /// S, if the factors may have grown so that solutions need refining.
    matrix: Option<HostCsr<W>>,
    condition: f64,
}

pub(crate) fn factor<T: Scalar, W: Double>(
    plan: &Plan,
    method: &'static str,
    a: &HostCsr<T>,
    threads: &Threads,
) -> Result<Box<dyn Solver<T>>> {
    Ok(Box::new(Scaled::<W>::new(plan, method, &*a.as_type(threads)?, T::EPSILON, threads)?))
}

impl<W: Double> Scaled<W> {
    /// `epsilon` is that of the type that the matrix was given in.
    #[inline(never)]
    fn new(
        plan: &Plan,
        method: &'static str,
        a: &HostCsr<W>,
        epsilon: f64,
        threads: &Threads,
    ) -> Result<Self> {
        let (row_scales, col_scales) = if method == CHOLESKY {
            let to_scale = |entry: W| power_of_two_to_unit(entry.real().sqrt());
            let scales: Vec<f64> = a.diagonal(threads).into_iter().map(to_scale).collect();
            (scales.clone(), scales)
        } else {
            a.equilibrate(threads)
        };
        let matrix = a.scale_lines(Some(&row_scales), Some(&col_scales), threads)?;
        let columns = matrix.transpose(threads)?;
        let (planned, rows) = (plan.pattern(), columns.columns.iter().map(|&row| row as usize));
        if planned.starts != columns.offsets || !rows.eq(planned.rows.iter().copied()) {
            return Err(Error::Invalid(format!(
                "{method} was analysed for a matrix with other entries; analyse this one"
            )));
        }
        require_no_empty_line(&matrix, "row")?;
        require_no_empty_line(&columns, "column")?;
        let sum = |col| columns.row(col).1.iter().map(|value| value.modulus()).sum();
        let norm = (0..columns.rows()).map(sum).fold(0.0, f64::max);
        let factors = W::factor(plan, columns.values).map_err(|fault| explain(fault, method))?;
        let condition = condition::judge(&matrix, norm, epsilon, &*factors)?;
        let matrix = (method != CHOLESKY).then_some(matrix);
        Ok(Scaled { factors, row_scales, col_scales, matrix, condition })
    }

    /// Solves with S, and refines each column while that halves its residual.
    #[inline(never)]
    fn solve_scaled(&self, adjoint: bool, b: Vec<W>) -> Vec<W> {
        let mut x = b.clone();
        self.factors.solve(adjoint, &mut x);
        let Some(matrix) = &self.matrix else { return x };
        for (x, b) in x.chunks_mut(matrix.rows()).zip(b.chunks(matrix.rows())) {
            let mut step = residual(matrix, adjoint, x, b);
            for _ in 0..MOST_REFINEMENTS {
                let before = largest(&step);
                if before <= 4.0 * f64::EPSILON * (largest(x) + largest(b)) {
                    break;
                }
                self.factors.solve(adjoint, &mut step);
                let refined: Vec<W> = step.iter().zip(&*x).map(|(&step, &x)| x + step).collect();
                step = residual(matrix, adjoint, &refined, b);
                if largest(&step) >= 0.5 * before {
                    break;
                }
                x.copy_from_slice(&refined);
            }
        }
        x
    }
}

impl<T: Scalar, W: Double> Solver<T> for Scaled<W> {
    fn solve(&self, adjoint: bool, columns: &mut [T]) {
        let (rows, cols) = (self.row_scales.iter().cycle(), self.col_scales.iter().cycle());
        let (before, after) = if adjoint { (cols, rows) } else { (rows, cols) };
        let b = columns.iter().zip(before).map(|(b, &scale)| b.convert::<W>().times(scale));
        let solutions = self.solve_scaled(adjoint, b.collect()).into_iter().zip(after);
        columns
            .iter_mut()
            .zip(solutions)
            .for_each(|(to, (x, &scale))| *to = x.times(scale).convert());
    }

    fn condition(&self) -> f64 {
        self.condition
    }
}

fn require_no_empty_line<W: Scalar>(lines: &HostCsr<W>, what: &str) -> Result<()> {
    match (0..lines.rows()).find(|&line| lines.row(line).1.iter().all(W::is_zero)) {
        None => Ok(()),
        Some(line) => Err(Error::Singular {
            evidence: format!("{what} {line}, counting from 0, is all zeros"),
            condition: f64::INFINITY,
        }),
    }
}

/// b − S x, or b − Sᴴ x.
pub(super) fn residual<W: Scalar>(matrix: &HostCsr<W>, adjoint: bool, x: &[W], b: &[W]) -> Vec<W> {
    let mut rest = b.to_vec();
    for row in 0..matrix.rows() {
        if adjoint {
            matrix.entries_of(row).for_each(|(col, value)| rest[col] -= value.conjugate() * x[row]);
        } else {
            rest[row] -= row_times(matrix, row, x);
        }
    }
    rest
}

fn largest<W: Scalar>(x: &[W]) -> f64 {
    x.iter().fold(0.0, |most, x| x.modulus().max(most))
}
