use std::io;
use std::path::PathBuf;

/// Why a trace could not be read.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The file could not be opened or read.
    #[error("cannot read the trace {}: {cause}", path.display())]
    #[non_exhaustive]
    Io {
        /// The file.
        path: PathBuf,
        /// What the system said.
        cause: io::Error,
    },
    /// The file is something else, such as another program's trace.
    #[error(
        "{} is not a Quadriga trace; record one by setting QUADRIGA_TRACE to a file name",
        path.display()
    )]
    #[non_exhaustive]
    NotATrace {
        /// The file.
        path: PathBuf,
    },
    /// The file begins as a trace, and stops before the trace ends.
    #[error(
        "the trace {} is cut short at line {line}; if it is a copy, copy it again, \
         and if it is being recorded, wait for the run to end",
        path.display()
    )]
    #[non_exhaustive]
    Truncated {
        /// The file.
        path: PathBuf,
        /// Its last line, counted from 1.
        line: usize,
    },
    /// A later release wrote the file in a format that this one does not know.
    #[error(
        "the trace {} has format version {version}, and this release reads versions up to {}; \
         use a newer Quadriga",
        path.display(),
        crate::FORMAT_VERSION
    )]
    #[non_exhaustive]
    NewerFormat {
        /// The file.
        path: PathBuf,
        /// The version that it declares.
        version: u64,
    },
    /// The file begins as a trace, and holds something that no trace can.
    #[error("the trace {} is damaged: {cause}; record it again", path.display())]
    #[non_exhaustive]
    Damaged {
        /// The file.
        path: PathBuf,
        /// What is wrong, and where.
        cause: String,
    },
}
