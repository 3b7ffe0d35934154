//! Threads that share the parts of one job after another.
//!
//! A job is a chunk of a transfer, and lasts about as long as waking a thread does. So the helpers
//! stay awake between the chunks, and the caller waits only for parts that have been started, never
//! for a helper that is still waking. A fork and join for each chunk does neither.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use crossbeam_queue::SegQueue;
use crossbeam_utils::Backoff;

/// How long a helper looks for more before it sleeps: the time of a few chunks on the bus.
const WAKEFUL_FOR: Duration = Duration::from_micros(600);

pub(super) struct Crew {
    orders: Arc<SegQueue<Order>>,
    helpers: Vec<JoinHandle<()>>,
}

enum Order {
    Run(*const Job<'static>, usize),
    Leave,
}

// SAFETY: a job is `Sync`, and `Crew::share` keeps it until its parts are done.
unsafe impl Send for Order {}

struct Job<'a> {
    run: &'a (dyn Fn(usize) + Sync),
    parts_left: AtomicUsize,
}

impl Crew {
    /// Has as many of the helpers as the system gives threads for.
    pub fn start(helpers: usize) -> Crew {
        let orders = Arc::new(SegQueue::new());
        let spawn = |index| {
            let (orders, name) = (orders.clone(), format!("quadriga-copy-{index}"));
            let spawned = thread::Builder::new().name(name).spawn(move || help(&orders));
            spawned
                .inspect_err(|error| {
                    crate::warn(format_args!("transfers get fewer threads: {error}"))
                })
                .ok()
        };
        Crew { helpers: (0..helpers).map_while(spawn).collect(), orders }
    }

    /// Runs each of `0..parts` once, here or on up to `helpers` others. `run` must not panic.
    pub fn share(&self, parts: usize, helpers: usize, run: &(dyn Fn(usize) + Sync)) {
        let job = Job { run, parts_left: AtomicUsize::new(parts) };
        (0..parts).for_each(|part| self.orders.push(Order::Run((&raw const job).cast(), part)));
        self.helpers.iter().take(helpers).for_each(|helper| helper.thread().unpark());
        let backoff = Backoff::new();
        while job.parts_left.load(Ordering::Acquire) > 0 {
            match self.orders.pop() {
                Some(order) => _ = order.obey(),
                None => backoff.snooze(),
            }
        }
    }
}

impl Order {
    /// Says whether to stay for more.
    fn obey(self) -> bool {
        let Order::Run(job, part) = self else { return false };
        // SAFETY: the job lasts until its count reaches zero, and is not used after this part's.
        unsafe {
            ((*job).run)(part);
            (*job).parts_left.fetch_sub(1, Ordering::Release);
        }
        true
    }
}

fn help(orders: &SegQueue<Order>) {
    let (backoff, mut last_busy) = (Backoff::new(), Instant::now());
    loop {
        match orders.pop().map(Order::obey) {
            Some(false) => return,
            Some(true) => {
                backoff.reset();
                last_busy = Instant::now();
            }
            None if last_busy.elapsed() < WAKEFUL_FOR => backoff.snooze(),
            None => {
                thread::park();
                last_busy = Instant::now();
            }
        }
    }
}

impl Drop for Crew {
    fn drop(&mut self) {
        self.helpers.iter().for_each(|_| self.orders.push(Order::Leave));
        self.helpers.iter().for_each(|helper| helper.thread().unpark());
        self.helpers.drain(..).for_each(|helper| _ = helper.join());
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_part_runs_once_before_the_job_returns_whether_helpers_sleep_or_not() {
        let crew = Crew::start(3);
        for (round, parts) in (0..200).zip([0, 1, 7, 64].into_iter().cycle()) {
            let runs = Vec::from_iter((0..parts).map(|_| AtomicUsize::new(0)));
            crew.share(parts, round % 5, &|part| _ = runs[part].fetch_add(1, Ordering::Relaxed));
            assert!(runs.iter().all(|count| count.load(Ordering::Relaxed) == 1));
            if round % 50 == 0 {
                thread::sleep(4 * WAKEFUL_FOR);
            }
        }
    }
}
