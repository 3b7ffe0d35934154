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
    /// Factors the columns `cols` from their diagonal down, exchanging the panel's whole rows.
    pub fn lu(&self, queue: &mut Queue, panel: &Panel<'_, T>, cols: Range<usize>) -> Result<()> {
        let leaf = self.tuning.panels.lu_leaf;
        if cols.len() <= leaf {
            return self.eliminate(queue, panel, cols);
        }
        let (a, cut) = (panel.a, cols.start + halve(cols.len(), leaf));
        let (left, right) = (|| cols.start..cut, || cut..cols.end);
        let (corner, beside) = (a.block(left(), left()), a.block(left(), right()));
        let (below, trailing) = (a.block(cut..a.rows(), left()), a.block(cut..a.rows(), right()));

        self.lu(queue, panel, left())?;
        self.solve(queue, Triangular::LU_ROWS, corner, beside)?;
        self.subtract(queue, (below, Op::None), (beside, Op::None), (trailing, Part::Full))?;
        self.lu(queue, panel, right())
    }

    pub fn swap_rows(
        &self,
        queue: &mut Queue,
        a: DeviceMatrix<'_, T>,
        pivots: DeviceVector<'_, u32>,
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
        let exchanges = (pivots.with_offset(), pivots.len() as i32);
        let size = Launch::groups(groups, self.tuning.group());
        queue.launch(
            &self.swap_rows,
            size,
            (matrix, exchanges, i32::from(order == Order::Backward)),
        )
    }

    /// Windows go in pairs: the first from the panel to a copy, and the second back again.
    fn eliminate(&self, queue: &mut Queue, panel: &Panel<'_, T>, cols: Range<usize>) -> Result<()> {
        let Panel { a, pivots, first, status } = *panel;
        let (tuning, window) = (&self.tuning.panels, self.tuning.panels.lu_window);
        // One size for a whole panel, so that its blocks share a buffer.
        let stride = a.rows().next_multiple_of(16);
        queue.with_temporary::<T, _>(stride * tuning.lu_leaf, |queue, copy| {
            for start in cols.clone().step_by(2 * window) {
                let block = a.block(start..a.rows(), start..cols.end);
                let (rows, len) = (block.rows(), block.cols());
                let copy = copy.as_matrix(stride, len).block(0..rows, 0..len);
                let groups = (rows * len).div_ceil(8 * tuning.lu_group).min(tuning.groups);
                for (from, to, col) in [(block, copy, 0), (copy, block, window.min(len))] {
                    let sizes = (rows as i32, len as i32, col as i32, window.min(len - col) as i32);
                    let whole = (a.strided(), a.cols() as i32, start as i32);
                    let results = (pivots.with_offset(), first as u32, status.with_offset());
                    queue.launch(
                        &self.lu_window,
                        Launch::groups(groups, tuning.lu_group),
                        (from.strided(), to.strided(), sizes, whole, results),
                    )?;
                }
            }
            Ok(())
        })
    }
}
