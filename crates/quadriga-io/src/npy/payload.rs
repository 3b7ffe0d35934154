//! Moves a `.npy` payload into a column-major matrix, with no second copy of it.
//!
//! The payload is cut into pieces of a few megabytes. Threads take turns to read the next piece,
//! so the stream is read in order, as a pipe needs. Each then decodes, checks and (for C order)
//! transposes its piece into place while the others read.

use std::io::{self, Read};
use std::vec;

use npyz::Endianness;
use parking_lot::Mutex;
use quadriga_core::{MatrixViewMut, Scalar};

use super::{Header, Reading};
use crate::error::Position;
use crate::input::Length;
use crate::values::{Values, first_not_finite};
use crate::{Error, memory, threads};

pub(super) const PIECE_ITEMS: usize = 1 << 19;
/// Beyond this, threads only queue for the stream.
const MOST_THREADS: usize = 6;

/// Turns little-endian items into as many scalars.
type Decode<T> = fn(&[u8], &mut [T]);

/// A stretch of the payload, and where it goes.
struct Piece<'a, T> {
    first_item: usize,
    /// In C order, whole rows or part of one row. Otherwise one column of adjacent values.
    target: MatrixViewMut<'a, T>,
}

/// An error, after the number of the first item that it concerns.
type Failure = (usize, Error);

struct Job<'a, T> {
    header: &'a Header,
    decode: Decode<T>,
    queue: Mutex<(&'a mut (dyn Read + Send), vec::IntoIter<Piece<'a, T>>)>,
}

pub(super) fn read<T: Scalar>(
    header: &Header,
    stream: &mut (dyn Read + Send),
    length: Length,
    decode: Decode<T>,
) -> Result<Values, Error> {
    check_length(header, length)?;
    let values = read_all(header, stream, decode)?;
    match stream.take(1).read_to_end(&mut Vec::new()).map_err(Error::reading)? {
        0 => Ok(values.into()),
        _ => Err(too_long(header, "more follow")),
    }
}

fn read_items(
    header: &Header,
    stream: &mut dyn Read,
    bytes: &mut Vec<u8>,
    count: usize,
) -> Result<(), Error> {
    bytes.resize(count * header.item_bytes(), 0);
    stream.read_exact(bytes).map_err(|error| match error.kind() {
        io::ErrorKind::UnexpectedEof => too_short(header, "the file ends sooner"),
        _ => Error::reading(error),
    })
}

fn to_little_endian<T: Scalar>(header: &Header, bytes: &mut [u8]) {
    if header.dtype.endianness() == Endianness::Big {
        let part_bytes = header.item_bytes() / if T::IS_COMPLEX { 2 } else { 1 };
        bytes.chunks_exact_mut(part_bytes).for_each(<[u8]>::reverse);
    }
}

fn read_all<T: Scalar>(
    header: &Header,
    stream: &mut (dyn Read + Send),
    decode: Decode<T>,
) -> Result<Vec<T>, Error> {
    let mut values = memory::dense::<T>(header.band.len(), header.cols)?;
    let pieces = cut(header, &mut values);
    let wanted = pieces.len().min(MOST_THREADS);
    let job = Job { header, decode, queue: Mutex::new((&mut *stream, pieces.into_iter())) };
    let failures = Mutex::new(Vec::new());
    threads::together(wanted, &|| {
        job.work().unwrap_or_else(|failure| failures.lock().push(failure))
    });
    drop(job);
    let first_failure = failures.into_inner().into_iter().min_by_key(|failure| failure.0);
    first_failure.map_or(Ok(values), |(_, error)| Err(error))
}

impl<'a, T: Scalar> Job<'a, T> {
    fn work(&self) -> Result<(), Failure> {
        let (mut bytes, mut rows) = (Vec::new(), Vec::new());
        while let Some(piece) = self.read_piece(&mut bytes)? {
            to_little_endian::<T>(self.header, &mut bytes);
            self.place(piece, &bytes, &mut rows).inspect_err(|_| {
                self.queue.lock().1 = vec::IntoIter::default();
            })?;
        }
        Ok(())
    }

