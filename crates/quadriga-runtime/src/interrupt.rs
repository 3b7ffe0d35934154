//! Lets the bindings for another language end a wait, as for Ctrl-C. The tasks go on.

use std::sync::OnceLock;
use std::time::Duration;

use crate::engine::Engine;
use crate::error::Error;

const ASKED_EVERY: Duration = Duration::from_millis(25);

static MUST_STOP: OnceLock<fn() -> bool> = OnceLock::new();

/// From now on a thread calls `must_stop` before it waits, and often while it does. If that says
/// so, the wait fails, and it must keep saying so until the call that waited has returned. It may
/// use the runtime, and even wait. Only the first one given is kept.
///
/// The end of a scope and the drop of a runtime are never cut short.
pub fn interrupt_waits_by(must_stop: fn() -> bool) {
    MUST_STOP.get_or_init(|| must_stop);
}

pub(crate) fn must_stop() -> bool {
    MUST_STOP.get().is_some_and(|ask| ask())
}

pub(crate) fn interrupted() -> Error {
    Error::Invalid("the wait was interrupted".into())
}

impl Engine {
    /// Like [`watch`](Self::watch), but gives up if `gives_up`, which is only asked if waits can be
    /// interrupted. Says whether it waited to the end.
    pub fn watch_unless(
        &self,
        mut gives_up: impl FnMut() -> bool,
        mut wait: impl FnMut(Duration) -> bool,
    ) -> bool {
        let longest = MUST_STOP.get().map_or(Duration::MAX, |_| ASKED_EVERY);
        let mut has_given_up = false;
        self.watch(|mut left| {
            while left > longest {
                if wait(longest) {
                    return true;
                }
                has_given_up = gives_up();
                if has_given_up {
                    return true;
                }
                left -= longest;
            }
            wait(left)
        });
        !has_given_up
    }

    /// Waits until `count` tasks have finished. Says whether it was not interrupted.
    pub fn await_count(&self, count: u64) -> bool {
        !must_stop()
            && self.watch_unless(must_stop, |limit| self.progress.wait_for_count(count, limit))
    }
}
