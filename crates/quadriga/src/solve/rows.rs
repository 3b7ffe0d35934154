//! A rank's rows of a sparse system's A, which alone are all of it.

use std::ops::Range;

use quadriga_core::Scalar;
use quadriga_io::Rows;
use quadriga_runtime::Result;
use quadriga_sparse::{HostCsr, ROUNDINGS, Threads, problems};

use super::Source;
use super::share::Share;
use super::survey::entry;

/// The rows that a thread takes at a time.
const PIECE: usize = 1 << 13;

/// The rows, and their *window*: the columns of A that they have. It runs from their first entry to
/// their last, and takes in their part of the diagonal.
pub(super) fn compress<W: Scalar>(
    a: Source<'_>,
    share: Share<'_>,
    threads: &Threads,
) -> std::result::Result<(HostCsr<W>, Range<usize>), String> {
    let (own, cols) = (share.own(), a.cols());
    let refuse = |error: quadriga_sparse::Error| error.to_string();
    let (offsets, mut columns, values) = match a {
        Source::Stored(matrix) => {
            let top = own.start - matrix.place_in_file().0;
            let Rows { offsets, columns, values } =
                quadriga_io::compress_band(matrix, top..top + own.len())
                    .map_err(|error| error.to_string())?;
            (offsets, columns, values)
        }
        Source::Generated(matrix) => {
            let row = |index, entries: &mut Vec<(u32, W)>| match (own.start + index, a.is_sparse())
            {
                // It is symmetric.
                (row, true) => matrix
                    .for_each_fixed_entry(row, |col, x| entries.push((col as u32, W::from_f64(x)))),
                (row, false) => {
                    entries.extend((0..cols).map(|col| (col as u32, entry::<W>(a, row, col))))
                }
            };
            let made = match matrix.grid().filter(|_| share.is_whole()) {
                Some(sides) => problems::poisson(&sides, threads),
                None => HostCsr::from_rows((own.len(), cols), &row, threads),
            };
            if share.is_whole() {
                return Ok((made.map_err(refuse)?, 0..cols));
            }
            made.map_err(refuse)?.into_parts()
        }
    };
    let mut window = 0..cols;
    if !share.is_whole() {
        let widen =
            |it: Range<usize>, &col: &u32| it.start.min(col as usize)..it.end.max(col as usize + 1);
        window = columns.iter().fold(own.clone(), widen);
        columns.iter_mut().for_each(|col| *col -= window.start as u32);
    }
    let rows = HostCsr::from_csr((own.len(), window.len()), offsets, columns, values, threads);
    Ok((rows.map_err(refuse)?, window))
}

/// What [`HostCsr::asymmetry`] finds in a whole matrix, from the ranks' rows of a sparse one. The
/// source has their mirror image too, but not the rest of the diagonal.
pub(super) fn asymmetry<W: Scalar>(
    (a, share): (Source<'_>, Share<'_>),
    (rows, window): (&HostCsr<W>, &Range<usize>),
    threads: &Threads,
) -> Result<Option<(usize, usize)>> {
    let Source::Stored(matrix) = a else { unreachable!("a sparse formula is symmetric") };
    let own = share.own();
    let sizes = Vec::from_iter(own.clone().map(|row| matrix.get(row, row).norm()));
    let diagonal = share.fetch(&share.distribute(sizes)?, window.clone())?;
    let differs = |&(row, col): &(usize, usize)| {
        let (value, image) = (matrix.get(row, col), matrix.get(col, row).conj());
        let size = diagonal[row - window.start].min(diagonal[col - window.start]);
        value != image
            && (value - image).norm()
                > ROUNDINGS * W::EPSILON * size.max(value.norm().min(image.norm()))
    };
    let places = |index: usize| {
        rows.row(index).0.iter().map(move |&col| (own.start + index, window.start + col as usize))
    };
    let found = threads.map(own.len().div_ceil(PIECE), |piece| {
        (piece * PIECE..own.len().min((piece + 1) * PIECE)).flat_map(places).find(differs)
    });
    share.first(found.into_iter().flatten().next())
}
