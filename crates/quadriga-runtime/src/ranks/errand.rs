//! The tasks that send, receive and copy a rectangle on the host.

use std::panic::Location;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Instant;

use quadriga_mpi::{Address, Cargo, Failure, Region};
use quadriga_opencl::Queue;

use super::Ranks;
use crate::data::Data;
use crate::engine::Engine;
use crate::error::{Error, Poison, Result};
use crate::grid::Rect;
use crate::task::{
    Body, Candidates, Dependence, DeviceViews, Extras, HostViews, Mode, Next, NoBody, Operand,
    Operands, Spec, TaskRef, guarded,
};

/// Tasks to follow, beyond those that the operands call for.
pub(crate) type After = Vec<(TaskRef, Dependence)>;

/// What a task does that no worker runs. A message has one operand, or none if it is only a signal.
#[derive(Clone, Copy)]
pub(crate) enum Errand {
    Send(Address),
    Receive(Address),
    /// From its first operand to its second, in a runtime without cores.
    Copy,
}

/// Where the tasks of one step come from, and how urgent they are.
#[derive(Clone, Copy)]
pub(crate) struct Origin<'a> {
    pub engine: &'a Engine,
    pub location: &'static Location<'static>,
    pub priority: i32,
}

impl Origin<'_> {
    pub fn run(self, errand: Errand, operand: Option<Operand>, after: After) -> TaskRef {
        let spec = self.spec("message", Candidates::Errand(Box::new(errand)));
        submit(self.engine, spec, operand, after, NoBody)
    }

    pub fn copy(self, from: Arc<Data>, to: Arc<Data>, rect: Rect) {
        let operands = [(from, Mode::Read), (to, Mode::Write)];
        let operands = operands.map(|(data, mode)| Operand { data, rect, mode });
        let candidates = match self.engine.cores.count() {
            0 => Candidates::Errand(Box::new(Errand::Copy)),
            _ => Candidates::Workers { cores: true, devices: 0 },
        };
        let mut spec = self.spec("copy between blocks", candidates);
        (spec.variants, spec.cost.bytes) = ([1, 0], operands[0].bytes().saturating_mul(2));
        submit(self.engine, spec, operands, vec![], Copying);
    }

    /// A task that has failed, for others to follow.
    pub fn failed(self, error: Error) -> TaskRef {
        let task = mark(self.engine, self.location, None, vec![]);
        self.engine.fail(&task, &Poison::new(task.sequence, error));
        task
    }

    fn spec(self, name: &'static str, candidates: Candidates) -> Spec {
        Spec { priority: self.priority, ..Spec::internal(name, self.location, candidates) }
    }
}

/// Submits a task that does nothing.
pub(super) fn mark(
    engine: &Engine,
    location: &'static Location<'static>,
    operand: Option<Operand>,
    after: After,
) -> TaskRef {
    submit(engine, Spec::internal("mark", location, Candidates::Nobody), operand, after, NoBody)
}

fn submit(
    engine: &Engine,
    spec: Spec,
    operands: impl IntoIterator<Item = Operand>,
    after: After,
    body: impl Body + 'static,
) -> TaskRef {
    let extras = (!after.is_empty()).then(|| Box::new(Extras { after, ..Extras::default() }));
    // SAFETY: it borrows nothing.
    unsafe { engine.submit(spec, &mut Operands(operands.into_iter().collect()), extras, body) }
}

