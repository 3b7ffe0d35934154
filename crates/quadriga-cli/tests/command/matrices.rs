//! Matrices to feed to the command, and checks that do not rely on its own.

use quadriga::io::HostMatrix;
use quadriga::{C64, Scalar};

pub fn from_fn<T: Scalar>(
    rows: usize,
    cols: usize,
    mut entry: impl FnMut(usize, usize) -> T,
) -> HostMatrix {
    let values = (0..rows * cols).map(|at| entry(at % rows, at / rows));
    HostMatrix::from_dense(rows, cols, values.collect()).unwrap()
}

pub fn by_rows<const COLS: usize>(rows: &[[f64; COLS]]) -> HostMatrix {
    from_fn(rows.len(), COLS, |row, col| rows[row][col])
}

pub fn vector(values: &[f64]) -> HostMatrix {
    HostMatrix::from_vector(values.to_vec())
}

/// Uniform in (−1, 1), in both parts if `T` is complex.
pub fn random<T: Scalar>(rows: usize, cols: usize, seed: u64) -> HostMatrix {
    let mut numbers = fastrand::Rng::with_seed(seed);
    let mut next = || 2.0 * numbers.f64() - 1.0;
    from_fn(rows, cols, |_, _| T::from_c64(C64::new(next(), next())))
}

/// The text of a file with the 5-point Laplacian on `side` by `side` points, times `stiffness`.
/// `diagonal` gets each point's number of neighbours.
pub fn grid(side: usize, stiffness: f64, diagonal: impl Fn(f64) -> f64) -> String {
    let mut lines = Vec::new();
    for point in 0..side * side {
        let (x, y, this) = (point % side, point / side, point + 1);
        let sides = [x > 0, y > 0, x + 1 < side, y + 1 < side];
        let neighbours = sides.into_iter().map(f64::from).sum();
        lines.push(format!("{this} {this} {:e}", stiffness * diagonal(neighbours)));
        lines.extend(sides[2].then(|| format!("{} {this} {}", this + 1, -stiffness)));
        lines.extend(sides[3].then(|| format!("{} {this} {}", this + side, -stiffness)));
    }
    let (order, count, lines) = (side * side, lines.len(), lines.join("\n"));
    format!("%%MatrixMarket matrix coordinate real symmetric\n{order} {order} {count}\n{lines}\n")
}

/// Column after column.
pub fn entries(matrix: &HostMatrix) -> Vec<C64> {
    let column = |col| (0..matrix.rows()).map(move |row| matrix.get(row, col));
    (0..matrix.cols()).flat_map(column).collect()
}

pub fn product(a: &HostMatrix, x: &HostMatrix) -> Vec<C64> {
    let mut b = vec![C64::ZERO; a.rows() * x.cols()];
    for (side, b) in b.chunks_mut(a.rows()).enumerate() {
        for col in 0..a.cols() {
            let factor = x.get(col, side);
            a.for_each_in_column(col, |row, value| b[row] += value * factor);
        }
    }
    b
}

/// ‖B − AX‖ / ‖B‖.
pub fn residual(a: &HostMatrix, x: &HostMatrix, b: &[C64]) -> f64 {
    let squares = product(a, x).iter().zip(b).map(|(ax, b)| (b - ax).norm_sqr()).sum::<f64>();
    (squares / b.iter().map(C64::norm_sqr).sum::<f64>()).sqrt()
}

/// Checks each entry to a relative `tolerance`.
#[track_caller]
pub fn assert_close(x: &HostMatrix, expected: &[f64], tolerance: f64) {
    assert_eq!(x.rows() * x.cols(), expected.len());
    for (at, (found, expected)) in entries(x).into_iter().zip(expected).enumerate() {
        let is_close = (found - expected).norm() <= tolerance * expected.abs();
        assert!(is_close, "entry {at} is {found:e}, not {expected:e}");
    }
}
