//! LU with partial pivoting, halved recursively by columns, and its row exchanges.

use std::ops::Range;

use quadriga_core::Scalar;
use quadriga_opencl::{DeviceMatrix, DeviceVector, Launch, Queue, Result};

use super::plan::{Plan, SWAP_COLUMNS};
use crate::shape::halve;
use crate::{Op, Order, Part, Triangular};

/// Each group of `swap_rows` traces the exchanges anew, so no more are started than fill a GPU.
const SWAP_GROUPS_PER_UNIT: usize = 4;

/// The operands of a whole panel's factorisation.
pub(super) struct Panel<'a, T> {
    pub a: DeviceMatrix<'a, T>,
    pub pivots: DeviceVector<'a, u32>,
    pub first: usize,
    pub status: DeviceVector<'a, u32>,
}

impl<T: Scalar> Plan<T> {
    /// Factors the columns `cols` from their diagonal down, exchanging rows within them only.
    pub fn lu(&self, queue: &mut Queue, panel: &Panel<'_, T>, cols: Range<usize>) -> Result<()> {
        if cols.len() <= self.tuning.lu_block {
            return self.eliminate(queue, panel, cols);
        }
        let Panel { a, pivots, .. } = *panel;
        let (cut, rows) = (cols.start + halve(cols.len(), self.tuning.lu_block), a.rows());
        let (left, right) = (|| cols.start..cut, || cut..cols.end);
        let (corner, beside) = (a.block(left(), left()), a.block(left(), right()));
        let (below, trailing) = (a.block(cut..rows, left()), a.block(cut..rows, right()));
        let swap = |queue: &mut Queue, cols, by: Range<usize>| {
            let top = by.start;
            self.swap_rows(queue, a.block(0..rows, cols), pivots.slice(by), top, Order::Forward)
        };

        self.lu(queue, panel, left())?;
        swap(queue, right(), left())?;
        self.solve(queue, Triangular::LU_ROWS, corner, beside)?;
        self.subtract(queue, (below, Op::None), (beside, Op::None), (trailing, Part::Full))?;
        self.lu(queue, panel, right())?;
        swap(queue, left(), right())
    }

    /// Exchanges each row `top + j` with row `pivots[j]`.
    pub fn swap_rows(
        &self,
        queue: &mut Queue,
        a: DeviceMatrix<'_, T>,
        pivots: DeviceVector<'_, u32>,
        top: usize,
        order: Order,
    ) -> Result<()> {
        if a.cols() == 0 || pivots.is_empty() {
            return Ok(());
        }
        let mut groups = a.cols().div_ceil(SWAP_COLUMNS);
        if !self.tuning.is_serial() {
            groups = groups.min(SWAP_GROUPS_PER_UNIT * self.compute_units);
        }
        let matrix = (a.strided(), a.rows() as i32, a.cols() as i32);
        let exchanges = (pivots.with_offset(), pivots.len() as i32, top as i32);
        let size = Launch::groups(groups, self.tuning.group());
        queue.launch(
            &self.swap_rows,
            size,
            (matrix, exchanges, i32::from(order == Order::Backward)),
        )
    }

    fn eliminate(&self, queue: &mut Queue, panel: &Panel<'_, T>, cols: Range<usize>) -> Result<()> {
        if cols.is_empty() {
            return Ok(());
        }
        let (top, group) = (cols.start, self.tuning.group());
        let a = panel.a.block(top..panel.a.rows(), cols.clone());
        let pivots = panel.pivots.slice(cols);
        let arguments = (
            (a.strided(), a.rows() as i32, a.cols() as i32),
            (pivots.with_offset(), top as u32),
            ((panel.first + top) as u32, panel.status.with_offset()),
        );
        if a.rows() <= self.tuning.lu_short_rows {
            return queue.launch(&self.lu_short, Launch::groups(1, group), arguments);
        }
        let groups = a.rows().div_ceil(group).min(group);
        queue.with_temporary::<T, _>(2 * groups * self.tuning.lu_block, |queue, copies| {
            queue.with_temporary::<i32, _>(2 * groups, |queue, nominees| {
                (-1..a.cols() as i32).try_for_each(|col| {
                    let step = (col, copies.with_offset(), nominees.with_offset());
                    queue.launch(&self.lu_tall, Launch::groups(groups, group), (arguments, step))
                })
            })
        })
    }
}
