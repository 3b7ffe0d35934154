//! Arrays: k-means clustering, with broadcasts, reductions along axes and a matrix product.
//!
//! The table of each point's difference from each centre is never stored: it fuses into its sum.

use quadriga::array::NewAxis;
use quadriga::{Array, Runtime, s};

fn main() -> quadriga::Result<()> {
    let runtime = &Runtime::new()?;
    let (count, clusters) = (30_000, 3);
    let truth = Array::from_rows(runtime, &[[0f32, 0.0], [8.0, 1.0], [3.0, 9.0]]);
    let groups = Array::arange(runtime, 0, count as i64, 1) % clusters;
    let points = truth.take(&groups, 0) + Array::random_normal(runtime, [count, 2], 1);

    let names = Array::arange(runtime, 0, clusters, 1).insert_axis(1);
    let mut centres = points.slice(s![..clusters]).clone();
    for step in 1..=20 {
        let distances = (points.slice(s![.., NewAxis]) - &centres).powi(2).sum_axis(2);
        let members = names.eq(distances.argmin_axis(1)).cast::<f32>();
        let moved = members.dot(&points) / members.sum_axis(1).insert_axis(1);
        let shift = (&moved - &centres).norm_max().item()?;
        centres = moved;
        if shift < 1e-4 {
            println!("After {step} steps the centres are\n{centres:5.2}");
            break;
        }
    }
    assert!((centres - truth).norm_max().item()? < 0.05);
    Ok(())
}
