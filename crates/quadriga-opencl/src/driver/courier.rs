//! A driver that leaves long runs of launches to a second thread.
//!
//! NVIDIA's driver spends over 4 µs in each launch, and evicts its caller from the processor's
//! caches meanwhile. With a courier making those calls, the caller prepares the next launch in the
//! same time. Every other call that could tell the difference first waits for the courier.
//!
//! A launch is only handed over if its buffers have been launched before, and its kernel with the
//! same groups, and with as many work-items and as much local memory. So one that the driver would
//! refuse is still refused at once. If the courier's call fails all the same, the device has: every
//! later command gives that error.

use std::ops::Range;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, OnceLock};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use crossbeam_channel::{Receiver, Sender, TryRecvError};
use crossbeam_utils::{Backoff, CachePadded};
use parking_lot::Mutex;
use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;

use super::{
    ContextId, Driver, EventId, KernelId, MemoryId, Object, Placement, ProgramId, QueueId,
    RawArgument,
};
use crate::launch::{Limits, Parameter};
use crate::{Error, Region, Result};

/// This many launches between flushes are a long run, and make the next run one too.
const LONG_RUN: usize = 32;
const MOST_ORDERS: usize = 4096;
/// How long the courier looks for more before it sleeps: several times the gap between batches.
const WAKEFUL_FOR: Duration = Duration::from_micros(200);

pub(crate) struct WithCourier {
    shared: Arc<Shared>,
    desk: Mutex<Desk>,
}

struct Shared {
    driver: Arc<dyn Driver>,
    delivered: CachePadded<AtomicU64>,
    failure: OnceLock<Error>,
}

#[derive(Default)]
struct Desk {
    courier: Option<(Sender<Order>, JoinHandle<()>)>,
    sent: u64,
    /// The launches before the last flush, and since.
    runs: (usize, usize),
    proven_buffers: FxHashSet<MemoryId>,
    proven_kernels: FxHashMap<KernelId, Proof>,
    /// The next launch has an argument that goes beyond those.
    is_untried: bool,
}

/// The most that a kernel has been launched with.
#[derive(Default)]
struct Proof {
    global: [usize; 3],
    groups: SmallVec<[Option<Sizes>; 1]>,
    /// By parameter.
    local_bytes: FxHashMap<usize, usize>,
}

type Sizes = SmallVec<[usize; 3]>;

enum Order {
    SetValue(KernelId, usize, SmallVec<[u8; 16]>),
    Set(KernelId, usize, RawArgument<'static>),
    Launch(QueueId, KernelId, Sizes, Option<Sizes>),
}

impl WithCourier {
    /// Starts no thread yet.
    pub fn new(driver: Arc<dyn Driver>) -> WithCourier {
        let shared = Shared { driver, delivered: Default::default(), failure: OnceLock::new() };
        WithCourier { shared: Arc::new(shared), desk: Mutex::default() }
    }

    /// The driver, once the courier has made all its calls.
    fn caught_up(&self, desk: &Desk) -> &dyn Driver {
        let backoff = Backoff::new();
        while self.shared.delivered.load(Ordering::Acquire) < desk.sent {
            backoff.snooze();
        }
        &*self.shared.driver
    }

    /// Like [`caught_up`](Self::caught_up), for a call that relies on those having worked.
    fn intact(&self, desk: &Desk) -> Result<&dyn Driver> {
        let driver = self.caught_up(desk);
        self.shared.failure.get().map_or(Ok(driver), |failure| Err(failure.clone()))
    }

    fn in_turn(&self) -> Result<&dyn Driver> {
        self.intact(&self.desk.lock())
    }

    fn send(&self, desk: &mut Desk, order: Order) -> Result<()> {
        if desk.courier.is_none() {
            let (orders, inbox) = crossbeam_channel::bounded(MOST_ORDERS);
            let shared = self.shared.clone();
            let builder = thread::Builder::new().name("quadriga-launch".into());
            let thread = builder.spawn(move || shared.serve(&inbox)).map_err(|error| {
                Error::refused(format!("cannot start a thread for launches: {error}"))
            })?;
            desk.courier = Some((orders, thread));
        }
        desk.sent += 1;
        let (orders, _) = desk.courier.as_ref().expect("started above");
        orders.send(order).map_err(|_| Error::refused("the thread for launches has ended"))
    }
}

impl Desk {
    fn hands_over(&self) -> bool {
        self.runs.0.max(self.runs.1) >= LONG_RUN && !self.is_untried
    }

