//! Sparse systems: iterations, sparse factors, and the choice among them.

use std::fmt::Write;
use std::fs;

use quadriga::C64;
use serde_json::Value;

use crate::matrices::{
    assert_close, by_rows, entries, from_fn, grid, product, random, residual, vector,
};
use crate::sandbox::{DEVICE, Sandbox, each_worker, number};
use crate::verdicts::expect_no;

const ITERATIVE: [&str; 3] = ["cg", "bicgstab", "gmres"];

/// The text of a file with the entries that `row` gives for each row, as columns and values.
fn listed<const N: usize>(
    rows: usize,
    cols: usize,
    row: impl Fn(usize) -> [(usize, f64); N],
) -> String {
    let mut text =
        format!("%%MatrixMarket matrix coordinate real general\n{rows} {cols} {}\n", N * rows);
    for (at, (col, value)) in (0..rows).flat_map(|at| row(at).map(|entry| (at, entry))) {
        writeln!(text, "{} {} {value:e}", at + 1, col + 1).unwrap();
    }
    text
}

/// Each attempt's method and preconditioner.
fn attempts(object: &Value) -> Vec<String> {
    let name = |attempt: &Value| {
        format!("{} {}", attempt["method"], attempt["preconditioner"]).replace('"', "")
    };
    object["attempts"].as_array().unwrap().iter().map(name).collect()
}

#[test]
fn every_method_and_preconditioner_solves_and_reports_the_true_residual() {
    let sandbox = Sandbox::new();
    sandbox.put_text("a.mtx", &grid(30, 2.5, |_| 4.0)).put("b.npy", &random::<f64>(900, 2, 1));
    let (a, b) = (sandbox.get("a.mtx"), entries(&sandbox.get("b.npy")));
    for method in ITERATIVE {
        for precond in ["none", "jacobi", "ic0", "ilu0", "ilut", "amg"] {
            if (method, precond) == ("cg", "ilut") {
                continue;
            }
            let object = sandbox
                .solve(&format!("a.mtx b.npy -o x.csv --method {method} --precond {precond}"));
            assert_eq!(attempts(&object), [format!("{method} {precond}")]);
            assert!(object["method"] == method && number(&object["iterations"]) > 0.0);
            let found = residual(&a, &sandbox.get("x.csv"), &b);
            assert!(
                found <= 1e-8 && (number(&object["residual"]) - found).abs() < 1e-13,
                "{object}"
            );
        }
    }
    let object = sandbox.solve("a.mtx b.npy -o x.npy --method sparse-direct");
    assert!(object["iterations"].is_null() && number(&object["condition"]) > 100.0);
    assert!(residual(&a, &sandbox.get("x.npy"), &b) < 1e-13);
    let text = sandbox.run("solve a.mtx --precond amg").expect(0, &[]).stdout;
    assert!(text.contains("cg with amg") && text.contains("iterations"), "{text}");
}

#[test]
fn complex_numbers_single_precision_and_extreme_units_solve() {
    let sandbox = Sandbox::new();
    sandbox.put("b.npy", &random::<C64>(400, 3, 2));
    for (stiffness, precision, bound) in
        [(1.0, "f32", 1e-5), (-1e30, "f32", 1e-5), (1e-250, "f64", 1e-8)]
    {
        let a = sandbox.put_text("a.mtx", &grid(20, stiffness, |_| 4.0)).get("a.mtx");
        for method in ["cg", "gmres", "sparse-direct"] {
            sandbox
                .solve(&format!("a.mtx b.npy -o x.npy --method {method} --precision {precision}"));
            let x = sandbox.get("x.npy");
            assert!(x.is_complex() && x.precision().to_string() == precision);
            assert!(residual(&a, &x, &entries(&sandbox.get("b.npy"))) <= bound);
        }
    }
}

#[test]
fn a_zero_right_hand_side_takes_no_iterations() {
    let sandbox = Sandbox::new();
    sandbox.put_text("a.csv", "4,1\n1,3\n").put_text("b.csv", "0\n0\n");
    for devices in each_worker() {
        for method in ITERATIVE {
            let object = sandbox.solve(&format!(
                "a.csv b.csv -o x.csv --method {method} --precond none --devices {devices}"
            ));
            assert!(object["iterations"] == 0 && object["residual"] == 0.0);
            assert_close(&sandbox.get("x.csv"), &[0.0, 0.0], 0.0);
        }
    }
}

