//! Products with a triangular matrix, in place: halved recursively, down to triangles that are
//! filled out to squares.

use std::ops::Range;

use quadriga_core::Scalar;
use quadriga_opencl::{DeviceMatrix, Launch, Queue, Result};

use super::plan::Plan;
use crate::form::Halves;
use crate::shape::halve;
use crate::{Diagonal, Triangle, Triangular};

/// The largest triangle that is multiplied as a square. On a GPU, the zeros cost less than the
/// launches that would avoid them.
const BLOCK: usize = 256;
const SERIAL_BLOCK: usize = 64;
/// The lines of B that are copied at a time.
const PIECE: usize = 32768;
/// The entries that a work-item of `parts.cl` takes.
pub(super) const PART_RUN: usize = 4;

impl<T: Scalar> Plan<T> {
    pub fn multiply_triangular(
        &self,
        queue: &mut Queue,
        form: Triangular,
        a: DeviceMatrix<'_, T>,
        b: DeviceMatrix<'_, T>,
    ) -> Result<()> {
        let (len, count) = (a.rows(), form.sides(b.rows(), b.cols()));
        if len == 0 || count == 0 {
            return Ok(());
        }
        let lines = |along: Range<usize>, across: Range<usize>| {
            let (rows, cols) = form.lines(along, across);
            b.block(rows, cols)
        };
        let block = if self.tuning.is_serial() { SERIAL_BLOCK } else { BLOCK };
        if len <= block {
            return (0..count).step_by(PIECE).try_for_each(|first| {
                let piece = lines(0..len, first..count.min(first + PIECE));
                self.multiply_as_square(queue, form, a, piece)
            });
        }

        let Halves { early, late, coupling } = form.halves(len, halve(len, block));
        let (source, target) = (lines(early.clone(), 0..count), lines(late.clone(), 0..count));
        self.multiply_triangular(queue, form, a.block(late.clone(), late), target)?;
        let (product, [x, y]) = form.product(a.block(coupling.0, coupling.1), source, T::one());
        self.gemm(queue, product, x, y, target)?;
        self.multiply_triangular(queue, form, a.block(early.clone(), early), source)
    }

    fn multiply_as_square(
        &self,
        queue: &mut Queue,
        form: Triangular,
        a: DeviceMatrix<'_, T>,
        b: DeviceMatrix<'_, T>,
    ) -> Result<()> {
        // Columns start at multiples of 16 bytes, which the fastest kernels want.
        let [a_stride, b_stride] = [a, b].map(|matrix| matrix.rows().next_multiple_of(4));
        let (a_len, b_len) = (a_stride * a.cols(), b_stride * b.cols());
        queue.with_temporary::<T, _>(a_len + b_len, |queue, both| {
            let square = both.as_matrix(a_stride, a.cols()).block(0..a.rows(), 0..a.cols());
            let old = both.slice(a_len..a_len + b_len).as_matrix(b_stride, b.cols());
            let old = old.block(0..b.rows(), 0..b.cols());
            let part = if form.triangle == Triangle::Lower { 1 } else { 2 };
            let is_unit = i32::from(form.diagonal == Diagonal::Unit);
            for (from, to, flags) in [(a, square, (part, is_unit)), (b, old, (0, 0))] {
                let sizes = (from.rows() as i32, from.cols() as i32);
                let size = self.over_entries(from.rows() * from.cols());
                queue.launch(
                    &self.copy_part,
                    size,
                    (sizes, from.strided(), to.strided(), flags),
                )?;
            }
            let (product, [x, y]) = form.product(square, old, T::zero());
            self.gemm(queue, product, x, y, b)
        })
    }

    pub fn copy(
        &self,
        queue: &mut Queue,
        from: DeviceMatrix<'_, T>,
        to: DeviceMatrix<'_, T>,
    ) -> Result<()> {
        let (rows, cols) = (from.rows(), from.cols());
        let piece = super::MAX_SIDE / rows.max(1);
        (0..cols).step_by(piece).try_for_each(|first| {
            let [from, to] = [from, to].map(|m| m.block(0..rows, first..cols.min(first + piece)));
            let arguments = (rows as i32, from.cols() as i32, from.strided(), to.strided(), 0, 0);
            queue.launch(&self.copy_part, self.over_entries(rows * from.cols()), arguments)
        })
    }

    /// Drops the imaginary parts on the diagonal of a square matrix.
    pub fn make_diagonal_real(&self, queue: &mut Queue, c: DeviceMatrix<'_, T>) -> Result<()> {
        let size = self.over_entries(c.rows());
        queue.launch(&self.real_diagonal, size, (c.rows() as i32, c.strided()))
    }

    fn over_entries(&self, entries: usize) -> Launch {
        let group = self.tuning.group();
        Launch::groups(entries.div_ceil(group * PART_RUN), group)
    }
}
