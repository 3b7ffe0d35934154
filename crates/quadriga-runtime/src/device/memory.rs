//! Finds each operand a slab, within the device's cap.
//!
//! A handle gets one slab for all of it if that fits without evicting anything, so its parts and
//! its whole are the same memory. Otherwise each operand gets a slab of its own size, and the least
//! recently used slabs make way. A task's slabs are safe from its own evictions; if they leave too
//! little room, the device is emptied and the operands are packed exactly. Submission has checked
//! that this fits, so operands never evict each other for ever.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Instant;

use quadriga_opencl::{Buffer, Context, Pool, Region, Result};
use rustc_hash::FxHashMap;
use smallvec::{SmallVec, smallvec};

use super::Device;
use super::slab::Slab;
use super::timeline::{Clock, UPLOAD};
use super::transfer::{HELD, Slabs, Transfers};
use crate::data::coherence::{Replica, SlabId};
use crate::data::{Data, DataId, Layout};
use crate::grid::Rect;
use crate::task::{Operand, Operands};
use crate::tracer::Tracer;

/// Each operand's slab. An empty operand has none.
pub(super) type Binding = SmallVec<[Option<SlabId>; 4]>;

#[derive(Clone, Copy, PartialEq)]
enum Fit {
    Roomy,
    Exact,
}

pub(super) struct Memory<'a> {
    device: &'a Device,
    tracer: &'a Tracer,
    context: Context,
    pub slabs: Slabs,
    by_data: FxHashMap<DataId, SmallVec<[(Rect, SlabId); 1]>>,
    /// Only brought up to date by a search for the oldest, so that a use costs no reordering.
    by_last_use: BTreeMap<u64, SlabId>,
    /// Counts uses, and names slabs.
    ticks: u64,
    /// Slabs used after this tick belong to the task being bound.
    task_start: u64,
    /// The bytes in slabs. With the pool's idle bytes, they stay within the cap.
    used: usize,
    pool: Pool<Clock>,
}

impl<'a> Memory<'a> {
    pub fn new(device: &'a Device, tracer: &'a Tracer, context: Context) -> Self {
        Memory {
            device,
            tracer,
            context,
            slabs: Slabs::default(),
            by_data: FxHashMap::default(),
            by_last_use: BTreeMap::new(),
            ticks: 0,
            task_start: 0,
            used: 0,
            pool: Pool::default(),
        }
    }

    fn cap(&self) -> usize {
        self.device.memory as usize
    }

    fn set_used(&mut self, bytes: usize) {
        self.used = bytes;
        if let Some(recorder) = self.tracer.recorder() {
            recorder.memory(&self.device.label(), bytes as u64, Instant::now());
        }
    }

    /// `None` if the driver has less memory to give than the cap promised, or the host has none for
    /// what would have to be evicted.
    pub fn bind(&mut self, operands: &Operands, io: &mut Transfers) -> Result<Option<Binding>> {
        self.task_start = self.ticks;
        if let Some(binding) = self.try_bind(operands, Fit::Roomy, io)? {
            return Ok(Some(binding));
        }
        self.task_start = self.ticks;
        while self.evict_oldest(io)? {}
        self.try_bind(operands, Fit::Exact, io)
    }

    fn try_bind(
        &mut self,
        operands: &Operands,
        fit: Fit,
        io: &mut Transfers,
    ) -> Result<Option<Binding>> {
        // What is resident is claimed first, so that making room for the rest does not evict it.
        let mut binding: Binding = smallvec![];
        let mut is_complete = true;
        for operand in &operands.0 {
            binding.push(self.find(operand));
            is_complete &= operand.rect.is_empty() || binding.last() != Some(&None);
        }
        if is_complete {
            return Ok(Some(binding));
        }
        for index in operands.largest_first() {
            let operand = &operands.0[index];
            if binding[index].is_none() && !operand.rect.is_empty() {
                binding[index] = match self.find(operand) {
                    None => self.create(operand, fit, io)?,
                    found => found,
                };
                if binding[index].is_none() {
                    return Ok(None);
                }
            }
        }
        Ok(Some(binding))
    }

    /// The most recently used slab that covers the operand, which is the likeliest to be current.
    fn find(&mut self, operand: &Operand) -> Option<SlabId> {
        let slabs = self.by_data.get(&operand.data.id)?.iter();
        let covering = slabs.filter(|(rect, _)| rect.contains(&operand.rect));
        let id = covering.map(|&(_, id)| id).max_by_key(|id| self.slabs[id].last_use)?;
        (!operand.rect.is_empty()).then(|| self.touch(id))
    }

    fn touch(&mut self, id: SlabId) -> SlabId {
        self.ticks += 1;
        self.slabs.get_mut(&id).expect(HELD).last_use = self.ticks;
        id
    }

    /// The least recently used slab, unless all belong to the task being bound.
    fn oldest(&mut self) -> Option<SlabId> {
        loop {
            let first = self.by_last_use.first_entry().filter(|at| *at.key() <= self.task_start)?;
            let slab = self.slabs.get_mut(first.get()).expect(HELD);
            if slab.listed_at == slab.last_use {
                return Some(*first.get());
            }
            slab.listed_at = slab.last_use;
            let id = first.remove();
            self.by_last_use.insert(slab.listed_at, id);
        }
    }

