//! Compressed rows, shared out by their entries so that no row holds up the rest.
//!
//! The entries of the short rows come first, and then those of the long ones. `indices` holds:
//!
//! | Section | Words |
//! |---|---|
//! | Bundles: consecutive rows with at most [`BUNDLE`] short entries | First row, rows, first entry, entries |
//! | Pieces of long rows, the longest first | First entry, entries, row, and the slot for its sum or [`WHOLE`] |
//! | Joins: rows of several pieces | First slot, slots, row, [`WHOLE`] |
//! | Offsets of the short rows, one more than the rows | A long row is empty, and has the bit [`LONG`] |
//! | Columns | One for each entry |

use std::cmp::Reverse;
use std::ops::Range;

use super::{LONGEST_SHORT_ROW, Outline, PIECE, Pattern, STRETCH, take};
use crate::{Result, Threads, memory};

pub const BUNDLE: usize = 1024;
/// Bounds the rows of one work-item where most are empty.
const BUNDLE_ROWS: u32 = 512;
pub const LONG: u32 = 1 << 31;
pub const WHOLE: u32 = u32::MAX;

/// The shares of one stretch of rows. Entries are counted from its first short and first long one.
#[derive(Default)]
struct Stretch {
    bundles: Vec<[u32; 4]>,
    /// The first entry, the entries and the index of each.
    long_rows: Vec<[u32; 3]>,
    short_entries: u32,
    long_entries: u32,
}

impl Stretch {
    fn new(pattern: Pattern<'_>, rows: Range<usize>) -> Stretch {
        let mut stretch = Stretch::default();
        for row in rows {
            let mut len = pattern.entries(row).len() as u32;
            if len > LONGEST_SHORT_ROW as u32 {
                stretch.long_rows.push([stretch.long_entries, len, row as u32]);
                stretch.long_entries += std::mem::take(&mut len);
            }
            match stretch.bundles.last_mut() {
                Some([_, rows, _, entries])
                    if *rows < BUNDLE_ROWS && *entries + len <= BUNDLE as u32 =>
                {
                    *rows += 1;
                    *entries += len;
                }
                _ => stretch.bundles.push([row as u32, 1, stretch.short_entries, len]),
            }
            stretch.short_entries += len;
        }
        stretch
    }
}

/// The first three sections.
fn share_out(stretches: &[Stretch], short_entries: u32) -> [Vec<[u32; 4]>; 3] {
    let [mut bundles, mut pieces, mut joins] = [const { Vec::new() }; 3];
    let (mut short, mut long, mut slot) = (0, short_entries, 0);
    for stretch in stretches {
        let placed = |&[row, rows, first, entries]: &[u32; 4]| [row, rows, short + first, entries];
        bundles.extend(stretch.bundles.iter().map(placed));
        for &[first, len, row] in &stretch.long_rows {
            if len <= PIECE as u32 {
                pieces.push([long + first, len, row, WHOLE]);
                continue;
            }
            joins.push([slot, len.div_ceil(PIECE as u32), row, WHOLE]);
            for done in (0..len).step_by(PIECE) {
                pieces.push([long + first + done, (len - done).min(PIECE as u32), row, slot]);
                slot += 1;
            }
        }
        short += stretch.short_entries;
        long += stretch.long_entries;
    }
    // The pieces that share a work-group then end together.
    pieces.sort_by_key(|piece| Reverse(piece[1]));
    [bundles, pieces, joins]
}

pub fn fill<V: Copy + Send + Sync>(
    pattern: Pattern<'_>,
    from: &[V],
    to: &mut [V],
    threads: &Threads,
) -> Result<(Outline, Vec<u32>)> {
    let rows = pattern.rows();
    let stretches =
        threads.map(rows.div_ceil(STRETCH), |at| Stretch::new(pattern, pattern.stretch(at)));
    let short_entries = stretches.iter().map(|stretch| stretch.short_entries).sum();
    let sections = share_out(&stretches, short_entries);
    let [bundles, pieces, joins] = sections.each_ref().map(Vec::len);

    let mut indices = memory::zeros(4 * (bundles + pieces + joins) + rows + 1 + from.len())?;
    let mut rest = &mut indices[..];
    for section in &sections {
        take(&mut rest, 4 * section.len()).copy_from_slice(section.as_flattened());
    }
    let mut offsets = take(&mut rest, rows + 1);
    offsets[rows] = short_entries;
    let mut columns: [_; 2] = rest.split_at_mut(short_entries as usize).into();
    let mut values: [_; 2] = to.split_at_mut(short_entries as usize).into();
    let (mut shares, mut offset) = (Vec::new(), 0);
    for (index, stretch) in stretches.iter().enumerate() {
        let lens = [stretch.short_entries, stretch.long_entries].map(|len| len as usize);
        let room = [0, 1].map(|k| (take(&mut columns[k], lens[k]), take(&mut values[k], lens[k])));
        let rows = pattern.stretch(index);
        shares.push((take(&mut offsets, rows.len()), rows, offset, room));
        offset += stretch.short_entries;
    }
    threads.for_each_item(shares, |(offsets, rows, mut offset, mut room)| {
        for (word, row) in offsets.iter_mut().zip(rows) {
            let entries = &from[pattern.entries(row)];
            let is_long = entries.len() > LONGEST_SHORT_ROW;
            let (columns, values) = &mut room[usize::from(is_long)];
            take(values, entries.len()).copy_from_slice(entries);
            take(columns, entries.len())
                .iter_mut()
                .zip(pattern.row(row))
                .for_each(|(to, col)| *to = col);
            *word = if is_long { offset | LONG } else { offset };
            offset += if is_long { 0 } else { entries.len() as u32 };
        }
    });
    Ok((Outline::Balanced { bundles, pieces, joins }, indices))
}
