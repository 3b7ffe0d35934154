//! `quadriga check`: verdicts, what it prints, and its processes. It runs on PoCL and Oclgrind.

use std::path::Path;
use std::time::{Duration, Instant};
use std::{fs, thread};

use serde_json::Value;

use crate::process::{expect_prompt_end, wait_until};
use crate::sandbox::{Ran, Sandbox};

/// The verdicts are those of this driver, whichever others are installed.
pub const POCL: &str = "--driver /etc/OpenCL/vendors/pocl.icd";
const KERNELS: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/command/kernels");

/// A sandbox with copies of some of the collected cases.
fn with_cases(names: &[&str]) -> Sandbox {
    let sandbox = Sandbox::new();
    for file in names.iter().flat_map(|name| [format!("{name}.toml"), format!("{name}.cl")]) {
        fs::copy(Path::new(KERNELS).join(&file), sandbox.path(&file)).unwrap();
    }
    sandbox
}

fn edit(sandbox: &Sandbox, file: &str, old: &str, new: &str) {
    let text = fs::read_to_string(sandbox.path(file)).unwrap();
    assert!(text.contains(old), "{file} lacks {old}");
    sandbox.put_text(file, &text.replace(old, new));
}

#[track_caller]
pub fn check(sandbox: &Sandbox, words: &str, verdict: &str) -> Value {
    let ran = sandbox.run(&format!("check {words} --json {POCL}"));
    assert!(!ran.stderr.contains("without Oclgrind"), "this test needs Oclgrind; run scripts/test");
    let object = ran.expect(i32::from(verdict != "agree"), &[]).json();
    assert_eq!(object["verdict"], verdict, "{object:#}");
    object
}

fn all<'a>(object: &'a Value, list: &str, key: &str) -> Vec<&'a str> {
    object[list].as_array().unwrap().iter().map(|one| one[key].as_str().unwrap()).collect()
}

/// Checks the collected cases whose listed verdict is one of `verdicts`.
fn collected_cases_get(verdicts: &[&str], flags: &str) {
    let index = fs::read_to_string(Path::new(KERNELS).join("verdicts.tsv")).unwrap();
    let rows = index.lines().map(|line| Vec::from_iter(line.split('\t')));
    let rows: Vec<_> = rows.filter(|row| verdicts.contains(&row[1])).collect();
    assert!(!rows.is_empty());
    for row in rows {
        let object = check(&with_cases(&[row[0]]), &format!("{}.toml {flags}", row[0]), row[1]);
        let kinds = all(&object, "findings", "kind");
        assert!(kinds.contains(&row[2]) || (kinds.is_empty() && row[2].is_empty()), "{object:#}");
        assert_eq!(object["judged"], !["timeout", "build-error"].contains(&row[1]));
    }
}

#[test]
fn right_kernels_raise_no_alarm() {
    // On a busy machine, Oclgrind needs more than the usual time for `long_loop`.
    collected_cases_get(&["agree"], "--timeout 150");
}

#[test]
fn faulty_kernels_are_convicted_even_where_drivers_agree() {
    collected_cases_get(&["kernel-bug", "build-error"], "");
}

#[test]
fn a_driver_is_blamed_only_with_proof() {
    collected_cases_get(&["driver-bug", "disagree"], "");
    let sandbox = with_cases(&["untaken_return_wrong"]);
    edit(&sandbox, "untaken_return_wrong.toml", "expect =", "# expect =");
    let object = check(&sandbox, "untaken_return_wrong.toml", "disagree");
    assert_eq!(all(&object, "drivers", "status"), ["ok", "differs"]);
}

#[test]
fn a_kernel_that_never_ends_is_a_timeout() {
    collected_cases_get(&["timeout"], "--timeout 2");
}

#[test]
fn a_lock_that_spins_without_bound_is_reported() {
    let sandbox = with_cases(&["dot_cas_lock"]);
    edit(&sandbox, "dot_cas_lock.cl", "for (int tries = 0; tries < 10000; tries++)", "for (;;)");
    let object = check(&sandbox, "dot_cas_lock.toml --timeout 10", "kernel-bug");
    assert!(all(&object, "findings", "kind").contains(&"race"));
}

#[test]
fn an_expect_that_everyone_misses_is_the_kernels_fault() {
    let sandbox = with_cases(&["reduce_tree"]);
    edit(&sandbox, "reduce_tree.toml", "376", "377");
    let object = check(&sandbox, "reduce_tree.toml", "kernel-bug");
    assert_eq!(all(&object, "drivers", "status"), ["wrong", "wrong"]);
    assert_eq!(all(&object["drivers"][1], "differences", "element"), ["sums[1]"]);
}

