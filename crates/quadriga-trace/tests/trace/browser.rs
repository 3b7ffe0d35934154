//! Opens a page in headless Chromium, and asks it a question.

use std::process::Command;

use quadriga_trace::Trace;
use serde_json::Value;

const PROBE: &str = include_str!("probe.js");
const FLAGS: [&str; 9] = [
    "--headless",
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--window-size=1400,1000",
    "--dump-dom",
];

/// Runs `script`, the body of a function that may use probe.js, after the page's own scripts, and
/// gives what it returns. Fails on any uncaught error in the page.
pub fn ask(trace: &Trace, script: &str) -> Value {
    let mut page = Vec::new();
    trace.write_page(&mut page).unwrap();
    let page = String::from_utf8(page)
        .unwrap()
        .replacen("<body>", &format!("<body><script>{PROBE}</script>"), 1)
        .replacen("</body>", &format!("<script>answer(() => {{ {script} }})</script></body>"), 1);
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("page.html");
    std::fs::write(&path, page).unwrap();

    let mut chromium = Command::new("chromium");
    chromium
        .args(FLAGS)
        .arg(format!("--user-data-dir={}", folder.path().join("profile").display()));
    // SAFETY: geteuid has no preconditions.
    if unsafe { libc::geteuid() } == 0 {
        chromium.arg("--no-sandbox");
    }
    let output = chromium.arg(&path).output();
    let output = output.expect("chromium must be on PATH; scripts/test installs it");

    let document = String::from_utf8(output.stdout).unwrap();
    let Some((_, rest)) = document.split_once(r#"<script id="answer" type="application/json">"#)
    else {
        panic!("Chromium gave no answer: {}", String::from_utf8_lossy(&output.stderr));
    };
    let mut answer: Value = serde_json::from_str(rest.split_once("</script>").unwrap().0).unwrap();
    assert_eq!(answer["errors"], serde_json::json!([]));
    answer["value"].take()
}
