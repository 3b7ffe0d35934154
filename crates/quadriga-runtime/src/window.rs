//! The latest tasks, among them all that have not finished.
//!
//! A task's memory is freed here, by the submitter that allocates it. A worker that freed it would
//! fight the submitter for the allocator's lock and for the counts of small handles.

use std::collections::VecDeque;

use crate::task::{Task, TaskRef};

/// The newest few are still in workers' caches, and in handles' histories.
const FEWEST_KEPT: usize = 256;
/// From this length, a task that lags does not hold up those behind it.
const MOST_KEPT: usize = 1 << 17;
/// Freeing one task for each new one reuses its memory at once, so the window shrinks only slowly.
const SHRINKS_EVERY: u64 = 16;

#[derive(Default)]
pub(crate) struct Window(VecDeque<TaskRef>);

impl Window {
    pub fn keep(&mut self, task: &TaskRef) {
        self.let_go_of_oldest();
        if task.sequence.is_multiple_of(SHRINKS_EVERY) || self.0.len() > MOST_KEPT {
            self.let_go_of_oldest();
        }
        // Its memory is about to be freed and then reused, and a worker had it last.
        self.0.get(3).inspect(|soon| soon.prefetch());
        self.0.push_back(task.clone());
    }

    pub fn unfinished(&self, sequence: u64) -> Option<&TaskRef> {
        self.0.iter().find(|task| task.sequence == sequence).filter(|task| !task.is_finished())
    }

    #[inline]
    fn let_go_of_oldest(&mut self) {
        let count = self.0.len();
        match self.0.pop_front_if(|oldest| count > FEWEST_KEPT && oldest.is_finished()) {
            Some(oldest) => drop_operands(&oldest),
            None if count > MOST_KEPT => self.0.rotate_left(1),
            None => {}
        }
    }
}

impl Drop for Window {
    fn drop(&mut self) {
        self.0.iter().filter(|task| task.is_finished()).for_each(|task| drop_operands(task));
    }
}

/// Drops the operands that a core left with a finished task.
fn drop_operands(task: &Task) {
    // SAFETY: nothing else touches the work of a finished task.
    unsafe { &mut *task.work.data_ptr() }.operands.0.clear();
}
