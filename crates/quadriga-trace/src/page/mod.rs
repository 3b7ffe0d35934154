//! The page: its markup, style and scripts, with the trace between them as JSON.

use std::io::{self, Write};

use serde::Serialize;

use crate::analysis::NameTotal;
use crate::trace::{Memory, Place, Span, Track};
use crate::{LaneKind, Trace};

const MARKUP: &str = include_str!("page.html");
const STYLE: &str = include_str!("page.css");
/// Each uses only those before it.
const SCRIPTS: [&str; 7] = [
    include_str!("units.js"),
    include_str!("model.js"),
    include_str!("painter.js"),
    include_str!("chart.js"),
    include_str!("gestures.js"),
    include_str!("tables.js"),
    include_str!("main.js"),
];

/// The data is one string in the browser, and Chromium's strings end at 512 MiB.
const MOST_EVENTS: usize = 5_000_000;

pub(crate) fn write(trace: &Trace, out: &mut impl Write) -> io::Result<()> {
    let spans = trace.tracks.iter().map(|track| track.spans.len());
    let events: usize = spans.chain(trace.memories.iter().map(|one| one.samples.len())).sum();
    if events > MOST_EVENTS {
        let message = format!(
            "the trace has {events} tasks, transfers and memory readings, and a page holds \
             {MOST_EVENTS}; record a shorter run"
        );
        return Err(io::Error::new(io::ErrorKind::InvalidInput, message));
    }
    let (head, rest) = MARKUP.split_once("<!-- style -->").expect("the markup has the marker");
    let (body, tail) = rest.split_once("<!-- scripts -->").expect("the markup has the marker");
    write!(out, "{head}<style>\n{STYLE}</style>{body}")?;
    write!(out, r#"<script id="trace" type="application/json">"#)?;
    Contents::new(trace)
        .serialize(&mut serde_json::Serializer::with_formatter(&mut *out, Inert))?;
    write!(out, "</script>\n<script>\n\"use strict\";\n{}</script>{tail}", SCRIPTS.join("\n"))
}

/// JSON without `<`, the only character that can end or disturb a script element.
struct Inert;

impl serde_json::ser::Formatter for Inert {
    fn write_string_fragment<W>(&mut self, out: &mut W, fragment: &str) -> io::Result<()>
    where
        W: ?Sized + Write,
    {
        out.write_all(fragment.replace('<', r"\u003c").as_bytes())
    }
}

/// What the scripts are given. Times are nanoseconds since the first span began.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Contents<'a> {
    duration: u64,
    names: &'a [String],
    tracks: Vec<TrackColumns<'a>>,
    memories: Vec<MemoryColumns<'a>>,
    critical_path: Vec<Place>,
    time_by_name: Vec<NameTotal>,
    not_run: usize,
}

/// Columns, and differences in place of times, keep the page at under 30 bytes a task.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct TrackColumns<'a> {
    name: &'a str,
    kind: LaneKind,
    busy: u64,
    start_steps: Vec<u64>,
    durations: Vec<u64>,
    names: Vec<usize>,
    values: Vec<u64>,
    failures: Vec<usize>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct MemoryColumns<'a> {
    device: &'a str,
    time_steps: Vec<u64>,
    bytes: Vec<u64>,
}

impl<'a> Contents<'a> {
    fn new(trace: &'a Trace) -> Self {
        let extent = trace.extent();
        let origin = extent.start;
        let critical_path = trace.critical_path().into_iter();
        Contents {
            duration: extent.end - origin,
            names: &trace.names,
            tracks: trace.tracks.iter().map(|track| TrackColumns::new(track, origin)).collect(),
            memories: trace.memories.iter().map(|one| MemoryColumns::new(one, origin)).collect(),
            critical_path: critical_path.filter_map(|task| trace.tasks[task].run).collect(),
            time_by_name: trace.time_by_name(),
            not_run: trace.tasks.iter().filter(|task| task.run.is_none()).count(),
        }
    }
}

impl<'a> TrackColumns<'a> {
    fn new(track: &'a Track, origin: u64) -> Self {
        let spans: &[Span] = &track.spans;
        TrackColumns {
            name: &track.name,
            kind: track.kind,
            busy: track.busy(),
            start_steps: steps(origin, spans.iter().map(|span| span.start)),
            durations: spans.iter().map(|span| span.duration).collect(),
            names: spans.iter().map(|span| span.name).collect(),
            values: spans.iter().map(|span| span.value).collect(),
            failures: (0..spans.len()).filter(|&index| spans[index].failed).collect(),
        }
    }
}

impl<'a> MemoryColumns<'a> {
    fn new(memory: &'a Memory, origin: u64) -> Self {
        MemoryColumns {
            device: &memory.device,
            time_steps: steps(origin, memory.samples.iter().map(|&(time, _)| time.max(origin))),
            bytes: memory.samples.iter().map(|&(_, bytes)| bytes).collect(),
        }
    }
}

/// The differences between ascending `times`, the first taken from `origin`.
fn steps(origin: u64, times: impl Iterator<Item = u64>) -> Vec<u64> {
    let mut previous = origin;
    times.map(|time| time - std::mem::replace(&mut previous, time)).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_trace_too_large_for_a_browser_is_refused_before_anything_is_written() {
        let memory = Memory { device: "gpu".into(), samples: vec![(0, 0); MOST_EVENTS + 1] };
        let trace = Trace { names: vec![], tracks: vec![], tasks: vec![], memories: vec![memory] };
        let mut page = Vec::new();
        let message = trace.write_page(&mut page).unwrap_err().to_string();
        assert!(message.contains("has 5000001 tasks") && page.is_empty(), "{message}");
    }
}
