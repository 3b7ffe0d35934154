//! The Matrix Market exchange format: a banner, comments, a size line, then one entry a line.

mod array;
mod body;
mod coordinate;
mod fields;
mod header;
mod lines;
mod sieve;
mod write;

use quadriga_core::{C64, Scalar};

use crate::input::{Length, Stream};
use crate::{Band, Error, HostMatrix, sparse};
use header::{Field, Header, Layout};
use lines::Lines;

pub(crate) use header::has_banner;
pub(crate) use write::write;

pub(crate) fn read(text: Stream, length: Length, band: Option<Band>) -> Result<HostMatrix, Error> {
    let mut lines = Lines::new(text);
    let header = Header::read(&mut lines, length)?;
    let matrix = match header.field {
        Field::Complex => read_body::<C64>(&header, lines, band),
        _ => read_body::<f64>(&header, lines, band),
    }?;
    Ok(HostMatrix { is_vector: header.is_vector, symmetry: header.symmetry, ..matrix })
}

fn read_body<T: Scalar>(
    header: &Header,
    lines: Lines,
    band: Option<Band>,
) -> Result<HostMatrix, Error> {
    match header.layout {
        Layout::Array => match band {
            Some(band) => array::read_band::<T>(header, lines, band.kept(header.rows)),
            None => array::read::<T>(header, lines),
        },
        Layout::Coordinate if sparse::is_narrow(header.rows, header.cols) => {
            coordinate::read::<u32, T>(header, lines, band)
        }
        Layout::Coordinate => coordinate::read::<u64, T>(header, lines, band),
    }
}
