//! Turns entries in any order into compressed columns, on all cores.
//!
//! Entries that are already in order stay where they are. Others are dealt into buckets of
//! adjacent columns, each of which is then sorted inside a core's cache. Both steps keep the order
//! of duplicates, so their sums do not depend on the number of threads.

use std::ops::Range;

use quadriga_core::Scalar;

use super::{Index, Part, Pattern, Triplets};
use crate::error::Position;
use crate::threads::{self, front};
use crate::values::{first_not_finite, is_finite};
use crate::{Error, Symmetry, memory};

const BUCKET_ENTRIES: usize = 1 << 14;
/// A thread writes to every bucket at once, so more would overflow its cache.
const MOST_BUCKETS: usize = 1024;
const MOST_STRETCHES: usize = 64;

/// Refuses `count` entries unless there is room for them and for their assembly.
pub(crate) fn require_memory(
    count: u128,
    entry_bytes: usize,
    symmetry: Symmetry,
) -> Result<(), Error> {
    let copies = if symmetry == Symmetry::General { 2 } else { 3 };
    memory::require(count, copies * entry_bytes, format!("a sparse matrix of {count} entries"))
}

/// Mirrors entries as `symmetry` says, sums duplicates in the order given, and checks that every
/// value is finite.
pub(crate) fn assemble<I: Index, T: Scalar>(
    mut entries: Triplets<I, T>,
    cols: usize,
    symmetry: Symmetry,
) -> Result<(Pattern, Vec<T>), Error> {
    if symmetry != Symmetry::General || !is_assembled(&entries) {
        let sizes;
        (entries, sizes) = deal(entries, cols, symmetry)?;
        let mut rest = entries.as_part();
        let kept = threads::map(sizes.iter().map(|&size| rest.front(size)), sort_and_sum);
        close_gaps(&mut entries, &sizes, &kept.into_iter().collect::<Result<Vec<_>, _>>()?);
    }
    let (occupied, starts) = find_columns(&entries.cols)?;
    Ok((Pattern { occupied, starts, rows: I::wrap(entries.rows) }, entries.values))
}

/// The ranges of `0..count` that threads take.
fn stretches(count: usize) -> Vec<Range<usize>> {
    let size = count.div_ceil(MOST_STRETCHES).max(4 * BUCKET_ENTRIES);
    (0..count).step_by(size).map(|start| start..count.min(start + size)).collect()
}

fn is_assembled<I: Index, T: Scalar>(Triplets { rows, cols, values }: &Triplets<I, T>) -> bool {
    let check = |stretch: Range<usize>| {
        let follows = |at: usize| (cols[at - 1], rows[at - 1]) < (cols[at], rows[at]);
        (stretch.start.max(1)..stretch.end).all(follows)
            && first_not_finite(&values[stretch]).is_none()
    };
    !threads::map(stretches(values.len()), check).contains(&false)
}

/// The entries and their mirror images, bucket after bucket, and the size of each bucket.
fn deal<I: Index, T: Scalar>(
    entries: Triplets<I, T>,
    width: usize,
    symmetry: Symmetry,
) -> Result<(Triplets<I, T>, Vec<usize>), Error> {
    let Triplets { rows, cols, values } = &entries;
    let shift = shift_into(width, (values.len() / BUCKET_ENTRIES).min(MOST_BUCKETS));
    let (buckets, bucket) = ((width >> shift) + 1, |col: I| col.get() >> shift);
    let is_mirrored = |at: usize| symmetry != Symmetry::General && rows[at] != cols[at];

    let stretches = stretches(values.len());
    let counts = threads::map(stretches.clone(), |stretch| {
        let mut counts = vec![0; buckets];
        for at in stretch {
            counts[bucket(cols[at])] += 1;
            if is_mirrored(at) {
                counts[bucket(rows[at])] += 1;
            }
        }
        counts
    });
    let sizes: Vec<usize> =
        (0..buckets).map(|bucket| counts.iter().map(|counts| counts[bucket]).sum()).collect();

    let mut dealt = Triplets::zeros(sizes.iter().sum())?;
    let mut rest = dealt.as_part();
    let mut shares: Vec<Vec<Part<I, T>>> = counts.iter().map(|_| Vec::new()).collect();
    for bucket in 0..buckets {
        for (share, counts) in shares.iter_mut().zip(&counts) {
            share.push(rest.front(counts[bucket]));
        }
    }
    threads::map(stretches.into_iter().zip(shares), |(stretch, mut share)| {
        for at in stretch {
            let (row, col, value) = (rows[at], cols[at], values[at]);
            share[bucket(col)].push(row, col, value);
            if is_mirrored(at) {
                share[bucket(row)].push(col, row, symmetry.mirror(value));
            }
        }
    });
    Ok((dealt, sizes))
}

