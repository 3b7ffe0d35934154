//! Infers a task's predecessors from what it reads and writes.

use std::mem;
use std::sync::Arc;

use smallvec::{Array, SmallVec};

use crate::grid::{Grid, Rect};
use crate::task::{Dependence, Exclusion, Mode, TaskRef};

/// The latest users of each tile of a handle, in submission order.
pub(crate) struct History(Grid<Users>);

#[derive(Clone, Default)]
struct Users {
    /// The last writer, or the last tasks that commute. Kept after they end, for their poison.
    writers: SmallVec<[TaskRef; 1]>,
    /// Those since the writers.
    readers: SmallVec<[TaskRef; 4]>,
    /// Set while the writers commute and nothing has come after them.
    commuting: Option<Arc<Commuting>>,
}

/// What every task of a commuting group needs.
struct Commuting {
    before: Users,
    exclusion: Arc<Exclusion>,
}

impl History {
    pub fn new(whole: Rect) -> History {
        History(Grid::new(whole, Users::default()))
    }

    pub fn cut(&mut self, rows: &[usize], cols: &[usize]) {
        self.0.cut(rows, cols);
    }

    /// Makes `task` the latest user of `rect`. Names each task that it must follow, and adds the
    /// exclusions that it must hold; either may come more than once.
    pub fn record(
        &mut self,
        task: &TaskRef,
        (rect, mode): (Rect, Mode),
        follow: &mut impl FnMut(&TaskRef, Dependence),
        exclusions: &mut Vec<(Arc<Exclusion>, Rect)>,
    ) {
        let mut fresh: Option<Arc<Exclusion>> = None;
        self.0.visit(rect, |users| match mode {
            Mode::Read => {
                users.writers.iter().for_each(|writer| follow(writer, Dependence::Values));
                users.commuting = None;
                push_pruned(&mut users.readers, task, |reader| reader.is_finished());
            }
            Mode::Write | Mode::Discard | Mode::Salvage | Mode::ReadWrite | Mode::Scratch => {
                users.follow_all(mode.reads() && mode != Mode::Salvage, follow);
                users.readers.clear();
                users.writers.clear();
                users.writers.push(task.clone());
                users.commuting = None;
            }
            Mode::Commute => {
                if users.commuting.is_none() {
                    let exclusion = fresh.get_or_insert_default().clone();
                    let before = mem::take(users);
                    users.commuting = Some(Arc::new(Commuting { before, exclusion }));
                }
                let group = users.commuting.as_ref().expect("set above");
                group.before.follow_all(true, follow);
                exclusions.push((group.exclusion.clone(), rect));
                // One finished task is enough to carry the poison.
                let mut has_carrier = false;
                let is_spent = |task: &TaskRef| {
                    task.is_finished()
                        && (!task.links.is_poisoned() || mem::replace(&mut has_carrier, true))
                };
                push_pruned(&mut users.writers, task, is_spent);
            }
            Mode::Wait => users.follow_all(true, follow),
        });
    }
}

impl Users {
    #[inline]
    fn follow_all(&self, reads: bool, follow: &mut impl FnMut(&TaskRef, Dependence)) {
        let on_writer = if reads { Dependence::Values } else { Dependence::Order };
        // Readers come after the writers already.
        if reads || self.readers.is_empty() {
            self.writers.iter().for_each(|writer| follow(writer, on_writer));
        }
        self.readers.iter().for_each(|reader| follow(reader, Dependence::Order));
    }
}

/// Forgets spent tasks whenever the list is full, so that data that is only ever read, or commuted
/// on, does not keep every task alive.
fn push_pruned<A: Array<Item = TaskRef>>(
    tasks: &mut SmallVec<A>,
    task: &TaskRef,
    mut is_spent: impl FnMut(&TaskRef) -> bool,
) {
    if tasks.len() == tasks.capacity() {
        tasks.retain(|task| !is_spent(task));
        tasks.reserve(tasks.len());
    }
    tasks.push(task.clone());
}
