use std::sync::atomic::{AtomicU64, Ordering};

use quadriga_core::Element;

use crate::marker::{Flushed, Markers};
use crate::{Buffer, Error, Queue, Region, Result};

/// An in-order queue that numbers its commands from 1.
///
/// Markers and waits take no number: a marker stands for the last command before it. Nothing need
/// start before a [`flush`](Self::flush). Dropping a stream waits for its commands.
pub struct Stream {
    markers: Markers,
    pub(crate) queue: Queue,
    serial: u64,
    /// The number of the latest marker.
    marked: u64,
    completed: u64,
    /// For other streams, by serial, the latest command that this one already waits for.
    awaited: Vec<(u64, u64)>,
}

impl Stream {
    pub(crate) fn new(queue: Queue) -> Stream {
        static SERIALS: AtomicU64 = AtomicU64::new(0);
        Stream {
            markers: Markers::new(queue.commands.handle.clone()),
            queue,
            serial: SERIALS.fetch_add(1, Ordering::Relaxed),
            marked: 0,
            completed: 0,
            awaited: Vec::new(),
        }
    }

    /// The part of the stream that launches kernels.
    pub fn queue(&mut self) -> &mut Queue {
        &mut self.queue
    }

    /// The number of the last command, launches included.
    pub fn issued(&self) -> u64 {
        self.queue.commands.issued
    }

    /// The highest number known to be complete. Does not ask the driver.
    pub fn completed(&self) -> u64 {
        self.completed
    }

    /// Puts a marker after the last command, unless one is there. Does not flush.
    pub fn mark(&mut self) -> Result<()> {
        if self.marked < self.issued() {
            self.markers.add(self.queue.commands.event()?, self.issued());
            self.marked = self.issued();
        }
        Ok(())
    }

    /// Marks the last command and submits everything, in one flush. Free if nothing is new.
    pub fn flush(&mut self) -> Result<()> {
        self.mark()?;
        self.markers.flush()
    }

    /// Checks the flushed markers, and returns the highest number now known to be complete.
    pub fn poll(&mut self) -> Result<u64> {
        while let Some(marker) = self.markers.covering(self.completed + 1)
            && marker.is_complete()?
        {
            // This returns at once, and makes the commands' writes visible to the host.
            self.wait(marker.number())?;
        }
        Ok(self.completed)
    }

    /// Blocks until command `number` is complete, flushing first if need be.
    pub fn wait(&mut self, number: u64) -> Result<()> {
        if number > self.completed {
            let marker = self.flushed_marker(number)?;
            marker.wait()?;
            self.completed = marker.number();
            self.markers.retire(self.completed);
        }
        Ok(())
    }

    /// Makes later commands here start after command `number` of `other`, which is flushed if
    /// need be. The host does not wait.
    pub fn wait_for(&mut self, other: &mut Stream, number: u64) -> Result<()> {
        let serial = other.serial;
        let is_awaited = |&(stream, latest): &(u64, u64)| stream == serial && latest >= number;
        if number <= other.completed || self.awaited.iter().any(is_awaited) {
            return Ok(());
        }
        if !self.queue.context().is(other.queue.context()) {
            return Err(Error::refused("a stream cannot wait for a stream of another context"));
        }
        let marker = other.flushed_marker(number)?;
        marker.hold_back(self.queue.commands.handle.id)?;
        self.awaited.retain(|&(stream, _)| stream != serial);
        self.awaited.push((serial, marker.number()));
        Ok(())
    }

    fn flushed_marker(&mut self, number: u64) -> Result<&Flushed> {
        if self.markers.covering(number).is_none() {
            self.flush()?;
        }
        self.markers.covering(number).ok_or_else(|| {
            let issued = self.issued();
            Error::refused(format!("cannot wait for command {number}: only {issued} were issued"))
        })
    }

    /// Sets a region to zero.
    pub fn fill_zero(&mut self, buffer: &Buffer, region: Region) -> Result<()> {
        self.queue.commands.fill_zero(buffer, region)
    }

    /// Copies between regions of the same shape in two different buffers.
    pub fn copy(
        &mut self,
        from: &Buffer,
        from_region: Region,
        to: &Buffer,
        to_region: Region,
    ) -> Result<()> {
        if from.serial == to.serial {
            return Err(Error::refused("a copy needs two different buffers"));
        }
        self.queue.commands.copy(from, from_region, to, to_region)
    }

    /// Makes a buffer that holds `values`, and waits for the whole stream.
    pub fn upload<T: Element>(&mut self, values: &[T]) -> Result<Buffer> {
        let buffer = self.queue.context().buffer(size_of_val(values))?;
        let region = Region::contiguous(0, buffer.bytes());
        // SAFETY: `values` is borrowed until the stream has drained.
        unsafe { self.queue.commands.write(values.as_ptr().cast(), &buffer, region)? };
        self.drain()?;
        Ok(buffer)
    }

    /// Reads the first `len` elements of a buffer, after everything else in the stream.
    pub fn download<T: Element>(&mut self, buffer: &Buffer, len: usize) -> Result<Vec<T>> {
        let region = Region::contiguous(0, len.saturating_mul(size_of::<T>()));
        self.download_region(buffer, region)
    }

    /// Reads a region of whole elements, packed, after everything else in the stream.
    pub fn download_region<T: Element>(
        &mut self,
        buffer: &Buffer,
        region: Region,
    ) -> Result<Vec<T>> {
        region.check_within(buffer.bytes())?;
        let mut values = vec![T::zeroed(); region.bytes().div_ceil(size_of::<T>())];
        // SAFETY: `values` has the region's size, and is left alone until the stream has drained.
        unsafe { self.queue.commands.read(buffer, region, values.as_mut_ptr().cast())? };
        self.drain()?;
        Ok(values)
    }

    /// Returns when no command is running any more, even if it returns an error.
    fn drain(&mut self) -> Result<()> {
        self.wait(self.issued()).inspect_err(|_| self.finish())
    }

    fn finish(&self) {
        let queue = &self.queue.commands.handle;
        if let Err(error) = queue.driver.finish(queue.id) {
            tracing::debug!("{error}");
        }
    }
}

impl Drop for Stream {
    fn drop(&mut self) {
        // A driver that is still at work when the process ends can crash it.
        if self.completed < self.issued() {
            self.finish();
        }
    }
}
