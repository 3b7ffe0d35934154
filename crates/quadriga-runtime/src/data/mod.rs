//! What lies behind a handle and all its parts: host memory, the order of its tasks, and where its
//! values are.

mod attachments;
pub(crate) mod coherence;
mod ordering;
mod spares;
mod storage;

use std::cell::UnsafeCell;
use std::collections::{BTreeMap, VecDeque};
use std::ptr::NonNull;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};

use crossbeam_utils::CachePadded;
use parking_lot::{Mutex, MutexGuard};
use quadriga_core::Element;
use quadriga_opencl::Region;

pub use self::attachments::Watcher;
use self::coherence::{Coherence, Obstacle};
pub(crate) use self::ordering::History;
pub use self::spares::Spares;
pub(crate) use self::storage::Storage;
use crate::device::Mailbox;
use crate::engine::Engine;
use crate::error::{Poison, Result};
use crate::grid::Rect;
use crate::ranks::Spread;
use crate::task::{Dependence, Mode, Operand, Place, TaskRef};

pub(crate) type DataId = u64;

/// How a column-major array lies in memory.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Layout {
    pub whole: Rect,
    pub stride: usize,
    pub element_bytes: usize,
}

impl Layout {
    pub fn of<T: Element>(rows: usize, cols: usize, stride: usize) -> Layout {
        const { assert!(size_of::<T>() > 0, "an element cannot be empty") };
        // The stride of one column is never used, and must not make sizes wrap.
        let stride = if cols > 1 && rows > 0 { stride } else { rows };
        Layout { whole: Rect::new(0..rows, 0..cols), stride, element_bytes: size_of::<T>() }
    }

    /// An odd number of cache lines, so that a row does not fall into one set of the cache.
    pub fn fast_stride(rows: usize, cols: usize, element_bytes: usize) -> usize {
        let line = (64 / element_bytes.max(1)).max(1);
        let is_worth_it = cols > 1 && rows >= 32 * line;
        if is_worth_it { (rows.div_ceil(line) | 1).saturating_mul(line) } else { rows }
    }

    /// The index of the first element of `rect`.
    pub fn offset(&self, rect: Rect) -> usize {
        (rect.top - self.whole.top) + (rect.left - self.whole.left) * self.stride
    }

    pub fn region(&self, rect: Rect) -> Region {
        Region {
            offset: self.offset(rect) * self.element_bytes,
            column_bytes: rect.rows() * self.element_bytes,
            columns: rect.cols(),
            stride: self.stride * self.element_bytes,
        }
    }

    /// Saturates, so that a size that wraps is refused like any other that is too large.
    pub fn bytes(&self) -> usize {
        self.stride.saturating_mul(self.whole.cols()).saturating_mul(self.element_bytes)
    }
}

/// What the elements ask of a worker.
#[derive(Clone, Copy)]
pub(crate) struct Kind {
    /// In OpenCL C.
    pub element: &'static str,
    pub needs_f64: bool,
    pub can_leave_host: bool,
}

pub(crate) struct Data {
    pub id: DataId,
    /// The engine whose tasks may use it; `None` for one task's scratch.
    engine: Option<u64>,
    pub layout: Layout,
    pub kind: Kind,
    /// Nobody can tell if it is dropped a little late.
    pub is_slight: bool,
    /// If it is distributed, no task ever gets this data itself.
    pub spread: Option<Box<Spread>>,
    storage: Storage,
    pub attachments: attachments::Attachments,
    /// Set while the host has every value and no device has any, so that tasks on the cores need
    /// not lock `residency`. Only changed under that lock. A task that read it just before a device
    /// cleared it is still right: the device cannot touch a cell that the task writes.
    host_only: AtomicBool,
    /// Apart from the rest: only submitters touch it, while workers read the fields above.
    history: CachePadded<UnsafeCell<History>>,
    residency: Mutex<Residency>,
    /// The latest merges of reductions into it, oldest first.
    pub merges: Mutex<VecDeque<TaskRef>>,
}

// SAFETY: `history` is only reached under one lock, and the other fields are `Sync`.
unsafe impl Sync for Data {}

pub(crate) struct Residency {
    pub coherence: Coherence,
    /// By the column and row of one element that each waits for.
    waiters: BTreeMap<(usize, usize), Vec<Waiter>>,
    /// The devices that have ever held some of the data.
    holders: Vec<Mailbox>,
}

/// A task that needs values to reach the host before it can go on to `place`.
pub(crate) struct Waiter {
    pub task: TaskRef,
    pub place: Place,
}

impl Data {
    pub fn new<T: Element>(engine: Option<u64>, layout: Layout, storage: Storage) -> Arc<Data> {
        Self::of_kind(
            engine,
            layout,
            storage,
            Kind { element: T::OPENCL_NAME, needs_f64: T::NEEDS_F64, can_leave_host: true },
        )
    }

    pub fn of_kind(engine: Option<u64>, layout: Layout, storage: Storage, kind: Kind) -> Arc<Data> {
        static NEXT_ID: AtomicU64 = AtomicU64::new(0);
        let is_zero = storage.starts_as_zeros;
        let coherence = Coherence::new(layout.whole, is_zero);
        Arc::new(Data {
            id: NEXT_ID.fetch_add(1, Ordering::Relaxed),
            engine,
            layout,
            kind,
            is_slight: kind.can_leave_host && layout.bytes() <= 1 << 10,
            spread: None,
            storage,
            host_only: AtomicBool::new(!is_zero),
            attachments: Default::default(),
            merges: Mutex::default(),
            history: UnsafeCell::new(History::new(layout.whole)).into(),
            residency: Mutex::new(Residency {
                coherence,
                waiters: BTreeMap::new(),
                holders: vec![],
            }),
        })
    }

