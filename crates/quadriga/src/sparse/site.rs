//! Chooses the workers for a matrix, and cuts rows into parts for them.
//!
//! The choice is made once, and every step keeps to it: a solver's vectors would lose more by
//! following a scheduler between the cores and a device than any step could gain.

use std::ops::Range;
use std::sync::Arc;

use quadriga_core::host;
use quadriga_runtime::capacity;
use quadriga_runtime::erased::{Handle, Spares};
use quadriga_sparse::steps::{BLOCK, Kind};
use quadriga_sparse::{Threads, with_kind};

use super::columns::Columns;
use crate::linalg::cut::DOMINANCE;
use crate::{Distribution, Runtime, WorkerClass};

/// An iteration over fewer bytes is over on the cores before a device has launched it.
const WORTH_A_DEVICE: u64 = 2 << 20;
/// Exchanging halos through the host takes as long as a pass over this much.
const WORTH_ANOTHER_DEVICE: u64 = 1 << 30;
const WORTH_ANOTHER_CORE: u64 = 1 << 20;
/// Several, so that a core that is late does not hold up the rest, if each is then this large.
const PARTS_PER_CORE: u64 = 4;
const WORTH_ANOTHER_PART: u64 = 8 << 20;
/// What stays in a large GPU's cache while a matrix streams through it. OpenCL does not report that.
const DEVICE_CACHE: usize = 12 << 20;
/// Keeps a part's entries within 32 bits.
const LARGEST_PART: u64 = 8 << 30;
/// While one part runs, the next arrives and the last leaves.
const PARTS_IN_MEMORY: u64 = 3;
/// The vectors that a solver has beside the matrix, about.
const VECTORS: u64 = 6;

/// The workers of one matrix, or of one solve.
#[derive(Clone)]
pub struct Site {
    /// Dropping it waits for nothing.
    runtime: Runtime,
    cores: usize,
    /// None if the work is for the cores.
    devices: Arc<[WorkerClass]>,
    /// The bytes that may stay on each device, and that one task may have.
    memory: u64,
    room: u64,
    spares: Arc<Spares>,
    /// For a matrix on several ranks: the cut of all its rows, and how many each rank owns.
    bands: Option<(Cut, usize)>,
}

/// Consecutive parts of some rows, and the workers of each.
#[derive(Clone)]
pub struct Cut(Arc<[(Range<usize>, WorkerClass)]>);

impl Cut {
    pub(super) fn parts(&self) -> &[(Range<usize>, WorkerClass)] {
        &self.0
    }

    pub(super) fn len(&self) -> usize {
        self.0.last().map_or(0, |(rows, _)| rows.end)
    }
}

/// About the memory of a solve with so many rows and entries.
pub(super) fn footprint(kind: Kind, rows: usize, entries: usize) -> u64 {
    let value = kind.bytes() as u64;
    (rows as u64)
        .saturating_mul(VECTORS * value)
        .saturating_add(entries as u64 * (value + 4) * 5 / 4)
}

impl Site {
    /// For work with this [`footprint`].
    pub(super) fn choose(runtime: &Runtime, kind: Kind, bytes: u64) -> Site {
        let usable = capacity(runtime, kind.is_double());
        let single = capacity(runtime, false);
        // The work is bound by bytes, and a device's speed in f32 says more about those.
        let workers = if single.devices.len() == usable.devices.len() { single } else { usable };
        let are_all = runtime.statistics().workers.len() == workers.cores + workers.devices.len();
        let class = |index| if are_all { WorkerClass::Device(index) } else { WorkerClass::Devices };
        let mut fast = Vec::from_iter(workers.devices.iter().enumerate());
        fast.retain(|(_, device)| device.flops >= DOMINANCE * workers.core_flops);
        let memory = fast.iter().map(|(_, device)| device.memory / 4 * 3).min().unwrap_or(0);
        // What does not fit would cross the bus in every iteration, which is slower than the cores.
        let suits_devices =
            (WORTH_A_DEVICE..=memory.saturating_mul(fast.len() as u64)).contains(&bytes);
        if workers.cores > 0 && !suits_devices {
            fast.clear();
        }
        Site {
            runtime: Handle::fresh::<u8>(runtime, (0, 0), None).runtime(),
            cores: workers.cores,
            devices: fast.iter().map(|&(index, _)| class(index)).collect(),
            memory,
            room: fast
                .iter()
                .map(|(_, device)| device.max_buffer.min(memory))
                .min()
                .unwrap_or(u64::MAX),
            spares: Arc::default(),
            bands: None,
        }
    }

    /// Makes it the site of these parts, of which each rank owns `height` rows and all have `room`.
    /// A rank's parts are dealt out to its devices in order.
    pub(super) fn among_ranks(
        self,
        parts: Vec<Range<usize>>,
        height: usize,
        room: u64,
    ) -> (Site, Cut) {
        let class = |rows: &Range<usize>| {
            self.devices.get(rows.start % height * self.devices.len() / height)
        };
        let placed = parts.into_iter().map(|rows| (class(&rows).copied(), rows));
        let cut = Cut(placed.map(|(class, rows)| (rows, class.unwrap_or(self.class()))).collect());
        (Site { room, bands: Some((cut.clone(), height)), ..self }, cut)
    }

