//! Finds the classes of worker that can run a task, and puts what each would make of it to the
//! scheduler.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::Duration;

use crossbeam_utils::CachePadded;
use quadriga_core::Bytes;

use smallvec::SmallVec;

use crate::api::scheduler::{Offer, WorkerClass};
use crate::data::coherence::Travel;
use crate::device::Device;
use crate::engine::Engine;
use crate::error::{Error, Result};
use crate::model::{Speed, predict};
use crate::task::{Candidates, Mode, Operands, Place, Task, guarded, members};

/// About what opening a device and building a kernel take, in seconds.
const COLD_START: f64 = 1.0;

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

    pub fn seconds(&self) -> f64 {
        self.0.load(Relaxed) as f64 * 1e-9
    }
}

/// What a task asks of a worker.
pub(crate) struct Demands<'a> {
    pub name: &'a str,
    pub has_cpu_body: bool,
    pub has_opencl_body: bool,
    pub class: Option<WorkerClass>,
    pub needs_f64: bool,
    pub operands: &'a Operands,
}

/// Why a device cannot run a task.
enum Unfit {
    Failed(String),
    Excluded,
    HostValue,
    NoF64,
    Memory(u64),
    Buffer(u64),
}

impl Demands<'_> {
    /// The workers that meet the demands, or why there is none.
    #[inline]
    pub fn candidates(&self, engine: &Engine) -> Result<Candidates> {
        let is_allowed = matches!(self.class, None | Some(WorkerClass::Cores));
        let cores = self.has_cpu_body && is_allowed && engine.cores.count() > 0;
        let considered = if self.has_opencl_body { &engine.devices[..] } else { &[] };
        let fit = considered.iter().enumerate().filter(|(_, device)| self.unfit(device).is_none());
        match fit.fold(0, |bits, (index, _)| bits | 1 << index) {
            0 if !cores => Err(self.refusal(considered)),
            devices => Ok(Candidates::Workers { cores, devices }),
        }
    }

    fn unfit(&self, device: &Device) -> Option<Unfit> {
        if !matches!(self.class, None | Some(WorkerClass::Devices))
            && self.class != Some(WorkerClass::Device(device.index()))
        {
            return Some(Unfit::Excluded);
        }
        if self.operands.0.iter().any(|operand| !operand.data.kind.can_leave_host) {
            return Some(Unfit::HostValue);
        }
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
        let mut reasons =
            Vec::from_iter(self.class.map(|class| format!("it is restricted to {class:?}")));
        if !self.has_cpu_body {
            reasons.push("it has no CPU implementation".into());
        } else if matches!(self.class, None | Some(WorkerClass::Cores)) {
            reasons.push("the cores are not among the devices in use".into());
        }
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
                Some(Unfit::HostValue) => {
                    Some(format!("it has an object, which {name} cannot hold"))
                }
                Some(Unfit::Failed(failure)) => Some(failure),
                Some(Unfit::Excluded) | None => None,
            });
        }
        Error::NoWorker { task, reason: reasons.join("; ") }
    }
}

/// The candidate that the scheduler picks for `task`, and the seconds that it would be busy with it.
/// `None` if every candidate has failed, or the scheduler has. `follows` is the device on which unfinished predecessors
/// are issued.
pub(crate) fn choose(engine: &Engine, task: &Task, follows: Option<usize>) -> Option<(Place, f64)> {
    let Candidates::Workers { cores, devices } = task.spec.candidates else {
        return Some((Place::Host, 0.0));
    };
    if engine.devices.is_empty() {
        return Some((Place::Host, 0.0));
    }
    let devices = devices & !task.barred.load(Relaxed);
    let working = || members(devices).filter(|&index| engine.devices[index].failure().is_none());
    // Verifying slows a device down, which must not let its tasks escape to the cores.
    let cores = cores && (engine.verifying().is_none() || working().next().is_none());
    let mut places = cores.then_some(Place::Host).into_iter().chain(working().map(Place::Device));
    let run_time = |place: Place| {
        predict(task, place, place.device().map_or(&Speed::CORE, |i| &engine.devices[i].speed))
    };
    let first = places.next()?;
    let Some(second) = places.next() else { return Some((first, run_time(first))) };

    let places: SmallVec<[Place; 4]> = [first, second].into_iter().chain(places).collect();
    let work = task.work.lock();
    let inputs_exist = follows.map_or(0.0, |index| engine.devices[index].backlog.seconds());
    let duration = |seconds: f64| Duration::from_secs_f64(seconds.min(1e9));
    let offer = |&place: &Place| {
        let (class, free_in) = match place {
            Place::Host => {
                (WorkerClass::Cores, engine.cores.backlog.seconds() / engine.cores.count() as f64)
            }
            Place::Device(i) => (WorkerClass::Device(i), engine.devices[i].backlog.seconds()),
        };
        Offer {
            class,
            free_in: duration(free_in),
            inputs_in: duration(
                inputs_exist
                    + cold_start(engine, task, place)
                    + transfer_time(engine, &work.operands, place),
            ),
            run_time: duration(run_time(place)),
        }
    };
    let offers: SmallVec<[Offer; 4]> = places.iter().map(offer).collect();
    drop(work);
    let problem = match guarded(|| engine.scheduler.place(&task.spec.info(), &offers)) {
        Ok(index) if index < offers.len() => {
            return Some((places[index], offers[index].run_time.as_secs_f64()));
        }
        Ok(index) => format!("took offer {index} of {}", offers.len()),
        Err(panic) => panic.describe(),
    };
    engine.fail(task, &task.failure(format!("the scheduler {problem}")));
    None
}

/// A device that outruns all the cores earns back its start on later tasks. A slower one must do so
/// on this one, or adding it would slow a short run down.
fn cold_start(engine: &Engine, task: &Task, place: Place) -> f64 {
    let Place::Device(index) = place else { return 0.0 };
    let flops = |speed: &Speed| speed.flops(task.spec.cost.needs_f64);
    let is_slow =
        flops(&engine.devices[index].speed) < flops(&Speed::CORE) * engine.cores.count() as f64;
    let is_warm =
        task.model.as_ref().is_some_and(|model| model.warm.load(Relaxed) >> index & 1 == 1);
    if is_slow && !is_warm { COLD_START } else { 0.0 }
}

fn transfer_time(engine: &Engine, operands: &Operands, place: Place) -> f64 {
    let read = operands.0.iter().filter(|o| o.mode.reads() && o.mode != Mode::Scratch);
    let seconds = read.map(|operand| {
        let travel = match (operand.data.is_host_only(), place) {
            (true, Place::Host) => Travel::default(),
            (true, Place::Device(_)) => {
                Travel { to_device: operand.rect.area(), ..Travel::default() }
            }
            (false, _) => operand.data.residency().coherence.travel(operand.rect, place.device()),
        };
        let leg = |device: usize, elements: usize| {
            let bytes = elements.saturating_mul(operand.data.layout.element_bytes);
            engine.devices[device].transfer_rate.seconds(bytes)
        };
        // What is taken off a device to be updated is most likely wanted there again.
        let legs_to_host = if operand.mode.writes() { 2.0 } else { 1.0 };
        legs_to_host * leg(travel.from, travel.to_host)
            + place.device().map_or(0.0, |device| leg(device, travel.to_device))
    });
    seconds.sum()
}
