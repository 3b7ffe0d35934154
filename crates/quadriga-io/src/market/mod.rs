//! The Matrix Market exchange format: a banner, comments, a size line, then one entry a line.

mod array;
mod coordinate;
mod fields;
mod header;
mod lines;
mod write;

use quadriga_core::{C64, Scalar};

use crate::input::{Length, Stream};
use crate::{Error, HostMatrix};
use header::{Field, Header, Layout};
use lines::Lines;

pub(crate) use header::has_banner;
pub(crate) use write::write;

pub(crate) fn read(text: Stream, length: Length) -> Result<HostMatrix, Error> {
    let mut lines = Lines::new(text);
    let header = Header::read(&mut lines, length)?;
    let matrix = match header.field {
        Field::Complex => read_body::<C64>(&header, &mut lines),
        _ => read_body::<f64>(&header, &mut lines),
    }?;
    Ok(HostMatrix { is_vector: header.is_vector, symmetry: header.symmetry, ..matrix })
}

fn read_body<T: Scalar>(header: &Header, lines: &mut Lines) -> Result<HostMatrix, Error> {
    match header.layout {
        Layout::Array => array::read::<T>(header, lines),
        Layout::Coordinate => coordinate::read::<T>(header, lines),
    }
}

/// Calls `parse(text, line)` on each entry, and checks that there are as many as the header says.
/// It reads to the end of the stream, which is where gzip keeps its checksum.
fn for_each_entry(
    header: &Header,
    lines: &mut Lines,
    mut parse: impl FnMut(&[u8], u64) -> Result<(), Error>,
) -> Result<(), Error> {
    let mut found = 0;
    while let Some((text, line)) = lines.next_data()? {
        if found == header.entries {
            let promise = header.promise();
            let cause = format!("too many entries: {promise}, and this line holds one more");
            return Err(Error::malformed(cause).on_line(line));
        }
        parse(text, line).map_err(|error| error.on_line(line))?;
        found += 1;
    }
    if found < header.entries {
        let promise = header.promise();
        let cause = format!("too few entries: {promise}, but the file ends after {found}");
        return Err(Error::malformed(cause).on_line(lines.count()));
    }
    Ok(())
}
