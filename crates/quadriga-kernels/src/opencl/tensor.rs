//! The variants of the tensor-core product, each built and checked when it is first wanted.

use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, Ordering};

use quadriga_core::Scalar;
use quadriga_opencl::{Context, DeviceMatrix, Kernel, Launch, Program, Result};

use super::product::Operands;
use super::{TensorTile, self_check};
use crate::{Op, Part};

/// A kernel for each orientation of A and of B; `None` if it failed its check.
type Orientations = [[OnceLock<Option<Kernel>>; 2]; 2];

pub(super) struct TensorKernels {
    variants: Vec<(TensorTile, Orientations)>,
    has_failed: AtomicBool,
}

impl TensorKernels {
    pub fn new(tiles: &[TensorTile]) -> Self {
        let variants = tiles.iter().map(|&tile| (tile, Default::default())).collect();
        TensorKernels { variants, has_failed: AtomicBool::new(false) }
    }

    /// The checked kernel that suits this product, if there is one.
    pub fn choose<T: Scalar>(
        &self,
        context: &Context,
        job: &Operands<'_, T>,
    ) -> Option<(&Kernel, Launch)> {
        let is_aligned =
            |view: DeviceMatrix<'_, T>| (view.offset() | view.stride()).is_multiple_of(2);
        if !is_aligned(job.a) || !is_aligned(job.b) || self.has_failed.load(Ordering::Relaxed) {
            return None;
        }
        let (rows, cols, product) = (job.c.rows(), job.c.cols(), job.product);
        let units = context.info().compute_units as usize;
        let (tile, kernels) = self.variants.iter().find(|(tile, _)| {
            let area = if product.part == Part::Lower { rows - cols / 2 } else { rows } * cols;
            area >= tile.min_waves * units * tile.size.0 * tile.size.1
                && job.depth >= tile.min_depth
        })?;
        let ops = (product.op_a, product.op_b);
        let kernel = kernels[usize::from(ops.0.transposes())][usize::from(ops.1.transposes())]
            .get_or_init(|| self.admit(context, tile, ops));
        Some((kernel.as_ref()?, tile.launch(rows, cols, product.part)))
    }

    pub fn in_use(&self) -> usize {
        if self.has_failed.load(Ordering::Relaxed) {
            return 0;
        }
        let kernels = self.variants.iter().flat_map(|(_, kernels)| kernels.as_flattened());
        kernels.filter(|kernel| matches!(kernel.get(), Some(Some(_)))).count()
    }

    /// One failure bars every variant: they share their instructions and their compiler.
    fn admit(&self, context: &Context, tile: &TensorTile, ops: (Op, Op)) -> Option<Kernel> {
        let checked = tile.kernel(ops).and_then(|kernel| {
            self_check::run(context, &kernel, tile, ops)?;
            Ok(kernel)
        });
        checked
            .inspect_err(|error| {
                if !self.has_failed.swap(true, Ordering::Relaxed) {
                    tracing::warn!(
                        "the tensor-core product failed its check on {}, so f64 products there use \
                         the slower portable kernel: {error}",
                        context.info().name
                    );
                }
            })
            .ok()
    }
}

impl TensorTile {
    fn kernel(&self, (op_a, op_b): (Op, Op)) -> Result<Kernel> {
        let program = Program::from_source("gemm_tensor", include_str!("kernels/gemm_tensor.cl"))
            .options("-cl-nv-maxrregcount=255")
            .define("ROWS", self.size.0)
            .define("COLS", self.size.1)
            .define("WARPS_DOWN", self.warps.0)
            .define("WARPS_ACROSS", self.warps.1)
            .define("DEPTH", self.depth)
            .define("STAGES", self.stages)
            .define("BAND", self.band)
            .define("A_ALONG_K", u8::from(op_a.transposes()))
            .define("B_ALONG_K", u8::from(!op_b.transposes()))
            .load()?;
        // SAFETY: the kernel stays inside views of the sizes it is given, and `choose` lends it
        // only for the alignment it needs.
        Ok(unsafe { program.kernel("gemm_tensor") })
    }

    /// One group for each tile of each band, as `find_tile` in the kernel counts them.
    pub(super) fn launch(&self, rows: usize, cols: usize, part: Part) -> Launch {
        let (row_tiles, col_tiles) = (rows.div_ceil(self.size.0), cols.div_ceil(self.size.1));
        let band = |first_col: usize| {
            let above = if part == Part::Lower { first_col * self.size.1 / self.size.0 } else { 0 };
            (row_tiles - above) * self.band.min(col_tiles - first_col)
        };
        let groups: usize = (0..col_tiles).step_by(self.band).map(band).sum();
        Launch::groups(groups, 32 * self.warps.0 * self.warps.1)
    }
}
