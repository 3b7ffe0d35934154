//! Sums, multiples and products.

use quadriga_core::Scalar;

use super::{HostCsr, Pattern, reorder, rows};
use crate::number::Number;
use crate::threads::PIECE;
use crate::{Error, Result, Threads, memory};

pub(crate) fn multiply<T: Scalar>(
    a: &HostCsr<T>,
    b: &HostCsr<T>,
    threads: &Threads,
) -> Result<HostCsr<T>> {
    if a.cols != b.rows() {
        return Err(mismatch("multiply", a.shape(), b.shape()));
    }
    let (terms, fewest_entries) = size_of_product(a.pattern(), b.pattern(), threads);
    let entry = (size_of::<T>() + size_of::<u32>()) as f64;
    memory::require(fewest_entries as f64 * entry, "the product of the sparse matrices")?;
    rows::build((a.rows(), b.cols), terms, threads, &|index, row| {
        for (inner, factor) in a.entries_of(index) {
            row.sums.add_row(factor, b.row(inner));
        }
    })
}

/// How many terms a product sums, and a lower bound on its entries.
pub(crate) fn size_of_product(a: Pattern, b: Pattern, threads: &Threads) -> (usize, usize) {
    let add =
        |x: (usize, usize), y: (usize, usize)| (x.0.saturating_add(y.0), x.1.saturating_add(y.1));
    let of_row = |row| {
        let lengths = a.row(row).iter().map(|&inner| b.row(inner as usize).len());
        lengths.fold((0, 0), |(terms, longest), len| (terms + len, len.max(longest)))
    };
    let pieces = threads.map_pieces(a.rows(), &|rows| rows.map(of_row).fold((0, 0), add));
    pieces.into_iter().fold((0, 0), add)
}

/// R A P, a row at a time, so that neither R A nor A P is ever stored.
pub(crate) fn triple_product<T: Scalar>(
    [r, a, p]: [&HostCsr<T>; 3],
    threads: &Threads,
) -> Result<HostCsr<T>> {
    let work = r.entries().saturating_mul(a.entries().div_ceil(a.rows().max(1)));
    rows::build((r.rows(), p.cols), work, threads, &|index, row| {
        for (inner, factor) in r.entries_of(index) {
            row.spare.add_row(factor, a.row(inner));
        }
        row.spare.drain(|inner, factor| row.sums.add_row(factor, p.row(inner as usize)));
    })
}

pub(crate) fn combine<T: Scalar>(
    terms: [(T, &HostCsr<T>); 2],
    threads: &Threads,
) -> Result<HostCsr<T>> {
    let [(_, a), (_, b)] = terms;
    if a.shape() != b.shape() {
        return Err(mismatch("add", a.shape(), b.shape()));
    }
    rows::build(a.shape(), a.entries() + b.entries(), threads, &|index, row| {
        terms.iter().for_each(|(factor, matrix)| row.sums.add_row(*factor, matrix.row(index)));
    })
}

fn mismatch(verb: &str, a: (usize, usize), b: (usize, usize)) -> Error {
    let (a, b) = (format!("{} x {}", a.0, a.1), format!("{} x {}", b.0, b.1));
    Error::Invalid(format!("cannot {verb} sparse matrices of {a} and {b}"))
}

pub(crate) fn scale<T: Scalar>(
    a: &HostCsr<T>,
    factor: T,
    [rows, cols]: [Option<&[f64]>; 2],
    threads: &Threads,
) -> Result<HostCsr<T>> {
    for (scales, len, what) in [(rows, a.rows(), "rows"), (cols, a.cols, "columns")] {
        if let Some(count) = scales.map(<[f64]>::len).filter(|&count| count != len) {
            return Err(Error::Invalid(format!("{count} factors cannot scale {len} {what}")));
        }
    }
    let of = |scales: Option<&[f64]>, index: usize| scales.map_or(1.0, |scales| scales[index]);
    let mut values = memory::zeros(a.entries())?;
    threads.for_each_chunk(&mut values, PIECE, &|first, chunk| {
        let mut row = a.offsets.partition_point(|&offset| offset <= first) - 1;
        for (value, at) in chunk.iter_mut().zip(first..) {
            row += a.offsets[row + 1..].iter().take_while(|&&end| end <= at).count();
            let scaled = a.values[at].to_c64() * of(rows, row) * of(cols, a.columns[at] as usize);
            *value = factor * scaled.convert();
        }
    });
    let (offsets, columns) = reorder::copy_pattern(a.pattern(), threads)?;
    Ok(HostCsr { cols: a.cols, offsets, columns, values })
}

pub(crate) fn apply<T: Scalar>(a: &HostCsr<T>, x: &[T], y: &mut [T], threads: &Threads) {
    assert_eq!((y.len(), x.len()), a.shape(), "the vectors must fit the matrix");
    threads.update(y, |row, y| *y = row_times(a, row, x));
}

#[inline]
pub(crate) fn row_times<T: Scalar>(a: &HostCsr<T>, row: usize, x: &[T]) -> T {
    a.entries_of(row).fold(T::zero(), |sum, (col, value)| sum + value * x[col])
}
