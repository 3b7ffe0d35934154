//! Feeds the trace, if one is wanted. Its lanes are the cores, then each device's queues, and on a
//! rank then its messages.

use std::path::Path;
use std::time::Instant;

use parking_lot::Mutex;
use quadriga_mpi::{Job, Step};
use quadriga_trace::{Document, Lane, LaneKind, Recorder};

use crate::device::{COMPUTE_LANES, Device, LANES};
use crate::error::{Error, Result};
use crate::ranks::Ranks;
use crate::task::Task;

#[derive(Default)]
pub(crate) struct Tracer {
    recorder: Option<Recorder>,
    cores: usize,
    /// The lane of messages, and when the last one on it ended.
    messages: Option<(usize, Mutex<Instant>)>,
}

impl Tracer {
    pub fn create(
        path: &Path,
        cores: usize,
        devices: &[Device],
        ranks: Option<&Ranks>,
    ) -> Result<Tracer> {
        let worker = |name| Lane { name, kind: LaneKind::Worker };
        let mut lanes: Vec<Lane> = (0..cores).map(|core| worker(format!("cpu {core}"))).collect();
        for name in devices.iter().map(Device::label) {
            lanes.extend((0..COMPUTE_LANES).map(|queue| worker(format!("{name}, queue {queue}"))));
            let transfers =
                |way| Lane { name: format!("{name}, {way}"), kind: LaneKind::Transfers };
            lanes.extend(["uploads", "downloads"].map(transfers));
        }
        let Some(ranks) = ranks else {
            let recorder = Recorder::create(path, lanes).map_err(|error| refusal(path, error))?;
            return Ok(Tracer { recorder: Some(recorder), cores, messages: None });
        };
        let messages = Some((lanes.len(), Mutex::new(Instant::now())));
        lanes.push(Lane { name: "messages".into(), kind: LaneKind::Transfers });
        Ok(Tracer { recorder: Some(shared_recorder(path, lanes, ranks.job)?), cores, messages })
    }

    pub fn recorder(&self) -> Option<&Recorder> {
        self.recorder.as_ref()
    }

    /// The trace's lane for one of a device's.
    pub fn lane(&self, device: usize, lane: usize) -> usize {
        self.cores + device * LANES + lane
    }

    pub fn task(&self, lane: usize, task: &Task, start: Instant, end: Instant) {
        if let Some(recorder) = &self.recorder {
            let failed = task.links.is_poisoned();
            recorder.task(lane, task.sequence, &task.spec.name, start, end, failed);
        }
    }

    /// A message from rank `from` has just arrived. Those that overlapped are shown in turn.
    pub fn message(&self, from: usize, bytes: u64, started: Instant) {
        if let Some((recorder, (lane, latest))) = self.recorder.as_ref().zip(self.messages.as_ref())
        {
            let end = Instant::now();
            let start = started.max(std::mem::replace(&mut latest.lock(), end));
            recorder.transfer(*lane, &format!("from rank {from}"), bytes, start, end);
        }
    }

    pub fn flush(&self) {
        self.recorder.iter().for_each(Recorder::flush);
    }
}

/// Rank 0 writes the file, and every rank sends it its events. Their times count from the moment at
/// which each hears that the file is open.
fn shared_recorder(path: &Path, lanes: Vec<Lane>, job: &'static Job) -> Result<Recorder> {
    let step = |action| Step::new(action, "".into(), None);
    let digest = job.enter(step("starts a trace"));
    let open = || {
        let document = Document::for_ranks(path).map_err(|error| error.to_string())?;
        job.listen(digest, path.into(), move |events| document.append(events));
        Ok(())
    };
    let opened: std::result::Result<(), String> = if job.rank == 0 { open() } else { Ok(()) };
    let opened = job.exchange(step("has started a trace"), &opened)?.swap_remove(0);
    opened.map_err(|error| refusal(path, error))?;
    Ok(Recorder::of_rank((job.rank, job.size), lanes, move |events| job.report(digest, events)))
}

fn refusal(path: &Path, error: impl std::fmt::Display) -> Error {
    let problem = format!("cannot write {}: {error}", path.display());
    Error::Setting { setting: "QUADRIGA_TRACE", problem }
}
