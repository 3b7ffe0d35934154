//! Pinned memory, handed out in the order of one stream's commands.
//!
//! The ring is a circle of slabs. Transfers take consecutive bytes of the newest slab; when it is
//! full, the oldest is reused if the stream has passed it. Pinning costs as much as sending the
//! same bytes twenty times, so the slabs' size and total grow with the traffic seen so far.

use std::collections::VecDeque;
use std::mem;
use std::sync::Arc;

use crate::driver::{MemoryId, Owned, Placement, QueueId};
use crate::{Context, Error, Result, Stream};

/// The sizes that slabs go through, each once the traffic is [`TRAFFIC_PER_SLAB`] times as much.
const SLAB_BYTES: [usize; 3] = [512 << 10, 2 << 20, 8 << 20];
const TRAFFIC_PER_SLAB: usize = 16;
/// The ring may always grow to the first size, and with enough traffic to the second.
const RING_BYTES: (usize, usize) = (4 << 20, 32 << 20);
/// Transfers start on a cache line of their own.
const ALIGNMENT: usize = 64;

pub(super) struct Ring {
    /// Oldest first.
    slabs: VecDeque<Slab>,
    /// Maps and unmaps slabs, which on the stream itself would wait for its earlier commands.
    mapping_queue: Option<Arc<Owned<QueueId>>>,
    /// The queue of the stream that this ring serves.
    served: Option<Arc<Owned<QueueId>>>,
    traffic: usize,
    context: Context,
}

struct Slab {
    memory: Owned<MemoryId>,
    mapping_queue: Arc<Owned<QueueId>>,
    start: *mut u8,
    bytes: usize,
    used: usize,
    /// The number of the last command that uses the slab.
    last_use: u64,
}

// SAFETY: the slab owns its mapping, which is tied to no thread.
unsafe impl Send for Slab {}

impl Drop for Slab {
    fn drop(&mut self) {
        let Owned { driver, id: queue } = &*self.mapping_queue;
        // SAFETY: the ring drops a slab only when no transfer uses it.
        let unmapped = unsafe { driver.unmap(*queue, self.memory.id, self.start) };
        if let Err(error) = unmapped.and_then(|()| driver.finish(*queue)) {
            tracing::debug!("{error}");
        }
    }
}

impl Ring {
    pub fn new(context: &Context) -> Ring {
        let context = context.clone();
        Ring { slabs: VecDeque::new(), mapping_queue: None, served: None, traffic: 0, context }
    }

    pub fn may_serve(&self, stream: &Stream) -> bool {
        match &self.served {
            Some(served) => Arc::ptr_eq(served, &stream.queue.commands.handle),
            None => true,
        }
    }

    /// Announces a transfer, and says whether it needs more than one slab.
    pub fn begin(&mut self, stream: &Stream, bytes: usize) -> Result<bool> {
        if !self.may_serve(stream) || !self.context.is(stream.queue.context()) {
            return Err(Error::refused("a staging ring serves one stream of its own context"));
        }
        self.served.get_or_insert_with(|| stream.queue.commands.handle.clone());
        self.traffic = self.traffic.saturating_add(bytes);
        Ok(bytes > self.chunk_bytes())
    }

    /// The most that can be reserved at once.
    pub fn chunk_bytes(&self) -> usize {
        let is_justified = |&bytes: &usize| bytes <= self.traffic / TRAFFIC_PER_SLAB;
        SLAB_BYTES.into_iter().rfind(is_justified).unwrap_or(SLAB_BYTES[0])
    }

    /// Finds room for the stream's next command, to be followed by [`commit`](Self::commit).
    /// `vacate` must take from the ring whatever completed commands have left there.
    pub fn reserve(
        &mut self,
        stream: &mut Stream,
        bytes: usize,
        vacate: impl FnMut(&Stream),
    ) -> Result<*mut u8> {
        let mut slab = match self.slabs.pop_back_if(|newest| bytes <= newest.bytes - newest.used) {
            Some(newest) => newest,
            None => self.empty_slab(stream, vacate)?,
        };
        let start = slab.start.wrapping_add(slab.used);
        slab.used = (slab.used + bytes).next_multiple_of(ALIGNMENT);
        self.slabs.push_back(slab);
        Ok(start)
    }

    /// Notes that the stream's last command uses the latest reservation.
    pub fn commit(&mut self, stream: &Stream) {
        if let Some(newest) = self.slabs.back_mut() {
            newest.last_use = stream.issued();
        }
    }

    fn empty_slab(&mut self, stream: &mut Stream, mut vacate: impl FnMut(&Stream)) -> Result<Slab> {
        let bytes = self.chunk_bytes();
        let allowance = (self.traffic / 4).clamp(RING_BYTES.0, RING_BYTES.1);
        if !self.slabs.is_empty() {
            // With a marker of its own, the full slab is free without waiting for later ones.
            stream.mark()?;
            stream.poll()?;
        }
        while let Some(oldest) = self.slabs.front() {
            let pinned: usize = self.slabs.iter().map(|slab| slab.bytes).sum();
            if oldest.last_use > stream.completed() && pinned + bytes <= allowance {
                break;
            }
            stream.wait(oldest.last_use)?;
            vacate(stream);
            // A slab of an outgrown size is unpinned here.
            if let Some(mut slab) = self.slabs.pop_front().filter(|slab| slab.bytes == bytes) {
                slab.used = 0;
                return Ok(slab);
            }
        }
        self.pin(bytes)
    }

    fn pin(&mut self, bytes: usize) -> Result<Slab> {
        let mapping_queue = match &self.mapping_queue {
            Some(queue) => queue.clone(),
            None => self.mapping_queue.insert(Arc::new(self.context.create_queue()?)).clone(),
        };
        let driver = self.context.driver();
        let memory = driver.create_buffer(self.context.id(), bytes, Placement::Pinned)?;
        let memory = Owned::new(driver, memory);
        let start = driver.map(mapping_queue.id, memory.id, bytes)?;
        Ok(Slab { memory, mapping_queue, start, bytes, used: 0, last_use: 0 })
    }
}

impl Drop for Ring {
    fn drop(&mut self) {
        if let Some(queue) = &self.served
            && let Err(error) = queue.driver.finish(queue.id)
        {
            // Nothing says that a failed device has stopped its transfers.
            tracing::debug!("keeping pinned memory, since {error}");
            mem::forget(mem::take(&mut self.slabs));
        }
    }
}
