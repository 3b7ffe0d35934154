//! Carries tasks on from one obstacle to the next: exclusions, placement, transfers, finishing.
//!
//! There is no scheduler thread. Whoever takes away a task's last obstacle carries it on;
//! `task::links` says who that is.

use std::collections::BinaryHeap;

use smallvec::SmallVec;

use crate::cores::{self, Local};
use crate::data::Waiter;
use crate::engine::{Claim, Engine};
use crate::error::Poison;
use crate::placement;
use crate::ranks::errand::{self, Errand};
use crate::task::{Candidates, Next, Place, Ranked, Task, TaskRef, guarded, members};

/// The tasks that one thread has come to own. Carrying one on can yield others; a list in place of
/// recursion lets poison run down a chain of any length.
pub(crate) struct Wave<'a> {
    engine: &'a Engine,
    local: Option<&'a mut Local>,
    /// The device whose thread this is, and the tasks that it is to issue.
    issuer: Option<(usize, &'a mut BinaryHeap<Ranked>)>,
    owned: SmallVec<[(TaskRef, Next); 4]>,
}

impl<'a> Wave<'a> {
    pub fn new(engine: &'a Engine, local: Option<&'a mut Local>) -> Self {
        Wave { engine, local, issuer: None, owned: SmallVec::new() }
    }

    pub fn advance(mut self, task: TaskRef, next: Next) {
        self.step(task, next);
        self.run();
    }

    /// The task's commands are in the queues of `device`. Those that follow it there join `ready`.
    pub fn issued(mut self, task: &Task, device: usize, ready: &'a mut BinaryHeap<Ranked>) {
        self.issuer = Some((device, ready));
        task.links.mark_issued(device, |next| self.owned.push(next));
        self.run();
    }

    /// The device is done with the task, for better or worse.
    pub fn retire(self, task: TaskRef) {
        if let Some(next) = task.links.retire() {
            self.advance(task, next);
        }
    }

    /// The device will not start the task, which is to be placed again.
    pub fn give_back(mut self, task: TaskRef) {
        self.defer(task);
        self.run();
    }

    pub fn resume(mut self, waiters: Vec<Waiter>) {
        waiters.into_iter().for_each(|waiter| self.send(waiter.task, waiter.place));
        self.run();
    }

    fn run(&mut self) {
        while let Some((task, next)) = self.owned.pop() {
            self.step(task, next);
        }
    }

    fn step(&mut self, task: TaskRef, next: Next) {
        match next {
            Next::Place => self.place(task),
            Next::FollowOrDefer => self.follow_or_defer(task),
            Next::Finish => self.finish(&task),
        }
    }

    fn follow_or_defer(&mut self, task: TaskRef) {
        let anchor =
            task.links.anchor().filter(|_| !task.links.is_poisoned() && !task.spec.commutes);
        match anchor.and_then(|_| placement::choose(self.engine, &task, anchor)) {
            Some((place, seconds)) if place.device() == anchor => self.assign(task, place, seconds),
            _ => self.defer(task),
        }
    }

    fn defer(&mut self, task: TaskRef) {
        self.owned.extend(task.links.defer().map(|next| (task, next)));
    }

    fn place(&mut self, task: TaskRef) {
        let is_excluded = task.spec.commutes
            && task
                .work
                .lock()
                .extras
                .as_mut()
                .is_some_and(|extras| !extras.exclusions.take(&task));
        if is_excluded {
            return;
        }
        if task.links.is_poisoned() {
            return self.skip(task);
        }
        if let Some((place, seconds)) = placement::choose(self.engine, &task, None) {
            return self.assign(task, place, seconds);
        }
        let Candidates::Workers { devices, .. } = task.spec.candidates else {
            unreachable!("the host is always there")
        };
        for poison in members(devices).filter_map(|index| self.engine.devices[index].failure()) {
            self.engine.fail(&task, poison);
        }
        self.skip(task);
    }

