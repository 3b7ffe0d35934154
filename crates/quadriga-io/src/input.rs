//! Opens a file, unpacks it and hands it to the reader for its format.

use std::fs::File;
use std::io::{self, Cursor, Read};
use std::path::Path;

use encoding_rs_io::DecodeReaderBytesBuilder;
use flate2::read::MultiGzDecoder;

use crate::{Error, HostMatrix, foreign, market, npy};

/// The bytes of a file, read once from the start, as a pipe requires.
pub(crate) type Stream = Box<dyn Read + Send>;

/// What is known of a stream's length before it is read.
#[derive(Clone, Copy)]
pub(crate) enum Length {
    Exactly(u64),
    /// The stream is unpacked from a gzip file of this many bytes.
    Gzipped(u64),
    Unknown,
}

impl Length {
    /// Describes the file, if it is too small to yield `bytes`.
    pub fn too_small_for(self, bytes: u128) -> Option<String> {
        /// Deflate spends at least two bits on a run of 258 bytes.
        const BEST_RATIO: u128 = 1032;
        match self {
            Length::Exactly(size) if bytes > size.into() => Some(format!("a file of {size} bytes")),
            Length::Gzipped(size) if bytes > u128::from(size) * BEST_RATIO => {
                Some(format!("a gzip file of {size} bytes"))
            }
            _ => None,
        }
    }
}

/// Reads a Matrix Market or `.npy` file, gzipped or not.
///
/// The format is told from the content, so `path` may have any name, and may be a pipe. A header
/// that claims more than the file or the memory can hold is refused before anything is allocated.
/// NaN and infinity are errors.
pub fn read(path: impl AsRef<Path>) -> Result<HostMatrix, Error> {
    let path = path.as_ref();
    let matrix = open_and_read(path).map_err(|error| error.in_file(path))?;
    Ok(HostMatrix { path: Some(path.into()), ..matrix })
}

fn open_and_read(path: &Path) -> Result<HostMatrix, Error> {
    if path.is_dir() {
        return Err(Error::unsupported("this is a folder; name a .mtx or .npy file inside it"));
    }
    let file = File::open(path).map_err(|error| Error::io("open the file", error))?;
    let metadata = file.metadata().map_err(Error::reading)?;
    let size = metadata.is_file().then_some(metadata.len());

    let (mut start, mut stream) = peek(file)?;
    let mut length = size.map_or(Length::Unknown, Length::Exactly);
    if start.starts_with(b"\x1f\x8b") {
        (start, stream) = peek(Gunzip(MultiGzDecoder::new(stream)))?;
        length = size.map_or(Length::Unknown, Length::Gzipped);
    }
    if start.starts_with(npy::MAGIC) {
        return npy::read(stream, length);
    }

    let text = DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(stream);
    let (start, text) = peek(text)?;
    if market::has_banner(&start) {
        market::read(text, length)
    } else {
        Err(foreign::identify(path, &start))
    }
}

/// The first bytes of a stream, and the whole stream again.
fn peek(mut stream: impl Read + Send + 'static) -> Result<(Vec<u8>, Stream), Error> {
    let mut start = Vec::new();
    stream.by_ref().take(4096).read_to_end(&mut start).map_err(Error::reading)?;
    Ok((start.clone(), Box::new(Cursor::new(start).chain(stream))))
}

/// A gzip decoder whose errors say that the fault lies in the compression.
struct Gunzip(MultiGzDecoder<Stream>);

impl Read for Gunzip {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.0.read(buffer).map_err(|error| {
            let fault = match error.kind() {
                io::ErrorKind::UnexpectedEof => "truncated".into(),
                io::ErrorKind::InvalidInput | io::ErrorKind::InvalidData => {
                    format!("damaged ({error})")
                }
                _ => return error,
            };
            let cause = format!("the gzip data is {fault}; copy or download the file again");
            io::Error::new(io::ErrorKind::InvalidData, cause)
        })
    }
}
