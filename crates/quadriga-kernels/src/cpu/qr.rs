//! Householder's QR of a panel, halved recursively by columns, and the use of its reflectors.

use std::ops::Range;

use pulp::{Arch, Simd, WithSimd};
use quadriga_core::{C64, MatrixView, MatrixViewMut};

use super::field::Field;
use super::product::gemm;
use crate::shape::halve;
use crate::{Op, Product};

/// The widest block that is factored column by column.
const BLOCK: usize = 8;
/// Sums are kept in this many lanes, so that they become vectors.
const LANES: usize = 16;

pub(crate) fn factor<T: Field>(a: MatrixViewMut<T>, r: MatrixViewMut<T>, t: MatrixViewMut<T>) {
    let cols = 0..a.cols();
    Panel { a, r, t }.factor(cols);
}

/// C ← C − V (op(T) (Vᴴ C)).
pub(crate) fn reflect<T: Field>(op: Op, v: MatrixView<T>, t: MatrixView<T>, c: MatrixViewMut<T>) {
    let shape = (v.cols(), c.cols());
    with_matrix(shape, |mut along| {
        gemm(Product::plain(Op::Adjoint, Op::None), v, c.as_view(), along.reborrow());
        with_matrix(shape, |mut weights| {
            gemm(Product::plain(op, Op::None), t, along.as_view(), weights.reborrow());
            gemm(Product::subtracting(Op::None, Op::None), v, weights.as_view(), c);
        });
    });
}

fn with_matrix<T: Field>((rows, cols): (usize, usize), work: impl FnOnce(MatrixViewMut<T>)) {
    let mut values = vec![T::ZERO; rows * cols];
    work(MatrixViewMut::new(&mut values, rows, cols, rows).expect("it was sized so"));
}

struct Panel<'a, T> {
    a: MatrixViewMut<'a, T>,
    r: MatrixViewMut<'a, T>,
    t: MatrixViewMut<'a, T>,
}

impl<T: Field> Panel<'_, T> {
    /// Factors the columns `cols` from their diagonal down, and fills in their square of T.
    fn factor(&mut self, cols: Range<usize>) {
        if cols.len() <= BLOCK {
            return Arch::new().dispatch(Columns { panel: self, cols });
        }
        let (cut, rows) = (cols.start + halve(cols.len(), BLOCK), self.a.rows());
        let (left, right) = (|| cols.start..cut, || cut..cols.end);

        self.factor(left());
        let block = self.a.reborrow().into_block(cols.start..rows, cols.clone());
        let (v, rest) = block.split_at_col(left().len());
        reflect(Op::Adjoint, v.as_view(), self.t.as_view().block(left(), left()), rest);
        self.factor(right());

        // T₁₂ = −T₁ (V₁ᴴ V₂) T₂.
        let square = self.t.reborrow().into_block(cols.clone(), cols.clone());
        let (before, after) = square.split_at_col(left().len());
        let (early, _) = before.split_at_row(left().len());
        let (mut coupling, late) = after.split_at_row(left().len());
        let [first, second] = [left(), right()].map(|cols| self.a.as_view().block(cut..rows, cols));
        gemm(Product::plain(Op::Adjoint, Op::None), first, second, coupling.reborrow());
        with_matrix((left().len(), right().len()), |mut half| {
            let plain = Product::plain(Op::None, Op::None);
            gemm(plain, early.as_view(), coupling.as_view(), half.reborrow());
            gemm(Product { alpha: -T::ONE, ..plain }, half.as_view(), late.as_view(), coupling);
        });
    }
}

struct Columns<'p, 'a, T> {
    panel: &'p mut Panel<'a, T>,
    cols: Range<usize>,
}

