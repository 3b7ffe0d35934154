//! Moves points between items through local memory.
//!
//! If the group's lines do not fit there at once, the real parts go before the imaginary ones. If
//! that is not enough, each line goes in slices.

use super::banks::{self, Tile};
use super::{Group, Held, Place};
use crate::opencl::code::{Complex, Flag, Value};

/// The array in local memory.
pub(super) const TILE: &str = "tile";

impl<'c> Group<'c> {
    /// The values at `places`. The tile may have gaps after multiples of one of `blocks`, which
    /// should be lengths at which the places' indices split cheaply.
    pub(super) fn take(
        &self,
        held: &Held<'c>,
        places: &[Place<'c>],
        blocks: &[usize],
    ) -> Vec<Complex<'c>> {
        let at_hand = |wanted: &Place<'c>| {
            let serves = |at: &Place<'c>| {
                (at.line, at.index) == (wanted.line, wanted.index)
                    && (at.is_busy.is_always() || at.is_busy == wanted.is_busy)
            };
            held.points.iter().find(|point| serves(&point.0)).map(|point| point.1)
        };
        let missing: Vec<_> = places.iter().copied().filter(|at| at_hand(at).is_none()).collect();
        let mut fetched = self.exchange(held, &missing, blocks).into_iter();
        places.iter().filter_map(|place| at_hand(place).or_else(|| fetched.next())).collect()
    }

    /// The bytes in an element of the tile.
    pub(super) fn word_bytes(&self) -> usize {
        self.recipe.precision.complex().size() >> u8::from(self.geometry.is_split)
    }

    fn exchange(&self, held: &Held<'c>, to: &[Place<'c>], blocks: &[usize]) -> Vec<Complex<'c>> {
        if to.is_empty() {
            return Vec::new();
        }
        let held = &held.within_reach_of(to);
        let (lines, room) = (self.geometry.lines, self.tuning.tile_bytes / self.word_bytes());
        let slices = held.len.div_ceil((room / lines).max(1)).next_power_of_two();
        let slice_len = held.len.div_ceil(slices);
        // A place within its slice, and the slice.
        let locate = |at: &Place<'c>| {
            let (slice, index) = at.index.div_rem(slice_len);
            (Place { index, ..*at }, slice)
        };
        let (from, to): (Vec<_>, Vec<_>) =
            (held.places().iter().map(locate).collect(), to.iter().map(locate).collect());
        let tile = banks::arrange(self, [from[0].0, to[0].0], slice_len, blocks, room);
        self.tile_len.set(self.tile_len.get().max(lines * tile.pitch));

        let mut values: Vec<Option<Complex<'c>>> = vec![None; to.len()];
        for slice in 0..held.len.div_ceil(slice_len) {
            let (mut given, mut wanted) = (Vec::new(), Vec::new());
            for (&(at, its_slice), point) in from.iter().zip(&held.points) {
                given
                    .push((Place { is_busy: at.is_busy & its_slice.equals(slice), ..at }, point.1));
            }
            for (value, &(at, its_slice)) in values.iter_mut().zip(&to) {
                let is_here: Flag<'c> = its_slice.equals(slice);
                wanted.extend((!is_here.is_never()).then_some((at, is_here, value)));
            }
            let places: Vec<_> = wanted.iter().map(|it| it.0).collect();
            let read = self.pass_through(&tile, &given, &places);
            for ((_, is_here, value), read) in wanted.into_iter().zip(read) {
                *value = Some(value.map_or(read, |earlier| read.or(is_here, earlier)));
            }
        }
        values.into_iter().map(|value| value.expect("each place is in a slice")).collect()
    }

    fn pass_through(
        &self,
        tile: &Tile,
        given: &[(Place<'c>, Complex<'c>)],
        wanted: &[Place<'c>],
    ) -> Vec<Complex<'c>> {
        if !self.geometry.is_split {
            return self.round(tile, given, wanted, |value| value);
        }
        let re = self.round(tile, given, wanted, |value| value.re);
        let im = self.round(tile, given, wanted, |value| value.im);
        re.into_iter().zip(im).map(|(re, im)| Complex { re, im }).collect()
    }

    fn round<V: Value<'c>>(
        &self,
        tile: &Tile,
        given: &[(Place<'c>, Complex<'c>)],
        wanted: &[Place<'c>],
        part: fn(Complex<'c>) -> V,
    ) -> Vec<V> {
        let addresses: Vec<_> = given.iter().map(|point| tile.address(point.0)).collect();
        if self.code.has_barrier() {
            self.code.barrier();
        }
        for (&(at, value), address) in given.iter().zip(addresses) {
            self.code.write(TILE, address, part(value), at.is_busy);
        }
        self.code.barrier();
        wanted.iter().map(|&at| self.code.read(TILE, tile.address(at))).collect()
    }
}

impl<'c> Held<'c> {
    /// Without the points whose indices cannot be those of any of `places`.
    fn within_reach_of(&self, places: &[Place<'c>]) -> Held<'c> {
        let ranges = Vec::from_iter(places.iter().map(|at| at.index.range()));
        let is_within = |(at, _): &&(Place<'c>, _)| {
            let (low, high) = at.index.range();
            ranges.iter().any(|range| low <= range.1 && range.0 <= high)
        };
        Held { points: self.points.iter().filter(is_within).copied().collect(), len: self.len }
    }
}
