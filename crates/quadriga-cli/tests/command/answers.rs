//! Systems that have an answer.

use quadriga::io::Precision;
use quadriga::{C32, C64};

use crate::matrices::{
    assert_close, by_rows, entries, from_fn, grid, product, random, residual, vector,
};
use crate::sandbox::{DEVICE, Sandbox, each_worker, number};

#[test]
fn the_example_solves_and_the_summary_names_method_residual_time_and_workers() {
    let sandbox = Sandbox::new();
    sandbox.put_text("plate.mtx", include_str!("../../../../examples/plate.mtx"));
    let ran = sandbox.run("solve plate.mtx -o x.mtx.gz --devices cpu:3").expect(0, &[]);
    for phrase in ["192 x 192", "cholesky", "symmetric", "residual", "time", "3 cores", "100%"] {
        assert!(ran.stdout.contains(phrase), "no {phrase:?} in {}", ran.stdout);
    }
    assert_eq!(ran.stderr, "", "progress is only for terminals");
    assert!(!ran.stdout.contains('\x1b'), "colour is only for terminals");
    assert_close(&sandbox.get("x.mtx.gz"), &[1.0; 192], 1e-12);
}

#[test]
fn json_has_every_promised_key() {
    let object = Sandbox::new().solve("poisson2d:20 --devices cpu:2");
    assert_eq!((&object["method"], &object["ranks"]), (&"cholesky".into(), &1.into()));
    assert_eq!([&object["rows"], &object["cols"], &object["bytes_moved"]], [400, 400, 0]);
    assert!(object.get("iterations").unwrap().is_null());
    assert!(number(&object["residual"]) < 1e-13 && number(&object["error"]) < 1e-12);
    assert_eq!(object["warnings"].as_array().unwrap().len(), 0);
    assert!(number(&object["seconds"]["read"]) >= 0.0 && number(&object["seconds"]["solve"]) > 0.0);
    let workers = object["workers"].as_array().unwrap();
    assert_eq!(workers.len(), 2);
    assert!(workers.iter().all(|w| w["name"].is_string() && w["kind"] == "cpu"));
    assert!(workers.iter().any(|w| number(&w["tasks"]) > 0.0 && number(&w["busy_seconds"]) > 0.0));
    assert!(workers.iter().all(|w| w["evictions"] == 0));
}

#[test]
fn generated_matrices_solve_in_both_precisions() {
    let cases = [("spd:600", "cholesky"), ("random:600", "lu"), ("poisson3d:8", "cholesky")];
    for devices in each_worker() {
        for (name, method) in cases {
            for (precision, bound) in [("f64", 1e-12), ("f32", 1e-3)] {
                let line = format!("{name} --precision {precision} --devices {devices}");
                let object = Sandbox::new().solve(&line);
                assert_eq!(object["method"], method);
                assert!(number(&object["residual"]) < bound, "{line}: {object}");
                assert!(number(&object["error"]) < 1e3 * bound, "{line}: {object}");
            }
        }
    }
}

#[test]
fn a_zero_on_the_diagonal_is_pivoted_away() {
    let sandbox = Sandbox::new();
    sandbox.put("a.mtx", &by_rows(&[[0.0, 2.0], [3.0, 1.0]])).put("b.npy", &vector(&[4.0, 5.0]));
    for devices in each_worker() {
        let object = sandbox.solve(&format!("a.mtx b.npy -o x.npy --devices {devices}"));
        assert!(object["method"] == "lu" && object["error"].is_null());
        assert!(sandbox.get("x.npy").is_vector());
        assert_close(&sandbox.get("x.npy"), &[1.0, 2.0], 1e-15);
    }
}

