//! A matrix product of any size, cut for the workers in use.

use std::ops::Range;

use quadriga_kernels::{Op, Part, Product};

use super::Dense;
use super::cut::ProductCut;
use super::steps::{Steps, Urgency};
use crate::{Matrix, Result, Runtime, Tiles};

/// Submits C ← A op(B). A has at least one column.
pub(crate) fn multiply<T: Dense>(
    runtime: &Runtime,
    a: &Matrix<T>,
    (b, op_b): (&Matrix<T>, Op),
    c: &Matrix<T>,
) -> Result<()> {
    let elements = [a, b, c].map(|matrix| matrix.rows() * matrix.cols()).iter().sum();
    let cut = ProductCut::new::<T>(runtime, elements, (c.rows(), c.cols()));
    let tiled = |matrix: &Matrix<T>| matrix.tiles(cut.tile, cut.tile);
    let (a, b, c) = (tiled(a)?, tiled(b)?, tiled(c)?);
    let row_groups: Vec<_> = cut.rows.of(0..c.rows()).collect();
    let product =
        Product { alpha: T::one(), op_a: Op::None, op_b, beta: T::one(), part: Part::Full };
    let steps = Steps::new(runtime, Urgency::Bulk);
    for cols in cut.cols.of(0..c.cols()) {
        // Two blocks of C stay put and share each slice of B that passes.
        for pair in row_groups.chunks(2) {
            for inner in cut.inner.of(0..a.cols()) {
                let right = block_of(&b, op_b, inner.clone(), cols.clone())?;
                for rows in pair {
                    let left = a.block(rows.clone(), inner.clone())?;
                    let target = c.block(rows.clone(), cols.clone())?;
                    match inner.start {
                        0 => steps.first_product(product, &left, &right, &target)?,
                        _ => steps.product(product, &left, &right, &target)?,
                    }
                }
            }
        }
    }
    Ok(())
}

/// What is stored of a block of op(`tiles`).
fn block_of<T: Dense>(
    tiles: &Tiles<T>,
    op: Op,
    rows: Range<usize>,
    cols: Range<usize>,
) -> Result<Matrix<T>> {
    if op == Op::None { tiles.block(rows, cols) } else { tiles.block(cols, rows) }
}
