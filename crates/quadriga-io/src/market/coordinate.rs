//! The body of a coordinate file: a row, a column and a value on each line, in any order.

use quadriga_core::Scalar;

use super::body::{self, Numbering, Target};
use super::fields::Fields;
use super::{Header, Lines, sieve};
use crate::band::Cross;
use crate::error::Position;
use crate::sparse::{self, Index, Part, Triplets};
use crate::{Band, Error, Format, HostMatrix, Symmetry, memory};

pub(super) fn read<I: Index, T: Scalar>(
    header: &Header,
    lines: Lines,
    band: Option<Band>,
) -> Result<HostMatrix, Error> {
    let &Header { rows, cols, symmetry, entries: count, .. } = header;
    let share = count / band.map_or(1, |band| band.ranks as u128);
    let on_size_line = |error: Error| error.on_line(header.size_line);
    sparse::require_memory(share, size_of::<(I, I, T)>(), symmetry).map_err(on_size_line)?;
    let (entries, numbering, numbers) = match band {
        Some(band) => read_cross(header, lines, Cross::new(band, (rows, cols)))?,
        None => {
            let mut entries = Triplets::<I, T>::zeros(count as usize).map_err(on_size_line)?;
            let numbering = body::read(header, lines, entries.as_part())?;
            (entries, numbering, Vec::new())
        }
    };
    let line_of = |entry: usize| numbering.line_of(numbers.get(entry).copied().unwrap_or(entry));

    if symmetry != Symmetry::General
        && let Some([first, second]) = find_mirrored_pair(&entries.rows, &entries.cols)?
    {
        let (row, col) = (entries.rows[second].get(), entries.cols[second].get());
        return Err(Error::malformed(format!(
            "the banner says {symmetry}, but both triangles are stored: {} here, and {} on line \
             {}; they could be copies or terms of a sum, so keep one triangle, or change the \
             banner to general",
            Position(row, col),
            Position(col, row),
            line_of(first)
        ))
        .on_line(line_of(second)));
    }

    let (pattern, values) = sparse::assemble(entries, cols, symmetry)?;
    Ok(HostMatrix {
        pattern: Some(pattern),
        format: Some(Format::MatrixMarketCoordinate),
        ..HostMatrix::new(rows, cols, values.into())
    })
}

impl<I: Index, T: Scalar> Target for Part<'_, I, T> {
    fn front(&mut self, count: usize) -> Self {
        Part::front(self, count)
    }

    #[inline]
    fn parse(&mut self, header: &Header, text: &[u8]) -> Result<(), Error> {
        parse(header, text).map(|(row, col, value)| self.push(I::new(row), I::new(col), value))
    }
}

#[inline(always)]
fn parse<T: Scalar>(header: &Header, text: &[u8]) -> Result<(usize, usize, T), Error> {
    let mut fields = Fields::new(text, header);
    let row = fields.index("row", header.rows)?;
    let col = if header.is_vector { 0 } else { fields.index("column", header.cols)? };
    Ok((row, col, fields.value(Position(row, col))?))
}

/// Entries, the lines of all the file's, and the number of each among those.
type Kept<I, T> = (Triplets<I, T>, Numbering, Vec<usize>);

fn read_cross<I: Index, T: Scalar>(
    header: &Header,
    lines: Lines,
    cross: Cross,
) -> Result<Kept<I, T>, Error> {
    let sift = |entry: usize, text: &[u8]| {
        let (row, col, value) = parse::<T>(header, text)?;
        Ok(cross.contains(row, col).then(|| (entry, I::new(row), I::new(col), value)))
    };
    let mut blocks = Vec::new();
    let numbering =
        sieve::read(header, lines, &sift, &mut |first, kept| blocks.push((first, kept)))?;
    blocks.sort_by_key(|(first, _)| *first);
    let count = blocks.iter().map(|(_, kept)| kept.len()).sum();
    let (mut entries, mut numbers) = (Triplets::zeros(count)?, memory::with_capacity(count)?);
    let mut part = entries.as_part();
    for (entry, row, col, value) in blocks.into_iter().flat_map(|(_, kept)| kept) {
        numbers.push(entry);
        part.push(row, col, value);
    }
    Ok((entries, numbering, numbers))
}

/// The places, in order, of two entries that face each other across the diagonal.
fn find_mirrored_pair<I: Index>(rows: &[I], cols: &[I]) -> Result<Option<[usize; 2]>, Error> {
    let entries = || rows.iter().zip(cols).enumerate();
    let upper_count = rows.iter().zip(cols).filter(|(row, col)| row < col).count();
    if upper_count == 0 {
        return Ok(None);
    }
    let mut lower = entries().filter(|(_, (row, col))| row > col).peekable();
    if lower.peek().is_none() {
        return Ok(None);
    }
    let mut mirrors = memory::with_capacity(upper_count)?;
    let upper = entries().filter(|(_, (row, col))| row < col);
    mirrors.extend(upper.map(|(place, (&row, &col))| (col, row, place)));
    mirrors.sort_unstable();
    Ok(lower.find_map(|(place, (&row, &col))| {
        let found = mirrors.binary_search_by_key(&(row, col), |mirror| (mirror.0, mirror.1));
        let other = mirrors[found.ok()?].2;
        Some([place.min(other), place.max(other)])
    }))
}
