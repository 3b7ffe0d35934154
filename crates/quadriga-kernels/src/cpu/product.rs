//! Matrix products through faer.

use faer::linalg::matmul::matmul_with_conj;
use faer::linalg::matmul::triangular::{self, BlockStructure};
use faer::reborrow::ReborrowMut;
use faer::{Accum, Conj, MatMut, MatRef, Par};
use quadriga_core::{MatrixView, MatrixViewMut};

use super::field::{Field, to_faer, to_faer_mut};
use crate::{Op, Part, Product};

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

    pub fn block(self, rows: std::ops::Range<usize>, cols: std::ops::Range<usize>) -> Self {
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
    let adds_nothing = alpha == T::ZERO || a.values.ncols() == 0;
    let accum = if beta == T::ZERO && !adds_nothing { Accum::Replace } else { Accum::Add };
    if accum == Accum::Add && beta != T::ONE {
        scale(c.reborrow(), beta, part);
    }
    if !adds_nothing {
        multiply(to_faer_mut(c), part, accum, alpha, a, b);
    }
}

/// C ← C − op(A) op(B).
pub(super) fn subtract<T: Field>(c: MatMut<T>, part: Part, a: Factor<T>, b: Factor<T>) {
    multiply(c, part, Accum::Add, -T::ONE, a, b);
}

fn scale<T: Field>(mut c: MatrixViewMut<T>, beta: T, part: Part) {
    for col in 0..c.cols() {
        let top = if part == Part::Lower { col.min(c.rows()) } else { 0 };
        let column = &mut c.column_mut(col)[top..];
        if beta == T::ZERO {
            column.fill(T::ZERO);
        } else {
            column.iter_mut().for_each(|value| *value *= beta);
        }
    }
}

fn multiply<T: Field>(
    mut c: MatMut<T>,
    part: Part,
    accum: Accum,
    alpha: T,
    a: Factor<T>,
    b: Factor<T>,
) {
    let (rows, depth) = a.values.shape();
    if part == Part::Full {
        return matmul_with_conj(c, accum, a.values, a.conj, b.values, b.conj, alpha, Par::Seq);
    }
    let side = rows.min(c.ncols());
    let b = b.block(0..depth, 0..side);
    triangular::matmul_with_conj(
        c.rb_mut().get_mut(..side, ..side),
        BlockStructure::TriangularLower,
        accum,
        a.values.get(..side, ..),
        BlockStructure::Rectangular,
        a.conj,
        b.values,
        BlockStructure::Rectangular,
        b.conj,
        alpha,
        Par::Seq,
    );
    multiply(c.get_mut(side.., ..side), Part::Full, accum, alpha, a.block(side..rows, 0..depth), b);
}
