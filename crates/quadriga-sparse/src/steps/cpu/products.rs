//! The product in both layouts.

use std::ops::Range;

use super::ending::Ending;
use super::number::Number;
use super::{Operands, blocks};
use crate::steps::layout::balanced::{LONG, WHOLE};
use crate::steps::layout::sliced::{DIAGONAL, Header, NEAR};
use crate::steps::layout::{LANES, Outline};
use crate::steps::{BLOCK, Factors};

pub fn run<T: Number>(
    len: usize,
    outline: Outline,
    factors: Factors,
    mut operands: Operands<'_, T>,
) {
    // Rows without entries have no `x`.
    let xs = operands.columns().chain(std::iter::repeat(&[][..]));
    let mut sides: Vec<_> = xs.zip(operands.columns_mut()).collect();
    let Some(mut ending) = Ending::new(factors, &mut operands) else { return };
    let (values, indices) = (operands.needed_input(), operands.indices());
    let balanced = match outline {
        Outline::Sliced => None,
        Outline::Balanced(sections) => {
            let (pieces, rest) = indices[4 * sections.bundles()..].split_at(4 * sections.pieces);
            let (joins, rest) = rest.split_at(4 * sections.joins);
            let rest = &rest[(sections.panels - 1) * sections.pieces..];
            let (offsets, columns) = rest.split_at(sections.panels * len + 1);
            let rows = Balanced { len, offsets, columns, values };
            let long_rows =
                |(x, _): &(&[T], _)| rows.long(pieces.as_chunks().0, joins.as_chunks().0, x);
            let sums = Vec::from_iter(sides.iter().map(long_rows));
            Some((rows, sums))
        }
    };
    let mut results = [T::zero(); BLOCK];
    for (_, rows) in blocks(len) {
        for (side, (x, y)) in sides.iter_mut().enumerate() {
            match &balanced {
                None => sliced(rows.clone(), (values, indices), x, &mut results),
                Some((all, long)) => all.block(rows.clone(), &long[side], x, &mut results),
            }
            ending.finish(rows.clone(), &mut results[..rows.len()], Some(y));
        }
    }
}

fn sliced<T: Number>(
    rows: Range<usize>,
    (values, indices): (&[T], &[u32]),
    x: &[T],
    results: &mut [T; BLOCK],
) {
    let headers: &[Header] =
        bytemuck::cast_slice(&indices[4 * (rows.start / LANES)..4 * rows.end.div_ceil(LANES)]);
    for (header, results) in headers.iter().zip(results.as_chunks_mut::<LANES>().0) {
        let layers =
            &values.as_chunks::<LANES>().0[header.first_layer as usize..][..header.layers()];
        let words = &indices[header.first_word as usize..][..header.words()];
        *results = match header.form() {
            DIAGONAL => along_diagonals(layers, words.as_chunks().0, x),
            NEAR => {
                let near = &x[header.lowest_col as usize..];
                let near = &near[..near.len().min(u16::MAX.into())];
                scattered(layers, bytemuck::cast_slice::<_, u16>(words).as_chunks().0, near)
            }
            _ => scattered(layers, words.as_chunks().0, x),
        };
    }
}

fn along_diagonals<T: Number>(
    layers: &[[T; LANES]],
    diagonals: &[[u32; 2]],
    x: &[T],
) -> [T; LANES] {
    let (mut sums, mut masked) = ([T::zero(); LANES], [T::zero(); LANES]);
    for (layer, &[first, mask]) in layers.iter().zip(diagonals) {
        let factors: &[T; LANES] = if mask == u32::MAX {
            x[first as usize..].first_chunk().expect("every lane has a column")
        } else {
            for (lane, factor) in (0..).zip(&mut masked) {
                let is_entry = mask >> lane & 1 == 1;
                *factor = if is_entry { x[first.wrapping_add(lane) as usize] } else { T::zero() };
            }
            &masked
        };
        for lane in 0..LANES {
            sums[lane] += layer[lane] * factors[lane];
        }
    }
    sums
}

/// The mark of a missing entry lies outside `x`.
fn scattered<T: Number, I: Copy + Into<u32>>(
    layers: &[[T; LANES]],
    columns: &[[I; LANES]],
    x: &[T],
) -> [T; LANES] {
    let (mut sums, zero) = ([T::zero(); LANES], T::zero());
    for (layer, columns) in layers.iter().zip(columns) {
        for lane in 0..LANES {
            sums[lane] += layer[lane] * *x.get(columns[lane].into() as usize).unwrap_or(&zero);
        }
    }
    sums
}

struct Balanced<'a, T> {
    len: usize,
    offsets: &'a [u32],
    columns: &'a [u32],
    values: &'a [T],
}

fn in_lanes<T: Number>(terms: impl Iterator<Item = T>) -> T {
    let mut sums = [T::zero(); LANES];
    terms.enumerate().for_each(|(at, term)| sums[at % LANES] += term);
    sums.into_iter().fold(T::zero(), |total, sum| total + sum)
}

impl<T: Number> Balanced<'_, T> {
    fn terms(&self, entries: Range<u32>, x: &[T]) -> impl Iterator<Item = T> {
        let entries = entries.start as usize..entries.end as usize;
        let pairs = self.values[entries.clone()].iter().zip(&self.columns[entries]);
        pairs.map(|(&value, &col)| value * x[col as usize])
    }

    /// The long rows in order, with their sums.
    fn long(&self, pieces: &[[u32; 4]], joins: &[[u32; 4]], x: &[T]) -> Vec<(usize, T)> {
        let (mut slots, mut rows) = (vec![T::zero(); pieces.len()], Vec::new());
        for &[first, count, row, slot] in pieces {
            let sum = in_lanes(self.terms(first..first + count, x));
            match slot {
                WHOLE => rows.push((row as usize, sum)),
                _ => slots[slot as usize] = sum,
            }
        }
        for [first, count, row, _] in joins.iter().map(|join| join.map(|word| word as usize)) {
            rows.push((row, in_lanes(slots[first..][..count].iter().copied())));
        }
        rows.sort_unstable_by_key(|&(row, _)| row);
        rows
    }

    fn block(&self, rows: Range<usize>, long: &[(usize, T)], x: &[T], results: &mut [T; BLOCK]) {
        results.fill(T::zero());
        for first in (rows.start..self.offsets.len() - 1).step_by(self.len) {
            for (result, ends) in
                results.iter_mut().zip(self.offsets[first..=first + rows.len()].windows(2))
            {
                let terms = self.terms(ends[0] & !LONG..ends[1] & !LONG, x);
                *result = terms.fold(*result, |sum, term| sum + term);
            }
        }
        let later = &long[long.partition_point(|&(row, _)| row < rows.start)..];
        for &(row, sum) in later.iter().take_while(|&&(row, _)| row < rows.end) {
            results[row - rows.start] = sum;
        }
    }
}
