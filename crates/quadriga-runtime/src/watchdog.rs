//! Says what a stalled run waits for. It has no thread: whoever waits does the watching.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::{Duration, Instant};

use parking_lot::Mutex;

use crate::engine::Engine;
use crate::task::{Task, TaskRef};
use crate::warning::warn;

/// The latest task that a worker has been busy with, by its place in submission order.
pub(crate) struct Current(AtomicU64);

impl Default for Current {
    fn default() -> Self {
        Current(AtomicU64::new(u64::MAX))
    }
}

impl Current {
    pub fn set(&self, task: Option<&Task>) {
        self.0.store(task.map_or(u64::MAX, |task| task.sequence), Relaxed);
    }

    fn describe(&self, engine: &Engine) -> Option<String> {
        engine.describe_unfinished(self.0.load(Relaxed))
    }
}

pub(crate) struct Watchdog {
    patience: Duration,
    /// The tasks of threads that are viewing a handle.
    pub views: Mutex<Vec<TaskRef>>,
}

impl Watchdog {
    pub fn new(patience: Duration) -> Watchdog {
        Watchdog { patience, views: Mutex::default() }
    }
}

impl Engine {
    /// Calls `wait`, which takes a time limit, until it says that it is done. Warns if no task ends
    /// for the watchdog's patience, and again after twice as long each time.
    pub fn watch(&self, mut wait: impl FnMut(Duration) -> bool) {
        let (mut finished, mut since) = (self.progress.finished(), Instant::now());
        let mut limit = self.watchdog.patience;
        while !wait(limit) {
            if self.progress.finished() == finished {
                warn(self.describe_stall(since.elapsed()));
                self.tracer.flush();
                limit = limit.saturating_mul(2);
            } else {
                (finished, since) = (self.progress.finished(), Instant::now());
                limit = self.watchdog.patience;
            }
        }
    }

    fn describe_stall(&self, quiet_for: Duration) -> String {
        let cores = self.cores.workers.iter().enumerate().filter_map(|(index, core)| {
            Some(format!("cpu {index} is running {}", core.current.describe(self)?))
        });
        let devices = self.devices.iter().flat_map(|device| {
            let name = &device.info().name;
            let issuing =
                device.issuing.describe(self).map(|task| format!("{name} is issuing {task}"));
            let oldest =
                device.oldest.describe(self).map(|task| format!("{name} has not ended {task}"));
            issuing.into_iter().chain(oldest)
        });
        let views = self.watchdog.views.lock().clone().into_iter();
        let views = views.map(|task| format!("a thread is in the view at {}", task.spec.location));
        let mut causes: Vec<String> = cores.chain(devices).chain(views).collect();
        if causes.is_empty() {
            causes.push("no task is running, so a transfer or a callback has not ended".into());
        }
        let (left, causes) = (self.progress.unfinished(), causes.join("; "));
        format!("no task has ended for {quiet_for:.1?}, with {left} left: {causes}")
    }
}
