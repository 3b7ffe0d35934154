//! Compressed rows, shared out by their entries so that no row holds up the rest.
//!
//! If the rows reach all over an `x` that is larger than the cache, the columns are cut into *panels*.
//! A device takes these one at a time, and carries each sum on to the next, so no bit changes.
//!
//! The entries of the short rows come first, panel after panel, and then those of the long ones.
//! `indices` holds:
//!
//! | Section | Words |
//! |---|---|
//! | Bundles: consecutive rows with at most [`BUNDLE`] short entries in one panel | First row, rows, first entry, entries |
//! | Pieces of long rows, the longest first | First entry, entries, row, and the slot for its sum or [`WHOLE`] |
//! | Joins: rows of several pieces | First slot, slots, row, [`WHOLE`] |
//! | Splits, for each panel but the first | For each piece, its entries before that panel |
//! | Offsets, for each panel, and one more | For each row. A long one is empty, and has the bit [`LONG`] |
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
const MOST_PANELS: usize = 8;
/// The rows that are looked at to see how far they reach.
const SAMPLES: usize = 4099;

/// The sizes of the sections.
#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub struct Sections {
    pub(crate) panels: usize,
    /// The first bundle of each panel, and then their number.
    pub(crate) bundles_before: [u32; MOST_PANELS + 1],
    pub(crate) pieces: usize,
    pub(crate) joins: usize,
}

impl Sections {
    pub(crate) fn bundles(&self) -> usize {
        self.bundles_before[self.panels] as usize
    }
}

#[derive(Clone, Copy)]
pub struct Panels {
    pub count: usize,
    /// The last reaches to the end.
    width: usize,
}

impl Panels {
    /// For a cache that holds so many elements of `x`.
    pub fn choose(pattern: Pattern<'_>, cached: usize) -> Panels {
        let sample = (0..pattern.rows()).step_by((pattern.rows() / SAMPLES) | 1);
        let span = |row| {
            Some(pattern.row(row).next()? as usize..pattern.row(row).next_back()? as usize + 1)
        };
        let spans = Vec::from_iter(sample.filter_map(span));
        let cols = spans.iter().map(|span| span.end).max().unwrap_or(0);
        let is_scattered =
            2 * spans.iter().filter(|span| span.len() > cached).count() > spans.len();
        // Each panel costs a row as many bytes as two entries do.
        let affordable = (pattern.columns.len() / pattern.rows() / 2).clamp(1, MOST_PANELS);
        let is_worth_it = is_scattered && cols / 2 >= cached;
        let count = if is_worth_it { cols.div_ceil(cached).min(affordable) } else { 1 };
        Panels { count, width: cols.div_ceil(count) }
    }

    /// How many of some ascending columns, counted from `first_col`, lie before a panel.
    fn before(&self, panel: usize, columns: &[u32], first_col: u32) -> usize {
        match panel {
            0 => 0,
            _ if panel == self.count => columns.len(),
            _ => columns.partition_point(|col| ((col - first_col) as usize) < panel * self.width),
        }
    }

    /// Whether a row is long, and the entries that it lays out with a panel: a long one, all with the first.
    fn entries(&self, pattern: Pattern<'_>, row: usize, panel: usize) -> (bool, Range<usize>) {
        let all = pattern.entries(row);
        let edge = |panel| {
            all.start + self.before(panel, &pattern.columns[all.clone()], pattern.first_col)
        };
        match all.len() > LONGEST_SHORT_ROW {
            true => (true, if panel == 0 { all } else { 0..0 }),
            false => (false, edge(panel)..edge(panel + 1)),
        }
    }
}

/// The shares of one stretch of rows in one panel. Entries are counted from its first short and first
/// long one.
#[derive(Default)]
struct Stretch {
    rows: Range<usize>,
    panel: usize,
    bundles: Vec<[u32; 4]>,
    /// The first entry, the entries and the index of each.
    long_rows: Vec<[u32; 3]>,
    short_entries: u32,
    long_entries: u32,
}

