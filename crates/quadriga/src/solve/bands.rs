//! Moves a dense A from the ranks' bands of rows to where it is compared and factored.

use std::ops::Range;

use quadriga_core::Scalar;
use quadriga_runtime::collective::block_shape;
use quadriga_runtime::{Distribution, Matrix, Result};

use super::scaling::{Scaling, normal, powers};
use super::share::Share;
use super::survey::Row;
use super::threads::{pieces, spread};
use super::{Method, Source};
use crate::linalg::magnitude::{exponent, larger, size, times};

/// The rows of a band that travel at a time, to be compared with their mirror image.
const STRIP: usize = 256;

/// This rank's entries in some rows and columns, column after column.
fn read<W: Scalar, T: Scalar>(
    a: Source<'_>,
    (rows, cols): (&Range<usize>, &Range<usize>),
    threads: usize,
    convert: impl Fn(usize, usize, W) -> T + Sync,
) -> Vec<T> {
    let mut values = vec![T::zero(); rows.len() * cols.len()];
    spread(threads, cols.clone().zip(values.chunks_mut(rows.len().max(1))), |(col, stored)| {
        let mut column = vec![W::zero(); rows.len()];
        a.read_column(rows.start, col, &mut column);
        let entries = rows.clone().zip(column).map(|(row, value)| convert(row, col, value));
        stored.iter_mut().zip(entries).for_each(|(to, entry)| *to = entry);
    });
    values
}

/// Shows each rank, strip by strip, the rows of earlier bands in its own columns. Gives the first place
/// that `compare` finds, which gets a strip's rows and values.
pub(super) fn compare_mirrors<W: Scalar>(
    a: Source<'_>,
    (share, threads): (Share<'_>, usize),
    compare: impl Fn(&Range<usize>, &[W]) -> Option<(usize, usize)>,
) -> Result<Option<(usize, usize)>> {
    let (runtime, mut found) = (share.runtime, None);
    for distance in 1..runtime.ranks() {
        for strip in pieces(share.band(0).len(), STRIP) {
            let mut sent = Vec::new();
            for (from, to) in (0..).zip(distance..runtime.ranks()) {
                let (first, cols) = (share.band(from).start, share.band(to));
                // A band that has a later one is full.
                let rows = first + strip.start..first + strip.end;
                if !cols.is_empty() {
                    let there = Distribution::custom(usize::MAX, usize::MAX, move |_, _| to);
                    let handle = runtime.distributed_matrix(rows.len(), cols.len(), &there)?;
                    let own = (from == runtime.rank())
                        .then(|| read(a, (&rows, &cols), threads, |_, _, x: W| x));
                    handle.scatter(from, own.unwrap_or_default())?;
                    sent.push((to, rows, handle));
                }
            }
            for (to, rows, handle) in sent {
                let values = handle.gather(to)?;
                found = found.or_else(|| compare(&rows, &values?));
            }
        }
    }
    share.first(found)
}

/// Stores in `target` what the methods of [`Scaling`] store on one node.
pub(super) fn store<T: Scalar, W: Scalar>(
    method: Method,
    (a, survey): (Source<'_>, &[Row<W>]),
    target: &Matrix<T>,
    (share, threads): (Share<'_>, usize),
) -> Result<Scaling> {
    let (is_hermitian, is_wide) = (method == Method::Cholesky, a.rows() < a.cols());
    let scaling = match (is_hermitian, is_wide) {
        (true, _) => Scaling::hermitian(survey),
        (_, true) => Scaling::wide(survey, a.cols()),
        _ => general(a, survey, (share, threads))?,
    };
    let (row_factors, col_factors) = (powers(&scaling.rows), powers(&scaling.cols));
    let scale = |row: usize, col: usize, value: W| {
        let scaled: T = times(times::<W, W>(value, row_factors[row]), col_factors[col]);
        if is_hermitian && row == col { T::from_f64(scaled.to_c64().re) } else { scaled }
    };
    let (height, width) = block_shape(target).expect("it is distributed");
    for cols in pieces(a.cols(), if is_wide { height.min(2048) } else { width }) {
        for rank in 0..share.runtime.ranks() {
            let band = share.band(rank);
            let rows =
                if is_hermitian { cols.start.clamp(band.start, band.end) } else { band.start }
                    ..band.end;
            let own =
                (rank == share.runtime.rank()).then(|| read(a, (&rows, &cols), threads, scale));
            let own = own.unwrap_or_default();
            match is_wide {
                _ if rows.is_empty() => {}
                false => target.block(rows, cols.clone())?.scatter(rank, own)?,
                true => target
                    .block(cols.clone(), rows.clone())?
                    .scatter(rank, adjoint(&own, rows.len()))?,
            }
        }
    }
    Ok(scaling)
}

/// As [`Scaling::store_general`] chooses, in a pass of its own.
fn general<W: Scalar>(
    a: Source<'_>,
    survey: &[Row<W>],
    (share, threads): (Share<'_>, usize),
) -> Result<Scaling> {
    let (rows, own) = (Scaling::general_rows(a, survey, share, threads)?, share.own());
    let (factors, mut largest) = (powers(&rows[own.clone()]), vec![0.0; a.cols()]);
    spread(threads, largest.iter_mut().enumerate(), |(col, largest)| {
        let mut column = vec![W::zero(); own.len()];
        a.read_column(own.start, col, &mut column);
        let sizes = column.iter().zip(&factors).map(|(&x, &factor)| size(times::<W, W>(x, factor)));
        *largest = sizes.fold(0.0, larger);
    });
    share.merge(&mut largest, larger)?;
    Ok(Scaling {
        rows,
        cols: largest.into_iter().map(|size| normal(-exponent(size).unwrap_or(0))).collect(),
    })
}

fn adjoint<T: Scalar>(values: &[T], rows: usize) -> Vec<T> {
    (0..rows).flat_map(|row| values.iter().skip(row).step_by(rows).map(|x| x.conjugate())).collect()
}
