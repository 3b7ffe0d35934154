//! Runs a small task graph through `links` as the runtime's `wave` does, and checks every step.
//!
//! One thread wires the tasks in order. Each task without predecessors starts on a thread of its
//! own, and each that follows others into a device's queue is retired on one. All else is done by
//! whoever the protocol makes the owner.
//!
//! A task's milestones are plain cells. Loom fails a read that the write does not happen before, so
//! each check of a milestone is also a check that the task's writes are visible.

use std::collections::BTreeSet;
use std::sync::{Arc, Mutex};

use loom::cell::Cell;
use loom::thread::{self, JoinHandle};

use crate::error::Poison;
use crate::links::{Dependence, Links, Next, Wiring};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Worker {
    Core,
    Device(usize),
}

#[derive(Clone, Copy, PartialEq)]
pub enum Mishap {
    /// Its body fails, before it is issued.
    Fails,
    /// Its device faults, after it is issued.
    Faults,
    /// Its device hands it back unstarted, and a core takes it.
    IsGivenBack,
}

/// One task of a graph.
#[derive(Clone, Copy)]
pub struct Plan {
    worker: Worker,
    /// Earlier tasks, by their place in the graph.
    edges: &'static [(usize, Dependence)],
    mishap: Option<Mishap>,
}

impl Plan {
    pub fn on(worker: Worker) -> Plan {
        Plan { worker, edges: &[], mishap: None }
    }

    pub fn after(self, edges: &'static [(usize, Dependence)]) -> Plan {
        Plan { edges, ..self }
    }

    pub fn that(self, mishap: Mishap) -> Plan {
        Plan { mishap: Some(mishap), ..self }
    }
}

/// What can happen to a task in some schedules and not in others.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Turn {
    Placed,
    Followed,
    Deferred,
    /// Its device was done with it before a predecessor finished.
    RetiredEarly,
    Skipped,
}

pub type TaskRef = Arc<Task>;

pub struct Task {
    pub sequence: u64,
    pub links: Links,
    plan: Plan,
    predecessors: Vec<(TaskRef, Dependence)>,
    was_given_back: Cell<bool>,
    started_on: Cell<Option<Worker>>,
    has_run: Cell<bool>,
    is_finished: Cell<bool>,
}

// SAFETY: loom runs one thread at a time, and reports any unordered accesses to a cell.
unsafe impl Sync for Task {}

impl Task {
    /// The failure that running the tasks one by one would hand to this one.
    fn due_inheritance(&self) -> Option<u64> {
        let sources = self.predecessors.iter().filter(|edge| edge.1 != Dependence::Order);
        sources.filter_map(|(before, _)| before.due_poison()).min()
    }

    fn due_poison(&self) -> Option<u64> {
        let fails = matches!(self.plan.mishap, Some(Mishap::Fails | Mishap::Faults));
        self.due_inheritance().or(fails.then_some(self.sequence))
    }

    fn poison(&self) -> Option<u64> {
        self.links.poison().map(|poison| poison.sequence)
    }

    fn suffer(&self, mishap: Mishap) {
        if self.plan.mishap == Some(mishap) {
            self.links.add_poison(&Arc::new(Poison { sequence: self.sequence }));
        }
    }

    fn start(&self, worker: Worker) {
        assert_eq!(self.started_on.replace(Some(worker)), None, "started twice");
    }

    fn assert_predecessors_finished(&self) {
        for (before, _) in &self.predecessors {
            assert!(before.is_finished.get(), "{} overtook {}", self.sequence, before.sequence);
        }
    }
}

/// Checks the graph under all schedules, among which its last task must take exactly these `turns`.
pub fn check(preemptions: Option<usize>, plans: &[Plan], turns: &[Turn]) {
    let run = Run { last: plans.len() as u64 - 1, turns: Arc::default(), threads: Arc::default() };
    let (plans, taken) = (plans.to_vec(), run.turns.clone());
    crate::explore(preemptions, move || {
        let mut tasks = Vec::new();
        for &plan in &plans {
            tasks.push(run.submit(plan, &tasks));
        }
        while let Some(thread) = run.take_thread() {
            thread.join().unwrap();
        }
        for task in tasks {
            assert!(task.is_finished.get(), "{} never finished", task.sequence);
        }
    });
    assert_eq!(*taken.lock().unwrap(), turns.iter().copied().collect());
}

/// Its locks are not loom's, so they order nothing in the model.
#[derive(Clone)]
struct Run {
    last: u64,
    turns: Arc<Mutex<BTreeSet<Turn>>>,
    threads: Arc<Mutex<Vec<JoinHandle<()>>>>,
}

