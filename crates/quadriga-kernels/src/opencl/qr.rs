//! Householder's QR of a panel, halved recursively by columns, and the use of its reflectors.

use std::ops::Range;

use quadriga_opencl::{DeviceMatrix, Launch, Queue, Result};

use super::plan::Plan;
use super::{Policy, gemm_with};
use crate::shape::halve;
use crate::{Dense, Op, Product};

/// The groups for each compute unit that keep a very tall panel's loads in flight.
const GROUPS_PER_UNIT: usize = 2;

/// The operands of a whole panel's factorisation.
pub(super) struct Panel<'a, T> {
    pub a: DeviceMatrix<'a, T>,
    pub r: DeviceMatrix<'a, T>,
    pub t: DeviceMatrix<'a, T>,
}

impl<T: Dense> Plan<T> {
    /// Factors the columns `cols` from their diagonal down, and fills in their square of T.
    pub fn qr(&self, queue: &mut Queue, panel: &Panel<'_, T>, cols: Range<usize>) -> Result<()> {
        let leaf = self.tuning.panels.qr_leaf;
        if cols.len() <= leaf {
            return self.reflect_columns(queue, panel, cols);
        }
        let (a, t, cut) = (panel.a, panel.t, cols.start + halve(cols.len(), leaf));
        let (left, right) = (|| cols.start..cut, || cut..cols.end);
        let from = |top: usize, cols| a.block(top..a.rows(), cols);
        let (early, late) = (t.block(left(), left()), t.block(right(), right()));

        self.qr(queue, panel, left())?;
        let (v, rest) = (from(cols.start, left()), from(cols.start, right()));
        reflect(queue, Policy::default(), Op::Adjoint, v, early, rest)?;
        self.qr(queue, panel, right())?;

        // T₁₂ = −T₁ (V₁ᴴ V₂) T₂.
        let (coupling, plain) = (t.block(left(), right()), Product::plain(Op::None, Op::None));
        let overlap = Product::plain(Op::Adjoint, Op::None);
        self.gemm(queue, overlap, from(cut, left()), from(cut, right()), coupling)?;
        queue.with_temporary::<T, _>(coupling.rows() * coupling.cols(), |queue, half| {
            let half = half.as_matrix(coupling.rows(), coupling.cols());
            self.gemm(queue, plain, early, coupling, half)?;
            self.gemm(queue, Product { alpha: -T::one(), ..plain }, half, late, coupling)
        })
    }

    fn reflect_columns(
        &self,
        queue: &mut Queue,
        panel: &Panel<'_, T>,
        cols: Range<usize>,
    ) -> Result<()> {
        if cols.is_empty() {
            return Ok(());
        }
        let (tuning, width) = (&self.tuning.panels, panel.a.cols());
        let a = panel.a.block(cols.start..panel.a.rows(), cols.clone());
        let [r, t] = [panel.r, panel.t].map(|square| square.block(0..width, cols.clone()));
        let most = tuning.most_qr_groups().min(GROUPS_PER_UNIT * self.compute_units);
        let filled = a.rows().div_ceil(tuning.qr_group);
        let groups = filled.min(tuning.groups).max(filled / tuning.qr_rows).min(most);
        queue.with_temporary::<T, _>(2 * (most + 1) * (tuning.qr_leaf + 2), |queue, shares| {
            (-1..a.cols() as i32).try_for_each(|col| {
                let block = (a.strided(), a.rows() as i32, a.cols() as i32, col);
                let results = (r.strided(), t.strided(), width as i32, cols.start as i32);
                let size = Launch::groups(groups, tuning.qr_group);
                queue.launch(&self.qr_column, size, (block, results, shares.with_offset()))
            })
        })
    }
}

/// C ← C − V (op(T) (Vᴴ C)).
pub(super) fn reflect<T: Dense>(
    queue: &mut Queue,
    policy: Policy,
    op: Op,
    v: DeviceMatrix<'_, T>,
    t: DeviceMatrix<'_, T>,
    c: DeviceMatrix<'_, T>,
) -> Result<()> {
    let (width, cols) = (v.cols(), c.cols());
    if width == 0 || cols == 0 {
        return Ok(());
    }
    let stride = width.next_multiple_of(4);
    queue.with_temporary::<T, _>(2 * stride * cols, |queue, room| {
        let room = room.as_matrix(stride, 2 * cols);
        let (along, weights) =
            (room.block(0..width, 0..cols), room.block(0..width, cols..2 * cols));
        gemm_with(queue, policy, Product::plain(Op::Adjoint, Op::None), v, c, along)?;
        gemm_with(queue, policy, Product::plain(op, Op::None), t, along, weights)?;
        gemm_with(queue, policy, Product::subtracting(Op::None, Op::None), v, weights, c)
    })
}
