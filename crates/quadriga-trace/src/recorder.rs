//! Recording: a buffer for each source of events, in front of one file.

use std::io;
use std::path::Path;
use std::time::Instant;

use parking_lot::Mutex;

use crate::encode::{Batch, Interval};
use crate::file::TraceFile;

/// A buffer goes to the file once it holds this much.
const BUFFER_BYTES: usize = 64 << 10;
/// Every buffer goes to the file when a lane has kept events for this long, so that a killed run
/// of slow tasks loses little.
const LONGEST_HOLD_NANOSECONDS: u64 = 1_000_000_000;

/// A row of the chart. The spans on one lane do not overlap.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Lane {
    /// The row's label.
    pub name: String,
    /// What happens on it.
    pub kind: LaneKind,
}

/// What happens on a [`Lane`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Deserialize, serde::Serialize)]
#[serde(rename_all = "lowercase")]
pub enum LaneKind {
    /// Tasks run.
    Worker,
    /// Data moves between memories.
    Transfers,
}

/// Writes a trace from any number of threads, in memory that depends only on the number of lanes.
///
/// The file is a whole JSON document after every append. If an append fails, the recorder warns
/// once and writes no more. Instants from before its creation count as the moment of its creation.
pub struct Recorder {
    origin: Instant,
    lanes: Box<[Mutex<LaneBuffer>]>,
    submissions: Mutex<Batch>,
    memory: Mutex<Batch>,
    /// `None` after a failed append. Locked after a buffer, never before one.
    file: Mutex<Option<TraceFile>>,
}

/// Aligned so that two workers never write to one cache line.
#[derive(Default)]
#[repr(align(128))]
struct LaneBuffer {
    batch: Batch,
    /// When the first span in the batch began.
    held_since: u64,
}

impl Recorder {
    /// Starts a trace at `path`, replacing any file there. A lane is known by its index in `lanes`.
    pub fn create(path: &Path, lanes: Vec<Lane>) -> io::Result<Recorder> {
        let mut opening = Batch::default();
        opening.opening(&lanes);
        let file = opening.drain(|document| TraceFile::create(path, document))?;
        Ok(Recorder {
            origin: Instant::now(),
            lanes: lanes.iter().map(|_| Mutex::default()).collect(),
            submissions: Mutex::default(),
            memory: Mutex::default(),
            file: Mutex::new(Some(file)),
        })
    }

    /// Records that a task ran. Panics if there is no such lane.
    pub fn task(
        &self,
        lane: usize,
        id: u64,
        name: &str,
        start: Instant,
        end: Instant,
        failed: bool,
    ) {
        self.span(lane, start, end, |batch, interval| batch.task(interval, id, name, failed));
    }

    /// Records a task's place in the graph, whether or not it will run. Its `predecessors` have
    /// smaller ids.
    pub fn submitted(&self, id: u64, name: &str, predecessors: &[u64]) {
        let mut batch = self.submissions.lock();
        batch.submission(id, name, predecessors);
        self.append_if_full(&mut batch);
    }

    /// Records that `bytes` were copied. Panics if there is no such lane.
    pub fn transfer(
        &self,
        lane: usize,
        name: &'static str,
        bytes: u64,
        start: Instant,
        end: Instant,
    ) {
        self.span(lane, start, end, |batch, interval| batch.transfer(interval, name, bytes));
    }

    /// Records that `device` holds `bytes` from `at` on.
    pub fn memory(&self, device: &str, bytes: u64, at: Instant) {
        let mut batch = self.memory.lock();
        batch.memory(device, bytes, self.nanoseconds(at));
        self.append_if_full(&mut batch);
    }

    /// Writes everything recorded so far to the file. Dropping the recorder does so too.
    pub fn flush(&self) {
        self.append(&mut self.submissions.lock());
        self.append(&mut self.memory.lock());
        for lane in &self.lanes {
            self.append(&mut lane.lock().batch);
        }
    }

    fn span(
        &self,
        lane: usize,
        start: Instant,
        end: Instant,
        encode: impl FnOnce(&mut Batch, Interval),
    ) {
        let (start, end) = (self.nanoseconds(start), self.nanoseconds(end));
        let mut buffer = self.lanes[lane].lock();
        if buffer.batch.len() == 0 {
            buffer.held_since = start;
        }
        encode(&mut buffer.batch, Interval { lane, start, end });
        if end.saturating_sub(buffer.held_since) < LONGEST_HOLD_NANOSECONDS {
            self.append_if_full(&mut buffer.batch);
        } else {
            drop(buffer);
            self.flush();
        }
    }

    fn nanoseconds(&self, instant: Instant) -> u64 {
        instant.saturating_duration_since(self.origin).as_nanos() as u64
    }

    fn append_if_full(&self, batch: &mut Batch) {
        if batch.len() >= BUFFER_BYTES {
            self.append(batch);
        }
    }

    #[cold]
    fn append(&self, batch: &mut Batch) {
        if batch.len() == 0 {
            return;
        }
        batch.drain(|events| {
            let mut slot = self.file.lock();
            let Some(file) = slot.as_mut() else { return };
            if let Err(error) = file.append(events) {
                quadriga_core::warn(format_args!(
                    "cannot add to the trace {}: {error}; the rest of this run is not recorded",
                    file.path().display()
                ));
                *slot = None;
            }
        });
    }
}

impl Drop for Recorder {
    fn drop(&mut self) {
        self.flush();
    }
}
