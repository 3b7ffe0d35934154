//! Lets idle cores sleep without ever leaving work unattended.
//!
//! An idle core first *searches* for a short while, then sleeps. Whoever adds work wakes a sleeper
//! only if nobody is searching, so a stream of small tasks makes no system calls. That leaves two
//! duties to searchers. One that gives up looks once more after saying so. The last one to find work
//! wakes another if there is more.
//!
//! Both sides write, fence, then read: the adder its queue and then the counts, the searcher the
//! counts and then the queues. So at least one of them sees the other.

use std::sync::atomic::Ordering::{Relaxed, SeqCst};

use crossbeam_utils::CachePadded;

use crate::sync::{AtomicUsize, Condvar, Mutex, fence};

#[derive(Default)]
pub(super) struct Sleep {
    searching: CachePadded<AtomicUsize>,
    /// Only changed under the lock.
    sleeping: CachePadded<AtomicUsize>,
    state: Mutex<State>,
    wake: Condvar,
}

#[derive(Default)]
struct State {
    /// Sleepers who have been told to wake, and already count as searching.
    permits: usize,
    is_stopped: bool,
}

impl Sleep {
    /// Call after adding work.
    pub fn announce_work(&self) {
        fence(SeqCst);
        if self.sleeping.load(SeqCst) > 0 && self.searching.load(SeqCst) == 0 {
            self.wake_one();
        }
    }

    pub fn is_nobody_asleep(&self) -> bool {
        self.sleeping.load(Relaxed) == 0
    }

    fn wake_one(&self) {
        let mut state = self.state.lock();
        if self.sleeping.load(Relaxed) > 0 {
            self.sleeping.fetch_sub(1, SeqCst);
            self.searching.fetch_add(1, SeqCst);
            state.permits += 1;
            self.wake.notify_one();
        }
    }

    pub fn stop(&self) {
        self.state.lock().is_stopped = true;
        self.wake.notify_all();
    }

    /// Waits until `find`, which searches for a while, gives something, or the pool is stopped.
    pub fn search<T>(
        &self,
        mut find: impl FnMut() -> Option<T>,
        has_work: impl Fn() -> bool,
    ) -> Option<T> {
        self.searching.fetch_add(1, SeqCst);
        loop {
            if let Some(found) = find() {
                let was_last = self.searching.fetch_sub(1, SeqCst) == 1;
                fence(SeqCst);
                if was_last && self.sleeping.load(SeqCst) > 0 && has_work() {
                    self.wake_one();
                }
                return Some(found);
            }
            let mut state = self.state.lock();
            self.sleeping.fetch_add(1, SeqCst);
            self.searching.fetch_sub(1, SeqCst);
            fence(SeqCst);
            if has_work() {
                self.searching.fetch_add(1, SeqCst);
                self.sleeping.fetch_sub(1, SeqCst);
                continue;
            }
            self.wake.wait_while(&mut state, |state| state.permits == 0 && !state.is_stopped);
            if state.is_stopped {
                return None;
            }
            state.permits -= 1;
        }
    }
}