#[test]
fn a_zero_right_hand_side_gives_zero_and_no_nan() {
    let sandbox = Sandbox::new();
    sandbox.put("a.mtx", &by_rows(&[[4.0, 1.0], [1.0, 3.0]])).put("b.mtx", &vector(&[0.0, 0.0]));
    for devices in each_worker() {
        for method in ["auto", "cholesky", "lu"] {
            let line = format!("a.mtx b.mtx -o x.mtx --method {method} --devices {devices}");
            assert_eq!(sandbox.solve(&line)["residual"], 0.0);
            assert_close(&sandbox.get("x.mtx"), &[0.0, 0.0], 0.0);
        }
    }
}

#[test]
fn empty_and_one_by_one_systems_solve() {
    let sandbox = Sandbox::new();
    sandbox.put("empty.mtx", &by_rows::<0>(&[])).put("a.mtx", &by_rows(&[[-4.0]]));
    sandbox.put("b.mtx", &by_rows(&[[2.0, 8.0]])).put("none.npy", &by_rows(&[[]]));
    for devices in each_worker() {
        assert_eq!(sandbox.solve(&format!("empty.mtx -o x.mtx --devices {devices}"))["rows"], 0);
        assert_eq!(sandbox.get("x.mtx").rows(), 0);
        sandbox.solve(&format!("a.mtx b.mtx -o x.mtx --devices {devices}"));
        assert_close(&sandbox.get("x.mtx"), &[-0.5, -2.0], 0.0);
        sandbox.solve(&format!("a.mtx none.npy -o x.npy --devices {devices}"));
        assert_eq!(sandbox.get("x.npy").cols(), 0);
    }
}

#[test]
fn b_may_be_a_row_or_sparse() {
    let sandbox = Sandbox::new();
    sandbox.put("a.mtx", &by_rows(&[[2.0, 1.0], [0.0, 4.0]]));
    sandbox.put("row.npy", &by_rows(&[[0.0, 8.0]]));
    let banner = "%%MatrixMarket matrix coordinate integer general";
    sandbox.put_text("sparse.mtx", &format!("{banner}\n2 1 1\n2 1 8\n"));
    sandbox.put_text("sparse-row.mtx", &format!("{banner}\n1 2 1\n1 2 8\n"));
    for b in ["row.npy", "sparse.mtx", "sparse-row.mtx"] {
        sandbox.solve(&format!("a.mtx {b} -o x.npy"));
        assert_close(&sandbox.get("x.npy"), &[-1.0, 2.0], 0.0);
    }
}

#[test]
fn many_columns_and_complex_numbers_solve_with_the_residual_that_is_reported() {
    const N: usize = 300;
    let general = random::<C64>(N, N, 1);
    let hermitian = from_fn(N, N, |row, col| {
        general.get(row, col) + general.get(col, row).conj() + if row == col { 99.0 } else { 0.0 }
    });
    let cases = [
        (random::<f64>(N, N, 2), random::<f64>(N, 70, 3), "lu"),
        (random::<f32>(N, N, 2), random::<C32>(N, 3, 4), "lu"),
        (general, random::<f64>(N, 2, 5), "lu"),
        (hermitian, random::<C64>(N, 5, 6), "cholesky"),
    ];
    let sandbox = Sandbox::new();
    for (a, b, method) in cases {
        sandbox.put("a.npy", &a).put("b.npy", &b);
        for devices in each_worker() {
            let object = sandbox.solve(&format!("a.npy b.npy -o x.npy --devices {devices}"));
            let x = sandbox.get("x.npy");
            assert_eq!(object["method"], method);
            assert_eq!(x.is_complex(), a.is_complex() || b.is_complex());
            assert_eq!(x.precision(), Precision::Double);
            assert!(residual(&a, &x, &entries(&b)) < 1e-10);
        }
        // In f32 the residual is far above the rounding errors of computing it.
        let reported = sandbox.solve("a.npy b.npy -o x.npy --precision f32");
        let x = sandbox.get("x.npy");
        assert_eq!(x.precision(), Precision::Single);
        let ratio = number(&reported["residual"]) / residual(&a, &x, &entries(&b));
        assert!((ratio - 1.0).abs() < 1e-6, "{ratio}");
    }
}

