//! The parameters of the kernels that factor LU's and QR's panels.

use quadriga_core::Scalar;

/// `lu.cl` and `qr.cl` explain each.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct PanelTuning {
    /// The most groups of a launch, which all fit in the room that an update leaves. LU's each scan
    /// the whole height, so more would only queue for the cache.
    pub groups: usize,
    /// The work-items of a group: 1, or a multiple of 32.
    pub lu_group: usize,
    /// The pivots that one launch finds. The scan's work grows with its cube.
    pub lu_window: usize,
    /// The widest block that is eliminated without products.
    pub lu_leaf: usize,
    /// The rows that a work-item scans at once.
    pub lu_batch: usize,
    /// The work-items of a group.
    pub qr_group: usize,
    /// The rows for each work-item from which a tall panel gets more groups all the same.
    pub qr_rows: usize,
    /// The widest block that is reflected without products. Local memory holds as many sums for
    /// each work-item.
    pub qr_leaf: usize,
}

impl PanelTuning {
    pub(super) const SERIAL: PanelTuning = PanelTuning {
        lu_group: 1,
        groups: 1,
        lu_window: 2,
        lu_leaf: 8,
        lu_batch: 1,
        qr_group: 1,
        qr_rows: 2048,
        qr_leaf: 8,
    };

    /// For any GPU with groups of this size and 32 KiB of local memory.
    pub(super) fn cooperative<T: Scalar>(group: usize) -> Self {
        PanelTuning {
            lu_group: group,
            groups: 16,
            lu_window: 4,
            lu_leaf: 32,
            lu_batch: if size_of::<T>() > 8 { 2 } else { 4 },
            qr_group: group,
            qr_rows: 4,
            qr_leaf: 64 / size_of::<T>(),
        }
    }

    /// NVIDIA has 48 KiB of local memory, and registers for larger groups.
    pub(super) fn nvidia<T: Scalar>(compute_units: u32) -> Self {
        PanelTuning {
            groups: (compute_units as usize / 4).clamp(1, 32),
            lu_group: 512,
            lu_batch: if T::IS_COMPLEX { 32 / size_of::<T>() } else { 8 },
            qr_leaf: (128 / size_of::<T>()).min(16),
            ..Self::cooperative::<T>(256)
        }
    }

    /// A group adds up the others' shares where it adds up its own work-items'.
    pub(super) fn most_qr_groups(&self) -> usize {
        self.qr_group.max(16)
    }
}
