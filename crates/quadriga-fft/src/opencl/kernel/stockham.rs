//! Stockham's stages, which need no permutation at either end.
//!
//! After stages whose radices multiply to `done`, a line is transforms of that length, one after
//! another. Butterfly `high * done + low` of the next stage then moves its points like this:
//!
//! ```text
//! high * done + low + k * len / radix   →   high * done * radix + low + k * done
//! ```

use super::butterfly::butterfly;
use super::{Group, Held, Place, Supply};
use crate::Direction;
use crate::opencl::code::{Complex, Int};
use crate::opencl::tables::Table;

impl<'c> Group<'c> {
    /// The transform whose length is the product of the radices.
    pub(super) fn stockham(&self, direction: Direction, supply: Supply<'_, 'c>) -> Held<'c> {
        let mut radices = self.geometry.radices.clone();
        if self.is_reversed.replace(!self.is_reversed.get()) {
            radices.reverse();
        }
        let len: usize = radices.iter().product();
        let (mut held, mut done) = (Held { points: Vec::new(), len }, 1);
        for radix in radices {
            let butterflies = self.shared_out(len / radix);
            let legs = |at: &Place<'c>| {
                Vec::from_iter(
                    (0..radix).map(|k| Place { index: at.index + k * len / radix, ..*at }),
                )
            };
            let places: Vec<_> = butterflies.iter().flat_map(legs).collect();
            let inputs =
                if done == 1 { supply(&places) } else { self.take(&held, &places, Some(done)) };
            held.points.clear();
            for (at, inputs) in butterflies.iter().zip(inputs.chunks(radix)) {
                let (high, low) = at.index.div_rem(done);
                let turned = self.turn(inputs, low, done, direction);
                let first = high * (done * radix) + low;
                let places = (0..radix).map(|k| Place { index: first + k * done, ..*at });
                held.points.extend(places.zip(butterfly(self.code, &turned, direction)));
            }
            done *= radix;
        }
        held
    }

    /// A butterfly's inputs times their twiddles.
    fn turn(
        &self,
        inputs: &[Complex<'c>],
        low: Int<'c>,
        done: usize,
        direction: Direction,
    ) -> Vec<Complex<'c>> {
        let table = Table::Stage { done, radix: inputs.len() };
        let twiddle = |k: usize| self.factor(table, low + (k - 1) * done, direction);
        let turn = |(k, &input): (usize, &Complex<'c>)| match (k - k % 4, k % 4) {
            _ if k == 0 || done == 1 => input,
            (coarse @ 1.., fine @ 1..) if self.geometry.multiplies => {
                input * (twiddle(coarse) * twiddle(fine))
            }
            _ => input * twiddle(k),
        };
        inputs.iter().enumerate().map(turn).collect()
    }
}
