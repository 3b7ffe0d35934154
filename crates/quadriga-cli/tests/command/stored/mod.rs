//! Files that users have kept, which every release must open whole. Never edit the samples.

use std::fs;
use std::os::unix::fs::symlink;

use quadriga::C64;
use serde_json::Value;

use crate::sandbox::{Ran, Sandbox};

/// A sandbox in which the samples are in `kept`.
fn with_samples() -> Sandbox {
    let sandbox = Sandbox::new();
    symlink(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/command/stored"), sandbox.path("kept"))
        .unwrap();
    sandbox
}

fn text(sandbox: &Sandbox, name: &str) -> String {
    fs::read_to_string(sandbox.path(name)).unwrap()
}

/// The kernel's results depend on every argument, and the case says what they must be.
#[test]
fn cases_of_format_1_still_give_what_they_expect() {
    let line = "check kept/case-1-typed kept/case-1-saved --json";
    let object = with_samples().run(line).expect(0, &[]).json();
    assert_eq!(object["passed"], 2);
    for case in object["cases"].as_array().unwrap() {
        assert!(case["verdict"] == "agree" && case["judged"] == true, "{case}");
    }
}

#[test]
fn traces_of_format_1_keep_every_task_edge_and_event() {
    let sandbox = with_samples();
    for (name, tasks, edges) in [("trace-1.json", 7, 9), ("trace-1-ranks.json", 49, 90)] {
        let object =
            sandbox.run(&format!("report kept/{name} -o a.dot --json")).expect(0, &[]).json();
        assert_eq!(object["tasks"], tasks);
        assert_eq!(text(&sandbox, "a.dot").matches(" -> ").count(), edges);

        sandbox.run(&format!("report kept/{name} -o a.html")).expect(0, &[]);
        let (page, trace) = (text(&sandbox, "a.html"), text(&sandbox, &format!("kept/{name}")));
        let data = page.split_once(r#"type="application/json">"#).unwrap().1;
        let shown: Value = serde_json::from_str(data.split_once("</script>").unwrap().0).unwrap();
        for (lanes, column, phase) in [("tracks", "durations", "X"), ("memories", "bytes", "C")] {
            let lanes = shown[lanes].as_array().unwrap().iter();
            let events: usize = lanes.map(|lane| lane[column].as_array().unwrap().len()).sum();
            assert_eq!(events, trace.matches(&format!(r#""ph":"{phase}""#)).count(), "{name}");
        }
    }
}

#[test]
fn a_tuning_database_of_format_1_keeps_every_value() {
    let sandbox = with_samples();
    let mut import = sandbox.command("tune --import kept/tuning-1.toml --export again.toml --json");
    import.env("QUADRIGA_CACHE_DIR", sandbox.path("cache"));
    assert_eq!(Ran::of(&mut import).expect(0, &[]).json()["imported"], 33);

    // In order, though a later format may put lines of its own among them.
    let (kept, again) = (text(&sandbox, "kept/tuning-1.toml"), text(&sandbox, "again.toml"));
    let mut written = again.lines();
    for line in kept.lines().skip_while(|line| *line != "[[gemm]]") {
        assert!(written.any(|written| written == line), "{line} was lost");
    }
}

#[test]
fn written_matrices_keep_every_bit() {
    let sandbox = with_samples();
    let expected = [(0.1, 2.0), (0.0, 1e300), (-3e-300, 0.0), (1.0 / 3.0, 0.0)];
    for name in ["x.mtx", "x.mtx.gz", "x.npy", "x.csv"] {
        let x = sandbox.get(&format!("kept/{name}"));
        let values = x.as_dense::<C64>().unwrap().to_vec();
        assert_eq!(
            (x.rows(), values),
            (2, expected.map(|(re, im)| C64::new(re, im)).into()),
            "{name}"
        );
    }
}