#[test]
fn auto_measures_symmetry_and_says_what_it_chose() {
    let cases = [
        ([[2.0, 1.0], [1.0 + f64::EPSILON, 2.0]], "cholesky", "A is symmetric"),
        ([[2.0, 1.0], [1.0 + 1e-10, 2.0]], "lu", "not symmetric"),
        ([[2.0, 1.0], [1.0, -2.0]], "lu", "diagonal entry 2"),
        ([[1.0, 2.0], [2.0, 1.0]], "lu", "pivot 2"),
    ];
    let sandbox = Sandbox::new();
    for devices in each_worker() {
        for (a, method, reason) in cases {
            let object =
                sandbox.put("a.mtx", &by_rows(&a)).solve(&format!("a.mtx --devices {devices}"));
            assert_eq!(object["method"], method);
            assert!(object["reason"].as_str().unwrap().contains(reason), "{object}");
            assert!(number(&object["error"]) < 1e-15);
        }
    }
    let text = "%%MatrixMarket matrix array complex symmetric\n2 2\n4 0\n1 1\n4 0\n";
    assert_eq!(sandbox.put_text("a.mtx", text).solve("a.mtx")["reason"], "A is not Hermitian");
}

#[test]
fn penalty_rows_do_not_hide_a_wrong_answer() {
    let sandbox = Sandbox::new();
    let (device, jacobi) = (&*DEVICE.selector, "cg --precond jacobi");
    for (devices, side, method, tolerance) in [
        ("cpu", 100, "auto", 1e-10),
        ("cpu", 30, "lu", 1e-10),
        (device, 30, "auto", 1e-10),
        ("cpu", 100, jacobi, 1e-6),
        ("cpu", 100, "cg", 1e-6),
        ("cpu", 100, "gmres", 1e-6),
        (device, 100, jacobi, 1e-6),
    ] {
        // A linear function is its own discrete harmonic extension.
        let height = |point: usize| 1.0 + (point % side) as f64 + 2.0 * (point / side) as f64;
        let is_edge = |p: usize| [p % side, p / side].iter().any(|&at| at == 0 || at == side - 1);
        let load = |point, _| if is_edge(point) { 1e20 * height(point) } else { 0.0 };
        let a = grid(side, 1.0, |neighbours| if neighbours < 4.0 { 4.0 + 1e20 } else { 4.0 });
        sandbox.put_text("a.mtx", &a).put("b.npy", &from_fn(side * side, 1, load));
        let line = format!("a.mtx b.npy -o x.npy --method {method} --devices {devices}");
        assert_eq!(sandbox.solve(&line)["warnings"].as_array().unwrap().len(), 0);
        let expected: Vec<f64> = (0..side * side).map(height).collect();
        // The tolerance is relative to the largest height.
        let misses =
            entries(&sandbox.get("x.npy")).into_iter().zip(expected).map(|(x, y)| (x - y).norm());
        let miss = misses.fold(0.0, f64::max) / height(side * side - 1);
        assert!(miss <= tolerance, "{line}: {miss:e}");
    }
}

#[test]
fn extreme_units_neither_overflow_nor_look_singular() {
    const N: usize = 40;
    let sandbox = Sandbox::new();
    let a = random::<f64>(N, N, 7);
    let graded = |at: usize| 10f64.powi(at as i32 * 5 - 100);
    let sums: Vec<f64> = (0..N).map(|row| (0..N).map(|col| a.get(row, col).re).sum()).collect();
    sandbox.put("a.npy", &from_fn(N, N, |row, col| graded(row) * a.get(row, col).re * graded(col)));
    sandbox.put("b.npy", &from_fn(N, 1, |row, _| graded(row) * sums[row]));
    sandbox.solve("a.npy b.npy -o x.npy");
    let expected: Vec<f64> = (0..N).map(|row| graded(row).recip()).collect();
    assert_close(&sandbox.get("x.npy"), &expected, 1e-10);

    for unit in [4e307, 1e-310] {
        let a = by_rows(&[[3.0 * unit, unit], [unit, 3.0 * unit]]);
        for flags in ["--method cholesky", "--method lu", "--precision f32"] {
            let object = sandbox.put("a.npy", &a).solve(&format!("a.npy {flags}"));
            assert!(number(&object["residual"]) < 1e-6 && number(&object["error"]) < 1e-6);
        }
    }
}

