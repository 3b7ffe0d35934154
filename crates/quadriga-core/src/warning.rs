use std::fmt::Display;
use std::io::{self, Write};

use tracing::subscriber::NoSubscriber;

/// Tells the user of something that is not an error of any call: through `tracing` if the program
/// listens to it, and otherwise on standard error.
pub fn warn(message: impl Display) {
    if tracing::dispatcher::get_default(|listener| !listener.is::<NoSubscriber>()) {
        tracing::warn!("{message}");
    } else {
        // With standard error closed there is nobody to tell.
        let _ = writeln!(io::stderr(), "quadriga: warning: {message}");
    }
}