    fn assign(&mut self, task: TaskRef, place: Place, seconds: f64) {
        match place {
            Place::Host if seconds == 0.0 => {}
            Place::Host => self.engine.cores.backlog.add(&task, seconds),
            Place::Device(index) => self.engine.devices[index].backlog.add(&task, seconds),
        }
        self.send(task, place);
    }

    fn send(&mut self, task: TaskRef, place: Place) {
        let engine = self.engine;
        if let Place::Device(index) = place {
            return match &mut self.issuer {
                Some((issuer, ready)) if *issuer == index => ready.push(Ranked(task)),
                _ => engine.devices[index].run(task),
            };
        }
        let claim = match engine.devices.is_empty() {
            true => Claim::Granted,
            false => engine.claim(&task, &task.work.lock().operands.0, Place::Host),
        };
        match (claim, &task.spec.candidates) {
            (Claim::Granted, Candidates::Caller(caller)) => {
                if !caller.grant() {
                    self.owned.push((task, Next::Finish));
                }
            }
            (Claim::Granted, Candidates::Nobody) => self.owned.push((task, Next::Finish)),
            (Claim::Granted, Candidates::Errand(errand)) => self.start_errand(**errand, task),
            (Claim::Granted, _) if task.spec.cost.is_brief && cores::run_here(engine, &task) => {
                self.owned.push((task, Next::Finish))
            }
            (Claim::Granted, _) => engine.cores.push(task, self.local.as_deref_mut()),
            (Claim::Parked, _) => {}
            (Claim::Lost(poison), _) => {
                engine.cores.backlog.remove(&task);
                engine.fail(&task, &poison);
                self.skip(task);
            }
        }
    }

    fn skip(&mut self, task: TaskRef) {
        if let Some(poison) = task.links.poison().filter(|_| task.spec.is_for_workers()) {
            Poison::keep_earliest(&mut self.engine.failure.lock(), &poison);
        }
        match &task.spec.candidates {
            Candidates::Caller(caller) => {
                if !caller.grant() {
                    self.owned.push((task, Next::Finish));
                }
            }
            Candidates::Errand(errand) => self.start_errand(**errand, task),
            // This may be the submitter's thread, which could hold a lock that a callback takes.
            Candidates::Workers { .. } if task.spec.has_callbacks => {
                match self.engine.cores.count() {
                    0 => self.engine.devices[0].finish(task),
                    _ => self.engine.cores.push(task, self.local.as_deref_mut()),
                }
            }
            Candidates::Workers { .. } | Candidates::Nobody => {
                self.owned.push((task, Next::Finish))
            }
        }
    }

    fn start_errand(&mut self, errand: Errand, task: TaskRef) {
        self.owned
            .extend(errand::start(self.engine, task, errand).map(|over| (over, Next::Finish)));
    }

    fn finish(&mut self, task: &Task) {
        // What a closure captured is dropped before anyone can see that the task is over. A panic
        // in doing so has been printed, and does not undo the task's work.
        let mut work = task.work.lock();
        let extras = work.extras.take();
        let _ = guarded(|| work.body.release());
        // The window drops the rest, so that their counts stay in the submitter's cache.
        if self.local.is_none() || !work.operands.0.iter().all(|spent| spent.data.is_slight) {
            while guarded(|| work.operands.0.clear()).is_err() {}
        }
        drop(work);
        if let Some(extras) = extras {
            let poison = task.links.poison();
            extras.callbacks.into_iter().for_each(|call| _ = guarded(|| call(poison.as_ref())));
            self.owned.extend(extras.exclusions.release(poison).map(|next| (next, Next::Place)));
        }
        let first = self.owned.len();
        let awaits_heir = self.local.as_ref().is_some_and(|local| local.heir.is_none());
        let heir = task.links.mark_finished(awaits_heir, |next| self.owned.push(next));
        // The list is a stack, and the oldest successor should go first.
        self.owned[first..].reverse();
        match &mut self.local {
            Some(local) => {
                local.uncounted += 1;
                local.heir = local.heir.take().or(heir);
            }
            None => self.engine.progress.finish(),
        }
    }
}
