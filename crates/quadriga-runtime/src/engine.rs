//! What all of a runtime's threads share, and a task's way in: wiring, and claiming its operands.

use std::collections::VecDeque;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use parking_lot::Mutex;

use crate::cores::{Cores, Local};

use crate::api::scheduler::Scheduler;
use crate::data::Data;
use crate::data::coherence::Obstacle;
use crate::device::Device;
use crate::error::Poison;
use crate::model::Library;
use crate::tracer::Tracer;
use crate::watchdog::Watchdog;
use crate::wave::Wave;

use crate::progress::Progress;
use crate::sync::prefetch;
use crate::task::{
    Body, Candidates, Exclusions, Links, Mode, Next, Operand, Place, Spec, Task, TaskRef, Wiring,
    Work, is_inside_task, members,
};

const FEWEST_KEPT: usize = 256;
const MOST_KEPT: usize = 1 << 17;
/// Looking at the workers' counter for every task would take its cache line from them.
const CHECK_EVERY: u64 = 1024;

pub(crate) struct Engine {
    pub id: u64,
    pub cores: Cores,
    pub devices: Vec<Device>,
    pub progress: Progress,
    pub scheduler: Arc<dyn Scheduler>,
    pub tracer: Tracer,
    pub watchdog: Watchdog,
    /// Held while a task is wired, which makes submission order one order for all handles.
    submitter: Mutex<Submitter>,
    /// The earliest failure since `wait_all` last looked.
    pub failure: Mutex<Option<Arc<Poison>>>,
}

struct Submitter {
    library: Library,
    flops: f64,
    /// The latest tasks, oldest first. Their memory is freed here, where it is allocated: a worker
    /// that freed it would fight the submitter for the allocator's lock.
    recent: VecDeque<TaskRef>,
    /// When to see next whether the submitter is too far ahead.
    next_check: u64,
}

