use fastrand::Rng;
use quadriga_core::C64;
use quadriga_kernels::{Dense, Op, Order};

use crate::backend::Backend;
use crate::matrix::{Matrix, adds_up, random_scale};

crate::on_every_backend!(
    panels_are_backward_stable,
    singular_panels_are_reported_and_finished,
    row_exchanges_match_the_reference,
);

/// For each row, the one whose values it ends up with.
fn sources(rows: usize, pivots: &[u32]) -> Vec<usize> {
    let mut sources: Vec<usize> = (0..rows).collect();
    pivots.iter().enumerate().for_each(|(row, &pivot)| sources.swap(row, pivot as usize));
    sources
}

/// Checks P A = L U with multipliers as small as partial pivoting makes them; gives the status.
fn check<T: Dense>(backend: &mut Backend, a: &Matrix<T>) -> u32 {
    let mut lu = a.clone();
    let (pivots, status) = backend.lu(&mut lu, 1000, 0);
    let sources = sources(a.rows, &pivots);
    let bound = if T::IS_COMPLEX { 2f64.sqrt() } else { 1.0 } + 4.0 * T::EPSILON;
    for (row, col) in a.positions() {
        let l = |p| if p == row { C64::new(1.0, 0.0) } else { lu.wide(Op::None, row, p) };
        let terms = (0..=row.min(col)).map(|p| l(p) * lu.wide(Op::None, p, col));
        let is_right = adds_up::<T>(terms, a.at(sources[row], col).to_c64())
            && (row <= col || l(col).norm() <= bound);
        assert!(is_right, "{} {} x {}: ({row}, {col})", T::NAME, a.rows, a.cols);
    }
    status
}

fn panels_are_backward_stable<T: Dense>(backend: &mut Backend) {
    let rng = &mut Rng::with_seed(8);
    let square = [0, 1, 2, 3, 4, 5, 8, 9, 17, 32, 33, 65, 130].map(|len| (len, len));
    let tall = [(5, 0), (40, 1), (257, 31), (300, 70), (513, 17), (4200, 19)];
    for (rows, cols) in square.into_iter().chain(tall) {
        let scales: Vec<f64> = (0..rows).map(|_| random_scale(rng)).collect();
        let a = Matrix::<T>::random(rng, rows, cols);
        assert_eq!(check(backend, &a), 0);
        assert_eq!(check(backend, &a.map(|row, _, value| value * T::from_f64(scales[row]))), 0);
    }

    // The row that the first exchange sends down ties with one that it passes.
    let mut a = Matrix::<T>::from_rows(&[[0, 1], [0, 0], [0, 1], [2, 0]]);
    assert_eq!(backend.lu(&mut a, 0, 0), (vec![3, 2], 0));

    let mut a = Matrix::<T>::from_rows(&[[0, 2], [3, 1]]);
    assert_eq!(backend.lu(&mut a, 0, 0), (vec![1, 1], 0));
    a.assert_rows(&[[3, 1], [0, 2]]);
}

fn singular_panels_are_reported_and_finished<T: Dense>(backend: &mut Backend) {
    let rng = &mut Rng::with_seed(9);
    for rows in [40, 4200] {
        for zero in [0, 18] {
            let a = Matrix::<T>::random(rng, rows, 24)
                .map(|_, col, value| if [zero, 21].contains(&col) { T::zero() } else { value });
            assert_eq!(check(backend, &a) as usize, 1000 + zero + 1);
            assert_eq!(backend.lu(&mut a.clone(), 1000, 3).1, 3, "an earlier failure is kept");
        }

        let mut ties =
            Matrix::guarded(rng, rows, 1).map(|row, _, _| T::from_f64((row >= 7).into()));
        assert_eq!(backend.lu(&mut ties, 0, 0), (vec![7], 0), "the first of equals is the pivot");

        let (pivots, _) = backend.lu(&mut Matrix::<T>::guarded(rng, rows, 24), 0, 0);
        assert_eq!(pivots, Vec::from_iter(0..24), "NaN everywhere exchanges nothing");
    }
}

/// Pivots are arbitrary here: they repeat, and point upwards too.
fn row_exchanges_match_the_reference<T: Dense>(backend: &mut Backend) {
    let rng = &mut Rng::with_seed(10);
    let shapes = [(0, 3, 0), (4, 0, 2), (1, 1, 1), (9, 7, 9), (70, 150, 65), (600, 9, 530)];
    for (rows, cols, count) in shapes {
        let a = Matrix::<T>::random(rng, rows, cols);
        let pivots: Vec<u32> = (0..count).map(|_| rng.u32(..rows as u32)).collect();
        let sources = sources(rows, &pivots);

        let mut swapped = a.clone();
        backend.swap_rows(&mut swapped, &pivots, Order::Forward);
        assert!(a.positions().all(|(row, col)| swapped.at(row, col) == a.at(sources[row], col)));
        backend.swap_rows(&mut swapped, &pivots, Order::Backward);
        assert_eq!(swapped.view().to_vec(), a.view().to_vec());
    }
}
