use fastrand::Rng;
use quadriga_core::C64;
use quadriga_kernels::{Dense, Diagonal, Op, Side, Triangle, Triangular};

use crate::backend::Backend;
use crate::matrix::{Matrix, OPS, adds_up, guard, random_scale, random_value};

crate::on_every_backend!(
    solves_and_products_are_backward_stable,
    extreme_diagonals_do_not_overflow
);

pub fn every_form() -> impl Iterator<Item = Triangular> {
    (0..32).map(|index| Triangular {
        side: [Side::Left, Side::Right][index % 2],
        triangle: [Triangle::Lower, Triangle::Upper][index / 2 % 2],
        diagonal: [Diagonal::Stored, Diagonal::Unit][index / 4 % 2],
        op: OPS[index / 8],
    })
}

/// The triangle is badly scaled, and all that must not be read is a guard.
fn check<T: Dense>(
    backend: &mut Backend,
    rng: &mut Rng,
    form: Triangular,
    len: usize,
    count: usize,
) {
    let is_stored = |row, col| match form.triangle {
        _ if row == col => form.diagonal == Diagonal::Stored,
        Triangle::Lower => row > col,
        Triangle::Upper => row < col,
    };
    let scales: Vec<f64> = (0..len).map(|_| random_scale(rng)).collect();
    let a = Matrix::<T>::guarded(rng, len, len).map(|row, col, _| {
        let value = random_value(rng) * scales[row] / scales[col] + f64::from(row == col);
        if is_stored(row, col) {
            T::from_c64(value * if row == col { 1.0 } else { 0.4 })
        } else {
            guard()
        }
    });
    let whole =
        a.clone().map(
            |row, col, value| {
                if is_stored(row, col) { value } else { T::from_f64((row == col).into()) }
            },
        );
    let (rows, cols) = if form.side == Side::Left { (len, count) } else { (count, len) };
    let b = Matrix::<T>::random(rng, rows, cols);

    let mut x = b.clone();
    backend.solve(form, &a, &mut x);
    let mut product = x.clone();
    backend.multiply(form, &a, &mut product);

    for (row, col) in b.positions() {
        let terms = (0..len).map(|p| match form.side {
            Side::Left => whole.wide(form.op, row, p) * x.wide(Op::None, p, col),
            Side::Right => x.wide(Op::None, row, p) * whole.wide(form.op, p, col),
        });
        for (operation, sum) in [("solve", &b), ("product", &product)] {
            let is_right = adds_up::<T>(terms.clone(), sum.at(row, col).to_c64());
            assert!(is_right, "{} {operation} {form:?} {rows} x {cols}: ({row}, {col})", T::NAME);
        }
    }
}

fn solves_and_products_are_backward_stable<T: Dense>(backend: &mut Backend) {
    let rng = &mut Rng::with_seed(4);
    let (lens, counts) =
        ([0, 1, 2, 15, 16, 17, 31, 32, 33, 63, 64, 65], [0, 1, 3, 16, 17, 33, 129]);
    for form in every_form() {
        for _ in 0..3 {
            let (len, count) = (lens[rng.usize(..lens.len())], counts[rng.usize(..counts.len())]);
            check::<T>(backend, rng, form, len, count);
        }
        check::<T>(backend, rng, form, 131, 35);
        check::<T>(backend, rng, form, 261, 1);
    }
}

/// Their squares, and the reciprocals of the largest, are out of range.
fn extreme_diagonals_do_not_overflow<T: Dense>(backend: &mut Backend) {
    let exponent = if T::EPSILON < 1e-10 { 1020 } else { 124 };
    let rng = &mut Rng::with_seed(5);
    for (scale, count) in
        [exponent, -exponent].map(|e| 2f64.powi(e)).into_iter().flat_map(|s| [(s, 1), (s, 20)])
    {
        let pivot = T::from_c64(C64::new(8.0, 6.0) * scale);
        let a = Matrix::guarded(rng, 1, 1).map(|_, _, _| pivot);
        let mut x = Matrix::guarded(rng, 1, count).map(|_, _, _| pivot * T::from_f64(0.5));
        backend.solve(every_form().next().unwrap(), &a, &mut x);
        let error = (x.at(0, count - 1).to_c64() - 0.5).norm();
        assert!(error <= 4.0 * T::EPSILON, "{} by {pivot:e}: {}", T::NAME, x.at(0, 0));
    }
}
