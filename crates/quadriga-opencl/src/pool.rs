use std::collections::{BTreeMap, BTreeSet};
use std::ops::RangeInclusive;

use crate::Buffer;

/// Idle buffers, each with a note of who last used it.
pub struct Pool<Tag> {
    by_arrival: BTreeMap<u64, (Buffer, Tag)>,
    /// The size and arrival of each buffer.
    by_size: BTreeSet<(usize, u64)>,
    arrivals: u64,
    idle_bytes: usize,
}

impl<Tag> Default for Pool<Tag> {
    fn default() -> Self {
        Pool { by_arrival: BTreeMap::new(), by_size: BTreeSet::new(), arrivals: 0, idle_bytes: 0 }
    }
}

impl<Tag> Pool<Tag> {
    /// Keeps a buffer for later.
    pub fn put(&mut self, buffer: Buffer, tag: Tag) {
        self.arrivals += 1;
        self.idle_bytes += buffer.bytes();
        self.by_size.insert((buffer.bytes(), self.arrivals));
        self.by_arrival.insert(self.arrivals, (buffer, tag));
    }

    /// Takes the smallest buffer with a size in the range; of equals, the one idle for longest.
    pub fn take(&mut self, bytes: RangeInclusive<usize>) -> Option<(Buffer, Tag)> {
        let &(size, arrival) = self.by_size.range((*bytes.start(), 0)..).next()?;
        if bytes.contains(&size) { self.remove(arrival) } else { None }
    }

    /// Takes the buffer that has been idle for longest.
    pub fn take_oldest(&mut self) -> Option<(Buffer, Tag)> {
        self.remove(*self.by_arrival.first_key_value()?.0)
    }

    /// The size of all the buffers together.
    pub fn idle_bytes(&self) -> usize {
        self.idle_bytes
    }

    fn remove(&mut self, arrival: u64) -> Option<(Buffer, Tag)> {
        let (buffer, tag) = self.by_arrival.remove(&arrival)?;
        self.by_size.remove(&(buffer.bytes(), arrival));
        self.idle_bytes -= buffer.bytes();
        Some((buffer, tag))
    }
}
