//! One look at A before it is factored: what the scaling and the choice of method need.

use std::ops::Range;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use quadriga_core::Scalar;

use super::share::Share;
use super::threads::{pieces, spread};
use super::{Error, Source, bands};
use crate::linalg::magnitude::{is_finite, larger, size};

/// The side of the squares in which A is read.
const TILE: usize = 256;
/// The asymmetry that counts as rounding, in units of ε. Finite-element assembly leaves over 10.
/// Under 30, ignoring it cannot fail the test of the scaled residual, which allows 30 n ε.
const ROUNDING: f64 = 24.0;

/// What one row of A holds.
#[derive(Clone, Copy)]
pub(super) struct Row<W> {
    pub largest: f64,
    /// The row's entry of A times ones.
    pub sum: W,
    /// The real part of the diagonal entry.
    pub diagonal: f64,
}

pub(super) fn rows<W: Scalar>(
    a: Source<'_>,
    share: Share<'_>,
    threads: usize,
) -> Result<Vec<Row<W>>, Error> {
    let (height, width) = (a.rows(), a.cols());
    let mut rows = vec![Row { largest: 0.0, sum: W::zero(), diagonal: 0.0 }; height];
    let own = share.own();
    spread(threads, own_pieces(&own).zip(rows[own.clone()].chunks_mut(TILE)), |(range, rows)| {
        let mut column = vec![W::zero(); rows.len()];
        let (mut sums, mut largest) = (column.clone(), vec![0.0; rows.len()]);
        for col in pieces(width, TILE).filter(|cols| !a.is_blank(&range, cols.clone())).flatten() {
            a.read_column(range.start, col, &mut column);
            for ((sum, largest), &value) in sums.iter_mut().zip(&mut largest).zip(&column) {
                *sum += value;
                *largest = larger(*largest, size(value));
            }
            if range.contains(&col) {
                rows[col - range.start].diagonal = column[col - range.start].to_c64().re;
            }
        }
        for ((row, sum), largest) in rows.iter_mut().zip(sums).zip(largest) {
            (row.sum, row.largest) = (sum, largest);
        }
    });
    let suspects = own.filter(|&row| !is_finite(rows[row].sum));
    let mut places = suspects.flat_map(|row| (0..width).map(move |col| (row, col)));
    if let Some((row, col)) =
        share.first(places.find(|&(row, col)| !is_finite(entry::<W>(a, row, col))))?
    {
        return Err(not_finite("A", row, col));
    }
    if !share.is_whole() {
        let mut sums = Vec::from_iter(rows.iter().map(|row| row.sum));
        let mut sizes = Vec::from_iter(rows.iter().map(|row| [row.largest, row.diagonal]));
        share.complete(&mut sums)?;
        share.merge(&mut sizes, |a, b| [a[0] + b[0], a[1] + b[1]])?;
        let row = |(sum, [largest, diagonal]): (W, [f64; 2])| Row { largest, sum, diagonal };
        rows = sums.into_iter().zip(sizes).map(row).collect();
    }
    Ok(rows)
}

fn own_pieces(own: &Range<usize>) -> impl ExactSizeIterator<Item = Range<usize>> + use<> {
    let first = own.start;
    pieces(own.len(), TILE).map(move |piece| first + piece.start..first + piece.end)
}

pub(super) fn not_finite(matrix: &str, row: usize, col: usize) -> Error {
    Error::Invalid(format!("{matrix} holds NaN or infinity at row {}, column {}", row + 1, col + 1))
}

/// Refuses `name`, which needs symmetry, with the entries that break it.
pub(super) fn not_hermitian<W: Scalar>(
    (a, share): (Source<'_>, Share<'_>),
    (row, col): (usize, usize),
    name: &str,
    instead: &str,
) -> Error {
    let symmetric = if a.is_complex() { "Hermitian" } else { "symmetric" };
    let held = |(row, col)| if share.own().contains(&row) { entry(a, row, col) } else { W::zero() };
    let mut values = [(row, col), (col, row)].map(held);
    if let Err(error) = share.merge(&mut values, |a, b| a + b) {
        return error.into();
    }
    let show =
        |row: usize, col: usize, value: W| format!("A({}, {}) is {value:e}", row + 1, col + 1);
    let mirror = if row == col { "not real".into() } else { show(col, row, values[1]) };
    Error::Invalid(format!(
        "{name} needs a {symmetric} positive definite matrix, and A is not {symmetric}: {} but \
         {mirror}; use {instead}",
        show(row, col, values[0])
    ))
}

pub(super) fn entry<W: Scalar>(a: Source<'_>, row: usize, col: usize) -> W {
    let mut value = [W::zero()];
    a.read_column(row, col, &mut value);
    value[0]
}

/// A place where A differs from its adjoint by more than rounding errors of `epsilon` explain.
///
/// The difference is set against √(aᵢᵢ aⱼⱼ), as Cholesky's own errors are, so an entry that should
/// have cancelled to zero does not count. The place is the same whatever the number of threads.
pub(super) fn asymmetry<W: Scalar>(
    a: Source<'_>,
    rows: &[Row<W>],
    epsilon: f64,
    (share, threads): (Share<'_>, usize),
) -> Result<Option<(usize, usize)>, Error> {
    if a.is_hermitian_by_construction() {
        return Ok(None);
    }
    let (order, own) = (rows.len(), share.own());
    let roots: Vec<f64> = rows.iter().map(|row| row.diagonal.abs().sqrt()).collect();
    // `mirror` has the rows `across` of the columns `down`.
    let differs_from = |down: &Range<usize>, across: &Range<usize>, mirror: &[W]| {
        let mut column = vec![W::zero(); down.len()];
        across.clone().find_map(|col| {
            a.read_column(down.start, col, &mut column);
            let mirrored = mirror[col - across.start..].iter().step_by(across.len());
            let differs = |&(row, (&one, &other)): &(usize, (&W, &W))| {
                let scale = larger(size(one), roots[row] * roots[col]);
                size(one - other.conjugate()) > ROUNDING * epsilon * scale
            };
            let (row, _) = down.clone().zip(column.iter().zip(mirrored)).find(differs)?;
            Some((row, col))
        })
    };
    let differs_in = |down: &Range<usize>, across: &Range<usize>| {
        if a.is_blank(down, across.clone()) && a.is_blank(across, down.clone()) {
            return None;
        }
        let mut mirror = vec![W::zero(); across.len() * down.len()];
        for (col, column) in down.clone().zip(mirror.chunks_mut(across.len())) {
            a.read_column(across.start, col, column);
        }
        differs_from(down, across, &mirror).map(|(row, col)| col * order + row)
    };
    let first = AtomicUsize::new(usize::MAX);
    spread(threads, own_pieces(&own), |across| {
        let is_needed = |_: &Range<usize>| first.load(Relaxed) > across.start * order;
        let below = own_pieces(&(across.start..own.end));
        if let Some(place) = below.take_while(is_needed).find_map(|down| differs_in(&down, &across))
        {
            first.fetch_min(place, Relaxed);
        }
    });
    let first = Some(first.into_inner()).filter(|&place| place != usize::MAX);
    Ok(match share.first(first.map(|at| (at % order, at / order)))? {
        None => bands::compare_mirrors(a, (share, threads), |across, mirror| {
            differs_from(&own, across, mirror)
        })?,
        found => found,
    })
}