#[test]
fn a_zero_pivot_is_passed_by_what_pivots_and_named_by_what_does_not() {
    let sandbox = Sandbox::new();
    sandbox.put("a.mtx", &by_rows(&[[0.0, 2.0], [3.0, 1.0]])).put("b.npy", &vector(&[4.0, 5.0]));
    for flags in ["--method gmres", "--method gmres --precond none", "--method sparse-direct"] {
        sandbox.solve(&format!("a.mtx b.npy -o x.npy {flags}"));
        assert_close(&sandbox.get("x.npy"), &[1.0, 2.0], 1e-12);
    }
    for flags in ["--precond jacobi", "--method gmres --precond ilu0"] {
        expect_no(&sandbox, &format!("a.mtx b.npy {flags}"), &["zero pivot in row 1", "ilut"]);
    }
}

#[test]
fn a_failed_iteration_is_named_with_advice() {
    let sandbox = Sandbox::new();
    for flags in ["--method cg", "--method gmres --precond none", "--precond jacobi"] {
        let line = format!("poisson2d:50 {flags} --max-iter 3");
        let object = expect_no(&sandbox, &line, &["did not converge", "--max-iter"]);
        assert!(object["iterations"] == 3 && number(&object["residual"]) > 1e-8, "{object}");
    }
    expect_no(&sandbox, "poisson2d:20 --method cg --precond none --tol 1e-30", &["--tol"]);
    sandbox.put_text("a.mtx", &grid(20, 1.0, |_| 1.0));
    expect_no(&sandbox, "a.mtx --method cg", &["indefinite", "gmres"]);
}

#[test]
fn a_large_stiffness_matrix_with_no_support_is_singular_by_any_method() {
    let sandbox = Sandbox::new();
    let free = sandbox.put_text("a.mtx", &grid(40, 0.1, |neighbours| neighbours)).get("a.mtx");
    sandbox.put("b.npy", &random::<f64>(1600, 1, 4));
    for flags in [
        "",
        "--method sparse-direct",
        "--method cg --precond jacobi",
        "--method gmres --max-iter 100",
    ] {
        expect_no(&sandbox, &format!("a.mtx b.npy {flags}"), &["numerically singular"]);
    }
    // With every other unknown negated, the rows no longer show it.
    let sign = |at: usize| if at.is_multiple_of(2) { 1.0 } else { -1.0 };
    let row = |i: usize| {
        [0, 1, 1599, 40, 1560]
            .map(|step| (i + step) % 1600)
            .map(|j| (j, sign(i) * free.get(i, j).re * sign(j)))
    };
    sandbox.put_text("hidden.mtx", &listed(1600, 1600, row));
    expect_no(&sandbox, "hidden.mtx b.npy", &["numerically singular"]);

    let balanced = product(&free, &sandbox.get("b.npy"));
    sandbox.put("b.npy", &from_fn(1600, 1, |row, _| balanced[row].re));
    sandbox
        .run("solve a.mtx b.npy --method cg --precond jacobi")
        .expect(0, &["one solution of many"]);
}

#[test]
fn a_floating_part_or_a_far_answer_does_not_pass_unremarked() {
    let sandbox = Sandbox::new();
    // Two chains, of which the first is tied down at its far end.
    let chains = |row: usize| {
        let (before, after) =
            (row - usize::from(!row.is_multiple_of(900)), row + usize::from(row % 900 < 899));
        [(before, -1.0), (row, if row == 899 { 3.0 } else { 2.0 }), (after, -1.0)]
    };
    sandbox.put_text("a.mtx", &listed(1800, 1800, chains));
    expect_no(&sandbox, "a.mtx", &["numerically singular: row 901 and all the rows linked"]);
    sandbox.put_text("a.csv", "1,2\n2,4\n");
    sandbox.run("solve a.csv --method gmres --precond none").expect(0, &["from the known answer"]);
}

#[test]
fn auto_chooses_by_size_symmetry_and_workers() {
    let sandbox = Sandbox::new();
    for (a, chosen) in [
        ("poisson2d:20", "cholesky null"),
        ("poisson2d:60", "sparse-direct null"),
        ("poisson3d:40", "cg amg"),
    ] {
        let object = sandbox.solve(a);
        assert_eq!(attempts(&object), [chosen]);
        assert!(number(&object["error"]) < 1e-6);
    }
    const N: usize = 310_000;
    sandbox.put_text("a.mtx", &listed(N, N, |row| [(row, 2.0), (row.saturating_sub(1), -1.9)]));
    assert_eq!(attempts(&sandbox.solve("a.mtx")), ["bicgstab ilu0"]);

    let object = sandbox.solve(&format!("poisson3d:17 --devices {}", DEVICE.selector));
    assert!(object["method"] == "cg" && number(&object["workers"][0]["tasks"]) > 0.0, "{object}");
    let line = format!("solve poisson2d:5 --method sparse-direct --devices {}", DEVICE.selector);
    sandbox.run(&line).expect(2, &["runs on the cores", "QUADRIGA_DEVICES"]);
}

