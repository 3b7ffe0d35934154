//! Products with a very short side, which are bound by memory: matrix-vector products and updates
//! of low rank.

use std::marker::PhantomData;

use quadriga_core::Scalar;
use quadriga_opencl::{Kernel, Launch, Queue, Result};
use quadriga_tuning::Sizes;

use super::job::{Job, op_code};
use crate::opencl::plan::typed_program;
use crate::{Part, Product};

/// Up to this length of the short side, a tile would be mostly padding.
const THIN: usize = 2;
/// The least share of k that is worth a group of its own.
const MIN_SLICE: usize = 512;
/// The groups for each compute unit that keep enough loads in flight.
const GROUPS_PER_UNIT: usize = 8;
/// The columns that a work-item of `outer` takes.
const OUTER_COLS: usize = 8;
/// The most groups along the second dimension of a launch on NVIDIA.
const MAX_SECOND: usize = 65535;

/// For groups of `side`² work-items.
pub(in crate::opencl) struct ThinKernels<T> {
    side: usize,
    gemv: Kernel,
    gemv_sum: Kernel,
    outer: Kernel,
    scalar: PhantomData<T>,
}

impl<T: Scalar> ThinKernels<T> {
    pub fn new(side: usize) -> Result<Self> {
        let program = typed_program::<T>("thin", include_str!("../kernels/thin.cl"))
            .define("SIDE", side)
            .define("OUTER_COLS", OUTER_COLS)
            .load()?;
        // SAFETY: each kernel stays inside the views of the job, whose sizes it is given.
        let [gemv, gemv_sum, outer] =
            ["gemv", "gemv_sum", "outer"].map(|name| unsafe { program.kernel(name) });
        Ok(ThinKernels { side, gemv, gemv_sum, outer, scalar: PhantomData })
    }

    /// Launches the job if it is thin.
    pub fn multiply(&self, queue: &mut Queue, job: &Job<'_, T>) -> Option<Result<()>> {
        let Sizes { rows, cols, depth } = job.sizes;
        if job.count > 1 || job.product.part != Part::Full {
            None
        } else if depth <= THIN && rows >= 4 * self.side && cols <= MAX_SECOND * OUTER_COLS {
            Some(self.outer(queue, job))
        } else {
            (rows.min(cols) <= THIN).then(|| self.gemv(queue, job))
        }
    }

    fn outer(&self, queue: &mut Queue, job: &Job<'_, T>) -> Result<()> {
        let Job { product: Product { alpha, op_a, op_b, beta, .. }, matrices: [a, b, c], .. } =
            *job;
        let (Sizes { rows, cols, depth }, group) = (job.sizes, self.side * self.side);
        let size = Launch::groups([rows.div_ceil(group), cols.div_ceil(OUTER_COLS)], [group, 1]);
        let form = (rows as i32, cols as i32, depth as i32, op_code(op_a), op_code(op_b));
        queue.launch(&self.outer, size, (form, alpha, beta, a.strided(), b.strided(), c.strided()))
    }

    fn gemv(&self, queue: &mut Queue, job: &Job<'_, T>) -> Result<()> {
        let Job { product: Product { alpha, op_a, op_b, beta, .. }, matrices: [a, b, c], .. } =
            *job;
        let (Sizes { rows, cols, depth }, group) = (job.sizes, self.side * self.side);
        // A C of few rows is computed as Cᵀ = op(B)ᵀ op(A)ᵀ.
        let is_turned = cols > THIN;
        let ((rows, a, op_a), (cols, b, op_b)) = if is_turned {
            ((cols, b, op_b.transpose()), (rows, a, op_a.transpose()))
        } else {
            ((rows, a, op_a), (cols, b, op_b))
        };
        let adjacent = 2 * self.side;
        let row_groups = rows.div_ceil(if op_a.transposes() { group / adjacent } else { adjacent });
        let wanted = GROUPS_PER_UNIT * queue.device().compute_units as usize / (row_groups * cols);
        let slices = wanted.min(depth / MIN_SLICE).max(1);

        let size = Launch::groups([row_groups * cols, slices], [group, 1]);
        let sizes = (rows as i32, cols as i32, depth as i32, depth.div_ceil(slices) as i32);
        let factors = || (sizes, op_code(op_a), op_code(op_b), a.strided(), b.strided());
        let target = || (alpha, beta, c.strided(), i32::from(is_turned));
        if slices == 1 {
            return queue.launch(&self.gemv, size, (factors(), target()));
        }
        queue.with_temporary::<T, _>(rows * cols * slices, |queue, partial| {
            let partial = partial.as_matrix(rows, cols * slices).strided();
            queue.launch(&self.gemv, size, (factors(), T::one(), T::zero(), partial, 0i32))?;
            let size = Launch::groups([rows.div_ceil(adjacent), cols], [group, 1]);
            queue.launch(&self.gemv_sum, size, (rows as i32, slices as i32, partial, target()))
        })
    }
}
