//! Whoever waits for a count of finished tasks is woken when it is reached, and not before.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use loom::sync::atomic::AtomicU64;
use loom::thread::{self, JoinHandle};

use crate::explore;
use crate::progress::Progress;

struct Tasks {
    progress: Progress,
    /// Relaxed, so that only the protocol makes a task's work visible.
    results: AtomicU64,
}

impl Tasks {
    fn submit(count: u64) -> Arc<Tasks> {
        let progress = Progress::new();
        (0..count).for_each(|sequence| assert_eq!(progress.submit(), sequence));
        Arc::new(Tasks { progress, results: AtomicU64::new(0) })
    }

    fn finish_one(&self) {
        self.results.fetch_add(1, Relaxed);
        self.progress.finish();
    }

    fn wait_for(&self, count: u64) {
        assert!(self.progress.wait_for_count(count, Duration::MAX));
        assert!(self.results.load(Relaxed) >= count);
    }

    fn spawn(self: &Arc<Self>, work: fn(&Tasks)) -> JoinHandle<()> {
        let tasks = self.clone();
        thread::spawn(move || work(&tasks))
    }
}

#[test]
fn a_task_that_finishes_as_the_wait_begins_ends_it() {
    explore(None, || {
        let tasks = Tasks::submit(1);
        tasks.spawn(Tasks::finish_one);
        tasks.wait_for(1);
    });
}

#[test]
fn the_last_of_two_workers_ends_the_wait() {
    explore(Some(5), || {
        let tasks = Tasks::submit(2);
        tasks.spawn(Tasks::finish_one);
        tasks.spawn(Tasks::finish_one);
        tasks.wait_for(2);
        assert_eq!(tasks.progress.unfinished(), 0);
    });
}

#[test]
fn a_later_alarm_neither_hides_an_earlier_one_nor_is_lost_to_it() {
    explore(Some(5), || {
        let tasks = Tasks::submit(2);
        tasks.spawn(|tasks| tasks.wait_for(2));
        // The second task ends only if the wait for the first does.
        tasks.spawn(|tasks| {
            tasks.wait_for(1);
            tasks.finish_one();
        });
        tasks.finish_one();
    });
}

#[test]
fn the_count_of_unfinished_tasks_never_wraps() {
    explore(None, || {
        let tasks = Tasks::submit(0);
        tasks.spawn(|tasks| {
            tasks.progress.submit();
            tasks.finish_one();
        });
        assert!(tasks.progress.unfinished() <= 1);
    });
}
