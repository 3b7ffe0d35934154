//! No work is left unattended while a core sleeps, and stopping wakes every core.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use loom::sync::atomic::AtomicUsize;
use loom::thread::{self, JoinHandle};

use crate::explore;
use crate::sleep::Sleep;

/// The queues are a relaxed count, so that all ordering has to come from the protocol.
#[derive(Default)]
struct Pool {
    queued: AtomicUsize,
    sleep: Sleep,
}

impl Pool {
    fn push(&self) {
        self.queued.fetch_add(1, Relaxed);
        self.sleep.announce_work();
    }

    /// Gives nothing once the pool is stopped.
    fn take(&self) -> Option<()> {
        let pop = || self.queued.fetch_update(Relaxed, Relaxed, |count| count.checked_sub(1));
        let find = || pop().ok().map(drop);
        let unannounced = self.sleep.is_nobody_asleep().then(find).flatten();
        unannounced.or_else(|| self.sleep.search(find, || self.queued.load(Relaxed) > 0))
    }
}

/// A core whose thread ends stands for one that is busy for ever: it cannot cover for another.
fn core<R: 'static>(pool: &Arc<Pool>, life: fn(&Pool) -> R) -> JoinHandle<R> {
    let pool = pool.clone();
    thread::spawn(move || life(&pool))
}

#[test]
fn work_added_as_a_core_falls_asleep_is_found() {
    explore(None, || {
        let pool = Arc::default();
        let core = core(&pool, Pool::take);
        pool.push();
        assert!(core.join().unwrap().is_some());
        assert!(pool.sleep.is_nobody_asleep());
    });
}

#[test]
fn a_core_that_was_woken_can_be_woken_again() {
    explore(Some(4), || {
        let pool = Arc::default();
        let core = core(&pool, |pool| pool.take().and_then(|()| pool.take()));
        pool.push();
        pool.push();
        assert!(core.join().unwrap().is_some());
        assert!(pool.sleep.is_nobody_asleep());
    });
}

#[test]
fn the_last_searcher_wakes_another_for_the_work_that_it_leaves() {
    explore(Some(3), || {
        let pool = Arc::default();
        let cores = [core(&pool, Pool::take), core(&pool, Pool::take)];
        pool.push();
        pool.push();
        assert!(cores.into_iter().all(|core| core.join().unwrap().is_some()));
    });
}

#[test]
fn two_threads_may_announce_work_to_one_sleeper() {
    explore(Some(3), || {
        let pool = Arc::default();
        let taker = core(&pool, |pool| pool.take().and_then(|()| pool.take()));
        let adder = core(&pool, Pool::push);
        pool.push();
        assert!(taker.join().unwrap().is_some());
        adder.join().unwrap();
        assert!(pool.sleep.is_nobody_asleep());
    });
}

#[test]
fn work_that_a_busy_core_adds_goes_to_another() {
    explore(Some(3), || {
        let pool = Arc::default();
        let relay = |pool: &Pool| pool.take().map(|()| pool.push());
        let cores = [core(&pool, relay), core(&pool, relay)];
        pool.push();
        assert!(cores.into_iter().all(|core| core.join().unwrap().is_some()));
    });
}

#[test]
fn stopping_ends_cores_that_sleep_or_are_about_to() {
    explore(Some(4), || {
        let pool = Arc::default();
        let cores = [core(&pool, Pool::take), core(&pool, Pool::take)];
        pool.sleep.stop();
        assert!(cores.into_iter().all(|core| core.join().unwrap().is_none()));
    });
}

#[test]
fn stopping_ends_a_core_that_was_woken_for_nothing() {
    explore(Some(3), || {
        let pool = Arc::default();
        let last = |pool: &Pool| pool.take().inspect(|()| pool.sleep.stop());
        let cores = [core(&pool, last), core(&pool, last)];
        pool.push();
        assert_eq!(cores.into_iter().filter_map(|core| core.join().unwrap()).count(), 1);
    });
}
