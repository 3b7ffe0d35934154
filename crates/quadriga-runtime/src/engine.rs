//! Moves a task from submission to its end: wiring, placement, fetching its operands, finishing.
//!
//! There is no scheduler thread. Whoever takes away a task's last obstacle carries it on to the
//! next; `task::links` says who that is.

use std::borrow::Cow;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use parking_lot::Mutex;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use crate::cores::{Cores, Local};
use crate::data::Waiter;
use crate::data::coherence::Obstacle;
use crate::device::Device;
use crate::error::Poison;
use crate::model::Model;
use crate::placement;
use crate::progress::Progress;
use crate::task::{
    Body, Candidates, HostViews, Links, Mode, Next, Operand, Place, Spec, Task, TaskRef, Wiring,
    Work, guarded, is_inside_task, members,
};

/// Names beyond this many are predicted from the prior alone, so that a program that makes up a
/// name for each task runs in bounded memory.
const MOST_MODELS: usize = 4096;

pub(crate) struct Engine {
    pub id: u64,
    pub cores: Cores,
    pub devices: Vec<Device>,
    pub progress: Progress,
    /// Held while a task is wired, which makes submission order one order for all handles.
    submitter: Mutex<Submitter>,
    /// The earliest failure since `wait_all` last looked.
    pub failure: Mutex<Option<Arc<Poison>>>,
}

#[derive(Default)]
struct Submitter {
    models: FxHashMap<Cow<'static, str>, Arc<Model>>,
    flops: f64,
}

impl Submitter {
    fn model(&mut self, spec: &Spec, devices: usize) -> Option<Arc<Model>> {
        if devices == 0 || matches!(spec.candidates, Candidates::Caller(_)) {
            return None;
        }
        if let Some(model) = self.models.get(&spec.name) {
            return Some(model.clone());
        }
        (self.models.len() < MOST_MODELS).then(|| {
            self.models.entry(spec.name.clone()).or_insert(Arc::new(Model::new(devices))).clone()
        })
    }
}

/// Whether a task's operands allow it to start.
pub(crate) enum Claim {
    Granted,
    /// It is parked, and will be sent to the same place again when a transfer lands.
    Parked,
    Lost(Arc<Poison>),
}

impl Engine {
    pub fn new(cores: Cores, devices: Vec<Device>) -> Engine {
        static NEXT_ID: AtomicU64 = AtomicU64::new(0);
        Engine {
            id: NEXT_ID.fetch_add(1, Ordering::Relaxed),
            cores,
            devices,
            progress: Progress::new(),
            submitter: Mutex::default(),
            failure: Mutex::new(None),
        }
    }

    pub fn submitted_flops(&self) -> f64 {
        self.submitter.lock().flops
    }

    /// Enters a task whose operands have been checked.
    pub fn submit(&self, spec: Spec, work: Work<impl Body + 'static>) -> TaskRef {
        let mut submitter = self.submitter.lock();
        submitter.flops += spec.cost.flops;
        let task: TaskRef = Arc::new(Task {
            model: submitter.model(&spec, self.devices.len()),
            spec,
            sequence: self.progress.submit(),
            predicted: AtomicU64::new(0),
            barred: AtomicU64::new(0),
            links: Links::new(),
            work: Mutex::new(work),
        });
        let next = wire(&task);
        drop(submitter);
        self.start(&task, next);
        task
    }

    fn start(&self, task: &TaskRef, next: Option<Next>) {
        if let Some(next) = next {
            self.wave(None).advance(task.clone(), next);
        }
        if !is_inside_task() && matches!(task.spec.candidates, Candidates::Workers { .. }) {
            self.progress.throttle(task.sequence);
        }
    }

    /// `local` is the calling core's own queue.
    pub fn wave<'a>(&'a self, local: Option<&'a mut Local>) -> Wave<'a> {
        Wave { engine: self, local, owned: SmallVec::new() }
    }

    /// Poisons the outputs of a task that failed by itself.
    pub fn fail(&self, task: &Task, poison: &Arc<Poison>) {
        task.links.add_poison(poison);
        Poison::keep_earliest(&mut self.failure.lock(), poison);
    }

    /// Allocates first, so that a lack of memory fails the task and not the device that is asked.
    fn claim_on_host(&self, task: &TaskRef) -> Claim {
        let operands = &task.work.lock().operands.0;
        match HostViews::new(operands) {
            Ok(_) => self.claim(task, operands, Place::Host),
            Err(error) => Claim::Lost(Poison::new(task.sequence, error)),
        }
    }

