//! Products with a triangular matrix, in place: halved recursively, down to small triangles that
//! are filled out to squares.

use std::ops::Range;

use quadriga_core::{MatrixView, MatrixViewMut};

use crate::form::Halves;
use crate::shape::halve;
use crate::{Dense, Diagonal, Order, Side, Triangle, Triangular};

/// The largest triangle that is multiplied as a square.
const BLOCK: usize = 48;
/// The lines of B that are copied at a time.
const PIECE: usize = 512;

pub(super) fn multiply<T: Dense>(form: Triangular, a: MatrixView<T>, b: MatrixViewMut<T>) {
    let len = a.rows();
    if len <= BLOCK {
        return multiply_as_square(form, a, b);
    }
    let cut = halve(len, BLOCK);
    let Halves { early, late, coupling } = form.halves(len, cut);
    let (first, second) =
        if form.side == Side::Left { b.split_at_row(cut) } else { b.split_at_col(cut) };
    let (source, mut target) =
        if form.order() == Order::Forward { (first, second) } else { (second, first) };
    let corner = |range: Range<usize>| a.block(range.clone(), range);

    multiply(form, corner(late), target.reborrow());
    let (product, [x, y]) =
        form.product(a.block(coupling.0, coupling.1), source.as_view(), T::one());
    T::cpu_gemm(product, x, y, target);
    multiply(form, corner(early), source);
}

fn multiply_as_square<T: Dense>(form: Triangular, a: MatrixView<T>, mut b: MatrixViewMut<T>) {
    let len = a.rows();
    let entry = |(row, col): (usize, usize)| match form.triangle {
        _ if row == col && form.diagonal == Diagonal::Unit => T::one(),
        Triangle::Lower if row < col => T::zero(),
        Triangle::Upper if row > col => T::zero(),
        _ => a[(row, col)],
    };
    let square: Vec<T> = (0..len * len).map(|index| entry((index % len, index / len))).collect();

    let count = form.sides(b.rows(), b.cols());
    for first in (0..count).step_by(PIECE) {
        let (rows, cols) = form.lines(0..len, first..count.min(first + PIECE));
        let piece = b.reborrow().into_block(rows, cols);
        let old = piece.as_view().to_vec();
        let old = packed(&old, piece.rows(), piece.cols());
        let (product, [x, y]) = form.product(packed(&square, len, len), old, T::zero());
        T::cpu_gemm(product, x, y, piece);
    }
}

fn packed<T>(values: &[T], rows: usize, cols: usize) -> MatrixView<'_, T> {
    MatrixView::new(values, rows, cols, rows).expect("there is a value for each entry")
}
