use std::ops::Range;

use quadriga_kernels::{Diagonal, Op, Order, Product, Triangle, Triangular as Form};

use super::condition;
use super::cut::{Cut, Method};
use super::factored::Factored;
use super::owners::{copy_tiles, with_whole_columns};
use super::schedule::{self, Elimination};
use super::status::Status;
use super::steps::{Action, Exchanges, Steps, Urgency};
use super::triangular::Triangles;
use super::{Determinant, Error, identity, mismatch, square};
use crate::array::Inexact;
use crate::{Matrix, Result, Runtime, Vector};

/// P A = L U with partial pivoting, for a square matrix.
///
/// ```
/// use quadriga::linalg::{Error, Lu};
/// use quadriga::{Array, Runtime};
///
/// let runtime = Runtime::new()?;
/// let lu = Lu::new(&Array::from_rows(&runtime, &[[0.0, 2.0], [4.0, 1.0]]))?;
/// assert_eq!(lu.solve(&Array::from_vec(&runtime, vec![4.0, 6.0]))?.to_vec()?, [1.0, 2.0]);
/// assert_eq!(lu.pivots()?, [1, 1]);
///
/// let singular = Lu::new(&Array::from_rows(&runtime, &[[1.0, 2.0], [2.0, 4.0]]));
/// assert!(matches!(singular, Err(Error::Singular { pivot: 1, .. })));
/// # Ok::<(), quadriga::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Lu<T> {
    matrix: Matrix<T>,
    factors: Triangles<T>,
    /// Each is relative to the first row of its panel.
    pivots: Vector<u32>,
}

impl<T: Inexact> Lu<T> {
    /// Overwrites `a` with L and U, and waits to learn whether a pivot was zero. A matrix that is
    /// singular only to rounding is not noticed here: see [`condition`](Self::condition). After a
    /// failure, `a` holds nothing of use.
    pub fn factor(runtime: &Runtime, a: Matrix<T>) -> std::result::Result<Self, Error> {
        let (lu, status) = Lu::submit(runtime, a, true)?;
        match status.bad_pivot()? {
            None => Ok(lu),
            Some(pivot) => Err(Error::Singular { pivot }),
        }
    }

    /// Like [`factor`](Self::factor), but goes on past a zero pivot.
    pub(super) fn factor_any(runtime: &Runtime, a: Matrix<T>) -> Result<Self> {
        Lu::submit(runtime, a, false).map(|(lu, _)| lu)
    }

    fn submit(runtime: &Runtime, a: Matrix<T>, may_give_up: bool) -> Result<(Self, Status)> {
        let cut = Cut::for_factoring::<T>(runtime, square(&a)?, Method::Lu).unless_distributed(&a);
        // Row exchanges take whole columns, which would otherwise be gathered anew for each panel.
        if let Some(columns) = with_whole_columns(runtime, &a, cut.tile)? {
            let (Lu { pivots, .. }, status) = Lu::submit(runtime, columns.clone(), may_give_up)?;
            copy_tiles(runtime, (&columns, &a), cut.tile)?;
            return Ok((
                Lu { pivots, factors: Triangles::new(runtime, cut, &a)?, matrix: a },
                status,
            ));
        }
        let status = Status::new(runtime, may_give_up && cut.is_for_cores);
        let factors = Triangles::new(runtime, cut, &a)?;
        let lu = Lu { pivots: runtime.zeros(a.rows()), factors, matrix: a };
        let program = Program { lu: &lu, pivots: lu.pivots.chunks(cut.tile)?, status: &status };
        schedule::submit(runtime, cut, program.pivots.len(), Some(&status), &program)?;
        program.exchange_rows_of_l()?;
        Ok((lu, status))
    }

    /// Submits the tasks that overwrite each column of `b` with the x for which A x = b.
    pub fn solve_in_place(&self, b: &Matrix<T>) -> Result<()> {
        self.apply(Action::Solve, Op::None, b)
    }

    /// Like [`solve_in_place`](Self::solve_in_place), for Aᴴ x = b.
    pub fn solve_adjoint_in_place(&self, b: &Matrix<T>) -> Result<()> {
        self.apply(Action::Solve, Op::Adjoint, b)
    }

    /// Submits the tasks that make A⁻¹.
    pub fn inverse(&self) -> Result<Matrix<T>> {
        let inverse = identity(&self.factors, self.matrix.rows(), self.matrix.rows())?;
        self.solve_in_place(&inverse).map(|()| inverse)
    }

    /// The determinant of A. Waits for the factors.
    pub fn determinant(&self) -> Result<Determinant<T>> {
        let rows = self.factors.diagonal_entries()?.into_iter().zip(self.pivots()?).enumerate();
        Ok(Determinant::of(rows.map(|(row, (u, pivot))| if pivot == row { u } else { -u })))
    }

    /// Estimates the [condition number](super#condition) of A. Waits for the factors.
    pub fn condition(&self) -> Result<f64> {
        condition::estimate(self)
    }

