//! Saves what a runtime would save when dropped, if it is still alive when the process exits, as
//! one in a static is. Its tasks are not waited for.

use std::sync::{Arc, Once, Weak};
use std::time::{Duration, Instant};
use std::{process, thread};

use parking_lot::Mutex;

use crate::engine::Engine;

/// The exiting thread may hold a lock that saving needs, as in a scheduler that calls `exit`.
const PATIENCE: Duration = Duration::from_secs(2);

/// Each with the process that started it: a forked child must not write its parent's trace again.
static ENGINES: Mutex<Vec<(u32, Weak<Engine>)>> = Mutex::new(Vec::new());

pub(super) fn save_at_exit(engine: &Arc<Engine>) {
    static HANDLER: Once = Once::new();
    // SAFETY: the handler is a plain function that lives as long as the process.
    HANDLER.call_once(|| _ = unsafe { libc::atexit(save_all) });
    let mut engines = ENGINES.lock();
    engines.retain(|(_, engine)| engine.strong_count() > 0);
    engines.push((process::id(), Arc::downgrade(engine)));
}

extern "C" fn save_all() {
    let Some(known) = ENGINES.try_lock_for(PATIENCE) else { return };
    let own = known.iter().filter(|(owner, _)| *owner == process::id());
    let alive: Vec<Arc<Engine>> = own.filter_map(|(_, engine)| engine.upgrade()).collect();
    if alive.is_empty() {
        return;
    }
    // This thread's locals are gone, and a warning's subscriber may need some.
    let Ok(saver) = thread::Builder::new().spawn(move || {
        alive.iter().for_each(|engine| engine.tracer.flush());
        alive.iter().for_each(|engine| engine.sign_off());
    }) else {
        return;
    };
    let deadline = Instant::now() + PATIENCE;
    while !saver.is_finished() && Instant::now() < deadline {
        thread::sleep(Duration::from_micros(200));
    }
}
