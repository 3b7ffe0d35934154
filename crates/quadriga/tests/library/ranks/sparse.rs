//! Iterative solvers on a distributed matrix.

use quadriga::io::HostMatrix;
use quadriga::solve::{Method, Solver};
use quadriga::sparse::{DistributedSparseMatrix, Krylov, Operator, Outcome};
use quadriga::{Array, Distribution, Runtime};

use super::cores;
use super::launcher::{on_ranks, rank};

/// With this many rows the last of four ranks has fewer than the others.
const ORDER: usize = 3700;

/// A grid 50 wide. One row is long, so that its rank lays out its rows in another way.
fn row(skew: f64) -> impl Fn(usize, &mut Vec<(usize, f64)>) + Sync {
    move |row, entries| {
        entries.push((row, 4.5 + (row % 7) as f64));
        for (step, value) in [(-50, -1.0), (-1, -1.0 - skew), (1, -1.0 + skew), (50, -1.0)] {
            entries.extend(
                row.checked_add_signed(step).filter(|&col| col < ORDER).map(|col| (col, value)),
            );
        }
        match row {
            1500 => entries.extend((0..ORDER).step_by(3).map(|col| (col, 1e-3))),
            _ if row % 3 == 0 => entries.push((1500, 1e-3)),
            _ => {}
        }
    }
}

/// The bits of every residual and of the answer, by each method with and without Jacobi.
fn solve_all(runtime: &Runtime) -> Vec<Vec<u64>> {
    let b = Array::from_vec(runtime, (0..ORDER).map(|row| (row as f64).sin()).collect());
    let mut results = Vec::new();
    for (method, skew) in [(0, 0.0), (1, 0.3), (2, 0.3)] {
        let a = DistributedSparseMatrix::from_rows(runtime, ORDER, row(skew)).unwrap();
        let (jacobi, weights) = (a.jacobi().unwrap(), a.row_weights().unwrap());
        let krylov = || {
            [Krylov::cg(), Krylov::bicgstab(), Krylov::gmres(8)].into_iter().nth(method).unwrap()
        };
        for mut krylov in [krylov(), krylov().preconditioner(&jacobi).row_weights(&weights)] {
            let solution = krylov.solve(&a, &b).unwrap();
            assert_eq!(solution.outcome, Outcome::Converged);
            let (x, image) = (solution.best().to_vec().unwrap(), Array::zeros(runtime, ORDER));
            a.apply(solution.best(), &image).unwrap();
            for (index, found) in image.to_vec().unwrap().into_iter().enumerate() {
                let mut entries = Vec::new();
                row(skew)(index, &mut entries);
                let product: f64 = entries.iter().map(|&(col, value)| value * x[col]).sum();
                assert!(
                    [product, found]
                        .iter()
                        .all(|value| (value - (index as f64).sin()).abs() < 1e-6)
                );
            }
            results.push(solution.history.iter().chain(&x).map(|value| value.to_bits()).collect());
        }
    }
    results
}

/// The bits of some formulas on an array that is long enough to be cut.
fn formulas(runtime: &Runtime) -> [u64; 3] {
    const LEN: usize = 300_001;
    let vector = runtime.distributed_vector::<f64>(LEN, &Distribution::block()).unwrap();
    let x = Array::from(&vector);
    let plain = Array::from_vec(runtime, (0..LEN).map(|at| (at as f64).sin()).collect());
    x.assign(&plain * 3.0).unwrap();
    if runtime.ranks() > 1 {
        let refusal = quadriga::fft::rfft(&x).to_vec().unwrap_err().to_string();
        assert!(refusal.contains("cannot use a distributed array"), "{refusal}");
    }
    let difference = &x - &plain;
    let is_right = |(at, found): (usize, f64)| (found - 2.0 * (at as f64).sin()).abs() < 1e-14;
    assert!(difference.to_vec().unwrap().into_iter().enumerate().all(is_right));
    [x.dot(&x), x.dot(&plain), difference.norm_l1()].map(|it| it.to_vec().unwrap()[0].to_bits())
}

#[test]
fn solvers_give_the_same_bits_on_any_number_of_ranks() {
    on_ranks(&[2, 3, 4], || {
        let (runtime, alone) =
            (cores(1 + rank() % 2), Runtime::builder().devices("cpu:1").mpi(false));
        let alone = alone.build().unwrap();
        assert!(solve_all(&runtime) == solve_all(&alone));
        assert_eq!(formulas(&runtime), formulas(&alone));

        let shifted = |by: usize| {
            DistributedSparseMatrix::from_rows(&runtime, 600, move |row, entries| {
                entries.push((if row == 599 { row - 1 + by } else { row }, 1.0f32));
            })
        };
        assert!(shifted(2).unwrap_err().to_string().contains("600"));
        assert!(
            shifted(0).unwrap().jacobi().err().unwrap().to_string().contains("zero in row 600")
        );
    });
}

#[test]
fn a_fault_in_one_ranks_rows_is_refused_by_all() {
    on_ranks(&[2], || {
        let (runtime, solver) = (cores(1), Solver::new().method(Method::Cg));
        let diagonal = |fault: f64| {
            let mut values = vec![0.0; 600 * 600];
            (0..600).for_each(|at| values[601 * at] = if at == 550 { fault } else { 2.0 });
            HostMatrix::from_dense(600, 600, values).unwrap()
        };
        let refusal = solver.solve(&runtime, &diagonal(f64::NAN), None).unwrap_err().to_string();
        assert!(refusal.contains("551"), "{refusal}");
        solver.solve(&runtime, &diagonal(3.0), None).unwrap();
    });
}
