//! Matrices with the same entries in other places, or with some of them.

use quadriga_core::Scalar;

use super::{HostCsr, NONE, Pattern, Triangle, grouping, rows};
use crate::{Error, Result, Threads, memory};

pub(crate) fn transpose<T: Scalar>(
    a: &HostCsr<T>,
    conjugate: bool,
    threads: &Threads,
) -> Result<HostCsr<T>> {
    let rows = grouping::rows_of_entries(&a.offsets, threads)?;
    let mut result = grouping::by_key((a.cols, a.rows()), &a.columns, (&rows, &a.values), threads)?;
    if conjugate {
        threads.update(&mut result.values, |_, value| *value = value.conjugate());
    }
    Ok(result)
}

/// Where the transpose of a square matrix has entries.
pub(crate) fn transpose_pattern(pattern: Pattern, threads: &Threads) -> Result<HostCsr<()>> {
    let rows = grouping::rows_of_entries(pattern.offsets, threads)?;
    let shape = (pattern.rows(), pattern.rows());
    grouping::by_key(shape, pattern.columns, (&rows, &vec![(); rows.len()]), threads)
}

pub(crate) fn copy_pattern(pattern: Pattern, threads: &Threads) -> Result<(Vec<usize>, Vec<u32>)> {
    let Pattern { offsets, columns } = pattern;
    Ok((
        memory::tabulate(offsets.len(), threads, |row| offsets[row])?,
        memory::tabulate(columns.len(), threads, |entry| columns[entry])?,
    ))
}

pub(crate) fn permute<T: Scalar>(
    a: &HostCsr<T>,
    rows: &[u32],
    cols: &[u32],
    threads: &Threads,
) -> Result<HostCsr<T>> {
    invert(rows, a.rows(), "row")?;
    let new_cols = invert(cols, a.cols, "column")?;
    rows::build(a.shape(), a.entries(), threads, &|index, row| {
        let entries = a.entries_of(rows[index] as usize);
        entries.for_each(|(col, value)| row.sums.add(new_cols[col], value));
    })
}

/// Each index's place in `order`, which must name each of `len` rows or columns once.
pub(crate) fn invert(order: &[u32], len: usize, what: &str) -> Result<Vec<u32>> {
    let refuse = |fault| Err(Error::Invalid(format!("not an order of {len} {what}s: {fault}")));
    if order.len() != len {
        return refuse(format!("it has {} indices", order.len()));
    }
    let mut places = vec![NONE; len];
    for (place, &index) in order.iter().enumerate() {
        match places.get_mut(index as usize) {
            Some(free @ &mut NONE) => *free = place as u32,
            Some(first) => return refuse(format!("{index} stands at {first} and at {place}")),
            None => return refuse(format!("{index} stands at {place}, but they count from 0")),
        }
    }
    Ok(places)
}

pub(crate) fn triangle<T: Scalar>(
    a: &HostCsr<T>,
    triangle: Triangle,
    with_diagonal: bool,
    threads: &Threads,
) -> Result<HostCsr<T>> {
    rows::build(a.shape(), a.entries(), threads, &|index, row| {
        for (col, value) in a.entries_of(index) {
            let is_on_side = (col < index) == (triangle == Triangle::Lower);
            if if col == index { with_diagonal } else { is_on_side } {
                row.push(col as u32, value);
            }
        }
    })
}
