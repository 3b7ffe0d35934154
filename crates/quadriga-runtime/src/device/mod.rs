//! An OpenCL device as a worker.
//!
//! One thread per device owns its queues and its memory, and the rest of the runtime only sends it
//! messages. It issues every task that it can, flushes once, and then watches for results.

mod exit;
mod flight;
mod issuer;
mod memory;
mod slab;
mod spans;
mod timeline;
mod transfer;

use std::path::Path;
use std::sync::atomic::AtomicU64;
use std::sync::{Arc, OnceLock};

use crossbeam_channel::{Receiver, Sender};
use quadriga_opencl::{DeviceInfo, warn};

use self::issuer::Issuer;
pub(crate) use self::timeline::{COMPUTE_LANES, LANES};
use crate::api::statistics::Tally;
use crate::data::{Data, DataId};
use crate::engine::Engine;
use crate::error::{Error, Poison};
use crate::grid::Rect;
use crate::model::{Speed, TransferRate};
use crate::placement::Backlog;
use crate::task::{Next, Operand, TaskRef, mark_as_worker};
use crate::watchdog::Current;

pub(crate) enum Message {
    Run(TaskRef),
    /// End a skipped task, whose callbacks need a worker's thread.
    Finish(TaskRef),
    /// Send to the host whatever it lacks of this rectangle.
    WriteBack(Arc<Data>, Rect),
    /// The values of this rectangle were discarded.
    Vacate(DataId, Rect),
    /// The handle is gone.
    Forget(DataId),
    /// The process is exiting: leave the driver alone from now on, and answer.
    Halt(Sender<()>),
    Stop,
}

#[derive(Clone)]
pub(crate) struct Mailbox {
    pub index: usize,
    sender: Sender<Message>,
}

impl Mailbox {
    pub fn forget(&self, data: DataId) {
        self.send(Message::Forget(data));
    }

    pub fn vacate(&self, data: DataId, rect: Rect) {
        self.send(Message::Vacate(data, rect));
    }

    fn send(&self, message: Message) {
        // The thread outlives every task. What is sent later concerns memory that is already free.
        let _ = self.sender.send(message);
    }
}

/// What every thread may know of a device.
pub(crate) struct Device {
    device: quadriga_opencl::Device,
    mailbox: Mailbox,
    failure: OnceLock<Arc<Poison>>,
    /// The most that its slabs may take, in bytes.
    pub memory: u64,
    pub speed: Speed,
    pub transfer_rate: TransferRate,
    /// The task that is being issued, and the oldest in flight.
    pub issuing: Current,
    pub oldest: Current,
    pub backlog: Backlog,
    pub tally: Tally,
    pub evictions: AtomicU64,
    pub bytes_moved: AtomicU64,
}

impl Device {
    /// The shared part, and the inbox that the device's thread takes to `work`.
    pub fn new(
        index: usize,
        device: quadriga_opencl::Device,
        memory: u64,
    ) -> (Device, Receiver<Message>) {
        let (sender, inbox) = crossbeam_channel::unbounded();
        let device = Device {
            speed: Speed::of(device.info()),
            device,
            mailbox: Mailbox { index, sender },
            failure: OnceLock::new(),
            memory,
            transfer_rate: TransferRate::default(),
            issuing: Current::default(),
            oldest: Current::default(),
            backlog: Backlog::default(),
            tally: Tally::default(),
            evictions: AtomicU64::new(0),
            bytes_moved: AtomicU64::new(0),
        };
        (device, inbox)
    }

    pub fn info(&self) -> &DeviceInfo {
        self.device.info()
    }

    pub fn index(&self) -> usize {
        self.mailbox.index
    }

    /// The name, told apart from another device's of the same model.
    pub fn label(&self) -> String {
        match self.index() {
            0 => self.info().name.clone(),
            index => format!("{} [{index}]", self.info().name),
        }
    }

    /// Set for good once the device has stopped working.
    pub fn failure(&self) -> Option<&Arc<Poison>> {
        self.failure.get()
    }

    pub fn run(&self, task: TaskRef) {
        self.mailbox.send(Message::Run(task));
    }

    pub fn finish(&self, task: TaskRef) {
        self.mailbox.send(Message::Finish(task));
    }

    pub fn write_back(&self, operand: &Operand) {
        self.mailbox.send(Message::WriteBack(operand.data.clone(), operand.rect));
    }

    /// Ends the thread, which has no tasks left.
    pub fn stop(&self) {
        self.mailbox.send(Message::Stop);
    }

    /// Takes the device out of service. `in_flight` is in submission order.
    fn fail(&self, in_flight: &[TaskRef], cause: &quadriga_opencl::Error) -> &Arc<Poison> {
        let error = Error::DeviceFailed {
            device: self.info().name.clone(),
            tasks: in_flight.iter().map(|task| task.describe()).collect(),
            cause: cause.to_string(),
        };
        warn(format_args!("{error}; later tasks run on the other workers"));
        let sequence = in_flight.first().map_or(u64::MAX, |task| task.sequence);
        self.failure.get_or_init(|| Poison::new(sequence, error))
    }
}

/// The life of one device's thread.
pub(crate) fn work(engine: &Engine, index: usize, inbox: &Receiver<Message>, cache: Option<&Path>) {
    mark_as_worker();
    let device = &engine.devices[index];
    // A context takes a tenth of a second to open, which a run that stays on the cores never pays.
    let first = loop {
        match inbox.recv() {
            Ok(Message::Run(task)) => break task,
            Ok(Message::Finish(task)) => engine.wave(None).advance(task, Next::Finish),
            _ => return,
        }
    };
    let _registration = exit::halt_at_exit(&device.mailbox);
    match Issuer::open(engine, index, cache) {
        Ok(issuer) => {
            device.run(first);
            if issuer.serve(inbox).is_ok() {
                return;
            }
        }
        Err(error) => {
            device.fail(&[], &error);
            device.run(first);
        }
    }
    // Tasks that were placed before the failure was known are placed again.
    for message in inbox {
        match message {
            Message::Run(task) => {
                device.backlog.remove(&task);
                engine.wave(None).give_back(task);
            }
            Message::Finish(task) => engine.wave(None).advance(task, Next::Finish),
            Message::Stop => return,
            Message::Halt(_)
            | Message::WriteBack(..)
            | Message::Vacate(..)
            | Message::Forget(_) => {}
        }
    }
}
