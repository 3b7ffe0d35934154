//! The loop of a device's thread: issue what is ready, flush, retire what has ended.

use std::collections::BinaryHeap;
use std::ops::ControlFlow;
use std::path::Path;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};
use std::{mem, thread};

use crossbeam_channel::Receiver;
use quadriga_core::Bytes;
use quadriga_opencl::{Buffer, Context, Result, warn};
use smallvec::SmallVec;

use super::flight::{Flight, Flights, predicted};
use super::memory::{Binding, Memory};
use super::timeline::{Clock, Lane};
use super::transfer::{HELD, Transfers};
use super::{Device, Message};
use crate::data::Layout;
use crate::data::coherence::Replica;
use crate::engine::{Claim, Engine};
use crate::model::{Variant, pick_variant, rotate_variant, rule_out};
use crate::placement;
use crate::task::{
    Body, DeviceViews, Mode, Next, Operands, Place, Ranked, Task, TaskRef, Work, guarded,
};
use crate::verify::Subject;

/// A batch is flushed when nothing more is ready, or when it holds this much, since a driver may
/// start nothing before the flush and the host learns of ends only batch by batch.
const BATCH_TIME: Duration = Duration::from_millis(1);
const BATCH_TASKS: u32 = 256;
/// A task this long gets a marker on each side, so that nobody waits for it without need.
const LONG_TASK: Duration = Duration::from_micros(100);
/// How long the thread polls without a pause after the last news. Later pauses are a small share
/// of the time waited so far.
const EAGER_POLLING: Duration = Duration::from_micros(300);
const LONGEST_PAUSE: Duration = Duration::from_millis(2);

/// The device failed, and its tasks and data have been dealt with.
pub(super) struct Fault;

pub(super) struct Issuer<'a> {
    engine: &'a Engine,
    index: usize,
    device: &'a Device,
    context: Context,
    ready: BinaryHeap<Ranked>,
    flights: Flights,
    io: Transfers<'a>,
    memory: Memory<'a>,
    /// What empty operands point at.
    nothing: Buffer,
    /// The tasks issued since the last flush, and their predicted time.
    batch: (u32, Duration),
    has_warned_of_memory: bool,
}

impl<'a> Issuer<'a> {
    pub fn open(engine: &'a Engine, index: usize, cache: Option<&Path>) -> Result<Self> {
        let device = &engine.devices[index];
        let context = Context::new(&device.device, cache)?;
        Ok(Issuer {
            engine,
            index,
            device,
            ready: BinaryHeap::new(),
            flights: Flights::new(),
            io: Transfers::new(device, &engine.tracer, &context)?,
            memory: Memory::new(device, &engine.tracer, context.clone()),
            nothing: context.buffer(1)?,
            context,
            batch: Default::default(),
            has_warned_of_memory: false,
        })
    }

    /// Works until told to stop.
    pub fn serve(mut self, inbox: &Receiver<Message>) -> std::result::Result<(), Fault> {
        self.run(inbox).map_err(|error| {
            self.abandon(&error);
            Fault
        })
    }

    fn run(&mut self, inbox: &Receiver<Message>) -> Result<()> {
        let mut last_news = Instant::now();
        let mut received = None;
        loop {
            let mut has_news = false;
            for message in received.take().into_iter().chain(inbox.try_iter()) {
                has_news = true;
                if self.handle(message)?.is_break() {
                    return Ok(());
                }
            }
            let batch_has_room = self.batch.0 < BATCH_TASKS && self.batch.1 < BATCH_TIME;
            if batch_has_room
                && self.flights.has_room()
                && let Some(Ranked(task)) = self.ready.pop()
            {
                self.device.issuing.set(Some(&task));
                self.start(task)?;
                self.device.issuing.set(None);
                continue;
            }
            has_news |= mem::take(&mut self.batch).0 > 0;
            self.io.timeline.flush()?;
            if self.retire()? || has_news {
                last_news = Instant::now();
            } else if self.ready.is_empty() || !self.flights.has_room() {
                received = self.pause(inbox, last_news.elapsed());
            }
        }
    }

    fn pause(&mut self, inbox: &Receiver<Message>, quiet_for: Duration) -> Option<Message> {
        if quiet_for < EAGER_POLLING || self.engine.watchdog.is_awaited() {
            thread::yield_now();
            None
        } else if self.flights.is_empty() && self.io.timeline.is_idle() {
            self.memory.trim();
            inbox.recv().ok()
        } else {
            inbox.recv_timeout((quiet_for / 32).min(LONGEST_PAUSE)).ok()
        }
    }

