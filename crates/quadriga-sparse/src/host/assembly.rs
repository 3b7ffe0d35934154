//! Checks what users give, and brings it into the canonical form.

use std::fmt::Display;

use parking_lot::Mutex;
use quadriga_core::Scalar;

use super::{HostCsr, MAX_DIMENSION, NONE, Pattern, grouping, rows};
use crate::{Error, Result, Threads};

pub(crate) type RowSource<'a, T> = dyn Fn(usize, &mut Vec<(u32, T)>) + Sync + 'a;

/// Indices of any integer type in 32 bits. `what` names one of them, such as "column".
pub fn narrow_indices<I>(what: &str, indices: &[I]) -> Result<Vec<u32>>
where
    I: TryInto<u32> + Copy + Display,
{
    let mut narrow = Vec::with_capacity(indices.len());
    for (entry, &index) in indices.iter().enumerate() {
        narrow.push(index.try_into().ok().filter(|&index| index != NONE).ok_or_else(|| {
            let last = MAX_DIMENSION - 1;
            Error::Invalid(format!(
                "entry {entry} is in {what} {index}, but a sparse matrix's indices lie in 0..={last}"
            ))
        })?);
    }
    Ok(narrow)
}

/// Offsets of any integer type.
pub fn widen_offsets<I: TryInto<usize> + Copy + Display>(offsets: &[I]) -> Result<Vec<usize>> {
    let widen = |(row, &offset): (usize, &I)| {
        let refusal = |_| Error::Invalid(format!("offset {row} is {offset}, which is no position"));
        offset.try_into().map_err(refusal)
    };
    offsets.iter().enumerate().map(widen).collect()
}

pub(crate) fn require_shape((rows, cols): (usize, usize)) -> Result<()> {
    if rows.max(cols) > MAX_DIMENSION {
        return Err(Error::TooLarge(format!(
            "a sparse matrix of {rows} x {cols} is beyond the limit of {MAX_DIMENSION} rows or \
             columns"
        )));
    }
    Ok(())
}

pub(crate) fn from_csr<T: Scalar>(
    shape: (usize, usize),
    offsets: Vec<usize>,
    columns: Vec<u32>,
    values: Vec<T>,
    threads: &Threads,
) -> Result<HostCsr<T>> {
    require_shape(shape)?;
    let pattern = Pattern { offsets: &offsets, columns: &columns };
    if let Some(fault) = fault_in_csr(shape, pattern, values.len(), threads) {
        return Err(Error::Invalid(format!("not a {} x {} CSR matrix: {fault}", shape.0, shape.1)));
    }
    canonical(HostCsr { cols: shape.1, offsets, columns, values }, threads)
}

fn fault_in_csr(
    (rows, cols): (usize, usize),
    Pattern { offsets, columns }: Pattern,
    values: usize,
    threads: &Threads,
) -> Option<String> {
    if offsets.len() != rows + 1 {
        return Some(format!("it has {} offsets, and needs {}", offsets.len(), rows + 1));
    }
    if offsets[0] != 0 {
        return Some(format!("its first offset is {}, but offsets count from 0", offsets[0]));
    }
    if let Some(row) = threads.find(rows, |row| (offsets[row] > offsets[row + 1]).then_some(row)) {
        return Some(format!("row {row} runs from {} back to {}", offsets[row], offsets[row + 1]));
    }
    if [columns.len(), values] != [offsets[rows]; 2] {
        let (end, indices) = (offsets[rows], columns.len());
        return Some(format!(
            "its last offset is {end}, but it has {indices} column indices and {values} values"
        ));
    }
    let entry = first_outside(columns, cols, threads)?;
    let row = offsets.partition_point(|&offset| offset <= entry) - 1;
    Some(format!("entry {entry}, in row {row}, is in column {}, counting from 0", columns[entry]))
}

pub(crate) fn from_triplets<T: Scalar>(
    shape: (usize, usize),
    rows: &[u32],
    cols: &[u32],
    values: &[T],
    threads: &Threads,
) -> Result<HostCsr<T>> {
    require_shape(shape)?;
    if rows.len() != values.len() || cols.len() != values.len() {
        let (rows, cols, values) = (rows.len(), cols.len(), values.len());
        return Err(Error::Invalid(format!(
            "{rows} rows, {cols} columns and {values} values do not make triplets"
        )));
    }
    let strays = [first_outside(rows, shape.0, threads), first_outside(cols, shape.1, threads)];
    if let Some(entry) = strays.into_iter().flatten().min() {
        return Err(outside(&format!("triplet {entry}"), rows[entry] as usize, cols[entry], shape));
    }
    canonical(grouping::by_key(shape, rows, (cols, values), threads)?, threads)
}

pub(crate) fn from_rows<T: Scalar>(
    shape: (usize, usize),
    source: &RowSource<T>,
    threads: &Threads,
) -> Result<HostCsr<T>> {
    require_shape(shape)?;
    let first_stray = Mutex::new(None);
    let matrix = rows::build(shape, shape.0.saturating_mul(16), threads, &|index, row| {
        let mut list = std::mem::take(&mut row.list);
        source(index, &mut list);
        if let Some(&(col, _)) = list.iter().find(|entry| entry.0 as usize >= shape.1) {
            let first = &mut *first_stray.lock();
            *first = Some(first.map_or((index, col), |first| (index, col).min(first)));
        } else if list.is_sorted_by(|a, b| a.0 < b.0) {
            list.iter().for_each(|&(col, value)| row.push(col, value));
        } else {
            list.iter().for_each(|&(col, value)| row.sums.add(col, value));
        }
        list.clear();
        row.list = list;
    });
    first_stray.into_inner().map_or(matrix, |(row, col)| Err(outside("an entry", row, col, shape)))
}

fn outside(what: &str, row: usize, col: u32, (rows, cols): (usize, usize)) -> Error {
    Error::Invalid(format!(
        "{what} is at ({row}, {col}), outside a {rows} x {cols} matrix; indices count from 0"
    ))
}

fn first_outside(indices: &[u32], end: usize, threads: &Threads) -> Option<usize> {
    threads.find(indices.len(), |entry| (indices[entry] as usize >= end).then_some(entry))
}

/// Sorts each row, and sums its repeated columns.
pub(crate) fn canonical<T: Scalar>(raw: HostCsr<T>, threads: &Threads) -> Result<HostCsr<T>> {
    if is_canonical(raw.pattern(), threads) {
        return Ok(raw);
    }
    rows::build(raw.shape(), raw.entries(), threads, &|index, row| {
        raw.entries_of(index).for_each(|(col, value)| row.sums.add(col as u32, value));
    })
}

fn is_canonical(pattern: Pattern, threads: &Threads) -> bool {
    let disordered = |row| (!pattern.row(row).is_sorted_by(|a, b| a < b)).then_some(row);
    threads.find(pattern.rows(), disordered).is_none()
}
