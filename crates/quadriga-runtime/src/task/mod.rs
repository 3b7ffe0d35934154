//! A submitted task: what it is, what it runs and what it waits for, in one allocation.

mod body;
mod exclusion;
mod links;
mod operand;
mod turn;

use std::borrow::Cow;
use std::cmp::{Ordering, Reverse};
use std::panic::Location;
use std::sync::Arc;
use std::sync::atomic::AtomicU64;

use parking_lot::Mutex;

pub(crate) use self::body::{
    Body, Callback, Extras, NoBody, Work, guarded, is_inside_task, mark_as_worker,
};
pub use self::body::{DeviceViews, HostViews};
pub(crate) use self::exclusion::{Exclusion, Exclusions};
pub(crate) use self::links::{Dependence, Heir, Links, Next, Wiring};
pub(crate) use self::operand::{Mode, Operand, Operands};
pub(crate) use self::turn::Turn;
use crate::api::scheduler::TaskInfo;
use crate::error::{Error, Poison};
use crate::model::{Cost, Model};
use crate::ranks::errand::Errand;
use crate::sync::prefetch;

pub(crate) type TaskRef = Arc<Task>;

#[repr(C)]
pub(crate) struct Task<B: ?Sized = dyn Body> {
    /// Its place in submission order.
    pub sequence: u64,
    pub links: Links,
    pub spec: Spec,
    /// Only kept when there is a choice of worker to make.
    pub model: Option<Arc<Model>>,
    /// The nanoseconds that it adds to its worker's backlog.
    pub predicted: AtomicU64,
    /// The devices, as bits, that turned out to have no room for it.
    pub barred: AtomicU64,

    /// Emptied when the task ends, or soon after: handles remember their last tasks, which must not
    /// in turn keep the handles alive.
    pub work: Mutex<Work<B>>,
}

/// What the submitter says about a task.
pub(crate) struct Spec {
    pub name: Cow<'static, str>,
    pub location: &'static Location<'static>,
    pub priority: i32,
    pub cost: Cost,
    pub candidates: Candidates,
    /// How many implementations it has for the cores, and for devices.
    pub variants: [u8; 2],
    pub commutes: bool,
    pub has_callbacks: bool,
}

impl Spec {
    /// For a task that has no body.
    pub fn internal(
        name: &'static str,
        location: &'static Location<'static>,
        candidates: Candidates,
    ) -> Spec {
        let (name, cost) = (name.into(), Cost::default());
        Spec {
            name,
            location,
            priority: 0,
            cost,
            candidates,
            variants: [0; 2],
            commutes: false,
            has_callbacks: false,
        }
    }

    pub fn is_for_workers(&self) -> bool {
        matches!(self.candidates, Candidates::Workers { .. })
    }

    pub fn variants_for(&self, place: Place) -> usize {
        self.variants[usize::from(place != Place::Host)].into()
    }

    pub fn info(&self) -> TaskInfo<'_> {
        let Cost { flops, bytes, .. } = self.cost;
        TaskInfo { name: &self.name, priority: self.priority, flops, bytes }
    }
}

/// Who may run a task.
pub(crate) enum Candidates {
    /// The devices are bits.
    Workers { cores: bool, devices: u64 },
    /// The thread that submitted it, which waits to view a handle.
    Caller(Turn),
    /// It is over as soon as its operands are claimed on the host.
    Nobody,
    /// It starts its errand once its operands are claimed on the host, or it is poisoned.
    Errand(Box<Errand>),
}

/// Where a task runs.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Place {
    Host,
    Device(usize),
}

impl Place {
    pub fn device(self) -> Option<usize> {
        match self {
            Place::Host => None,
            Place::Device(index) => Some(index),
        }
    }
}

/// The positions of the set bits.
pub(crate) fn members(mut bits: u64) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let lowest = (bits != 0).then(|| bits.trailing_zeros() as usize);
        bits &= bits.wrapping_sub(1);
        lowest
    })
}

impl<B> Task<B> {
    /// It has no place in submission order yet.
    #[inline(always)]
    pub fn new(spec: Spec, work: Work<B>) -> Self {
        Task {
            sequence: 0,
            links: Links::new(),
            spec,
            model: None,
            predicted: AtomicU64::new(0),
            barred: AtomicU64::new(0),
            work: Mutex::new(work),
        }
    }
}

impl Task {
    pub fn is_finished(&self) -> bool {
        self.links.is_finished()
    }

    /// Starts to take the task's cache lines, all at once, from the core that used it last.
    #[inline]
    pub fn prefetch(&self) {
        prefetch_task((&raw const *self).cast());
    }

    #[inline]
    pub fn prefetch_heir(&self) {
        if !self.links.heir().is_null() {
            prefetch_task(self.links.heir());
        }
    }

    pub fn describe(&self) -> String {
        format!("{:?} ({})", self.spec.name, self.spec.location)
    }

    pub fn failure(&self, cause: String) -> Arc<Poison> {
        let (task, location) = (self.spec.name.to_string(), self.spec.location);
        Poison::new(self.sequence, Error::TaskFailed { task, location, cause })
    }
}

#[inline]
fn prefetch_task(task: *const u8) {
    // From a little before it, where the `Arc` and the allocator keep their books.
    let lines = const { (size_of::<Task<[u64; 4]>>() + 32).div_ceil(64) + 1 };
    (0..lines).for_each(|line| prefetch(task.wrapping_sub(32).wrapping_add(64 * line)));
}

/// Orders tasks in a heap: highest priority first, then submission order.
pub(crate) struct Ranked(pub TaskRef);

impl Ord for Ranked {
    fn cmp(&self, other: &Self) -> Ordering {
        let rank = |task: &Task| (task.spec.priority, Reverse(task.sequence));
        rank(&self.0).cmp(&rank(&other.0))
    }
}

impl PartialOrd for Ranked {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl PartialEq for Ranked {
    fn eq(&self, other: &Self) -> bool {
        self.cmp(other).is_eq()
    }
}

impl Eq for Ranked {}
