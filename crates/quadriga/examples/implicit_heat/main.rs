//! The tutorial's program: a hot spot spreads on a square plate, by Crank and Nicolson's implicit
//! steps. Each is a solve by CG, whose matrix is a kernel.
//!
//! Its one argument is the number of points along a side, 255 by default.

use std::time::Instant;

use quadriga::opencl::Program;
use quadriga::sparse::{Krylov, operator};
use quadriga::{Array, Runtime};

const START: f64 = 1e-3;
const END: f64 = 2e-3;
const STEPS: usize = 10;

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let side: usize = std::env::args().nth(1).map_or(Ok(255), |text| text.parse())?;
    let runtime = Runtime::new()?;
    let clock = Instant::now();

    let spacing = 1.0 / (side + 1) as f64;
    let x = Array::linspace(&runtime, spacing - 0.5, 0.5 - spacing, side);
    let radius_squared = x.powi(2) + x.powi(2).insert_axis(1);
    let exact = |time: f64| ((&radius_squared / (-4.0 * time)).exp() * (START / time)).flatten();

    let program = Program::from_source("diffuse.cl", include_str!("diffuse.cl")).load()?;
    // SAFETY: it is launched on side × side points, and both arrays have as many.
    let kernel = unsafe { program.kernel("diffuse") };
    let diffuse = |rate: f64, x: &Array<f64>, y: &Array<f64>| {
        let kernel = kernel.clone();
        runtime
            .task("diffuse", (x.read()?, y.write()?))
            .opencl(move |queue, (x, y)| queue.launch(&kernel, [side, side], (rate, x, y)))
            .cpu(move |(x, y)| diffuse_on_a_core(rate, side, x, y))
            .submit()?;
        Ok(())
    };

    let rate = (END - START) / STEPS as f64 / (2.0 * spacing * spacing);
    let matrix = operator(side * side, |x, y| diffuse(-rate, x, y));
    let right_side = Array::zeros(&runtime, side * side);
    let (mut u, mut iterations) = (exact(START), 0);
    for _ in 0..STEPS {
        diffuse(rate, &u, &right_side)?;
        let solution = Krylov::cg().guess(&u).solve(&matrix, &right_side)?;
        iterations += solution.iterations;
        u = solution.converged()?;
    }

    let error = (u - exact(END)).norm_max().item()?;
    let time = clock.elapsed();
    println!("{iterations} iterations in {time:.2?}; the largest error is {error:.1e}");
    for worker in runtime.statistics().workers.iter().filter(|worker| worker.tasks > 0) {
        println!("{}: {} tasks", worker.name, worker.tasks);
    }
    // The scheme is of the second order in space and in time.
    assert!(error < 20.0 * spacing * spacing + 0.05 / (STEPS * STEPS) as f64);
    Ok(())
}

/// The same as the kernel.
fn diffuse_on_a_core(rate: f64, side: usize, x: &[f64], y: &mut [f64]) {
    let at = |row, col| if row < side && col < side { x[row * side + col] } else { 0.0 };
    for (row, line) in y.chunks_mut(side).enumerate() {
        for (col, y) in line.iter_mut().enumerate() {
            let across = at(row, col.wrapping_sub(1)) + at(row, col + 1);
            let down = at(row.wrapping_sub(1), col) + at(row + 1, col);
            *y = at(row, col) + rate * (across + down - 4.0 * at(row, col));
        }
    }
}
