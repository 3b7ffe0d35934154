//! Chooses and launches the kernel for a product.

use quadriga_core::Scalar;
use quadriga_opencl::{Arguments, DeviceMatrix, Launch, Queue, Result};

use super::plan::Plan;
use crate::{Op, Part, Product};

/// Up to this many columns, reading A once for each beats a tile that is mostly padding.
const GEMV_MAX_COLS: usize = 4;
/// The least share of k that is worth a group of its own.
const GEMV_MIN_SLICE: usize = 512;
/// The groups for each compute unit that keep enough loads in flight.
const GEMV_GROUPS_PER_UNIT: usize = 8;

/// A product whose shapes fit.
#[derive(Clone, Copy)]
pub(super) struct Operands<'a, T> {
    pub product: Product<T>,
    pub a: DeviceMatrix<'a, T>,
    pub b: DeviceMatrix<'a, T>,
    pub c: DeviceMatrix<'a, T>,
    /// The inner size, or zero if A and B are not to be read.
    pub depth: usize,
}

impl<T: Scalar> Operands<'_, T> {
    /// The arguments that every GEMM kernel starts with.
    pub fn arguments(&self) -> impl Arguments {
        let Operands { product, a, b, c, depth } = *self;
        let sizes = (c.rows() as i32, c.cols() as i32, depth as i32);
        let is_lower = i32::from(product.part == Part::Lower);
        (sizes, product.alpha, a.strided(), b.strided(), product.beta, c.strided(), is_lower)
            .bundled()
    }

    fn ops(&self) -> (i32, i32) {
        let code = |op| match op {
            Op::None => 0,
            Op::Transpose => 1,
            Op::Adjoint => 2,
        };
        (code(self.product.op_a), code(self.product.op_b))
    }
}

impl<T: Scalar> Plan<T> {
    pub fn gemm(
        &self,
        queue: &mut Queue,
        product: Product<T>,
        a: DeviceMatrix<'_, T>,
        b: DeviceMatrix<'_, T>,
        c: DeviceMatrix<'_, T>,
    ) -> Result<()> {
        let inner = if product.op_a.transposes() { a.rows() } else { a.cols() };
        let depth = if product.alpha.is_zero() { 0 } else { inner };
        let rows = c.rows();
        let cols = if product.part == Part::Lower { c.cols().min(rows) } else { c.cols() };
        if rows == 0 || cols == 0 || (depth == 0 && product.beta.is_one()) {
            return Ok(());
        }
        let job = Operands { product, a, b, c: c.block(0..rows, 0..cols), depth };

        if cols <= GEMV_MAX_COLS && product.part == Part::Full && !self.tuning.is_serial() {
            return self.gemv(queue, job);
        }
        if let Some((kernel, size)) = self.tensor.choose(queue.context(), &job) {
            return queue.launch(kernel, size, job.arguments());
        }
        let (tile_rows, tile_cols) = self.tuning.gemm_tile;
        let tiles = rows.div_ceil(tile_rows) * cols.div_ceil(tile_cols);
        let size = Launch::groups(tiles, self.tuning.group());
        queue.launch(&self.gemm, size, (job.arguments(), job.ops()))
    }

    /// C ← C − op(A) op(B).
    pub fn subtract(
        &self,
        queue: &mut Queue,
        (a, op_a): (DeviceMatrix<'_, T>, Op),
        (b, op_b): (DeviceMatrix<'_, T>, Op),
        (c, part): (DeviceMatrix<'_, T>, Part),
    ) -> Result<()> {
        self.gemm(queue, Product { alpha: -T::one(), op_a, op_b, beta: T::one(), part }, a, b, c)
    }

    fn gemv(&self, queue: &mut Queue, job: Operands<'_, T>) -> Result<()> {
        let Operands { product: Product { alpha, beta, op_a, .. }, a, b, c, depth } = job;
        let (rows, cols, group) = (c.rows(), c.cols(), self.tuning.group());
        let adjacent = self.tuning.gemv_adjacent();
        let row_groups = rows.div_ceil(if op_a.transposes() { group / adjacent } else { adjacent });
        let wanted = GEMV_GROUPS_PER_UNIT * self.compute_units / (row_groups * cols);
        let slices = wanted.min(depth / GEMV_MIN_SLICE).max(1);

        let size = || Launch::groups([row_groups, cols, slices], [group, 1, 1]);
        let sizes = (rows as i32, depth as i32, depth.div_ceil(slices) as i32);
        let factors = || (a.strided(), b.strided());
        if slices == 1 {
            let arguments = (sizes, alpha, factors(), beta, c.strided(), job.ops());
            return queue.launch(&self.gemv, size(), arguments);
        }
        queue.with_temporary::<T, _>(rows * cols * slices, |queue, partial| {
            let partial = partial.as_matrix(rows, cols * slices);
            let arguments = (sizes, T::one(), factors(), T::zero(), partial.strided(), job.ops());
            queue.launch(&self.gemv, size(), arguments)?;
            queue.launch(
                &self.gemv_sum,
                Launch::groups([rows.div_ceil(group), cols], [group, 1]),
                (rows as i32, slices as i32, alpha, partial.strided(), beta, c.strided()),
            )
        })
    }
}