    pub(super) fn is_among_ranks(&self) -> bool {
        self.bands.is_some() && self.runtime.ranks() > 1
    }

    /// The cut and the height of the ranks' bands, if vectors of `len` rows are split among them.
    fn bands_of(&self, len: usize) -> Option<&(Cut, usize)> {
        self.bands.as_ref().filter(|(cut, _)| cut.len() == len)
    }

    /// Room for `width` sums from each block of `len` rows, on that block's rank, if there are ranks.
    pub(super) fn distributed_sums(&self, kind: Kind, len: usize, width: usize) -> Option<Columns> {
        let (_, height) = self.bands_of(len).filter(|_| self.is_among_ranks())?;
        self.distributed(kind, (len.div_ceil(BLOCK) * width, 1), height / BLOCK * width)
    }

    /// It fails only once the ranks can take no more steps, which the next task then reports.
    fn distributed(
        &self,
        kind: Kind,
        (rows, cols): (usize, usize),
        height: usize,
    ) -> Option<Columns> {
        let bands = &Distribution::block_cyclic(height, usize::MAX);
        with_kind!(kind, T => {
            self.runtime.distributed_matrix::<T>(rows, cols, bands).ok().as_ref().map(Columns::of_matrix)
        })
    }

    pub(crate) fn runtime(&self) -> &Runtime {
        &self.runtime
    }

    /// Where work of one part runs.
    pub(crate) fn class(&self) -> WorkerClass {
        // With no worker that could run it, the runtime's refusal then gives each device's reason.
        let otherwise = if self.cores > 0 { WorkerClass::Cores } else { WorkerClass::Devices };
        self.devices.first().copied().unwrap_or(otherwise)
    }

    pub(crate) fn is_on_devices(&self) -> bool {
        !self.devices.is_empty()
    }

    /// The most bytes that one task should have.
    pub(super) fn room(&self) -> u64 {
        self.room
    }

    /// How much of a vector a product should gather from at a time. The cores take rows whole.
    pub(super) fn cache_bytes(&self) -> usize {
        if self.is_on_devices() { DEVICE_CACHE } else { usize::MAX }
    }

    /// For set-up, which runs on the host whatever the workers are.
    pub(crate) fn threads(&self) -> Threads {
        threads_for(self.cores)
    }

    /// Room for unspecified values.
    pub(super) fn fresh(&self, kind: Kind, rows: usize, cols: usize) -> Columns {
        let bands = self.bands_of(rows).filter(|_| self.is_among_ranks());
        if let Some(vectors) =
            bands.and_then(|&(_, height)| self.distributed(kind, (rows, cols), height))
        {
            return vectors;
        }
        let spares = Some(&self.spares);
        let handle = with_kind!(kind, T => Handle::fresh::<T>(&self.runtime, (rows, cols), spares));
        // SAFETY: it was just made with that type.
        unsafe { Columns::whole(handle, Some(kind)) }
    }

    /// Cuts `rows` into parts of about equal [`footprint`], from that of the rows before each.
    pub(super) fn cut(&self, rows: usize, before: &dyn Fn(usize) -> u64) -> Cut {
        if let Some((cut, _)) = self.bands_of(rows) {
            return cut.clone();
        }
        let total = before(rows);
        let (parts, devices) = self.shares(total);
        let blocks = rows.div_ceil(BLOCK);
        let parts = parts.max(total.div_ceil(LARGEST_PART)).clamp(1, blocks.max(1) as u64);
        let edge = |block: usize| rows.min(block * BLOCK);
        let (mut cut, mut start) = (Vec::new(), 0);
        for part in 0..parts {
            let share = (u128::from(total) * u128::from(part + 1) / u128::from(parts)) as u64;
            let (mut end, mut high) = (start, blocks);
            while end < high {
                let middle = end.midpoint(high);
                if before(edge(middle)) < share { end = middle + 1 } else { high = middle }
            }
            if end > start {
                let class = self.devices.get((part * devices / parts) as usize).copied();
                cut.push((edge(start)..edge(end), class.unwrap_or(self.class())));
            }
            start = end;
        }
        Cut(cut.into())
    }

    /// How many parts so many bytes should be, and on how many devices.
    fn shares(&self, bytes: u64) -> (u64, u64) {
        let (cores, devices) = (self.cores as u64, self.devices.len() as u64);
        if devices == 0 {
            let each = (bytes / WORTH_ANOTHER_PART / cores.max(1)).clamp(1, PARTS_PER_CORE);
            return (if cores > 1 { (bytes / WORTH_ANOTHER_CORE).min(cores * each) } else { 1 }, 0);
        }
        let needed = bytes.div_ceil(self.memory.max(1));
        if needed > devices {
            return (bytes.div_ceil((self.room / PARTS_IN_MEMORY).max(1)), devices);
        }
        let used = (bytes / WORTH_ANOTHER_DEVICE).clamp(needed.max(1), devices);
        (bytes.div_ceil(self.room).next_multiple_of(used), used)
    }
}

/// As many threads as the runtime has cores, or all the cores if it has only devices.
pub(crate) fn threads(runtime: &Runtime) -> Threads {
    threads_for(capacity(runtime, false).cores)
}

fn threads_for(cores: usize) -> Threads {
    Threads::new(if cores == 0 { host::cores() } else { cores.min(host::cores()) })
}
