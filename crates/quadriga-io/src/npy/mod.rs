//! NumPy's `.npy` format: a Python dictionary with the type, order and shape, then raw values.

mod band;
mod header;
mod payload;
mod write;

use std::fs::File;
use std::io::Read;

use npyz::{Endianness, TypeChar};
use quadriga_core::{C32, C64};

use crate::input::{Length, Stream};
use crate::values::Values;
use crate::{Band, Error, Format, HostMatrix};

use payload::PIECE_ITEMS;

pub(crate) use header::{Header, Reading};
pub(crate) use write::write;

pub(crate) const MAGIC: &[u8] = b"\x93NUMPY";

/// With a band comes the file that the stream reads.
pub(crate) fn read(
    mut stream: Stream,
    length: Length,
    band: Option<(Band, File)>,
) -> Result<HostMatrix, Error> {
    let mut header = Header::read(&mut stream, Reading::Matrix)?;
    let is_band = band.is_some();
    if let Some((band, file)) = band {
        header.band = band.kept(header.rows);
        let file = matches!(length, Length::Exactly(_)).then_some(file);
        stream = band::payload(&header, stream, file).map_err(Error::reading)?;
    }
    let values = read_values(&header, &mut stream, length)?;
    let matrix = HostMatrix::new(header.band.len(), header.cols, values);
    let band = is_band.then_some((header.band.start, header.rows));
    Ok(HostMatrix { band, is_vector: header.is_vector, format: Some(Format::Npy), ..matrix })
}

/// Shows `visit` a flat array a piece at a time, each after the number of its first item.
pub(crate) fn read_pieces(
    header: &Header,
    stream: &mut (dyn Read + Send),
    length: Length,
    visit: &mut dyn FnMut(usize, Values) -> Result<(), Error>,
) -> Result<(), Error> {
    payload::check_length(header, length)?;
    for first in (0..header.rows.max(1)).step_by(PIECE_ITEMS) {
        let band = first..header.rows.min(first + PIECE_ITEMS);
        // The last is read to the end of the stream, where a checksum may follow.
        let bytes = match band.end < header.rows {
            true => PIECE_ITEMS.saturating_mul(header.item_bytes()) as u64,
            false => u64::MAX,
        };
        let piece = Header { band, ..header.clone() };
        visit(first, read_values(&piece, &mut stream.take(bytes), length)?)?;
    }
    Ok(())
}

/// Reads what follows the header, to the end of the stream.
pub(crate) fn read_values(
    header: &Header,
    stream: &mut (dyn Read + Send),
    length: Length,
) -> Result<Values, Error> {
    /// Reads the payload, turning each item's little-endian bytes into a scalar with `$convert`.
    macro_rules! items {
        ($convert:expr) => {
            payload::read(header, stream, length, |bytes, values| {
                let items = values.iter_mut().zip(bytes.as_chunks().0);
                items.for_each(|(value, &item)| *value = $convert(item));
            })
        };
    }
    macro_rules! integers {
        ($type:ty) => {
            items!(|item| <$type>::from_le_bytes(item) as f64)
        };
    }

    // NumPy's long double is the C compiler's, and the file does not say which that was.
    let has_x87 = cfg!(target_arch = "x86_64") && header.dtype.endianness() == Endianness::Little;
    match (header.dtype.type_char(), header.dtype.size_field()) {
        (TypeChar::Bool, 1) => items!(|[item]: [u8; 1]| f64::from(item != 0)),
        (TypeChar::Int, 1) => integers!(i8),
        (TypeChar::Int, 2) => integers!(i16),
        (TypeChar::Int, 4) => integers!(i32),
        (TypeChar::Int, 8) => integers!(i64),
        (TypeChar::Uint, 1) => integers!(u8),
        (TypeChar::Uint, 2) => integers!(u16),
        (TypeChar::Uint, 4) => integers!(u32),
        (TypeChar::Uint, 8) => integers!(u64),
        (TypeChar::Float, 2) => items!(|item| half::f16::from_le_bytes(item).to_f32()),
        (TypeChar::Float, 4) => items!(f32::from_le_bytes),
        (TypeChar::Float, 8) => items!(f64::from_le_bytes),
        (TypeChar::Float, 16) if has_x87 => items!(from_x87),
        (TypeChar::Complex, 8) => {
            items!(|item| complex::<8, _, _, _>(item, f32::from_le_bytes, C32::new))
        }
        (TypeChar::Complex, 16) => {
            items!(|item| complex::<16, _, _, _>(item, f64::from_le_bytes, C64::new))
        }
        (TypeChar::Complex, 32) if has_x87 => {
            items!(|item| complex::<32, _, _, _>(item, from_x87, C64::new))
        }
        (kind, _) => Err(unsupported_type(kind, header)),
    }
}

/// Decodes the two halves of an item as a real and an imaginary part.
#[inline]
fn complex<const ITEM: usize, const PART: usize, R, C>(
    item: [u8; ITEM],
    decode: impl Fn([u8; PART]) -> R,
    join: impl Fn(R, R) -> C,
) -> C {
    let parts = item.as_chunks().0;
    join(decode(parts[0]), decode(parts[1]))
}

/// Rounds an x87 extended number: 64 bits of significand, 15 of exponent, a sign, then padding.
fn from_x87(item: [u8; 16]) -> f64 {
    let bits = u128::from_le_bytes(item);
    let (significand, exponent) = (bits as u64, (bits >> 64) as i32 & 0x7fff);
    let magnitude = match (exponent, significand >> 63) {
        (0, _) => 0.0,
        (0x7fff, 1) if significand << 1 == 0 => f64::INFINITY,
        (0x7fff, _) | (_, 0) => f64::NAN,
        _ => {
            // In two steps, as the whole power may be out of range when the product is not.
            let power = exponent - 16383 - 63;
            significand as f64 * 2f64.powi(power / 2) * 2f64.powi(power - power / 2)
        }
    };
    if bits >> 79 & 1 == 1 { -magnitude } else { magnitude }
}

fn unsupported_type(kind: TypeChar, header: &Header) -> Error {
    let advice = "save numbers, as in numpy.save(FILE, a.astype(float))";
    let (content, advice) = match kind {
        TypeChar::Object => (
            "pickled Python objects",
            "write a SciPy sparse matrix with scipy.sparse.save_npz, and anything else with \
             numpy.save(FILE, a.astype(float))",
        ),
        TypeChar::ByteStr | TypeChar::UnicodeStr => ("text", advice),
        TypeChar::DateTime | TypeChar::TimeDelta => ("dates or durations", advice),
        TypeChar::Float | TypeChar::Complex => (
            "long doubles, whose layout depends on the machine",
            "save it again after a.astype(float) or a.astype(complex)",
        ),
        _ => ("raw bytes", advice),
    };
    Error::unsupported(format!("the array holds {content} (dtype {}); {advice}", header.dtype))
}