#[test]
fn people_see_the_values_side_by_side_and_findings_on_their_lines() {
    let sandbox = with_cases(&["untaken_return_wrong", "global_oob_write"]);
    let shown = |case: &str| sandbox.run(&format!("check {case} {POCL}")).expect(1, &[]).stdout;
    let text = shown("untaken_return_wrong.toml");
    let heading = text.lines().find(|line| line.starts_with("element")).unwrap();
    assert!(["expect", "Oclgrind", "PoCL"].iter().all(|name| heading.contains(name)), "{text}");
    let text = shown(sandbox.path("global_oob_write.toml").to_str().unwrap());
    assert!(text.contains("global_oob_write.cl:5\n    5 |         out[i]"), "{text}");
}

#[test]
fn without_oclgrind_guard_zones_still_catch_stray_writes() {
    let sandbox = with_cases(&["global_oob_write", "reduce_tree", "untaken_return_wrong"]);
    // PoCL needs the linker.
    std::os::unix::fs::symlink("/usr/bin/ld", sandbox.path("ld")).unwrap();
    for (case, verdict, findings) in [
        ("global_oob_write", "kernel-bug", &["out[15] was written, but out has 15 elements"][..]),
        ("reduce_tree", "agree", &[]),
        ("untaken_return_wrong", "disagree", &[]),
    ] {
        let mut command = sandbox.command(&format!("check {case}.toml --json {POCL}"));
        let ran = Ran::of(command.env("PATH", sandbox.path(".")));
        let object = ran.expect(i32::from(verdict != "agree"), &["apt install oclgrind"]).json();
        assert_eq!((&object["verdict"], &object["judged"]), (&verdict.into(), &false.into()));
        assert_eq!(all(&object, "findings", "message"), findings);
    }
}

#[test]
fn with_no_usable_driver_there_is_no_verdict() {
    let sandbox = with_cases(&["reduce_tree"]);
    sandbox.put_text("broken.icd", "libabsent.so\n");
    let ran = sandbox.run("check reduce_tree.toml --driver broken.icd --json");
    let object = ran.expect(2, &["libabsent.so", "no driver ran the case"]).json();
    assert_eq!(object["verdict"], Value::Null);
    assert_eq!(all(&object, "drivers", "status"), ["ok", "skipped"]);
    sandbox.run("check reduce_tree.toml --driver absent.icd").expect(2, &["absent.icd"]);
    sandbox.run("check reduce_tree.toml --timeout 0").expect(2, &["positive"]);
}

#[test]
fn a_folder_is_a_suite_whose_worst_case_sets_the_exit_status() {
    let sandbox = with_cases(&["reduce_tree", "local_uninit"]);
    let line = format!("check . --json {POCL}");
    let object = sandbox.run(&line).expect(1, &["1 of 2 cases failed"]).json();
    assert_eq!(all(&object, "cases", "verdict"), ["kernel-bug", "agree"]);
    sandbox.put_text("local_uninit.toml", "kernel = 1 2");
    let object = sandbox.run(&line).expect(2, &[]).json();
    assert_eq!((&object["passed"], &object["errors"]), (&1.into(), &1.into()));
    fs::remove_file(sandbox.path("local_uninit.toml")).unwrap();
    sandbox.run(&line).expect(0, &[]);
}

/// The living processes that work in the sandbox.
fn processes_in(sandbox: &Sandbox) -> usize {
    let folder = fs::canonicalize(sandbox.path(".")).unwrap();
    let folders = fs::read_dir("/proc").unwrap().flatten().map(|one| one.path().join("cwd"));
    folders.filter(|link| fs::read_link(link).is_ok_and(|cwd| cwd == folder)).count()
}

#[test]
fn no_signal_leaves_a_worker_or_a_file_behind() {
    for signal in [libc::SIGINT, libc::SIGTERM, libc::SIGKILL] {
        let sandbox = with_cases(&["never_ends"]);
        let mut command = sandbox.command(&format!("check never_ends.toml {POCL}"));
        let mut child = command.env("TMPDIR", sandbox.path(".")).spawn().unwrap();
        thread::sleep(Duration::from_millis(700));
        wait_until(&mut child, |_| processes_in(&sandbox) > 1);
        expect_prompt_end(child, signal);
        let start = Instant::now();
        while processes_in(&sandbox) > 0 {
            assert!(start.elapsed() < Duration::from_secs(10), "a worker outlived signal {signal}");
            thread::sleep(Duration::from_millis(10));
        }
        assert_eq!(sandbox.files(), ["never_ends.cl", "never_ends.toml"]);
    }
}
