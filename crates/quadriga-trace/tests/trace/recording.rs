use std::path::Path;
use std::process::Command;
use std::sync::atomic::{AtomicUsize, Ordering};

use quadriga_trace::{Lane, LaneKind, Recorder, Trace};
use serde_json::{Value, json};

use crate::runs::{record_to, workers};

fn events(path: &Path, phase: &str) -> Vec<Value> {
    let document: Value = serde_json::from_slice(&std::fs::read(path).unwrap()).unwrap();
    let all = document["traceEvents"].as_array().unwrap();
    all.iter().filter(|event| event["ph"] == phase).cloned().collect()
}

#[test]
fn events_have_the_fields_and_units_of_the_trace_event_format() {
    let file = tempfile::NamedTempFile::new().unwrap();
    let mut lanes = workers(1);
    lanes.push(Lane { name: "to \"gpu\"".into(), kind: LaneKind::Transfers });
    record_to(file.path(), lanes, |recorder, at| {
        recorder.submitted(9, "a\nb", &[2, 8]);
        recorder.task(0, 9, "a\nb", at(0), at(12) + std::time::Duration::from_nanos(7), true);
        recorder.transfer(1, "upload", 4096, at(5), at(8));
        recorder.memory("gpu", 512, at(5));
    });

    let spans = events(file.path(), "X");
    let (start, later) = (&spans[0]["ts"], &spans[1]["ts"]);
    assert!((later.as_f64().unwrap() - start.as_f64().unwrap() - 5.0).abs() < 1e-6);
    assert_eq!(
        json!(spans),
        json!([
            {"ph": "X", "pid": 1, "tid": 2, "ts": start, "dur": 12.007, "name": "a\nb",
             "args": {"id": 9, "failed": true}},
            {"ph": "X", "pid": 1, "tid": 3, "ts": later, "dur": 3.0, "name": "upload",
             "args": {"bytes": 4096}},
        ])
    );
    assert_eq!(
        events(file.path(), "C"),
        [json!({"ph": "C", "pid": 1, "ts": later, "name": "gpu", "args": {"bytes": 512}})]
    );
    let metadata = events(file.path(), "M");
    assert_eq!(metadata[2]["args"], json!({"name": "to \"gpu\"", "kind": "transfers"}));
    assert_eq!(metadata[3]["args"], json!({"tasks": [[9, "a\nb", [7, 1]]]}));
}

#[test]
fn the_file_opens_at_any_point_and_little_is_held_back() {
    let file = tempfile::NamedTempFile::new().unwrap();
    record_to(file.path(), workers(1), |recorder, at| {
        for id in 0..20_000 {
            if id % 2500 == 0 {
                Trace::read(file.path()).unwrap();
                let held = id - events(file.path(), "X").len() as u64;
                assert!(held < 1000, "{held} of {id} tasks are still in memory");
            }
            recorder.submitted(id, "step", id.checked_sub(1).as_slice());
            recorder.task(0, id, "step", at(id), at(id + 1), false);
        }
    });
    assert_eq!(events(file.path(), "X").len(), 20_000);
    assert!(file.path().metadata().unwrap().len() < 20_000 * 110);
}

#[test]
fn slow_tasks_reach_the_file_without_a_flush() {
    let file = tempfile::NamedTempFile::new().unwrap();
    record_to(file.path(), workers(2), |recorder, at| {
        recorder.task(0, 0, "quick", at(0), at(1), false);
        assert!(events(file.path(), "X").is_empty());
        recorder.task(1, 1, "slow", at(0), at(1_500_000), false);
        assert_eq!(events(file.path(), "X").len(), 2);
    });
}

#[test]
fn no_event_from_any_thread_is_lost_or_repeated() {
    let file = tempfile::NamedTempFile::new().unwrap();
    record_to(file.path(), workers(4), |recorder, at| {
        std::thread::scope(|scope| {
            for lane in 0..4 {
                scope.spawn(move || {
                    for step in 0..5000 {
                        let id = 4 * step + lane as u64;
                        recorder.submitted(id, "step", &[]);
                        recorder.task(lane, id, "step", at(step), at(step + 1), false);
                        recorder.memory("gpu", id, at(step));
                        if id.is_multiple_of(1999) {
                            recorder.flush();
                        }
                    }
                });
            }
        });
    });
    for (phase, field) in [("X", "id"), ("C", "bytes")] {
        let events = events(file.path(), phase);
        let mut values = Vec::from_iter(events.iter().map(|event| event["args"][field].as_u64()));
        values.sort_unstable();
        assert!(values.into_iter().eq((0..20_000).map(Some)));
    }
    assert_eq!(Trace::read(file.path()).unwrap().task_count(), 20_000);
}

#[test]
fn a_path_that_cannot_hold_a_trace_is_refused() {
    let folder = tempfile::tempdir().unwrap();
    let refusal = |path: &Path| Recorder::create(path, workers(1)).err().unwrap();
    assert_eq!(refusal(&folder.path().join("no/trace.json")).kind(), std::io::ErrorKind::NotFound);
    assert_eq!(refusal(folder.path()).to_string(), "it is not a regular file");

    let pipe = folder.path().join("pipe");
    assert!(Command::new("mkfifo").arg(&pipe).status().unwrap().success());
    assert_eq!(refusal(&pipe).to_string(), "it is not a regular file");
}

static WARNINGS: AtomicUsize = AtomicUsize::new(0);

struct WarningCounter;

impl<S: tracing::Subscriber> tracing_subscriber::Layer<S> for WarningCounter {
    fn on_event(&self, event: &tracing::Event, _: tracing_subscriber::layer::Context<S>) {
        assert_eq!(*event.metadata().level(), tracing::Level::WARN);
        WARNINGS.fetch_add(1, Ordering::Relaxed);
    }
}

/// A limit on file size cuts a write short as a full disk does. It binds a whole process, so the
/// test runs itself again under one.
#[test]
fn a_full_disk_warns_once_and_leaves_a_trace_that_opens() {
    use tracing_subscriber::layer::SubscriberExt;
    const PATH_VARIABLE: &str = "QUADRIGA_TEST_LIMITED_TRACE";

    if let Some(path) = std::env::var_os(PATH_VARIABLE) {
        let _guard =
            tracing::subscriber::set_default(tracing_subscriber::registry().with(WarningCounter));
        record_to(path.as_ref(), workers(1), |recorder, at| {
            (0..20_000).for_each(|id| recorder.task(0, id, "step", at(id), at(id + 1), false));
        });
        return assert_eq!(WARNINGS.load(Ordering::Relaxed), 1);
    }
    let file = tempfile::NamedTempFile::new().unwrap();
    let limited = Command::new("sh")
        .args(["-c", r#"trap '' XFSZ; ulimit -f 600; exec "$0" a_full_disk_warns_once"#])
        .arg(std::env::current_exe().unwrap())
        .env(PATH_VARIABLE, file.path())
        .output()
        .unwrap();
    assert!(limited.status.success(), "{}", String::from_utf8_lossy(&limited.stdout));
    let kept = Trace::read(file.path()).unwrap().task_count();
    assert!((1000..10_000).contains(&kept), "{kept} tasks were kept");
}
