//! From events, in the order in which their buffers filled, to a [`Trace`].

use std::collections::{BTreeMap, HashMap};

use indexmap::{IndexMap, IndexSet};
use serde::Deserialize;

use crate::trace::{Memory, Place, Span, Task, Track};
use crate::{LaneKind, Trace};

/// The page's script counts nanoseconds in doubles, which are exact up to here: 104 days.
const LATEST_NANOSECOND: f64 = (1u64 << 53) as f64;

#[derive(Deserialize)]
pub(super) struct Event {
    ph: char,
    name: String,
    pid: u64,
    #[serde(default)]
    tid: u64,
    ts: Option<f64>,
    dur: Option<f64>,
    #[serde(default)]
    args: Arguments,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Arguments {
    name: Option<String>,
    kind: Option<LaneKind>,
    id: Option<u64>,
    bytes: Option<u64>,
    failed: bool,
    /// Id, name, and how far below the id each predecessor's lies.
    tasks: Vec<(u64, String, Vec<u64>)>,
}

#[derive(Default)]
pub(super) struct Collector {
    names: IndexSet<String>,
    processes: HashMap<u64, String>,
    /// By process and thread.
    tracks: BTreeMap<(u64, u64), Track>,
    /// Samples by process and device.
    memories: IndexMap<(u64, String), Vec<(u64, u64)>>,
    /// Id and name.
    submissions: Vec<(u64, usize)>,
    /// The ids of a task and of one of its predecessors.
    edges: Vec<(u64, u64)>,
}

impl Collector {
    /// Events of unknown kinds are passed over, so that adding one needs no new format version.
    pub(super) fn add(&mut self, event: Event) -> Result<(), String> {
        let Event { pid, tid, .. } = event;
        match (event.ph, event.name.as_str()) {
            ('X', _) => self.add_span(event)?,
            ('C', _) => {
                let sample = (nanoseconds(event.ts, "ts")?, required(event.args.bytes, "bytes")?);
                self.memories.entry((pid, event.name)).or_default().push(sample);
            }
            ('M', "process_name") => {
                self.processes.insert(pid, required(event.args.name, "name")?);
            }
            ('M', "thread_name") => {
                let name = required(event.args.name, "name")?;
                let kind = required(event.args.kind, "kind")?;
                let track = Track { name, kind, spans: Vec::new() };
                if self.tracks.insert((pid, tid), track).is_some() {
                    return Err(format!("thread {tid} of process {pid} is described twice"));
                }
            }
            ('M', "task_graph") => self.add_submissions(event.args.tasks)?,
            _ => {}
        }
        Ok(())
    }

    fn add_span(&mut self, event: Event) -> Result<(), String> {
        let Event { name, pid, tid, ts, dur, args, .. } = event;
        let Some(track) = self.tracks.get_mut(&(pid, tid)) else {
            return Err(format!("thread {tid} of process {pid} is used before it is described"));
        };
        track.spans.push(Span {
            name: self.names.insert_full(name).0,
            start: nanoseconds(ts, "ts")?,
            duration: nanoseconds(dur, "dur")?,
            value: match track.kind {
                LaneKind::Worker => required(args.id, "id")?,
                LaneKind::Transfers => required(args.bytes, "bytes")?,
            },
            failed: args.failed,
        });
        Ok(())
    }

    fn add_submissions(&mut self, tasks: Vec<(u64, String, Vec<u64>)>) -> Result<(), String> {
        for (id, name, distances) in tasks {
            self.submissions.push((id, self.names.insert_full(name).0));
            for distance in distances {
                if !(1..=id).contains(&distance) {
                    return Err(format!("task {id} depends on a task that does not precede it"));
                }
                self.edges.push((id, id - distance));
            }
        }
        Ok(())
    }

    pub(super) fn finish(self) -> Trace {
        let label = |pid: u64, name: String| match self.processes.get(&pid) {
            Some(process) if self.processes.len() > 1 => format!("{process}: {name}"),
            _ => name,
        };
        let tracks = Vec::from_iter(self.tracks.into_iter().map(|((pid, _), mut track)| {
            track.spans.sort_by_key(|span| (span.start, span.duration));
            Track { name: label(pid, track.name), ..track }
        }));
        let memories = self.memories.into_iter().map(|((pid, device), mut samples)| {
            samples.sort_by_key(|&(time, _)| time);
            Memory { device: label(pid, device), samples }
        });
        Trace {
            names: self.names.into_iter().collect(),
            tasks: task_graph(&tracks, self.submissions, self.edges),
            memories: memories.collect(),
            tracks,
        }
    }
}

/// A killed run may have written a task's run and not its submission, or the reverse, so either
/// makes a task. An edge from a task with neither is left out.
fn task_graph(
    tracks: &[Track],
    submissions: Vec<(u64, usize)>,
    mut edges: Vec<(u64, u64)>,
) -> Vec<Task> {
    let task = |id, name, run| Task { id, name, predecessors: Vec::new(), run };
    let mut tasks = Vec::new();
    for (track, Track { kind, spans, .. }) in tracks.iter().enumerate() {
        if *kind == LaneKind::Worker {
            let runs = spans.iter().enumerate();
            tasks.extend(
                runs.map(|(span, run)| task(run.value, run.name, Some(Place { track, span }))),
            );
        }
    }
    tasks.extend(submissions.into_iter().map(|(id, name)| task(id, name, None)));
    // The sort is stable, so a task's run comes first and is the one kept.
    tasks.sort_by_key(|task| task.id);
    tasks.dedup_by_key(|task| task.id);

    edges.sort_unstable();
    edges.dedup();
    let ids = Vec::from_iter(tasks.iter().map(|task| task.id));
    for (id, predecessor) in edges {
        if let (Ok(to), Ok(from)) = (ids.binary_search(&id), ids.binary_search(&predecessor)) {
            tasks[to].predecessors.push(from);
        }
    }
    tasks
}

fn required<T>(value: Option<T>, field: &str) -> Result<T, String> {
    value.ok_or_else(|| format!("an event lacks its \"{field}\""))
}

fn nanoseconds(microseconds: Option<f64>, field: &str) -> Result<u64, String> {
    let microseconds = required(microseconds, field)?;
    let nanoseconds = (microseconds * 1e3).round();
    if (0.0..=LATEST_NANOSECOND).contains(&nanoseconds) {
        Ok(nanoseconds as u64)
    } else {
        Err(format!("\"{field}\" is {microseconds:?} µs, which is not between 0 and 104 days"))
    }
}