/// The least shift that brings `span` down to `most` or below.
fn shift_into(span: usize, most: usize) -> u32 {
    (0..usize::BITS).find(|&shift| span >> shift <= most).unwrap_or(usize::BITS - 1)
}

/// Leaves a bucket's sums in order at its start, and gives their number.
fn sort_and_sum<I: Index, T: Scalar>(mut bucket: Part<I, T>) -> Result<usize, Error> {
    let order = sorted(bucket.rows, bucket.cols)?;
    let mut values = memory::with_capacity(order.len())?;
    values.extend_from_slice(bucket.values);
    for duplicates in order.chunk_by(|a, b| (a.0, a.1) == (b.0, b.1)) {
        let (col, row, first) = duplicates[0];
        let sum = duplicates[1..].iter().fold(values[first], |sum, entry| sum + values[entry.2]);
        if !is_finite(sum) {
            let terms: Vec<T> = duplicates.iter().map(|entry| values[entry.2]).collect();
            return Err(not_finite(&terms, Position(row.get(), col.get())));
        }
        bucket.push(row, col, sum);
    }
    Ok(bucket.filled)
}

/// Each entry's column, row and place, ascending. A counting sort does the most, by single columns
/// unless there are more of them than entries.
fn sorted<I: Index>(rows: &[I], cols: &[I]) -> Result<Vec<(I, I, usize)>, Error> {
    let (Some(left), Some(right)) = (cols.iter().min(), cols.iter().max()) else {
        return Ok(Vec::new());
    };
    let shift = shift_into(right.get() - left.get(), cols.len());
    let group = |col: &I| (col.get() - left.get()) >> shift;
    let mut cursors: Vec<usize> = memory::zeros(group(right) + 1)?;
    cols.iter().for_each(|col| cursors[group(col)] += 1);
    let mut total = 0;
    for cursor in &mut cursors {
        (*cursor, total) = (total, total + *cursor);
    }

    let mut order: Vec<(I, I, usize)> = memory::zeros(total)?;
    for (place, (row, col)) in rows.iter().zip(cols).enumerate() {
        let cursor = &mut cursors[group(col)];
        order[*cursor] = (*col, *row, place);
        *cursor += 1;
    }
    let mut start = 0;
    for end in cursors {
        order[start..end].sort_unstable();
        start = end;
    }
    Ok(order)
}

fn not_finite<T: Scalar>(terms: &[T], at: Position) -> Error {
    Error::not_finite(match first_not_finite(terms).map(|term| terms[term].to_c64()) {
        Some(term) => {
            let fault = if term.is_nan() { "NaN" } else { "infinite" };
            format!("the value at {at} is {fault}; every value must be finite")
        }
        None => format!(
            "the sum of the {} entries for {at} overflows {}; scale the matrix down",
            terms.len(),
            T::Real::NAME
        ),
    })
}

fn close_gaps<I: Index, T: Scalar>(entries: &mut Triplets<I, T>, sizes: &[usize], kept: &[usize]) {
    fn close<X: Copy>(items: &mut Vec<X>, sizes: &[usize], kept: &[usize]) {
        let (mut from, mut to) = (0, 0);
        for (size, kept) in sizes.iter().zip(kept) {
            items.copy_within(from..from + kept, to);
            (from, to) = (from + size, to + kept);
        }
        items.truncate(to);
        items.shrink_to_fit();
    }
    if sizes != kept {
        close(&mut entries.rows, sizes, kept);
        close(&mut entries.cols, sizes, kept);
        close(&mut entries.values, sizes, kept);
    }
}

/// The distinct columns of sorted entries; and where each starts, then where the last ends.
fn find_columns<I: Index>(cols: &[I]) -> Result<(Vec<usize>, Vec<usize>), Error> {
    let firsts = |stretch: Range<usize>| stretch.filter(|&at| at == 0 || cols[at - 1] != cols[at]);
    let stretches = stretches(cols.len());
    let counts = threads::map(stretches.clone(), |stretch| firsts(stretch).count());
    let total = counts.iter().sum();
    let (mut occupied, mut starts) = (memory::zeros(total)?, memory::zeros(total + 1)?);
    let mut rest = (&mut occupied[..], &mut starts[..]);
    let shares = counts.iter().map(|&count| (front(&mut rest.0, count), front(&mut rest.1, count)));
    threads::map(stretches.into_iter().zip(shares), |(stretch, (occupied, starts))| {
        for (slot, at) in firsts(stretch).enumerate() {
            (occupied[slot], starts[slot]) = (cols[at].get(), at);
        }
    });
    starts[total] = cols.len();
    Ok((occupied, starts))
}
