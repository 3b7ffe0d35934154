//! What shapes the plans and kernels of one device.

use quadriga_opencl::DeviceInfo;

use crate::Precision;

/// Sizes in bytes are of complex data, so that one tuning serves both precisions.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Tuning {
    /// How many points an item usually holds.
    pub item_points: usize,
    /// The most that an item should hold.
    pub item_bytes: usize,
    /// How many items a group has, unless its lines call for more.
    pub group: usize,
    /// The most items in a group.
    pub max_group: usize,
    /// The most that a group holds in its registers. Longer lines take several sweeps.
    pub group_bytes: usize,
    /// The most local memory that a group uses. What does not fit passes through it in rounds.
    pub tile_bytes: usize,
    /// The fewest consecutive bytes that neighbouring items may touch along a line.
    pub run_bytes: usize,
    /// The same, across lines.
    pub sector_bytes: usize,
    /// How many they should touch across lines.
    pub across_bytes: usize,
    /// A batch that needs more scratch than this is transformed piece by piece.
    pub scratch_bytes: usize,
    /// Counts in 64 bits where 32 would do.
    pub always_wide: bool,
}

impl Tuning {
    /// For a device of which nothing is known.
    pub const PORTABLE: Tuning = Tuning {
        item_points: 16,
        item_bytes: 128,
        group: 64,
        max_group: 256,
        group_bytes: 32 << 10,
        tile_bytes: 32 << 10,
        run_bytes: 32,
        sector_bytes: 32,
        across_bytes: 64,
        scratch_bytes: 256 << 20,
        always_wide: false,
    };

    /// Measured on an H100. NVIDIA's other chips have the same limits for a group.
    pub const NVIDIA: Tuning = Tuning {
        item_points: 16,
        item_bytes: 256,
        group: 64,
        max_group: 1024,
        group_bytes: 128 << 10,
        tile_bytes: 47 << 10,
        run_bytes: 256,
        sector_bytes: 32,
        across_bytes: 256,
        scratch_bytes: 256 << 20,
        always_wide: false,
    };

    /// The tuning for a device, within its limits.
    pub fn for_device(device: &DeviceInfo) -> Tuning {
        let base = if device.nvidia_capability.is_some() { Self::NVIDIA } else { Self::PORTABLE };
        base.within(device)
    }

    /// This tuning, cut down to what the device allows.
    pub fn within(self, device: &DeviceInfo) -> Tuning {
        // A driver may take some local memory for itself.
        let tile_bytes = self.tile_bytes.min(device.local_memory as usize / 64 * 63);
        let scratch_bytes = (self.scratch_bytes as u64).min(device.max_buffer) as usize;
        let limit = device.max_work_group.min(device.max_work_items[0]);
        Tuning { tile_bytes, scratch_bytes, ..self }.with_groups_of(limit)
    }

    /// This tuning with groups of at most `limit` items.
    pub(super) fn with_groups_of(self, limit: usize) -> Tuning {
        let max_group = self.max_group.min(limit).max(1);
        let group_bytes = self.group_bytes.min(max_group * self.item_bytes);
        Tuning { max_group, group: self.group.min(max_group), group_bytes, ..self }
    }

    pub(super) fn group_points(&self, precision: Precision) -> usize {
        self.group_bytes / precision.complex().size()
    }
}
