//! The workers on the host's cores.
//!
//! A core runs the first successor that it makes ready itself, while the data is in its cache, and
//! keeps the others in its own deque, from which idle cores steal. Tasks with a priority go through
//! one shared heap instead, since a priority means nothing in a queue that others cannot see. A core
//! with nothing else to do waits a moment for its last task's heir (`task::links`).

mod lead;
mod sleep;

use std::collections::BinaryHeap;

use std::sync::atomic::{AtomicI64, Ordering};
use std::time::{Duration, Instant};
use std::{hint, iter, thread};

use crossbeam_deque::{Injector, Steal, Stealer, Worker};
use crossbeam_utils::CachePadded;
use parking_lot::Mutex;

use self::lead::Lead;
use self::sleep::Sleep;

use crate::api::statistics::Tally;

use crate::engine::Engine;
use crate::model::{self, Speed};
use crate::placement::Backlog;
use crate::progress::Progress;

use crate::task::{
    Heir, HostViews, Next, Place, Ranked, Task, TaskRef, guarded, is_inside_task, mark_as_worker,
};
use crate::watchdog::Current;

/// A few times what waking a thread costs.
const SEARCH_TIME: Duration = Duration::from_micros(200);
/// A core counts its finished tasks out together, unless they are this long or this many.
const LONG_TASK: Duration = Duration::from_micros(100);
const MOST_UNCOUNTED: u64 = 64;
/// A few microseconds in all.
const LOOKS_AT_HEIR: usize = 192;
const NO_PRIORITY: i64 = i64::MIN;

pub(crate) struct Cores {
    /// Tasks made ready by threads that are not cores.
    injector: Injector<TaskRef>,
    stealers: Vec<Stealer<TaskRef>>,
    ranked: Mutex<BinaryHeap<Ranked>>,
    /// The highest priority in `ranked`, so that an empty heap costs no lock.
    top_priority: CachePadded<AtomicI64>,

    sleep: Sleep,
    pub backlog: Backlog,
    pub workers: Vec<CachePadded<Core>>,
    /// If not, every task goes through the heap.
    steals: bool,
}

/// What others may see of one core.
#[derive(Default)]
pub(crate) struct Core {
    pub tally: Tally,
    pub current: Current,
}

/// What only one core touches.
pub(crate) struct Local {
    index: usize,
    next: Option<TaskRef>,
    deque: Worker<TaskRef>,
    /// To be released before the core takes another task.
    pub heir: Option<Heir>,
    lead: Lead,
    /// Finished tasks that the engine's progress does not show yet.
    pub uncounted: u64,
}

impl Local {
    fn count_out(&mut self, progress: &Progress) {
        if self.uncounted > 0 {
            progress.finish_many(std::mem::take(&mut self.uncounted));
        }
    }
}

impl Cores {
    /// The shared part, and the part that each thread takes to `work`.
    pub fn new(count: usize, steals: bool) -> (Cores, Vec<Local>) {
        let local = |index| Local {
            index,
            next: None,
            deque: Worker::new_lifo(),
            heir: None,
            lead: Lead::new(count),
            uncounted: 0,
        };
        let locals: Vec<Local> = (0..count).map(local).collect();
        let cores = Cores {
            injector: Injector::new(),
            stealers: locals.iter().map(|local| local.deque.stealer()).collect(),
            ranked: Mutex::default(),
            top_priority: AtomicI64::new(NO_PRIORITY).into(),

            sleep: Sleep::default(),
            backlog: Backlog::default(),
            steals,
            workers: iter::repeat_with(Default::default).take(count).collect(),
        };
        (cores, locals)
    }

    pub fn count(&self) -> usize {
        self.stealers.len()
    }

    pub fn push(&self, task: TaskRef, local: Option<&mut Local>) {
        match local {
            _ if task.spec.priority != 0 || !self.steals => {
                self.with_ranked(|heap| heap.push(Ranked(task)))
            }
            Some(Local { next: next @ None, .. }) if !self.has_urgent() => {
                return *next = Some(task);
            }
            Some(local) => local.deque.push(task),
            None => self.injector.push(task),
        }
        self.sleep.announce_work();
    }

    /// Ends the threads, which have nothing left to do.
    pub fn stop(&self) {
        self.sleep.stop();
    }

    fn has_urgent(&self) -> bool {
        self.top_priority.load(Ordering::Relaxed) > 0
    }

    fn has_ranked(&self) -> bool {
        self.top_priority.load(Ordering::Relaxed) != NO_PRIORITY
    }

    fn with_ranked<R>(&self, change: impl FnOnce(&mut BinaryHeap<Ranked>) -> R) -> R {
        let mut heap = self.ranked.lock();
        let result = change(&mut heap);
        let top = heap.peek().map_or(NO_PRIORITY, |top| top.0.spec.priority.into());
        self.top_priority.store(top, Ordering::Relaxed);
        result
    }

    fn has_work(&self) -> bool {
        self.has_ranked()
            || !self.injector.is_empty()
            || self.stealers.iter().any(|stealer| !stealer.is_empty())
    }

    fn find(&self, local: &mut Local) -> Option<TaskRef> {
        let pop_ranked_if = |is_worth_a_look: bool| {
            is_worth_a_look.then(|| self.with_ranked(BinaryHeap::pop))?.map(|ranked| ranked.0)
        };
        if self.has_urgent()
            && let Some(overtaken) = local.next.take()
        {
            local.deque.push(overtaken);
            self.sleep.announce_work();
        }
        (local.next.take())
            .or_else(|| pop_ranked_if(self.has_urgent()))
            .or_else(|| local.deque.pop())
            .or_else(|| self.steal(local))
            .or_else(|| pop_ranked_if(self.has_ranked()))
    }

