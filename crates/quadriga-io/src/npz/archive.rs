//! The arrays in a `.npz` archive. An array's header can be checked before its values are unpacked.

use std::io::{self, Read, Seek};

use npyz::TypeChar;
use zip::ZipArchive;
use zip::result::ZipError;

use crate::error::quoted;
use crate::input::Length;
use crate::npy::{self, Header, Reading};
use crate::values::{Values, with_values};
use crate::{Error, ErrorKind, memory};

pub(crate) trait Seekable: Read + Seek + Send {}
impl<S: Read + Seek + Send> Seekable for S {}

pub(super) struct Archive {
    zip: ZipArchive<Box<dyn Seekable>>,
    size: u64,
}

impl Archive {
    pub fn open(file: Box<dyn Seekable>, size: u64) -> Result<Self, Error> {
        Ok(Archive { zip: ZipArchive::new(file).map_err(explain)?, size })
    }

    pub fn has(&self, name: &str) -> bool {
        self.zip.index_for_name(&format!("{name}.npy")).is_some()
    }

    /// The first few arrays' names, for a message.
    pub fn names(&self) -> String {
        const MOST: usize = 5;
        let shown = |name: &[u8]| quoted(name.strip_suffix(b".npy").unwrap_or(name));
        let names: Vec<_> = self.zip.file_names_raw().take(MOST).map(shown).collect();
        match self.zip.len() {
            0 => "nothing".into(),
            1..=MOST => names.join(", "),
            _ => names.join(", ") + ", ...",
        }
    }

    pub fn header(&mut self, name: &str) -> Result<Header, Error> {
        self.with(name, |header, _, _| Ok(header))
    }

    /// An array's values, in the order stored. They need not be finite.
    pub fn values(&mut self, name: &str) -> Result<Values, Error> {
        self.with(name, |header, stream, length| npy::read_values(&header, stream, length))
    }

    /// The items with these numbers, which ascend.
    pub fn some_values(&mut self, name: &str, mut items: &[usize]) -> Result<Values, Error> {
        let mut kept: Option<Values> = None;
        self.pieces(name, &mut |first, piece| {
            with_values!(piece, piece => {
                let count = items.partition_point(|&item| item < first + piece.len());
                let mut values = kept.take().map_or_else(
                    || memory::with_capacity(items.len()),
                    |kept| Ok(with_values!(kept, kept => bytemuck::cast_vec(kept))),
                )?;
                values.extend(items[..count].iter().map(|item| piece[item - first]));
                (kept, items) = (Some(values.into()), &items[count..]);
            });
            Ok(())
        })?;
        Ok(kept.expect("an array has a piece"))
    }

    /// An array of integers of any type, which must have this shape.
    pub fn integers(&mut self, name: &str, shape: &[usize]) -> Result<Vec<f64>, Error> {
        self.require_integers(name, shape)?;
        self.values(name).map(integers)
    }

    /// Shows `visit` each of those [`integers`](Self::integers) after its number, and keeps none.
    pub fn each_integer(
        &mut self,
        (name, shape): (&str, &[usize]),
        visit: &mut dyn FnMut(usize, f64) -> Result<(), Error>,
    ) -> Result<(), Error> {
        self.require_integers(name, shape)?;
        self.pieces(name, &mut |first, piece| {
            (first..).zip(integers(piece)).try_for_each(|(at, integer)| visit(at, integer))
        })
    }

    fn require_integers(&mut self, name: &str, shape: &[usize]) -> Result<(), Error> {
        let Header { dtype, shape: found, .. } = self.header(name)?;
        if found != shape {
            return Err(inconsistent(format!("{name} has the shape {found:?}, not {shape:?}")));
        }
        match dtype.type_char() {
            TypeChar::Int | TypeChar::Uint => Ok(()),
            _ => Err(inconsistent(format!("{name} holds {dtype}, not integers"))),
        }
    }

    fn pieces(
        &mut self,
        name: &str,
        visit: &mut dyn FnMut(usize, Values) -> Result<(), Error>,
    ) -> Result<(), Error> {
        self.with(name, |header, stream, length| npy::read_pieces(&header, stream, length, visit))
    }

    /// A short word, stored as bytes or as UTF-32.
    pub fn word(&mut self, name: &str) -> Result<Vec<u8>, Error> {
        self.with(name, |_, stream, _| {
            let mut word = Vec::new();
            stream.take(64).read_to_end(&mut word).map_err(Error::reading)?;
            word.retain(|&byte| byte != 0);
            Ok(word)
        })
    }

    fn with<R>(
        &mut self,
        name: &str,
        read: impl FnOnce(Header, &mut (dyn Read + Send), Length) -> Result<R, Error>,
    ) -> Result<R, Error> {
        if !self.has(name) {
            return Err(inconsistent(format!("the array {name} is missing")));
        }
        let name = format!("{name}.npy");
        let member = self.zip.by_name(&name).map_err(explain)?;
        let (size, packed) = (member.size(), member.compressed_size().min(self.size));
        if Length::Gzipped(packed).too_small_for(size.into()).is_some() {
            return Err(damaged(format!("{name} claims {size} bytes, packed into {packed}")));
        }
        let mut stream = Unzip(member);
        Header::read(&mut stream, Reading::Flat)
            .and_then(|header| read(header, &mut stream, Length::Exactly(size)))
            .map_err(|error| error.in_member(&name))
    }
}

fn integers(values: Values) -> Vec<f64> {
    let Values::F64(integers) = values else { unreachable!("integers are read as f64") };
    integers
}

/// Arrays that do not make a matrix together.
pub(super) fn inconsistent(fault: String) -> Error {
    Error::malformed(format!("{fault}; save the matrix again with scipy.sparse.save_npz"))
}

fn damaged(fault: impl std::fmt::Display) -> Error {
    Error::malformed(format!(
        "the archive is damaged or truncated ({fault}); copy or download the file again"
    ))
}

fn explain(error: ZipError) -> Error {
    match error {
        ZipError::Io(error) if error.raw_os_error().is_some() => Error::reading(error),
        ZipError::UnsupportedArchive(_) | ZipError::CompressionMethodNotSupported(_) => Error::new(
            ErrorKind::Unsupported,
            format!("the archive is not packed as NumPy packs one ({error}); save it again"),
        ),
        _ => damaged(error),
    }
}

/// A member whose errors say that the fault lies in the archive.
struct Unzip<R>(R);

impl<R: Read> Read for Unzip<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.0.read(buffer).map_err(|error| match error.raw_os_error() {
            Some(_) => error,
            None => io::Error::new(io::ErrorKind::InvalidData, damaged(error).to_string()),
        })
    }
}
