//! A matrix product of any size, cut for the workers in use.

use std::ops::Range;

use quadriga_kernels::{Op, Product};

use super::Dense;
use super::cut::ProductCut;
use super::steps::{Steps, Urgency};
use crate::{Matrix, Result, Runtime, Tiles};

/// Submits C ← α op(A) op(B) + β C. The inner size is at least 1, and `product` is of all of C.
pub(crate) fn multiply<T: Dense>(
    runtime: &Runtime,
    product: Product<T>,
    a: &Matrix<T>,
    b: &Matrix<T>,
    c: &Matrix<T>,
) -> Result<()> {
    let elements = [a, b, c].map(|matrix| matrix.rows() * matrix.cols()).iter().sum();
    let cut = ProductCut::new::<T>(runtime, elements, (c.rows(), c.cols()));
    let tiled = |matrix: &Matrix<T>| matrix.tiles(cut.tile, cut.tile);
    let (a, b, c) = (tiled(a)?, tiled(b)?, tiled(c)?);
    let row_groups: Vec<_> = cut.rows.of(0..c.rows()).collect();
    let Product { op_a, op_b, beta, .. } = product;
    let depth = if op_a == Op::None { a.cols() } else { a.rows() };
    let adding = Product { beta: T::one(), ..product };
    let steps = Steps::new(runtime, Urgency::Bulk);
    for cols in cut.cols.of(0..c.cols()) {
        // Two blocks of C stay put and share each slice of B that passes.
        for pair in row_groups.chunks(2) {
            for inner in cut.inner.of(0..depth) {
                let right = block_of(&b, op_b, inner.clone(), cols.clone())?;
                for rows in pair {
                    let left = block_of(&a, op_a, rows.clone(), inner.clone())?;
                    let target = c.block(rows.clone(), cols.clone())?;
                    match inner.start {
                        0 if beta.is_zero() => {
                            steps.first_product(product, &left, &right, &target)?
                        }
                        0 => steps.product(product, &left, &right, &target)?,
                        _ => steps.product(adding, &left, &right, &target)?,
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