impl<T: Field> WithSimd for Columns<'_, '_, T> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(self, _: S) {
        let Columns { panel: Panel { a, r, t }, cols } = self;
        for col in cols.clone() {
            let (above, v) = a.column_mut(col).split_at_mut(col);
            let (beta, tau) = make_reflector(v);
            r.column_mut(col).fill(T::ZERO);
            r.column_mut(col)[..col].copy_from_slice(above);
            r[(col, col)] = beta;
            above.fill(T::ZERO);

            let (done, mut rest) = a.reborrow().split_at_col(col + 1);
            let v = &done.as_view().column(col)[col..];
            for later in 0..cols.end - col - 1 {
                let column = &mut rest.column_mut(later)[col..];
                let weight = tau.conjugate() * dot(v, column);
                column.iter_mut().zip(v).for_each(|(value, &v)| *value -= v * weight);
            }

            t.column_mut(col).fill(T::ZERO);
            t[(col, col)] = tau;
            for earlier in cols.start..col {
                let weight = tau * dot(&done.as_view().column(earlier)[col..], v);
                for row in cols.start..=earlier {
                    let term = t[(row, earlier)] * weight;
                    t[(row, col)] -= term;
                }
            }
        }
    }
}

/// Replaces `column` by the v for which I − τ v vᴴ takes β e₁ to it, and gives β and τ.
#[inline(always)]
fn make_reflector<T: Field>(column: &mut [T]) -> (T, T) {
    let alpha = std::mem::replace(&mut column[0], T::ONE).to_c64();
    let x = &mut column[1..];
    let largest = fold(x, |size: f64, x| larger(size, x.to_c64())).into_iter();
    let largest = largest.fold(0.0, f64::max);
    if largest == 0.0 && alpha.im == 0.0 {
        return (T::from_c64(alpha), T::ZERO);
    }
    // A power of two brings the largest entry near 1, so that no square leaves the range.
    let exponent_bits = larger(largest, alpha).to_bits() & f64::INFINITY.to_bits();
    let unit = f64::from_bits(exponent_bits).clamp(f64::MIN_POSITIVE, 1.0 / f64::MIN_POSITIVE);
    let (scale, alpha) = (1.0 / unit, alpha / unit);
    let squares = fold(x, |sum: f64, x| sum + (x.to_c64() * scale).norm_sqr());
    let beta = -(alpha.norm_sqr() + squares.iter().sum::<f64>()).sqrt().copysign(alpha.re);
    let gain = (alpha - beta).inv();
    x.iter_mut().for_each(|x| *x = T::from_c64(x.to_c64() * scale * gain));
    (T::from_f64(beta * unit), T::from_c64((beta - alpha) / beta))
}

#[inline(always)]
fn larger(size: f64, value: C64) -> f64 {
    [value.re.abs(), value.im.abs()].into_iter().fold(size, |a, b| if b > a { b } else { a })
}

/// Folds from zero in each lane.
#[inline(always)]
fn fold<T: Copy>(values: &[T], step: impl Fn(f64, T) -> f64) -> [f64; LANES] {
    let mut lanes = [0.0; LANES];
    let (groups, rest) = values.as_chunks::<LANES>();
    for group in groups {
        lanes = std::array::from_fn(|lane| step(lanes[lane], group[lane]));
    }
    lanes[0] = rest.iter().copied().fold(lanes[0], step);
    lanes
}

/// xᴴ y.
#[inline(always)]
fn dot<T: Field>(x: &[T], y: &[T]) -> T {
    let mut lanes = [T::ZERO; LANES];
    let ((x_groups, x_rest), (y_groups, y_rest)) = (x.as_chunks::<LANES>(), y.as_chunks::<LANES>());
    for (x, y) in x_groups.iter().zip(y_groups) {
        for lane in 0..LANES {
            lanes[lane] += x[lane].conjugate() * y[lane];
        }
    }
    let rest = x_rest.iter().zip(y_rest).map(|(&x, &y)| x.conjugate() * y);
    rest.chain(lanes).fold(T::ZERO, |sum, term| sum + term)
}
