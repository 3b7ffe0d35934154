//! Lengths with large prime factors, as cyclic convolutions within the group.

use super::{Group, Held, Place, Supply};
use crate::Direction;
use crate::opencl::code::Complex;
use crate::opencl::method::chirp_len;
use crate::opencl::tables::Table;

impl<'c> Group<'c> {
    /// Rader's method. Taken in the order of a generator's powers, the outputs other than the first
    /// are a correlation of the inputs with the roots.
    pub(super) fn rader(
        &self,
        prime: usize,
        direction: Direction,
        supply: Supply<'_, 'c>,
    ) -> Held<'c> {
        let code = self.code;
        let permuted = |at: &Place<'c>| Place {
            index: code.look_up(&self.table(Table::Powers { prime }), at.index, prime),
            ..*at
        };
        let input = Held::at(self.in_order(prime), prime, supply);
        // Each item needs its line's first point, and gets it in the exchange that permutes.
        let first = std::cell::Cell::new(self.zero());
        let spectrum = self.stockham(direction, &|places| {
            let origin = Place { index: code.int(0), is_busy: code.flag(true), ..places[0] };
            let places: Vec<_> = places.iter().map(permuted).chain([origin]).collect();
            let mut values = self.take(&input, &places, &[]);
            first.set(values.pop().expect("the origin was asked for"));
            values
        });
        let (origin, sum) = spectrum.points[0];
        let origin = Place {
            index: code.int(0),
            is_busy: origin.is_busy & origin.index.equals(0),
            ..origin
        };
        let total = first.get() + sum;
        let product = spectrum.map_each(|at, value| {
            let value = value * self.factor(Table::PowerSpectrum { prime }, at.index, direction);
            value + first.get().or(at.index.equals(0), self.zero())
        });
        let output = self.stockham(direction, &|places| self.take(&product, places, &[]));
        let points = output.points.iter().map(|(at, value)| (permuted(at), *value));
        let output = Held { points: points.chain([(origin, total)]).collect(), len: prime };
        self.rearrange(&output, self.in_order(prime))
    }

    /// Bluestein's method: `jk = (j² + k² - (k - j)²) / 2`.
    pub(super) fn bluestein(
        &self,
        len: usize,
        direction: Direction,
        supply: Supply<'_, 'c>,
    ) -> Held<'c> {
        let chirp = |at: Place<'c>| self.factor(Table::Chirp { len }, at.index, direction);
        let spectrum = self.stockham(direction, &|places| {
            let cut = |at: &Place<'c>| self.place(at.line, at.index, at.is_busy, len);
            let present: Vec<_> =
                places.iter().map(cut).filter(|at| !at.is_busy.is_never()).collect();
            let mut values = supply(&present).into_iter();
            let chirped = |at: Place<'c>| -> Complex<'c> {
                let value = if at.is_busy.is_never() { None } else { values.next() };
                value.map_or(self.zero(), |value| (value * chirp(at)).or(at.is_busy, self.zero()))
            };
            places.iter().map(cut).map(chirped).collect()
        });
        let filter = Table::ChirpSpectrum { len, padded: chirp_len(len) };
        let product =
            spectrum.map_each(|at, value| value * self.factor(filter, at.index, direction));
        let output =
            self.stockham(direction.opposite(), &|places| self.take(&product, places, &[]));
        self.cut(output, len).map_each(|at, value| value * chirp(at))
    }
}
