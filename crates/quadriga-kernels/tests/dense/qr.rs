use fastrand::Rng;
use quadriga_core::C64;
use quadriga_kernels::{Dense, Op};

use crate::backend::Backend;
use crate::matrix::{Matrix, random_scale};

crate::on_every_backend!(panels_are_reduced_by_unitary_reflectors);

fn column_norm(rows: usize, entry: impl Fn(usize) -> C64) -> f64 {
    (0..rows).fold(0.0, |norm: f64, row| norm.hypot(entry(row).norm()))
}

/// Checks Qᴴ A = R and Q R = A column by column, the triangles' zeros, and that Q keeps lengths.
fn check<T: Dense>(backend: &mut Backend, a: &Matrix<T>) -> Matrix<T> {
    let (rng, rows, cols) = (&mut Rng::with_seed(1), a.rows, a.cols);
    let (mut v, [mut r, mut t]) = (a.clone(), [(); 2].map(|()| Matrix::guarded(rng, cols, cols)));
    backend.qr(&mut v, &mut r, &mut t);
    for (row, col) in r.positions() {
        let is_right = match row.cmp(&col) {
            std::cmp::Ordering::Less => v.at(row, col).is_zero(),
            std::cmp::Ordering::Equal => {
                v.at(row, col).is_one() && r.at(row, col).to_c64().im == 0.0
            }
            std::cmp::Ordering::Greater => r.at(row, col).is_zero() && t.at(row, col).is_zero(),
        };
        assert!(is_right, "{} {rows} x {cols}: ({row}, {col})", T::NAME);
    }

    let padded = a.clone().map(|row, col, _| if row < cols { r.at(row, col) } else { T::zero() });
    let bound = (rows as f64 + 8.0 * (rows as f64).sqrt()) * T::EPSILON;
    for (op, from, to) in [(Op::Adjoint, a, &padded), (Op::None, &padded, a)] {
        let mut found = from.clone();
        backend.reflect(op, &v, &t, &mut found);
        for col in 0..cols {
            let error = column_norm(rows, |row| (found.at(row, col) - to.at(row, col)).to_c64());
            let norm = column_norm(rows, |row| a.at(row, col).to_c64());
            assert!(
                error <= bound * norm,
                "{} {rows} x {cols} {op:?}, column {col}: {error:e}",
                T::NAME
            );
        }
    }
    let mut probe = Matrix::<T>::random(rng, rows, 1);
    let length = |x: &Matrix<T>| column_norm(rows, |row| x.at(row, 0).to_c64());
    let before = length(&probe);
    backend.reflect(Op::None, &v, &t, &mut probe);
    assert!((length(&probe) - before).abs() <= bound * before, "{} {rows} x {cols}", T::NAME);
    r
}

fn panels_are_reduced_by_unitary_reflectors<T: Dense>(backend: &mut Backend) {
    let rng = &mut Rng::with_seed(11);
    let square = [0, 1, 2, 7, 8, 9, 16, 17, 33, 70].map(|len| (len, len));
    let tall = [(5, 0), (40, 1), (257, 31), (513, 17), (4200, 19)];
    // Squares of these overflow and underflow.
    let extreme = if T::NEEDS_F64 { 2f64.powi(900) } else { 2f64.powi(70) };
    for (rows, cols) in square.into_iter().chain(tall) {
        let row_scales: Vec<f64> = (0..rows).map(|_| random_scale(rng)).collect();
        let scale = |row: usize, col: usize| row_scales[row] * extreme.powi(col as i32 % 3 - 1);
        let a = Matrix::<T>::random(rng, rows, cols);
        check(backend, &a);
        check(backend, &a.map(|row, col, value| value * T::from_f64(scale(row, col))));
    }

    // What is left of equal columns shrinks with each step, down through the subnormal numbers.
    check(backend, &Matrix::<T>::guarded(rng, 300, 40).map(|_, _, _| T::from_f64(0.3)));
    check(
        backend,
        &Matrix::<T>::random(rng, 30, 9).map(|_, col, x| x * T::from_f64((col % 2) as f64)),
    );
    let r = check(backend, &Matrix::<T>::from_rows(&[[3, 0], [4, 0], [0, 2]]));
    r.assert_rows(&[[-5, 0], [0, -2]]);
}
