//! The operations on the calling thread. Shapes that do not fit are a panic.

pub(crate) mod cholesky;
mod field;
pub(crate) mod lu;
mod microkernel;
mod packed;
pub(crate) mod product;
pub(crate) mod triangular;

use quadriga_core::{MatrixView, MatrixViewMut};

use crate::shape::{self, Shape};
use crate::{Dense, Order, Product, Triangular};

/// C ← α op(A) op(B) + β C.
pub fn gemm<T: Dense>(
    product: Product<T>,
    a: MatrixView<T>,
    b: MatrixView<T>,
    c: MatrixViewMut<T>,
) {
    require(shape::product(&product, shape_of(a), shape_of(b), shape_of(c.as_view())));
    T::cpu_gemm(product, a, b, c);
}

/// B ← op(A)⁻¹ B or B op(A)⁻¹, by substitution.
pub fn solve_triangular<T: Dense>(form: Triangular, a: MatrixView<T>, b: MatrixViewMut<T>) {
    require(shape::triangular(form.side, shape_of(a), shape_of(b.as_view())));
    T::cpu_solve(form, a, b);
}

/// Replaces the lower triangle of A by L, where A = L Lᴴ. The rest is neither read nor written.
///
/// `status` is one word. If it is 0 and the pivot of column `j` is not positive, it becomes
/// `first + j + 1`. The triangle is then unspecified.
pub fn cholesky<T: Dense>(a: MatrixViewMut<T>, first: usize, status: &mut [u32]) {
    require(shape::cholesky(shape_of(a.as_view()), first, status.len()));
    report(T::cpu_cholesky(a), first, status);
}

/// Replaces a panel, at least as tall as wide, by L and U, where P A = L U.
///
/// Row `j` was exchanged with row `pivots[j]`, across the whole panel. The first pivot that is
/// exactly zero sets `status` as in [`cholesky`], and the factorisation goes on.
pub fn lu_panel<T: Dense>(
    a: MatrixViewMut<T>,
    pivots: &mut [u32],
    first: usize,
    status: &mut [u32],
) {
    require(shape::lu_panel(shape_of(a.as_view()), pivots.len(), first, status.len()));
    report(T::cpu_lu(a, pivots), first, status);
}

/// Exchanges each row `j` with row `pivots[j]`. Panics if there is no such row.
pub fn swap_rows<T: Dense>(a: MatrixViewMut<T>, pivots: &[u32], order: Order) {
    require(shape::swap_rows(shape_of(a.as_view()), pivots.len()));
    lu::swap_rows(a, pivots, order);
}

fn shape_of<T>(matrix: MatrixView<T>) -> Shape {
    (matrix.rows(), matrix.cols())
}

#[track_caller]
fn require<T>(checked: Result<T, String>) {
    if let Err(mismatch) = checked {
        panic!("{mismatch}");
    }
}

fn report(failed_column: Option<usize>, first: usize, status: &mut [u32]) {
    if let (Some(column), 0) = (failed_column, status[0]) {
        status[0] = (first + column + 1) as u32;
    }
}
