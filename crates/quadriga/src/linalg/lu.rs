use std::ops::Range;

use quadriga_kernels::{Diagonal, Op, Order, Part, Side, Triangle, Triangular};

use super::cut::{Cut, Groups, Operands};
use super::steps::{Exchanges, Status, Steps, Urgency, minus};
use super::triangular::Factors;
use super::{Dense, Error, order};
use crate::{Matrix, Result, Runtime, Tiles, Vector};

/// P A = L U with partial pivoting, for a square matrix.
#[derive(Clone, Debug)]
pub struct Lu<T> {
    factors: Factors<T>,
    /// Each is relative to the first row of its panel.
    pivots: Vector<u32>,
}

impl<T: Dense> Lu<T> {
    /// Overwrites `a` with L and U, and waits to learn whether a pivot was zero. A matrix that is
    /// singular only to rounding is not noticed here. After a failure, `a` holds nothing of use.
    pub fn factor(runtime: &Runtime, a: Matrix<T>) -> std::result::Result<Self, Error> {
        let order = order(&a)?;
        let cut = Cut::new::<T>(runtime, order, Operands::Columns);
        let lu = Lu { factors: Factors::new(runtime, cut, a)?, pivots: runtime.zeros(order) };
        let status = Status::new(runtime, cut);
        lu.submit(&status)?;
        match status.bad_pivot()? {
            None => Ok(lu),
            Some(pivot) => Err(Error::Singular { pivot }),
        }
    }

    /// Submits the tasks that overwrite each column of `b` with the x for which A x = b.
    pub fn solve_in_place(&self, b: &Matrix<T>) -> Result<()> {
        let b = self.factors.right_hand_sides(b)?;
        self.permute(&b, Order::Forward)?;
        self.factors.solve(Triangle::Lower, Op::None, Diagonal::Unit, &b)?;
        self.factors.solve(Triangle::Upper, Op::None, Diagonal::Stored, &b)
    }

    /// Like [`solve_in_place`](Self::solve_in_place), for Aᴴ x = b.
    pub fn solve_adjoint_in_place(&self, b: &Matrix<T>) -> Result<()> {
        let b = self.factors.right_hand_sides(b)?;
        self.factors.solve(Triangle::Upper, Op::Adjoint, Diagonal::Stored, &b)?;
        self.factors.solve(Triangle::Lower, Op::Adjoint, Diagonal::Unit, &b)?;
        self.permute(&b, Order::Backward)
    }

    /// The matrix that has U on and above its diagonal, and below it L, whose diagonal is ones.
    pub fn factors(&self) -> &Matrix<T> {
        &self.factors.matrix
    }

    /// P, as in LAPACK: for each `i` in turn, row `i` was exchanged with row `pivots[i]`.
    pub fn pivots(&self) -> Result<Vec<usize>> {
        let tile = self.factors.cut.tile;
        let absolute = |(row, &pivot): (usize, &u32)| row - row % tile + pivot as usize;
        self.pivots.view(|pivots| pivots.iter().enumerate().map(absolute).collect())
    }

    fn steps(&self, urgency: Urgency) -> Steps<'_> {
        Steps::new(&self.factors.runtime, urgency)
    }

    fn exchanges(&self, order: Order, first_cols: usize) -> Exchanges {
        Exchanges { tile: self.factors.cut.tile, order, first_cols }
    }

    fn submit(&self, status: &Status) -> Result<()> {
        let Factors { cut, tiles: a, .. } = &self.factors;
        let tiles = a.rows();
        let steps = |urgency| self.steps(urgency).part_of(status);
        for (k, pivots) in self.pivots.chunks(cut.tile)?.iter().enumerate() {
            let panel = a.block(k.., k..=k)?;
            steps(Urgency::Panel).factor_panel(&panel, pivots, k * cut.tile, status)?;
            let (row_groups, col_groups) = cut.groups(tiles - k - 1, tiles - k - 1);
            let split = tiles.min(k + 2);
            let next = col_groups.of(k + 1..split).map(|cols| (Urgency::LookAhead, cols));
            let rest = col_groups.of(split..tiles).map(|cols| (Urgency::Bulk, cols));
            for (urgency, cols) in next.chain(rest) {
                self.update(steps(urgency), k, pivots, cols, row_groups)?;
            }
        }
        // L gets the later panels' exchanges at the end, in one visit to each of its columns.
        for cols in cut.groups(1, tiles).1.of(0..tiles.saturating_sub(1)) {
            let below = cols.start + 1;
            let later = self.pivots.slice(below * cut.tile..)?;
            let exchanges = self.exchanges(Order::Forward, cut.tile);
            steps(Urgency::Bulk).swap_rows(exchanges, &later, &a.block(below.., cols)?)?;
        }
        Ok(())
    }

    /// Applies panel `k` to columns `cols`.
    fn update(
        &self,
        steps: Steps,
        k: usize,
        pivots: &Vector<u32>,
        cols: Range<usize>,
        row_groups: Groups,
    ) -> Result<()> {
        const BY_L: Triangular = Triangular {
            side: Side::Left,
            triangle: Triangle::Lower,
            op: Op::None,
            diagonal: Diagonal::Unit,
        };
        let a = &self.factors.tiles;
        let columns = a.block(k.., cols.clone())?;
        steps.swap_rows(self.exchanges(Order::Forward, columns.cols()), pivots, &columns)?;
        let u = a.block(k..=k, cols.clone())?;
        steps.solve_triangular(BY_L, &a[(k, k)], &u)?;
        row_groups.of(k + 1..a.rows()).try_for_each(|rows| {
            let (l, target) = (a.block(rows.clone(), k..=k)?, a.block(rows, cols.clone())?);
            steps.product(minus(Op::None, Op::None, Part::Full), &l, &u, &target)
        })
    }

    fn permute(&self, b: &Tiles<T>, order: Order) -> Result<()> {
        self.factors.cut.sides(b.cols()).of(0..b.cols()).try_for_each(|cols| {
            let columns = b.block(.., cols)?;
            let exchanges = self.exchanges(order, columns.cols());
            self.steps(Urgency::Panel).swap_rows(exchanges, &self.pivots, &columns)
        })
    }
}
