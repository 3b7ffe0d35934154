use std::fmt::{self, Display};

use crate::Place;

/// The result of anything that involves a case.
pub type Result<T> = std::result::Result<T, Error>;

/// Why a case could not be read, saved or run. What a kernel or driver does wrong is a result.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Error {
    /// What is wrong, and what to do.
    pub message: String,
    /// The line at fault, if the mistake is in a file.
    pub place: Option<Box<Place>>,
}

impl Error {
    /// An error that belongs to no line.
    pub fn new(message: impl Display) -> Error {
        Error { message: message.to_string(), place: None }
    }
}

impl Display for Error {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.place {
            Some(place) => write!(formatter, "{place}: {}\n{}", self.message, place.excerpt()),
            None => formatter.write_str(&self.message),
        }
    }
}

impl std::error::Error for Error {}
