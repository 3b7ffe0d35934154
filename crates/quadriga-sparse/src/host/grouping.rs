//! A stable counting sort on all threads.
//!
//! Each thread owns a range of keys, and reads only the pieces of the input that can hold them. So
//! nothing is shared, and input that is nearly in order, like a banded matrix, is read about once.

use std::ops::Range;

use bytemuck::Zeroable;

use super::rows::front;
use super::{HostCsr, NONE};
use crate::threads::PIECE;
use crate::{Result, Threads, memory};

/// Gives row `r` the columns and values whose key is `r`, in the order given. So a row's columns
/// ascend only if they did before. A key is below the number of rows, or [`NONE`] to be left out.
pub(crate) fn by_key<V: Copy + Zeroable + Send + Sync>(
    (rows, cols): (usize, usize),
    keys: &[u32],
    (columns, values): (&[u32], &[V]),
    threads: &Threads,
) -> Result<HostCsr<V>> {
    let keys = Keys::survey(keys, rows, threads);
    let mut offsets = keys.starts(rows, threads)?;
    let entries = offsets.pop().expect("the total comes last");
    let (mut new_columns, mut new_values) = (memory::zeros(entries)?, memory::zeros(entries)?);

    // Each start moves on to its row's end, which is the next row's offset.
    let (mut rest_of_columns, mut rest_of_values) = (&mut new_columns[..], &mut new_values[..]);
    let ends = offsets[1..].iter().step_by(keys.share).skip(1).copied().chain([entries]);
    let ends: Vec<usize> = ends.collect();
    let shares = offsets[1..].chunks_mut(keys.share).zip(ends).enumerate();
    let shares = shares.map(|(share, (cursors, end))| {
        let len = end - cursors[0];
        (share, cursors, front(&mut rest_of_columns, len), front(&mut rest_of_values, len))
    });
    threads.for_each_item(shares.collect(), |(share, cursors, new_columns, new_values)| {
        let first = cursors[0];
        keys.visit(share, cursors, |at, cursor| {
            new_columns[*cursor - first] = columns[at];
            new_values[*cursor - first] = values[at];
            *cursor += 1;
        });
    });
    Ok(HostCsr { cols, offsets, columns: new_columns, values: new_values })
}

/// For each of so many groups, the ascending indices of its keys.
pub(crate) fn members(groups: usize, keys: &[u32], threads: &Threads) -> Result<HostCsr<()>> {
    let indices = memory::tabulate(keys.len(), threads, |index| index as u32)?;
    by_key((groups, keys.len()), keys, (&indices, &vec![(); keys.len()]), threads)
}

/// The row of each entry.
pub(crate) fn rows_of_entries(offsets: &[usize], threads: &Threads) -> Result<Vec<u32>> {
    let mut rows = memory::zeros(offsets[offsets.len() - 1])?;
    threads.for_each_chunk(&mut rows, PIECE, &|first, chunk| {
        let mut row = offsets.partition_point(|&offset| offset <= first) - 1;
        for (place, at) in chunk.iter_mut().zip(first..) {
            while offsets[row + 1] <= at {
                row += 1;
            }
            *place = row as u32;
        }
    });
    Ok(rows)
}

struct Keys<'a> {
    keys: &'a [u32],
    /// The range that each piece's keys lie in.
    spans: Vec<Range<usize>>,
    /// How many keys a thread owns.
    share: usize,
}

impl<'a> Keys<'a> {
    fn survey(keys: &'a [u32], groups: usize, threads: &Threads) -> Self {
        let spans = threads.map_pieces(keys.len(), &|piece| {
            let widen =
                |(low, end): (u32, u32), &key: &u32| (low.min(key), end.max(key.wrapping_add(1)));
            let (low, end) = keys[piece].iter().fold((NONE, 0), widen);
            low as usize..end as usize
        });
        let shares = threads.count().min(spans.len()).max(1);
        Keys { keys, spans, share: groups.div_ceil(shares).max(1) }
    }

    /// A zero, where each group starts, and the total.
    fn starts(&self, groups: usize, threads: &Threads) -> Result<Vec<usize>> {
        let mut starts = memory::zeros::<usize>(groups + 2)?;
        threads.for_each_chunk(&mut starts[1..=groups], self.share, &|first, counts| {
            self.visit(first / self.share, counts, |_, count| *count += 1);
        });
        let mut total = 0;
        for start in &mut starts {
            (*start, total) = (total, total + *start);
        }
        Ok(starts)
    }

    /// Calls `work` with the index of each key in a share, and that key's counter.
    #[inline]
    fn visit(&self, share: usize, counters: &mut [usize], mut work: impl FnMut(usize, &mut usize)) {
        let low = share * self.share;
        for (piece, (keys, span)) in self.keys.chunks(PIECE).zip(&self.spans).enumerate() {
            if span.start < low + counters.len() && low < span.end {
                for (&key, at) in keys.iter().zip(piece * PIECE..) {
                    if let Some(counter) = counters.get_mut((key as usize).wrapping_sub(low)) {
                        work(at, counter);
                    }
                }
            }
        }
    }
}
