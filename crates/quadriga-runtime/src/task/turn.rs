use std::sync::atomic::{AtomicBool, Ordering};
use std::thread::{self, Thread};
use std::time::{Duration, Instant};

use crossbeam_utils::Backoff;

/// Lets the thread that made it wait until its task may run.
pub(crate) struct Turn {
    thread: Thread,
    granted: AtomicBool,
}

impl Turn {
    pub fn new() -> Turn {
        Turn { thread: thread::current(), granted: AtomicBool::new(false) }
    }

    pub fn grant(&self) {
        self.granted.store(true, Ordering::Release);
        self.thread.unpark();
    }

    /// Says whether the turn came within `limit`.
    pub fn wait(&self, limit: Duration) -> bool {
        let started = Instant::now();
        let backoff = Backoff::new();
        while !self.granted.load(Ordering::Acquire) {
            match limit.checked_sub(started.elapsed()) {
                None => return false,
                Some(left) if backoff.is_completed() => thread::park_timeout(left),
                Some(_) => backoff.snooze(),
            }
        }
        true
    }
}
