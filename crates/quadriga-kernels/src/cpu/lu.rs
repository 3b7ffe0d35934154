//! LU with partial pivoting, halved recursively by columns, and its row exchanges.

use pulp::{Arch, Simd, WithSimd};
use quadriga_core::MatrixViewMut;

use super::field::{Field, to_faer_mut};
use super::product::{Factor, subtract};
use super::triangular;
use crate::shape::halve;
use crate::{Op, Order, Part, Triangular};

/// The widest panel that is factored column by column.
const BLOCK: usize = 8;

/// Gives the first column whose pivot is zero.
pub(crate) fn factor<T: Field>(a: MatrixViewMut<T>, pivots: &mut [u32]) -> Option<usize> {
    if a.cols() <= BLOCK {
        return Arch::new().dispatch(Elimination { a, pivots });
    }
    let cut = halve(a.cols(), BLOCK);
    let (mut left, mut right) = a.split_at_col(cut);
    let (early, late) = pivots.split_at_mut(cut);

    let early_zero = factor(left.reborrow(), early);
    swap_rows(right.reborrow(), early, Order::Forward);
    let (corner, below) = left.split_at_row(cut);
    let (mut beside, mut trailing) = right.split_at_row(cut);
    triangular::solve(Triangular::LU_ROWS, corner.as_view(), beside.reborrow());
    subtract(
        to_faer_mut(trailing.reborrow()),
        Part::Full,
        Factor::new(below.as_view(), Op::None),
        Factor::new(beside.as_view(), Op::None),
    );
    let late_zero = factor(trailing, late);
    swap_rows(below, late, Order::Forward);
    late.iter_mut().for_each(|pivot| *pivot += cut as u32);
    early_zero.or(late_zero.map(|column| cut + column))
}

pub(super) fn swap_rows<T>(mut a: MatrixViewMut<T>, pivots: &[u32], order: Order) {
    let exchanges = pivots.iter().map(|&pivot| pivot as usize).enumerate();
    for col in 0..a.cols() {
        let column = a.column_mut(col);
        let exchange = |(row, pivot)| column.swap(row, pivot);
        match order {
            Order::Forward => exchanges.clone().for_each(exchange),
            Order::Backward => exchanges.clone().rev().for_each(exchange),
        }
    }
}

struct Elimination<'a, T> {
    a: MatrixViewMut<'a, T>,
    pivots: &'a mut [u32],
}

impl<T: Field> WithSimd for Elimination<'_, T> {
    type Output = Option<usize>;

    #[inline(always)]
    fn with_simd<S: Simd>(self, _: S) -> Option<usize> {
        let Elimination { mut a, pivots } = self;
        let mut first_zero = None;
        for (col, pivot_row) in pivots.iter_mut().enumerate() {
            let row = col + largest(&a.as_view().column(col)[col..]);
            *pivot_row = row as u32;
            (0..a.cols()).for_each(|other| a.column_mut(other).swap(col, row));

            let (mut done, mut rest) = a.reborrow().split_at_col(col + 1);
            let pivot = done[(col, col)];
            let multipliers = &mut done.column_mut(col)[col + 1..];
            if pivot == T::ZERO {
                first_zero.get_or_insert(col);
            } else {
                for value in multipliers.iter_mut() {
                    *value = value.divide(pivot);
                }
            }
            for later in 0..rest.cols() {
                let (above, below) = rest.column_mut(later).split_at_mut(col + 1);
                let weight = above[col];
                for (value, &multiplier) in below.iter_mut().zip(&*multipliers) {
                    *value -= multiplier * weight;
                }
            }
        }
        first_zero
    }
}

/// The position of the first value of the greatest magnitude. NaN ranks lowest.
#[inline(always)]
fn largest<T: Field>(values: &[T]) -> usize {
    let (mut position, mut greatest) = (0, -1.0);
    for (index, value) in values.iter().enumerate() {
        if value.magnitude() > greatest {
            (position, greatest) = (index, value.magnitude());
        }
    }
    position
}