/// Starts the errand of a task that has its turn or is poisoned. Gives the task back if it is over.
#[cold]
pub(crate) fn start(engine: &Engine, task: TaskRef, errand: Errand) -> Option<TaskRef> {
    let (Errand::Send(address) | Errand::Receive(address)) = errand else {
        if !task.links.is_poisoned() {
            // SAFETY: the task has its turn, and `Origin::copy` made its operands.
            let outcome = unsafe { copy(&task.work.lock().operands.0) };
            outcome.unwrap_or_else(|error| engine.fail(&task, &Poison::new(task.sequence, error)));
        }
        return Some(task);
    };
    let ranks = engine.ranks.as_ref().expect("only ranks have messages");
    let engine = ranks.engine.upgrade().expect("it has a task");
    let (priority, is_send) = (task.spec.priority, matches!(errand, Errand::Send(_)));
    let cargo =
        Box::new(Message { engine, task, from: (!is_send).then_some(address.peer), bytes: 0 });
    match is_send {
        true => ranks.job.send(address, priority, cargo),
        false => ranks.job.receive(address, priority, cargo),
    }
    None
}

struct Message {
    engine: Arc<Engine>,
    task: TaskRef,
    /// The sender, if this is the receiving end.
    from: Option<usize>,
    bytes: u64,
}

impl Message {
    fn ranks(&self) -> &Ranks {
        self.engine.ranks.as_ref().expect("only ranks have messages")
    }
}

// SAFETY: the task has its turn with its operand, and keeps its data, until it is finished.
unsafe impl Cargo for Message {
    fn region(&mut self) -> std::result::Result<Region, Failure> {
        if let Some(poison) = self.task.links.poison() {
            // A send makes it the receiver's to report. A receive's goes to nobody.
            let error = if self.from.is_none() { poison.report() } else { poison.peek() };
            return Err(self.ranks().failure_of(error));
        }
        let region = self.task.work.lock().operands.0.first().map_or(Ok(Region::EMPTY), region_of);
        let region =
            region.map_err(|error| Failure::OnRank(self.ranks().job.rank, error.to_string()))?;
        self.bytes = region.bytes() as u64;
        Ok(region)
    }

    fn finish(self: Box<Self>, outcome: std::result::Result<Instant, Failure>) {
        let ranks = self.ranks();
        match (outcome, self.from) {
            (Err(failure), _) => {
                self.engine.fail(&self.task, &ranks.poison_of(failure, self.task.sequence));
            }
            (Ok(started), Some(from)) => {
                ranks.messages_received.fetch_add(1, Relaxed);
                ranks.bytes_received.fetch_add(self.bytes, Relaxed);
                self.engine.tracer.message(from, self.bytes, started);
            }
            (Ok(_), None) => {}
        }
        // As on a worker, nothing that the wave comes to may wait or run a task here.
        if let Err(panic) = guarded(|| self.engine.wave(None).advance(self.task, Next::Finish)) {
            std::panic::resume_unwind(panic.0);
        }
    }
}

/// Allocates the host's copy if there is none. The rectangle is not empty.
fn region_of(Operand { data, rect, .. }: &Operand) -> Result<Region> {
    let quadriga_opencl::Region { offset, column_bytes, columns, stride } =
        data.layout.region(*rect);
    Ok(Region { start: data.host()?.as_ptr().wrapping_add(offset), column_bytes, columns, stride })
}

/// # Safety
/// The first operand may be read and the second written. They are alike, but of different data.
unsafe fn copy(operands: &[Operand]) -> Result<()> {
    let (from, to) = (region_of(&operands[0])?, region_of(&operands[1])?);
    for (source, target) in from.starts().zip(to.starts()) {
        // SAFETY: the caller's promise.
        unsafe { target.copy_from_nonoverlapping(source, from.column_bytes) };
    }
    Ok(())
}

struct Copying;

impl Body for Copying {
    unsafe fn run_on_cpu(&self, _: usize, views: HostViews<'_>) -> std::result::Result<(), String> {
        // SAFETY: the caller's promise; `Origin::copy` made the operands.
        unsafe { copy(views.0.as_slice()) }.map_err(|error| error.to_string())
    }

    fn issue(&self, _: usize, _: &mut Queue, _: DeviceViews<'_>) -> quadriga_opencl::Result<()> {
        unreachable!("no device is a candidate")
    }

    fn release(&mut self) {}
}
