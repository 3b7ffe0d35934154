//! Ctrl-C and SIGTERM.
//!
//! Unfinished output files are removed and workers killed, and then the signal's default action
//! ends the process. So the shell sees the signal, and nothing waits for a kernel or runs
//! a driver's destructors.

use std::io;

use parking_lot::Mutex;

/// Held from a signal's arrival until the process ends.
static ENDING: Mutex<()> = Mutex::new(());

#[cfg(unix)]
pub fn watch() -> io::Result<()> {
    use signal_hook::consts::{SIGINT, SIGTERM};

    let mut signals = signal_hook::iterator::Signals::new([SIGINT, SIGTERM])?;
    let end_on_signal = move || {
        if let Some(signal) = signals.forever().next() {
            let _ending = ENDING.lock();
            quadriga_reduce::stop_saving();
            quadriga_core::files::abandon_outputs();
            quadriga::check::stop_workers();
            // This returns only for signals that do not end a process.
            let _ = signal_hook::low_level::emulate_default_handler(signal);
        }
    };
    std::thread::Builder::new().name("quadriga-signals".into()).spawn(end_on_signal).map(drop)
}

#[cfg(not(unix))]
pub fn watch() -> io::Result<()> {
    Ok(())
}

/// Never returns once a signal has come, so that an abandoned write is not reported as an error.
pub fn give_way() {
    drop(ENDING.lock());
}
