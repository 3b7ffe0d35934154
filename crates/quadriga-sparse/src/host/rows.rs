//! Builds a matrix whose rows can be computed independently, without knowing their lengths.
//!
//! The rows go in waves. Threads compute pieces of a wave into buffers, and then copy those to
//! their places. So each row is computed once, and little is held beyond the result.

use std::mem::MaybeUninit;

use parking_lot::Mutex;
use quadriga_core::Scalar;

use super::HostCsr;
use super::accumulator::Accumulator;
use crate::{Result, Threads, memory};

/// The steps of work in a piece, at most and at least.
const LARGEST_PIECE: usize = 1 << 17;
const SMALLEST_PIECE: usize = 1 << 13;
const PIECES_PER_THREAD: usize = 4;

/// Takes one row's entries, either by [`push`](Self::push) or through `sums`.
pub(crate) struct Row<T> {
    pub sums: Accumulator<T>,
    /// For a row's own use, and empty between rows.
    pub spare: Accumulator<T>,
    pub list: Vec<(u32, T)>,
    /// The rows of the piece so far.
    ends: Vec<usize>,
    columns: Vec<u32>,
    values: Vec<T>,
}

impl<T: Scalar> Row<T> {
    fn new() -> Self {
        let (sums, spare) = (Accumulator::new(), Accumulator::new());
        Row { sums, spare, list: vec![], ends: vec![], columns: vec![], values: vec![] }
    }

    /// Columns must strictly ascend.
    #[inline(always)]
    pub fn push(&mut self, col: u32, value: T) {
        self.columns.push(col);
        self.values.push(value);
    }

    fn end(&mut self) {
        self.sums.sort();
        self.sums.drain(|col, sum| {
            self.columns.push(col);
            self.values.push(sum);
        });
        self.ends.push(self.columns.len());
    }
}

/// `work` is about how many entries `fill` will read or write for all rows together.
pub(crate) fn build<T: Scalar>(
    (rows, cols): (usize, usize),
    work: usize,
    threads: &Threads,
    fill: &(dyn Fn(usize, &mut Row<T>) + Sync),
) -> Result<HostCsr<T>> {
    let (work, width) = (work.saturating_add(rows), PIECES_PER_THREAD * threads.count());
    let pieces = work.div_ceil((work / width).clamp(SMALLEST_PIECE, LARGEST_PIECE));
    let piece = rows.div_ceil(pieces.max(1)).max(1);
    let buffers: Vec<_> = (0..width.min(pieces)).map(|_| Mutex::new(Row::new())).collect();
    let offsets = memory::zeros(rows + 1)?;
    let mut matrix = HostCsr { cols, offsets, columns: Vec::new(), values: Vec::new() };
    for first in (0..rows).step_by(piece * width) {
        let end = rows.min(first + piece * width);
        let wave = &buffers[..(end - first).div_ceil(piece)];
        threads.for_each(wave.len(), &|part| {
            let buffer = &mut *wave[part].lock();
            for row in (first + part * piece..end).take(piece) {
                fill(row, buffer);
                buffer.end();
            }
        });
        append(&mut matrix, first..end, wave, threads)?;
    }
    matrix.columns.shrink_to_fit();
    matrix.values.shrink_to_fit();
    Ok(matrix)
}

/// Moves the buffers' rows to the end of the matrix.
fn append<T: Scalar>(
    matrix: &mut HostCsr<T>,
    rows: std::ops::Range<usize>,
    wave: &[Mutex<Row<T>>],
    threads: &Threads,
) -> Result<()> {
    /// The matrix may grow by so many entries between two looks at the free memory.
    const STRETCH: usize = 1 << 23;
    let before = matrix.entries();
    let added: usize = wave.iter().map(|buffer| buffer.lock().columns.len()).sum();
    let total = before + added;
    let projected = total as f64 * matrix.rows() as f64 / rows.end as f64;
    if total / STRETCH > before / STRETCH {
        let entry = (size_of::<T>() + size_of::<u32>()) as f64;
        memory::require((added + STRETCH) as f64 * entry, "the next part of the sparse matrix")?;
    }
    let expected = if rows.end == matrix.rows() { total } else { (1.25 * projected) as usize };
    memory::grow(&mut matrix.columns, added, expected)?;
    memory::grow(&mut matrix.values, added, expected)?;

    let mut offsets = &mut matrix.offsets[rows.start + 1..];
    let mut columns = matrix.columns.spare_capacity_mut();
    let mut values = matrix.values.spare_capacity_mut();
    let mut start = before;
    let places = wave.iter().map(|buffer| {
        let (rows, entries) = {
            let buffer = buffer.lock();
            (buffer.ends.len(), buffer.columns.len())
        };
        start += entries;
        let parts =
            (front(&mut offsets, rows), front(&mut columns, entries), front(&mut values, entries));
        (buffer, start - entries, parts)
    });
    threads.for_each_item(places.collect(), |(buffer, start, (offsets, columns, values))| {
        let buffer = &mut *buffer.lock();
        offsets.iter_mut().zip(buffer.ends.drain(..)).for_each(|(to, end)| *to = start + end);
        empty_into(&mut buffer.columns, columns);
        empty_into(&mut buffer.values, values);
    });
    // SAFETY: the buffers' `added` entries were just written after the old ones.
    unsafe {
        matrix.columns.set_len(total);
        matrix.values.set_len(total);
    }
    Ok(())
}

/// Cuts off the first `len` elements.
pub(crate) fn front<'a, E>(rest: &mut &'a mut [E], len: usize) -> &'a mut [E] {
    rest.split_off_mut(..len).expect("the parts add up to the whole")
}

fn empty_into<E: Copy>(source: &mut Vec<E>, target: &mut [MaybeUninit<E>]) {
    target.write_copy_of_slice(source);
    source.clear();
}