    fn create(
        &mut self,
        operand: &Operand,
        fit: Fit,
        io: &mut Transfers,
    ) -> Result<Option<SlabId>> {
        let data = &operand.data;
        let max_buffer = self.device.info().max_buffer as usize;
        let [whole, padded] = [data.layout.whole, operand.rect].map(|rect| padded(data, rect));
        let layout = match fit {
            Fit::Roomy if whole.bytes() <= max_buffer.min(self.cap() - self.used) => whole,
            Fit::Roomy if padded.bytes() <= max_buffer => padded,
            _ => Layout { stride: operand.rect.rows(), ..padded },
        };
        let Some((buffer, free_at)) = self.obtain(layout.bytes(), fit, io)? else {
            return Ok(None);
        };
        data.share_with(&self.device.mailbox);
        self.set_used(self.used + buffer.bytes());
        self.ticks += 1;
        let id = self.ticks;
        self.slabs.insert(id, Slab::new(data, layout, buffer, free_at, id));
        self.by_last_use.insert(id, id);
        self.by_data.entry(data.id).or_default().push((layout.whole, id));
        Ok(Some(id))
    }

    /// A buffer, and when it is free.
    fn obtain(
        &mut self,
        bytes: usize,
        fit: Fit,
        io: &mut Transfers,
    ) -> Result<Option<(Buffer, Clock)>> {
        let slack = if fit == Fit::Roomy { bytes / 4 } else { 0 };
        loop {
            if let Some(recycled) = self.pool.take(bytes..=bytes + slack) {
                return Ok(Some(recycled));
            }
            if self.used + self.pool.idle_bytes() + bytes <= self.cap() {
                match self.allocate(bytes, io) {
                    Err(error) if error.is_out_of_memory() => {}
                    outcome => return outcome.map(Some),
                }
            }
            // Idle buffers stay while evicting is unavoidable anyway: one of them may come to fit.
            let must_evict = self.used + bytes > self.cap();
            if (must_evict || !self.free_oldest_idle(io)?) && !self.evict_oldest(io)? {
                return Ok(None);
            }
        }
    }

    /// Zeroing keeps kernels from seeing uninitialised memory, and makes a driver that allocates
    /// lazily admit here that it cannot.
    fn allocate(&mut self, bytes: usize, io: &mut Transfers) -> Result<(Buffer, Clock)> {
        let buffer = self.context.buffer(bytes)?;
        let all = Region { offset: 0, column_bytes: bytes, columns: 1, stride: bytes };
        io.timeline.stream(UPLOAD).fill_zero(&buffer, all)?;
        Ok((buffer, io.timeline.now(UPLOAD)))
    }

    /// Waits for the buffer's users, or the memory would count against the cap unseen.
    fn free_oldest_idle(&mut self, io: &mut Transfers) -> Result<bool> {
        let Some((_buffer, free_at)) = self.pool.take_oldest() else { return Ok(false) };
        io.timeline.wait(&free_at)?;
        Ok(true)
    }

    fn evict_oldest(&mut self, io: &mut Transfers) -> Result<bool> {
        while let Some(id) = self.oldest() {
            if self.evict(id, io)? {
                self.device.evictions.fetch_add(1, Relaxed);
                return Ok(true);
            }
            self.touch(id);
        }
        Ok(false)
    }

    /// Gives up the slabs that lie inside a discarded rectangle. If they have been written since,
    /// that is written back like anything else.
    pub fn vacate(&mut self, data: DataId, rect: Rect, io: &mut Transfers) -> Result<()> {
        let mut inside = self.by_data.get(&data).cloned().unwrap_or_default();
        inside.retain(|(held, _)| rect.contains(held));
        inside.into_iter().try_for_each(|(_, id)| self.evict(id, io).map(drop))
    }

    /// Says no, and keeps the slab, if it has values that the host has no memory for.
    fn evict(&mut self, id: SlabId, io: &mut Transfers) -> Result<bool> {
        let slab = &self.slabs[&id];
        if let Some(data) = slab.data.upgrade() {
            let victim = Replica { device: self.device.index(), slab: id };
            let mut residency = data.residency();
            if residency.coherence.is_only_in(slab.layout.whole, victim) && data.host().is_err() {
                return Ok(false);
            }
            let only_here = residency.coherence.evict(slab.layout.whole, victim);
            drop(residency);
            io.write_back(&mut self.slabs, &data, &only_here)?;
        }
        let siblings = self.by_data.get_mut(&self.slabs[&id].data_id).expect(HELD);
        siblings.retain(|(_, sibling)| *sibling != id);
        self.recycle(id);
        Ok(true)
    }

    fn recycle(&mut self, id: SlabId) {
        let slab = self.slabs.remove(&id).expect(HELD);
        self.by_last_use.remove(&slab.listed_at);
        self.set_used(self.used - slab.buffer.bytes());
        let (buffer, free_at) = slab.into_buffer();
        self.pool.put(buffer, free_at);
    }

    /// Recycles the slabs of data that nothing will read again.
    pub fn forget(&mut self, data: DataId) {
        self.by_data.remove(&data).into_iter().flatten().for_each(|(_, id)| self.recycle(id));
    }

    /// Leaves other programs most of what is idle. Call when the device is.
    pub fn trim(&mut self) {
        while self.pool.idle_bytes() > self.cap() / 4 {
            self.pool.take_oldest();
        }
    }
}

/// Columns of any length start on a multiple of four elements, which vector loads need.
fn padded(data: &Arc<Data>, rect: Rect) -> Layout {
    let is_worth_it = rect.cols() > 1 && rect.rows() >= 32 && !data.attachments.is_packed();
    let stride = if is_worth_it { rect.rows().next_multiple_of(4) } else { rect.rows() };
    Layout { whole: rect, stride, ..data.layout }
}