impl Run {
    fn spawn(&self, task: &TaskRef, work: fn(&Run, &TaskRef)) {
        let (run, task) = (self.clone(), task.clone());
        let thread = thread::spawn(move || work(&run, &task));
        self.threads.lock().unwrap().push(thread);
    }

    fn take_thread(&self) -> Option<JoinHandle<()>> {
        self.threads.lock().unwrap().pop()
    }

    fn note(&self, task: &Task, turn: Turn) {
        if task.sequence == self.last {
            self.turns.lock().unwrap().insert(turn);
        }
    }

    fn submit(&self, plan: Plan, earlier: &[TaskRef]) -> TaskRef {
        let task = Arc::new(Task {
            sequence: earlier.len() as u64,
            links: Links::new(),
            plan,
            predecessors: plan.edges.iter().map(|&(at, why)| (earlier[at].clone(), why)).collect(),
            was_given_back: Cell::new(false),
            started_on: Cell::new(None),
            has_run: Cell::new(false),
            is_finished: Cell::new(false),
        });
        // SAFETY: `check` keeps every task until all threads have ended.
        let mut wiring = unsafe { Wiring::new(&task) };
        task.predecessors.iter().for_each(|(before, why)| wiring.follow(before, *why));
        let next = wiring.end();
        if plan.edges.is_empty() {
            assert_eq!(next, Some(Next::Place));
            self.spawn(&task, Run::place);
        } else {
            self.advance(&task, next);
        }
        task
    }

    fn advance(&self, task: &TaskRef, next: Option<Next>) {
        match next {
            None => {}
            Some(Next::Place) => self.place(task),
            Some(Next::FollowOrDefer) => self.follow_or_defer(task),
            Some(Next::Finish) => self.finish(task),
        }
    }

    fn place(&self, task: &TaskRef) {
        task.assert_predecessors_finished();
        let poison = task.poison();
        assert_eq!(poison, task.due_inheritance());
        self.note(task, if poison.is_some() { Turn::Skipped } else { Turn::Placed });
        match task.plan.worker {
            Worker::Device(device) if poison.is_none() && !task.was_given_back.get() => {
                if self.issue(task, device) {
                    self.retire(task);
                }
            }
            _ => {
                task.start(Worker::Core);
                task.suffer(Mishap::Fails);
                task.has_run.set(true);
                self.finish(task);
            }
        }
    }

    fn follow_or_defer(&self, task: &TaskRef) {
        let anchor = task.links.anchor().filter(|_| !task.links.is_poisoned());
        let Some(device) = anchor.filter(|&at| task.plan.worker == Worker::Device(at)) else {
            self.note(task, Turn::Deferred);
            return self.advance(task, task.links.defer());
        };
        for (before, why) in &task.predecessors {
            let is_queued_ahead = *why != Dependence::Explicit
                && before.started_on.get() == Some(Worker::Device(device));
            assert!(is_queued_ahead || before.is_finished.get(), "followed too soon");
        }
        self.note(task, Turn::Followed);
        if self.issue(task, device) {
            self.spawn(task, Run::retire);
        }
    }

    /// Says whether the device took the task.
    fn issue(&self, task: &TaskRef, device: usize) -> bool {
        if task.plan.mishap == Some(Mishap::IsGivenBack) {
            task.was_given_back.set(true);
            self.advance(task, task.links.defer());
            return false;
        }
        task.start(Worker::Device(device));
        task.suffer(Mishap::Fails);
        let mut owned = Vec::new();
        task.links.mark_issued(device, |next| owned.push(next));
        owned.into_iter().for_each(|(successor, next)| self.advance(&successor, Some(next)));
        true
    }

    fn retire(&self, task: &TaskRef) {
        task.suffer(Mishap::Faults);
        task.has_run.set(true);
        match task.links.retire() {
            None => self.note(task, Turn::RetiredEarly),
            next => self.advance(task, next),
        }
    }

    fn finish(&self, task: &TaskRef) {
        task.assert_predecessors_finished();
        assert!(task.has_run.get(), "finished without running");
        assert_eq!(task.poison(), task.due_poison());
        assert!(!task.is_finished.replace(true), "finished twice");
        let mut owned = Vec::new();
        if let Some(heir) =
            task.links.mark_finished(task.plan.worker == Worker::Core, |next| owned.push(next))
        {
            let (was_due, released) = (heir.is_due(), heir.release());
            assert!(released.is_some() || !was_due, "a due heir went to another owner");
            owned.extend(released);
        }
        owned.into_iter().for_each(|(successor, next)| self.advance(&successor, Some(next)));
    }
}
