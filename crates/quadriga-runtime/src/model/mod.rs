//! Predicts how long a task takes on each class of worker.
//!
//! A prior in flops and bytes gives a first guess. Measurements then correct it by a factor, kept
//! per task name, class, implementation and power of two of the task's size.

mod library;
mod speed;

use std::sync::atomic::{AtomicU32, AtomicU64, Ordering::Relaxed};
use std::time::Duration;

pub(crate) use self::library::Library;
pub(crate) use self::speed::{Speed, TransferRate};
use crate::task::{Place, Task};

/// The most implementations of one task for one class of worker.
pub(crate) const MOST_VARIANTS: usize = 4;
/// The factor of an implementation that failed its trial. It is not saved.
const RULED_OUT: f32 = f32::MAX;
const BUCKETS: usize = 64;

/// How much work a task is.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Cost {
    pub flops: f64,
    pub bytes: u64,
    pub needs_f64: bool,
    /// Running it costs less than waking a core does.
    pub is_brief: bool,
}

impl Cost {
    fn bucket(&self) -> usize {
        (self.flops as u64).saturating_add(self.bytes).max(1).ilog2() as usize
    }
}

/// What is known of one task name.
pub(crate) struct Model {
    /// The host's factors, then each device's.
    classes: Box<[[Factors; MOST_VARIANTS]]>,
    /// The devices, as bits, that have been given such a task in this run, and so have its kernels.
    pub warm: AtomicU64,
    /// How many such tasks verify mode has given an implementation.
    verified: AtomicU32,
}

/// One for each bucket, as the bits of an `f32`. Zero: never run. Negative: run once, while caches
/// were cold and drivers compiled, which is not counted.
struct Factors([AtomicU32; BUCKETS]);

impl Factors {
    fn measured(&self, bucket: usize) -> Option<f32> {
        Some(f32::from_bits(self.0.get(bucket)?.load(Relaxed))).filter(|&factor| factor > 0.0)
    }

    fn set(&self, bucket: usize, factor: f32) {
        self.0[bucket].store(factor.to_bits(), Relaxed);
    }

    /// The factor of this bucket, or else of the nearest measured one of a comparable size.
    fn near(&self, bucket: usize) -> Option<f32> {
        let steps = [0, 1, -1, 2, -2, 3, -3].into_iter();
        steps.filter_map(|step| bucket.checked_add_signed(step)).find_map(|b| self.measured(b))
    }

    /// Disturbances only ever add time, so a fast run is believed sooner than a slow one.
    fn learn(&self, bucket: usize, sample: f32) {
        let learned = match f32::from_bits(self.0[bucket].load(Relaxed)) {
            0.0 => -1.0,
            ..0.0 | RULED_OUT => sample,
            // Cores share these words, so one that is about right is left alone.
            known if (sample - known).abs() < known / 8.0 => return,
            known if sample < known => (known + sample) / 2.0,
            known => known + (sample.min(4.0 * known) - known) / 8.0,
        };
        self.set(bucket, learned);
    }
}

impl Model {
    fn new(classes: usize) -> Model {
        let unknown = |_| Factors(std::array::from_fn(|_| AtomicU32::new(0)));
        let classes = (0..classes).map(|_| std::array::from_fn(unknown)).collect();
        Model { classes, warm: AtomicU64::new(0), verified: AtomicU32::new(0) }
    }
}

/// The factors of the task's implementations for `place`. None if it has no model.
fn variants(task: &Task, place: Place) -> &[Factors] {
    let class = place.device().map_or(0, |device| device + 1);
    task.model.as_ref().map_or(&[], |model| &model.classes[class][..task.spec.variants_for(place)])
}

/// In seconds, for the fastest implementation.
pub(crate) fn predict(task: &Task, place: Place, speed: &Speed) -> f64 {
    let cost = &task.spec.cost;
    let known = variants(task, place).iter().filter_map(|factors| factors.near(cost.bucket()));
    speed.seconds(cost)
        * known.filter(|&factor| factor < RULED_OUT).reduce(f32::min).map_or(1.0, f64::from)
}

/// Which of a task's implementations to run.
#[derive(Clone, Copy, Default)]
pub(crate) struct Variant {
    pub index: usize,
    /// It was picked to be measured, so nothing should run beside it if that can be helped.
    pub is_trial: bool,
}

/// Each implementation is tried until it is measured at this size; then the fastest is used.
pub(crate) fn pick_variant(task: &Task, place: Place) -> Variant {
    let all @ [_, _, ..] = variants(task, place) else { return Variant::default() };
    let factors = all.iter().map(|factors| factors.measured(task.spec.cost.bucket()));
    let ranked =
        factors.enumerate().min_by(|a, b| a.1.unwrap_or(0.0).total_cmp(&b.1.unwrap_or(0.0)));
    let (index, factor) = ranked.expect("there are several");
    Variant { index, is_trial: factor.is_none() }
}

/// For verify mode: each implementation in turn, starting with the one that would be used.
pub(crate) fn rotate_variant(task: &Task, place: Place) -> Variant {
    let turn = task.model.as_ref().map_or(0, |model| model.verified.fetch_add(1, Relaxed));
    let index = (pick_variant(task, place).index + turn as usize) % task.spec.variants_for(place);
    Variant { index, is_trial: false }
}

/// Lets the other implementations have their turn after one has failed its trial.
pub(crate) fn rule_out(task: &Task, place: Place, variant: Variant) {
    if variant.is_trial {
        variants(task, place)[variant.index].set(task.spec.cost.bucket(), RULED_OUT);
    }
}

pub(crate) fn learn(task: &Task, place: Place, variant: Variant, speed: &Speed, took: Duration) {
    if let Some(factors) = variants(task, place).get(variant.index) {
        let cost = &task.spec.cost;
        let sample = took.as_secs_f64() / speed.seconds(cost);
        // No core is that far above the prior, so the body left its work undone, as after a bad pivot.
        let has_given_up = place == Place::Host && cost.flops > 0.0 && sample < 0.02;
        if !has_given_up || task.spec.variants_for(place) > 1 {
            factors.learn(cost.bucket(), sample.clamp(1e-6, 1e12) as f32);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_first_run_is_ignored_and_neighbouring_sizes_share_what_is_learned() {
        let factors = &Model::new(1).classes[0][0];
        factors.learn(20, 1000.0);
        assert_eq!(factors.near(20), None);
        factors.learn(20, 8.0);
        assert_eq!((factors.near(22), factors.near(40)), (Some(8.0), None));
    }

    #[test]
    fn one_disturbed_run_barely_moves_a_model() {
        let factors = &Model::new(1).classes[0][0];
        [1.0, 2.0, 1e6].into_iter().for_each(|sample| factors.learn(10, sample));
        assert_eq!(factors.near(10), Some(2.75));
    }
}
