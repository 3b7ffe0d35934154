//! Tasks that commute all run, never two at once on the same values, and never on values that a
//! failed one has left half done.
//!
//! Each task is placed by a thread of its own, and after that by whoever hands it an exclusion, as
//! in the runtime's `wave`. The values are plain cells, so loom fails any two unordered updates.

#[path = "../../src/task/exclusion.rs"]
mod exclusion;

use std::collections::BTreeSet;
use std::sync::{Arc, OnceLock};

use loom::cell::Cell;
use loom::thread;

use self::exclusion::{Exclusion, Exclusions};
use crate::error::Poison;
use crate::explore;
use crate::grid::Rect;
use crate::sync::Mutex;

const LEFT: Rect = Rect(0b01);
const RIGHT: Rect = Rect(0b10);
const BOTH: Rect = Rect(0b11);

type TaskRef = Arc<Task>;

struct Task {
    sequence: usize,
    plan: Plan,
    links: Links,
    exclusions: Mutex<Exclusions>,
}

#[derive(Default)]
struct Links(OnceLock<Arc<Poison>>);

impl Links {
    fn add_poison(&self, poison: &Arc<Poison>) {
        self.0.get_or_init(|| poison.clone());
    }
}

#[derive(Clone, Copy)]
struct Plan {
    /// Handles, each with the part that is updated.
    operands: &'static [(usize, Rect)],
    fails: bool,
}

fn updates(operands: &'static [(usize, Rect)]) -> Plan {
    Plan { operands, fails: false }
}

#[derive(Default)]
struct Handle {
    exclusion: Arc<Exclusion>,
    /// The tasks that have had their turn, in order, and whether each was skipped.
    turns: Cell<[Option<(usize, bool)>; 3]>,
}

// SAFETY: loom runs one thread at a time, and reports any unordered accesses to a cell.
unsafe impl Sync for Handle {}

fn place(task: TaskRef, handles: &[Handle]) {
    if !task.exclusions.lock().take(&task) {
        return;
    }
    let turn = (task.sequence, task.links.0.get().is_some());
    for handle in task.plan.operands.iter().map(|one| one.0).collect::<BTreeSet<_>>() {
        let mut turns = handles[handle].turns.get();
        *turns.iter_mut().find(|slot| slot.is_none()).unwrap() = Some(turn);
        handles[handle].turns.set(turns);
    }
    if task.plan.fails {
        task.links.add_poison(&Arc::new(Poison { sequence: task.sequence as u64 }));
    }
    let held = std::mem::take(&mut *task.exclusions.lock());
    let next: Vec<TaskRef> = held.release(task.links.0.get().cloned()).collect();
    next.into_iter().for_each(|next| place(next, handles));
}

/// Returns every sequence of turns that the first handle was seen to have.
fn check(preemptions: Option<usize>, plans: Vec<Plan>) -> BTreeSet<Vec<(usize, bool)>> {
    let seen = Arc::new(std::sync::Mutex::new(BTreeSet::new()));
    let outcomes = seen.clone();
    explore(preemptions, move || {
        let mut handles: Vec<Handle> = (0..3).map(|_| Handle::default()).collect();
        // Loom replays schedules, so the order of addresses must be the same each time.
        handles.sort_by_key(|handle| Arc::as_ptr(&handle.exclusion));
        let handles = Arc::new(handles);
        let start = |(sequence, &plan): (usize, &Plan)| {
            let uses =
                plan.operands.iter().map(|&(at, rect)| (handles[at].exclusion.clone(), rect));
            let exclusions = Mutex::new(Exclusions::new(uses.collect()));
            let task = Arc::new(Task { sequence, plan, links: Links::default(), exclusions });
            let handles = handles.clone();
            thread::spawn(move || place(task, &handles))
        };
        let threads: Vec<_> = plans.iter().enumerate().map(start).collect();
        threads.into_iter().for_each(|thread| thread.join().unwrap());

        let turns = |at: usize| handles[at].turns.get().into_iter().flatten().collect::<Vec<_>>();
        for at in 0..handles.len() {
            let uses = |&task: &usize| plans[task].operands.iter().any(|one| one.0 == at);
            let mut ran: Vec<usize> = turns(at).iter().map(|turn| turn.0).collect();
            ran.sort_unstable();
            assert_eq!(ran, (0..plans.len()).filter(uses).collect::<Vec<_>>(), "handle {at}");
        }
        seen.lock().unwrap().insert(turns(0));
    });
    std::mem::take(&mut outcomes.lock().unwrap())
}

#[test]
fn three_tasks_on_one_handle_take_turns_in_any_order() {
    assert_eq!(check(Some(4), vec![updates(&[(0, BOTH)]); 3]).len(), 6);
}

#[test]
fn two_tasks_that_name_two_handles_in_opposite_orders_both_run() {
    let plans = vec![updates(&[(0, BOTH), (1, BOTH)]), updates(&[(1, BOTH), (0, BOTH)])];
    assert_eq!(check(None, plans).len(), 2);
}

#[test]
fn a_ring_of_three_tasks_with_two_handles_each_does_not_deadlock() {
    let ring = [&[(0, BOTH), (1, BOTH)], &[(1, BOTH), (2, BOTH)], &[(2, BOTH), (0, BOTH)]];
    assert_eq!(check(Some(4), ring.map(|operands| updates(operands)).into()).len(), 2);
}

#[test]
fn a_task_with_two_parts_of_one_handle_does_not_wait_for_itself() {
    let plans = vec![updates(&[(0, LEFT), (1, BOTH), (0, RIGHT)]), updates(&[(0, BOTH)])];
    assert_eq!(check(None, plans).len(), 2);
}

#[test]
fn a_failure_skips_exactly_the_later_tasks_on_the_same_values() {
    let broken = Plan { fails: true, ..updates(&[(0, LEFT)]) };
    let outcomes = check(Some(4), vec![broken, updates(&[(0, LEFT)]), updates(&[(0, RIGHT)])]);
    assert_eq!(outcomes.len(), 6);
    for turns in outcomes {
        let when = |task| turns.iter().position(|turn| turn.0 == task);
        for &(task, was_skipped) in &turns {
            assert_eq!(was_skipped, task == 1 && when(0) < when(1), "{turns:?}");
        }
    }
}
