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
use crate::opencl::code::Complex;
use crate::opencl::tables::Table;

impl<'c> Group<'c> {
    pub(super) fn real_to_complex(
        &self,
        len: usize,
        direction: Direction,
        supply: Supply<'_, 'c>,
    ) -> Held<'c> {
        let half = len / 2;
        if len % 2 == 1 {
            let spectrum = self.cut(self.complex(len, direction, supply), half + 1);
            return spectrum.map_each(|at, value| value.real_if(at.index.equals(0)));
        }
        self.unpack(&self.complex(half, direction, supply), direction)
    }

    /// The half spectrum, from the transform of the pairs. The item that holds a point of the lower
    /// half fetches its opposite, and gives the spectrum at both places.
    fn unpack(&self, packed: &Held<'c>, direction: Direction) -> Held<'c> {
        let (code, half) = (self.code, packed.len);
        let lower = self.cut(packed.clone(), half.div_ceil(2));
        // The first point is its own opposite.
        let reflected = packed.points.iter().map(|&(at, value)| (self.opposite(at, half), value));
        let points = reflected.chain(self.only(packed, 0)).collect();
        let upper = self.cut(Held { points, len: half + 1 }, lower.len);

        let (mut rising, mut falling) = (Vec::new(), Vec::new());
        let opposites = self.take(&upper, &lower.places(), &[]);
        for (&(at, value), other) in lower.points.iter().zip(opposites) {
            let (even, odd) = self.untangle(at, value, other, direction);
            let [low, high] = [even - odd, (even + odd).conj()].map(|it| it.scale(code.real(0.5)));
            rising.push((at, low));
            falling.push((self.opposite(at, half), high.real_if(at.index.equals(0))));
        }
        let middle = self.middle_of(packed).into_iter();
        rising.extend(middle.map(|(at, value)| (at, value.conj().towards(direction))));
        Held {
            points: rising.into_iter().chain(falling.into_iter().rev()).collect(),
            len: half + 1,
        }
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
            self.take(&self.pack(half, places, direction, supply), places, &[])
        })
    }

    /// The reverse of [`Self::unpack`], times two. The lower half is left at `places`.
    fn pack(
        &self,
        half: usize,
        places: &[Place<'c>],
        direction: Direction,
        supply: Supply<'_, 'c>,
    ) -> Held<'c> {
        let wanted =
            Held { points: places.iter().map(|&at| (at, self.zero())).collect(), len: half };
        let middle = self.middle_of(&wanted).into_iter().map(|point| point.0);
        let lower = self.cut(wanted.clone(), half.div_ceil(2)).places();
        let both = lower.iter().flat_map(|&at| [at, self.opposite(at, half)]);
        let spectrum = Held::at(both.chain(middle).collect(), half + 1, supply);
        let (pairs, middle) = spectrum.points.split_at(2 * lower.len());

        let mut points = Vec::new();
        for pair in pairs.chunks(2) {
            let at = pair[0].0;
            let [value, other] = [pair[0].1, pair[1].1].map(|it| it.real_if(at.index.equals(0)));
            let (even, odd) = self.untangle(at, value, other, direction);
            points.extend([(at, even + odd), (pair[1].0, (even - odd).conj())]);
        }
        let doubled =
            |&(at, value): &(Place<'c>, Complex<'c>)| (at, (value + value).towards(direction));
        points.extend(middle.iter().map(doubled));
        Held { points, len: half + 1 }
    }

    fn opposite(&self, at: Place<'c>, half: usize) -> Place<'c> {
        Place { index: self.code.int(half) - at.index, ..at }
    }

    /// The point other than the first that is its own opposite. An odd length has none.
    fn middle_of(&self, packed: &Held<'c>) -> Vec<(Place<'c>, Complex<'c>)> {
        if packed.len.is_multiple_of(2) { self.only(packed, packed.len / 2) } else { Vec::new() }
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
