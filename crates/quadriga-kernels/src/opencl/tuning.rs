//! The kernels' parameters, and their values for each kind of device.

use quadriga_core::Scalar;
use quadriga_opencl::{DeviceInfo, DeviceKind};

use super::PanelTuning;

/// The parameters of the kernels for one scalar type. The `.cl` files explain each.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Tuning {
    /// Work-items that cooperate form a square of this side: 8 or 16, or 1 for the serial kernels.
    pub side: usize,
    /// The largest triangle substituted for many right-hand sides: 16, 32 or 64.
    pub substitute_block: usize,
    /// The unknowns for each work-item: a divisor of `substitute_block`.
    pub substitute_run: usize,
    /// The work-items of such a group: a multiple of `substitute_block`.
    pub substitute_group: usize,
    /// The largest matrix that one group factors: a multiple of `side`.
    pub cholesky_block: usize,
    /// The parameters of LU's and QR's panels.
    pub panels: PanelTuning,
}

impl Tuning {
    /// The best known values within the device's limits.
    pub fn for_device<T: Scalar>(device: &DeviceInfo) -> Self {
        let fits =
            |side: usize| device.max_work_group >= side * side && device.local_memory >= 32 << 10;
        let side = [16, 8].into_iter().find(|&side| fits(side));
        // rusticl on a CPU cuts a work-item's loops off after 65,535 turns in all.
        let loops_freely = device.kind == DeviceKind::Cpu && device.platform != "rusticl";
        let Some(side) = side.filter(|_| !loops_freely) else {
            return Self::serial(device.max_work_group);
        };
        let mut tuning = Self::cooperative::<T>(side);
        if device.nvidia_capability.is_some() {
            tuning.panels = PanelTuning::nvidia::<T>(device.compute_units);
        }
        if device.nvidia_capability.is_some() && !T::IS_COMPLEX {
            // NVIDIA has 48 KiB of local memory.
            tuning.substitute_block = 64;
        }
        tuning
    }

    /// Values for any GPU with groups of `side`² work-items and 32 KiB of local memory.
    pub fn cooperative<T: Scalar>(side: usize) -> Self {
        Tuning {
            side,
            substitute_block: 32,
            substitute_run: if size_of::<T>() > 8 { 4 } else { 8 },
            substitute_group: side * side,
            cholesky_block: 4 * side,
            panels: PanelTuning::cooperative::<T>(side * side),
        }
    }

    /// Values for a CPU, where one work-item is a thread's worth of work and barriers only cost.
    fn serial(max_work_group: usize) -> Self {
        let block = max_work_group.min(32);
        Tuning {
            side: 1,
            substitute_block: block,
            substitute_run: block,
            substitute_group: block,
            cholesky_block: 32,
            panels: PanelTuning::SERIAL,
        }
    }

    pub(super) fn group(&self) -> usize {
        self.side * self.side
    }

    pub(super) fn is_serial(&self) -> bool {
        self.side == 1
    }
}
