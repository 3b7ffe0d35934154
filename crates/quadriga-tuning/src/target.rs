//! What tuning needs to know of a device.

use quadriga_opencl::{DeviceInfo, DeviceKind};
use serde::{Deserialize, Serialize};

use crate::Number;

/// The names by which measurements are filed.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Identity {
    /// The device's name.
    pub device: String,
    /// Who makes it.
    pub vendor: String,
    /// `sm_90` and the like for NVIDIA, a CPU's widest vectors, or else `other`.
    pub architecture: String,
    /// The name of the driver's platform.
    pub platform: String,
    /// The driver's version.
    pub driver: String,
}

/// A device's names and limits.
#[derive(Clone, Debug)]
pub struct Target {
    /// Its names.
    pub identity: Identity,
    /// Its multiprocessors or cores.
    pub units: usize,
    /// Whether work-items run one after another, so that groups gain nothing by cooperating.
    pub is_serial: bool,
    /// The most work-items in a group.
    pub max_items: usize,
    /// The local memory of a group, in bytes.
    pub local_bytes: usize,
    /// Whether it has double precision.
    pub has_f64: bool,
    /// NVIDIA's compute capability.
    pub capability: Option<(u32, u32)>,
    /// How many vector registers the host has, and their bytes.
    pub registers: (usize, usize),
}

impl Target {
    /// Describes a device. One that is a CPU is taken to be the host's.
    pub fn of(info: &DeviceInfo) -> Target {
        let (vectors, registers) = host_vectors();
        let is_cpu = info.kind == DeviceKind::Cpu;
        // rusticl on a CPU cuts a work-item's loops off after 65,535 turns in all.
        let loops_freely = is_cpu && info.platform != "rusticl";
        let architecture = match info.nvidia_capability {
            Some((major, minor)) => format!("sm_{major}{minor}"),
            None if is_cpu => vectors.into(),
            None => "other".into(),
        };
        let max_items = info.max_work_group.min(info.max_work_items[0]);
        Target {
            identity: Identity {
                device: info.name.clone(),
                vendor: info.vendor.clone(),
                architecture,
                platform: info.platform.clone(),
                driver: info.driver_version.clone(),
            },
            units: info.compute_units.max(1) as usize,
            is_serial: loops_freely || max_items < 64 || info.local_memory < 32 << 10,
            max_items,
            local_bytes: info.local_memory.try_into().unwrap_or(usize::MAX),
            has_f64: info.has_f64,
            capability: info.nvidia_capability,
            registers,
        }
    }

    /// Whether it has kernels for this type.
    pub fn supports(&self, number: Number) -> bool {
        match number {
            Number::Tf32 => self.capability >= Some((8, 0)),
            _ => self.has_f64 || !number.needs_f64(),
        }
    }

    /// Whether its tensor cores are fast in f64. Graphics cards only emulate those instructions.
    pub(crate) fn has_f64_tensor_cores(&self) -> bool {
        matches!(self.capability, Some((8..=10, 0)))
    }
}

fn host_vectors() -> (&'static str, (usize, usize)) {
    #[cfg(target_arch = "x86_64")]
    if is_x86_feature_detected!("avx512f") {
        return ("avx512", (32, 64));
    } else if is_x86_feature_detected!("avx2") {
        return ("avx2", (16, 32));
    }
    (std::env::consts::ARCH, (if cfg!(target_arch = "aarch64") { 32 } else { 16 }, 16))
}
