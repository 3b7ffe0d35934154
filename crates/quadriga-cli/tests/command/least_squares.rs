//! Systems that are not square.

use quadriga::C64;

use crate::matrices::{assert_close, by_rows, entries, from_fn, product, random, residual, vector};
use crate::sandbox::{DEVICE, Sandbox, collected, each_worker, number};
use crate::verdicts::expect_no;

#[test]
fn a_line_is_fitted_and_its_residual_is_no_cause_for_a_warning() {
    let sandbox = Sandbox::new();
    sandbox.put("a.mtx", &by_rows(&[[1.0, 0.0], [1.0, 1e-200], [1.0, 2e-200]]));
    sandbox.put("b.mtx", &vector(&[6.0, 0.0, 0.0]));
    for devices in each_worker() {
        let object = sandbox.solve(&format!("a.mtx b.mtx -o x.npy --devices {devices}"));
        assert_close(&sandbox.get("x.npy"), &[5.0, -3e200], 1e-14);
        assert!(object["method"] == "qr" && object["rows"] == 3 && object["cols"] == 2);
        assert!((number(&object["residual"]) - 6f64.sqrt() / 6.0).abs() < 1e-15);
        assert!(number(&object["backward_error"]) < 1e-15);
        assert_eq!(object["warnings"].as_array().unwrap().len(), 0);
    }
    assert!(sandbox.run("solve a.mtx b.mtx").expect(0, &[]).stdout.contains("optimality"));
}

#[test]
fn a_residual_that_costs_the_digits_gets_a_warning() {
    let (sandbox, close) = (Sandbox::new(), 2f64.powi(-30));
    for (d, b, warnings) in [
        (close, [4.0, 1.0 + close, 1.0 - close], 1),
        (close, [2.0, 2.0 + close, 2.0 - close], 0),
        // The answer is zero.
        (1.0, [2.0, -1.0, -1.0], 0),
    ] {
        sandbox.put("a.npy", &by_rows(&[[1.0, 1.0], [1.0, 1.0 + d], [1.0, 1.0 - d]]));
        sandbox.put("b.npy", &vector(&b));
        let object = sandbox.solve("a.npy b.npy --devices cpu");
        let found = object["warnings"].as_array().unwrap();
        assert_eq!(found.len(), warnings, "{object}");
        assert!(found.iter().all(|text| text.as_str().unwrap().contains("residual raises")));
    }
}

#[test]
fn a_wide_system_gets_its_shortest_solution() {
    let sandbox = Sandbox::new();
    sandbox.put("a.mtx", &by_rows(&[[1.0, 1.0, 1.0], [0.0, 1e30, 2e30]]));
    sandbox.put("b.mtx", &vector(&[6.0, 0.0]));
    for devices in each_worker() {
        sandbox.solve(&format!("a.mtx b.mtx -o x.npy --devices {devices}"));
        assert_close(&sandbox.get("x.npy"), &[5.0, 2.0, -1.0], 1e-14);
    }
    assert!(sandbox.solve("a.mtx")["error"].is_null(), "ones are not the shortest solution");
}

#[test]
fn the_residual_is_at_right_angles_to_every_column() {
    let sandbox = Sandbox::new();
    let (a, b) = (random::<C64>(530, 270, 1), random::<C64>(530, 257, 2));
    let adjoint = from_fn(270, 530, |row, col| a.get(col, row).conj());
    sandbox.put("a.npy", &a).put("b.npy", &b).put("adjoint.npy", &adjoint);
    let capped = format!("{} --device-memory 1MiB", DEVICE.selector);
    for (flags, bound) in [("cpu", 1e-11), ("cpu --precision f32", 1e-3), (&capped, 1e-11)] {
        let object = sandbox.solve(&format!("a.npy b.npy -o x.npy --devices {flags}"));
        let x = sandbox.get("x.npy");
        assert!((number(&object["residual"]) - residual(&a, &x, &entries(&b))).abs() < 1e-12);
        let fitted = product(&a, &from_fn(270, 1, |row, _| x.get(row, 256)));
        let rest = from_fn(530, 1, |row, _| b.get(row, 256) - fitted[row]);
        assert!(product(&adjoint, &rest).iter().all(|slope| slope.norm() < bound), "{flags}");
    }
    assert!(number(&sandbox.solve("adjoint.npy --devices cpu")["residual"]) < 1e-13);
}

#[test]
fn a_dependent_column_or_row_is_named() {
    let (sandbox, full) = (Sandbox::new(), random::<f64>(400, 300, 3));
    let entry = |row, col| match col {
        280 => 0.1 * full.get(row, 3).re - full.get(row, 270).re,
        _ => full.get(row, col).re,
    };
    sandbox.put("tall.npy", &from_fn(400, 300, entry));
    sandbox.put("wide.npy", &from_fn(300, 400, |row, col| entry(col, row)));
    sandbox.put("zero.mtx", &by_rows(&[[1.0, 0.0], [2.0, 0.0], [3.0, 0.0]]));
    sandbox.put("square.mtx", &by_rows(&[[1.0, 2.0, 3.0], [4.0, 5.0, 6.0], [7.0, 8.0, 9.0]]));
    for devices in each_worker() {
        for (a, line) in
            [("tall.npy", "column 281"), ("wide.npy", "row 281"), ("zero.mtx", "column 2")]
        {
            expect_no(&sandbox, &format!("{a} --devices {devices}"), &["rank deficient", line]);
        }
        expect_no(&sandbox, &format!("square.mtx --method qr --devices {devices}"), &["singular"]);
    }
}

#[test]
fn a_matrix_with_no_rows_or_no_columns_has_zeros_for_an_answer() {
    let sandbox = Sandbox::new();
    sandbox.put("rowless.npy", &random::<f64>(0, 2, 1)).put("bare.npy", &random::<f64>(2, 0, 1));
    sandbox.put("b.npy", &vector(&[1.0, 2.0])).solve("rowless.npy -o x.npy");
    assert_close(&sandbox.get("x.npy"), &[0.0, 0.0], 0.0);
    assert_eq!(sandbox.solve("bare.npy b.npy")["residual"], 1.0);
}

#[test]
fn collected_matrices_solve_by_qr() {
    let names = ["lp_e226_transposed.mtx", "young1c.mtx"];
    for file in collected("matrices").iter().filter(|file| names.contains(&file.text("file"))) {
        for devices in each_worker() {
            let object = file.sandbox().solve(&format!("a --method qr --devices {devices}"));
            assert!(
                number(&object["residual"]) < 1e-13 && number(&object["error"]) < 1e-10,
                "{object}"
            );
        }
    }
}
