use std::fmt;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::Duration;

use quadriga_opencl::DeviceKind;

use crate::engine::Engine;
use crate::task::Task;

/// What a runtime has done since it started. Each rank counts its own.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Statistics {
    /// Each core, then each device.
    pub workers: Vec<WorkerStatistics>,
    /// Between the host and the devices, in both directions.
    pub bytes_moved: u64,
    /// The flops that the submitted tasks declared. Those of the workers add up to it in the end,
    /// unless tasks were skipped.
    pub submitted_flops: f64,
    /// The messages that have brought this rank values or the end of a task.
    pub messages_received: u64,
    /// The bytes of values in them.
    pub bytes_received: u64,
}

/// What one core or device has done.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct WorkerStatistics {
    /// `cpu 0`, `cpu 1` and so on, or the device's name.
    pub name: String,
    /// What it is.
    pub kind: WorkerKind,
    /// How many tasks it has run. The first core also counts the small array operations that the
    /// program's own threads ran.
    pub tasks: u64,
    /// The flops that those tasks declared.
    pub flops: f64,
    /// For a core, the time inside tasks. For a device, the time with tasks in flight.
    pub busy: Duration,
    /// How often it gave up data to stay within its memory.
    pub evictions: u64,
}

/// What a worker is. It is shown as `cpu`, `gpu`, `opencl-cpu`, `accelerator` or `opencl-other`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum WorkerKind {
    /// A thread on the host's cores.
    Core,
    /// An OpenCL device.
    Device(DeviceKind),
}

impl fmt::Display for WorkerKind {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.pad(match self {
            WorkerKind::Core => "cpu",
            WorkerKind::Device(DeviceKind::Gpu) => "gpu",
            WorkerKind::Device(DeviceKind::Cpu) => "opencl-cpu",
            WorkerKind::Device(DeviceKind::Accelerator) => "accelerator",
            WorkerKind::Device(_) => "opencl-other",
        })
    }
}

impl WorkerKind {
    /// The kind that is shown as `name`.
    pub(super) fn named(name: &str) -> WorkerKind {
        let devices =
            [DeviceKind::Gpu, DeviceKind::Cpu, DeviceKind::Accelerator, DeviceKind::Other];
        let mut kinds = devices.into_iter().map(WorkerKind::Device);
        kinds.find(|kind| kind.to_string() == name).unwrap_or(WorkerKind::Core)
    }
}

impl Statistics {
    pub(super) fn of(engine: &Engine) -> Statistics {
        let cores = (engine.cores.workers.iter().enumerate())
            .map(|(index, core)| core.tally.read(format!("cpu {index}"), WorkerKind::Core, 0));
        let devices = engine.devices.iter().map(|device| {
            let (info, evictions) = (device.info(), device.evictions.load(Relaxed));
            device.tally.read(info.name.clone(), WorkerKind::Device(info.kind), evictions)
        });
        let ranks = engine.ranks.as_ref();
        Statistics {
            workers: cores.chain(devices).collect(),
            bytes_moved: engine.devices.iter().map(|d| d.bytes_moved.load(Relaxed)).sum(),
            submitted_flops: engine.submitted_flops(),
            messages_received: ranks.map_or(0, |ranks| ranks.messages_received.load(Relaxed)),
            bytes_received: ranks.map_or(0, |ranks| ranks.bytes_received.load(Relaxed)),
        }
    }
}

/// One worker's running totals. Only that worker writes them, so no update needs a locked
/// instruction.
#[derive(Default)]
pub(crate) struct Tally {
    tasks: AtomicU64,
    flops: AtomicU64,
    busy_nanoseconds: AtomicU64,
    /// The tasks and flops of the program's own threads, which any of them adds to.
    of_callers: [AtomicU64; 2],
}

impl Tally {
    pub fn add_task(&self, task: &Task) {
        add(&self.tasks, 1);
        add(&self.flops, task.spec.cost.flops as u64);
    }

    pub fn add_callers_task(&self, task: &Task) {
        self.of_callers[0].fetch_add(1, Relaxed);
        self.of_callers[1].fetch_add(task.spec.cost.flops as u64, Relaxed);
    }

    pub fn add_busy(&self, time: Duration) {
        add(&self.busy_nanoseconds, time.as_nanos() as u64);
    }

    fn read(&self, name: String, kind: WorkerKind, evictions: u64) -> WorkerStatistics {
        WorkerStatistics {
            name,
            kind,
            tasks: self.tasks.load(Relaxed) + self.of_callers[0].load(Relaxed),
            flops: self.flops.load(Relaxed) as f64 + self.of_callers[1].load(Relaxed) as f64,
            busy: Duration::from_nanos(self.busy_nanoseconds.load(Relaxed)),
            evictions,
        }
    }
}

fn add(total: &AtomicU64, amount: u64) {
    total.store(total.load(Relaxed).saturating_add(amount), Relaxed);
}
