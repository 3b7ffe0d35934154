//! Says what a stalled run waits for. It has no thread: whoever waits does the watching.

use std::sync::atomic::{AtomicU64, AtomicUsize, Ordering::Relaxed};
use std::thread;
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use quadriga_opencl::{DeviceKind, warn};

use crate::device::Device;
use crate::engine::Engine;
use crate::task::{Task, TaskRef};

/// How long a wait for GPUs alone goes without sleeping. Waking the device's thread and then the
/// waiter takes about 0.1 ms, which is a small share of anything longer.
const AWAKE_FOR: Duration = Duration::from_millis(4);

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
    /// The threads that are waiting without sleeping.
    awake: AtomicUsize,
}

impl Watchdog {
    pub fn new(patience: Duration) -> Watchdog {
        Watchdog { patience, views: Mutex::default(), awake: AtomicUsize::new(0) }
    }

    /// Whether devices should look for the ends of their tasks without a pause.
    pub fn is_awaited(&self) -> bool {
        self.awake.load(Relaxed) > 0
    }
}

impl Engine {
    /// Calls `wait`, which takes a time limit, until it says that it is done. Warns if no task ends
    /// for the watchdog's patience, and again after twice as long each time.
    pub fn watch(&self, mut wait: impl FnMut(Duration) -> bool) {
        if self.are_only_gpus_busy() && self.wait_awake(&mut wait) {
            return;
        }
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

    fn are_only_gpus_busy(&self) -> bool {
        let is_busy = |device: &&Device| device.backlog.seconds() > 0.0;
        let mut busy = self.devices.iter().filter(is_busy).peekable();
        busy.peek().is_some()
            && busy.all(|device| device.info().kind == DeviceKind::Gpu)
            && self.cores.backlog.seconds() == 0.0
    }

    fn wait_awake(&self, wait: &mut impl FnMut(Duration) -> bool) -> bool {
        let (started, mut is_done) = (Instant::now(), false);
        self.watchdog.awake.fetch_add(1, Relaxed);
        while !is_done && started.elapsed() < AWAKE_FOR {
            thread::yield_now();
            is_done = wait(Duration::ZERO);
        }
        self.watchdog.awake.fetch_sub(1, Relaxed);
        is_done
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
            let others = if self.ranks.is_some() { "another rank is behind, or " } else { "" };
            causes.push(format!(
                "no task is running, so {others}a transfer or a callback has not ended"
            ));
        }
        let (left, causes) = (self.progress.unfinished(), causes.join("; "));
        format!("no task has ended for {quiet_for:.1?}, with {left} left: {causes}")
    }
}
