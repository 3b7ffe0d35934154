//! The heat equation on a square plate with cold edges, by explicit finite differences.
//!
//! The plate is cut into tiles. A task reads one tile with a halo of its neighbours' edges, and
//! writes that tile's next state. Nothing here exchanges halos or waits between steps: the runtime
//! infers both from the operands. With a GPU, it takes the left half and the cores the right, and
//! only the seam travels between them.

use std::f32::consts::PI;

use quadriga::opencl::{Kernel, Program};
use quadriga::{Matrix, MatrixView, MatrixViewMut, Result, Runtime, WorkerClass, WorkerKind};

const POINTS: usize = 256;
const TILE: usize = 64;
const STEPS: usize = 500;
/// Diffusivity × time step ÷ spacing². The scheme is stable up to 1/4.
const RATE: f32 = 0.2;
/// The radians from point to point of a mode with four half-waves down and three across.
const WAVE: (f32, f32) = (4.0 * PI / (POINTS + 1) as f32, 3.0 * PI / (POINTS + 1) as f32);

fn main() -> Result<()> {
    let program = Program::from_source("heat.cl", include_str!("heat.cl")).load()?;
    // SAFETY: it is launched over the tile that it writes, and checks its reads against the halo.
    let kernel = unsafe { program.kernel("diffuse") };

    let runtime = Runtime::new()?;
    let workers = runtime.statistics().workers;
    let cores = workers.iter().filter(|worker| worker.kind == WorkerKind::Core).count();
    let has_both = 0 < cores && cores < workers.len();

    let start: Vec<f32> = (0..POINTS * POINTS).map(|n| mode(n % POINTS, n / POINTS)).collect();
    let mut now = runtime.register_matrix(POINTS, POINTS, start.clone())?.tiles(TILE, TILE)?;
    let mut next = runtime.zeros_matrix::<f32>(POINTS, POINTS).tiles(TILE, TILE)?;

    for _ in 0..STEPS {
        for j in 0..now.cols() {
            let half = if j < now.cols() / 2 { WorkerClass::Devices } else { WorkerClass::Cores };
            for i in 0..now.rows() {
                step(&runtime, &kernel, &now[(i, j)], &next[(i, j)], has_both.then_some(half))?;
            }
        }
        (now, next) = (next, now);
    }

    // A sine mode keeps its shape, and decays exponentially.
    let decay = (-RATE * STEPS as f32 * (WAVE.0.powi(2) + WAVE.1.powi(2))).exp();
    let end = now.block(.., ..)?.to_vec()?;
    for (n, (end, start)) in end.iter().zip(start).enumerate() {
        assert!((end - decay * start).abs() < 5e-4, "point {n} is {end}, not {}", decay * start);
    }
    println!("After {STEPS} steps the mode is at {decay:.3} of its height, as theory says.");
    for worker in runtime.statistics().workers {
        println!("{}: {} tasks", worker.name, worker.tasks);
    }
    Ok(())
}

fn mode(i: usize, j: usize) -> f32 {
    (WAVE.0 * (i + 1) as f32).sin() * (WAVE.1 * (j + 1) as f32).sin()
}

/// Submits one step of one tile. Without a `class`, the runtime chooses the worker.
fn step(
    runtime: &Runtime,
    kernel: &Kernel,
    now: &Matrix<f32>,
    next: &Matrix<f32>,
    class: Option<WorkerClass>,
) -> Result<()> {
    // A halo stops at the plate's edge, so the tile starts 0 or 1 rows and columns into it.
    let halo = now.with_halo(1);
    let (top, left) = (now.position().0 - halo.position().0, now.position().1 - halo.position().1);
    let kernel = kernel.clone();
    let mut task = runtime
        .task("diffuse", (halo.read(), next.write()))
        .cpu(move |(halo, next)| diffuse(halo, (top, left), next))
        .opencl(move |queue, (halo, next)| {
            let (size, corner) = ([halo.rows(), halo.cols()], [top, left]);
            let (size, corner) = (size.map(|n| n as i32), corner.map(|n| n as i32));
            let arguments = (RATE, halo.strided(), size, corner, next.strided());
            queue.launch(&kernel, [next.rows(), next.cols()], arguments)
        });
    if let Some(class) = class {
        task = task.on(class);
    }
    task.submit().map(drop)
}

/// The same as the kernel in `heat.cl`.
fn diffuse(halo: MatrixView<f32>, (top, left): (usize, usize), mut next: MatrixViewMut<f32>) {
    let at = |i, j| if i < halo.rows() && j < halo.cols() { halo[(i, j)] } else { 0.0 };
    for col in 0..next.cols() {
        for row in 0..next.rows() {
            let (i, j) = (top + row, left + col);
            let around =
                at(i.wrapping_sub(1), j) + at(i + 1, j) + at(i, j.wrapping_sub(1)) + at(i, j + 1);
            next[(row, col)] = at(i, j) + RATE * (around - 4.0 * at(i, j));
        }
    }
}
