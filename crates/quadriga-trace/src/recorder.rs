//! Recording: a buffer for each source of events, in front of one file.

use std::io;
use std::path::Path;
use std::time::Instant;

use parking_lot::Mutex;

use crate::encode::{Batch, Interval, Process};
use crate::file::Document;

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
    /// Is called with a buffer locked.
    sink: Sink,
}

type Sink = Box<dyn Fn(&[u8]) + Send + Sync>;

/// Aligned so that two workers never write to one cache line.
#[repr(align(128))]
struct LaneBuffer {
    batch: Batch,
    /// When the first span in the batch began.
    held_since: u64,
}

impl Recorder {
    /// Starts a trace at `path`, replacing any file there. A lane is known by its index in `lanes`.
    pub fn create(path: &Path, lanes: Vec<Lane>) -> io::Result<Recorder> {
        let mut opening = Batch::new(Process::ALONE);
        opening.opening("Quadriga");
        opening.lanes(&lanes);
        let document = Document::create(path, opening)?;
        Ok(Recorder::new(Process::ALONE, &lanes, Box::new(move |events| document.append(events))))
    }

    /// Records one of several ranks. `sink` is to take its events to a [`Document`], in order. Task
    /// `id` appears there as `id * ranks + rank`.
    pub fn of_rank(
        (rank, ranks): (usize, usize),
        lanes: Vec<Lane>,
        sink: impl Fn(&[u8]) + Send + Sync + 'static,
    ) -> Recorder {
        let process = Process(rank as u64, ranks as u64);
        let mut opening = Batch::new(process);
        if rank > 0 {
            opening.process(&format!("rank {rank}"));
        }
        opening.lanes(&lanes);
        opening.drain(&sink);
        Recorder::new(process, &lanes, Box::new(sink))
    }

    fn new(process: Process, lanes: &[Lane], sink: Sink) -> Recorder {
        let buffer = |_| Mutex::new(LaneBuffer { batch: Batch::new(process), held_since: 0 });
        Recorder {
            origin: Instant::now(),
            lanes: lanes.iter().map(buffer).collect(),
            submissions: Batch::new(process).into(),
            memory: Batch::new(process).into(),
            sink,
        }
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
    pub fn transfer(&self, lane: usize, name: &str, bytes: u64, start: Instant, end: Instant) {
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
        if batch.len() > 0 {
            batch.drain(&self.sink);
        }
    }
}

impl Drop for Recorder {
    fn drop(&mut self) {
        self.flush();
    }
}