impl Submitter {
    fn keep(&mut self, task: &TaskRef) {
        for _ in 0..2 {
            // The newest few are still in workers' caches, and in handles' histories.
            let count = self.recent.len();
            self.recent.pop_front_if(|old| {
                count > MOST_KEPT || (count > FEWEST_KEPT && old.is_finished())
            });
        }
        // Its memory is about to be freed and then reused, and a worker had it last.
        self.recent.get(2).inspect(|soon| prefetch::<true>(&***soon));
        self.recent.push_back(task.clone());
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
    pub fn new(
        cores: Cores,
        devices: Vec<Device>,
        scheduler: Arc<dyn Scheduler>,
        library: Library,
        tracer: Tracer,
        patience: Duration,
    ) -> Engine {
        static NEXT_ID: AtomicU64 = AtomicU64::new(0);
        Engine {
            id: NEXT_ID.fetch_add(1, Ordering::Relaxed),
            cores,
            devices,
            progress: Progress::new(),
            scheduler,
            tracer,
            watchdog: Watchdog::new(patience),
            submitter: Mutex::new(Submitter {
                library,
                flops: 0.0,
                recent: VecDeque::new(),
                next_check: 0,
            }),
            failure: Mutex::new(None),
        }
    }

    pub fn submitted_flops(&self) -> f64 {
        self.submitter.lock().flops
    }

    /// Prepares the books of `data`, which is this engine's, for a partition.
    pub fn cut(&self, data: &Data, rows: &[usize], cols: &[usize]) {
        let _submitter = self.submitter.lock();
        // SAFETY: the submitter's lock is held.
        unsafe { data.history() }.cut(rows, cols);
        data.residency().coherence.cut(rows, cols);
    }

    pub fn save_models(&self) {
        self.submitter.lock().library.save(&self.devices);
    }

    pub fn wait_until_idle(&self) {
        while self.progress.unfinished() > 0 {
            let count = self.progress.submitted();
            self.watch(|limit| self.progress.wait_for_count(count, limit));
        }
        self.tracer.flush();
    }

    /// Enters a task whose operands have been checked.
    ///
    /// # Safety
    /// What the body borrows stays valid until it is released, which is before its callbacks run.
    pub unsafe fn submit<'a>(&self, spec: Spec, work: Work<impl Body + 'a>) -> TaskRef {
        let written = work.operands.0.iter().filter(|operand| operand.mode.writes());
        written.for_each(|operand| operand.data.attachments.before_write());
        let mut submitter = self.submitter.lock();
        submitter.flops += spec.cost.flops;
        let has_choice =
            spec.is_for_workers() && (!self.devices.is_empty() || spec.variants[0] > 1);
        let task: Arc<Task<dyn Body + 'a>> = Arc::new(Task {
            model: has_choice.then(|| submitter.library.model(&spec.name, &self.devices)).flatten(),
            spec,
            sequence: self.progress.submit(),
            predicted: AtomicU64::new(0),
            barred: AtomicU64::new(0),
            links: Links::new(),
            work: Mutex::new(work),
        });
        // SAFETY: only the lifetime changes, and a released body holds nothing.
        let task = unsafe { std::mem::transmute::<Arc<Task<dyn Body + 'a>>, TaskRef>(task) };
        let next = self.wire(&task, &mut submitter);
        submitter.keep(&task);
        // A caller's own task is waited for anyway, and others may be waiting for it.
        let may_wait =
            || !matches!(task.spec.candidates, Candidates::Caller(_)) && !is_inside_task();
        let is_checked = task.sequence >= submitter.next_check && may_wait();
        if is_checked {
            submitter.next_check = task.sequence + CHECK_EVERY;
        }
        drop(submitter);
        self.start(&task, next, is_checked);
        task
    }

    fn wire(&self, task: &TaskRef, _held: &mut Submitter) -> Option<Next> {
        let recorder = self.tracer.recorder().filter(|_| task.spec.is_for_workers());
        let (mut wiring, mut traced, mut exclusions) = (Wiring::new(task), vec![], vec![]);
        let mut follow = |before: &TaskRef, why| {
            wiring.follow(before, why);
            if recorder.is_some() && before.spec.is_for_workers() {
                traced.push(before.sequence);
            }
        };
        // SAFETY: nothing touches a task's work until it is wired.
        let Work { operands, extras, .. } = unsafe { &mut *task.work.data_ptr() };
        for (before, why) in extras.iter_mut().flat_map(|extras| extras.after.drain(..)) {
            follow(&before, why);
        }
        for operand in operands.0.iter().filter(|operand| operand.mode != Mode::Scratch) {
            // SAFETY: the submitter's lock is held, and the data was checked to be this engine's.
            let history = unsafe { operand.data.history() };
            history.record(task, (operand.rect, operand.mode), &mut follow, &mut exclusions);
        }
        if let Some(extras) = extras {
            extras.exclusions = Exclusions::new(exclusions);
        }
        if let Some(recorder) = recorder {
            traced.sort_unstable();
            traced.dedup();
            recorder.submitted(task.sequence, &task.spec.name, &traced);
        }
        wiring.end()
    }

    fn start(&self, task: &TaskRef, next: Option<Next>, is_checked: bool) {
        if let Some(next) = next {
            self.wave(None).advance(task.clone(), next);
        }
        if is_checked && let Some(count) = self.progress.throttle(task.sequence) {
            self.watch(|limit| self.progress.wait_for_count(count, limit));
        }
    }

    /// `local` is the calling core's own queue.
    pub fn wave<'a>(&'a self, local: Option<&'a mut Local>) -> Wave<'a> {
        Wave::new(self, local)
    }

    /// Poisons the outputs of a task that failed by itself.
    pub fn fail(&self, task: &Task, poison: &Arc<Poison>) {
        task.links.add_poison(poison);
        Poison::keep_earliest(&mut self.failure.lock(), poison);
    }

    /// Allocates what may have to be fetched, so that a lack of memory fails the task and not the
    /// device that is asked. The rest waits until the task runs.
    pub fn claim_on_host(&self, task: &TaskRef) -> Claim {
        let operands = &task.work.lock().operands.0;
        let may_be_fetched =
            |operand: &&Operand| operand.mode.reads() && operand.data.was_on_device();
        match operands.iter().filter(may_be_fetched).try_for_each(|o| o.data.host().map(drop)) {
            Ok(()) => self.claim(task, operands, Place::Host),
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
                Err(Obstacle::Transfer { ask, .. }) => {
                    members(ask).for_each(|device| self.devices[device].write_back(operand));
                    claim = Claim::Parked;
                }
            }
        }
        claim
    }
}
