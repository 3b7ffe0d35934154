//! What a rank pays for a task that another runs.

use std::time::{Duration, Instant};

use super::{Error, Trial};
use crate::{Distribution, Matrix, MatrixView, MatrixViewMut, Runtime, Tiles};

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
