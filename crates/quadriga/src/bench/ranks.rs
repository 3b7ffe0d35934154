//! What a rank pays for a task that another runs, and for an iteration that all share.

use std::time::{Duration, Instant};

use quadriga_io::Band;
use quadriga_runtime::collective::{combine, free_memory};

use super::sparse::TIMED_ITERATIONS;
use super::{Error, Trial};
use crate::sparse::{DistributedSparseMatrix, Krylov, Solution};
use crate::{Array, Distribution, Matrix, MatrixView, MatrixViewMut, Runtime, Tiles};

/// The updates of a tiled Cholesky factorisation, on tiles of one entry that each count theirs.
/// Rank 0 owns none, so it skips every task, and follows the copies among the others.
struct Updates {
    runtime: Runtime,
    matrix: Matrix<u32>,
    tiles: Tiles<u32>,
    /// What the last run took to submit here, for each task.
    seconds: f64,
}

pub(super) fn updates(runtime: &Runtime, side: usize) -> Result<Box<dyn Trial>, Error> {
    let (others, side) = (runtime.ranks() - 1, side.max(2));
    if others == 0 {
        return Err(
            crate::Error::Invalid("one rank skips nothing; start it under mpirun".into()).into()
        );
    }
    let distribution = Distribution::custom(1, 1, move |row, col| 1 + (row + col) % others);
    let matrix = runtime.distributed_matrix(side, side, &distribution)?;
    Ok(Box::new(Updates {
        runtime: runtime.clone(),
        tiles: matrix.tiles(1, 1)?,
        matrix,
        seconds: 0.0,
    }))
}

impl Trial for Updates {
    fn figure(&self, _: Duration) -> f64 {
        if self.runtime.rank() == 0 { self.seconds } else { 0.0 }
    }

    fn reset(&mut self) -> Result<(), Error> {
        Ok(self.matrix.scatter(1, vec![0; self.tiles.rows() * self.tiles.cols()])?)
    }

    fn run(&mut self) -> Result<(), Error> {
        let (a, side, started, mut count) = (&self.tiles, self.tiles.rows(), Instant::now(), 0u64);
        let update =
            |(left, right, mut own): (MatrixView<u32>, MatrixView<u32>, MatrixViewMut<u32>)| {
                own[(0, 0)] +=
                    u32::from(left[(0, 0)] == own[(0, 0)] && right[(0, 0)] == own[(0, 0)]);
            };
        for k in 0..side {
            for (i, j) in (k + 1..side).flat_map(|j| (j..side).map(move |i| (i, j))) {
                let operands = (a[(i, k)].read(), a[(j, k)].read(), a[(i, j)].read_write());
                self.runtime.task("update", operands).cpu(update).submit()?;
                count += 1;
            }
            a.block(k.., k..=k)?.drop_copies()?;
        }
        self.seconds = started.elapsed().as_secs_f64() / count as f64;
        Ok(())
    }

    /// An update only counts if it saw its panel finished, so column j ends as j.
    fn check(&mut self) -> Result<f64, Error> {
        let (side, counts) = (self.tiles.rows(), self.matrix.to_vec()?);
        let is_right =
            (0..side).all(|j| counts[j * side..][j..side].iter().all(|&count| count as usize == j));
        Ok(if is_right { 0.0 } else { 1.0 })
    }
}

/// Those of a row as it is made and as it is kept, and of the vectors.
const BYTES_PER_ROW: f64 = 300.0;

/// The first iterations of CG on the 7-point Laplacian, from b = ones.
struct Iterations {
    runtime: Runtime,
    side: usize,
    a: DistributedSparseMatrix<f64>,
    b: Array<f64>,
    solution: Option<Solution<f64>>,
}

pub(super) fn iterations(runtime: &Runtime, side: usize) -> Result<Box<dyn Trial>, Error> {
    if (side as f64).powi(3) * BYTES_PER_ROW / runtime.ranks() as f64 > free_memory(runtime)? as f64
    {
        return Err(
            crate::Error::Invalid(format!("a grid of side {side} does not fit in memory")).into()
        );
    }
    let a = DistributedSparseMatrix::from_narrow_rows(runtime, side.pow(3), &|row, entries| {
        laplacian(side, row, |col, value| entries.push((col as u32, value)));
    })?;
    let b = Array::from(&a.vector(&vec![1.0; own_rows(runtime, side).len()])?);
    Ok(Box::new(Iterations { runtime: runtime.clone(), side, a, b, solution: None }))
}

fn own_rows(runtime: &Runtime, side: usize) -> std::ops::Range<usize> {
    Band { rank: runtime.rank(), ranks: runtime.ranks() }.of(side.pow(3))
}

/// Visits a row's entries from left to right.
fn laplacian(side: usize, row: usize, mut visit: impl FnMut(usize, f64)) {
    let axes = [side * side, side, 1].map(|step| (step, row / step % side));
    axes.iter().filter(|(_, at)| *at > 0).for_each(|(step, _)| visit(row - step, -1.0));
    visit(row, 6.0);
    axes.iter().rev().filter(|(_, at)| at + 1 < side).for_each(|(step, _)| visit(row + step, -1.0));
}

impl Trial for Iterations {
    fn tolerance(&self) -> f64 {
        1e-9
    }

    fn figure(&self, took: Duration) -> f64 {
        took.as_secs_f64()
            / self.solution.as_ref().map_or(1, |found| found.iterations.max(1)) as f64
    }

    fn reset(&mut self) -> Result<(), Error> {
        self.solution = None;
        Ok(())
    }

    fn run(&mut self) -> Result<(), Error> {
        let mut cg = Krylov::cg().max_iterations(TIMED_ITERATIONS).last_iterate(true);
        self.solution = Some(cg.solve(&self.a, &self.b)?);
        Ok(())
    }

    /// The residual must be what the recurrence says, and at right angles to x, as only CG's is.
    fn check(&mut self) -> Result<f64, Error> {
        let found = self.solution.as_ref().expect("it follows a run");
        let rows = own_rows(&self.runtime, self.side);
        let mut sums = found.best().view(|x| {
            rows.fold([0.0; 3], |[squares, along, total], row| {
                let mut residual = 1.0;
                laplacian(self.side, row, |col, value| residual -= value * x[col]);
                [squares + residual * residual, along + residual * x[row], total + x[row]]
            })
        })?;
        combine(&self.runtime, "its check", &mut sums, |a, b| a + b)?;
        let (residual, claimed) =
            ((sums[0] / self.side.pow(3) as f64).sqrt(), found.history[found.iterations]);
        Ok((residual - claimed).abs() + (sums[1] / sums[2]).abs())
    }
}
