//! Drivers' processes that are kept warm between candidates, and how long each may take.

use std::sync::OnceLock;
use std::sync::atomic::AtomicBool;
use std::time::Duration;

use parking_lot::Mutex;
use quadriga_check::{Case, Outcome, Result, Run, Target, Worker};

/// A smaller kernel that takes this much longer than the last one is taken to be endless.
const SLOWDOWN: u32 = 5;
/// Room for a busy machine.
const GRACE: Duration = Duration::from_secs(3);

/// One device, which any number of threads may run cases on.
pub struct Station {
    pub target: Target,
    idle: Mutex<Vec<Worker>>,
    /// How long the first run took. A new process is slower than a warm one.
    cold_time: OnceLock<Duration>,
    /// The user's limit.
    most_time: Duration,
    /// Whether each run gets a new process, since the fault depends on what ran before.
    pub is_forgetful: bool,
}

impl Station {
    pub fn new(target: &Target, most_time: Duration) -> Station {
        Station {
            target: target.clone(),
            idle: Mutex::default(),
            cold_time: OnceLock::new(),
            most_time,
            is_forgetful: false,
        }
    }

    /// Runs a case. If a like one is known to take about `usual`, it gets no more than that needs.
    pub fn run(&self, case: &Case, usual: Option<Duration>, cancel: &AtomicBool) -> Result<Run> {
        let warm = self.idle.lock().pop().filter(|_| !self.is_forgetful);
        let start = if warm.is_some() { None } else { self.cold_time.get().copied() };
        let enough = usual.map(|usual| (usual + start.unwrap_or_default()) * SLOWDOWN + GRACE);
        let limit = enough.map_or(self.most_time, |enough| enough.min(self.most_time));
        let mut worker = warm.unwrap_or_else(|| Worker::new(&self.target).uncached());
        // A cancelled run loses its process, and a new one costs more than a short run does.
        let is_short = usual.is_some_and(|usual| usual < GRACE);
        let never = AtomicBool::new(false);
        let run = worker.run(case, limit, if is_short { &never } else { cancel })?;
        if !matches!(run.outcome, Outcome::TimedOut(_) | Outcome::Cancelled) {
            self.cold_time.get_or_init(|| run.time);
            if !matches!(run.outcome, Outcome::Crashed(_)) {
                self.idle.lock().push(worker);
            }
        }
        Ok(run)
    }
}
