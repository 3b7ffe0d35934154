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
//!
//! An edge holds no reference. Its successor cannot finish until the edge is counted down, and the
//! submitter keeps every task that has not finished.
//!
//! Each task is the *heir* of at most one predecessor, and has at most one heir. A core that has
//! finished a task and has nothing else to do holds back its count on the heir for a moment, so as
//! to be the last. The heir then starts with no queue in between, on a core that has already
//! fetched it. In a program that repeats itself, each core ends up following one chain.

use std::ptr::NonNull;
use std::sync::Arc;
use std::sync::atomic::{AtomicPtr, Ordering};

use smallvec::SmallVec;

use super::{Task, TaskRef};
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
    /// Only a hint, which is never followed.
    heir: AtomicPtr<u8>,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    issued_on: Option<u8>,
    poison: Option<Arc<Poison>>,

    successors: SmallVec<[Edge; 4]>,
}

// SAFETY: the pointers stand for shared references to tasks.
unsafe impl Send for State {}

/// A count on a task, which keeps it from finishing.
#[derive(Clone, Copy)]
struct Edge(NonNull<Task>, Dependence);

impl Edge {
    fn links(&self) -> &Links {
        // SAFETY: the successor is unfinished, and so is kept, until `count_down` has its last say.
        unsafe { &self.0.as_ref().links }
    }

    /// Once this has taken `UNFINISHED`, the edge must not be used again.
    fn count_down(&self, amount: u64) -> Option<(TaskRef, Next)> {
        let next = self.links().count_down(amount)?;
        // SAFETY: the pointer came from a `TaskRef`, and a task does not finish without its owner.
        unsafe {
            Arc::increment_strong_count(self.0.as_ptr());
            Some((Arc::from_raw(self.0.as_ptr()), next))
        }
    }
}

/// The count that a finished task still has on its heir.
#[must_use = "the heir cannot start until it is released"]
pub(crate) struct Heir(Edge);

// SAFETY: as for `State`.
unsafe impl Send for Heir {}

impl Heir {
    /// Whether releasing it now would make the caller its owner.
    pub fn is_due(&self) -> bool {
        self.0.links().counts.load(Ordering::Relaxed) < 2 * UNISSUED
    }

    pub fn release(self) -> Option<(TaskRef, Next)> {
        self.0.count_down(UNISSUED + UNFINISHED)
    }
}

impl Links {
    #[inline]
    pub fn new() -> Links {
        Links {
            counts: AtomicU64::new(BIAS + HOLD),
            anchors: AtomicU64::new(0),
            has_run: AtomicBool::new(false),
            finished: AtomicBool::new(false),
            poisoned: AtomicBool::new(false),
            heir: AtomicPtr::default(),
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

    /// The address of the task that is likeliest to follow this one on the same worker, or null.
    pub fn heir(&self) -> *const u8 {
        self.heir.load(Ordering::Relaxed)
    }

    /// Passes the first milestone, and collects the successors that the caller now owns.
    pub fn mark_issued(&self, device: usize, mut own: impl FnMut((TaskRef, Next))) {
        let mut state = self.state.lock();
        state.issued_on = Some(device as u8);
        for edge in state.successors.iter().filter(|edge| edge.1 != Dependence::Explicit) {
            edge.links().inherit(&state.poison, edge.1);
            edge.links().anchors.fetch_or(1 << device, Ordering::Relaxed);
            edge.count_down(UNISSUED).into_iter().for_each(&mut own);
        }
    }

    /// Passes the second milestone, and collects the successors that the caller now owns. A core
    /// that `awaits_heir` is left to release the heir itself.
    pub fn mark_finished(
        &self,
        awaits_heir: bool,
        mut own: impl FnMut((TaskRef, Next)),
    ) -> Option<Heir> {
        let mut state = self.state.lock();
        self.finished.store(true, Ordering::Release);
        let was_issued = state.issued_on.is_some();
        let heir = if awaits_heir && !was_issued { self.heir() } else { std::ptr::null() };
        let (successors, poison) = (std::mem::take(&mut state.successors), state.poison.clone());
        drop(state);
        // Each count is a locked instruction, so their misses would not overlap by themselves.
        successors.iter().for_each(|edge| prefetch(&edge.links().counts));
        let mut held = None;
        for &edge in &successors {
            edge.links().inherit(&poison, edge.1);
            if std::ptr::addr_eq(heir, edge.0.as_ptr()) {
                held = Some(Heir(edge));
            } else {
                let has_heard = was_issued && edge.1 != Dependence::Explicit;
                let amount = if has_heard { UNFINISHED } else { UNISSUED + UNFINISHED };
                edge.count_down(amount).into_iter().for_each(&mut own);
            }
        }
        held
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
    /// Recent edges: the predecessor's place in submission order, and below it the dependence. Tiles
    /// and operands mostly share their predecessors, and each visit to one takes its lock.
    recent: [u64; 8],
    /// The earliest predecessor that has no heir.
    testator: Option<NonNull<Task>>,
}

impl<'a> Wiring<'a> {
    /// # Safety
    /// Every task is kept alive until it has finished and no wiring is under way.
    #[inline]
    pub unsafe fn new(task: &'a TaskRef) -> Self {
        Wiring { task, counted: 0, recent: [0; 8], testator: None }
    }

    #[inline(always)]
    pub fn follow(&mut self, before: &Task, dependence: Dependence) {
        let recent = &mut self.recent[before.sequence as usize % 8];
        let edge = (before.sequence + 1) << 2 | dependence as u64;
        if !(edge..=edge | 3).contains(recent) {
            *recent = edge;
            if !before.links.is_finished() || before.links.is_poisoned() {
                self.add_edge(before, dependence);
            }
        }
    }

    fn add_edge(&mut self, before: &Task, dependence: Dependence) {
        let (links, task) = (&self.task.links, Arc::as_ptr(self.task).cast_mut());
        let mut state = before.links.state.lock();
        links.inherit(&state.poison, dependence);
        if before.links.is_finished() {
            return;
        }
        if let Some(last) = state.successors.last_mut()
            && std::ptr::addr_eq(last.0.as_ptr(), task)
        {
            return last.1 = last.1.max(dependence);
        }
        state.successors.push(Edge(NonNull::new(task).expect("it is allocated"), dependence));
        self.counted += UNFINISHED;
        match state.issued_on.filter(|_| dependence != Dependence::Explicit) {
            Some(device) => _ = links.anchors.fetch_or(1 << device, Ordering::Relaxed),
            None => self.counted += UNISSUED,
        }
        if before.links.heir().is_null()
            && self.testator().is_none_or(|known| before.sequence < known.sequence)
        {
            self.testator = Some(before.into());
        }
    }

    fn testator(&self) -> Option<&Task> {
        // SAFETY: it was unfinished during this wiring.
        self.testator.map(|task| unsafe { task.as_ref() })
    }

    /// Swaps the bias for the true counts.
    #[inline]
    pub fn end(self) -> Option<Next> {
        if let Some(testator) = self.testator() {
            testator.links.heir.store(Arc::as_ptr(self.task).cast_mut().cast(), Ordering::Relaxed);
        }
        self.task.links.count_down(BIAS - self.counted)
    }
}
