//! What the machine has, and what a runtime's share of it can do.

use quadriga_core::host;
use quadriga_opencl::DeviceInfo;

use super::runtime::Runtime;
use crate::model::Speed;

/// What this process could run on.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Hardware {
    /// The cores, within the process's affinity and control group.
    pub cores: usize,
    /// The bytes of host memory that are free, within the process's control group.
    pub free_memory: u64,
    /// Every OpenCL device. `opencl:N` chooses the one at index N.
    pub devices: Vec<DeviceInfo>,
    /// Why a driver or a device is missing or unusable, and how to get it.
    pub problems: Vec<String>,
}

/// Looks for cores and OpenCL devices, whatever the environment has chosen.
///
/// ```
/// # use quadriga_runtime as quadriga;
/// let hardware = quadriga::hardware();
/// assert!(hardware.cores > 0);
/// for (index, device) in hardware.devices.iter().enumerate() {
///     println!("opencl:{index} is {}", device.name);
/// }
/// ```
pub fn hardware() -> Hardware {
    let found = quadriga_opencl::discover();
    Hardware {
        cores: host::cores(),
        free_memory: host::available_memory(),
        devices: found.devices.iter().map(|device| device.info().clone()).collect(),
        problems: found.problems,
    }
}

/// What an algorithm needs to know of a runtime's workers to cut its work for them.
#[derive(Clone, Debug)]
pub struct Capacity {
    /// The number of workers on the cores.
    pub cores: usize,
    /// The flops per second assumed of all of them together.
    pub core_flops: f64,
    /// The devices that work and have the precision asked for.
    pub devices: Vec<DeviceCapacity>,
}

/// One device's part of a [`Capacity`].
#[derive(Clone, Copy, Debug)]
pub struct DeviceCapacity {
    /// The flops per second assumed of it.
    pub flops: f64,
    /// Its cap in bytes.
    pub memory: u64,
    /// The most bytes that one operand may have.
    pub max_buffer: u64,
}

/// The capacity of `runtime` for work in double or single precision.
pub fn capacity(runtime: &Runtime, needs_f64: bool) -> Capacity {
    let engine = runtime.engine();
    let usable = (engine.devices.iter())
        .filter(|device| device.failure().is_none() && (device.info().has_f64 || !needs_f64));
    let devices = usable.map(|device| DeviceCapacity {
        flops: device.speed.flops(needs_f64),
        memory: device.memory,
        max_buffer: device.info().max_buffer,
    });
    Capacity {
        cores: engine.cores.count(),
        core_flops: engine.cores.count() as f64 * Speed::CORE.flops(needs_f64),
        devices: devices.collect(),
    }
}