    fn note_argument(&mut self, kernel: KernelId, at: usize, argument: RawArgument<'_>) {
        let proof = self.proven_kernels.entry(kernel).or_default();
        self.is_untried |= proof.groups.is_empty()
            | match argument {
                RawArgument::Value(_) => false,
                RawArgument::Memory(memory) => self.proven_buffers.insert(memory),
                RawArgument::Local { bytes } => {
                    raise(proof.local_bytes.entry(at).or_default(), bytes)
                }
            };
    }

    fn note_sizes(&mut self, kernel: KernelId, global: &[usize], group: Option<&[usize]>) {
        let proof = self.proven_kernels.entry(kernel).or_default();
        for (most, &size) in proof.global.iter_mut().zip(global) {
            self.is_untried |= raise(most, size);
        }
        if !proof.groups.iter().any(|known| known.as_deref() == group) {
            proof.groups.push(group.map(Sizes::from_slice));
            self.is_untried = true;
        }
    }
}

/// Says whether `value` is more than the `most` so far.
fn raise(most: &mut usize, value: usize) -> bool {
    value > std::mem::replace(most, value.max(*most))
}

impl Shared {
    fn serve(&self, inbox: &Receiver<Order>) {
        while let Some(order) = next(inbox) {
            if self.failure.get().is_none()
                && let Err(error) = self.deliver(order)
            {
                self.failure.get_or_init(|| error);
            }
            self.delivered.fetch_add(1, Ordering::Release);
        }
    }

    fn deliver(&self, order: Order) -> Result<()> {
        // SAFETY: these are the caller's own calls, in its order. Whatever they use is still alive,
        // since a release waits for them.
        unsafe {
            match order {
                Order::SetValue(kernel, at, bytes) => {
                    self.driver.set_argument(kernel, at, RawArgument::Value(&bytes))
                }
                Order::Set(kernel, at, to) => self.driver.set_argument(kernel, at, to),
                Order::Launch(queue, kernel, global, group) => {
                    self.driver.launch(queue, kernel, &global, group.as_deref())
                }
            }
        }
    }
}

fn next(inbox: &Receiver<Order>) -> Option<Order> {
    let (backoff, mut idle_since) = (Backoff::new(), None);
    loop {
        match inbox.try_recv() {
            Err(TryRecvError::Empty)
                if idle_since.get_or_insert_with(Instant::now).elapsed() < WAKEFUL_FOR =>
            {
                backoff.snooze();
            }
            found => return found.or_else(|_| inbox.recv()).ok(),
        }
    }
}

impl Drop for WithCourier {
    fn drop(&mut self) {
        if let Some((orders, thread)) = self.desk.get_mut().courier.take() {
            drop(orders);
            let _ = thread.join();
        }
    }
}

/// Passes each call on to the driver that `$via` gives.
macro_rules! forward {
    (|$this:ident| $via:expr; $($(@$unsafe:tt)? $name:ident($($at:ident: $type:ty),*) -> $out:ty;)*) => {$(
        $($unsafe)? fn $name(&$this, $($at: $type),*) -> Result<$out> {
            // SAFETY: the caller's promise, if the call asks for one.
            $($unsafe)? { $via.$name($($at),*) }
        }
    )*};
}

impl Driver for WithCourier {
    forward! {
        |self| self.shared.driver;
        create_context() -> ContextId;
        create_queue(context: ContextId) -> QueueId;
        create_buffer(context: ContextId, bytes: usize, at: Placement) -> MemoryId;
        create_part(whole: MemoryId, bytes: Range<usize>) -> MemoryId;
        part_alignment() -> usize;
        is_complete(event: EventId) -> bool;
        wait(event: EventId) -> ();
        program_from_source(context: ContextId, source: &str) -> ProgramId;
        program_from_binary(context: ContextId, binary: &[u8]) -> ProgramId;
        build(program: ProgramId, options: &str) -> ();
        build_log(program: ProgramId) -> String;
        binary(program: ProgramId) -> Vec<u8>;
        kernel_names(program: ProgramId) -> Vec<String>;
        create_kernel(program: ProgramId, name: &str) -> KernelId;
    }

