use std::sync::Arc;

use crate::driver::{EventId, KernelId, Owned, QueueId};
use crate::recording::Recording;
use crate::{Buffer, Context, Error, Region, Result};

/// NVIDIA's driver 580 never returns from a fill of several GiB.
const LONGEST_FILL: usize = 1 << 30;

/// The one way into a driver's queue: checks each command, drops empty ones, counts the rest.
pub(crate) struct Commands {
    pub handle: Arc<Owned<QueueId>>,
    pub context: Context,
    pub issued: u64,
    /// Where launches are noted, while that is wanted.
    pub recording: Option<Box<Recording>>,
    /// The latest transfer's number and event.
    transfer: Option<(u64, Owned<EventId>)>,
}

impl Commands {
    pub fn new(context: Context, handle: Owned<QueueId>) -> Commands {
        Commands { handle: Arc::new(handle), context, issued: 0, recording: None, transfer: None }
    }

    /// An event that completes after all the commands so far. It takes no number.
    pub fn event(&mut self) -> Result<Owned<EventId>> {
        let Owned { driver, id } = &*self.handle;
        match self.transfer.take() {
            Some((number, event)) if number == self.issued => Ok(event),
            _ => Ok(Owned::new(driver, driver.marker(*id)?)),
        }
    }

    fn count_transfer(&mut self, event: EventId) {
        self.issued += 1;
        self.transfer = Some((self.issued, Owned::new(&self.handle.driver, event)));
    }

    /// Refuses a region that this queue cannot reach.
    pub fn check(&self, buffer: &Buffer, region: Region) -> Result<()> {
        if !self.context.owns(buffer) {
            return Err(Error::refused("the buffer belongs to another context"));
        }
        region.check_within(buffer.bytes())
    }

    /// # Safety
    /// `from` holds the region's bytes, packed, and stays unchanged until the command completes.
    pub unsafe fn write(&mut self, from: *const u8, to: &Buffer, region: Region) -> Result<()> {
        self.check(to, region)?;
        if region.bytes() > 0 {
            // SAFETY: the caller's promise.
            let event =
                unsafe { self.handle.driver.write(self.handle.id, from, (to.id(), region))? };
            self.count_transfer(event);
        }
        Ok(())
    }

    /// # Safety
    /// `to` has room for the region's bytes, and is left alone until the command completes.
    pub unsafe fn read(&mut self, from: &Buffer, region: Region, to: *mut u8) -> Result<()> {
        self.check(from, region)?;
        if region.bytes() > 0 {
            // SAFETY: the caller's promise.
            let event =
                unsafe { self.handle.driver.read(self.handle.id, (from.id(), region), to)? };
            self.count_transfer(event);
        }
        Ok(())
    }

    /// The regions must not overlap. One without gaps takes on the shape of the other.
    pub fn copy(
        &mut self,
        source: &Buffer,
        from: Region,
        target: &Buffer,
        to: Region,
    ) -> Result<()> {
        self.check(source, from)?;
        self.check(target, to)?;
        let reshaped = |packed: Region, like: Region| Region {
            offset: packed.offset,
            stride: like.column_bytes,
            ..like
        };
        let (from, to) = match from.bytes() == to.bytes() {
            true if from.bytes() == 0 => return Ok(()),
            true if from.is_contiguous() => (reshaped(from, to), to),
            true if to.is_contiguous() => (from, reshaped(to, from)),
            true if from.columns == to.columns => (from, to),
            _ => return Err(Error::refused(format!("cannot copy {from:?} to {to:?}"))),
        };
        self.handle.driver.copy(self.handle.id, (source.id(), from), (target.id(), to))?;
        self.issued += 1;
        Ok(())
    }

    pub fn fill_zero(&mut self, buffer: &Buffer, region: Region) -> Result<()> {
        self.check(buffer, region)?;
        if region.bytes() == 0 {
            return Ok(());
        }
        let region = region.merged();
        let Owned { driver, id } = &*self.handle;
        for done in (0..region.column_bytes).step_by(LONGEST_FILL) {
            let bytes = LONGEST_FILL.min(region.column_bytes - done);
            driver.fill_zero(*id, buffer.id(), region.offset + done, bytes)?;
            self.issued += 1;
        }
        // OpenCL cannot fill a rectangle. Doubling the zeroed columns needs no kernel or memory.
        let mut done = 1;
        while done < region.columns {
            let zeros = Region { columns: done.min(region.columns - done), ..region };
            self.copy(
                buffer,
                zeros,
                buffer,
                Region { offset: region.column_start(done), ..zeros },
            )?;
            done += zeros.columns;
        }
        Ok(())
    }

    /// # Safety
    /// Every argument is set and alive, and the kernel stays within them.
    pub unsafe fn launch(
        &mut self,
        kernel: KernelId,
        global: &[usize],
        group: Option<&[usize]>,
    ) -> Result<()> {
        // SAFETY: the caller's promise.
        unsafe { self.handle.driver.launch(self.handle.id, kernel, global, group)? };
        self.issued += 1;
        Ok(())
    }
}
