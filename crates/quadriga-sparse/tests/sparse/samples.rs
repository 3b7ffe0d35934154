//! Matrices and vectors for the tests, and their dense forms.

use std::cmp::Ordering;

use quadriga_core::{C64, Scalar};
use quadriga_sparse::{HostCsr, Threads, problems};

pub fn threads() -> Threads {
    Threads::new(3)
}

pub fn random_vector<T: Scalar>(len: usize, seed: u64) -> Vec<T> {
    let mut random = fastrand::Rng::with_seed(seed);
    (0..len).map(|_| T::from_c64(C64::new(random.f64() - 0.5, random.f64() - 0.5))).collect()
}

/// So many entries at random places, some of them the same.
pub fn random_matrix<T: Scalar>(shape: (usize, usize), entries: usize, seed: u64) -> HostCsr<T> {
    let mut random = fastrand::Rng::with_seed(!seed);
    let mut indices = |end| (0..entries).map(|_| random.u32(..end as u32)).collect::<Vec<_>>();
    let (rows, cols) = (indices(shape.0), indices(shape.1));
    HostCsr::from_triplets(shape, &rows, &cols, &random_vector(entries, seed), &threads()).unwrap()
}

/// The entries that are not zero.
pub fn from_dense<T: Scalar>(rows: &[&[T]]) -> HostCsr<T> {
    let source = |row: usize, entries: &mut Vec<(u32, T)>| {
        entries.extend((0..).zip(rows[row].iter().copied()).filter(|entry| !entry.1.is_zero()));
    };
    HostCsr::from_rows((rows.len(), rows[0].len()), &source, &threads()).unwrap()
}

pub fn product<T: Scalar>(a: &HostCsr<T>, x: &[T]) -> Vec<T> {
    let mut y = vec![T::zero(); a.rows()];
    a.apply(x, &mut y, &Threads::new(1));
    y
}

pub fn norm<T: Scalar>(x: &[T]) -> f64 {
    x.iter().map(|x| x.to_c64().norm_sqr()).sum::<f64>().sqrt()
}

/// The distance between two vectors, relative to the second.
pub fn distance<T: Scalar>(found: &[T], expected: &[T]) -> f64 {
    assert_eq!(found.len(), expected.len());
    let difference: Vec<T> = found.iter().zip(expected).map(|(&x, &y)| x - y).collect();
    norm(&difference) / norm(expected)
}

#[track_caller]
pub fn assert_refused<R>(result: Result<R, quadriga_sparse::Error>, words: &str) {
    let message = result.err().expect("it must be refused").to_string();
    assert!(message.contains(words), "{message:?} does not say {words:?}");
}

/// The matrix with each entry replaced by `change(row, col, value)`.
pub fn changed<T: Scalar>(
    a: &HostCsr<f64>,
    change: impl Fn(usize, usize, f64) -> T + Sync,
) -> HostCsr<T> {
    let source = |row: usize, entries: &mut Vec<(u32, T)>| {
        let (columns, values) = a.row(row);
        entries.extend(
            columns.iter().zip(values).map(|(&col, &x)| (col, change(row, col as usize, x))),
        );
    };
    HostCsr::from_rows(a.shape(), &source, &threads()).unwrap()
}

pub fn grid(sides: &[usize]) -> HostCsr<f64> {
    problems::poisson(sides, &threads()).unwrap()
}

/// The Laplacian with free edges, which annihilates constants.
pub fn floating_grid(sides: &[usize]) -> HostCsr<f64> {
    let a = grid(sides);
    changed(&a, |row, col, value| {
        0.1 * if row == col { a.row(row).0.len() as f64 - 1.0 } else { value }
    })
}

/// Hermitian and positive definite, and in a complex type not real.
pub fn hermitian_grid<T: Scalar>(sides: &[usize]) -> HostCsr<T> {
    let turn = |row: usize, col: usize| 0.02 * (row as f64 - col as f64).clamp(-1.0, 1.0);
    changed(&grid(sides), |row, col, value| T::from_c64(C64::from_polar(value, turn(row, col))))
}

/// Diffusion with an upwind flow along every axis.
pub fn convection(sides: &[usize], speed: f64) -> HostCsr<f64> {
    changed(&grid(sides), |row, col, value| match col.cmp(&row) {
        Ordering::Less => value - speed,
        Ordering::Equal => value + speed * sides.len() as f64,
        Ordering::Greater => value,
    })
}

/// Positive definite, with a full first row and column.
pub fn arrow(order: usize) -> HostCsr<f64> {
    let source = |row: usize, entries: &mut Vec<(u32, f64)>| match row {
        0 => entries
            .extend((0..order as u32).map(|col| (col, if col == 0 { order as f64 } else { 1.0 }))),
        _ => entries.extend([(0, 1.0), (row as u32, 2.0)]),
    };
    HostCsr::from_rows((order, order), &source, &threads()).unwrap()
}
