//! Counts tasks in and out, for those who wait until few or none are left.

use std::sync::atomic::Ordering::SeqCst;
use std::time::Duration;

use crossbeam_utils::CachePadded;

use crate::sync::{AtomicU64, Condvar, Mutex};

/// A submitter that gets this far ahead waits for half of the tasks, which bounds their memory.
const MOST_UNFINISHED: u64 = 1 << 16;

pub(crate) struct Progress {
    submitted: CachePadded<AtomicU64>,
    finished: CachePadded<AtomicU64>,
    /// The count of finished tasks at which someone wants waking.
    alarm: CachePadded<AtomicU64>,
    lock: Mutex<()>,
    wake: Condvar,
}

impl Progress {
    pub fn new() -> Progress {
        Progress {
            submitted: AtomicU64::new(0).into(),
            finished: AtomicU64::new(0).into(),
            alarm: AtomicU64::new(u64::MAX).into(),
            lock: Mutex::new(()),
            wake: Condvar::new(),
        }
    }

    /// Counts a task in, and gives its place in submission order.
    pub fn submit(&self) -> u64 {
        self.submitted.fetch_add(1, SeqCst)
    }

    pub fn finish(&self) {
        self.finish_many(1);
    }

    pub fn finish_many(&self, count: u64) {
        if self.finished.fetch_add(count, SeqCst) + count >= self.alarm.load(SeqCst) {
            let _guard = self.lock.lock();
            self.alarm.store(u64::MAX, SeqCst);
            self.wake.notify_all();
        }
    }

    pub fn submitted(&self) -> u64 {
        self.submitted.load(SeqCst)
    }

    pub fn finished(&self) -> u64 {
        self.finished.load(SeqCst)
    }

    pub fn unfinished(&self) -> u64 {
        let finished = self.finished();
        self.submitted() - finished
    }

    /// The count that the submitter of task number `sequence` must wait for, if it is too far ahead.
    pub fn throttle(&self, sequence: u64) -> Option<u64> {
        (sequence > self.finished() + MOST_UNFINISHED).then(|| sequence - MOST_UNFINISHED / 2)
    }

    /// Says whether `count` tasks were finished before a wait of `limit` ran out.
    pub fn wait_for_count(&self, count: u64, limit: Duration) -> bool {
        let mut guard = self.lock.lock();
        while self.finished() < count {
            self.alarm.fetch_min(count, SeqCst);
            // A task that finished before the alarm was set did not see it.
            if self.finished() < count && self.wake.wait_for(&mut guard, limit).timed_out() {
                return false;
            }
        }
        true
    }
}
