//! Wrong usage and bad input.

use std::fs;
use std::time::{Duration, Instant};

use crate::matrices::{by_rows, from_fn, random};
use crate::sandbox::{Ran, Sandbox};

/// Checks exit status 2 and the message, with and without `--json`.
#[track_caller]
fn expect_refusal(sandbox: &Sandbox, line: &str, phrases: &[&str]) {
    assert_eq!(sandbox.run(line).expect(2, phrases).stdout, "");
    let object = sandbox.run(&format!("{line} --json")).expect(2, phrases).json();
    assert!(object["error_message"].as_str().unwrap().contains(phrases[0]), "{object}");
}

#[test]
fn unknown_choices_are_refused_with_the_list() {
    let sandbox = Sandbox::new();
    for (line, phrases) in [
        ("solve spd:4 --method sor", &["auto, cholesky, lu", "sor"][..]),
        ("solve spd:4 --precond ssor", &["auto, none", "ssor"]),
        ("solve spd:4 --precision f16", &["f32, f64"]),
        ("solve spd:4 --tol -1e-3", &["above 0"]),
        ("solve spd:4 --tol nan", &["above 0"]),
        ("solve spd:4 --devices tpu", &["--devices", "tpu", "cpu:N"]),
        ("--devices opencl:absent solve spd:4", &["absent", "the choices are cpu"]),
        ("solve spd:4 --device-memory lots", &["64MiB"]),
        ("solve spd:4 --scheduler psychic", &["--scheduler", "auto"]),
        ("solve spd:4 --watchdog -1", &["--watchdog", "number of seconds"]),
        ("solve spd:4 --frobnicate", &["--frobnicate"]),
        ("solve hilbert:4", &["spd:N, random:N, poisson2d:M"]),
        ("solve spd:-4", &["whole number"]),
        ("solve", &["<A>"]),
    ] {
        expect_refusal(&sandbox, line, phrases);
    }
}

#[test]
fn a_bad_variable_is_named_and_its_flag_overrides_it() {
    let sandbox = Sandbox::new();
    for (variable, flag) in [
        ("QUADRIGA_DEVICES", "--devices cpu"),
        ("QUADRIGA_DEVICE_MEMORY", "--device-memory 64MiB"),
        ("QUADRIGA_SCHEDULER", "--scheduler auto"),
        ("QUADRIGA_WATCHDOG", "--watchdog 0"),
    ] {
        let run = |line: &str| Ran::of(sandbox.command(line).env(variable, "nonsense"));
        run("solve spd:4").expect(2, &[variable, "nonsense"]);
        run("devices").expect(2, &[variable]);
        run(&format!("solve spd:4 {flag}")).expect(0, &[]);
    }
}

#[test]
fn shapes_that_make_no_system_are_named() {
    let sandbox = Sandbox::new();
    sandbox.put("wide.mtx", &random::<f64>(2, 3, 1));
    expect_refusal(&sandbox, "solve wide.mtx --method lu", &["2 x 3", "square", "qr"]);
    expect_refusal(&sandbox, "solve wide.mtx --method gmres", &["2 x 3", "square", "qr"]);
    expect_refusal(&sandbox, "solve spd:5 wide.mtx", &["5 x 5", "2 x 3"]);
    expect_refusal(&sandbox, "solve spd:3 wide.mtx", &["transpose"]);
}

#[test]
fn what_needs_symmetry_shows_where_a_matrix_is_not_symmetric() {
    let sandbox = Sandbox::new();
    let entry = |row, col| if row == col || (row, col) == (280, 590) { 5.0 } else { 0.0 };
    sandbox.put("a.npy", &from_fn(600, 600, entry));
    let phrases = ["not symmetric", "A(591, 281) is 0", "A(281, 591) is 5"];
    expect_refusal(&sandbox, "solve a.npy --method cholesky", &phrases);
    expect_refusal(&sandbox, "solve a.npy --method cg", &phrases);
}