    fn read_piece(&self, bytes: &mut Vec<u8>) -> Result<Option<Piece<'a, T>>, Failure> {
        let (stream, pieces) = &mut *self.queue.lock();
        let Some(piece) = pieces.next() else { return Ok(None) };
        let count = piece.target.rows() * piece.target.cols();
        let Err(error) = read_items(self.header, *stream, bytes, count) else {
            return Ok(Some(piece));
        };
        *pieces = vec::IntoIter::default();
        Err((piece.first_item, error))
    }

    fn place(&self, piece: Piece<T>, bytes: &[u8], rows: &mut Vec<T>) -> Result<(), Failure> {
        let Piece { first_item, mut target } = piece;
        if !self.header.is_row_major {
            return decode_run(self.header, self.decode, bytes, target.column_mut(0), first_item);
        }
        // Padding keeps long rows, often a power of two in length, from sharing cache sets.
        let width = target.cols();
        let stride = if width < 128 { width } else { width + 64 / size_of::<T>() };
        rows.resize(target.rows() * stride, T::zero());
        let encoded = bytes.chunks_exact(width * self.header.item_bytes());
        for (index, (row, bytes)) in rows.chunks_exact_mut(stride).zip(encoded).enumerate() {
            decode_run(
                self.header,
                self.decode,
                bytes,
                &mut row[..width],
                first_item + index * width,
            )?;
        }
        for col in 0..width {
            let column = target.column_mut(col).iter_mut().zip(rows.chunks_exact(stride));
            column.for_each(|(value, row)| *value = row[col]);
        }
        Ok(())
    }
}

fn decode_run<T: Scalar>(
    header: &Header,
    decode: Decode<T>,
    bytes: &[u8],
    values: &mut [T],
    first_item: usize,
) -> Result<(), Failure> {
    decode(bytes, values);
    if header.reading == Reading::Flat {
        return Ok(());
    }
    let Some(offset) = first_not_finite(values) else { return Ok(()) };
    let (item, Header { band, cols, .. }) = (first_item + offset, header);
    let (row, col) = match header.is_row_major {
        true => (band.start + item / cols, item % cols),
        false => (band.start + item % band.len(), item / band.len()),
    };
    let index = if header.is_vector { row.to_string() } else { format!("{row}, {col}") };
    let fault = if values[offset].to_c64().is_nan() { "NaN" } else { "infinite" };
    let cause = format!(
        "the value at {} (a[{index}] in NumPy) is {fault}; every value must be finite",
        Position(row, col)
    );
    Err((item, Error::not_finite(cause)))
}

/// The pieces, in the payload's order.
fn cut<'a, T>(header: &Header, values: &'a mut [T]) -> Vec<Piece<'a, T>> {
    let (rows, cols) =
        if header.is_row_major { (header.band.len(), header.cols) } else { (values.len(), 1) };
    let mut below = MatrixViewMut::new(values, rows, cols, rows).expect("sized by this header");
    let (mut pieces, mut first_item) = (Vec::new(), 0);
    while below.rows() > 0 {
        let height = (PIECE_ITEMS / cols).clamp(1, below.rows());
        let mut band;
        (band, below) = below.split_at_row(height);
        while band.cols() > 0 {
            let width = band.cols().min(PIECE_ITEMS);
            let target;
            (target, band) = band.split_at_col(width);
            pieces.push(Piece { first_item, target });
            first_item += height * width;
        }
    }
    pieces
}

fn payload_bytes(header: &Header) -> u128 {
    (header.rows as u128 * header.cols as u128).saturating_mul(header.item_bytes() as u128)
}

pub(super) fn check_length(header: &Header, length: Length) -> Result<(), Error> {
    let needed = payload_bytes(header);
    if let Length::Exactly(size) = length {
        let held = u128::from(size.saturating_sub(header.size as u64));
        if held != needed {
            let complain = if held < needed { too_short } else { too_long };
            return Err(complain(header, &format!("the file holds {held}")));
        }
    }
    match length.too_small_for(needed) {
        Some(file) => Err(too_short(header, &format!("{file} cannot hold that many"))),
        None => Ok(()),
    }
}

fn too_short(header: &Header, fact: &str) -> Error {
    wrong_length(header, fact, "it is truncated, or its header is wrong")
}

fn too_long(header: &Header, fact: &str) -> Error {
    wrong_length(header, fact, "several arrays were saved into it, or its header is wrong")
}

fn wrong_length(header: &Header, fact: &str, explanation: &str) -> Error {
    let Header { rows, cols, dtype, .. } = header;
    Error::malformed(format!(
        "a {rows} x {cols} array of {dtype} takes {} bytes after the header, but {fact}; \
         {explanation}",
        payload_bytes(header)
    ))
}
