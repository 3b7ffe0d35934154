//! Stockham's stages, which need no permutation at either end.
//!
//! After stages whose radices multiply to `done`, an axis holds transforms of that length, one after
//! another. Butterfly `high * done + low` of the next stage then moves its points like this:
//!
//! ```text
//! high * done + low + k * len / radix   →   high * done * radix + low + k * done
//! ```
//!
//! A line of several axes is in row-major order, and has the stages of one axis after another.

use super::butterfly::butterfly;
use super::{Group, Held, Place, Supply};
use crate::Direction;
use crate::opencl::code::{Complex, Int};
use crate::opencl::tables::Table;

/// From this radix on, most twiddles are the product of two others. Loading them all costs more.
const LARGE_RADIX: usize = 16;

#[derive(Clone, Copy)]
struct Stage {
    radix: usize,
    /// The length of its axis.
    len: usize,
    /// The points of the line inside that axis.
    inside: usize,
}

impl<'c> Group<'c> {
    /// The transform whose length is the product of the radices.
    pub(super) fn stockham(&self, direction: Direction, supply: Supply<'_, 'c>) -> Held<'c> {
        let mut stages = self.stages();
        if self.is_reversed.replace(!self.is_reversed.get()) {
            stages.reverse();
        }
        let mut held = Held { points: Vec::new(), len: self.lens.iter().product() };
        let (mut done, mut block) = (1, None);
        for Stage { radix, len, inside } in stages {
            let butterflies = self.shared_out(held.len / radix);
            // The places `first + k * step` along the axis, for a butterfly's number along it.
            let legs = |at: &Place<'c>, first: &dyn Fn(Int<'c>) -> Int<'c>, step: usize| {
                let (rest, inner) = at.index.div_rem(inside);
                let (outer, number) = rest.div_rem(len / radix);
                let start = (outer * len + first(number)) * inside + inner;
                let legs = (0..radix).map(|k| Place { index: start + k * step * inside, ..*at });
                (number, Vec::from_iter(legs))
            };
            let places: Vec<_> =
                butterflies.iter().flat_map(|at| legs(at, &|it| it, len / radix).1).collect();
            let inputs = match block {
                None => supply(&places),
                Some(block) => self.take(&held, &places, &[block, len * inside]),
            };
            held.points.clear();
            for (at, inputs) in butterflies.iter().zip(inputs.chunks(radix)) {
                let spread = |number: Int<'c>| {
                    let (high, low) = number.div_rem(done);
                    high * (done * radix) + low
                };
                let (number, places) = legs(at, &spread, done);
                let turned = self.turn(inputs, number.div_rem(done).1, done, direction);
                held.points
                    .extend(places.into_iter().zip(butterfly(self.code, &turned, direction)));
            }
            block = Some(done * radix * inside);
            done = if done * radix == len { 1 } else { done * radix };
        }
        held
    }

    fn stages(&self) -> Vec<Stage> {
        let (mut lens, mut left) = (self.lens, self.lens[0]);
        let stage = |&radix: &usize| {
            if left < radix {
                (lens, left) = (&lens[1..], lens[1]);
            }
            left /= radix;
            Stage { radix, len: lens[0], inside: lens[1..].iter().product() }
        };
        self.geometry.radices.iter().map(stage).collect()
    }

    /// A butterfly's inputs times their twiddles.
    fn turn(
        &self,
        inputs: &[Complex<'c>],
        low: Int<'c>,
        done: usize,
        direction: Direction,
    ) -> Vec<Complex<'c>> {
        let radix = inputs.len();
        let twiddle =
            |k: usize| self.factor(Table::Stage { done, radix }, low + (k - 1) * done, direction);
        let turn = |(k, &input): (usize, &Complex<'c>)| match (k - k % 4, k % 4) {
            _ if k == 0 || done == 1 => input,
            (coarse @ 1.., fine @ 1..) if radix >= LARGE_RADIX => {
                input * (twiddle(coarse) * twiddle(fine))
            }
            _ => input * twiddle(k),
        };
        inputs.iter().enumerate().map(turn).collect()
    }
}
