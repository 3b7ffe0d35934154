//! Opens a file, unpacks it and hands it to the reader for its format.

use std::fs::File;
use std::io::{self, BufReader, Cursor, Read, Seek};
use std::path::Path;

use encoding_rs_io::DecodeReaderBytesBuilder;
use flate2::read::MultiGzDecoder;

use crate::{Band, Error, HostMatrix, foreign, market, memory, npy, npz, table};

/// The format is told from this many bytes.
const START: u64 = 4096;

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

/// Reads a Matrix Market, `.npy`, sparse `.npz` or CSV file, gzipped or not.
///
/// The format is told from the content, so `path` may have any name, and may be a pipe. A header
/// that claims more than the file or the memory can hold is refused before anything is allocated.
/// NaN and infinity are errors.
pub fn read(path: impl AsRef<Path>) -> Result<HostMatrix, Error> {
    read_band(path.as_ref(), Band { rank: 0, ranks: 1 })
}

/// Like [`read`], but keeps only what a rank needs, unless a table comes through a pipe.
///
/// A dense matrix is then the band's rows: see [`HostMatrix::place_in_file`]. A sparse one has its
/// full shape, and the entries of the band's rows, and if it is square of the same columns. A
/// fault in the rest may be left for its own rank to find.
pub fn read_band(path: &Path, band: Band) -> Result<HostMatrix, Error> {
    let band = Some(band).filter(|band| band.ranks > 1);
    let matrix = open_and_read(path, band).map_err(|error| error.in_file(path))?;
    Ok(HostMatrix { path: Some(path.into()), ..matrix })
}

fn open_and_read(path: &Path, band: Option<Band>) -> Result<HostMatrix, Error> {
    if path.is_dir() {
        return Err(Error::unsupported("this is a folder; name a matrix file inside it"));
    }
    let file = File::open(path).map_err(|error| Error::io("open the file", error))?;
    read_file(path, file, band)
}

/// Reads a regular file that may have no name, from its start.
pub fn read_open(mut file: File) -> Result<HostMatrix, Error> {
    file.rewind().map_err(Error::reading)?;
    read_file(Path::new(""), file, None)
}

fn read_file(path: &Path, mut file: File, band: Option<Band>) -> Result<HostMatrix, Error> {
    let (start, stream, length) = unpack(&file)?;
    if start.starts_with(npy::MAGIC) {
        return npy::read(stream, length, band.map(|band| (band, file)));
    }
    let extension = foreign::extension(path);
    if npz::is_archive(&extension, &start) {
        return match length {
            Length::Exactly(size) => npz::read(Box::new(BufReader::new(file)), size, band),
            _ => hold(stream).and_then(|held| {
                let size = held.len() as u64;
                npz::read(Box::new(Cursor::new(held)), size, band)
            }),
        };
    }

    let (start, text) = peek(decode(stream), START)?;
    if market::has_banner(&start) {
        return market::read(text, length, band);
    }
    foreign::refuse_known(&extension, &start)?;
    if !table::is_table(&extension, &start) {
        return Err(foreign::unknown(&extension, &start));
    }
    let Some(band) = band.filter(|_| !matches!(length, Length::Unknown)) else {
        return table::read(path, text, None);
    };
    // A table does not say how many rows it has, so it is read twice.
    let rows = table::count_rows(text)?;
    file.rewind().map_err(Error::reading)?;
    table::read(path, decode(unpack(&file)?.1), Some(band.kept(rows)))
}

/// The first bytes of a file, and all of them, both without any gzip.
fn unpack(file: &File) -> Result<(Vec<u8>, Stream, Length), Error> {
    let metadata = file.metadata().map_err(Error::reading)?;
    let size = metadata.is_file().then_some(metadata.len());
    let (start, stream) = peek(file.try_clone().map_err(Error::reading)?, START)?;
    if !start.starts_with(b"\x1f\x8b") {
        return Ok((start, stream, size.map_or(Length::Unknown, Length::Exactly)));
    }
    let (start, stream) = peek(Gunzip(MultiGzDecoder::new(stream)), START)?;
    Ok((start, stream, size.map_or(Length::Unknown, Length::Gzipped)))
}

fn decode(stream: Stream) -> Stream {
    Box::new(DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(stream))
}

/// All of a stream, for a format that has its index at the end.
fn hold(mut stream: Stream) -> Result<Vec<u8>, Error> {
    const STEP: usize = 1 << 20;
    let mut held = Vec::new();
    loop {
        memory::grow(&mut held, STEP)?;
        if stream.by_ref().take(STEP as u64).read_to_end(&mut held).map_err(Error::reading)? < STEP
        {
            return Ok(held);
        }
    }
}

/// The first `count` bytes of a stream, and the whole stream again.
pub(crate) fn peek(
    mut stream: impl Read + Send + 'static,
    count: u64,
) -> Result<(Vec<u8>, Stream), Error> {
    let mut start = Vec::new();
    stream.by_ref().take(count).read_to_end(&mut start).map_err(Error::reading)?;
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
