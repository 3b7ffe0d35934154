use fastrand::Rng;
use quadriga_core::C64;
use quadriga_kernels::{Dense, Op};

use crate::backend::Backend;
use crate::matrix::{Matrix, adds_up, guard, is_guard, random_scale, random_value};

crate::on_every_backend!(factors_are_backward_stable, the_first_bad_pivot_is_reported);

/// The lower triangle of a badly scaled Gram matrix of low rank, shifted just enough to be
/// definite in this precision. The upper triangle holds guards.
fn nearly_singular<T: Dense>(rng: &mut Rng, len: usize) -> Matrix<T> {
    let vectors: Vec<[C64; 5]> =
        (0..len).map(|_| [(); 5].map(|()| T::from_c64(random_value(rng)).to_c64())).collect();
    let scales: Vec<f64> = (0..len).map(|_| random_scale(rng)).collect();
    let shift = 30.0 * len as f64 * T::EPSILON;
    Matrix::guarded(rng, len, len).map(|row, col, _| {
        let dot: C64 = vectors[row].iter().zip(&vectors[col]).map(|(x, y)| x * y.conj()).sum();
        let value = (dot + shift * f64::from(row == col)) * scales[row] * scales[col];
        if row >= col { T::from_c64(value) } else { guard() }
    })
}

fn factors_are_backward_stable<T: Dense>(backend: &mut Backend) {
    let rng = &mut Rng::with_seed(6);
    for len in [0, 1, 2, 15, 16, 17, 31, 32, 33, 63, 64, 65, 128, 129, 200, 1030] {
        let a = nearly_singular::<T>(rng, len);
        let mut l = a.clone();
        assert_eq!(backend.cholesky(&mut l, 7, 0), 0, "{} {len}", T::NAME);
        for (row, col) in a.positions().step_by(if len > 200 { 97 } else { 1 }) {
            let terms = (0..=col).map(|p| l.wide(Op::None, row, p) * l.wide(Op::Adjoint, p, col));
            let is_right = if row >= col {
                adds_up::<T>(terms, a.at(row, col).to_c64())
            } else {
                is_guard(l.at(row, col))
            };
            assert!(is_right, "{} {len}: ({row}, {col})", T::NAME);
        }
        let mut diagonal = (0..len).map(|j| l.at(j, j).to_c64());
        assert!(diagonal.all(|value| value.re > 0.0 && value.im == 0.0));
    }
}

fn the_first_bad_pivot_is_reported<T: Dense>(backend: &mut Backend) {
    let rng = &mut Rng::with_seed(7);
    for (bad, value) in [(0, 0.0), (5, -1.0), (64, f64::NAN), (98, -1.0)] {
        let a = nearly_singular::<T>(rng, 100).map(|row, col, old| {
            if row == col && [bad, 99].contains(&col) { T::from_f64(value) } else { old }
        });
        assert_eq!(backend.cholesky(&mut a.clone(), 1000, 0) as usize, 1000 + bad + 1);
        assert_eq!(backend.cholesky(&mut a.clone(), 1000, 3), 3, "an earlier failure is kept");
    }
}
