//! Tiled Cholesky, A = L Lᵀ, written as the sequential loops of the textbook.
//!
//! Each call submits a task and returns. The runtime sees which tiles each task reads and writes,
//! and runs at once all that do not depend on each other. `quadriga::linalg` has the fast version.

mod steps;

use quadriga::{Result, Runtime, Tiles};

use self::steps::Steps;

/// Overwrites the lower triangle of `a` with L.
fn cholesky(steps: &Steps, a: &Tiles<f32>) -> Result<()> {
    for k in 0..a.rows() {
        steps.factor(&a[(k, k)])?;
        for i in k + 1..a.rows() {
            steps.solve(&a[(k, k)], &a[(i, k)])?;
            for j in k + 1..=i {
                steps.subtract_product(&a[(i, k)], &a[(j, k)], &a[(i, j)])?;
            }
        }
    }
    Ok(())
}

fn main() -> Result<()> {
    // Lehmer's matrix has a factor in closed form.
    let lehmer = |i: usize, j: usize| (i.min(j) + 1) as f32 / (i.max(j) + 1) as f32;
    let factor = |i: usize, j: usize| ((2 * j + 1) as f32).sqrt() / (i + 1) as f32;

    let (runtime, n, tile) = (Runtime::new()?, 500, 64);
    let a = runtime.register_matrix(n, n, (0..n * n).map(|e| lehmer(e % n, e / n)).collect())?;
    cholesky(&Steps::new(&runtime)?, &a.tiles(tile, tile)?)?;

    // Viewing the matrix waits for the tasks on its tiles.
    let mut lower = (0..n).flat_map(|j| (j..n).map(move |i| (i, j)));
    assert!(a.view(|l| lower.all(|(i, j)| (l[(i, j)] / factor(i, j) - 1.0).abs() < 1e-3))?);
    for worker in runtime.statistics().workers {
        println!("{}: {} tasks", worker.name, worker.tasks);
    }
    Ok(())
}
