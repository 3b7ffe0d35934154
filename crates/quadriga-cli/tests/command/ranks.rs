//! `quadriga solve` and `bench` under `mpirun`.

use std::process::{Command, Stdio};
use std::time::{Duration, Instant};
use std::{fs, thread};

use quadriga::C64;
use quadriga::io::HostMatrix;
use serde_json::Value;

use crate::sandbox::{Ran, Sandbox, collected, number};

fn launch(sandbox: &Sandbox, ranks: usize, line: &str) -> Command {
    let mpirun = format!(
        "mpirun --allow-run-as-root --oversubscribe --timeout 150 --mca pml ob1 --mca btl self,vader \
         --mca mpi_yield_when_idle 1 --mca odls_base_sigkill_timeout 0 -n {ranks}"
    );
    let mut command = sandbox.wrapped(&Vec::from_iter(mpirun.split_whitespace()), line);
    command.env("HWLOC_COMPONENTS", "-opencl");
    command
}

/// The one object of a solve that must succeed.
#[track_caller]
fn solve(sandbox: &Sandbox, ranks: usize, line: &str) -> Value {
    let object =
        Ran::of(&mut launch(sandbox, ranks, &format!("solve {line} --json"))).expect(0, &[]).json();
    assert!(object["converged"] == true && object["ranks"] == ranks, "{object}");
    object
}

#[test]
fn collected_and_generated_systems_solve_on_two_three_and_four_ranks() {
    let sandbox = Sandbox::new();
    let alone = sandbox.solve("poisson3d:32 --method cg --precond jacobi -o alone.npy");
    for ranks in 2..=4 {
        let object = solve(&sandbox, ranks, "poisson3d:32 -o x.npy");
        assert!(number(&object["residual"]) <= 1e-8 && number(&object["messages_received"]) > 0.0);
        assert_eq!(object["iterations"], alone["iterations"]);
        let [x, alone] = ["x.npy", "alone.npy"].map(|name| fs::read(sandbox.path(name)).unwrap());
        assert!(x == alone, "other bits on {ranks} ranks");
        let workers = object["workers"].as_array().unwrap();
        assert!(
            workers.len() >= ranks && workers.iter().all(|worker| number(&worker["tasks"]) > 0.0)
        );
    }
    for matrix in collected("matrices") {
        let lines = match matrix.text("file") {
            "bcsstk13.mtx.gz" => ["a --method cg", "a", "a"],
            "orsirr_1.mtx" => ["a --method gmres", "a --method bicgstab", "a"],
            _ => continue,
        };
        for (ranks, line) in (2..).zip(lines) {
            assert!(number(&solve(&matrix.sandbox(), ranks, line)["residual"]) <= 1e-8);
        }
    }
}

#[test]
fn dense_files_of_every_shape_give_the_answer_of_one_process() {
    let (sandbox, mut rng) = (Sandbox::new(), fastrand::Rng::with_seed(1));
    // It is symmetric, or else nearly: only a look across two ranks' rows can tell.
    let square = |corner: f64| {
        let entry = |at: usize| match (at % 600, at / 600) {
            (599, 0) => corner,
            (i, j) if i == j => 30.0 * 1.02f64.powi(i as i32),
            (i, j) => ((i * j + i + j) as f64).sin(),
        };
        HostMatrix::from_dense(600, 600, (0..600 * 600).map(entry).collect()).unwrap()
    };
    let mut complex = |rows: usize, cols: usize| {
        let values = (0..rows * cols).map(|_| C64::new(rng.f64() - 0.5, rng.f64() - 0.5));
        HostMatrix::from_dense(rows, cols, values.collect()).unwrap()
    };
    let cases = [
        ("a.npy", square(599f64.sin()), "cholesky"),
        ("a.mtx", square(1.0), "lu"),
        ("a.csv", square(1.0), "lu"),
        ("a.npy", complex(1100, 140), "qr"),
        ("a.npy", complex(520, 700), "qr"),
    ];
    for (name, a, method) in cases {
        let b = Vec::from_iter((0..3 * a.rows()).map(|at| (at as f64).cos()));
        let b = HostMatrix::from_dense(a.rows(), 3, b).unwrap();
        sandbox.put(name, &a).put("b.npy", &b).solve(&format!("{name} b.npy -o alone.npy"));
        assert_eq!(solve(&sandbox, 3, &format!("{name} b.npy -o x.npy"))["method"], method);
        let [x, alone] = ["x.npy", "alone.npy"].map(|name| sandbox.get(name));
        let agrees = |row, col| (x.get(row, col) - alone.get(row, col)).norm() < 1e-9;
        assert!((0..a.cols()).all(|row| (0..3).all(|col| agrees(row, col))), "{method}");
    }
}

