//! Chooses a task's class of worker: the one predicted to finish it first.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use crossbeam_utils::CachePadded;
use quadriga_core::Bytes;

use crate::data::coherence::Travel;
use crate::device::Device;
use crate::engine::Engine;
use crate::error::{Error, Result};
use crate::model::{Speed, predict};
use crate::task::{Candidates, Mode, Operands, Place, Task, members};

/// Through pinned staging, in bytes per second.
const TRANSFER_RATE: f64 = 1.5e10;
const TRANSFER_LATENCY: f64 = 2e-5;

/// The predicted time of the tasks that a class of workers was given and has not finished.
#[derive(Default)]
pub(crate) struct Backlog(CachePadded<AtomicU64>);

impl Backlog {
    pub fn add(&self, task: &Task, seconds: f64) {
        // The cap keeps the sum from wrapping whatever cost a task claims.
        let nanoseconds = (seconds.min(1e4) * 1e9) as u64;
        task.predicted.store(nanoseconds, Relaxed);
        self.0.fetch_add(nanoseconds, Relaxed);
    }

    pub fn remove(&self, task: &Task) {
        if task.predicted.load(Relaxed) != 0 {
            self.0.fetch_sub(task.predicted.swap(0, Relaxed), Relaxed);
        }
    }

    fn seconds(&self) -> f64 {
        self.0.load(Relaxed) as f64 * 1e-9
    }
}

/// What a task asks of a worker.
pub(crate) struct Demands<'a> {
    pub name: &'a str,
    pub has_cpu_body: bool,
    pub has_opencl_body: bool,
    pub needs_f64: bool,
    pub operands: &'a Operands,
}

/// Why a device cannot run a task.
enum Unfit {
    Failed(String),
    NoF64,
    Memory(u64),
    Buffer(u64),
}

impl Demands<'_> {
    /// The workers that meet the demands, or why there is none.
    pub fn candidates(&self, engine: &Engine) -> Result<Candidates> {
        let cores = self.has_cpu_body && engine.cores.count() > 0;
        let considered = if self.has_opencl_body { &engine.devices[..] } else { &[] };
        let fit = considered.iter().enumerate().filter(|(_, device)| self.unfit(device).is_none());
        match fit.fold(0, |bits, (index, _)| bits | 1 << index) {
            0 if !cores => Err(self.refusal(considered)),
            devices => Ok(Candidates::Workers { cores, devices }),
        }
    }

    fn unfit(&self, device: &Device) -> Option<Unfit> {
        if let Some(failure) = device.failure() {
            return Some(Unfit::Failed(failure.report().to_string()));
        }
        if self.needs_f64 && !device.info().has_f64 {
            return Some(Unfit::NoF64);
        }
        if self.operands.bytes() > device.memory {
            let needed = self.operands.footprint();
            if needed > device.memory {
                return Some(Unfit::Memory(needed));
            }
        }
        let mut sizes = self.operands.0.iter().map(|operand| operand.bytes());
        sizes.find(|&bytes| bytes > device.info().max_buffer).map(Unfit::Buffer)
    }

    #[cold]
    fn refusal(&self, considered: &[Device]) -> Error {
        let task = self.name.to_owned();
        let mut reasons = vec![match self.has_cpu_body {
            true => "the cores are not among the devices in use".to_owned(),
            false => "it has no CPU implementation".to_owned(),
        }];
        if !self.has_opencl_body {
            reasons.push("it has no OpenCL implementation".into());
        } else if considered.is_empty() {
            reasons.push("no OpenCL device is in use".into());
        }
        for device in considered {
            let name = &device.info().name;
            reasons.extend(match self.unfit(device) {
                Some(Unfit::Memory(needed)) => {
                    let (device, limit) = (name.clone(), device.memory);
                    return Error::DoesNotFit { task, device, needed, limit };
                }
                Some(Unfit::Buffer(bytes)) => Some(format!(
                    "it has an operand of {}, and a buffer on {name} holds at most {}",
                    Bytes(bytes),
                    Bytes(device.info().max_buffer)
                )),
                Some(Unfit::NoF64) => Some(format!("it needs f64, which {name} lacks")),
                Some(Unfit::Failed(failure)) => Some(failure),
                None => None,
            });
        }
        Error::NoWorker { task, reason: reasons.join("; ") }
    }
}

/// The candidate that would finish `task` first, and the seconds that it would be busy with it.
/// `None` if every candidate has failed. `follows` is the device on which unfinished predecessors
/// are issued.
pub(crate) fn choose(engine: &Engine, task: &Task, follows: Option<usize>) -> Option<(Place, f64)> {
    let Candidates::Workers { cores, devices } = task.spec.candidates else {
        return Some((Place::Host, 0.0));
    };
    if engine.devices.is_empty() {
        return Some((Place::Host, 0.0));
    }
    let devices = devices & !task.barred.load(Relaxed);
    let working = members(devices).filter(|&index| engine.devices[index].failure().is_none());
    let mut places = cores.then_some(Place::Host).into_iter().chain(working.map(Place::Device));
    let run_time = |place: Place| {
        predict(task, place, place.device().map_or(&Speed::CORE, |i| &engine.devices[i].speed))
    };
    let first = places.next()?;
    let Some(second) = places.next() else { return Some((first, run_time(first))) };

    let operands = &task.work.lock().operands;
    let inputs_exist = follows.map_or(0.0, |index| engine.devices[index].backlog.seconds());
    let finishes = [first, second].into_iter().chain(places).map(|place| {
        let worker_free = match place {
            Place::Host => engine.cores.backlog.seconds() / engine.cores.count() as f64,
            Place::Device(index) => engine.devices[index].backlog.seconds(),
        };
        let inputs_arrived = inputs_exist + transfer_time(operands, place);
        let run_time = run_time(place);
        (worker_free.max(inputs_arrived) + run_time, place, run_time)
    });
    finishes.min_by(|a, b| a.0.total_cmp(&b.0)).map(|(_, place, run_time)| (place, run_time))
}

fn transfer_time(operands: &Operands, place: Place) -> f64 {
    let read = operands.0.iter().filter(|o| matches!(o.mode, Mode::Read | Mode::ReadWrite));
    let seconds = read.map(|operand| {
        let travel = match (operand.data.is_host_only(), place) {
            (true, Place::Host) => Travel::default(),
            (true, Place::Device(_)) => Travel { to_host: 0, to_device: operand.rect.area() },
            (false, _) => operand.data.residency().coherence.travel(operand.rect, place.device()),
        };
        let leg = |elements: usize| match elements.saturating_mul(operand.data.layout.element_bytes)
        {
            0 => 0.0,
            bytes => TRANSFER_LATENCY + bytes as f64 / TRANSFER_RATE,
        };
        // What is taken off a device to be updated is most likely wanted there again.
        let legs_to_host = if operand.mode.writes() { 2.0 } else { 1.0 };
        legs_to_host * leg(travel.to_host) + leg(travel.to_device)
    });
    seconds.sum()
}
