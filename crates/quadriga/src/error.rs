//! Lets `?` turn each module's error into [`Error`].

use crate::array::Inexact;
use crate::sparse::eigen;
use crate::{Error, linalg, solve, sparse};

macro_rules! conversions {
    ($($module:ident $(<$entry:ident>)?),*) => {$(
        impl$(<$entry: Inexact>)? From<$module::Error$(<$entry>)?> for Error {
            /// Unwraps a `Runtime` error, and wraps any other in [`Error::Other`].
            fn from(error: $module::Error$(<$entry>)?) -> Error {
                match error {
                    $module::Error::Runtime(error) => error,
                    error => Error::other(error),
                }
            }
        }
    )*};
}

conversions!(linalg, solve, sparse, eigen<T>);
