//! Moves tiles to, from and within a device, and tells the coherence machine.

use std::collections::VecDeque;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Instant;

use quadriga_opencl::{Context, Downloader, Result, Uploader};
use rustc_hash::FxHashMap;

use super::Device;
use super::slab::Slab;
use super::timeline::{DOWNLOAD, Lane, Timeline, UPLOAD};
use crate::data::coherence::{Replica, SlabId, Source};
use crate::data::{Data, Waiter};
use crate::error::Poison;
use crate::grid::Rect;
use crate::tracer::Tracer;

pub(super) type Slabs = FxHashMap<SlabId, Slab>;

pub(super) struct Transfers<'a> {
    device: &'a Device,
    tracer: &'a Tracer,
    uploader: Uploader,
    downloader: Downloader,
    pub timeline: Timeline,
    /// Oldest first. Each keeps alive the host memory that it is bound for.
    write_backs: VecDeque<WriteBack>,
    last_landing: Instant,
    /// Tasks whose transfers have ended, for the issuer to send on.
    pub woken: Vec<Waiter>,
}

struct WriteBack {
    data: Arc<Data>,
    rect: Rect,
    /// Of its last command on the download lane.
    number: u64,
    issued: Instant,
}

impl<'a> Transfers<'a> {
    pub fn new(device: &'a Device, tracer: &'a Tracer, context: &Context) -> Result<Self> {
        Ok(Transfers {
            device,
            tracer,
            last_landing: Instant::now(),
            uploader: Uploader::new(context),
            downloader: Downloader::new(context),
            timeline: Timeline::new(context)?,
            write_backs: VecDeque::new(),
            woken: Vec::new(),
        })
    }

    /// Issues the commands that give a slab what it lacks of a claimed rectangle.
    pub fn fill(&mut self, slabs: &mut Slabs, id: SlabId, data: &Data, rect: Rect) -> Result<()> {
        let replica = Replica { device: self.device.index(), slab: id };
        let missing = data.residency().coherence.missing(rect, replica);
        for (part, source) in missing {
            if let Source::Slab(from) = source {
                let [from, to] = slabs.get_disjoint_mut([&from, &id]).map(|slab| slab.expect(HELD));
                self.copy(from, to, part)?;
            } else {
                self.send(slabs.get_mut(&id).expect(HELD), data, part, source)?;
            }
            data.residency().coherence.share(part, replica);
        }
        Ok(())
    }

    fn copy(&mut self, from: &mut Slab, to: &mut Slab, rect: Rect) -> Result<()> {
        let mut start = from.ready_at(rect, false);
        start.merge(&to.ready_at(rect, true));
        let stream = self.timeline.after(UPLOAD, &start)?;
        stream.copy(&from.buffer, from.layout.region(rect), &to.buffer, to.layout.region(rect))?;
        from.record(rect, false, &self.timeline, UPLOAD);
        to.record(rect, true, &self.timeline, UPLOAD);
        Ok(())
    }

    fn send(&mut self, slab: &mut Slab, data: &Data, rect: Rect, source: Source) -> Result<()> {
        if source == Source::HostLater {
            // Making room for this very task evicted its values.
            self.timeline.wait(&self.timeline.now(DOWNLOAD))?;
            self.land();
        }
        let stream = self.timeline.after(UPLOAD, &slab.ready_at(rect, true))?;
        let region = slab.layout.region(rect);
        // A host's copy that has not been allocated is all zeros.
        if let Some(host) = data.allocated_host().filter(|_| source != Source::Zeros) {
            let host = host.as_ptr();
            let (host_region, started) = (data.layout.region(rect), Instant::now());
            // SAFETY: the host's copy is current, and writers wait for the task that this is for.
            unsafe { self.uploader.upload(stream, host, host_region, &slab.buffer, region)? };
            self.account(UPLOAD, data, rect, started);
        } else {
            stream.fill_zero(&slab.buffer, region)?;
        }
        slab.record(rect, true, &self.timeline, UPLOAD);
        Ok(())
    }

    /// Issues write-backs that the coherence machine has just marked as started.
    pub fn write_back(
        &mut self,
        slabs: &mut Slabs,
        data: &Arc<Data>,
        parts: &[(Rect, SlabId)],
    ) -> Result<()> {
        // Listed before any can fail, so that a fault accounts for them all.
        let first = self.write_backs.len();
        let issued = Instant::now();
        let listed =
            |&(rect, _): &_| WriteBack { data: data.clone(), rect, number: u64::MAX, issued };
        self.write_backs.extend(parts.iter().map(listed));
        for (index, &(rect, id)) in parts.iter().enumerate() {
            let host = data.allocated_host().expect("allocated by a claim or an eviction").as_ptr();
            let slab = slabs.get_mut(&id).expect(HELD);
            let stream = self.timeline.after(DOWNLOAD, &slab.ready_at(rect, false))?;
            let (region, host_region) = (slab.layout.region(rect), data.layout.region(rect));
            // SAFETY: no task touches the host's copy of an arriving tile, and `write_backs` keeps
            // it allocated until it has landed or the downloader has abandoned it.
            self.write_backs[first + index].number = unsafe {
                self.downloader.download(stream, &slab.buffer, region, host, host_region)?
            };
            slab.record(rect, false, &self.timeline, DOWNLOAD);
        }
        Ok(())
    }

    /// Ends the write-backs that are known to be complete.
    pub fn land(&mut self) {
        let landed = self.downloader.land(self.timeline.stream(DOWNLOAD));
        while let Some(done) = self.write_backs.pop_front_if(|next| next.number <= landed) {
            self.last_landing =
                self.account(DOWNLOAD, &done.data, done.rect, done.issued.max(self.last_landing));
            let mut residency = done.data.residency();
            residency.coherence.end_write_back(done.rect);
            self.woken.extend(residency.take_waiters(done.rect));
        }
    }

    /// After a fault, marks as lost whatever was only in `slabs` or on its way from them.
    pub fn abandon(&mut self, slabs: &Slabs, poison: &Arc<Poison>) {
        self.downloader.abandon();
        let arriving = self.write_backs.drain(..).map(|pending| (pending.data, pending.rect));
        let held =
            slabs.values().filter_map(|slab| Some((slab.data.upgrade()?, slab.layout.whole)));
        for (data, rect) in arriving.chain(held) {
            let mut residency = data.residency();
            residency.coherence.lose(rect, self.device.index(), poison);
            self.woken.extend(residency.take_waiters(rect));
        }
    }

    /// Notes a transfer that has kept the host since `started`, and returns the time.
    fn account(&self, lane: Lane, data: &Data, rect: Rect, started: Instant) -> Instant {
        let (bytes, now) = (rect.area() * data.layout.element_bytes, Instant::now());
        self.device.bytes_moved.fetch_add(bytes as u64, Relaxed);
        // Several write-backs may land at one look, so only uploads are timed one by one.
        if lane == UPLOAD {
            self.device.transfer_rate.learn(bytes, now - started);
        }
        if let Some(recorder) = self.tracer.recorder() {
            let name = if lane == UPLOAD { "upload" } else { "download" };
            let lane = self.tracer.lane(self.device.index(), lane);
            recorder.transfer(lane, name, bytes as u64, started, now);
        }
        now
    }
}

pub(super) const HELD: &str = "a slab outlives its replicas and the task that it is bound to";
