//! The shapes that each operation accepts, and how recursive operations cut them.

use crate::{Batch, Op, Product, Side};

/// Rows and columns.
pub(crate) type Shape = (usize, usize);

/// A refusal says what does not fit.
type Checked<T> = Result<T, String>;

/// The inner size of a product.
pub(crate) fn product<T>(product: &Product<T>, a: Shape, b: Shape, c: Shape) -> Checked<usize> {
    let (a, b) = (product.op_a.stored(a.0, a.1), product.op_b.stored(b.0, b.1));
    if a.1 == b.0 && c == (a.0, b.1) {
        return Ok(a.1);
    }
    Err(format!(
        "gemm cannot multiply {} x {} by {} x {} into {} x {}",
        a.0, a.1, b.0, b.1, c.0, c.1
    ))
}

/// Each batch holds the shape of its matrix.
pub(crate) fn batches<T>(form: &Product<T>, count: usize, all: [Batch<Shape>; 3]) -> Checked<()> {
    let [a, b, c] = all;
    product(form, a.shape, b.shape, c.shape)?;
    for (name, Batch { matrix, shape, step }) in ["A", "B", "C"].into_iter().zip(all) {
        let end = |len: usize, step: usize| step.saturating_mul(count - 1).saturating_add(len);
        if count > 0 && (end(shape.0, step.0) > matrix.0 || end(shape.1, step.1) > matrix.1) {
            return Err(format!(
                "{count} members of {} x {}, each {} rows and {} columns after the last, reach \
                 outside the {} x {} matrix {name}",
                shape.0, shape.1, step.0, step.1, matrix.0, matrix.1
            ));
        }
    }
    if count > 1 && c.step.0 < c.shape.0 && c.step.1 < c.shape.1 {
        return Err(format!(
            "the {} x {} members of C overlap, being only {} rows and {} columns apart",
            c.shape.0, c.shape.1, c.step.0, c.step.1
        ));
    }
    Ok(())
}

pub(crate) fn triangular(side: Side, a: Shape, b: Shape) -> Checked<()> {
    let order = if side == Side::Left { b.0 } else { b.1 };
    if a == (order, order) {
        return Ok(());
    }
    Err(format!(
        "a {} x {} matrix needs a {order} x {order} triangle on that side, not {} x {}",
        b.0, b.1, a.0, a.1
    ))
}

pub(crate) fn cholesky(a: Shape, first: usize, status_len: usize) -> Checked<()> {
    if a.0 != a.1 {
        return Err(format!("cholesky needs a square matrix, not {} x {}", a.0, a.1));
    }
    status("cholesky", a.1, first, status_len)
}

pub(crate) fn lu_panel(a: Shape, pivots: usize, first: usize, status_len: usize) -> Checked<()> {
    if a.0 < a.1 || pivots != a.1 || u32::try_from(a.0).is_err() {
        return Err(format!(
            "lu_panel needs a pivot for each column, at least as many rows as columns and fewer \
             than 2^32, not {pivots} pivots for {} x {}",
            a.0, a.1
        ));
    }
    status("lu_panel", a.1, first, status_len)
}

pub(crate) fn swap_rows(a: Shape, pivots: usize) -> Checked<()> {
    if pivots <= a.0 {
        return Ok(());
    }
    Err(format!("swap_rows got {pivots} pivots for a matrix of {} rows", a.0))
}

pub(crate) fn copy(from: Shape, to: Shape) -> Checked<()> {
    if from == to {
        return Ok(());
    }
    Err(format!("cannot copy a {} x {} matrix to one of {} x {}", from.0, from.1, to.0, to.1))
}

pub(crate) fn qr_panel(a: Shape, r: Shape, t: Shape) -> Checked<()> {
    if a.0 >= a.1 && [r, t] == [(a.1, a.1); 2] {
        return Ok(());
    }
    Err(format!(
        "qr_panel needs at least as many rows as columns, and a square R and T of that width, not \
         {} x {} with {} x {} and {} x {}",
        a.0, a.1, r.0, r.1, t.0, t.1
    ))
}

pub(crate) fn reflect(op: Op, v: Shape, t: Shape, c: Shape) -> Checked<()> {
    if matches!(op, Op::None | Op::Adjoint) && t == (v.1, v.1) && c.0 == v.0 {
        return Ok(());
    }
    Err(format!(
        "reflect cannot apply {} x {} reflectors with a {} x {} T, as {op:?}, to a {} x {} matrix",
        v.0, v.1, t.0, t.1, c.0, c.1
    ))
}

fn status(operation: &str, cols: usize, first: usize, len: usize) -> Checked<()> {
    if len != 1 {
        return Err(format!("{operation} needs a status of 1 word, not {len}"));
    }
    if u32::try_from(first.saturating_add(cols)).is_err() {
        return Err(format!("{operation} cannot number {cols} columns from {first} in 32 bits"));
    }
    Ok(())
}

/// Where to cut `len > block` items: near the middle, and after whole blocks, which keeps both
/// halves aligned and every base case but the last full.
pub(crate) fn halve(len: usize, block: usize) -> usize {
    len.div_ceil(block).div_ceil(2) * block
}
