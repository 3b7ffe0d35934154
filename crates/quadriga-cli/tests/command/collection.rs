//! Matrices from real applications, on each choice of workers.

use serde_json::Value;

use crate::matrices::{from_fn, product, residual};
use crate::sandbox::{Collected, DEVICE, Ran, Sandbox, collected, each_worker, number};
use crate::verdicts::expect_no;

/// Larger matrices take too long without a GPU.
const LARGEST_ON_CORES: f64 = 3100.0;
/// From this order on, there is work enough to cap a device or to share among workers.
const LARGE: f64 = 1000.0;

fn is_square(file: &Collected) -> bool {
    file.text("rows") == file.text("cols")
}

fn is_singular(file: &Collected) -> bool {
    file.text("cond1_estimate") == "inf"
}

#[derive(Clone, Copy)]
struct Conditions {
    /// The device holds a quarter of the matrix.
    is_capped: bool,
    /// Unlike the default scheduler, this one gives work even to a slow device.
    is_eager: bool,
}

const PLAIN: Conditions = Conditions { is_capped: false, is_eager: false };
const CAPPED: Conditions = Conditions { is_capped: true, ..PLAIN };

/// Solves each square, nonsingular matrix as a dense one, and shows `check` the workers' reports. Under any but
/// plain conditions, it takes only the large ones.
fn solve_all(devices: &str, conditions: Conditions, check: impl Fn(&[Value])) {
    let Conditions { is_capped, is_eager } = conditions;
    let uses_gpu = devices != "cpu" && DEVICE.is_gpu;
    for file in collected("matrices").iter().filter(|file| is_square(file) && !is_singular(file)) {
        let (name, order) = (file.text("file"), file.number("rows"));
        if (order > LARGEST_ON_CORES && !uses_gpu) || ((is_capped || is_eager) && order < LARGE) {
            continue;
        }
        let sandbox = file.sandbox();
        let method = if file.text("positive_definite") == "yes" { "cholesky" } else { "lu" };
        let mut command = sandbox.command(&format!("solve a -o x.npy --json --method {method}"));
        command.env("QUADRIGA_DEVICES", devices);
        if is_eager {
            command.env("QUADRIGA_SCHEDULER", "eager");
        }
        if is_capped {
            let entry = if file.text("field") == "complex" { 16.0 } else { 8.0 };
            command.env("QUADRIGA_DEVICE_MEMORY", (order * order * entry / 4.0).to_string());
        }
        eprintln!("{name} on {devices}");
        let object = Ran::of(&mut command).expect(0, &[]).json();
        eprintln!("  residual {}, {} s", object["residual"], object["seconds"]["solve"]);
        assert!(number(&object["residual"]) < 1e-10, "{object}");
        assert!(true_residual(&sandbox) < 1e-10);
        check(object["workers"].as_array().unwrap());
    }
}

fn true_residual(sandbox: &Sandbox) -> f64 {
    let a = sandbox.get("a");
    residual(&a, &sandbox.get("x.npy"), &product(&a, &from_fn(a.cols(), 1, |_, _| 1.0)))
}

#[test]
fn with_default_flags_each_reaches_the_tolerance_or_is_called_singular() {
    let with_gpu = [DEVICE.selector.clone(), format!("cpu,{}", DEVICE.selector)];
    for devices in with_gpu.iter().map(String::as_str).filter(|_| DEVICE.is_gpu).chain(["cpu"]) {
        for file in collected("matrices") {
            let (sandbox, line) = (file.sandbox(), format!("a --devices {devices}"));
            if is_singular(&file) {
                expect_no(&sandbox, &line, &["singular"]);
            } else {
                sandbox.solve(&format!("{line} -o x.npy"));
                assert!(true_residual(&sandbox) <= 1e-8, "{} on {devices}", file.text("file"));
            }
        }
    }
}

#[test]
fn cg_with_jacobi_takes_about_as_many_iterations_as_scipy() {
    // The equilibrated rows of bcsstk25 need four times as many as SciPy's test does.
    let is_compared = |file: &&Collected| {
        file.text("positive_definite") == "yes" && file.text("file") != "bcsstk25.mtx.gz"
    };
    for file in collected("matrices").iter().filter(is_compared) {
        let expected: f64 = file.text("cg_jacobi").split(' ').next().unwrap().parse().unwrap();
        let object = file.sandbox().solve("a --method cg --precond jacobi");
        assert!((number(&object["iterations"]) / expected - 1.0).abs() <= 0.15, "{object}");
    }
}

fn assert_only_devices_worked(workers: &[Value]) {
    assert!(workers.iter().all(|worker| worker["kind"] != "cpu"), "{workers:?}");
    assert!(workers.iter().any(|worker| number(&worker["tasks"]) > 0.0), "{workers:?}");
}

fn assert_both_kinds_are_there(workers: &[Value]) {
    assert!(workers[0]["kind"] == "cpu" && workers[workers.len() - 1]["kind"] != "cpu");
}

fn assert_both_kinds_worked(workers: &[Value]) {
    let busy = || workers.iter().filter(|worker| number(&worker["tasks"]) > 0.0);
    assert!(
        busy().any(|w| w["kind"] == "cpu") && busy().any(|w| w["kind"] != "cpu"),
        "{workers:?}"
    );
}

#[test]
fn they_solve_on_the_cores() {
    solve_all("cpu", PLAIN, |workers| assert!(workers.iter().all(|w| w["kind"] == "cpu")));
}

#[test]
fn they_solve_on_the_device_alone() {
    solve_all(&DEVICE.selector, PLAIN, assert_only_devices_worked);
}

#[test]
fn they_solve_on_the_cores_and_the_device() {
    solve_all(&format!("cpu,{}", DEVICE.selector), PLAIN, assert_both_kinds_are_there);
}

#[test]
fn they_solve_by_evicting_on_a_device_that_holds_a_quarter() {
    solve_all(&DEVICE.selector, CAPPED, |workers| {
        assert_only_devices_worked(workers);
        assert!(workers.iter().any(|worker| number(&worker["evictions"]) > 0.0), "{workers:?}");
    });
}

#[test]
fn they_solve_on_the_cores_and_a_device_that_holds_a_quarter() {
    solve_all(&format!("cpu,{}", DEVICE.selector), CAPPED, assert_both_kinds_are_there);
}

#[test]
fn the_cores_and_the_device_share_the_work_under_the_eager_scheduler() {
    for conditions in [PLAIN, CAPPED] {
        let conditions = Conditions { is_eager: true, ..conditions };
        solve_all(&format!("cpu,{}", DEVICE.selector), conditions, assert_both_kinds_worked);
    }
}

#[test]
fn exactly_the_singular_ones_are_called_singular_by_lu() {
    let files = collected("matrices").into_iter().chain(collected("mtx-forms"));
    for file in files.filter(|file| is_square(file) && !file.text("file").starts_with("offspec-")) {
        if is_singular(&file) {
            for devices in each_worker() {
                let line = format!("a --devices {devices}");
                expect_no(&file.sandbox(), &line, &["singular", "pivot"]);
            }
        } else if file.number("rows") <= LARGEST_ON_CORES {
            assert!(number(&file.sandbox().solve("a --method lu")["residual"]) < 1e-10);
        }
    }
}