    pub fn distributed<T: Element>(
        engine: u64,
        (rows, cols): (usize, usize),
        spread: Spread,
    ) -> Arc<Data> {
        let layout = Layout::of::<T>(rows, cols, rows);
        let mut data = Data::new::<T>(Some(engine), layout, Storage::zeros::<T>(layout.bytes()));
        Arc::get_mut(&mut data).expect("it is new").spread = Some(Box::new(spread));
        data
    }

    /// Other data with the same engine and elements.
    pub fn sibling(&self, layout: Layout, storage: Storage) -> Arc<Data> {
        Data::of_kind(self.engine, layout, storage, self.kind)
    }

    /// Enough for an element, whose size is a multiple of its alignment.
    pub fn alignment(&self) -> usize {
        1 << self.layout.element_bytes.trailing_zeros()
    }

    /// The merges that the next accumulator must wait for, so that only a few exist at once.
    pub fn overdue_merges(&self, engine: &Engine) -> Vec<(TaskRef, Dependence)> {
        let window = 2 * (engine.cores.count() + engine.devices.len());
        let mut merges = self.merges.lock();
        let older = merges.len().saturating_sub(window - 1);
        merges.drain(..older).map(|merge| (merge, Dependence::Order)).collect()
    }

    /// The start of the host's copy, which is allocated on first use.
    #[inline]
    pub fn host(&self) -> Result<NonNull<u8>> {
        self.storage.start()
    }

    /// Like [`host`](Self::host), but allocates nothing.
    #[inline]
    pub fn allocated_host(&self) -> Option<NonNull<u8>> {
        self.storage.allocated_start()
    }

    /// Ends a loan. No task may be using the data.
    pub fn revoke(&self) {
        self.storage.revoke();
    }

    /// Why a task of `engine` may not use the data in this way.
    #[inline]
    pub fn refusal(&self, engine: u64, mode: Mode) -> Option<&'static str> {
        if self.engine.is_some_and(|owner| owner != engine) {
            Some("is from another runtime")
        } else if self.storage.is_revoked() {
            Some(storage::REVOKED)
        } else {
            (mode.writes() && !self.storage.is_writable).then_some("is borrowed only for reading")
        }
    }

    pub fn is_host_only(&self) -> bool {
        self.host_only.load(Ordering::Acquire)
    }

    pub fn residency(&self) -> MutexGuard<'_, Residency> {
        self.residency.lock()
    }

    /// # Safety
    /// The caller holds the submitter's lock of the one engine that uses this data, and no other
    /// result of this call.  A lock of its own would cost each operand two locked instructions.
    #[expect(clippy::mut_from_ref)]
    pub unsafe fn history(&self) -> &mut History {
        // SAFETY: the caller's promise.
        unsafe { &mut *self.history.get() }
    }

    /// Notes that a device is about to hold some of the data, and must hear when it is dropped.
    pub fn share_with(&self, device: &Mailbox) {
        let mut residency = self.residency();
        self.host_only.store(false, Ordering::Release);
        if !residency.holders.iter().any(|holder| holder.index == device.index) {
            residency.holders.push(device.clone());
        }
    }

    /// Clears the way for `operand` to be used at `place`, or says what is in the way.
    /// If that is a transfer and `parks` is set, `task` is parked until it arrives.
    ///
    /// The host's copy is allocated here if values must pass through it, so that a lack of memory
    /// fails the task and not a device.
    pub fn claim(
        &self,
        operand: &Operand,
        place: Place,
        task: &TaskRef,
        parks: bool,
    ) -> std::result::Result<(), Obstacle> {
        let allocate =
            || self.host().map_err(|error| Obstacle::Lost(Poison::new(task.sequence, error)));
        if place != Place::Host && !self.storage.starts_as_zeros {
            allocate()?;
        }
        if self.is_host_only() || operand.mode == Mode::Wait {
            return Ok(());
        }
        let mut residency = self.residency();
        if place.device().is_none() && operand.mode.writes() && residency.holders.is_empty() {
            residency.coherence.write_on_host(self.layout.whole);
            self.host_only.store(true, Ordering::Release);
            return Ok(());
        }
        let outcome = residency.coherence.claim(operand.rect, operand.mode, place.device());
        if let Err(Obstacle::Transfer { last, .. }) = &outcome {
            allocate()?;
            if parks {
                let waiters = residency.waiters.entry((last.left, last.top)).or_default();
                waiters.push(Waiter { task: task.clone(), place });
            }
        }
        if outcome.is_ok() && operand.mode == Mode::Discard {
            residency.holders.iter().for_each(|device| device.vacate(self.id, operand.rect));
        }
        outcome
    }
}

impl Residency {
    /// The tasks that should try again now that `rect` has arrived or is lost.
    pub fn take_waiters(&mut self, rect: Rect) -> Vec<Waiter> {
        let (mut woken, mut from) = (Vec::new(), (rect.left, rect.top));
        while let Some((&(col, row), _)) =
            self.waiters.range(from..).next().filter(|(at, _)| at.0 < rect.right)
        {
            if row < rect.top {
                from = (col, rect.top);
            } else if row < rect.bottom {
                woken.extend(self.waiters.remove(&(col, row)).into_iter().flatten());
            } else {
                from = (col + 1, rect.top);
            }
        }
        woken
    }
}

impl Drop for Data {
    fn drop(&mut self) {
        for device in &self.residency.get_mut().holders {
            device.forget(self.id);
        }
    }
}
