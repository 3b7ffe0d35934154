//! Infers a task's predecessors from what it reads and writes.

use std::mem;
use std::sync::Arc;

use smallvec::{Array, SmallVec};

use crate::grid::{Grid, Rect, coalesce};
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

    /// Now and then, drops the cuts that only finished tasks needed. A trace's graph needs writers even
    /// after they have finished.
    #[inline]
    pub fn tidy(&mut self, is_traced: bool) {
        self.0.merge_if_grown(|users| users.forget_finished(is_traced));
    }

    /// Makes `task` the latest user of `rect`. Names each task that it must follow, and adds the
    /// exclusions that it must hold; either may come more than once.
    #[inline]
    pub fn record(
        &mut self,
        task: &TaskRef,
        (rect, mode): (Rect, Mode),
        follow: &mut impl FnMut(&TaskRef, Dependence),
        exclusions: &mut Vec<(Arc<Exclusion>, Rect)>,
    ) {
        match mode {
            Mode::Read => self.0.visit(rect, |users| users.add_reader(task, follow)),
            Mode::Write | Mode::Discard | Mode::Salvage | Mode::ReadWrite | Mode::Scratch => {
                let reads = mode.reads() && mode != Mode::Salvage;
                self.0.visit(rect, |users| users.add_writer(task, reads, follow));
            }
            Mode::Commute => {
                let mut fresh = None;
                let joined = self
                    .0
                    .cells(rect)
                    .map(|(cell, users)| (cell, users.add_commuter(task, &mut fresh, follow)));
                exclusions.extend(coalesce(joined).into_iter().map(|(cells, one)| (one, cells)));
            }
            Mode::Wait => self.0.visit(rect, |users| users.follow_all(true, follow)),
        }
    }
}

impl PartialEq for Users {
    fn eq(&self, other: &Users) -> bool {
        let are_same = |mine: &[TaskRef], others: &[TaskRef]| {
            mine.len() == others.len() && mine.iter().zip(others).all(|(a, b)| Arc::ptr_eq(a, b))
        };
        are_same(&self.writers, &other.writers)
            && are_same(&self.readers, &other.readers)
            && self.commuting.as_ref().map(Arc::as_ptr) == other.commuting.as_ref().map(Arc::as_ptr)
    }
}

impl Users {
    #[inline(always)]
    fn add_reader(&mut self, task: &TaskRef, follow: &mut impl FnMut(&TaskRef, Dependence)) {
        self.writers.iter().for_each(|writer| follow(writer, Dependence::Values));
        self.commuting = None;
        push_pruned(&mut self.readers, task, |reader| reader.is_finished());
    }

    #[inline(always)]
    fn add_writer(
        &mut self,
        task: &TaskRef,
        reads: bool,
        follow: &mut impl FnMut(&TaskRef, Dependence),
    ) {
        self.follow_all(reads, follow);
        self.readers.clear();
        self.writers.clear();
        self.writers.push(task.clone());
        self.commuting = None;
    }

    /// Gives the group's exclusion. The groups that one operand begins share the `fresh` one.
    #[cold]
    fn add_commuter(
        &mut self,
        task: &TaskRef,
        fresh: &mut Option<Arc<Exclusion>>,
        follow: &mut impl FnMut(&TaskRef, Dependence),
    ) -> Arc<Exclusion> {
        if self.commuting.is_none() {
            let (exclusion, before) = (fresh.get_or_insert_default().clone(), mem::take(self));
            self.commuting = Some(Arc::new(Commuting { before, exclusion }));
        }
        // One finished task is enough to carry the poison.
        let mut has_carrier = false;
        let is_spent = |task: &TaskRef| {
            task.is_finished()
                && (!task.links.is_poisoned() || mem::replace(&mut has_carrier, true))
        };
        push_pruned(&mut self.writers, task, is_spent);
        let group = self.commuting.as_ref().expect("set above");
        group.before.follow_all(true, follow);
        group.exclusion.clone()
    }

    fn forget_finished(&mut self, is_traced: bool) {
        self.readers.retain(|reader| !reader.is_finished());
        self.writers.retain(|writer| {
            !writer.is_finished()
                || writer.links.is_poisoned()
                || (is_traced && writer.spec.is_for_workers())
        });
        if self.writers.is_empty() {
            self.commuting = None;
        }
    }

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
