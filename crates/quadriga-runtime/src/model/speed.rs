//! How fast workers compute, and how fast data reaches them.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::Duration;

use quadriga_opencl::{DeviceInfo, DeviceKind};

use super::Cost;

/// What a worker is assumed to reach before anything is measured. Rates are per second.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Speed {
    f32_flops: f64,
    f64_flops: f64,
    bytes: f64,
    latency: f64,
}

impl Speed {
    pub const CORE: Speed =
        Speed { f32_flops: 5e10, f64_flops: 2.5e10, bytes: 1e10, latency: 2e-7 };

    pub fn of(device: &DeviceInfo) -> Speed {
        let cycles = f64::from(device.compute_units) * f64::from(device.clock_mhz.max(500)) * 1e6;
        // Flops and bytes per cycle of one compute unit, somewhat under the makers' peaks.
        let (f32_flops, f64_flops, bytes) = match (device.kind, device.nvidia_capability) {
            // Data-centre parts, which alone have fast double precision.
            (DeviceKind::Gpu, Some((6..=10, 0))) => (128.0, 96.0, 8.0),
            (DeviceKind::Gpu, Some(_)) => (128.0, 3.0, 4.0),
            (DeviceKind::Gpu, None) => (48.0, 6.0, 3.0),
            (DeviceKind::Cpu | DeviceKind::Accelerator, _) => (3.0, 1.5, 1.0),
            _ => (0.01, 0.01, 0.01),
        };
        let cycles = cycles.max(1.0);
        let (f32_flops, f64_flops) = (f32_flops * cycles, f64_flops * cycles);
        Speed { f32_flops, f64_flops, bytes: bytes * cycles, latency: 6e-6 }
    }

    pub fn flops(&self, needs_f64: bool) -> f64 {
        if needs_f64 { self.f64_flops } else { self.f32_flops }
    }

    pub(super) fn seconds(&self, cost: &Cost) -> f64 {
        self.latency + (cost.flops / self.flops(cost.needs_f64)).max(cost.bytes as f64 / self.bytes)
    }
}

/// Between the host and one device, in bytes per second; 0 until it is measured.
#[derive(Default)]
pub(crate) struct TransferRate(pub(super) AtomicU64);

impl TransferRate {
    const PRIOR: f64 = 1.5e10;
    const LATENCY: f64 = 2e-5;
    /// Shorter transfers show the latency and the staging ring rather than the rate.
    const SHORTEST_SAMPLE: usize = 4 << 20;

    pub fn seconds(&self, bytes: usize) -> f64 {
        match (bytes, self.0.load(Relaxed)) {
            (0, _) => 0.0,
            (_, 0) => Self::LATENCY + bytes as f64 / Self::PRIOR,
            (_, rate) => Self::LATENCY + bytes as f64 / rate as f64,
        }
    }

    /// A transfer may have waited for a kernel, so a fast one is believed sooner than a slow one.
    pub fn learn(&self, bytes: usize, took: Duration) {
        if bytes >= Self::SHORTEST_SAMPLE {
            let sample = (bytes as f64 / took.as_secs_f64()).min(1e13) as u64;
            let learned = match self.0.load(Relaxed) {
                0 => sample,
                known if sample > known => known.midpoint(sample),
                known => known - (known - sample) / 16,
            };
            self.0.store(learned, Relaxed);
        }
    }
}
