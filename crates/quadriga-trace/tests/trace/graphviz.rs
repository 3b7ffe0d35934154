use std::process::Command;

use quadriga_trace::Trace;
use serde_json::Value;

use crate::runs::{AWKWARD_NAMES, FORMAT_1, awkward, read_text, recorded, workers};

/// The graph as Graphviz draws it: each box's lines of text, and each edge's ends.
struct Drawing {
    boxes: Vec<Vec<String>>,
    edges: Vec<(u64, u64)>,
    critical_edges: Vec<(u64, u64)>,
}

fn draw(trace: &Trace) -> Drawing {
    let file = tempfile::NamedTempFile::new().unwrap();
    trace.write_graphviz(&file).unwrap();
    let output = Command::new("dot").arg("-Tjson").arg(file.path()).output();
    let output = output.expect("Graphviz's dot must be on PATH; scripts/test installs it");
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    let graph: Value = serde_json::from_slice(&output.stdout).unwrap();

    let list = |value: &Value| value.as_array().cloned().unwrap_or_default();
    let lines = |node: &Value| {
        let operations = list(&node["_ldraw_"]);
        operations.iter().filter_map(|step| step["text"].as_str().map(String::from)).collect()
    };
    let ends = |edge: &Value| (edge["tail"].as_u64().unwrap(), edge["head"].as_u64().unwrap());
    let edges = list(&graph["edges"]);
    Drawing {
        boxes: list(&graph["objects"]).iter().map(lines).collect(),
        edges: edges.iter().map(ends).collect(),
        critical_edges: edges.iter().filter(|edge| edge["weight"] == "8").map(ends).collect(),
    }
}

#[test]
fn the_graph_shows_every_task_and_marks_the_critical_path() {
    let drawing = draw(&read_text(FORMAT_1).unwrap());
    assert_eq!(drawing.edges, [(0, 1), (0, 2), (1, 3), (1, 4), (2, 3), (4, 5)]);
    assert_eq!(drawing.critical_edges, [(0, 2), (2, 3)]);
    assert_eq!(drawing.boxes[2], ["update #2", "5.0ms on gpu"]);
    assert_eq!(drawing.boxes[4], ["check #4", "failed after 500.0µs on cpu 0"]);
    assert_eq!(drawing.boxes[5], ["store #5", "did not run"]);
}

#[test]
fn the_critical_path_is_the_heaviest_chain_and_not_the_longest_or_latest() {
    let trace = recorded(workers(2), |recorder, at| {
        let tasks: [(&[u64], usize, u64, u64); 5] = [
            (&[], 0, 0, 10),
            (&[0, 0], 1, 10, 50),
            (&[0], 0, 60, 70),
            (&[2], 0, 70, 80),
            (&[3], 0, 80, 90),
        ];
        for (id, (predecessors, lane, start, end)) in (0..).zip(tasks) {
            recorder.submitted(id, "step", predecessors);
            recorder.task(lane, id, "step", at(start), at(end), false);
        }
    });
    assert_eq!(draw(&trace).critical_edges, [(0, 1)]);
}

#[test]
fn a_killed_run_with_lost_submissions_still_has_a_graph() {
    let trace = recorded(workers(1), |recorder, at| {
        recorder.task(0, 4, "ran", at(0), at(1), false);
        recorder.submitted(7, "waits", &[3, 4]);
    });
    let drawing = draw(&trace);
    assert_eq!(drawing.boxes, [["ran #4", "1.0µs on cpu 0"], ["waits #7", "did not run"]]);
    assert_eq!(drawing.edges, [(0, 1)]);
}

#[test]
fn names_stay_text_in_the_graph() {
    let drawing = draw(&awkward());
    let expected = AWKWARD_NAMES.iter().enumerate();
    let expected =
        expected.map(|(id, name)| [format!("{name} #{id}"), format!("10.0µs on {name}")]);
    assert_eq!(drawing.boxes, Vec::from_iter(expected));
}

#[test]
fn graphviz_accepts_a_huge_name_with_control_characters() {
    let name = format!("a\0b\nc{}", "x".repeat(100_000));
    let drawing = draw(&recorded(workers(1), |recorder, _| recorder.submitted(0, &name, &[])));
    assert_eq!(drawing.boxes[0][0], format!("a b c{}… #0", "x".repeat(155)));
}
