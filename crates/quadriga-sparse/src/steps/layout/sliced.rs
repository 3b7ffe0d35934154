//! Sliced ELL. Each [`LANES`] rows are a slice, whose values lie in *layers* of one for each row.
//!
//! `indices` starts with a [`Header`] for each slice. The product is bound by bytes, so each slice
//! then names its columns in the shortest of three ways:
//!
//! | Form | For each layer | Bytes for each entry |
//! |---|---|---|
//! | [`DIAGONAL`] | The column of lane 0, which rises by one with each lane, and a mask of the lanes that have an entry | 1/4 |
//! | [`NEAR`] | A `u16` for each lane, counted from the slice's lowest column; all ones for no entry | 2 |
//! | [`FAR`] | A `u32` for each lane; all ones for no entry | 4 |

use std::ops::Range;

use bytemuck::{Pod, Zeroable};

use super::{LANES, LONGEST_SHORT_ROW, Pattern, STRETCH, take};
use crate::{Result, Threads, memory};

pub const DIAGONAL: u16 = 0;
pub const NEAR: u16 = 1;
pub const FAR: u16 = 2;

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub struct Header {
    pub first_layer: u32,
    /// Where its columns start in `indices`. It is even.
    pub first_word: u32,
    /// Its layers in the lower half, and its form in the upper.
    shape: u32,
    pub lowest_col: u32,
}

impl Header {
    pub fn layers(&self) -> usize {
        (self.shape & 0xffff) as usize
    }

    pub fn form(&self) -> u16 {
        (self.shape >> 16) as u16
    }

    pub fn words(&self) -> usize {
        self.layers() * [2, LANES / 2, LANES][usize::from(self.form())]
    }
}

/// The slices of one stretch of rows, counted from its start.
#[derive(Default)]
struct Stretch {
    headers: Vec<Header>,
    /// Those of its diagonal slices, one after another.
    diagonals: Vec<i64>,
    layers: usize,
    words: usize,
}

pub struct Plan(Vec<Stretch>);

fn slices(rows: Range<usize>) -> impl Iterator<Item = Range<usize>> {
    rows.clone().step_by(LANES).map(move |first| first..rows.end.min(first + LANES))
}

/// Finds the ascending values of column − lane in a slice, unless there are more than `most`.
fn find_diagonals(
    pattern: Pattern<'_>,
    rows: Range<usize>,
    most: usize,
    found: &mut Vec<i64>,
) -> bool {
    found.clear();
    for (lane, row) in rows.enumerate() {
        let mut at = 0;
        for diagonal in pattern.row(row).map(|col| i64::from(col) - lane as i64) {
            while found.get(at).is_some_and(|&known| known < diagonal) {
                at += 1;
            }
            if found.get(at) != Some(&diagonal) {
                if found.len() == most {
                    return false;
                }
                found.insert(at, diagonal);
            }
            at += 1;
        }
    }
    true
}

impl Stretch {
    /// `None` if a row is long.
    fn new(pattern: Pattern<'_>, rows: Range<usize>, value_bytes: usize) -> Option<Stretch> {
        let (mut stretch, mut diagonals) = (Stretch::default(), Vec::new());
        for rows in slices(rows) {
            let mut layers = rows.clone().map(|row| pattern.entries(row).len()).max()?;
            if layers > LONGEST_SHORT_ROW {
                return None;
            }
            let (mut form, mut lowest_col) = (DIAGONAL, 0);
            let as_many_bytes = layers * (value_bytes + 2) / value_bytes;
            if find_diagonals(pattern, rows.clone(), as_many_bytes, &mut diagonals) {
                layers = diagonals.len();
                stretch.diagonals.extend(&diagonals);
            } else {
                lowest_col = rows.clone().filter_map(|row| pattern.row(row).next()).min()?;
                let highest = rows.filter_map(|row| pattern.row(row).next_back()).max()?;
                form = if highest - lowest_col < u16::MAX.into() { NEAR } else { FAR };
            }
            let header = Header {
                first_layer: stretch.layers as u32,
                first_word: stretch.words as u32,
                shape: layers as u32 | u32::from(form) << 16,
                lowest_col,
            };
            stretch.layers += layers;
            stretch.words += header.words();
            stretch.headers.push(header);
        }
        Some(stretch)
    }

