//! Keeps commuting tasks from running at the same time.
//!
//! A task takes its exclusions once all its predecessors are finished, in the order of their
//! addresses, and keeps those that it has while it queues for the next. With one order for all
//! tasks there is no cycle.

use std::collections::VecDeque;
use std::sync::Arc;

use parking_lot::Mutex;

use super::TaskRef;
use crate::error::Poison;

/// Shared by the tasks that commute on some tiles.
#[derive(Default)]
pub(crate) struct Exclusion(Mutex<State>);

#[derive(Default)]
struct State {
    is_taken: bool,
    queue: VecDeque<TaskRef>,
    /// Left by a holder that failed, for those who would read its half-done update.
    poison: Option<Arc<Poison>>,
}

/// Those that one task needs.
#[derive(Default)]
pub(crate) struct Exclusions {
    needed: Vec<Arc<Exclusion>>,
    /// How many it has, counting one that it is queued for.
    asked: usize,
}

impl Exclusions {
    pub fn new(mut needed: Vec<Arc<Exclusion>>) -> Exclusions {
        needed.sort_by_key(Arc::as_ptr);
        needed.dedup_by_key(|exclusion| Arc::as_ptr(exclusion));
        Exclusions { needed, asked: 0 }
    }

    /// Says whether `task` has them all. If not, whoever releases the next one hands it on.
    pub fn take(&mut self, task: &TaskRef) -> bool {
        while let Some(exclusion) = self.needed.get(self.asked) {
            self.asked += 1;
            let mut state = exclusion.0.lock();
            if std::mem::replace(&mut state.is_taken, true) {
                state.queue.push_back(task.clone());
                return false;
            }
        }
        let poisons = self.needed.iter().filter_map(|exclusion| exclusion.0.lock().poison.clone());
        poisons.for_each(|poison| task.links.add_poison(&poison));
        true
    }

    /// Yields the tasks that are next, which the caller now owns.
    pub fn release(self, poison: Option<Arc<Poison>>) -> impl Iterator<Item = TaskRef> {
        self.needed.into_iter().take(self.asked).filter_map(move |exclusion| {
            let mut state = exclusion.0.lock();
            poison.iter().for_each(|poison| Poison::keep_earliest(&mut state.poison, poison));
            let next = state.queue.pop_front();
            state.is_taken = next.is_some();
            next
        })
    }
}
