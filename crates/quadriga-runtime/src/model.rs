//! Predicts how long a task takes on each class of worker.
//!
//! A prior in flops and bytes gives a first guess. Measurements then correct it by a factor, kept
//! per task name, class and power of two of the task's size.

use std::sync::atomic::{AtomicU32, Ordering::Relaxed};
use std::time::Duration;

use quadriga_opencl::{DeviceInfo, DeviceKind};

use crate::task::{Place, Task};

/// How much work a task is.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Cost {
    pub flops: f64,
    pub bytes: u64,
    pub needs_f64: bool,
}

impl Cost {
    fn bucket(&self) -> usize {
        (self.flops as u64).saturating_add(self.bytes).max(1).ilog2() as usize
    }
}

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

    fn seconds(&self, cost: &Cost) -> f64 {
        self.latency + (cost.flops / self.flops(cost.needs_f64)).max(cost.bytes as f64 / self.bytes)
    }
}

/// The factors learned for one task name: the host's, then each device's.
pub(crate) struct Model(Box<[[Factor; 64]]>);

/// The bits of an `f32`. Zero: never run. Negative: run once, while caches were cold and drivers
/// compiled, which is not counted.
struct Factor(AtomicU32);

impl Factor {
    fn get(&self) -> f32 {
        f32::from_bits(self.0.load(Relaxed))
    }
}

impl Model {
    pub fn new(devices: usize) -> Model {
        Model((0..=devices).map(|_| std::array::from_fn(|_| Factor(AtomicU32::new(0)))).collect())
    }

    fn factors(&self, place: Place) -> &[Factor; 64] {
        &self.0[place.device().map_or(0, |device| device + 1)]
    }

    /// The factor of this bucket, or else of the nearest measured one of a comparable size.
    fn factor(&self, place: Place, bucket: usize) -> f64 {
        let nearest = [0, 1, -1, 2, -2, 3, -3].into_iter().filter_map(|step| {
            Some(self.factors(place).get(bucket.checked_add_signed(step)?)?.get())
        });
        nearest.into_iter().find(|&factor| factor > 0.0).map_or(1.0, f64::from)
    }

    /// Disturbances only ever add time, so a fast run is believed sooner than a slow one.
    fn learn(&self, place: Place, bucket: usize, sample: f32) {
        let factor = &self.factors(place)[bucket];
        let learned = match factor.get() {
            0.0 => -1.0,
            ..0.0 => sample,
            known if sample < known => (known + sample) / 2.0,
            known => known + (sample.min(4.0 * known) - known) / 8.0,
        };
        factor.0.store(learned.to_bits(), Relaxed);
    }
}

/// In seconds.
pub(crate) fn predict(task: &Task, place: Place, speed: &Speed) -> f64 {
    let cost = &task.spec.cost;
    speed.seconds(cost) * task.model.as_ref().map_or(1.0, |m| m.factor(place, cost.bucket()))
}

pub(crate) fn learn(task: &Task, place: Place, speed: &Speed, took: Duration) {
    if let Some(model) = &task.model {
        let cost = &task.spec.cost;
        let sample = took.as_secs_f64() / speed.seconds(cost);
        model.learn(place, cost.bucket(), sample.max(1e-6) as f32);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_first_run_is_ignored_and_neighbouring_sizes_share_what_is_learned() {
        let model = Model::new(1);
        model.learn(Place::Device(0), 20, 1000.0);
        assert_eq!(model.factor(Place::Device(0), 20), 1.0);
        model.learn(Place::Device(0), 20, 8.0);
        assert_eq!(model.factor(Place::Device(0), 22), 8.0);
        assert_eq!(model.factor(Place::Device(0), 40), 1.0);
        assert_eq!(model.factor(Place::Host, 20), 1.0);
    }

    #[test]
    fn one_disturbed_run_barely_moves_a_model() {
        let model = Model::new(0);
        for sample in [1.0, 2.0, 1e6] {
            model.learn(Place::Host, 10, sample);
        }
        assert_eq!(model.factor(Place::Host, 10), 2.75);
    }
}
