//! The kernels' parameters, and their values for each kind of device.

use quadriga_core::Scalar;
use quadriga_opencl::{DeviceInfo, DeviceKind};

/// The parameters of the kernels for one scalar type. The `.cl` files explain each.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Tuning {
    /// Work-items that cooperate form a square of this side: 8 or 16, or 1 for the serial kernels.
    pub side: usize,
    /// The rows and columns of C for each group of the portable product. Unless `side` is 1, they
    /// are equal and a multiple of it.
    pub gemm_tile: (usize, usize),
    /// The steps along k that the portable product stages at a time.
    pub gemm_depth: usize,
    /// The largest triangle substituted for many right-hand sides: 16, 32 or 64.
    pub substitute_block: usize,
    /// The unknowns for each work-item: a divisor of `substitute_block`.
    pub substitute_run: usize,
    /// The work-items of such a group: a multiple of `substitute_block`.
    pub substitute_group: usize,
    /// The largest matrix that one group factors: a multiple of `side`.
    pub cholesky_block: usize,
    /// The widest panel that is eliminated column by column: from 2 to 64.
    pub lu_block: usize,
    /// The tallest panel that one group eliminates.
    pub lu_short_rows: usize,
    /// The tensor-core tiles, largest first. Empty where the device or the type has none.
    pub tensor_tiles: Vec<TensorTile>,
}

/// One shape of the tensor-core product; see `gemm_tensor.cl`.
#[derive(Clone, Copy, Debug)]
pub struct TensorTile {
    /// The rows and columns of C for each group.
    pub size: (usize, usize),
    /// The warps down and across the tile.
    pub warps: (usize, usize),
    /// The steps along k in a slab.
    pub depth: usize,
    /// The slabs in local memory. Together they must take less than 48 KiB: the driver adds to it.
    pub stages: usize,
    /// The width of a band in tiles.
    pub band: usize,
    /// The fewest tiles for each compute unit that make a product take this shape.
    pub min_waves: usize,
    /// The least inner size that does.
    pub min_depth: usize,
}

/// The first compute capability with `mma.sync.m16n8k4` in f64.
const TENSOR_CAPABILITY: (u32, u32) = (9, 0);

impl TensorTile {
    /// The tiles for the H100, largest first.
    pub const ALL: [TensorTile; 2] = [
        TensorTile {
            size: (128, 128),
            warps: (2, 4),
            depth: 4,
            stages: 5,
            band: 8,
            min_waves: 2,
            min_depth: 256,
        },
        TensorTile {
            size: (128, 64),
            warps: (2, 2),
            depth: 8,
            stages: 3,
            band: 16,
            min_waves: 0,
            min_depth: 0,
        },
    ];
}

impl Tuning {
    /// The best known values within the device's limits.
    pub fn for_device<T: Scalar>(device: &DeviceInfo) -> Self {
        let fits =
            |side: usize| device.max_work_group >= side * side && device.local_memory >= 32 << 10;
        let side = [16, 8].into_iter().find(|&side| fits(side));
        let Some(side) = side.filter(|_| device.kind != DeviceKind::Cpu) else {
            return Self::serial::<T>(device.max_work_group);
        };
        let mut tuning = Self::cooperative::<T>(side);
        if let (Some(capability), false) = (device.nvidia_capability, T::IS_COMPLEX) {
            // NVIDIA has 48 KiB of local memory.
            tuning.substitute_block = 64;
            if T::NEEDS_F64 && capability >= TENSOR_CAPABILITY {
                tuning.tensor_tiles = TensorTile::ALL.to_vec();
            }
        }
        tuning
    }

    /// Values for any GPU with groups of `side`² work-items and 32 KiB of local memory.
    pub fn cooperative<T: Scalar>(side: usize) -> Self {
        Tuning {
            side,
            gemm_tile: (4 * side, 4 * side),
            gemm_depth: if size_of::<T>() > 8 { 8 } else { 16 },
            substitute_block: 32,
            substitute_run: if size_of::<T>() > 8 { 4 } else { 8 },
            substitute_group: side * side,
            cholesky_block: 4 * side,
            lu_block: 16,
            lu_short_rows: 8 * side * side,
            tensor_tiles: Vec::new(),
        }
    }

    /// Values for a CPU, where one work-item is a thread's worth of work and barriers only cost.
    fn serial<T: Scalar>(max_work_group: usize) -> Self {
        let block = max_work_group.min(32);
        Tuning {
            side: 1,
            gemm_tile: (256, 64),
            gemm_depth: if T::IS_COMPLEX { 64 } else { 128 },
            substitute_block: block,
            substitute_run: block,
            substitute_group: block,
            cholesky_block: 32,
            lu_block: 8,
            lu_short_rows: usize::MAX,
            tensor_tiles: Vec::new(),
        }
    }

    pub(super) fn group(&self) -> usize {
        self.side * self.side
    }

    pub(super) fn is_serial(&self) -> bool {
        self.side == 1
    }

    /// The items of a matrix-vector product that lie along a column.
    pub(super) fn gemv_adjacent(&self) -> usize {
        2 * self.side
    }
}
