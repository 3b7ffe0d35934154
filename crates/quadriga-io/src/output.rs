//! Output files: checked before the work, and written whole or not at all after it.

use std::fs::{self, File, Metadata};
use std::io::{self, Write};
use std::path::{self, Path, PathBuf};

use flate2::Compression;
use flate2::write::GzEncoder;
use quadriga_core::files::Replacement;

use crate::{Error, HostMatrix, market, npy, table};

/// Writes a matrix in the format that the path's ending names. See [`Output`].
pub fn write(path: impl AsRef<Path>, matrix: &HostMatrix) -> Result<(), Error> {
    Output::create(path)?.write(matrix)
}

/// A place for a result, checked before the work that produces it.
///
/// It holds no file open and leaves nothing on disk until [`write`](Output::write).
#[derive(Debug)]
pub struct Output {
    path: PathBuf,
    encoding: Encoding,
    destination: Destination,
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Encoding {
    Market,
    MarketGzip,
    Npy,
    Csv,
}

#[derive(Debug)]
enum Destination {
    File(Replacement),
    /// A pipe, a device or an inherited descriptor, which is written in place.
    Stream,
}

impl Output {
    /// Checks that `path` ends in `.mtx`, `.mtx.gz`, `.npy` or `.csv`, and that it can be written.
    ///
    /// A pipe or device, such as `/dev/stdout`, needs no ending, and then gets Matrix Market.
    pub fn create(path: impl AsRef<Path>) -> Result<Self, Error> {
        let path = path.as_ref();
        Self::check(path).map_err(|error| error.in_file(path))
    }

    /// Writes `matrix`, so that reading the file gives exactly the same values.
    ///
    /// A file appears whole or not at all: after a failure, such as a full disk, an old file is
    /// as it was. It takes over the old file's permissions. A sparse matrix is written as a
    /// coordinate file, and cannot be written as `.npy` or `.csv`.
    pub fn write(self, matrix: &HostMatrix) -> Result<(), Error> {
        if matches!(self.encoding, Encoding::Npy | Encoding::Csv) && matrix.is_sparse() {
            let cause =
                "this format holds only dense arrays; write a sparse matrix as .mtx or .mtx.gz";
            return Err(Error::unsupported(cause).in_file(&self.path));
        }
        self.deliver(matrix).map_err(|error| Error::io("write the file", error).in_file(&self.path))
    }

    fn check(path: &Path) -> Result<Self, Error> {
        let cannot_write = |error| Error::io("write the file", error);
        let existing = match fs::metadata(path) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => None,
            found => Some(found.map_err(cannot_write)?),
        };
        if existing.as_ref().is_some_and(Metadata::is_dir)
            || path.to_string_lossy().ends_with(path::is_separator)
        {
            return Err(Error::unsupported("this is a folder; name a file in it, such as x.mtx"));
        }
        let encoding = Encoding::named_by(path);
        if let Some(stream) = existing.filter(|found| !found.is_file() || names_descriptor(path)) {
            check_writable(path, &stream).map_err(cannot_write)?;
            let encoding = encoding.unwrap_or(Encoding::Market);
            return Ok(Output { path: path.into(), encoding, destination: Destination::Stream });
        }

        let encoding = encoding.ok_or_else(|| {
            Error::unsupported("the name of an output file must end in .mtx, .mtx.gz, .npy or .csv")
        })?;
        let file = Replacement::check(path).map_err(cannot_write)?;
        Ok(Output { path: path.into(), encoding, destination: Destination::File(file) })
    }

    fn deliver(&self, matrix: &HostMatrix) -> io::Result<()> {
        match &self.destination {
            Destination::Stream => {
                self.encoding.write(matrix, &mut File::options().append(true).open(&self.path)?)
            }
            Destination::File(file) => file.write_with(|sink| self.encoding.write(matrix, sink)),
        }
    }
}

impl Encoding {
    fn named_by(path: &Path) -> Option<Self> {
        let name = path.file_name()?.to_string_lossy().to_lowercase();
        let endings = [
            (".mtx", Self::Market),
            (".mtx.gz", Self::MarketGzip),
            (".npy", Self::Npy),
            (".csv", Self::Csv),
        ];
        endings
            .into_iter()
            .find_map(|(ending, encoding)| name.ends_with(ending).then_some(encoding))
    }

    fn write(self, matrix: &HostMatrix, sink: &mut dyn Write) -> io::Result<()> {
        match self {
            Encoding::Market => market::write(matrix, sink),
            Encoding::Npy => npy::write(matrix, sink),
            Encoding::Csv => table::write(matrix, sink),
            Encoding::MarketGzip => {
                // Digits have few long matches, so higher levels cost much time and save little.
                let mut gzip = GzEncoder::new(sink, Compression::new(2));
                market::write(matrix, &mut gzip)?;
                gzip.try_finish()
            }
        }
    }
}

/// Whether `path` stands for a descriptor that the shell opened, perhaps on a regular file.
fn names_descriptor(path: &Path) -> bool {
    let names = ["/dev/stdout", "/dev/stderr", "/dev/fd", "/proc/self/fd"];
    names.iter().any(|name| path.starts_with(name))
}

/// Asks without opening, which would wait on a pipe and then end it for its reader.
#[cfg(unix)]
fn check_writable(path: &Path, existing: &Metadata) -> io::Result<()> {
    use std::os::unix::fs::FileTypeExt;
    if existing.file_type().is_block_device() || existing.file_type().is_socket() {
        return Err(io::Error::new(io::ErrorKind::InvalidInput, "it is a disk or a socket"));
    }
    Ok(rustix::fs::access(path, rustix::fs::Access::WRITE_OK)?)
}

#[cfg(not(unix))]
fn check_writable(path: &Path, _: &Metadata) -> io::Result<()> {
    File::options().append(true).open(path).map(drop)
}
