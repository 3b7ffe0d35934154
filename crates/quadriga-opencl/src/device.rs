use std::fmt;
use std::sync::Arc;

use crate::driver::Driver;

/// What sort of hardware a device is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum DeviceKind {
    /// A graphics processor.
    Gpu,
    /// The host's own cores, through an OpenCL driver.
    Cpu,
    /// A dedicated accelerator.
    Accelerator,
    /// Anything else, such as an emulator that claims to be every kind at once.
    Other,
}

/// What a device says about itself.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct DeviceInfo {
    /// The device's name.
    pub name: String,
    /// The name of its driver's platform.
    pub platform: String,
    /// Who makes it.
    pub vendor: String,
    /// The driver's version.
    pub driver_version: String,
    /// The OpenCL version that it supports, with the vendor's remarks.
    pub version: String,
    /// What sort of hardware it is.
    pub kind: DeviceKind,
    /// How many multiprocessors or cores it has.
    pub compute_units: u32,
    /// Its highest clock rate, in MHz.
    pub clock_mhz: u32,
    /// Its memory, in bytes.
    pub global_memory: u64,
    /// Its largest buffer, in bytes.
    pub max_buffer: u64,
    /// The local memory of one work-group, in bytes.
    pub local_memory: u64,
    /// The largest buffer behind a `__constant` pointer, in bytes.
    pub constant_memory: u64,
    /// The most work-items in a group. A kernel's own limit may be lower.
    pub max_work_group: usize,
    /// The most work-items in a group along each dimension.
    pub max_work_items: [usize; 3],
    /// Whether it has double precision.
    pub has_f64: bool,
    /// Whether single precision has subnormal numbers. If not, it flushes them to zero.
    pub has_f32_subnormals: bool,
    /// Whether single precision can divide and take square roots with IEEE 754's rounding.
    pub has_f32_rounded_division: bool,
    /// The most bytes in all the arguments of a kernel.
    pub max_parameter_bytes: usize,
    /// NVIDIA's compute capability, as major and minor version.
    pub nvidia_capability: Option<(u32, u32)>,
}

impl DeviceInfo {
    #[doc(hidden)]
    pub fn is_pocl(&self) -> bool {
        self.platform == "Portable Computing Language"
    }
}

/// A usable OpenCL device.
#[derive(Clone)]
pub struct Device {
    pub(crate) driver: Arc<dyn Driver>,
    pub(crate) info: Arc<DeviceInfo>,
}

impl Device {
    /// What the device says about itself.
    pub fn info(&self) -> &DeviceInfo {
        &self.info
    }

    /// The same device, claiming a smaller limit on one buffer.
    #[cfg(feature = "testing")]
    pub fn with_max_buffer(&self, max_buffer: u64) -> Device {
        let info = Arc::new(DeviceInfo { max_buffer, ..self.info().clone() });
        Device { driver: self.driver.clone(), info }
    }

    /// Whether `text` is part of the platform's or the device's name, or is `pocl` and this is a
    /// PoCL device. Case is ignored.
    pub fn matches(&self, text: &str) -> bool {
        let text = text.to_lowercase();
        let names = [&self.info.platform, &self.info.name];
        names.iter().any(|name| name.to_lowercase().contains(&text))
            || (text == "pocl" && self.info.is_pocl())
    }
}

impl fmt::Debug for Device {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.info.fmt(formatter)
    }
}

/// The device that `QUADRIGA_TEST_DEVICE` names, by default PoCL's.
///
/// # Panics
/// If there is no such device: a test must not pass because its driver is missing.
#[cfg(feature = "testing")]
pub fn test_device() -> Device {
    let wanted = std::env::var("QUADRIGA_TEST_DEVICE").unwrap_or_else(|_| "pocl".into());
    let crate::Discovery { devices, problems } = crate::discover();
    devices.iter().find(|device| device.matches(&wanted)).cloned().unwrap_or_else(|| {
        let names: Vec<_> = devices.iter().map(|device| &device.info.name).collect();
        panic!(
            "this test needs an OpenCL device matching {wanted:?} (QUADRIGA_TEST_DEVICE); run \
             scripts/test, which installs the drivers. Found: {names:?}. Problems: {problems:?}"
        )
    })
}
