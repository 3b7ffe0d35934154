use std::path::{Path, PathBuf};
use std::{fmt, io};

/// Why a matrix could not be read, converted or written. It prints as file, line and cause.
#[derive(Clone, Debug)]
pub struct Error(Box<Details>);

#[derive(Clone, Debug)]
struct Details {
    kind: ErrorKind,
    path: Option<PathBuf>,
    line: Option<u64>,
    cause: String,
}

/// The class of an [`Error`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ErrorKind {
    /// The system refused to open, read or write the file.
    Io(io::ErrorKind),
    /// A format, element type or shape that Quadriga does not handle.
    Unsupported,
    /// The data breaks the rules of its format, or contradicts itself.
    Malformed,
    /// A value is NaN or infinite, or overflows the type that must hold it.
    NotFinite,
    /// The matrix does not fit in memory.
    TooLarge,
}

impl Error {
    /// The class of the failure.
    pub fn kind(&self) -> ErrorKind {
        self.0.kind
    }

    /// The file concerned, if there is one.
    pub fn path(&self) -> Option<&Path> {
        self.0.path.as_deref()
    }

    /// The line at fault, counted from 1, if there is one.
    pub fn line(&self) -> Option<u64> {
        self.0.line
    }

    #[cold]
    pub(crate) fn new(kind: ErrorKind, cause: impl Into<String>) -> Self {
        Error(Box::new(Details { kind, path: None, line: None, cause: cause.into() }))
    }

    pub(crate) fn malformed(cause: impl Into<String>) -> Self {
        Self::new(ErrorKind::Malformed, cause)
    }

    pub(crate) fn unsupported(cause: impl Into<String>) -> Self {
        Self::new(ErrorKind::Unsupported, cause)
    }

    pub(crate) fn not_finite(cause: impl Into<String>) -> Self {
        Self::new(ErrorKind::NotFinite, cause)
    }

    /// The system's refusal to do `action`.
    pub(crate) fn io(action: impl fmt::Display, error: io::Error) -> Self {
        Self::new(ErrorKind::Io(error.kind()), format!("cannot {action}: {error}"))
    }

    /// A failure to get the next bytes, which a decoder reports as invalid data.
    pub(crate) fn reading(error: io::Error) -> Self {
        match error.kind() {
            io::ErrorKind::InvalidData => Self::malformed(error.to_string()),
            _ => Self::io("read the file", error),
        }
    }

    pub(crate) fn in_file(mut self, path: &Path) -> Self {
        self.0.path = Some(path.into());
        self
    }

    pub(crate) fn on_line(mut self, line: u64) -> Self {
        self.0.line = Some(line);
        self
    }

    pub(crate) fn or_on_line(mut self, line: u64) -> Self {
        self.0.line.get_or_insert(line);
        self
    }

    pub(crate) fn in_member(mut self, name: &str) -> Self {
        self.0.cause.insert_str(0, &format!("in {name}, "));
        self
    }
}

impl fmt::Display for Error {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (self.path(), self.line()) {
            (Some(path), Some(line)) => write!(formatter, "{}, line {line}: ", path.display())?,
            (Some(path), None) => write!(formatter, "{}: ", path.display())?,
            (None, _) => {}
        }
        formatter.write_str(&self.0.cause)
    }
}

impl std::error::Error for Error {}

/// A row and a column counted from 0, which print counted from 1.
#[derive(Clone, Copy)]
pub(crate) struct Position(pub usize, pub usize);

impl fmt::Display for Position {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "row {}, column {}", self.0 + 1, self.1 + 1)
    }
}

/// Text from a file as a message shows it: quoted, short, and with control characters escaped.
pub(crate) fn quoted(text: &[u8]) -> String {
    const LONGEST: usize = 60;
    let text = text.trim_ascii();
    let start = String::from_utf8_lossy(&text[..text.len().min(LONGEST)]);
    format!("{start:?}{}", if text.len() > LONGEST { "..." } else { "" })
}