    /// Claims every operand for `place`, and asks for all that must first reach the host.
    pub fn claim(&self, task: &TaskRef, operands: &[Operand], place: Place) -> Claim {
        let mut claim = Claim::Granted;
        for operand in operands {
            // It parks once. After that it belongs to whoever wakes it, who claims afresh.
            let waiter = matches!(claim, Claim::Granted).then_some(task);
            match operand.data.claim(operand, place, waiter) {
                Ok(()) => {}
                Err(Obstacle::Lost(poison)) if waiter.is_some() => return Claim::Lost(poison),
                Err(Obstacle::Lost(_)) => break,
                Err(Obstacle::Transfer { ask }) => {
                    members(ask).for_each(|device| self.devices[device].write_back(operand));
                    claim = Claim::Parked;
                }
            }
        }
        claim
    }
}

fn wire(task: &TaskRef) -> Option<Next> {
    let mut wiring = Wiring::new(task);
    for operand in task.work.lock().operands.0.iter().filter(|o| o.mode != Mode::Scratch) {
        let mut history = operand.data.history.lock();
        history.record(task, operand.rect, operand.mode, |before, why| wiring.follow(before, why));
    }
    wiring.end()
}

/// The tasks that one thread has come to own. Carrying one on can yield others; a list in place of
/// recursion lets poison run down a chain of any length.
pub(crate) struct Wave<'a> {
    engine: &'a Engine,
    local: Option<&'a mut Local>,
    owned: SmallVec<[(TaskRef, Next); 4]>,
}

impl Wave<'_> {
    pub fn advance(mut self, task: TaskRef, next: Next) {
        self.owned.push((task, next));
        self.run();
    }

    /// The task's commands are in the queues of `device`.
    pub fn issued(mut self, task: &Task, device: usize) {
        task.links.mark_issued(device, |successor, next| self.owned.push((successor, next)));
        self.run();
    }

    /// The device is done with the task, for better or worse.
    pub fn retire(mut self, task: TaskRef) {
        self.owned.extend(task.links.retire().map(|next| (task, next)));
        self.run();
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
            match next {
                Next::Place => self.place(task),
                Next::FollowOrDefer => self.follow_or_defer(task),
                Next::Finish => self.finish(&task),
            }
        }
    }

    fn follow_or_defer(&mut self, task: TaskRef) {
        let anchor = task.links.anchor().filter(|_| !task.links.is_poisoned());
        match anchor.and_then(|_| placement::choose(self.engine, &task, anchor)) {
            Some((place, seconds)) if place.device() == anchor => self.assign(task, place, seconds),
            _ => self.defer(task),
        }
    }

    fn defer(&mut self, task: TaskRef) {
        self.owned.extend(task.links.defer().map(|next| (task, next)));
    }

    fn place(&mut self, task: TaskRef) {
        if task.links.is_poisoned() {
            return self.skip(task);
        }
        if let Some((place, seconds)) = placement::choose(self.engine, &task, None) {
            return self.assign(task, place, seconds);
        }
        let Candidates::Workers { devices, .. } = task.spec.candidates else {
            unreachable!("a caller is always there")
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
            return engine.devices[index].run(task);
        }
        let claim = match engine.devices.is_empty() {
            true => Claim::Granted,
            false => engine.claim_on_host(&task),
        };
        match (claim, &task.spec.candidates) {
            (Claim::Granted, Candidates::Caller(caller)) => caller.grant(),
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
        match &task.spec.candidates {
            Candidates::Caller(caller) => caller.grant(),
            Candidates::Workers { .. } => self.owned.push((task, Next::Finish)),
        }
    }

    fn finish(&mut self, task: &Task) {
        // What a closure captured is dropped before anyone can see that the task is over. A panic
        // in doing so has been printed, and does not undo the task's work.
        let _ = guarded(|| {
            let mut work = task.work.lock();
            work.operands.0.clear();
            work.body.release();
        });
        let first = self.owned.len();
        task.links.mark_finished(|successor, next| self.owned.push((successor, next)));
        // The list is a stack, and the oldest successor should go first.
        self.owned[first..].reverse();
        self.engine.progress.finish();
    }
}
