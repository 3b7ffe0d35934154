//! Triangular solves: halved recursively, so that products do nearly all the work.
//!
//! Every form is brought to X A = B, in which each row of B is a right-hand side.

use faer::MatMut;
use faer::reborrow::{Reborrow, ReborrowMut};
use pulp::{Arch, Simd, WithSimd};
use quadriga_core::{MatrixView, MatrixViewMut};

use super::field::{Field, to_faer_mut};
use super::product::{Factor, subtract};
use crate::shape::halve;
use crate::{Diagonal, Order, Part, Side, Triangular};

/// The largest triangle that is solved by substitution.
const BLOCK: usize = 16;
/// How many right-hand sides are substituted together, as SIMD lanes.
const LANES: usize = 32;

pub(crate) fn solve<T: Field>(form: Triangular, a: MatrixView<T>, b: MatrixViewMut<T>) {
    if b.rows() == 0 || b.cols() == 0 {
        return;
    }
    let (a, b) = (Factor::new(a, form.op), to_faer_mut(b));
    match form.side {
        Side::Left => solve_rows(form, a.transpose(), b.transpose_mut()),
        Side::Right => solve_rows(form, a, b),
    }
}

fn solve_rows<T: Field>(form: Triangular, a: Factor<T>, b: MatMut<T>) {
    let len = b.ncols();
    if len <= BLOCK {
        return Arch::new().dispatch(Substitution { form, a, b });
    }
    let cut = halve(len, BLOCK);
    let (left, right) = b.split_at_col_mut(cut);
    let ((early, mut solved), (late, mut rest)) = match form.order() {
        Order::Forward => ((0..cut, left), (cut..len, right)),
        Order::Backward => ((cut..len, right), (0..cut, left)),
    };
    solve_rows(form, a.block(early.clone(), early.clone()), solved.rb_mut());
    subtract(rest.rb_mut(), Part::Full, Factor::plain(solved.rb()), a.block(early, late.clone()));
    solve_rows(form, a.block(late.clone(), late), rest);
}

struct Substitution<'a, T> {
    form: Triangular,
    a: Factor<'a, T>,
    b: MatMut<'a, T>,
}

impl<T: Field> WithSimd for Substitution<'_, T> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(self, _: S) {
        let Substitution { form, a, mut b } = self;
        let (count, len) = b.shape();
        let unknown = |step| if form.order() == Order::Forward { step } else { len - 1 - step };

        let mut weights = [[T::ZERO; BLOCK]; BLOCK];
        let mut reciprocals = [Some(T::ONE); BLOCK];
        for step in 0..len {
            for (earlier, weight) in weights[step][..step].iter_mut().enumerate() {
                *weight = a.at(unknown(earlier), unknown(step));
            }
            if form.diagonal == Diagonal::Stored {
                weights[step][step] = a.at(unknown(step), unknown(step));
                reciprocals[step] = weights[step][step].safe_reciprocal();
            }
        }

        let mut solved = [[T::ZERO; LANES]; BLOCK];
        for top in (0..count).step_by(LANES) {
            let mut strip = b.rb_mut().subrows_mut(top, LANES.min(count - top));
            if form.order() == Order::Backward {
                strip = strip.reverse_cols_mut();
            }
            pair_up(strip.rb_mut(), &mut solved, |b, x| *x = *b);
            for step in 0..len {
                let mut x = solved[step];
                for (known, &weight) in solved[..step].iter().zip(&weights[step]) {
                    for lane in 0..LANES {
                        x[lane] -= known[lane] * weight;
                    }
                }
                match reciprocals[step] {
                    Some(reciprocal) => x.iter_mut().for_each(|x| *x *= reciprocal),
                    None => x.iter_mut().for_each(|x| *x = x.divide(weights[step][step])),
                }
                solved[step] = x;
            }
            pair_up(strip, &mut solved, |b, x| *b = *x);
        }
    }
}

/// Visits each entry of a strip of right-hand sides with its lane, in the order of memory.
#[inline(always)]
fn pair_up<T>(mut strip: MatMut<T>, lanes: &mut [[T; LANES]], visit: impl Fn(&mut T, &mut T)) {
    if let Some(strip) = strip.rb_mut().try_as_col_major_mut() {
        for (column, lanes) in strip.col_iter_mut().zip(lanes) {
            column.as_slice_mut().iter_mut().zip(lanes).for_each(|(b, x)| visit(b, x));
        }
        return;
    }
    for (lane, row) in strip.row_iter_mut().enumerate() {
        row.iter_mut().zip(&mut *lanes).for_each(|(b, x)| visit(b, &mut x[lane]));
    }
}
