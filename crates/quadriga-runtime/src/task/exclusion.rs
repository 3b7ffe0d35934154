//! Keeps commuting tasks from running at the same time.
//!
//! A task takes its exclusions once all its predecessors are finished, in the order of their
//! addresses, and keeps those that it has while it queues for the next. With one order for all
//! tasks there is no cycle.

use std::collections::VecDeque;
use std::sync::Arc;

use super::TaskRef;
use crate::error::Poison;
use crate::grid::Rect;
use crate::sync::Mutex;

/// Shared by the tasks that commute on some tiles.
#[derive(Default)]
pub(crate) struct Exclusion(Mutex<State>);

impl PartialEq for Exclusion {
    fn eq(&self, other: &Exclusion) -> bool {
        std::ptr::eq(self, other)
    }
}

#[derive(Default)]
struct State {
    is_taken: bool,
    queue: VecDeque<TaskRef>,
    /// What holders that failed were updating, for those who would read it half done.
    spoiled: Vec<(Rect, Arc<Poison>)>,
}

/// Those that one task needs.
#[derive(Default)]
pub(crate) struct Exclusions {
    /// Each with the rectangles that the task updates under it.
    needed: Vec<(Arc<Exclusion>, Vec<Rect>)>,
    /// How many it has, counting one that it is queued for.
    asked: usize,
}

impl Exclusions {
    pub fn new(mut uses: Vec<(Arc<Exclusion>, Rect)>) -> Exclusions {
        uses.sort_by_key(|(exclusion, _)| Arc::as_ptr(exclusion));
        uses.dedup_by(|a, b| Arc::ptr_eq(&a.0, &b.0) && a.1 == b.1);
        let shared = uses.chunk_by(|a, b| Arc::ptr_eq(&a.0, &b.0));
        let needed = shared.map(|uses| (uses[0].0.clone(), uses.iter().map(|one| one.1).collect()));
        Exclusions { needed: needed.collect(), asked: 0 }
    }

    /// Says whether `task` has them all. If not, whoever releases the next one hands it on.
    pub fn take(&mut self, task: &TaskRef) -> bool {
        while let Some((exclusion, _)) = self.needed.get(self.asked) {
            self.asked += 1;
            let mut state = exclusion.0.lock();
            if std::mem::replace(&mut state.is_taken, true) {
                state.queue.push_back(task.clone());
                return false;
            }
        }
        for (exclusion, rects) in &self.needed {
            for (spoiled, poison) in &exclusion.0.lock().spoiled {
                if rects.iter().any(|rect| rect.overlaps(spoiled)) {
                    task.links.add_poison(poison);
                }
            }
        }
        true
    }

    /// Yields the tasks that are next, which the caller now owns.
    pub fn release(self, poison: Option<Arc<Poison>>) -> impl Iterator<Item = TaskRef> {
        self.needed.into_iter().take(self.asked).filter_map(move |(exclusion, rects)| {
            let mut state = exclusion.0.lock();
            for (poison, rect) in
                poison.iter().flat_map(|poison| rects.iter().map(move |r| (poison, r)))
            {
                if !state.spoiled.iter().any(|(spoiled, _)| spoiled.contains(rect)) {
                    state.spoiled.push((*rect, poison.clone()));
                }
            }
            let next = state.queue.pop_front();
            state.is_taken = next.is_some();
            next
        })
    }
}
