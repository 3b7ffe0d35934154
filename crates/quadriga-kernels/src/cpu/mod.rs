//! The operations on the calling thread. Shapes that do not fit are a panic.

pub(crate) mod cholesky;
mod field;
pub(crate) mod lu;
mod microkernel;
mod packed;
pub(crate) mod product;
pub(crate) mod qr;
pub(crate) mod triangular;
mod triangular_product;

use quadriga_core::{MatrixView, MatrixViewMut};

use crate::shape::{self, Shape};
use crate::{Batch, Dense, Op, Order, Product, RankUpdate, Triangular};

/// C ← α op(A) op(B) + β C. Matrix-vector products and rank-1 updates are shapes of this.
pub fn gemm<T: Dense>(
    product: Product<T>,
    a: MatrixView<T>,
    b: MatrixView<T>,
    c: MatrixViewMut<T>,
) {
    require(shape::product(&product, shape_of(a), shape_of(b), shape_of(c.as_view())));
    T::cpu_gemm(product, a, b, c);
}

/// [`gemm`] for each of the first `count` members of three batches.
pub fn gemm_batched<T: Dense>(
    product: Product<T>,
    count: usize,
    a: Batch<MatrixView<T>>,
    b: Batch<MatrixView<T>>,
    mut c: Batch<MatrixViewMut<T>>,
) {
    let all = [a, b, c.within(c.matrix.as_view())];
    require(shape::batches(&product, count, all.map(|batch| batch.within(shape_of(batch.matrix)))));
    for index in 0..count {
        let [a, b] = [a, b].map(|batch| {
            let (rows, cols) = batch.member(index);
            batch.matrix.block(rows, cols)
        });
        let (rows, cols) = c.member(index);
        T::cpu_gemm(product, a, b, c.matrix.reborrow().into_block(rows, cols));
    }
}

/// C ← α op(A) op(A)ᴴ + β C.
pub fn rank_update<T: Dense>(update: RankUpdate<T>, a: MatrixView<T>, mut c: MatrixViewMut<T>) {
    gemm(update.product(), a, a, c.reborrow());
    for index in 0..c.rows() {
        c[(index, index)] = T::from_f64(c[(index, index)].to_c64().re);
    }
}

/// B ← op(A) B or B op(A). Near the diagonal, the zeros of A are multiplied like other values, so
/// an infinity in B may spread further than the triangle would carry it.
pub fn multiply_triangular<T: Dense>(form: Triangular, a: MatrixView<T>, b: MatrixViewMut<T>) {
    require(shape::triangular(form.side, shape_of(a), shape_of(b.as_view())));
    triangular_product::multiply(form, a, b);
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

/// Factors a panel, at least as tall as wide, as A = Q R with Q = I − V T Vᴴ.
///
/// The reflectors are LAPACK's. V replaces A, and R and T are square and upper triangular. All
/// three have their zeros and ones written out, so that plain products can use them.
pub fn qr_panel<T: Dense>(a: MatrixViewMut<T>, r: MatrixViewMut<T>, t: MatrixViewMut<T>) {
    require(shape::qr_panel(shape_of(a.as_view()), shape_of(r.as_view()), shape_of(t.as_view())));
    T::cpu_qr(a, r, t);
}

/// C ← Q C, or C ← Qᴴ C, for the Q of [`qr_panel`].
pub fn reflect<T: Dense>(op: Op, v: MatrixView<T>, t: MatrixView<T>, c: MatrixViewMut<T>) {
    require(shape::reflect(op, shape_of(v), shape_of(t), shape_of(c.as_view())));
    T::cpu_reflect(op, v, t, c);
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
