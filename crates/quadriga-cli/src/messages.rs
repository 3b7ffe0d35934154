//! Notes, warnings and errors on standard error.

use std::fmt::{self, Write as _};
use std::io::{self, Write};

use console::{StyledObject, style};
use parking_lot::Mutex;
use tracing::field::Field;
use tracing::{Event, Subscriber};
use tracing_subscriber::filter::LevelFilter;
use tracing_subscriber::layer::{Context, Layer, SubscriberExt};

use crate::{progress, ranks};

static WARNINGS: Mutex<Vec<String>> = Mutex::new(Vec::new());

/// Treats what the library reports through `tracing`, at the level of a warning, as a warning.
pub fn collect_from_library() {
    let subscriber = tracing_subscriber::registry().with(LevelFilter::WARN).with(LibraryWarnings);
    tracing::subscriber::set_global_default(subscriber).expect("no subscriber was set before");
}

struct LibraryWarnings;

impl<S: Subscriber> Layer<S> for LibraryWarnings {
    fn on_event(&self, event: &Event<'_>, _: Context<'_, S>) {
        let mut text = String::new();
        event.record(&mut |field: &Field, value: &dyn fmt::Debug| {
            let _ = match field.name() {
                "message" => write!(text, "{value:?}"),
                name => write!(text, " ({name}: {value:?})"),
            };
        });
        warning(&ranks::follower().map_or(text.clone(), |rank| format!("on rank {rank}: {text}")));
    }
}

/// Every rank comes to the same notes, so only one says them.
pub fn note(text: &str) {
    if ranks::follower().is_none() {
        say(style("note").cyan(), text);
    }
}

/// Says `text` once, and keeps it for [`warnings`].
pub fn warning(text: &str) {
    let mut warnings = WARNINGS.lock();
    if !warnings.iter().any(|earlier| earlier == text) {
        warnings.push(text.into());
        say(style("warning").yellow(), text);
    }
}

pub fn error(text: &str) {
    say(style("error").red(), text);
}

pub fn warnings() -> Vec<String> {
    WARNINGS.lock().clone()
}

/// If standard error is closed or full, there is nowhere left to say so.
pub fn write(text: &str) {
    let _ = progress::make_room(|| io::stderr().write_all(text.as_bytes()));
}

fn say(label: StyledObject<&str>, text: &str) {
    write(&format!("{}: {text}\n", label.bold().for_stderr()));
}
