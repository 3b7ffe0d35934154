//! Chooses the class of workers that a job is cut for.

use std::sync::Arc;

use quadriga_core::Bytes;
use quadriga_fusion::Type;
use quadriga_runtime::{DeviceCapacity, capacity};

use super::binding::{Buffer, Fit};
use super::job::Job;
use crate::WorkerClass;
use crate::array::context::Context;
use crate::array::store::Store;
use crate::linalg::cut::DOMINANCE;

/// Work on fewer bytes is over on the cores before it could reach a device.
const LARGE_BYTES: u64 = 4 << 20;
/// The fewest points that are worth handing to another worker.
const SMALLEST_PIECE: usize = 1 << 15;
/// Several, so that a core that is late does not hold up the rest.
const PIECES_PER_CORE: usize = 4;
/// Every rank must cut alike, so this stands for its workers.
const PIECES_PER_RANK: usize = 32;
/// While one piece runs, the next arrives and the last leaves.
const PIECES_IN_MEMORY: u64 = 4;

#[derive(Clone, Copy)]
pub struct Site {
    /// `None` leaves each piece to the scheduler.
    pub class: Option<WorkerClass>,
    /// How many pieces keep the workers busy.
    pieces: usize,
    /// What a task may need, if memory is limited.
    room: Option<Room>,
}

/// In bytes.
#[derive(Clone, Copy)]
struct Room {
    total: u64,
    buffer: u64,
}

/// The devices that work of this size belongs on, if any; and whether any is dominant.
fn devices_for(
    context: &Context,
    needs_f64: bool,
    bytes: u64,
    is_resident: bool,
) -> (Vec<DeviceCapacity>, bool) {
    let workers = capacity(&context.runtime, needs_f64);
    let (dominant, slow): (Vec<_>, Vec<_>) =
        workers.devices.into_iter().partition(|d| d.flops >= DOMINANCE * workers.core_flops);
    if dominant.is_empty() {
        return (if is_resident && bytes < LARGE_BYTES { slow } else { vec![] }, false);
    }
    // What does not fit would cross the bus for every pass, which is slower than the cores are.
    let fits = bytes <= dominant.iter().map(|device| device.memory).sum();
    let is_worth_it = workers.cores == 0 || (fits && (is_resident || bytes >= LARGE_BYTES));
    (if is_worth_it { dominant } else { vec![] }, true)
}

/// Whether work on so many bytes belongs on a device.
pub fn favours_devices(context: &Context, ty: Type, bytes: u64, is_resident: bool) -> bool {
    context.has_devices
        && !devices_for(context, ty.part() == Type::F64, bytes, is_resident).0.is_empty()
}

/// The workers for a stack of products whose operands have these sizes, and how many tasks they want.
/// `None` if it belongs on devices that cannot hold it.
pub fn share_stack(
    context: &Context,
    needs_f64: bool,
    bytes: [u64; 3],
    is_resident: bool,
) -> Option<(WorkerClass, usize)> {
    let total = bytes.iter().sum();
    let (devices, _) = devices_for(context, needs_f64, total, is_resident);
    if devices.is_empty() {
        let Site { class, pieces, .. } = Site::cores(context);
        return Some((class?, pieces));
    }
    let holds = |device: &DeviceCapacity| {
        total <= device.memory / 4 * 3 && bytes.iter().all(|&size| size <= device.max_buffer)
    };
    devices.iter().all(holds).then_some((WorkerClass::Devices, devices.len()))
}

impl Site {
    pub fn cores(context: &Context) -> Site {
        let pieces = if context.cores > 1 { PIECES_PER_CORE * context.cores } else { 1 };
        Site { class: (context.cores > 0).then_some(WorkerClass::Cores), pieces, room: None }
    }

    pub fn of(context: &Context, job: &Job) -> Site {
        let bytes = || job.binding(Fit::Exact).buffers.iter().map(Buffer::bytes).sum();
        Site::of_parts(context, &[job], job.points(), bytes)
    }