#[test]
fn auto_tries_the_next_choice_when_one_fails() {
    let sandbox = Sandbox::new();
    let ran = sandbox.run("solve poisson2d:230 --max-iter 2 --json");
    let object = ran.expect(0, &["amg) did not converge", "trying the next choice"]).json();
    assert_eq!(attempts(&object), ["cg amg", "sparse-direct null"]);
    assert!(object["iterations"].is_null() && object["attempts"][0]["failure"].is_string());

    // Here the factors would take far longer than the iterations that were allowed.
    let object = expect_no(&sandbox, "poisson3d:70 --precond none --max-iter 2", &["--max-iter"]);
    assert_eq!(attempts(&object), ["cg none"]);

    let object = sandbox.put_text("a.mtx", &grid(40, 1.0, |_| 1.0)).solve("a.mtx");
    assert!(object["reason"].as_str().unwrap().ends_with("by LU"), "{object}");
}

#[test]
fn a_rectangular_system_too_large_to_fill_in_is_solved_or_named() {
    const N: usize = 200_000;
    let sandbox = Sandbox::new();
    // Each unknown is measured twice, so the best fit is the mean.
    sandbox.put_text("tall.mtx", &listed(2 * N, N, |row| [(row / 2, 2.0)]));
    sandbox.put("b.npy", &from_fn(2 * N, 1, |row, _| row as f64));
    assert_eq!(sandbox.solve("tall.mtx b.npy -o x.npy")["method"], "sparse-direct");
    assert_close(&sandbox.get("x.npy"), &Vec::from_iter((0..N).map(|at| at as f64 + 0.25)), 1e-14);

    sandbox.put_text("wide.mtx", &listed(N, 2 * N, |row| [(2 * row, 1.0), (2 * row + 1, 2.0)]));
    sandbox.solve("wide.mtx -o x.npy");
    assert_close(&sandbox.get("x.npy"), &[0.6, 1.2].repeat(N), 1e-14);

    // One full row would fill the normal equations.
    let lines: String = (1..=1100).map(|at| format!("{at} {at}\n1101 {at}\n")).collect();
    let text = format!("%%MatrixMarket matrix coordinate pattern general\n1101 1100 2200\n{lines}");
    assert_eq!(attempts(&sandbox.put_text("sum.mtx", &text).solve("sum.mtx")), ["qr null"]);

    sandbox.put_text("short.mtx", &listed(2 * N, N, |row| [(row / 4, 1.0)]));
    expect_no(&sandbox, "short.mtx", &["rank deficient"]);
}

#[test]
fn the_normal_equations_are_refined_to_the_accuracy_of_qr() {
    let sandbox = Sandbox::new();
    sandbox.put("a.npy", &from_fn(60, 9, |row, col| (row as f64 / 60.0).powi(col as i32)));
    assert!(number(&sandbox.solve("a.npy --method sparse-direct")["error"]) < 1e-9);
}

#[test]
fn the_plot_shows_every_attempt_and_keeps_a_name_as_text() {
    let sandbox = Sandbox::new();
    let plot = || fs::read_to_string(sandbox.path("p.svg")).unwrap();
    sandbox.put_text("<b>&\u{1}.mtx", &grid(20, 1.0, |_| 4.0));
    sandbox.solve("<b>&\u{1}.mtx --precond jacobi --plot p.svg");
    for phrase in
        ["<svg", "&lt;b&gt;&amp;.mtx", "cg with jacobi", "tolerance 1e-8", "1e-4", "</svg>"]
    {
        assert!(plot().contains(phrase), "no {phrase} in {}", plot());
    }
    expect_no(
        &sandbox,
        "poisson2d:20 --method gmres --precond none --max-iter 0 --plot p.svg",
        &[],
    );
    assert!(plot().contains("gmres"));
    sandbox.run("solve spd:1 --plot p.svg").expect(0, &["one step"]);
    assert!(plot().contains("cholesky"));
    sandbox.run("solve absent.mtx --plot nowhere/p.svg").expect(2, &["nowhere"]);
    sandbox.run("solve absent.mtx --plot p.png").expect(2, &[".svg"]);
}
