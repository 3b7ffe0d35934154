//! A trace in memory. Times are nanoseconds since the recording began.

use std::io::{self, BufWriter, Write};
use std::path::Path;

use crate::{Error, LaneKind};

/// A recorded run, read back from its file.
#[derive(Debug)]
pub struct Trace {
    /// Of tasks and transfers, each once.
    pub(crate) names: Vec<String>,
    pub(crate) tracks: Vec<Track>,
    /// By ascending id, which puts every task after its predecessors.
    pub(crate) tasks: Vec<Task>,
    pub(crate) memories: Vec<Memory>,
}

/// A lane, with what happened on it.
#[derive(Debug)]
pub(crate) struct Track {
    pub(crate) name: String,
    pub(crate) kind: LaneKind,
    /// By ascending start.
    pub(crate) spans: Vec<Span>,
}

#[derive(Debug)]
pub(crate) struct Span {
    /// An index into [`Trace::names`].
    pub(crate) name: usize,
    pub(crate) start: u64,
    pub(crate) duration: u64,
    /// A task's id on a worker's track, and a count of bytes on a track of transfers.
    pub(crate) value: u64,
    pub(crate) failed: bool,
}

#[derive(Debug)]
pub(crate) struct Task {
    pub(crate) id: u64,
    /// An index into [`Trace::names`].
    pub(crate) name: usize,
    /// Indices into [`Trace::tasks`], each once.
    pub(crate) predecessors: Vec<usize>,
    /// `None` if it did not run before the trace ended.
    pub(crate) run: Option<Place>,
}

/// Where a span is kept.
#[derive(Clone, Copy, Debug, serde::Serialize)]
pub(crate) struct Place {
    pub(crate) track: usize,
    pub(crate) span: usize,
}

#[derive(Debug)]
pub(crate) struct Memory {
    pub(crate) device: String,
    /// Time and bytes, by ascending time.
    pub(crate) samples: Vec<(u64, u64)>,
}

impl Trace {
    /// Reads a trace written by this release or an earlier one.
    pub fn read(path: impl AsRef<Path>) -> Result<Trace, Error> {
        crate::read::read(path.as_ref())
    }

    /// Writes one self-contained HTML page: a Gantt chart of workers and transfers, the critical
    /// path, idle time, time by task name, and memory over time.
    ///
    /// Fails, having written nothing, beyond 5,000,000 tasks, transfers and memory readings.
    pub fn write_page(&self, out: impl Write) -> io::Result<()> {
        let mut out = BufWriter::new(out);
        crate::page::write(self, &mut out)?;
        out.flush()
    }

    /// Writes the task graph in Graphviz's DOT language, with the critical path marked.
    pub fn write_graphviz(&self, out: impl Write) -> io::Result<()> {
        let mut out = BufWriter::new(out);
        crate::graphviz::write(self, &mut out)?;
        out.flush()
    }

    /// How many tasks the trace knows of, including those that were submitted and did not run.
    pub fn task_count(&self) -> usize {
        self.tasks.len()
    }

    pub(crate) fn span(&self, place: Place) -> &Span {
        &self.tracks[place.track].spans[place.span]
    }
}

impl Span {
    pub(crate) fn end(&self) -> u64 {
        self.start + self.duration
    }
}
