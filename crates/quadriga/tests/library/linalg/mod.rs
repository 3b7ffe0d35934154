//! Dense linear algebra, against plain loops.

mod factors;
mod functions;
mod operations;

use fastrand::Rng;
use quadriga::array::Inexact;
use quadriga::linalg::Op;
use quadriga::{C64, Matrix, Runtime};

use crate::runtime;

/// Column-major, with the values that `T` holds.
struct Plain {
    rows: usize,
    cols: usize,
    values: Vec<C64>,
}

impl Plain {
    fn new<T: Inexact>(
        rows: usize,
        cols: usize,
        mut entry: impl FnMut(usize, usize) -> C64,
    ) -> Plain {
        let rounded = |at| T::from_c64(entry(at % rows, at / rows)).to_c64();
        Plain { rows, cols, values: (0..rows * cols).map(rounded).collect() }
    }

    fn random<T: Inexact>(rng: &mut Rng, rows: usize, cols: usize) -> Plain {
        Plain::new::<T>(rows, cols, |_, _| C64::new(rng.f64() - 0.5, rng.f64() - 0.5))
    }

    fn positive_definite<T: Inexact>(rng: &mut Rng, order: usize) -> Plain {
        let random = Plain::random::<T>(rng, order, order);
        let shift = |i, j| if i == j { 3.0 * (order as f64).sqrt() } else { 0.0 };
        Plain::new::<T>(order, order, |i, j| random.at(i, j) + random.at(j, i).conj() + shift(i, j))
    }

    fn at(&self, row: usize, col: usize) -> C64 {
        self.values[row + col * self.rows]
    }

    fn register<T: Inexact>(&self, runtime: &Runtime) -> Matrix<T> {
        let values = self.values.iter().map(|&value| T::from_c64(value)).collect();
        runtime.register_matrix(self.rows, self.cols, values).unwrap()
    }

    fn of<T: Inexact>(matrix: &Matrix<T>) -> Plain {
        let values = matrix.to_vec().unwrap().into_iter().map(T::to_c64).collect();
        Plain { rows: matrix.rows(), cols: matrix.cols(), values }
    }

    fn op(&self, op: Op) -> Plain {
        let (rows, cols) = op.stored(self.rows, self.cols);
        Plain::new::<C64>(rows, cols, |i, j| {
            let (i, j) = op.stored(i, j);
            if op.conjugates() { self.at(i, j).conj() } else { self.at(i, j) }
        })
    }

    fn times(&self, other: &Plain) -> Plain {
        let entry = |i, j| (0..self.cols).map(|k| self.at(i, k) * other.at(k, j)).sum();
        Plain::new::<C64>(self.rows, other.cols, entry)
    }

    fn minus(&self, other: &Plain) -> Plain {
        assert_eq!((self.rows, self.cols), (other.rows, other.cols));
        Plain::new::<C64>(self.rows, self.cols, |i, j| self.at(i, j) - other.at(i, j))
    }

    /// About a dozen of the columns, with the last.
    fn sample(&self) -> Plain {
        let cols: Vec<_> = (0..self.cols).rev().step_by(self.cols / 12 + 1).collect();
        Plain::new::<C64>(self.rows, cols.len(), |i, j| self.at(i, cols[j]))
    }

    fn norm(&self) -> f64 {
        self.values.iter().map(C64::norm_sqr).sum::<f64>().sqrt()
    }
}