    /// Looks for a few microseconds.
    fn glance(&self, local: &mut Local) -> Option<TaskRef> {
        (0..32).find_map(|_| {
            (0..4).for_each(|_| hint::spin_loop());
            self.find(local)
        })
    }

    fn search(&self, local: &mut Local) -> Option<TaskRef> {
        let started = Instant::now();
        while started.elapsed() < SEARCH_TIME {
            if let Some(found) = self.glance(local) {
                return Some(found);
            }
            // The submitter or a driver's thread may need this core.
            thread::yield_now();
        }

        None
    }

    /// Waits a moment for the heir's other predecessors, unless there is other work.
    fn await_heir(&self, heir: &Heir, local: &Local) {
        for look in 0..LOOKS_AT_HEIR {
            if local.next.is_some() || heir.is_due() || (look % 8 == 0 && self.has_work()) {
                return;
            }
            hint::spin_loop();
        }
    }

    /// Waits for a task, or for the pool to stop.
    fn next(&self, local: &mut Local, progress: &Progress) -> Option<TaskRef> {
        // While nobody sleeps, nobody need be told that this core is looking.
        self.find(local)
            .or_else(|| self.sleep.is_nobody_asleep().then(|| self.glance(local))?)
            .or_else(|| {
                local.count_out(progress);
                self.sleep.search(|| self.search(local), || self.has_work())
            })
    }

    fn steal(&self, local: &mut Local) -> Option<TaskRef> {
        let (before, after) = self.stealers.split_at(local.index);
        let attempt = || {
            let victims = after[1..].iter().chain(before).filter(|stealer| !stealer.is_empty());
            // A failed steal from the injector costs a fence, and a look does not.
            let injected =
                if self.injector.is_empty() { Steal::Empty } else { self.injector.steal() };
            local.lead.is_at_stake = injected.is_success();
            injected.or_else(|| victims.map(Stealer::steal).collect())
        };
        iter::repeat_with(attempt).find(|steal| !steal.is_retry()).and_then(Steal::success)
    }
}

/// The life of one core's thread.
pub(crate) fn work(engine: &Engine, mut local: Local) {
    mark_as_worker();
    let cores = &engine.cores;
    let current = &cores.workers[local.index].current;
    while let Some(task) = cores.next(&mut local, &engine.progress) {
        local.lead.allow(task.sequence, &engine.progress);
        task.prefetch();
        current.set(Some(&task));
        task.prefetch_heir();
        // A skipped task comes here only for its callbacks.
        let took = match task.links.is_poisoned() {
            true => Duration::ZERO,
            false => execute(engine, local.index, &task),
        };
        engine.wave(Some(&mut local)).advance(task, Next::Finish);
        while let Some(heir) = local.heir.take() {
            cores.await_heir(&heir, &local);
            if let Some((heir, next)) = heir.release() {
                engine.wave(Some(&mut local)).advance(heir, next);
            }
        }
        local.lead.last_took = took;
        if took >= LONG_TASK || local.uncounted >= MOST_UNCOUNTED {
            local.count_out(&engine.progress);
        }
    }
}

/// Runs a task and enters it in the books.
fn execute(engine: &Engine, core: usize, task: &Task) -> Duration {
    let variant = model::pick_variant(task, Place::Host);
    let started = Instant::now();
    let outcome = run(engine, task, variant.index);
    let took = started.elapsed();
    let tally = &engine.cores.workers[core].tally;
    tally.add_task(task);
    tally.add_busy(took);
    engine.cores.backlog.remove(task);
    match outcome {
        Ok(()) => model::learn(task, Place::Host, variant, &Speed::CORE, took),
        Err(cause) => {
            model::rule_out(task, Place::Host, variant);
            engine.fail(task, &task.failure(cause));
        }
    }
    engine.tracer.task(core, task, started, started + took);
    took
}

/// Runs a task on this thread, unless that is a worker's or a trace needs a core to show it on.
pub(crate) fn run_here(engine: &Engine, task: &Task) -> bool {
    if is_inside_task() || engine.tracer.recorder().is_some() {
        return false;
    }
    if let Err(cause) = run(engine, task, 0) {
        engine.fail(task, &task.failure(cause));
    }
    engine.cores.workers[0].tally.add_callers_task(task);
    engine.cores.backlog.remove(task);
    true
}

fn run(engine: &Engine, task: &Task, variant: usize) -> Result<(), String> {
    if let Some(verifier) = engine.verifying().filter(|_| !engine.devices.is_empty()) {
        verifier.pass_over(
            task,
            match task.spec.variants[1] {
                0 => "it has no OpenCL implementation",
                _ => "it is kept to the cores, or no device can run it",
            },
        );
    }
    // SAFETY: until a task finishes, others only read its work, and never its body.
    let work = unsafe { &*task.work.data_ptr() };
    let views = HostViews::new(&work.operands.0).map_err(|error| error.to_string())?;
    // SAFETY: a task reaches a core only with its predecessors finished and its operands claimed.
    guarded(|| unsafe { work.body.run_on_cpu(variant, views) }).map_err(|panic| panic.describe())?
}
