//! A matrix product of any size, cut for the workers in use.

use std::ops::Range;

use quadriga_kernels::{Op, Part, Product};

use super::Dense;
use super::cut::{Cut, Operands};
use super::steps::{Steps, Urgency};
use crate::{Matrix, Result, Runtime, Tiles};

/// Submits C ← A op(B).
pub(crate) fn multiply<T: Dense>(
    runtime: &Runtime,
    a: &Matrix<T>,
    (b, op_b): (&Matrix<T>, Op),
    c: &Matrix<T>,
) -> Result<()> {
    // Cut as if for one square matrix as large as the three together.
    let elements = [a, b, c].map(|matrix| matrix.rows() * matrix.cols()).iter().sum::<usize>();
    let cut = Cut::new::<T>(runtime, elements.isqrt(), Operands::Blocks);
    let tiled = |matrix: &Matrix<T>| matrix.tiles(cut.tile, cut.tile);
    let (a, b, c) = (tiled(a)?, tiled(b)?, tiled(c)?);
    let (row_groups, col_groups) = cut.groups(c.rows(), c.cols());
    let inner_groups = cut.depth().of(0..a.cols());
    let steps = Steps::new(runtime, Urgency::Bulk);
    for cols in col_groups.of(0..c.cols()) {
        for rows in row_groups.of(0..c.rows()) {
            let target = c.block(rows.clone(), cols.clone())?;
            for inner in inner_groups.clone() {
                let beta = if inner.start == 0 { T::zero() } else { T::one() };
                let product =
                    Product { alpha: T::one(), op_a: Op::None, op_b, beta, part: Part::Full };
                let right = block_of(&b, op_b, inner.clone(), cols.clone())?;
                steps.product(product, &a.block(rows.clone(), inner)?, &right, &target)?;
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
