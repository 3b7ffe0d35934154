//! Traces for the tests to look at.

use std::path::Path;
use std::time::{Duration, Instant};

use quadriga_trace::{Error, Lane, LaneKind, Recorder, Trace};

/// Never edit this file: it stands for the traces that users have kept. Tasks 0, 2 and 3 are its
/// critical path, task 4 failed, and task 5 did not run.
pub const FORMAT_1: &str = include_str!("samples/format-1.json");

pub const AWKWARD_NAMES: [&str; 7] = [
    "</script><img src=x onerror=document.title='run'>",
    "<!--<script>",
    "<!-- scripts -->",
    r#"say "hi"]; 7 -> 8 [label="\"#,
    r"\N \G &amp; &lt; {a|b}",
    "Größe 行列 🧮",
    "'${alert(1)}`",
];

pub fn workers(count: usize) -> Vec<Lane> {
    (0..count).map(|index| Lane { name: format!("cpu {index}"), kind: LaneKind::Worker }).collect()
}

pub fn read_text(text: impl AsRef<[u8]>) -> Result<Trace, Error> {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, text).unwrap();
    Trace::read(file.path())
}

/// Gives `record` a recorder, and a function from microseconds to instants.
pub fn record_to(
    path: &Path,
    lanes: Vec<Lane>,
    record: impl FnOnce(&Recorder, &(dyn Fn(u64) -> Instant + Sync)),
) {
    let recorder = Recorder::create(path, lanes).unwrap();
    let origin = Instant::now();
    record(&recorder, &|microseconds| origin + Duration::from_micros(microseconds));
}

pub fn recorded(
    lanes: Vec<Lane>,
    record: impl FnOnce(&Recorder, &(dyn Fn(u64) -> Instant + Sync)),
) -> Trace {
    let file = tempfile::NamedTempFile::new().unwrap();
    record_to(file.path(), lanes, record);
    Trace::read(file.path()).unwrap()
}

/// A chain of tasks, each on a worker and with a memory that share its awkward name.
pub fn awkward() -> Trace {
    let lanes = AWKWARD_NAMES.map(|name| Lane { name: name.into(), kind: LaneKind::Worker });
    recorded(lanes.into(), |recorder, at| {
        for (id, name) in (0u64..).zip(AWKWARD_NAMES) {
            recorder.submitted(id, name, id.checked_sub(1).as_slice());
            recorder.task(id as usize, id, name, at(10 * id), at(10 * id + 10), false);
            recorder.memory(name, 1, at(0));
        }
    })
}

/// Tasks of 5 to 50 µs on 16 workers, each after two earlier ones.
pub fn random_graph(tasks: u64) -> Trace {
    const NAMES: [&str; 4] = ["update", "solve", "factor", "swap"];
    let mut random = fastrand::Rng::with_seed(3);
    recorded(workers(16), |recorder, at| {
        let (mut free, mut ends) = ([0; 16], Vec::new());
        for id in 0..tasks {
            let predecessors = [random.u64(1..200), random.u64(1..200)];
            let predecessors =
                Vec::from_iter(predecessors.iter().filter_map(|&back| id.checked_sub(back)));
            let lane = (0..free.len()).min_by_key(|&lane| free[lane]).unwrap();
            let start = predecessors.iter().map(|&id| ends[id as usize]).fold(free[lane], u64::max);
            free[lane] = start + random.u64(5..50);
            ends.push(free[lane]);
            let name = NAMES[random.usize(..NAMES.len())];
            recorder.submitted(id, name, &predecessors);
            recorder.task(lane, id, name, at(start), at(free[lane]), false);
        }
    })
}
