//! One buffer on a device, holding a rectangle of one handle.

use std::sync::{Arc, Weak};

use quadriga_opencl::Buffer;

use super::timeline::{Clock, Lane, Timeline};
use crate::data::{Data, DataId, Layout};
use crate::grid::{Grid, Rect};

pub(super) struct Slab {
    pub data: Weak<Data>,
    pub data_id: DataId,
    pub layout: Layout,
    pub buffer: Buffer,
    /// When a task last asked for it, on the memory's own count.
    pub last_use: u64,
    /// Where the memory's list for eviction has it, which may be an earlier use.
    pub listed_at: u64,
    /// About the memory, not its values: a stale tile may still be being read.
    hazards: Grid<Hazard>,
    any_use: Clock,
}

#[derive(Clone, PartialEq)]
struct Hazard {
    write: Clock,
    read_or_write: Clock,
}

impl Slab {
    /// `free_at` is when the buffer's earlier users are done with it.
    pub fn new(
        data: &Arc<Data>,
        layout: Layout,
        buffer: Buffer,
        free_at: Clock,
        tick: u64,
    ) -> Slab {
        Slab {
            data: Arc::downgrade(data),
            data_id: data.id,
            layout,
            buffer,
            last_use: tick,
            listed_at: tick,
            hazards: Grid::new(layout.whole, Hazard { write: free_at, read_or_write: free_at }),
            any_use: free_at,
        }
    }

    /// When a command may start to read, or to write, `rect`.
    pub fn ready_at(&mut self, rect: Rect, writes: bool) -> Clock {
        let mut clock = Clock::default();
        self.hazards.visit(rect, |hazard| {
            clock.merge(if writes { &hazard.read_or_write } else { &hazard.write });
        });
        clock
    }

    /// Notes that the lane's latest commands read, or write, `rect`.
    pub fn record(&mut self, rect: Rect, writes: bool, timeline: &Timeline, lane: Lane) {
        self.hazards.merge_if_grown(|hazard| {
            for clock in [&mut hazard.write, &mut hazard.read_or_write] {
                if timeline.is_over(clock) {
                    *clock = Clock::default();
                }
            }
        });
        let end = &timeline.now(lane);
        self.any_use.merge(end);
        self.hazards.visit(rect, |hazard| {
            hazard.read_or_write.merge(end);
            if writes {
                hazard.write.merge(end);
            }
        });
    }

    /// The buffer, and when it is free for other data.
    pub fn into_buffer(self) -> (Buffer, Clock) {
        (self.buffer, self.any_use)
    }
}