#[test]
fn odd_units_in_a_sparse_matrix_do_not_pass_for_singularity() {
    const N: usize = 400;
    let sandbox = Sandbox::new();
    let a = sandbox.put_text("a.mtx", &grid(20, 1.0, |_| 4.0)).get("a.mtx");
    let sums = product(&a, &vector(&[1.0; N]));
    let plain = vec![1.0; N];
    let outlier = |at| (0..N).map(|line| if line == at { 1e20 } else { 1.0 }).collect::<Vec<_>>();
    let graded: Vec<f64> = (0..N).map(|line| 10f64.powf(line as f64 / 5.0)).collect();
    let scattered = |seed| -> Vec<f64> {
        entries(&random::<f64>(N, 1, seed)).iter().map(|x| 10f64.powf(12.0 * x.re)).collect()
    };
    for (case, (rows, cols)) in [
        (&plain, &outlier(50)),
        (&outlier(250), &outlier(50)),
        (&plain, &graded),
        (&graded, &plain),
        (&graded, &graded),
        (&scattered(1), &scattered(2)),
    ]
    .into_iter()
    .enumerate()
    {
        sandbox.put("a.npy", &from_fn(N, N, |i, j| rows[i] * a.get(i, j).re * cols[j]));
        sandbox.put("b.npy", &from_fn(N, 1, |row, _| rows[row] * sums[row].re));
        let object = sandbox.solve("a.npy b.npy -o x.npy --method lu");
        assert!(number(&object["condition"]) < 1e8, "case {case}: {object}");
        let expected: Vec<f64> = cols.iter().map(|unit| unit.recip()).collect();
        assert_close(&sandbox.get("x.npy"), &expected, 1e-10);
    }
}

#[test]
fn the_condition_estimate_is_near_the_truth_from_below() {
    // The eigenvalues of the Laplacian are known.
    let truth = (std::f64::consts::PI / 42.0).tan().powi(-2);
    for method in ["cholesky", "lu"] {
        let object = Sandbox::new().solve(&format!("poisson2d:20 --method {method}"));
        assert!((truth / 10.0..=truth).contains(&number(&object["condition"])), "{object}");
    }
}

#[test]
fn an_ill_conditioned_system_solves_with_warnings() {
    let sandbox = Sandbox::new();
    sandbox.put("a.npy", &from_fn(10, 10, |row, col| 1.0 / (row + col + 1) as f64));
    sandbox.put("b.npy", &random::<f64>(10, 1, 8));
    for devices in each_worker() {
        let ran = sandbox.run(&format!("solve a.npy b.npy --json --devices {devices}"));
        let object = ran.expect(0, &["ill-conditioned", "above the tolerance of 1e-8"]).json();
        assert_eq!(object["warnings"].as_array().unwrap().len(), 2);
    }
    let object = sandbox.solve("a.npy b.npy --tol 0.1");
    assert_eq!(object["warnings"].as_array().unwrap().len(), 1);
}

#[test]
fn flags_for_iterative_methods_are_harmless_and_noted() {
    let ran = Sandbox::new().run("solve spd:9 --max-iter 5 --precond none --tol 1e-6 --json");
    assert_eq!(ran.expect(0, &["note", "--max-iter"]).json()["converged"], true);
}