impl Stretch {
    fn new(pattern: Pattern<'_>, rows: Range<usize>, panels: Panels, panel: usize) -> Stretch {
        let mut stretch = Stretch { rows: rows.clone(), panel, ..Stretch::default() };
        for row in rows {
            let (is_long, entries) = panels.entries(pattern, row, panel);
            let mut len = entries.len() as u32;
            if is_long && len > 0 {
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
fn share_out(stretches: &[Stretch], short_entries: u32) -> (Sections, [Vec<[u32; 4]>; 3]) {
    let [mut bundles, mut pieces, mut joins] = [const { Vec::new() }; 3];
    let (mut short, mut long, mut slot) = (0, short_entries, 0);
    let (mut panels, mut bundles_before) = (0, [0; MOST_PANELS + 1]);
    for stretch in stretches {
        let placed = |&[row, rows, first, entries]: &[u32; 4]| [row, rows, short + first, entries];
        bundles.extend(stretch.bundles.iter().map(placed));
        panels = stretch.panel + 1;
        bundles_before[panels] = bundles.len() as u32;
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
    (
        Sections { panels, bundles_before, pieces: pieces.len(), joins: joins.len() },
        [bundles, pieces, joins],
    )
}

pub fn fill<V: Copy + Send + Sync>(
    (pattern, panels): (Pattern<'_>, Panels),
    from: &[V],
    to: &mut [V],
    threads: &Threads,
) -> Result<(Outline, Vec<u32>)> {
    let (rows, down) = (panels.count * pattern.rows(), pattern.rows().div_ceil(STRETCH));
    let plan = |at| Stretch::new(pattern, pattern.stretch(at % down), panels, at / down);
    let stretches = threads.map(panels.count * down, plan);
    let short_entries = stretches.iter().map(|stretch| stretch.short_entries).sum();
    let (sections, lists) = share_out(&stretches, short_entries);

    let (listed, splits) =
        (lists.iter().map(Vec::len).sum::<usize>(), (panels.count - 1) * sections.pieces);
    let mut indices = memory::zeros(4 * listed + splits + rows + 1 + from.len())?;
    let mut rest = &mut indices[..];
    for list in &lists {
        take(&mut rest, 4 * list.len()).copy_from_slice(list.as_flattened());
    }
    let (splits, mut offsets) = (take(&mut rest, splits), take(&mut rest, rows + 1));
    offsets[rows] = short_entries;
    let mut columns: [_; 2] = rest.split_at_mut(short_entries as usize).into();
    let mut values: [_; 2] = to.split_at_mut(short_entries as usize).into();
    let (mut shares, mut offset) = (Vec::new(), 0);
    for stretch in &stretches {
        let lens = [stretch.short_entries, stretch.long_entries].map(|len| len as usize);
        let room = [0, 1].map(|k| (take(&mut columns[k], lens[k]), take(&mut values[k], lens[k])));
        shares.push((stretch, take(&mut offsets, stretch.rows.len()), offset, room));
        offset += stretch.short_entries;
    }
    threads.for_each_item(shares, |(stretch, offsets, mut offset, mut room)| {
        for (word, row) in offsets.iter_mut().zip(stretch.rows.clone()) {
            let (is_long, entries) = panels.entries(pattern, row, stretch.panel);
            let ((columns, values), len) = (&mut room[usize::from(is_long)], entries.len());
            take(values, len).copy_from_slice(&from[entries.clone()]);
            for (to, col) in take(columns, len).iter_mut().zip(&pattern.columns[entries]) {
                *to = col - pattern.first_col;
            }
            *word = if is_long { offset | LONG } else { offset };
            offset += if is_long { 0 } else { len as u32 };
        }
    });
    let pieces =
        (1..panels.count).flat_map(|panel| lists[1].iter().map(move |piece| (panel, piece)));
    for (split, (panel, &[first, len, ..])) in splits.iter_mut().zip(pieces) {
        *split = panels.before(panel, &rest[first as usize..][..len as usize], 0) as u32;
    }
    Ok((Outline::Balanced(sections), indices))
}
