//! The OpenCL call boundary. Everything above it runs unchanged on a real or a simulated driver.

mod courier;
mod discovery;
mod rectangles;
mod system;

use std::ops::Range;
use std::sync::Arc;

pub(crate) use courier::WithCourier;
pub use discovery::{Discovery, discover, keeping_driver_list};

use crate::launch::{Limits, Parameter};
use crate::{Error, Region, Result};

/// Any object that a driver hands out.
#[derive(Clone, Copy)]
pub(crate) enum Object {
    Context(ContextId),
    Queue(QueueId),
    Memory(MemoryId),
    Program(ProgramId),
    Kernel(KernelId),
    Event(EventId),
}

macro_rules! handles {
    ($($handle:ident is $variant:ident),*) => {$(
        #[derive(Clone, Copy, PartialEq, Eq, Hash)]
        pub(crate) struct $handle(pub usize);

        impl From<$handle> for Object {
            fn from(handle: $handle) -> Object {
                Object::$variant(handle)
            }
        }
    )*};
}
handles!(ContextId is Context, QueueId is Queue, MemoryId is Memory);
handles!(ProgramId is Program, KernelId is Kernel, EventId is Event);

/// Keeps a driver's object alive, and releases it when dropped.
pub(crate) struct Owned<Handle: Copy + Into<Object>> {
    pub driver: Arc<dyn Driver>,
    pub id: Handle,
}

impl<Handle: Copy + Into<Object>> Owned<Handle> {
    pub fn new(driver: &Arc<dyn Driver>, id: Handle) -> Self {
        Owned { driver: driver.clone(), id }
    }
}

impl<Handle: Copy + Into<Object>> Drop for Owned<Handle> {
    fn drop(&mut self) {
        // Releases fail after a device fault, which has been reported by then.
        if let Err(error) = self.driver.release(self.id.into()) {
            tracing::debug!("{error}");
        }
    }
}

/// Where a buffer lives.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Placement {
    Device,
    /// Page-locked host memory, which the device reads and writes at the speed of the bus.
    Pinned,
}

/// What `clSetKernelArg` can be given.
#[derive(Clone, Copy)]
pub(crate) enum RawArgument<'a> {
    Value(&'a [u8]),
    Memory(MemoryId),
    Local { bytes: usize },
}

/// The OpenCL 1.2 calls that Quadriga makes on one device.
///
/// Every handle passed in is kept alive by an [`Owned`]. Regions are not empty and lie within
/// their buffers. No command blocks, flushes or makes an event unless it says so.
pub(crate) trait Driver: Send + Sync {
    fn create_context(&self) -> Result<ContextId>;
    /// The queue is in-order.
    fn create_queue(&self, context: ContextId) -> Result<QueueId>;
    fn create_buffer(&self, context: ContextId, bytes: usize, at: Placement) -> Result<MemoryId>;
    fn release(&self, object: Object) -> Result<()>;

    /// Blocks until the buffer is mapped.
    fn map(&self, queue: QueueId, memory: MemoryId, bytes: usize) -> Result<*mut u8>;
    /// # Safety
    /// `host` came from mapping `memory`, and nothing uses it any more.
    unsafe fn unmap(&self, queue: QueueId, memory: MemoryId, host: *mut u8) -> Result<()>;
    /// Makes an event that completes with the command. A marker would do as well, but on NVIDIA that
    /// waits for a kernel that fills the device, on any queue, and so would all later transfers.
    ///
    /// # Safety
    /// `from` holds the region's bytes, packed, and stays unchanged until the command completes.
    unsafe fn write(
        &self,
        queue: QueueId,
        from: *const u8,
        to: (MemoryId, Region),
    ) -> Result<EventId>;
    /// Makes an event, as `write` does.
    ///
    /// # Safety
    /// `to` has room for the region's bytes, and is left alone until the command completes.
    unsafe fn read(&self, queue: QueueId, from: (MemoryId, Region), to: *mut u8)
    -> Result<EventId>;
    /// The regions have the same shape and do not overlap.
    fn copy(&self, queue: QueueId, from: (MemoryId, Region), to: (MemoryId, Region)) -> Result<()>;
    fn fill_zero(&self, queue: QueueId, memory: MemoryId, at: usize, bytes: usize) -> Result<()>;

    /// Makes an event that completes after all earlier commands.
    fn marker(&self, queue: QueueId) -> Result<EventId>;
    /// Holds later commands back until `event` completes.
    fn barrier(&self, queue: QueueId, event: EventId) -> Result<()>;
    fn flush(&self, queue: QueueId) -> Result<()>;
    /// Flushes, and blocks until the queue is empty.
    fn finish(&self, queue: QueueId) -> Result<()>;
    fn is_complete(&self, event: EventId) -> Result<bool>;
    /// Blocks until `event` completes.
    fn wait(&self, event: EventId) -> Result<()>;

    fn program_from_source(&self, context: ContextId, source: &str) -> Result<ProgramId>;
    fn program_from_binary(&self, context: ContextId, binary: &[u8]) -> Result<ProgramId>;
    fn build(&self, program: ProgramId, options: &str) -> Result<()>;
    fn build_log(&self, program: ProgramId) -> Result<String>;
    fn binary(&self, program: ProgramId) -> Result<Vec<u8>>;
    fn kernel_names(&self, program: ProgramId) -> Result<Vec<String>>;

    fn create_kernel(&self, program: ProgramId, name: &str) -> Result<KernelId>;
    /// Only for a program built from source with `-cl-kernel-arg-info`.
    fn parameters(&self, kernel: KernelId) -> Result<Vec<Parameter>>;
    fn limits(&self, kernel: KernelId) -> Result<Limits>;
    /// # Safety
    /// No other thread is using `kernel`, and the argument is of the parameter's kind.
    unsafe fn set_argument(&self, kernel: KernelId, at: usize, to: RawArgument<'_>) -> Result<()>;
    /// # Safety
    /// Every argument is set and alive, and the kernel stays within them.
    unsafe fn launch(
        &self,
        queue: QueueId,
        kernel: KernelId,
        global: &[usize],
        group: Option<&[usize]>,
    ) -> Result<()>;

    // Only bare launches make the calls below, and only on real drivers.

    /// # Safety
    /// As for [`launch`](Self::launch).
    unsafe fn launch_from(
        &self,
        _: QueueId,
        _: KernelId,
        _offset: Option<&[usize]>,
        _global: &[usize],
        _group: Option<&[usize]>,
    ) -> Result<()> {
        Err(Error::refused("this driver has no global offsets"))
    }
    /// Makes a sub-buffer.
    fn create_part(&self, _whole: MemoryId, _bytes: Range<usize>) -> Result<MemoryId> {
        Err(Error::refused("this driver has no sub-buffers"))
    }
    /// What the start of a sub-buffer must be a multiple of, in bytes.
    fn part_alignment(&self) -> Result<usize> {
        Ok(1)
    }
}
