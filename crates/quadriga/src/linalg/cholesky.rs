use std::ops::Range;

use quadriga_kernels::{Diagonal, Op, Part, Product, Triangle, Triangular as Form};

use super::condition;
use super::cut::{Cut, Method};
use super::factored::Factored;
use super::schedule::{self, Elimination};
use super::status::Status;
use super::steps::{Action, Steps};
use super::triangular::Triangles;
use super::{Determinant, Error, identity, square};
use crate::array::Inexact;
use crate::{Matrix, Result, Runtime};

/// A = L Lᴴ, for a Hermitian positive definite matrix.
///
/// ```
/// use quadriga::linalg::Cholesky;
/// use quadriga::{Array, Runtime};
///
/// let runtime = Runtime::new()?;
/// let a = Array::from_rows(&runtime, &[[4.0, 2.0], [2.0, 2.0]]);
/// let b = Array::from_vec(&runtime, vec![8.0, 6.0]);
/// assert_eq!(Cholesky::new(&a)?.solve(&b)?.to_vec()?, [1.0, 2.0]);
///
/// // In place, on a handle.
/// let a = runtime.register_matrix(2, 2, vec![4.0, 2.0, 2.0, 2.0])?;
/// let l = Cholesky::factor(&runtime, a)?.factors().column(0)?;
/// assert_eq!(l.to_vec()?, [2.0, 1.0]);
/// # Ok::<(), quadriga::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Cholesky<T> {
    matrix: Matrix<T>,
    l: Triangles<T>,
}

impl<T: Inexact> Cholesky<T> {
    /// Overwrites the lower triangle of `a` with L, and waits to learn whether that succeeded. The
    /// upper triangle is not used. After a failure, the lower one holds nothing of use.
    pub fn factor(runtime: &Runtime, a: Matrix<T>) -> std::result::Result<Self, Error> {
        let cut =
            Cut::for_factoring::<T>(runtime, square(&a)?, Method::Cholesky).unless_distributed(&a);
        let (l, status) =
            (Triangles::new(runtime, cut, &a)?, Status::new(runtime, cut.is_for_cores));
        let program = Program { l: &l, status: &status };
        schedule::submit(runtime, cut, l.tiles.cols(), Some(&status), &program)?;
        match status.bad_pivot()? {
            None => Ok(Cholesky { matrix: a, l }),
            Some(pivot) => Err(Error::NotPositiveDefinite { pivot }),
        }
    }

    /// Submits the tasks that overwrite each column of `b` with the x for which A x = b.
    pub fn solve_in_place(&self, b: &Matrix<T>) -> Result<()> {
        self.apply(Action::Solve, Op::None, b)
    }

    /// Submits the tasks that make A⁻¹.
    pub fn inverse(&self) -> Result<Matrix<T>> {
        let inverse = identity(&self.l, self.matrix.rows(), self.matrix.rows())?;
        self.solve_in_place(&inverse).map(|()| inverse)
    }

    /// The determinant of A. Waits for the factors.
    pub fn determinant(&self) -> Result<Determinant<T>> {
        Ok(Determinant::of(self.l.diagonal_entries()?.into_iter().flat_map(|root| [root; 2])))
    }

    /// Estimates the [condition number](super#condition) of A. Waits for the factors.
    pub fn condition(&self) -> Result<f64> {
        condition::estimate(self)
    }

    /// The matrix whose lower triangle is L.
    pub fn factors(&self) -> &Matrix<T> {
        &self.matrix
    }
}

impl<T: Inexact> Factored<T> for Cholesky<T> {
    fn runtime(&self) -> &Runtime {
        &self.l.runtime
    }

    fn shape(&self) -> (usize, usize) {
        (self.matrix.rows(), self.matrix.cols())
    }

    fn apply(&self, action: Action, _: Op, b: &Matrix<T>) -> Result<()> {
        let ops =
            if action == Action::Solve { [Op::None, Op::Adjoint] } else { [Op::Adjoint, Op::None] };
        let by_l = |op| Form::left(Triangle::Lower, op, Diagonal::Stored);
        ops.into_iter().try_for_each(|op| self.l.apply(action, by_l(op), b))
    }

    fn pivot_sizes(&self) -> Result<Vec<f64>> {
        Ok(self.l.diagonal_entries()?.iter().map(|root| root.modulus().powi(2)).collect())
    }
}

struct Program<'a, T> {
    l: &'a Triangles<T>,
    status: &'a Status,
}

impl<T: Inexact> Elimination<T> for Program<'_, T> {
    fn factor(&self, steps: Steps, k: usize) -> Result<()> {
        let Triangles { cut, tiles: a, .. } = self.l;
        steps.factor_diagonal(&a[(k, k)], k * cut.tile, self.status)?;
        let rest = k + 1..a.rows();
        cut.groups(rest.len(), rest.len()).0.of(rest).try_for_each(|rows| {
            let below = a.block(rows, k..=k)?;
            steps.triangular(Action::Solve, Form::CHOLESKY_PANEL, &a[(k, k)], &below)
        })
    }

    fn update(&self, steps: Steps, panels: Range<usize>, cols: Range<usize>) -> Result<()> {
        let Triangles { cut, tiles: a, .. } = self.l;
        let rest = a.rows() - panels.end;
        let (row_groups, col_groups) = cut.groups(rest, rest);
        let subtract = |part, inner: &Range<usize>, rows: &Range<usize>, cols: Range<usize>| {
            let product = Product { part, ..Product::subtracting(Op::None, Op::Adjoint) };
            let (left, right) =
                (a.block(rows.clone(), inner.clone())?, a.block(cols.clone(), inner.clone())?);
            steps.product(product, &left, &right, &a.block(rows.clone(), cols)?)
        };
        for (inner, cols) in cut
            .depths
            .of(panels)
            .flat_map(|inner| col_groups.of(cols.clone()).map(move |cols| (inner.clone(), cols)))
        {
            for rows in row_groups.of(cols.start..a.rows()) {
                // A group that starts inside the diagonal block has whole tiles to its left.
                let diagonal = rows.start.min(cols.end)..rows.end.min(cols.end);
                let parts = [(Part::Full, cols.start..diagonal.start), (Part::Lower, diagonal)];
                for (part, cols) in parts.into_iter().filter(|(_, cols)| !cols.is_empty()) {
                    subtract(part, &inner, &rows, cols)?;
                }
            }
        }
        Ok(())
    }

    fn column(&self, col: usize) -> Result<Matrix<T>> {
        self.l.tiles.block(col.., col..=col)
    }
}