    fn handle(&mut self, message: Message) -> Result<ControlFlow<()>> {
        match message {
            Message::Run(task) => self.ready.push(Ranked(task)),
            Message::Finish(task) => self.engine.wave(None).advance(task, Next::Finish),
            Message::WriteBack(data, rect) => {
                let parts = data.residency().coherence.start_write_back(rect, self.index);
                self.io.write_back(&mut self.memory.slabs, &data, &parts)?;
            }
            Message::Vacate(data, rect) => self.memory.vacate(data, rect, &mut self.io)?,
            Message::Forget(data) => self.memory.forget(data),
            Message::Halt(answer) => {
                // Nobody is left to hear of an error.
                let _ = self.io.timeline.drain();
                drop(answer);
                loop {
                    thread::park();
                }
            }
            Message::Stop => {
                // Only write-backs that nobody waits for can be left.
                let _ = self.io.timeline.drain();
                return Ok(ControlFlow::Break(()));
            }
        }
        Ok(ControlFlow::Continue(()))
    }

    /// Issues a task, or parks it, or gives it back. An error is a fault of the device.
    fn start(&mut self, task: TaskRef) -> Result<()> {
        if task.links.is_poisoned() {
            self.give_back(task);
            return Ok(());
        }
        task.prefetch_heir();
        let pick = if self.engine.verifying().is_some() { rotate_variant } else { pick_variant };
        let variant = pick(&task, Place::Device(self.index));
        let mut work = task.work.lock();
        match self.engine.claim(&task, &work.operands.0, Place::Device(self.index)) {
            Claim::Granted => match self.prepare(&work.operands, variant) {
                Ok(Some(plan)) => {
                    self.issue(&task, &work, &plan)?;
                    // While the device works, and not between its end and the waiter.
                    let _ = guarded(|| work.body.release());
                    drop(work);
                    self.engine.wave(None).issued(&task, self.index, &mut self.ready);
                    return if variant.is_trial { self.settle() } else { Ok(()) };
                }
                Ok(None) => {
                    let needed = work.operands.footprint();
                    drop(work);
                    self.turn_away(&task, needed);
                }
                Err(fault) => {
                    self.ready.push(Ranked(task.clone()));
                    return Err(fault);
                }
            },
            Claim::Parked => return Ok(()),
            Claim::Lost(poison) => {
                drop(work);
                self.engine.fail(&task, &poison);
            }
        }
        self.give_back(task.clone());
        Ok(())
    }

    /// Lets everything end, so that a trial of one implementation is timed alone.
    fn settle(&mut self) -> Result<()> {
        self.io.timeline.drain()?;
        self.retire().map(drop)
    }

    /// Issues the transfers that the operands need, and readies a lane to run after them. `None` if
    /// the device has no room.
    fn prepare(&mut self, operands: &Operands, variant: Variant) -> Result<Option<Plan>> {
        let Some(binding) = self.memory.bind(operands, &mut self.io)? else { return Ok(None) };
        let mut start = Clock::default();
        for (operand, &id) in operands.0.iter().zip(&binding) {
            let Some(id) = id else { continue };
            if operand.mode.reads() {
                self.io.fill(&mut self.memory.slabs, id, &operand.data, operand.rect)?;
            }
            let slab = self.memory.slabs.get_mut(&id).expect(HELD);
            start.merge(&slab.ready_at(operand.rect, operand.mode.writes()));
        }
        if variant.is_trial || self.engine.verifying().is_some() {
            self.settle()?;
        }
        let lane = self.flights.choose_lane(&self.io.timeline, &start);
        self.io.timeline.after(lane, &start)?;
        Ok(Some(Plan { binding, lane, start, variant }))
    }

    fn issue(&mut self, task: &TaskRef, work: &Work<dyn Body>, plan: &Plan) -> Result<()> {
        let Plan { ref binding, lane, start, variant } = *plan;
        let is_undisturbed = self.io.timeline.waits_only_for(lane, &start);
        let is_long = predicted(task) >= LONG_TASK;

        let marked_before = if is_long { self.io.timeline.stream(lane).mark() } else { Ok(()) };
        let (started, builds) = (Instant::now(), self.context.builds());
        let is_verified = self.engine.verifying().is_some();
        let (outcome, drained) = self.run_body(task, work, plan);

        self.record(&work.operands, binding, lane);

        if let Some(model) = &task.model
            && model.warm.load(Relaxed) >> self.index & 1 == 0
        {
            model.warm.fetch_or(1 << self.index, Relaxed);
        }
        let has_built = self.context.builds() != builds;
        let stream = self.io.timeline.stream(lane);
        let is_undisturbed = is_undisturbed && !is_verified && !has_built && outcome.is_ok();
        let not_before = if has_built { Instant::now() } else { started };
        let number = stream.issued();
        let flight =
            Flight { task: task.clone(), number, is_undisturbed, variant, start, not_before };
        self.flights.push(lane, flight, self.device);
        self.batch = (self.batch.0 + 1, self.batch.1 + predicted(task));

        // Only now that the task is in flight may a fault be reported: it must not run again.
        marked_before.and(drained)?;
        if is_long || self.engine.tracer.recorder().is_some() {
            stream.mark()?;
        }
        if let Err(BodyFailure { cause, is_from_driver }) = outcome {
            if is_from_driver {
                // A refused launch and a dead device look alike until the queues are asked.
                self.io.timeline.drain()?;
            }
            rule_out(task, Place::Device(self.index), variant);
            let cause = format!("{cause} (on {})", self.device.info().name);
            self.engine.fail(task, &task.failure(cause));
        }
        Ok(())
    }