    /// The matrix that has U on and above its diagonal, and below it L, whose diagonal is ones.
    pub fn factors(&self) -> &Matrix<T> {
        &self.matrix
    }

    /// P, as in LAPACK: for each `i` in turn, row `i` was exchanged with row `pivots[i]`.
    pub fn pivots(&self) -> Result<Vec<usize>> {
        let tile = self.factors.cut.tile;
        let absolute = |(row, &pivot): (usize, &u32)| row - row % tile + pivot as usize;
        self.pivots.view(|pivots| pivots.iter().enumerate().map(absolute).collect())
    }

    fn permute(&self, b: &Matrix<T>, order: Order) -> Result<()> {
        let Triangles { runtime, cut, .. } = &self.factors;
        let b = b.tiles(cut.tile, cut.sides_tile)?;
        cut.sides(b.cols()).of(0..b.cols()).try_for_each(|cols| {
            let columns = b.block(.., cols)?;
            let exchanges = Exchanges { tile: cut.tile, order, first_cols: columns.cols() };
            Steps::new(runtime, Urgency::Panel).swap_rows(exchanges, &self.pivots, &columns)
        })
    }
}

impl<T: Inexact> Factored<T> for Lu<T> {
    fn runtime(&self) -> &Runtime {
        &self.factors.runtime
    }

    fn shape(&self) -> (usize, usize) {
        (self.matrix.rows(), self.matrix.cols())
    }

    fn apply(&self, action: Action, op: Op, b: &Matrix<T>) -> Result<()> {
        if b.rows() != self.matrix.rows() {
            return Err(mismatch(self.shape(), b));
        }
        self.factors.require_alike(b)?;
        let by_l = Form::left(Triangle::Lower, op, Diagonal::Unit);
        let by_u = Form::left(Triangle::Upper, op, Diagonal::Stored);
        if action.starts_at_left(op) {
            self.permute(b, Order::Forward)?;
            [by_l, by_u].into_iter().try_for_each(|form| self.factors.apply(action, form, b))
        } else {
            [by_u, by_l].into_iter().try_for_each(|form| self.factors.apply(action, form, b))?;
            self.permute(b, Order::Backward)
        }
    }

    fn pivot_sizes(&self) -> Result<Vec<f64>> {
        Ok(self.factors.diagonal_entries()?.into_iter().map(T::modulus).collect())
    }
}

struct Program<'a, T> {
    lu: &'a Lu<T>,
    /// Those of each panel.
    pivots: Vec<Vector<u32>>,
    status: &'a Status,
}

impl<T: Inexact> Program<'_, T> {
    /// L gets the later panels' exchanges at the end, in one visit to each of its columns.
    fn exchange_rows_of_l(&self) -> Result<()> {
        let Triangles { runtime, cut, tiles: a, .. } = &self.lu.factors;
        let steps = Steps::new(runtime, Urgency::Bulk).part_of(Some(self.status));
        let exchanges = Exchanges { tile: cut.tile, order: Order::Forward, first_cols: cut.tile };
        cut.groups(1, a.cols()).1.of(0..a.cols().saturating_sub(1)).try_for_each(|cols| {
            let below = cols.start + 1;
            let later = self.lu.pivots.slice(below * cut.tile..)?;
            steps.swap_rows(exchanges, &later, &a.block(below.., cols)?)
        })
    }
}

impl<T: Inexact> Elimination<T> for Program<'_, T> {
    fn factor(&self, steps: Steps, k: usize) -> Result<()> {
        let Triangles { cut, tiles: a, .. } = &self.lu.factors;
        steps.lu_panel(&a.block(k.., k..=k)?, &self.pivots[k], k * cut.tile, self.status)
    }

    fn update(&self, steps: Steps, panels: Range<usize>, cols: Range<usize>) -> Result<()> {
        let Triangles { cut, tiles: a, .. } = &self.lu.factors;
        for k in panels {
            let rest = k + 1..a.rows();
            let (row_groups, col_groups) = cut.groups(rest.len(), rest.len());
            // Where one task takes all the rows, it also finds the rows of U that they need.
            let joined =
                if row_groups.of(rest.clone()).count() == 1 { rest.end } else { rest.start };
            for cols in col_groups.of(cols.clone()) {
                let (l, u) = (a.block(k..joined, k..=k)?, a.block(k..=k, cols.clone())?);
                steps.eliminate(&l, &self.pivots[k], &a.block(k.., cols.clone())?)?;
                for rows in row_groups.of(joined..rest.end) {
                    let (l, target) = (a.block(rows.clone(), k..=k)?, a.block(rows, cols.clone())?);
                    steps.product(Product::subtracting(Op::None, Op::None), &l, &u, &target)?;
                }
            }
        }
        Ok(())
    }

    fn column(&self, col: usize) -> Result<Matrix<T>> {
        self.lu.factors.tiles.block(.., col..=col)
    }
}
