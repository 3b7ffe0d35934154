//! Events that cannot be watched before they are flushed.
//!
//! A command need not start until its queue is flushed, and a marker is a command. Flushing a
//! kernel and then polling a marker enqueued after it works on drivers that submit eagerly, and
//! hangs on the others. So the raw event never leaves this module, only a [`Flushed`] marker can
//! be polled or waited on, and only a successful flush of its own queue makes one.
//!
//! ```
//! fn poll(marker: &quadriga_opencl::marker::Flushed) {
//!     let _ = marker.is_complete();
//!     let _ = marker.wait();
//! }
//! ```
//! ```compile_fail,E0599
//! fn poll(marker: &quadriga_opencl::marker::Unflushed) {
//!     let _ = marker.is_complete();
//! }
//! ```
//! ```compile_fail,E0599
//! fn wait(marker: &quadriga_opencl::marker::Unflushed) {
//!     let _ = marker.wait();
//! }
//! ```

use std::collections::VecDeque;
use std::sync::Arc;

use crate::Result;
use crate::driver::{EventId, Owned, QueueId};

/// A marker that its driver may not have seen yet.
pub struct Unflushed {
    event: Owned<EventId>,
    number: u64,
}

/// A marker that will complete, or fail, with no further call.
pub struct Flushed {
    event: Owned<EventId>,
    number: u64,
}

impl Flushed {
    /// Whether the commands before the marker are done. Only a wait makes their writes visible.
    pub fn is_complete(&self) -> Result<bool> {
        self.event.driver.is_complete(self.event.id)
    }

    /// Blocks until the commands before the marker are done.
    pub fn wait(&self) -> Result<()> {
        self.event.driver.wait(self.event.id)
    }

    /// Makes later commands of `queue` start after this marker.
    pub(crate) fn hold_back(&self, queue: QueueId) -> Result<()> {
        self.event.driver.barrier(queue, self.event.id)
    }

    /// The number of the last command before the marker.
    pub(crate) fn number(&self) -> u64 {
        self.number
    }
}

/// The markers of one queue that are not known to be complete, oldest first.
pub(crate) struct Markers {
    queue: Arc<Owned<QueueId>>,
    flushed: VecDeque<Flushed>,
    unflushed: Vec<Unflushed>,
}

impl Markers {
    pub fn new(queue: Arc<Owned<QueueId>>) -> Markers {
        Markers { queue, flushed: VecDeque::new(), unflushed: Vec::new() }
    }

    /// Takes over an event of this queue that stands for command `number`.
    pub fn add(&mut self, event: Owned<EventId>, number: u64) {
        self.unflushed.push(Unflushed { event, number });
    }

    /// Flushes the queue, if it has unflushed markers.
    pub fn flush(&mut self) -> Result<()> {
        if !self.unflushed.is_empty() {
            self.queue.driver.flush(self.queue.id)?;
            let promote = |Unflushed { event, number }| Flushed { event, number };
            self.flushed.extend(self.unflushed.drain(..).map(promote));
        }
        Ok(())
    }

    /// The earliest flushed marker at or after command `number`.
    pub fn covering(&self, number: u64) -> Option<&Flushed> {
        self.flushed.get(self.flushed.partition_point(|marker| marker.number < number))
    }

    /// Lets go of the markers up to command `number`.
    pub fn retire(&mut self, number: u64) {
        while self.flushed.pop_front_if(|marker| marker.number <= number).is_some() {}
    }
}
