use quadriga_core::Scalar;
use quadriga_opencl::{DeviceMatrix, Error, Result};
use quadriga_tuning::Sizes;

use crate::opencl::shape_of;
use crate::{Batch, Op, Part, Product, shape};

/// Products whose shapes fit.
#[derive(Clone, Copy)]
pub(in crate::opencl) struct Job<'a, T> {
    pub product: Product<T>,
    /// A, B and C of the first member.
    pub matrices: [DeviceMatrix<'a, T>; 3],
    /// The entries from each of those to the next member's.
    pub steps: [usize; 3],
    pub count: usize,
    /// Without the rows or columns outside the part, and with no depth if α is zero.
    pub sizes: Sizes,
}

impl<'a, T: Scalar> Job<'a, T> {
    /// The shapes must fit.
    pub fn single(product: Product<T>, matrices: [DeviceMatrix<'a, T>; 3]) -> Self {
        let [a, _, c] = matrices;
        let inner = if product.op_a.transposes() { a.rows() } else { a.cols() };
        let side = c.rows().min(c.cols());
        let sizes = Sizes {
            rows: if product.part == Part::Upper { side } else { c.rows() },
            cols: if product.part == Part::Lower { side } else { c.cols() },
            depth: if product.alpha.is_zero() { 0 } else { inner },
        };
        Job { product, matrices, steps: [0; 3], count: 1, sizes }
    }

    /// Refuses shapes that do not fit.
    pub fn batched(
        product: Product<T>,
        count: usize,
        batches: [Batch<DeviceMatrix<'a, T>>; 3],
    ) -> Result<Self> {
        let whole = batches.map(|batch| batch.within((batch.matrix.rows(), batch.matrix.cols())));
        shape::batches(&product, count, whole).map_err(Error::refused)?;
        let firsts = batches.map(|batch| {
            let (rows, cols) = if count == 0 { (0..0, 0..0) } else { batch.member(0) };
            batch.matrix.block(rows, cols)
        });
        firsts.into_iter().try_for_each(|first| shape_of(first).map(drop))?;
        let steps = batches.map(
            |Batch { matrix, step, .. }| {
                if count > 1 { step.0 + step.1 * matrix.stride() } else { 0 }
            },
        );
        Ok(Job { steps, count, ..Job::single(product, firsts) })
    }

    /// Whether it leaves C as it is.
    pub fn is_empty(&self) -> bool {
        let Sizes { rows, cols, depth } = self.sizes;
        rows == 0 || cols == 0 || (depth == 0 && self.product.beta.is_one())
    }

    /// How many times the entries of one C it computes.
    pub fn share(&self) -> f64 {
        let (rows, cols) = (self.sizes.rows as f64, self.sizes.cols as f64);
        let left_out = 0.5 * rows.min(cols) / rows.max(cols);
        self.count as f64 * if self.product.part == Part::Full { 1.0 } else { 1.0 - left_out }
    }

    /// Whether every column of every A and B starts at a multiple of 16 bytes.
    pub fn is_aligned(&self) -> bool {
        let bits = |index: usize| {
            let matrix = self.matrices[index];
            matrix.offset() | matrix.stride() | self.steps[index]
        };
        (bits(0) | bits(1)).is_multiple_of(16 / size_of::<T>())
    }
}

/// As `TRANSPOSES` and `CONJUGATES` in `scalar.cl` read it.
pub(super) fn op_code(op: Op) -> i32 {
    match op {
        Op::None => 0,
        Op::Transpose => 1,
        Op::Adjoint => 2,
        Op::Conjugate => 3,
    }
}
