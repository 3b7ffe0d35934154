use std::sync::atomic::{AtomicBool, Ordering};
use std::thread::{self, Thread};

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

    pub fn wait(&self) {
        let backoff = Backoff::new();
        while !self.granted.load(Ordering::Acquire) {
            if backoff.is_completed() { thread::park() } else { backoff.snooze() }
        }
    }
}
