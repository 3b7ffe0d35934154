//! The choices that a scheduler makes, and the built-in ones.

use std::sync::Arc;
use std::time::Duration;

/// Some of a runtime's workers.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum WorkerClass {
    /// The host's cores.
    Cores,
    /// Any of the OpenCL devices.
    Devices,
    /// One of the runtime's devices, counted from 0 in the order of its statistics.
    Device(usize),
}

/// What a [`Scheduler`] knows of a task.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct TaskInfo<'a> {
    /// Its name.
    pub name: &'a str,
    /// The priority that it was submitted with; after [`Scheduler::priority`], what that gave.
    pub priority: i32,
    /// The flops that it declared.
    pub flops: f64,
    /// The size of its operands.
    pub bytes: u64,
}

/// What is predicted of a task on one class of workers. Times count from now.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Offer {
    /// The cores, or one device.
    pub class: WorkerClass,
    /// When the class will be through the tasks that it has been given.
    pub free_in: Duration,
    /// When the operands could be there.
    pub inputs_in: Duration,
    /// How long the task would run.
    pub run_time: Duration,
}

impl Offer {
    /// When the task would end.
    pub fn finish_in(&self) -> Duration {
        self.free_in.max(self.inputs_in) + self.run_time
    }
}

/// Decides where tasks run and in what order. It cannot affect their results.
///
/// The defaults are the `auto` scheduler. Methods are called from any thread and should be quick.
/// They may not use the runtime.
pub trait Scheduler: Send + Sync + 'static {
    /// The index of the offer to take, for a task that several classes could run. It may be asked
    /// twice about one task. A panic, or an index out of range, fails the task.
    fn place(&self, task: &TaskInfo<'_>, offers: &[Offer]) -> usize {
        let _ = task;
        least(offers, Offer::finish_in)
    }

    /// The priority to use in place of the task's own. Among ready tasks, the highest starts first.
    /// Asked once, at submission.
    fn priority(&self, task: &TaskInfo<'_>) -> i32 {
        task.priority
    }

    /// Whether each core keeps the tasks of priority 0 that it makes ready, for others to steal. If
    /// not, all share one queue, in which equal priorities keep to submission order.
    fn steals(&self) -> bool {
        true
    }
}

fn least<Key: Ord>(offers: &[Offer], key: impl Fn(&Offer) -> Key) -> usize {
    (0..offers.len()).min_by_key(|&index| key(&offers[index])).unwrap_or(0)
}

#[derive(Clone, Copy)]
enum Placing {
    FinishesFirst,
    FreeFirst,
    NearestData,
}

#[derive(Clone, Copy)]
struct BuiltIn {
    placing: Placing,
    heeds_priority: bool,
    steals: bool,
}

const BUILT_IN: [(&str, BuiltIn); 5] = {
    const fn of(placing: Placing, heeds_priority: bool, steals: bool) -> BuiltIn {
        BuiltIn { placing, heeds_priority, steals }
    }
    [
        ("auto", of(Placing::FinishesFirst, true, true)),
        ("eager", of(Placing::FreeFirst, false, false)),
        ("steal", of(Placing::NearestData, false, true)),
        ("priority", of(Placing::FreeFirst, true, false)),
        ("model", of(Placing::FinishesFirst, true, false)),
    ]
};

impl Scheduler for BuiltIn {
    fn place(&self, _: &TaskInfo<'_>, offers: &[Offer]) -> usize {
        match self.placing {
            Placing::FinishesFirst => least(offers, Offer::finish_in),
            Placing::FreeFirst => least(offers, |offer| offer.free_in),
            Placing::NearestData => least(offers, |offer| offer.free_in.max(offer.inputs_in)),
        }
    }

    fn priority(&self, task: &TaskInfo<'_>) -> i32 {
        if self.heeds_priority { task.priority } else { 0 }
    }

    fn steals(&self) -> bool {
        self.steals
    }
}

/// The built-in scheduler of that name, or the choices.
pub(super) fn named(name: &str) -> Result<Arc<dyn Scheduler>, String> {
    match BUILT_IN.iter().find(|(known, _)| known.eq_ignore_ascii_case(name.trim())) {
        Some((_, scheduler)) => Ok(Arc::new(*scheduler)),
        None => {
            let choices = BUILT_IN.map(|(name, _)| name).join(", ");
            Err(format!("{name:?} is not a scheduler; the choices are {choices}"))
        }
    }
}
