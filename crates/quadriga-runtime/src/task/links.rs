//! The dependency protocol.
//!
//! A task passes two milestones. It is *issued* when its commands are in a device's queue, and
//! *finished* when its results exist. A task on the host passes both at once.
//!
//! Each task counts, in one atomic word, its predecessors that are not yet issued and those that are
//! not yet finished. The second count has one more, the *hold*. Whoever brings the first count to
//! zero owns the task and its hold, and does one of two things:
//!
//! - If only the hold is left, every predecessor is finished and the task can go anywhere.
//! - Otherwise the rest are issued. If they are all on the device that would win the task anyway, it
//!   goes there at once. If not, the owner *defers* it by giving up the hold.
//!
//! Whoever brings the second count to zero owns the task again. A deferred task is then placed. One
//! that gave up its hold because its device is done with it finishes. So no task finishes before
//! its predecessors, whatever order a device reports in, and a late fault poisons all that follow.
//!
//! While a task is being wired, both counts carry a large bias in place of the edges so far, so an
//! edge costs the predecessor's lock and nothing more.

use std::sync::Arc;
use std::sync::atomic::Ordering;

use smallvec::SmallVec;

use super::TaskRef;
use crate::error::Poison;
use crate::sync::{AtomicBool, AtomicU64, Mutex, prefetch};

const UNFINISHED: u64 = 1;
const UNISSUED: u64 = 1 << 32;
const HOLD: u64 = UNFINISHED;
const BIAS: u64 = (UNISSUED + UNFINISHED) << 31;

/// Why one task follows another.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Dependence {
    /// It overwrites what the other used, and can do so even if the other fails.
    Order,
    /// It reads what the other wrote, and inherits its poison.
    Values,
    /// It was told to. No operand says what a device should order, so being issued is not enough.
    /// These edges are wired first.
    Explicit,
}

/// What the caller, who now owns the task, must do with it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Next {
    /// Place it: all its predecessors are finished.
    Place,
    /// Send it after its issued predecessors, or defer it.
    FollowOrDefer,
    Finish,
}

/// In this order, so that what other cores touch shares a cache line with the reference counts.
#[repr(C)]
pub(crate) struct Links {
    counts: AtomicU64,
    /// The devices, as bits, on which predecessors were issued.
    anchors: AtomicU64,
    /// Tells what the hold was given up for; the counts publish it.
    has_run: AtomicBool,
    /// Copies of what is under the lock, for those who only look.
    finished: AtomicBool,
    poisoned: AtomicBool,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    issued_on: Option<u8>,
    poison: Option<Arc<Poison>>,
    successors: SmallVec<[(TaskRef, Dependence); 4]>,
}

impl Links {
    pub fn new() -> Links {
        Links {
            counts: AtomicU64::new(BIAS + HOLD),
            anchors: AtomicU64::new(0),
            has_run: AtomicBool::new(false),
            finished: AtomicBool::new(false),
            poisoned: AtomicBool::new(false),
            state: Mutex::default(),
        }
    }

    pub fn is_finished(&self) -> bool {
        self.finished.load(Ordering::Acquire)
    }

    pub fn is_poisoned(&self) -> bool {
        self.poisoned.load(Ordering::Acquire)
    }

    pub fn poison(&self) -> Option<Arc<Poison>> {
        self.is_poisoned().then(|| self.state.lock().poison.clone())?
    }

    pub fn add_poison(&self, poison: &Arc<Poison>) {
        Poison::keep_earliest(&mut self.state.lock().poison, poison);
        self.poisoned.store(true, Ordering::Release);
    }

    /// The device on which predecessors were issued, if there is just one.
    pub fn anchor(&self) -> Option<usize> {
        let anchors = self.anchors.load(Ordering::Relaxed);
        anchors.is_power_of_two().then(|| anchors.trailing_zeros() as usize)
    }

    /// Gives up the hold until every predecessor is finished.
    pub fn defer(&self) -> Option<Next> {
        self.count_down(HOLD)
    }

    /// Gives up the hold for good: the device is done with the task.
    pub fn retire(&self) -> Option<Next> {
        self.has_run.store(true, Ordering::Relaxed);
        self.count_down(HOLD)
    }

    /// Starts to fetch the first successors, which a chain will come to next.
    pub fn prefetch_successors(&self) {
        self.state.lock().successors.iter().take(2).for_each(|(next, _)| prefetch::<true>(&**next));
    }

