//! Transfers through pinned memory, which a device reads and writes several times faster than
//! ordinary memory.

mod copier;
mod crew;
mod ring;

use std::collections::VecDeque;

pub(crate) use copier::Copier;
use copier::{Direction, HostCopy};
use ring::Ring;

use crate::{Buffer, Context, Error, Region, Result, Stream};

/// Checks a transfer, and returns its device and host regions in their simplest form.
fn checked(stream: &Stream, buffer: &Buffer, device: Region, host: Region) -> Result<[Region; 2]> {
    stream.queue.commands.check(buffer, device)?;
    host.check_within(isize::MAX as usize)?;
    if host.bytes() != device.bytes() {
        return Err(Error::refused(format!("cannot transfer between {host:?} and {device:?}")));
    }
    Ok([device.merged(), host.merged()])
}

/// Sends host memory to the device, on one stream.
///
/// Small transfers share pinned memory and do not flush. Large ones are cut into chunks, each
/// flushed so that it travels while the next is packed. A call blocks only while all the pinned
/// memory is in use. Dropping the uploader waits for its stream.
pub struct Uploader {
    ring: Ring,
}

impl Uploader {
    /// Pins nothing yet.
    pub fn new(context: &Context) -> Uploader {
        Uploader { ring: Ring::new(context) }
    }

    /// Enqueues a transfer. On return the host memory is no longer needed, and the data is on the
    /// device once `stream.issued()` is complete.
    ///
    /// # Safety
    /// `host_region`, counted from `host`, may be read during the call.
    pub unsafe fn upload(
        &mut self,
        stream: &mut Stream,
        host: *const u8,
        host_region: Region,
        buffer: &Buffer,
        region: Region,
    ) -> Result<()> {
        let [region, host_region] = checked(stream, buffer, region, host_region)?;
        let is_large = self.ring.begin(stream, region.bytes())?;
        let mut done = 0;
        while done < region.bytes() {
            let chunk = region.piece(done, self.ring.chunk_bytes());
            let bytes = chunk.bytes();
            let staged = self.ring.reserve(stream, bytes, |_| {})?;
            let copy = HostCopy { host: host.cast_mut(), host_region, skip: done, staged, bytes };
            // SAFETY: the caller lends the host memory, and the ring the staged bytes, which it
            // does not hand out again until the stream's next command is complete.
            unsafe {
                stream.queue.context().copier().run(&copy, Direction::Pack);
                stream.queue.commands.write(staged, buffer, chunk)?;
            }
            self.ring.commit(stream);
            if is_large {
                stream.flush()?;
            }
            done += bytes;
        }
        Ok(())
    }
}

/// Brings device memory to the host, on one stream. It stages and flushes like an [`Uploader`].
pub struct Downloader {
    ring: Ring,
    /// Chunks that are still to be unpacked, with the numbers of their commands, oldest first.
    pending: VecDeque<(u64, HostCopy)>,
}

impl Downloader {
    /// Pins nothing yet.
    pub fn new(context: &Context) -> Downloader {
        Downloader { ring: Ring::new(context), pending: VecDeque::new() }
    }

    /// Enqueues a transfer, and returns the number of its last command. After an error, the host
    /// memory may be partly written, and is not touched again.
    ///
    /// # Safety
    /// `host_region`, counted from `host`, stays valid and is left alone until
    /// [`land`](Self::land) returns that number or more, or the downloader is abandoned or dropped.
    pub unsafe fn download(
        &mut self,
        stream: &mut Stream,
        buffer: &Buffer,
        region: Region,
        host: *mut u8,
        host_region: Region,
    ) -> Result<u64> {
        let [region, host_region] = checked(stream, buffer, region, host_region)?;
        let is_large = self.ring.begin(stream, region.bytes())?;
        let before = stream.issued();
        let mut enqueue_chunks = || {
            let mut done = 0;
            while done < region.bytes() {
                let chunk = region.piece(done, self.ring.chunk_bytes());
                let bytes = chunk.bytes();
                let vacate = |stream: &Stream| unpack(&mut self.pending, stream);
                let staged = self.ring.reserve(stream, bytes, vacate)?;
                // SAFETY: the ring does not hand the staged bytes out again until this command is
                // complete and they are unpacked.
                unsafe { stream.queue.commands.read(buffer, chunk, staged)? };
                self.ring.commit(stream);
                let copy = HostCopy { host, host_region, skip: done, staged, bytes };
                self.pending.push_back((stream.issued(), copy));
                if is_large {
                    stream.flush()?;
                }
                done += bytes;
            }
            Ok(stream.issued())
        };
        enqueue_chunks().inspect_err(|_| self.pending.retain(|&(number, _)| number <= before))
    }

    /// Copies out every chunk up to `stream.completed()`, and returns that number. Does not ask
    /// the driver.
    ///
    /// # Panics
    /// If this is not the stream that the downloads were enqueued on.
    pub fn land(&mut self, stream: &Stream) -> u64 {
        assert!(self.ring.may_serve(stream), "a downloader serves one stream");
        unpack(&mut self.pending, stream);
        stream.completed()
    }

    /// Forgets the chunks that have not landed, as after a fault.
    pub fn abandon(&mut self) {
        self.pending.clear();
    }
}

fn unpack(pending: &mut VecDeque<(u64, HostCopy)>, stream: &Stream) {
    while let Some((_, copy)) = pending.pop_front_if(|(number, _)| *number <= stream.completed()) {
        // SAFETY: the chunk has arrived, and the caller of `download` still lends the host memory.
        unsafe { stream.queue.context().copier().run(&copy, Direction::Unpack) };
    }
}
