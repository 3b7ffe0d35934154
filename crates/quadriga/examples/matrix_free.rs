//! Solves Poisson's equation on a square by CG, with a stencil in place of a matrix.

use std::f64::consts::PI;
use std::ops::ControlFlow;

use quadriga::sparse::{Error, Krylov, operator};
use quadriga::{Array, Runtime, s};

const SIDE: usize = 100;

fn main() -> Result<(), Error> {
    let runtime = Runtime::new()?;
    let step = 1.0 / (SIDE + 1) as f64;

    // The rim of this grid stays zero, which is the boundary condition.
    let grid = Array::<f64>::zeros(&runtime, [SIDE + 2, SIDE + 2]);
    let laplacian = operator(SIDE * SIDE, |u: &Array<f64>, image| {
        let inside = grid.slice(s![1..-1, 1..-1]);
        inside.assign(u.reshape([SIDE, SIDE]))?;
        let across = grid.slice(s![1..-1, ..-2]) + grid.slice(s![1..-1, 2..]);
        let down = grid.slice(s![..-2, 1..-1]) + grid.slice(s![2.., 1..-1]);
        image.reshape([SIDE, SIDE]).assign((inside * 4.0 - across - down) / (step * step))
    });

    // u = x (1 − x) sin πy, and its −∇²u.
    let x = Array::linspace(&runtime, step, 1.0 - step, SIDE);
    let (arch, wave) = (&x * (1.0 - &x), (&x * PI).sin().insert_axis(1));
    let (exact, source) = (&arch * &wave, (&arch * (PI * PI) + 2.0) * &wave);

    let report = |iteration: usize, residual: f64| {
        if iteration.is_multiple_of(10) {
            println!("iteration {iteration}: residual {residual:.1e}");
        }
        ControlFlow::Continue(())
    };
    let solution = Krylov::cg().on_residual(report).solve(&laplacian, &source.flatten())?;
    let error = (solution.converged()? - exact.flatten()).norm_max().item()?;
    println!("{} iterations; the largest error is {error:.1e}", solution.iterations);
    assert!(error < step * step, "the stencil is accurate to the second order");
    Ok(())
}
