//! What all of a runtime's threads share, and a task's way in: wiring, and claiming its operands.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use parking_lot::Mutex;
use quadriga_opencl::warn;

use crate::api::pacing;
use crate::api::scheduler::Scheduler;
use crate::cores::{Cores, Local};
use crate::data::Data;
use crate::data::coherence::Obstacle;
use crate::device::Device;
use crate::error::Poison;
use crate::model::Library;
use crate::progress::Progress;
use crate::ranks::Ranks;
use crate::task::{
    Body, Candidates, Exclusions, Extras, Mode, Next, Operand, Operands, Place, Spec, Task,
    TaskRef, Wiring, Work, is_inside_task, members,
};
use crate::tracer::Tracer;
use crate::verify::Verifier;
use crate::watchdog::Watchdog;
use crate::wave::Wave;
use crate::window::Window;

/// Looking at the workers' counter for every task would take its cache line from them.
const CHECK_EVERY: u64 = 1024;

pub(crate) struct Engine {
    pub id: u64,
    pub cores: Cores,
    pub devices: Vec<Device>,
    pub progress: Progress,
    pub scheduler: Arc<dyn Scheduler>,
    pub tracer: Tracer,
    pub verifier: Option<Verifier>,
    pub watchdog: Watchdog,
    /// Set if this process is one of several ranks.
    pub ranks: Option<Box<Ranks>>,
    /// Held while a task is wired, which makes submission order one order for all handles.
    submitter: Mutex<Submitter>,
    /// The earliest failure since `wait_all` last looked.
    pub failure: Mutex<Option<Arc<Poison>>>,
}

struct Submitter {
    library: Library,
    flops: f64,
    window: Window,

