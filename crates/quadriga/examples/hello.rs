//! The README's example: a formula, a product and a solve.

use quadriga::{Array, Runtime, linalg};

fn main() -> quadriga::Result<()> {
    let runtime = Runtime::new()?; // the cores, and every GPU
    let a = Array::<f64>::random_normal(&runtime, [500, 500], 1);
    let t = Array::linspace(&runtime, 0.0, 1.0, 500);
    let x = t.exp() * &t + 1.0; // one fused pass
    let solved = linalg::solve(&a, &a.dot(&x))?;
    let error = (solved - x).norm_max().item()?;
    println!("The largest error is {error:.1e}");
    assert!(error < 1e-9);
    Ok(())
}