    forward! {
        |self| self.in_turn()?;
        map(queue: QueueId, memory: MemoryId, bytes: usize) -> *mut u8;
        @unsafe unmap(queue: QueueId, memory: MemoryId, host: *mut u8) -> ();
        @unsafe write(queue: QueueId, from: *const u8, to: (MemoryId, Region)) -> EventId;
        @unsafe read(queue: QueueId, from: (MemoryId, Region), to: *mut u8) -> EventId;
        copy(queue: QueueId, from: (MemoryId, Region), to: (MemoryId, Region)) -> ();
        fill_zero(queue: QueueId, memory: MemoryId, at: usize, bytes: usize) -> ();
        marker(queue: QueueId) -> EventId;
        barrier(queue: QueueId, event: EventId) -> ();
        parameters(kernel: KernelId) -> Vec<Parameter>;
        limits(kernel: KernelId) -> Limits;
        @unsafe launch_from(
            queue: QueueId,
            kernel: KernelId,
            offset: Option<&[usize]>,
            global: &[usize],
            group: Option<&[usize]>
        ) -> ();
    }

    fn release(&self, object: Object) -> Result<()> {
        if !matches!(object, Object::Event(_)) {
            let mut desk = self.desk.lock();
            match object {
                Object::Memory(memory) => _ = desk.proven_buffers.remove(&memory),
                Object::Kernel(kernel) => _ = desk.proven_kernels.remove(&kernel),
                _ => {}
            }
            self.caught_up(&desk);
        }
        self.shared.driver.release(object)
    }

    fn flush(&self, queue: QueueId) -> Result<()> {
        let mut desk = self.desk.lock();
        if desk.runs.1 > 0 {
            desk.runs = (desk.runs.1, 0);
        }
        self.intact(&desk)?.flush(queue)
    }

    fn finish(&self, queue: QueueId) -> Result<()> {
        let driver = self.caught_up(&self.desk.lock());
        driver.finish(queue).and_then(|()| self.in_turn().map(drop))
    }

    unsafe fn set_argument(&self, kernel: KernelId, at: usize, to: RawArgument<'_>) -> Result<()> {
        let mut desk = self.desk.lock();
        desk.note_argument(kernel, at, to);
        if !desk.hands_over() {
            // SAFETY: the caller's promise.
            return unsafe { self.intact(&desk)?.set_argument(kernel, at, to) };
        }
        let order = match to {
            RawArgument::Value(bytes) => Order::SetValue(kernel, at, SmallVec::from_slice(bytes)),
            RawArgument::Memory(memory) => Order::Set(kernel, at, RawArgument::Memory(memory)),
            RawArgument::Local { bytes } => Order::Set(kernel, at, RawArgument::Local { bytes }),
        };
        self.send(&mut desk, order)
    }

    unsafe fn launch(
        &self,
        queue: QueueId,
        kernel: KernelId,
        global: &[usize],
        group: Option<&[usize]>,
    ) -> Result<()> {
        let mut desk = self.desk.lock();
        desk.runs.1 += 1;
        desk.note_sizes(kernel, global, group);
        if desk.hands_over() {
            let (global, group) = (Sizes::from_slice(global), group.map(Sizes::from_slice));
            return self.send(&mut desk, Order::Launch(queue, kernel, global, group));
        }
        desk.is_untried = false;

        // SAFETY: the caller's promise.
        let launched = unsafe { self.intact(&desk)?.launch(queue, kernel, global, group) };
        launched.inspect_err(|_| (desk.proven_buffers, desk.proven_kernels) = Default::default())
    }
}