    /// For one task's worth of work on so many points, which is made of `parts`.
    pub fn of_parts(
        context: &Context,
        parts: &[&Job],
        points: usize,
        bytes: impl FnOnce() -> u64,
    ) -> Site {
        let ranks = context.runtime.ranks();
        if ranks > 1 && parts.iter().any(|job| job.is_distributed()) {
            return Site { class: None, pieces: PIECES_PER_RANK * ranks, room: None };
        }
        if !context.has_devices {
            return Site::cores(context);
        }
        let is_resident = parts.iter().any(|job| {
            let stores = job.loads.iter().chain(&job.outputs).map(|placed| &placed.store);
            stores.chain(&job.gathers).any(|store| store.lives_on_device())
        });
        // Work that loads little, such as a sum of random numbers, still costs by its points.
        let by_points = (points as u64).saturating_mul(4);
        if context.cores > 0 && !is_resident && points <= SMALLEST_PIECE {
            return Site::cores(context);
        }
        let bytes = bytes().max(by_points.min(LARGE_BYTES));
        let needs_f64 = parts.iter().any(|job| job.formula.needs_f64());
        let (devices, has_dominant) = devices_for(context, needs_f64, bytes, is_resident);
        let least = |limit: fn(&DeviceCapacity) -> u64| devices.iter().map(limit).min();
        match least(|device| device.memory).zip(least(|device| device.max_buffer)) {
            Some((total, buffer)) => Site {
                class: Some(WorkerClass::Devices),
                pieces: devices.len(),
                room: Some(Room { total, buffer }),
            },
            None if has_dominant || bytes < LARGE_BYTES => Site::cores(context),
            None => Site { class: None, ..Site::cores(context) },
        }
    }

    /// The most of so many points in one piece, if memory does not matter.
    pub fn share_of(&self, points: usize) -> usize {
        points.div_ceil(self.pieces).max(SMALLEST_PIECE)
    }

    pub fn is_brief(&self, points: usize) -> bool {
        self.class == Some(WorkerClass::Cores) && points <= SMALLEST_PIECE
    }

    pub fn is_limited(&self) -> bool {
        self.room.is_some()
    }

    /// Whether a worker has room for the operands of `job`.
    pub fn holds(&self, job: &Job, fit: Fit<'_>) -> bool {
        !self.is_limited() || self.has_room_for(job.binding(fit).buffers.iter().map(Buffer::bytes))
    }

    /// Whether a worker has room for operands of so many bytes.
    pub fn has_room_for(&self, sizes: impl Iterator<Item = u64> + Clone) -> bool {
        self.room.is_none_or(|room| {
            sizes.clone().all(|size| size <= room.buffer) && sizes.sum::<u64>() <= room.total
        })
    }

    /// Says what operands of these sizes need that a device lacks.
    pub fn shortfall(&self, sizes: &[u64]) -> String {
        let Room { total, buffer } = self.room.expect("the cores lack nothing");
        let (needed, largest) = (sizes.iter().sum(), sizes.iter().copied().max().unwrap_or(0));
        match needed > total {
            true => {
                format!("needs {} on a device that is capped at {}", Bytes(needed), Bytes(total))
            }
            false => format!(
                "needs a buffer of {} on a device whose largest is {}",
                Bytes(largest),
                Bytes(buffer)
            ),
        }
    }

    /// With the room for one of the pieces in which work passes through. What it gathers from stays.
    pub fn streaming<'a>(self, gathers: impl IntoIterator<Item = &'a Arc<Store>>) -> Site {
        let gathered: u64 =
            gathers.into_iter().map(|store| store.bytes_in(&store.everything())).sum();
        let share =
            |total: u64| (gathered + total.saturating_sub(gathered) / PIECES_IN_MEMORY).min(total);
        Site { room: self.room.map(|room| Room { total: share(room.total), ..room }), ..self }
    }
}
