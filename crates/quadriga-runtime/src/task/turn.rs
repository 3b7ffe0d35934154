use std::sync::atomic::{AtomicU8, Ordering};
use std::thread::{self, Thread};
use std::time::{Duration, Instant};

use crossbeam_utils::Backoff;

const WAITING: u8 = 0;
/// The thread is busy with something else, or has left for good.
const AWAY: u8 = 1;
const GRANTED: u8 = 2;

/// Lets the thread that made it wait until its task may run.
pub(crate) struct Turn {
    thread: Thread,
    state: AtomicU8,
}

impl Turn {
    pub fn new() -> Turn {
        Turn { thread: thread::current(), state: AtomicU8::new(WAITING) }
    }

    /// Says whether the thread will take it. If not, the caller must finish the task.
    #[must_use]
    pub fn grant(&self) -> bool {
        let is_taken = self.state.swap(GRANTED, Ordering::AcqRel) == WAITING;
        self.thread.unpark();
        is_taken
    }

    /// Stops waiting, so that the task holds up no other. Fails if the turn has come.
    pub fn leave(&self) -> bool {
        self.change(WAITING, AWAY)
    }

    /// Waits again. Fails if the turn has come and gone.
    pub fn come_back(&self) -> bool {
        self.change(AWAY, WAITING)
    }

    fn change(&self, from: u8, to: u8) -> bool {
        self.state.compare_exchange(from, to, Ordering::AcqRel, Ordering::Acquire).is_ok()
    }

    /// Says whether the turn came within `limit`.
    pub fn wait(&self, limit: Duration) -> bool {
        let started = Instant::now();
        let backoff = Backoff::new();
        while self.state.load(Ordering::Acquire) != GRANTED {
            match limit.checked_sub(started.elapsed()) {
                None => return false,
                Some(left) if backoff.is_completed() => thread::park_timeout(left),
                Some(_) => backoff.snooze(),
            }
        }
        true
    }
}