    /// Passes the first milestone, and collects the successors that the caller now owns.
    pub fn mark_issued(&self, device: usize, mut own: impl FnMut(TaskRef, Next)) {
        let mut state = self.state.lock();
        state.issued_on = Some(device as u8);
        for (successor, dependence) in
            state.successors.iter().filter(|edge| edge.1 != Dependence::Explicit)
        {
            successor.links.inherit(&state.poison, *dependence);
            successor.links.anchors.fetch_or(1 << device, Ordering::Relaxed);
            if let Some(next) = successor.links.count_down(UNISSUED) {
                own(successor.clone(), next);
            }
        }
    }

    /// Passes the second milestone, and hands over the successors that the caller now owns.
    pub fn mark_finished(&self, mut own: impl FnMut(TaskRef, Next)) {
        let mut state = self.state.lock();
        self.finished.store(true, Ordering::Release);
        let was_issued = state.issued_on.is_some();
        let (successors, poison) = (std::mem::take(&mut state.successors), state.poison.clone());
        drop(state);
        successors.iter().for_each(|(successor, _)| prefetch::<false>(&**successor));
        for (successor, dependence) in successors {
            successor.links.inherit(&poison, dependence);
            let has_heard = was_issued && dependence != Dependence::Explicit;
            let amount = if has_heard { UNFINISHED } else { UNISSUED + UNFINISHED };
            if let Some(next) = successor.links.count_down(amount) {
                own(successor, next);
            }
        }
    }

    /// May be called under a predecessor's lock: locks are taken in submission order.
    fn inherit(&self, poison: &Option<Arc<Poison>>, dependence: Dependence) {
        if let (Some(poison), Dependence::Values | Dependence::Explicit) = (poison, dependence) {
            self.add_poison(poison);
        }
    }

    fn count_down(&self, amount: u64) -> Option<Next> {
        let left = self.counts.fetch_sub(amount, Ordering::AcqRel) - amount;
        if amount >= UNISSUED && left < UNISSUED {
            Some(if left == HOLD { Next::Place } else { Next::FollowOrDefer })
        } else if left != 0 {
            None
        } else if self.has_run.load(Ordering::Relaxed) {
            Some(Next::Finish)
        } else {
            self.counts.store(HOLD, Ordering::Relaxed);
            Some(Next::Place)
        }
    }
}

/// Adds the edges into a new task. One task is wired at a time.
pub(crate) struct Wiring<'a> {
    task: &'a TaskRef,
    counted: u64,
    /// Recent edges, by the predecessor's place in submission order. Tiles and operands mostly share
    /// their predecessors, and each visit to one may take its cache line from a worker.
    recent: [Option<(u64, Dependence)>; 8],
}

impl<'a> Wiring<'a> {
    pub fn new(task: &'a TaskRef) -> Self {
        Wiring { task, counted: 0, recent: [None; 8] }
    }

    #[inline]
    pub fn follow(&mut self, predecessor: &TaskRef, dependence: Dependence) {
        let before = &predecessor.links;
        let recent = &mut self.recent[predecessor.sequence as usize % 8];
        if recent.is_some_and(|(known, why)| known == predecessor.sequence && why >= dependence) {
            return;
        }
        *recent = Some((predecessor.sequence, dependence));
        if !before.is_finished() || before.is_poisoned() {
            self.add_edge(before, dependence);
        }
    }

    fn add_edge(&mut self, before: &Links, dependence: Dependence) {
        let links = &self.task.links;
        let mut state = before.state.lock();
        links.inherit(&state.poison, dependence);
        if before.is_finished() {
            return;
        }
        match state.successors.last_mut() {
            Some((last, known)) if Arc::ptr_eq(last, self.task) => *known = dependence.max(*known),
            _ => {
                state.successors.push((self.task.clone(), dependence));
                self.counted += UNFINISHED;
                match state.issued_on.filter(|_| dependence != Dependence::Explicit) {
                    Some(device) => _ = links.anchors.fetch_or(1 << device, Ordering::Relaxed),
                    None => self.counted += UNISSUED,
                }
            }
        }
    }

    /// Swaps the bias for the true counts.
    pub fn end(self) -> Option<Next> {
        self.task.links.count_down(BIAS - self.counted)
    }
}
