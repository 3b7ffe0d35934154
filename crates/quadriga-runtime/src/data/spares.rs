//! Host memory that is kept for the next handle of the same size. Fresh pages cost more than a pass
//! over them does.

use std::collections::VecDeque;
use std::sync::OnceLock;

use parking_lot::Mutex;
use quadriga_core::host;

use super::storage::Block;

/// Below this the allocator does as well.
pub(super) const FEWEST_BYTES: usize = 64 << 10;
const MOST_BLOCKS: usize = 64;
/// This much is kept without asking how much memory is free.
const SURELY_AFFORDABLE: usize = 32 << 20;

/// The memory of dropped handles, up to an eighth of what is free.
#[derive(Default)]
pub struct Spares {
    /// With their sizes, oldest first.
    idle: Mutex<VecDeque<(usize, Block)>>,
    limit: OnceLock<usize>,
}

impl Spares {
    /// Spares that keep only what is surely affordable.
    pub(crate) fn few() -> Spares {
        Spares { idle: Mutex::default(), limit: 0.into() }
    }

    pub(super) fn take(&self, bytes: usize) -> Option<Block> {
        let mut idle = self.idle.lock();
        let newest = idle.iter().rposition(|(size, _)| *size == bytes)?;
        idle.remove(newest).map(|(_, block)| block)
    }

    pub(super) fn put(&self, bytes: usize, block: Block) {
        // Declared first, so that the memory is given back after the lock.
        let mut surplus = Vec::new();
        let mut idle = self.idle.lock();
        idle.push_back((bytes, block));
        while idle.len() > MOST_BLOCKS || !self.affords(idle.iter().map(|(size, _)| size).sum()) {
            surplus.extend(idle.pop_front());
        }
    }

    /// Gives all the memory back.
    pub(super) fn clear(&self) {
        self.idle.lock().clear();
    }

    fn affords(&self, bytes: usize) -> bool {
        bytes <= SURELY_AFFORDABLE
            || bytes <= *self.limit.get_or_init(|| (host::available_memory() / 8) as usize)
    }
}
