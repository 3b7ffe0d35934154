//! A matrix product of any size, cut for the workers in use.

use std::ops::Range;

use quadriga_kernels::{Op, Product};

use super::cut::ProductCut;
use super::owners::Spacing;
use super::steps::{Steps, Urgency};
use crate::array::Inexact;
use crate::{Matrix, Result, Runtime, Tiles, WorkerClass};

/// Submits C ← α op(A) op(B) + β C. `product` is of all of C.
pub(crate) fn multiply<T: Inexact>(
    runtime: &Runtime,
    product: Product<T>,
    a: &Matrix<T>,
    b: &Matrix<T>,
    c: &Matrix<T>,
) -> Result<()> {
    multiply_by(Steps::new(runtime, Urgency::Bulk), product, a, b, c)
}

pub(super) fn multiply_by<T: Inexact>(
    steps: Steps,
    product: Product<T>,
    a: &Matrix<T>,
    b: &Matrix<T>,
    c: &Matrix<T>,
) -> Result<()> {
    let elements = [a, b, c].map(|matrix| matrix.rows() * matrix.cols()).iter().sum();
    let cut = match spacings(product, [a, b, c]) {
        Some(spacings) => ProductCut::for_ranks(spacings),
        None => ProductCut::new::<T>(steps.runtime, elements, (c.rows(), c.cols())),
    };
    let tiled = |matrix: &Matrix<T>| matrix.tiles(cut.tile, cut.tile);
    let (a, b, c) = (tiled(a)?, tiled(b)?, tiled(c)?);
    let (rows, cols): (Vec<_>, Vec<_>) =
        (cut.rows.of(0..c.rows()).collect(), cut.cols.of(0..c.cols()).collect());
    let Product { op_a, op_b, beta, .. } = product;
    let depth = if op_a.transposes() { a.rows() } else { a.cols() };
    let adding = Product { beta: T::one(), ..product };
    let mut panel = Vec::new();
    for across in cols.chunks(cut.panel.1) {
        // The blocks of a panel stay put, and share the slices of A and B that pass.
        for down in rows.chunks(cut.panel.0) {
            panel.clear();
            panel.extend(down.iter().flat_map(|rows| across.iter().map(move |cols| (rows, cols))));
            for inner in cut.inner.of(0..depth).chain((depth == 0).then_some(0..0)) {
                for &(rows, cols) in &panel {
                    let left = block_of(&a, op_a, rows.clone(), inner.clone())?;
                    let right = block_of(&b, op_b, inner.clone(), cols.clone())?;
                    let target = c.block(rows.clone(), cols.clone())?;
                    match inner.start {
                        0 if beta.is_zero() => {
                            steps.first_product(product, &left, &right, &target)?
                        }
                        0 => steps.product(product, &left, &right, &target)?,
                        _ => steps.product(adding, &left, &right, &target)?,
                    }
                }
                block_of(&a, op_a, 0..c.rows(), inner.clone())?.drop_copies()?;
                block_of(&b, op_b, inner, 0..c.cols())?.drop_copies()?;
            }
        }
    }
    // Earlier panels have been evicted, so the host is where C is whole.
    if cut.is_streamed && panel.len() < rows.len() * cols.len() {
        for (rows, cols) in panel {
            c.block(rows.clone(), cols.clone())?.prefetch(WorkerClass::Cores)?;
        }
    }
    Ok(())
}

/// The owners' edges along C's rows and columns and the inner side, if any of the three is distributed.
fn spacings<T: Inexact>(product: Product<T>, matrices: [&Matrix<T>; 3]) -> Option<[Spacing; 3]> {
    let edges = matrices.map(Spacing::of);
    let [a, b, c] =
        edges.iter().any(Option::is_some).then(|| edges.map(Option::unwrap_or_default))?;
    let (a, b) = (product.op_a.stored(a.0, a.1), product.op_b.stored(b.0, b.1));
    Some([c.0.and(a.0), c.1.and(b.1), a.1.and(b.0)])
}

/// What is stored of a block of op(`tiles`).
fn block_of<T: Inexact>(
    tiles: &Tiles<T>,
    op: Op,
    rows: Range<usize>,
    cols: Range<usize>,
) -> Result<Matrix<T>> {
    let (rows, cols) = op.stored(rows, cols);
    tiles.block(rows, cols)
}
