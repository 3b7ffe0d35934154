//! Fourier transforms: Poisson's equation, -Δu = f, in a periodic cube.
//!
//! Each mode of u is that of f over |k|². The table of |k|² is never stored: its formula runs
//! between the transform and its inverse. For a smooth f the error falls faster than any power of
//! the grid's spacing, down to rounding.

use std::f64::consts::TAU;

use quadriga::{Array, C64, Runtime, fft};

/// The solution with mean 0, in a cube of side 2π with an even number of points along each edge.
fn solve(f: &Array<f64>) -> Array<f64> {
    let (runtime, points) = (f.runtime(), f.shape()[0]);
    let spacing = 1.0 / points as f64;
    let squares = fft::fftfreq::<f64>(runtime, points, spacing).powi(2);
    let halved = fft::rfftfreq::<f64>(runtime, points, spacing).powi(2);
    let k2 = squares.reshape([-1, 1, 1]) + squares.reshape([-1, 1]) + halved;
    fft::irfftn(fft::rfftn(f) * k2.gt(0.0).select(1.0 / &k2, 0.0).cast::<C64>())
}

fn main() -> quadriga::Result<()> {
    let runtime = &Runtime::new()?;
    println!("points  largest error");
    let mut error = f64::INFINITY;
    for points in [6, 12, 18, 24, 30, 48] {
        let z = Array::arange(runtime, 0.0, f64::from(points), 1.0) * (TAU / f64::from(points));
        let (x, y) = (z.reshape([-1, 1, 1]), z.reshape([-1, 1]));
        // With u = exp(s), -Δu is -(Δs + |∇s|²) u.
        let s = x.sin() + y.cos() + z.sin();
        let u = s.exp();
        let f = (s - x.cos().powi(2) - y.sin().powi(2) - z.cos().powi(2)) * &u;

        error = (solve(&f) - (&u - u.mean())).norm_max().item()?;
        println!("{points:>5}³  {error:.1e}");
    }
    assert!(error < 1e-12);
    Ok(())
}
