//! Systems for which the answer is no.

use crate::matrices::{by_rows, from_fn, grid, product, random, vector};
use crate::sandbox::{DEVICE, Sandbox, each_worker, number};

/// Checks exit status 1, the message, the JSON, and that no X is written.
#[track_caller]
pub fn expect_no(sandbox: &Sandbox, line: &str, phrases: &[&str]) -> serde_json::Value {
    let ran = sandbox.run(&format!("solve {line} -o x.mtx --json")).expect(1, phrases);
    let object = ran.json();
    assert_eq!(object["converged"], false);
    assert!(ran.stderr.contains(object["error_message"].as_str().unwrap()));
    assert!(object["method"].is_string() && object["workers"].is_array());
    assert!(!sandbox.path("x.mtx").exists());
    object
}

#[test]
fn an_exactly_zero_pivot_is_named() {
    let sandbox = Sandbox::new();
    let full = random::<f64>(700, 700, 1);
    let large = from_fn(700, 700, |row, col| if col == 600 { 0.0 } else { full.get(row, col).re });
    sandbox.put("small.mtx", &by_rows(&[[1.0, 2.0], [2.0, 4.0]])).put("large.npy", &large);
    sandbox.put("zero.mtx", &by_rows(&[[0.0]]));
    for devices in each_worker() {
        for (a, pivot) in [("small.mtx", 2), ("large.npy", 601), ("zero.mtx", 1)] {
            let phrase = format!("singular: pivot {pivot} is exactly zero");
            let object = expect_no(&sandbox, &format!("{a} --devices {devices}"), &[a, &phrase]);
            assert!(object["residual"].is_null());
        }
    }
}

#[test]
fn a_matrix_that_is_singular_but_for_rounding_is_reported() {
    let sandbox = Sandbox::new();
    sandbox.put("whole.mtx", &by_rows(&[[1.0, 2.0, 3.0], [4.0, 5.0, 6.0], [7.0, 8.0, 9.0]]));
    sandbox.put("tenths.mtx", &by_rows(&[[0.1, 0.2, 0.3], [0.4, 0.5, 0.6], [0.7, 0.8, 0.9]]));
    let wide = product(&random::<f64>(400, 399, 2), &random::<f64>(399, 400, 3));
    sandbox.put("dense.npy", &from_fn(400, 400, |row, col| wide[row + 400 * col].re));
    for devices in each_worker() {
        for precision in ["f64", "f32"] {
            for (a, pivot) in [("whole.mtx", 3), ("tenths.mtx", 3), ("dense.npy", 400)] {
                let line = format!("{a} --precision {precision} --devices {devices}");
                expect_no(&sandbox, &line, &["singular", &format!("pivot {pivot} ")]);
            }
        }
    }
}

#[test]
fn a_stiffness_matrix_with_no_support_is_singular() {
    let sandbox = Sandbox::new();
    for (side, stiffness) in [(3, 1.0), (10, 0.1), (17, 2.1e11), (30, 1.0)] {
        sandbox.put_text("a.mtx", &grid(side, stiffness, |neighbours| neighbours));
        sandbox.put("b.npy", &random::<f64>(side * side, 1, 4));
        let phrases = ["singular", &format!("pivot {} ", side * side)];
        for devices in each_worker() {
            for method in ["auto", "cholesky", "lu"] {
                for b in ["", "b.npy"] {
                    let line = format!("a.mtx {b} --method {method} --devices {devices}");
                    expect_no(&sandbox, &line, &phrases);
                }
            }
        }
    }
}

#[test]
fn cholesky_names_the_pivot_of_an_indefinite_matrix() {
    let sandbox = Sandbox::new();
    for a in [[[1.0, 2.0], [2.0, 1.0]], [[1.0, 0.0], [0.0, -1.0]], [[1.0, 1.0], [1.0, 0.0]]] {
        sandbox.put("a.mtx", &by_rows(&a));
        for devices in each_worker() {
            let line = format!("a.mtx --method cholesky --devices {devices}");
            expect_no(&sandbox, &line, &["not positive definite", "pivot 2", "lu"]);
        }
    }
}

#[test]
fn growth_in_the_factors_fails_lu_and_sends_auto_to_qr() {
    let wilkinson = |order: usize| {
        let below = |row, col| if row > col { -1.0 } else { 0.0 };
        from_fn(order, order, |i, j| if i == j || j + 1 == order { 1.0 } else { below(i, j) })
    };
    let sandbox = Sandbox::new();
    sandbox.put("a.npy", &wilkinson(70)).put("b.npy", &random::<f64>(70, 1, 5));
    sandbox.put("overflowing.npy", &wilkinson(200));
    for devices in each_worker() {
        for b in ["", "b.npy"] {
            let line = format!("a.npy {b} --method lu --devices {devices}");
            let object = expect_no(&sandbox, &line, &["scaled residual"]);
            assert!(number(&object["residual"]) > 1e-3);
        }
        let line = format!("overflowing.npy --method lu --precision f32 --devices {devices}");
        assert!(expect_no(&sandbox, &line, &["not finite"])["residual"].is_null());
    }
    assert_eq!(sandbox.solve("a.npy b.npy")["method"], "qr");
}

#[test]
fn an_answer_beyond_the_range_of_its_type_is_not_delivered() {
    const HINT: &str = "--precision f64";
    let sandbox = Sandbox::new();
    sandbox.put("small.mtx", &by_rows(&[[1e-300]])).put("large.mtx", &vector(&[1e300]));
    expect_no(&sandbox, "small.mtx large.mtx", &["not finite", "f64"]);
    expect_no(&sandbox, "large.mtx small.mtx", &["too small"]);
    expect_no(&sandbox, "spd:1 large.mtx --precision f32", &["not finite", "f32", HINT]);
    expect_no(&sandbox, "spd:1 small.mtx --precision f32", &["too small", HINT]);
    for line in ["solve small.mtx large.mtx", "solve large.mtx small.mtx"] {
        assert!(!sandbox.run(line).stderr.contains(HINT));
    }
}

#[test]
fn the_models_and_the_trace_are_saved_whatever_the_verdict() {
    for (a, status) in [("spd:300", 0), ("zero.mtx", 1)] {
        let sandbox = Sandbox::new();
        sandbox.put("zero.mtx", &by_rows(&[[0.0]]));
        let flags = format!("--devices cpu,{} --cache-dir kept --trace t.json", DEVICE.selector);
        sandbox.run(&format!("solve {a} {flags}")).expect(status, &[]);
        assert!(sandbox.path("kept/models.json").exists(), "{a}");
        let report = sandbox.run("report t.json -o t.dot --json").expect(0, &[]).json();
        assert!(number(&report["tasks"]) > 0.0, "{report}");
    }
}