/// The third rank has no rows. The entries that break the symmetry lie in different ranks' rows.
#[test]
fn sparse_files_give_the_bits_and_the_reasons_of_one_process() {
    const ORDER: usize = 700;
    let sandbox = Sandbox::new();
    let sides = |count: usize| Vec::from_iter((0..count * ORDER).map(|at| (at as f64).cos()));
    let row = HostMatrix::from_dense(1, ORDER, sides(1)).unwrap();
    sandbox.put("row.npy", &row).put("b.csv", &HostMatrix::from_dense(ORDER, 2, sides(2)).unwrap());
    for (mirror, b, method) in [(1.0 + 1e-14, "b.csv", "cg"), (1.5, "row.npy", "bicgstab")] {
        let mut text =
            format!("%%MatrixMarket matrix coordinate real general\n{ORDER} {ORDER} 1100\n");
        text.extend((1..=ORDER).map(|i| format!("{i} {i} {}\n", -1e9 * (4 + i % 5) as f64)));
        text.extend((301..=500).map(|i| {
            let (j, image) = (i + 200, if i == 450 { mirror } else { 1.0 });
            format!("{i} {j} 1e8\n{j} {i} {}\n", 1e8 * image)
        }));
        let line = format!("a.mtx {b} --precond jacobi -o");
        let alone = sandbox.put_text("a.mtx", &text).solve(&format!("{line} alone.npy"));
        let object = solve(&sandbox, 3, &format!("{line} x.npy"));
        assert_eq!(object["method"], method);
        for key in ["reason", "iterations", "residual", "backward_error"] {
            assert!(object[key] == alone[key] && !object[key].is_null(), "{key}: {object} {alone}");
        }
        let [x, alone] = ["x.npy", "alone.npy"].map(|name| fs::read(sandbox.path(name)).unwrap());
        assert!(x == alone, "other bits by {method}");
    }
}

#[test]
fn a_refusal_or_a_verdict_is_told_once() {
    let sandbox = Sandbox::new();
    sandbox.put("zero.npy", &HostMatrix::from_dense(2, 2, vec![1.0, 2.0, 2.0, 4.0]).unwrap());
    for (line, status, words) in [
        ("solve absent.mtx", 2, "absent.mtx"),
        ("solve spd:9 --bogus", 2, "--bogus"),
        ("solve spd:9 --devices abacus", 2, "abacus"),
        ("solve poisson2d:40 --precond amg", 2, "does not work across ranks"),
        ("solve zero.npy -o x.npy", 1, "singular"),
    ] {
        let ran = Ran::of(&mut launch(&sandbox, 2, line)).expect(status, &[words]);
        assert_eq!(ran.stderr.matches("error: ").count(), 1, "{}", ran.stderr);
    }
    assert_eq!(sandbox.files(), ["zero.npy"]);
}

/// A rank that started MPI for this could not start it again.
#[test]
fn help_and_lists_leave_the_job_alone() {
    let (sandbox, wrapper) = (Sandbox::new(), "mpirun --allow-run-as-root --oversubscribe -n 2");
    let script = r#""$0" --version && "$0" bench --list && ! "$0" solve --mpi off && "$0" "$@""#;
    let mut words = Vec::from_iter(wrapper.split_whitespace());
    words.extend(["--timeout", "100", "sh", "-c", script]);
    let ran = Ran::of(&mut sandbox.wrapped(&words, "solve spd:9 -o x.npy")).expect(0, &[]);
    assert_eq!(ran.stdout.matches(env!("CARGO_PKG_VERSION")).count(), 2, "{}", ran.stdout);
    assert_eq!(sandbox.files(), ["x.npy"]);
}

#[test]
fn a_killed_rank_ends_the_job_and_leaves_no_output() {
    // The first has the output open.
    [0, 1].into_iter().for_each(kill_during_a_solve);
}

fn kill_during_a_solve(rank: usize) {
    let sandbox = Sandbox::new();
    let line = "solve poisson2d:300 --method gmres --tol 1e-14 -o x.npy --trace run.json";
    let mut job =
        launch(&sandbox, 2, line).stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap();
    // Rank 1's tasks appear in the trace once the solve is under way.
    let started = Instant::now();
    while !fs::read_to_string(sandbox.path("run.json"))
        .is_ok_and(|text| text.contains(r#""X","pid":2"#))
    {
        assert!(job.try_wait().unwrap().is_none() && started.elapsed() < Duration::from_secs(150));
        thread::sleep(Duration::from_millis(50));
    }
    let ranks = fs::read_to_string(format!("/proc/{0}/task/{0}/children", job.id())).unwrap();
    let victim = ranks.split_whitespace().nth(rank).unwrap().parse().unwrap();
    // SAFETY: it takes no pointers, and the process is this job's.
    unsafe { libc::kill(victim, libc::SIGKILL) };
    assert_eq!(job.wait().unwrap().code(), Some(128 + libc::SIGKILL));
    assert_eq!(sandbox.files(), ["run.json"]);
}

#[test]
fn benchmarks_check_their_results_on_ranks() {
    let line = "bench cholesky lu gemm skipped-task distributed-cg --size 20 --json";
    let object = Ran::of(&mut launch(&Sandbox::new(), 3, line)).expect(0, &[]).json();
    assert_eq!(object["benchmarks"].as_array().unwrap().len(), 5);
}

#[test]
fn a_single_rank_has_every_core() {
    let (sandbox, line) = (Sandbox::new(), "spd:10");
    let workers = |object: Value| object["workers"].as_array().unwrap().len();
    assert_eq!(workers(solve(&sandbox, 1, line)), workers(sandbox.solve(line)));
}