    /// Gives the body's outcome, and any fault that verifying it has brought to light.
    fn run_body(
        &mut self,
        task: &Task,
        work: &Work<dyn Body>,
        plan: &Plan,
    ) -> (std::result::Result<(), BodyFailure>, Result<()>) {
        let operands = work.operands.0.iter();
        let slabs: SmallVec<[(&Buffer, Layout); 4]> = (operands.clone().zip(&plan.binding))
            .map(|(operand, id)| match id.map(|id| &self.memory.slabs[&id]) {
                Some(slab) => (&slab.buffer, slab.layout),
                None => (&self.nothing, Layout { whole: operand.rect, ..operand.data.layout }),
            })
            .collect();
        let views = DeviceViews { operands, slabs: slabs.iter() };
        let subject = Subject { task, work, variant: plan.variant.index, slabs: &slabs };
        let verifier = self.engine.verifying();
        let inquiry = verifier.and_then(|verifier| verifier.begin(&subject, &self.context));
        let queue = self.io.timeline.stream(plan.lane).queue();
        let outcome = match guarded(|| work.body.issue(plan.variant.index, queue, views)) {
            Ok(outcome) => outcome.map_err(|error| BodyFailure {
                cause: error.to_string(),
                is_from_driver: error.is_from_driver(),
            }),
            Err(panic) => Err(BodyFailure { cause: panic.describe(), is_from_driver: false }),
        };
        let mut drained = Ok(());
        if let Some((verifier, inquiry)) = verifier.zip(inquiry) {
            drained = self.io.timeline.drain();
            match outcome.is_ok() && drained.is_ok() {
                true => verifier.conclude(&subject, inquiry),
                false => verifier.pass_over(task, "it failed on the device"),
            }
        }
        (outcome, drained)
    }

    /// Enters what the lane's latest commands read and write in the device's and the handles' books.
    fn record(&mut self, operands: &Operands, binding: &Binding, lane: Lane) {
        for (operand, &id) in operands.0.iter().zip(binding) {
            let Some(id) = id else { continue };
            let slab = self.memory.slabs.get_mut(&id).expect(HELD);
            slab.record(operand.rect, operand.mode.writes(), &self.io.timeline, lane);
            match operand.mode {
                Mode::Read | Mode::Discard | Mode::Salvage | Mode::Wait => {}
                Mode::Scratch => self.memory.forget(operand.data.id),
                Mode::Write | Mode::ReadWrite | Mode::Commute => {
                    let owner = Replica { device: self.index, slab: id };
                    operand.data.residency().coherence.write_on_device(operand.rect, owner);
                }
            }
        }
    }

    /// Leaves a task to other workers, or fails it if there are none.
    fn turn_away(&mut self, task: &TaskRef, needed: u64) {
        task.barred.fetch_or(1 << self.index, Relaxed);
        let problem = format!(
            "{} could not allocate {}, although that is within its cap of {}: its driver has too \
             little memory, or the host has too little for what would be evicted; free some, \
             or lower QUADRIGA_DEVICE_MEMORY",
            self.device.info().name,
            Bytes(needed),
            Bytes(self.device.memory)
        );
        if placement::choose(self.engine, task, None).is_none() {
            self.engine.fail(task, &task.failure(problem));
        } else if !mem::replace(&mut self.has_warned_of_memory, true) {
            warn(format_args!("{problem}; tasks that it has no room for run on other workers"));
        }
    }

    fn give_back(&self, task: TaskRef) {
        self.device.backlog.remove(&task);
        self.engine.wave(None).give_back(task);
    }

    /// Says whether anything ended.
    fn retire(&mut self) -> Result<bool> {
        self.io.timeline.poll()?;
        self.io.land();
        let ended =
            self.flights.take_ended(&mut self.io.timeline, self.device, &self.engine.tracer);
        let has_news = !ended.is_empty() || !self.io.woken.is_empty();
        self.let_go(ended);
        Ok(has_news)
    }

    fn let_go(&mut self, ended: Vec<TaskRef>) {
        for task in ended {
            self.device.backlog.remove(&task);
            self.engine.wave(None).retire(task);
        }
        self.engine.wave(None).resume(mem::take(&mut self.io.woken));
    }

    /// Poisons what was in flight, since any of it may be the cause or the victim, and returns the
    /// tasks that never started.
    fn abandon(&mut self, error: &quadriga_opencl::Error) {
        let in_flight = self.flights.take_all();
        let poison = self.device.fail(&in_flight, error);
        in_flight.iter().for_each(|task| self.engine.fail(task, poison));
        self.io.abandon(&self.memory.slabs, poison);
        self.let_go(in_flight);
        for Ranked(task) in mem::take(&mut self.ready) {
            self.give_back(task);
        }
    }
}

/// Where and how a task whose operands are on their way will run.
struct Plan {
    binding: Binding,
    lane: Lane,
    start: Clock,
    variant: Variant,
}

struct BodyFailure {
    cause: String,
    is_from_driver: bool,
}
