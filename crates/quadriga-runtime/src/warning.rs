use std::fmt::Display;
use std::io::{self, Write};

/// Tells the user of something that is not an error of any call: through `tracing` if the program
/// listens to it, and otherwise on standard error.
pub(crate) fn warn(message: impl Display) {
    if tracing::dispatcher::has_been_set() {
        tracing::warn!("{message}");
    } else {
        // With standard error closed there is nobody to tell.
        let _ = writeln!(io::stderr(), "quadriga: warning: {message}");
    }
}
