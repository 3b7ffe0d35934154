//! Chooses the scales of a general matrix's rows, which decide LU's pivots.
//!
//! Dividing each row by its largest entry is right if the rows are in odd units. If a column of a
//! sparse matrix is, it makes the rows that meet the column look alike, and the matrix singular.
//! So where the rows' sizes differ much, several guesses at the columns' units are tried. Each is
//! completed to a scaling in which every row's and column's largest entry is 1, and the one that
//! gives the largest determinant wins. Scales are held as base-2 logarithms.

use quadriga_core::Scalar;
use quadriga_runtime::Result;

use super::Source;
use super::share::Share;
use super::survey::Row;
use super::threads::{pieces, spread};
use crate::linalg::magnitude::{larger, size};

/// Rows whose sizes are within this ratio cannot do much harm by being made equal.
const HARMLESS_RATIO: f64 = 1e3;
/// Each round of averaging shrinks the effect of an odd row or column severalfold.
const ROUNDS: usize = 3;
const TILE: usize = 256;

/// The powers of two to multiply the rows by. No entry is then much above 1.
pub(super) fn row_scales<W: Scalar>(
    a: Source<'_>,
    survey: &[Row<W>],
    share: Share<'_>,
    threads: usize,
) -> Result<Vec<f64>> {
    let inverse = |size: f64| if size > 0.0 { -logarithm(size) } else { 0.0 };
    let by_rows: Vec<f64> = survey.iter().map(|row| inverse(row.largest)).collect();
    let sizes = || survey.iter().map(|row| row.largest);
    if sizes().fold(0.0, f64::max) / HARMLESS_RATIO <= sizes().fold(f64::MAX, f64::min) {
        return Ok(by_rows);
    }

    let scales =
        |lines, norm, across: &[f64]| normalise::<W>(a, lines, norm, across, (share, threads));
    let none = vec![0.0; survey.len()];
    let by_columns = scales(Lines::Columns, Norm::Largest, &none)?;
    let by_diagonal = survey.iter().map(|row| inverse(row.diagonal.abs()) / 2.0).collect();
    let by_averaging = (0..ROUNDS).try_fold(none, |cols, _| {
        scales(
            Lines::Columns,
            Norm::GeometricMean,
            &scales(Lines::Rows, Norm::GeometricMean, &cols)?,
        )
    })?;
    let guesses = [by_columns, by_diagonal, by_averaging];
    let candidates = guesses.iter().map(|cols| scales(Lines::Rows, Norm::Largest, cols));
    let completed = candidates.chain([Ok(by_rows)]).map(|rows| {
        let rows = rows?;
        let cols = scales(Lines::Columns, Norm::Largest, &rows)?;
        let least = cols.iter().copied().fold(f64::INFINITY, f64::min);
        Ok((rows.iter().chain(&cols).sum::<f64>(), least, rows))
    });
    let completed = completed.collect::<Result<Vec<_>>>()?.into_iter();
    let (_, least, rows) = completed.max_by(|a, b| a.0.total_cmp(&b.0)).expect("there are four");
    Ok(rows.iter().map(|row| row + least).collect())
}

#[derive(Clone, Copy)]
enum Lines {
    Rows,
    Columns,
}

#[derive(Clone, Copy)]
enum Norm {
    Largest,
    /// Of the entries that are not zero.
    GeometricMean,
}

/// The scales that give each line a norm of 1, once the lines across it have the scales `across`.
fn normalise<W: Scalar>(
    a: Source<'_>,
    lines: Lines,
    norm: Norm,
    across: &[f64],
    (share, threads): (Share<'_>, usize),
) -> Result<Vec<f64>> {
    let (order, own) = (across.len(), share.own());
    // Of each line: the largest, the sum and the count.
    let mut tallies = vec![[f64::NEG_INFINITY, 0.0, 0.0, 0.0]; order];
    spread(threads, pieces(order, TILE).zip(tallies.chunks_mut(TILE)), |(band, tallies)| {
        let mut column = vec![W::zero(); TILE];
        for piece in pieces(order, TILE) {
            let (rows, cols) = match lines {
                Lines::Rows => (band.clone(), piece),
                Lines::Columns => (piece, band.clone()),
            };
            if !own.contains(&rows.start) || a.is_blank(&rows, cols.clone()) {
                continue;
            }
            for col in cols {
                a.read_column(rows.start, col, &mut column[..rows.len()]);
                for (row, value) in rows.clone().zip(&column).filter(|(_, value)| !value.is_zero())
                {
                    let (line, other) = match lines {
                        Lines::Rows => (row, col),
                        Lines::Columns => (col, row),
                    };
                    let scaled = logarithm(size(*value)) + across[other];
                    let [largest, sum, count, _] = &mut tallies[line - band.start];
                    (*largest, *sum, *count) =
                        (larger(*largest, scaled), *sum + scaled, *count + 1.0);
                }
            }
        }
    });
    share.merge(&mut tallies, |a, b| [larger(a[0], b[0]), a[1] + b[1], a[2] + b[2], 0.0])?;
    let scale = |[largest, sum, count, _]: [f64; 4]| match norm {
        _ if count == 0.0 => 0.0,
        Norm::Largest => -largest,
        Norm::GeometricMean => -sum / count,
    };
    Ok(tallies.into_iter().map(scale).collect())
}

/// log₂ of a positive number, read off its bits: exact at powers of two, and linear between them.
#[inline]
fn logarithm(size: f64) -> f64 {
    (size.to_bits() as i64 - 1f64.to_bits() as i64) as f64 / (1u64 << 52) as f64
}