    /// When to see next whether the submitter is too far ahead.
    next_check: u64,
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
        verifier: Option<Verifier>,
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
            verifier,
            watchdog: Watchdog::new(patience),
            ranks: None,
            submitter: Mutex::new(Submitter {
                library,
                flops: 0.0,
                window: Window::default(),

                next_check: 0,
            }),
            failure: Mutex::new(None),
        }
    }

    /// This process's rank, and the number of ranks.
    pub fn place(&self) -> (usize, usize) {
        self.ranks.as_ref().map_or((0, 1), |ranks| (ranks.job.rank, ranks.job.size))
    }

    pub fn submitted_flops(&self) -> f64 {
        self.submitter.lock().flops
    }

    /// Prepares the books of `data`, which is this engine's, for a partition.
    pub fn cut(&self, data: &Data, rows: &[usize], cols: &[usize]) {
        if data.spread.is_some() {
            return;
        }
        let _submitter = self.submitter.lock();
        // SAFETY: the submitter's lock is held.
        unsafe { data.history() }.cut(rows, cols);
        data.residency().coherence.cut(rows, cols);
    }

    /// Describes the task with this place in submission order, unless it has finished.
    pub fn describe_unfinished(&self, sequence: u64) -> Option<String> {
        self.submitter.lock().window.unfinished(sequence).map(|task| task.describe())
    }

    /// The verifier, while it is looking for a difference.
    pub fn verifying(&self) -> Option<&Verifier> {
        self.verifier.as_ref().filter(|verifier| verifier.is_looking())
    }

    /// Tells of a failure that nothing has reported. In a job, the rank that would have read the
    /// results may never learn of it, so it also fails the process.
    pub fn warn_of_unread_failure(&self) {
        if let Some(poison) = self.failure.lock().take().filter(|poison| !poison.was_reported()) {
            warn(format_args!("nothing had read the results when {}", poison.report()));
            self.ranks.iter().for_each(|ranks| ranks.job.fail());
        }
    }

    /// Leaves behind what outlasts the runtime.
    pub fn sign_off(&self) {
        self.ranks.iter().for_each(|_| self.warn_of_unread_failure());
        self.verifier.iter().for_each(Verifier::tell);
        self.submitter.lock().library.save(&self.devices);
    }

    pub fn wait_until_idle(&self) {
        while self.progress.unfinished() > 0 {
            let count = self.progress.submitted();
            self.watch(|limit| self.progress.wait_for_count(count, limit));
        }
        self.tracer.flush();
    }

    /// Enters a task whose operands have been checked, and takes them.
    ///
    /// # Safety
    /// What the body borrows stays valid until it is released, which is before its callbacks run.
    #[inline]
    pub unsafe fn submit<'a, B: Body + 'a>(
        &self,
        spec: Spec,
        operands: &mut Operands,
        extras: Option<Box<Extras>>,
        body: B,
    ) -> TaskRef {
        // Allocated first, so that it is built in place.
        let task = Arc::<Task<B>>::new_uninit();
        let work = Work { operands: std::mem::take(operands), extras, body };
        // SAFETY: nothing else has the allocation. Then only the lifetime changes, and a released
        // body holds nothing.
        let task = unsafe {
            Arc::as_ptr(&task).cast::<Task<B>>().cast_mut().write(Task::new(spec, work));
            std::mem::transmute::<Arc<Task<dyn Body + 'a>>, TaskRef>(task.assume_init())
        };
        self.enter(task)
    }

    /// `task` is the only reference.
    fn enter(&self, task: TaskRef) -> TaskRef {
        // SAFETY: nothing else has the task until it is wired.
        let fresh = unsafe { &mut *Arc::as_ptr(&task).cast_mut() };
        let written = fresh.work.get_mut().operands.0.iter().filter(|o| o.mode.writes());
        written.for_each(|operand| operand.data.attachments.before_write());
        let mut submitter = self.submitter.lock();
        submitter.flops += fresh.spec.cost.flops;
        fresh.sequence = self.progress.submit();
        if fresh.spec.is_for_workers() && (!self.devices.is_empty() || fresh.spec.variants[0] > 1) {
            fresh.model = submitter.library.model(&fresh.spec.name, &self.devices);
        }
        let next = self.wire(&task, &mut submitter);
        submitter.window.keep(&task);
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
        // SAFETY: the window keeps unfinished tasks, and lets go of none while its lock is held.
        let mut wiring = unsafe { Wiring::new(task) };
        match self.tracer.recorder() {
            None => Self::find_predecessors(task, &mut wiring, false, |_| ()),
            Some(recorder) => {
                let mut traced = Vec::new();
                Self::find_predecessors(task, &mut wiring, true, |before| {
                    traced.extend(before.spec.is_for_workers().then_some(before.sequence));
                });
                traced.sort_unstable();
                traced.dedup();
                if task.spec.is_for_workers() {
                    recorder.submitted(task.sequence, &task.spec.name, &traced);
                }
            }
        }
        wiring.end()
    }

    #[inline]
    fn find_predecessors(
        task: &TaskRef,
        wiring: &mut Wiring,
        is_traced: bool,
        mut note: impl FnMut(&Task),
    ) {
        let mut follow = |before: &TaskRef, why| {
            wiring.follow(before, why);
            note(before);
        };
        // SAFETY: nothing touches a task's work until it is wired.
        let Work { operands, extras, .. } = unsafe { &mut *task.work.data_ptr() };
        if let Some(extras) = extras {
            extras.after.drain(..).for_each(|(before, why)| follow(&before, why));
        }
        let mut exclusions = Vec::new();
        for operand in operands.0.iter().filter(|operand| operand.mode != Mode::Scratch) {
            // SAFETY: the submitter's lock is held, and the data was checked to be this engine's.
            let history = unsafe { operand.data.history() };
            history.tidy(is_traced);
            history.record(task, (operand.rect, operand.mode), &mut follow, &mut exclusions);
        }
        match extras {
            Some(extras) => extras.exclusions = Exclusions::new(exclusions),
            None => debug_assert!(exclusions.is_empty()),
        }
    }

    #[inline]
    fn start(&self, task: &TaskRef, next: Option<Next>, is_checked: bool) {
        if let Some(next) = next {
            self.wave(None).advance(task.clone(), next);
        }
        if is_checked && !pacing::put_off() {
            self.keep_pace(task.sequence);
        }
    }

    /// Waits if the submitter of task number `sequence` is too far ahead.
    pub fn keep_pace(&self, sequence: u64) {
        if let Some(count) = self.progress.throttle(sequence) {
            self.await_count(count);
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

    /// Claims every operand for `place`, and asks for all that must first reach the host.
    pub fn claim(&self, task: &TaskRef, operands: &[Operand], place: Place) -> Claim {
        let mut claim = Claim::Granted;
        for operand in operands {
            // It parks once. After that it belongs to whoever wakes it, who claims afresh.
            let parks = matches!(claim, Claim::Granted);
            match operand.data.claim(operand, place, task, parks) {
                Ok(()) => {}
                Err(Obstacle::Lost(poison)) if parks => return Claim::Lost(poison),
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
