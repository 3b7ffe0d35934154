//! `--trace` and `quadriga report`.

use std::fs::{self, Permissions};
use std::os::unix::fs::{PermissionsExt, symlink};

use serde_json::Value;

use crate::sandbox::{DEVICE, Ran, Sandbox, number};

const ONE_TASK: &str = r#"{"otherData":{"quadriga_format":1},"traceEvents":[
{"ph":"M","pid":1,"tid":2,"name":"thread_name","args":{"name":"cpu 0","kind":"worker"}},
{"ph":"X","pid":1,"tid":2,"ts":1,"dur":2,"name":"lonely","args":{"id":0}}]}"#;

fn with_trace() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.put_text("run.json", ONE_TASK);
    sandbox
}

fn text(sandbox: &Sandbox, name: &str) -> String {
    fs::read_to_string(sandbox.path(name)).unwrap()
}

#[test]
fn a_page_or_a_graph_is_chosen_by_the_ending() {
    let sandbox = with_trace();
    for (name, format, opening) in
        [("a.html", "html", "<!doctype html>"), ("a.DOT", "graphviz", "digraph")]
    {
        let object =
            sandbox.run(&format!("report run.json -o {name} --json")).expect(0, &[]).json();
        let written = text(&sandbox, name);
        assert!(written.starts_with(opening) && written.contains("lonely"));
        assert_eq!([&object["output"], &object["format"]], [name, format]);
        assert_eq!([&object["tasks"], &object["bytes"]], [1, written.len()]);
    }
    assert!(sandbox.run("report run.json -o a.html").stdout.starts_with("Wrote a.html: 1 task,"));
    assert_eq!(sandbox.files(), ["a.DOT", "a.html", "run.json"]);
}

#[test]
fn the_output_is_checked_before_the_trace_is_read() {
    let sandbox = Sandbox::new();
    fs::create_dir(sandbox.path("folder.html")).unwrap();
    sandbox.run("report absent.json -o a.png").expect(2, &["a.png", ".html", ".dot"]);
    sandbox.run("report absent.json -o no/a.html").expect(2, &["no/a.html", "No such file"]);
    sandbox.run("report absent.json -o folder.html").expect(2, &["not a regular file"]);
    sandbox
        .put_text("run.html", ONE_TASK)
        .run("report run.html -o ./run.html")
        .expect(2, &["trace itself"]);
    assert_eq!(text(&sandbox, "run.html"), ONE_TASK);
}

#[test]
fn a_bad_trace_or_a_full_disk_leaves_the_old_page() {
    let sandbox = with_trace();
    sandbox
        .put_text("a.html", "old")
        .put_text("cut.json", &ONE_TASK[..90])
        .put_text("other.json", "{}");
    for (name, cause) in
        [("absent", "No such file"), ("cut", "cut short"), ("other", "not a Quadriga trace")]
    {
        let ran =
            sandbox.run(&format!("report {name}.json -o a.html --json")).expect(2, &[name, cause]);
        assert!(ran.json()["error_message"].is_string());
    }
    let limit = ["sh", "-c", r#"trap '' XFSZ; ulimit -f 8; exec "$0" "$@""#];
    Ran::of(&mut sandbox.wrapped(&limit, "report run.json -o a.html"))
        .expect(2, &["cannot write a.html"]);
    assert_eq!(text(&sandbox, "a.html"), "old");
    assert_eq!(sandbox.files(), ["a.html", "cut.json", "other.json", "run.json"]);
}

#[test]
fn a_replaced_page_keeps_its_link_and_its_permissions() {
    let sandbox = with_trace();
    let real = sandbox.put_text("real", "old").path("real");
    fs::set_permissions(&real, Permissions::from_mode(0o640)).unwrap();
    symlink("real", sandbox.path("a.html")).unwrap();
    sandbox.run("report run.json -o a.html").expect(0, &[]);
    assert!(text(&sandbox, "real").contains("lonely"));
    assert_eq!(real.metadata().unwrap().permissions().mode() & 0o777, 0o640);
}

#[test]
fn a_traced_solve_records_every_task_and_every_byte_moved() {
    for devices in ["cpu:2", &DEVICE.selector] {
        let sandbox = Sandbox::new();
        let solved = sandbox.solve(&format!("spd:700 --devices {devices} --trace run.json"));
        let trace: Value = serde_json::from_str(&text(&sandbox, "run.json")).unwrap();
        let events = |phase| {
            trace["traceEvents"]
                .as_array()
                .unwrap()
                .iter()
                .filter(move |event| event["ph"] == phase)
        };

        let workers = solved["workers"].as_array().unwrap();
        let tasks: f64 = workers.iter().map(|worker| number(&worker["tasks"])).sum();
        assert_eq!(events("X").filter(|span| span["args"]["id"].is_u64()).count() as f64, tasks);
        let moved: f64 = events("X").filter_map(|span| span["args"]["bytes"].as_f64()).sum();
        assert_eq!(moved, number(&solved["bytes_moved"]));
        assert!(devices == "cpu:2" || (moved > 0.0 && events("C").count() > 0));

        sandbox.run("report run.json -o run.dot").expect(0, &[]);
        let graph = text(&sandbox, "run.dot");
        assert!(graph.contains(" -> ") && !graph.contains("did not run"), "{graph}");
    }
}

#[test]
fn the_flag_overrides_the_variable_and_report_ignores_both() {
    let sandbox = Sandbox::new();
    let run =
        |line| Ran::of(sandbox.command(line).env("QUADRIGA_TRACE", "variable.json")).expect(0, &[]);
    run("--trace flag.json solve spd:4");
    assert_eq!(sandbox.files(), ["flag.json"]);
    assert_eq!(run("solve spd:4").stderr, "");
    assert!(number(&run("report variable.json -o a.html --json").json()["tasks"]) > 0.0);
}

#[test]
fn a_trace_is_refused_where_it_cannot_go_or_would_replace_a_matrix() {
    let sandbox = Sandbox::new();
    sandbox.run("solve spd:4 --trace no/run.json").expect(2, &["--trace", "no/run.json"]);
    sandbox
        .put_text("a.mtx", "precious")
        .run("solve --trace a.mtx spd:4")
        .expect(2, &["matrix file"]);
    assert_eq!(text(&sandbox, "a.mtx"), "precious");
}