#[test]
fn a_bad_file_is_named_with_its_line_and_cause() {
    let sandbox = Sandbox::new();
    sandbox.put_text("nan.mtx", "%%MatrixMarket matrix array real general\n2 1\n1\nnan\n");
    sandbox.put("huge.mtx", &by_rows(&[[1e308, 1e308], [0.0, 1.0]]));
    expect_refusal(&sandbox, "solve spd:2 nan.mtx", &["nan.mtx", "line 4"]);
    expect_refusal(&sandbox, "info nan.mtx", &["nan.mtx", "line 4"]);
    expect_refusal(&sandbox, "solve absent.mtx", &["absent.mtx"]);
    expect_refusal(&sandbox, "solve huge.mtx", &["overflows", "row 1"]);
}

#[test]
fn a_system_that_cannot_fit_is_refused_at_once_with_both_sizes() {
    let sandbox = Sandbox::new();
    let banner = "%%MatrixMarket matrix coordinate real general";
    sandbox.put_text("a.mtx", &format!("{banner}\n4000000000 4000000000 1\n1 1 1\n"));
    sandbox.put_text("b.mtx", &format!("{banner}\n2 4000000000000 1\n1 1 1\n"));
    let start = Instant::now();
    expect_refusal(&sandbox, "solve spd:4000000", &["needs 116.4 TiB", "is available"]);
    for operands in ["a.mtx", "spd:2 b.mtx", "poisson3d:2000", "random:18446744073709551615"] {
        expect_refusal(&sandbox, &format!("solve {operands}"), &["needs", "is available"]);
    }
    for line in ["solve poisson3d:3000000", "solve spd:99999999999999999999", "info spd:4000000"] {
        expect_refusal(&sandbox, line, &["too large"]);
    }
    assert!(start.elapsed() < Duration::from_secs(10));
}

#[test]
fn the_output_path_is_checked_before_anything_is_read() {
    let sandbox = Sandbox::new();
    expect_refusal(&sandbox, "solve absent.mtx -o nowhere/x.mtx", &["nowhere"]);
    expect_refusal(&sandbox, "solve absent.mtx -o x.docx", &[".npy"]);
    assert_eq!(sandbox.files(), [""; 0]);
}

#[test]
fn a_failed_solve_keeps_the_old_output() {
    let sandbox = Sandbox::new();
    sandbox.put("a.mtx", &by_rows(&[[0.0]])).put_text("x.mtx", "old");
    assert_eq!(sandbox.run("solve a.mtx -o x.mtx").expect(1, &["singular"]).stdout, "");
    assert_eq!(fs::read_to_string(sandbox.path("x.mtx")).unwrap(), "old");
    assert_eq!(sandbox.files(), ["a.mtx", "x.mtx"]);
}

#[test]
fn x_may_not_replace_an_input_under_any_name() {
    let sandbox = Sandbox::new();
    sandbox.put("a.mtx", &by_rows(&[[2.0]])).put("b.mtx", &by_rows(&[[6.0]]));
    std::os::unix::fs::symlink("a.mtx", sandbox.path("soft.mtx")).unwrap();
    fs::hard_link(sandbox.path("b.mtx"), sandbox.path("hard.mtx")).unwrap();
    for (x, input) in [("a.mtx", "A"), ("./b.mtx", "B"), ("soft.mtx", "A"), ("hard.mtx", "B")] {
        let phrase = format!("-o {x} would replace {input}");
        expect_refusal(&sandbox, &format!("solve a.mtx b.mtx -o {x}"), &[&phrase]);
    }
    assert_eq!(["a.mtx", "b.mtx"].map(|name| sandbox.get(name).get(0, 0).re), [2.0, 6.0]);
}

#[test]
fn a_system_that_does_not_fit_under_ulimit_is_refused() {
    let sandbox = Sandbox::new();
    let banner = "%%MatrixMarket matrix coordinate real general";
    sandbox.put_text("b.mtx", &format!("{banner}\n2 100000000 1\n1 1 1\n"));
    for limit in ["-v", "-d"] {
        let script = format!(r#"ulimit {limit} 600000 && exec "$0" "$@" --devices cpu:2"#);
        let run = |line| Ran::of(&mut sandbox.wrapped(&["sh", "-c", &script], line));
        run("solve spd:9000").expect(2, &["a dense solve", "MiB is available"]);
        run("solve spd:2 b.mtx").expect(2, &["a dense solve", "MiB is available"]);
        run("solve spd:300").expect(0, &[]);
    }
}
