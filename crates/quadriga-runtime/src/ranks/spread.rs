//! What lies behind a distributed handle on one rank.

use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

use parking_lot::Mutex;
use rustc_hash::FxHashMap;

use super::directory::CopyId;
use super::distribution::Blocks;
use crate::data::{Data, Layout, Spares, Storage};
use crate::grid::Rect;
use crate::task::TaskRef;

/// Up to this height a block has no gaps, so that it travels as one run of bytes.
const TALLEST_PACKED: usize = 2048;

pub(crate) struct Spread {
    /// What every rank calls the handle.
    pub number: u32,
    pub blocks: Blocks,
    /// Only changed within a step.
    owners: Box<[AtomicU32]>,
    /// This rank's blocks that have been used so far.
    pub(super) own: Mutex<FxHashMap<usize, Arc<Data>>>,
    /// Kept here, so that they go with the handle whenever a rank happens to drop it.
    pub(super) copies: Mutex<FxHashMap<CopyId, Arc<Data>>>,
    /// Tasks that follow the users of the copies and blocks that this rank has given up.
    pub(super) departures: Mutex<Vec<(Rect, TaskRef)>>,
}

impl Spread {
    pub fn new(number: u32, blocks: Blocks, owners: Vec<u32>) -> Spread {
        let owners = owners.into_iter().map(AtomicU32::new).collect();
        let (own, copies, departures) = Default::default();
        Spread { number, blocks, owners, own, copies, departures }
    }

    /// Has waits for `rect` wait for `last` too.
    pub(super) fn note_departure(&self, rect: Rect, last: Option<TaskRef>) {
        let mut departures = self.departures.lock();
        if departures.len() == departures.capacity() {
            departures.retain(|(_, task)| !task.is_finished());
            let kept = departures.len();
            departures.reserve(kept);
        }
        departures.extend(last.map(|last| (rect, last)));
    }

    #[inline]
    pub fn owner(&self, block: usize) -> usize {
        self.owners[block].load(Relaxed) as usize
    }

    /// The owner of the block where `rect` starts.
    #[inline]
    pub fn owner_at(&self, rect: Rect) -> usize {
        self.owner(self.blocks.at(rect))
    }

    pub(super) fn set_owner(&self, block: usize, rank: usize) {
        self.owners[block].store(rank as u32, Relaxed);
    }

    /// A block of `whole`, whose spread this is. It belongs to this rank.
    pub fn block(&self, whole: &Data, block: usize) -> Arc<Data> {
        let make = || stand_in(whole, self.blocks.rect(block), None);
        self.own.lock().entry(block).or_insert_with(make).clone()
    }
}

/// The layout of `rect` of `whole`, apart from the rest and under the same row and column numbers.
pub(crate) fn packed(whole: &Data, rect: Rect) -> Layout {
    Layout { whole: rect, stride: rect.rows(), ..whole.layout }
}

/// Ordinary data for `rect` of `whole`: zeros, or with `spares` unspecified values.
pub(super) fn stand_in(whole: &Data, rect: Rect, spares: Option<&Arc<Spares>>) -> Arc<Data> {
    let mut layout = packed(whole, rect);
    if rect.rows() > TALLEST_PACKED && !whole.attachments.is_packed() {
        layout.stride = Layout::fast_stride(rect.rows(), rect.cols(), layout.element_bytes);
    }
    let storage = Storage::zeros_aligned(layout.bytes(), whole.alignment()).recycling(spares);
    whole.sibling(layout, storage)
}
