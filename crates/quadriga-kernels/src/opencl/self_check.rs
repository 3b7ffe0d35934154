//! Proves a tensor-core kernel on the device before it is trusted.
//!
//! The values are small integers, so any order of summation gives the exact answer.

use quadriga_opencl::{Context, Error, Kernel, Result};

use super::TensorTile;
use super::product::Operands;
use crate::{Op, Part, Product};

/// Multiplies whole and ragged tiles, over more steps than the ring of slabs holds.
pub(super) fn run(
    context: &Context,
    kernel: &Kernel,
    tile: &TensorTile,
    (op_a, op_b): (Op, Op),
) -> Result<()> {
    let (rows, cols) = (2 * tile.size.0 + 3, tile.size.1 + 5);
    let depth = (tile.stages + 2) * tile.depth + 3;
    // One square holds A, B and the first C, so that a read past an edge meets other numbers.
    let side = rows.max(cols).max(depth).next_multiple_of(2);
    let values: Vec<f64> =
        (0..side * side).map(|index| (index * 7919 % 251) as f64 - 125.0).collect();
    let entry = |op: Op, row: usize, col: usize| {
        values[if op.transposes() { col + row * side } else { row + col * side }]
    };

    let mut stream = context.stream()?;
    let factors = stream.upload(&values)?;
    let view = |op: Op, rows, cols| {
        let (rows, cols) = if op.transposes() { (cols, rows) } else { (rows, cols) };
        factors.matrix(0, rows, cols, side, false)
    };
    let (a, b) = (view(op_a, rows, depth)?, view(op_b, depth, cols)?);

    for (part, beta) in [(Part::Full, 0.0), (Part::Lower, 3.0)] {
        let result = stream.upload(&values)?;
        let product = Product { alpha: -2.0, op_a, op_b, beta, part };
        let job = Operands { product, a, b, c: result.matrix(0, rows, cols, side, true)?, depth };
        stream.queue().launch(kernel, tile.launch(rows, cols, part), job.arguments())?;

        for (index, found) in stream.download::<f64>(&result, values.len())?.into_iter().enumerate()
        {
            let (row, col) = (index % side, index / side);
            let mut expected = values[index];
            if row < rows && col < cols && (part == Part::Full || row >= col) {
                let terms = (0..depth).map(|step| entry(op_a, row, step) * entry(op_b, step, col));
                expected = product.alpha * terms.sum::<f64>() + beta * expected;
            }
            if found != expected {
                return Err(Error::refused(format!(
                    "entry ({row}, {col}) is {found}, not {expected}"
                )));
            }
        }
    }
    Ok(())
}
