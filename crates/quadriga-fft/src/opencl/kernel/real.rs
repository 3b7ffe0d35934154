//! Transforms between real lines and their half spectra.
//!
//! An even number of reals is transformed as half as many pairs. The spectra of the even and the odd
//! points are then the symmetric and the antisymmetric part of the result.
//!
//! An odd line is transformed as a complex one, from which folding the zeros and dropping the unused
//! half remove the needless arithmetic of the first and the last stage. Two lines never share a
//! transform, since one's rounding errors and NaNs would show in the other.

use super::{Group, Held, Place, Supply};
use crate::Direction;
use crate::opencl::code::{Complex, Int};
use crate::opencl::recipe::Role;
use crate::opencl::tables::Table;

impl<'c> Group<'c> {
    pub(super) fn real_to_complex(
        &self,
        len: usize,
        direction: Direction,
        supply: Supply<'_, 'c>,
    ) -> Held<'c> {
        let (code, half) = (self.code, len / 2);
        if len % 2 == 1 {
            let spectrum = self.cut(self.complex(len, direction, supply), half + 1);
            return spectrum.map_each(|at, value| value.real_if(at.index.equals(0)));
        }
        let packed = self.complex(half, direction, supply);
        // A staged store takes the exchange that the opposite points need anyway.
        let is_staged = self.is_staged(Role::Store) && !self.recipe.has_middle();
        let places = if is_staged { self.in_order(half + 1) } else { packed.places() };
        let mut spectrum = Held::at(places, half + 1, &|places| {
            let wrapped =
                |at: &Place<'c>, index: Int<'c>| Place { index: index.div_rem(half).1, ..*at };
            let both =
                |at: &Place<'c>| [wrapped(at, at.index), wrapped(at, code.int(half) - at.index)];
            let values = self.take(&packed, &Vec::from_iter(places.iter().flat_map(both)), &[]);
            let unpack = |(&at, pair): (&Place<'c>, &[Complex<'c>])| {
                let (even, odd) = self.untangle(at, pair[0], pair[1], direction);
                (even - odd).scale(code.real(0.5))
            };
            places.iter().zip(values.chunks(2)).map(unpack).collect()
        });
        if !is_staged {
            let (at, value) = packed.points[0];
            let is_busy = at.is_busy & at.index.equals(0);
            let last = Place { index: code.int(half), is_busy, ..at };
            spectrum.points.push((last, (value.re - value.im).into()));
        }
        spectrum
    }

    pub(super) fn complex_to_real(
        &self,
        len: usize,
        direction: Direction,
        supply: Supply<'_, 'c>,
    ) -> Held<'c> {
        let (code, half) = (self.code, len / 2);
        if len % 2 == 1 {
            return self.complex(len, direction, &|places| {
                let folded =
                    |at: &Place<'c>| Place { index: at.index.min(code.int(len) - at.index), ..*at };
                let values = supply(&Vec::from_iter(places.iter().map(folded)));
                let unfold = |(at, value): (&Place<'c>, Complex<'c>)| {
                    value.conj_if(code.int(half).is_below(at.index)).real_if(at.index.equals(0))
                };
                places.iter().zip(values).map(unfold).collect()
            });
        }
        self.complex(half, direction, &|places| {
            let both = |at: &Place<'c>| [*at, Place { index: code.int(half) - at.index, ..*at }];
            let values = supply(&Vec::from_iter(places.iter().flat_map(both)));
            let pack = |(&at, pair): (&Place<'c>, &[Complex<'c>])| {
                let [value, opposite] = [pair[0], pair[1]].map(|it| it.real_if(at.index.equals(0)));
                let (even, odd) = self.untangle(at, value, opposite, direction);
                even + odd
            };
            places.iter().zip(values.chunks(2)).map(pack).collect()
        })
    }

    /// Twice the symmetric part at a place, and twice the antisymmetric part times `i` and the root.
    fn untangle(
        &self,
        at: Place<'c>,
        value: Complex<'c>,
        opposite: Complex<'c>,
        direction: Direction,
    ) -> (Complex<'c>, Complex<'c>) {
        let roots = Table::HalfTurn { order: self.recipe.sweep.len() };
        let root = self.factor(roots, at.index, direction);
        (value + opposite.conj(), ((value - opposite.conj()) * root).times_i())
    }
}
