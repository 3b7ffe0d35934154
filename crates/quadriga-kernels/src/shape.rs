//! The shapes that each operation accepts, and how recursive operations cut them.

use crate::{Op, Product, Side};

/// Rows and columns.
pub(crate) type Shape = (usize, usize);

/// A refusal says what does not fit.
type Checked<T> = Result<T, String>;

/// The inner size of a product.
pub(crate) fn product<T>(product: &Product<T>, a: Shape, b: Shape, c: Shape) -> Checked<usize> {
    let apply = |op: Op, (rows, cols)| if op.transposes() { (cols, rows) } else { (rows, cols) };
    let (a, b) = (apply(product.op_a, a), apply(product.op_b, b));
    if a.1 == b.0 && c == (a.0, b.1) {
        return Ok(a.1);
    }
    Err(format!(
        "gemm cannot multiply {} x {} by {} x {} into {} x {}",
        a.0, a.1, b.0, b.1, c.0, c.1
    ))
}

pub(crate) fn triangular(side: Side, a: Shape, b: Shape) -> Checked<()> {
    let order = if side == Side::Left { b.0 } else { b.1 };
    if a == (order, order) {
        return Ok(());
    }
    Err(format!(
        "solve_triangular needs a {order} x {order} triangle for a {} x {} right-hand side, \
         not {} x {}",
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
