//! The text of each event. docs/reference/traces.md describes the format.
//!
//! Every event but the document's first begins with its comma, so batches from different threads
//! can be appended in any order.

use crate::{FORMAT_VERSION, Lane, LaneKind};

/// Ends the list of events and the document.
pub(crate) const CLOSING: &[u8] = b"\n]}\n";

/// The writer of some events: a rank, and the number of ranks.
#[derive(Clone, Copy)]
pub(crate) struct Process(pub(crate) u64, pub(crate) u64);

impl Process {
    pub(crate) const ALONE: Process = Process(0, 1);

    fn id(self) -> u64 {
        self.0 + 1
    }

    /// Viewers treat thread 0 as the idle task, and one numbered as a process as its main thread.
    fn thread(self, lane: usize) -> u64 {
        self.unique(lane as u64 + 1) + 1
    }

    /// A number that no other rank has.
    fn unique(self, number: u64) -> u64 {
        number * self.1 + self.0
    }
}

/// A stretch of time on a lane, in nanoseconds since the recording began.
#[derive(Clone, Copy)]
pub(crate) struct Interval {
    pub(crate) lane: usize,
    pub(crate) start: u64,
    pub(crate) end: u64,
}

/// Events waiting to be appended to the file.
pub(crate) struct Batch {
    process: Process,
    text: Vec<u8>,
    /// Submissions share one event, which is left open for the next.
    in_submissions: bool,
}

impl Batch {
    pub(crate) fn new(process: Process) -> Batch {
        Batch { process, text: Vec::new(), in_submissions: false }
    }

    pub(crate) fn len(&self) -> usize {
        self.text.len()
    }

    /// The document's opening, which names its first process.
    pub(crate) fn opening(&mut self, name: &str) {
        self.raw(r#"{"displayTimeUnit":"ns","otherData":{"quadriga_format":"#);
        self.integer(FORMAT_VERSION).raw("},\"traceEvents\":[\n");
        self.raw(r#"{"ph":"M","pid":"#).integer(Process::ALONE.id()).process_name(name);
    }

    /// Names a later process.
    pub(crate) fn process(&mut self, name: &str) {
        self.event("M").process_name(name);
    }

    fn process_name(&mut self, name: &str) {
        self.raw(r#","name":"process_name","args":{"name":"#).string(name).raw("}}");
    }

    pub(crate) fn lanes(&mut self, lanes: &[Lane]) {
        for (index, lane) in lanes.iter().enumerate() {
            let kind = match lane.kind {
                LaneKind::Worker => "worker",
                LaneKind::Transfers => "transfers",
            };
            self.event("M").thread(index).raw(r#","name":"thread_name","args":{"name":"#);
            self.string(&lane.name).raw(r#","kind":"#).string(kind).raw("}}");
        }
    }

    pub(crate) fn task(&mut self, interval: Interval, id: u64, name: &str, failed: bool) {
        let id = self.process.unique(id);
        self.span(interval, name).raw(r#","args":{"id":"#).integer(id);
        self.raw(if failed { r#","failed":true}}"# } else { "}}" });
    }

    pub(crate) fn transfer(&mut self, interval: Interval, name: &str, bytes: u64) {
        self.span(interval, name).raw(r#","args":{"bytes":"#).integer(bytes).raw("}}");
    }

    pub(crate) fn memory(&mut self, device: &str, bytes: u64, at: u64) {
        self.event("C").raw(r#","ts":"#).microseconds(at).raw(r#","name":"#).string(device);
        self.raw(r#","args":{"bytes":"#).integer(bytes).raw("}}");
    }

    /// A batch that holds a submission must hold nothing else.
    pub(crate) fn submission(&mut self, id: u64, name: &str, predecessors: &[u64]) {
        if self.in_submissions {
            self.raw(",");
        } else {
            self.event("M").raw(r#","name":"task_graph","args":{"tasks":["#);
            self.in_submissions = true;
        }
        let (process, id) = (self.process, self.process.unique(id));
        self.raw("[").integer(id).raw(",").string(name).raw(",[");
        for (index, predecessor) in predecessors.iter().map(|&own| process.unique(own)).enumerate()
        {
            debug_assert!(predecessor < id, "task {id} cannot follow task {predecessor}");
            self.raw(if index == 0 { "" } else { "," }).integer(id.wrapping_sub(predecessor));
        }
        self.raw("]]");
    }

    /// Lends the events, followed by [`CLOSING`], to `write`, and empties the batch.
    pub(crate) fn drain<T>(&mut self, write: impl FnOnce(&[u8]) -> T) -> T {
        if std::mem::take(&mut self.in_submissions) {
            self.raw("]}}");
        }
        self.text.extend_from_slice(CLOSING);
        let outcome = write(&self.text);
        self.text.clear();
        outcome
    }

    fn span(&mut self, Interval { lane, start, end }: Interval, name: &str) -> &mut Self {
        self.event("X").thread(lane).raw(r#","ts":"#).microseconds(start);
        self.raw(r#","dur":"#).microseconds(end.saturating_sub(start));
        self.raw(r#","name":"#).string(name)
    }

    fn event(&mut self, phase: &str) -> &mut Self {
        let process = self.process.id();
        self.raw(",\n{\"ph\":\"").raw(phase).raw(r#"","pid":"#).integer(process)
    }

    fn thread(&mut self, lane: usize) -> &mut Self {
        let thread = self.process.thread(lane);
        self.raw(r#","tid":"#).integer(thread)
    }

    fn microseconds(&mut self, nanoseconds: u64) -> &mut Self {
        let digit = |place: u64| b'0' + (nanoseconds / place % 10) as u8;
        self.integer(nanoseconds / 1000);
        self.text.extend_from_slice(&[b'.', digit(100), digit(10), digit(1)]);
        self
    }

    fn integer(&mut self, value: u64) -> &mut Self {
        self.raw(itoa::Buffer::new().format(value))
    }

    fn string(&mut self, value: &str) -> &mut Self {
        serde_json::to_writer(&mut self.text, value).expect("a vector accepts every write");
        self
    }

    #[inline]
    fn raw(&mut self, json: &str) -> &mut Self {
        self.text.extend_from_slice(json.as_bytes());
        self
    }
}
