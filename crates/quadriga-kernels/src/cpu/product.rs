//! Matrix products: thin and small ones through faer, the rest packed.

use std::ops::Range;

use faer::linalg::matmul::matmul_with_conj;
use faer::reborrow::ReborrowMut;
use faer::{Accum, Conj, MatMut, MatRef, Par};
use quadriga_core::{MatrixView, MatrixViewMut};

use super::field::{Field, to_faer, to_faer_mut};
use super::packed;
use crate::{Op, Part, Product};

/// Up to this many rows or columns, a factor is used too few times to repay packing it.
const THIN: usize = 2;
/// The same for this many multiplications in all.
const SMALL: usize = 16 * 16 * 16;

/// A matrix with any strides, perhaps conjugated.
#[derive(Clone, Copy)]
pub(super) struct Factor<'a, T> {
    pub values: MatRef<'a, T>,
    pub conj: Conj,
}

impl<'a, T: Field> Factor<'a, T> {
    pub fn new(view: MatrixView<'a, T>, op: Op) -> Self {
        let values = if op.transposes() { to_faer(view).transpose() } else { to_faer(view) };
        Factor { values, conj: if op.conjugates() { Conj::Yes } else { Conj::No } }
    }

    pub fn plain(values: MatRef<'a, T>) -> Self {
        Factor { values, conj: Conj::No }
    }

    pub fn transpose(self) -> Self {
        Factor { values: self.values.transpose(), ..self }
    }

    pub fn block(self, rows: Range<usize>, cols: Range<usize>) -> Self {
        Factor { values: self.values.get(rows, cols), ..self }
    }

    #[inline(always)]
    pub fn at(self, row: usize, col: usize) -> T {
        let value = self.values[(row, col)];
        if self.conj == Conj::Yes { value.conjugate() } else { value }
    }
}

pub(crate) fn gemm<T: Field>(
    product: Product<T>,
    a: MatrixView<T>,
    b: MatrixView<T>,
    mut c: MatrixViewMut<T>,
) {
    let Product { alpha, op_a, op_b, beta, part } = product;
    let (a, b) = (Factor::new(a, op_a), Factor::new(b, op_b));
    if beta != T::ONE {
        scale(c.reborrow(), beta, part);
    }
    if alpha != T::ZERO && a.values.ncols() > 0 {
        add_product(to_faer_mut(c), part, alpha, a, b);
    }
}

/// C ← C − op(A) op(B).
pub(super) fn subtract<T: Field>(c: MatMut<T>, part: Part, a: Factor<T>, b: Factor<T>) {
    add_product(c, part, -T::ONE, a, b);
}

fn scale<T: Field>(mut c: MatrixViewMut<T>, beta: T, part: Part) {
    for col in 0..c.cols() {
        let rows = part.rows_in(0..c.rows(), col..col + 1);
        let column = &mut c.column_mut(col)[rows];
        if beta == T::ZERO {
            column.fill(T::ZERO);
        } else {
            column.iter_mut().for_each(|value| *value *= beta);
        }
    }
}

/// C ← C + α A B. Either the rows or, for the full part, the columns of C are adjacent.
fn add_product<T: Field>(mut c: MatMut<T>, part: Part, alpha: T, a: Factor<T>, b: Factor<T>) {
    let ((rows, cols), depth) = (c.shape(), a.values.ncols());
    if c.row_stride() != 1 {
        return add_product(c.transpose_mut(), part, alpha, b.transpose(), a.transpose());
    }
    let is_thin = rows.min(cols) <= THIN;
    if packed::is_available() && !is_thin && rows * cols * depth > SMALL {
        return packed::add_product(c, part, alpha, a, b);
    }
    let add = |c: MatMut<T>, a: Factor<T>, b: Factor<T>| {
        matmul_with_conj(c, Accum::Add, a.values, a.conj, b.values, b.conj, alpha, Par::Seq);
    };
    if part == Part::Full {
        return add(c, a, b);
    }
    // Column by column: faer 0.24's triangular product writes above the diagonal in c64.
    for col in 0..cols {
        let rows = part.rows_in(0..rows, col..col + 1);
        let target = c.rb_mut().get_mut(rows.clone(), col..col + 1);
        add(target, a.block(rows, 0..depth), b.block(0..depth, col..col + 1));
    }
}
