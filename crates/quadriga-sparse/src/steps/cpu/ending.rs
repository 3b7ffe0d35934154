//! What becomes of a block of results: see [`Factors`].

use std::ops::Range;

use quadriga_core::Scalar;

use super::number::{Number, dot, has_stopped, square};
use super::{NEEDED, Operands, blocks, part, update};
use crate::steps::{BLOCK, Factors};

pub struct Ending<'a, T> {
    factors: Factors,
    minus: Option<&'a [T]>,
    scale: Option<&'a [T]>,
    plus: Option<&'a [T]>,
    left: Option<&'a [T]>,
    sums: Option<&'a mut [T]>,
}

impl<'a, T: Number> Ending<'a, T> {
    /// From the operands after `y`. `None` if the step is to do nothing.
    pub fn new(factors: Factors, operands: &mut Operands<'a, T>) -> Option<Self> {
        let [minus, scale, plus, left] = [(); 4].map(|()| operands.input());
        let sums = operands.output();
        (!has_stopped(operands.input())).then_some(Ending {
            factors,
            minus,
            scale,
            plus,
            left,
            sums,
        })
    }

    /// `results` are those of `rows`, and `y` is the whole column.
    pub fn finish(&mut self, rows: Range<usize>, results: &mut [T], y: Option<&mut [T]>) {
        let Factors { alpha, beta, gamma, squares } = self.factors;
        let [alpha, beta, gamma] = [alpha, beta, gamma].map(T::Part::from_f64);
        if let Some(minus) = part(self.minus, &rows) {
            update(results, minus, |t, minus| t - minus);
        }
        if let Some(scale) = part(self.scale, &rows) {
            update(results, scale, |t, scale| scale * t);
        }
        if self.factors.alpha != 1.0 {
            results.iter_mut().for_each(|t| *t = t.scaled(alpha));
        }
        if let Some(plus) = part(self.plus, &rows) {
            update(results, plus, |t, plus| t + plus.scaled(beta));
        }
        if let Some(y) = y {
            if self.factors.gamma != 0.0 {
                update(results, &y[rows.clone()], |t, y| t + y.scaled(gamma));
            }
            y[rows.clone()].copy_from_slice(results);
        }
        if let Some(sums) = &mut self.sums {
            sums.as_chunks_mut().0[rows.start / BLOCK] = [
                part(self.left, &rows).map_or(T::zero(), |left| dot(left, results)),
                if squares { square(results, None) } else { T::zero() },
            ];
        }
    }
}

pub fn combine<T: Number>(len: usize, factors: Factors, mut operands: Operands<'_, T>) {
    let (x, mut y) = (operands.input(), operands.output());
    let Some(mut ending) = Ending::new(factors, &mut operands) else { return };
    let mut results = [T::zero(); BLOCK];
    for (_, rows) in blocks(len) {
        let results = &mut results[..rows.len()];
        results.copy_from_slice(&x.or(y.as_deref()).expect(NEEDED)[rows.clone()]);
        ending.finish(rows, results, y.as_deref_mut());
    }
}