    fn fill<V: Copy>(
        &self,
        (pattern, from): (Pattern<'_>, &[V]),
        rows: Range<usize>,
        (mut values, mut words): (&mut [V], &mut [u32]),
    ) {
        let mut diagonals = &self.diagonals[..];
        for (header, rows) in self.headers.iter().zip(slices(rows)) {
            let values = take(&mut values, header.layers() * LANES);
            let words = take(&mut words, header.words());
            let rows =
                rows.map(|row| pattern.row(row).zip(&from[pattern.entries(row)])).enumerate();
            if header.form() == DIAGONAL {
                let own = diagonals.split_off(..header.layers()).expect("the plan kept them");
                let words = words.as_chunks_mut::<2>().0;
                words.iter_mut().zip(own).for_each(|(pair, &diagonal)| pair[0] = diagonal as u32);
                for (lane, entries) in rows {
                    let mut layer = 0;
                    for (col, value) in entries {
                        while own[layer] != i64::from(col) - lane as i64 {
                            layer += 1;
                        }
                        words[layer][1] |= 1 << lane;
                        values[layer * LANES + lane] = *value;
                    }
                }
                continue;
            }
            words.fill(u32::MAX);
            for (lane, entries) in rows {
                for (at, (col, value)) in (lane..).step_by(LANES).zip(entries) {
                    values[at] = *value;
                    if header.form() == FAR {
                        words[at] = col;
                    } else {
                        bytemuck::cast_slice_mut(words)[at] = (col - header.lowest_col) as u16;
                    }
                }
            }
        }
    }
}

impl Plan {
    /// `None` if a row is long, or padding would add more than two fifths.
    pub fn new(pattern: Pattern<'_>, value_bytes: usize, threads: &Threads) -> Option<Plan> {
        let plan = |index| Stretch::new(pattern, pattern.stretch(index), value_bytes);
        let stretches = threads.map(pattern.rows().div_ceil(STRETCH), plan);
        let plan = Plan(stretches.into_iter().collect::<Option<_>>()?);
        (plan.values() <= pattern.columns.len() / 5 * 7 + 16 * LANES).then_some(plan)
    }

    pub fn values(&self) -> usize {
        self.0.iter().map(|stretch| stretch.layers * LANES).sum()
    }

    /// Spreads the entries over `to`, which is zero, and gives the indices.
    pub fn fill<V: Copy + Send + Sync>(
        &self,
        pattern: Pattern<'_>,
        from: &[V],
        mut to: &mut [V],
        threads: &Threads,
    ) -> Result<Vec<u32>> {
        let header_words = 4 * pattern.rows().div_ceil(LANES);
        let mut indices =
            memory::zeros(header_words + self.0.iter().map(|s| s.words).sum::<usize>())?;
        let (headers, mut words) = indices.split_at_mut(header_words);
        let mut headers: &mut [Header] = bytemuck::cast_slice_mut(headers);
        let (mut shares, mut start) = (Vec::new(), (0, header_words as u32));
        for (index, stretch) in self.0.iter().enumerate() {
            let room = (take(&mut to, stretch.layers * LANES), take(&mut words, stretch.words));
            shares.push((index, start, take(&mut headers, stretch.headers.len()), room));
            start = (start.0 + stretch.layers as u32, start.1 + stretch.words as u32);
        }
        threads.for_each_item(shares, |(index, (layer, word), headers, room)| {
            let stretch = &self.0[index];
            for (placed, header) in headers.iter_mut().zip(&stretch.headers) {
                let (first_layer, first_word) =
                    (layer + header.first_layer, word + header.first_word);
                *placed = Header { first_layer, first_word, ..*header };
            }
            stretch.fill((pattern, from), pattern.stretch(index), room);
        });
        Ok(indices)
    }
}
