//! Keeps devices' threads out of their drivers while the process exits.
//!
//! A runtime in a static is never dropped, so its threads are alive when `exit` runs the drivers'
//! global destructors, and a driver crashes if it is still compiling or running a kernel then. So
//! the devices are halted first. `exit` runs the exiting thread's thread-local destructors, then
//! the `atexit` handlers, newest first. A compiler adds handlers as it goes, which would run before
//! ours, so the main thread also gets a destructor.

use std::process;
use std::sync::Once;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};
use std::time::{Duration, Instant};

use parking_lot::Mutex;

use super::{Mailbox, Message};

/// A kernel that never ends does not hold up the exit for longer than this.
const PATIENCE: Duration = Duration::from_secs(10);

static OPEN_DEVICES: Mutex<Vec<Mailbox>> = Mutex::new(Vec::new());
/// The process that opened the latest. A forked child has the list, but none of the threads.
static OWNER: AtomicU32 = AtomicU32::new(0);

pub(super) struct Registration(Mailbox);

/// Has the device halted if the process exits before the registration is dropped.
pub(super) fn halt_at_exit(mailbox: &Mailbox) -> Registration {
    static HANDLER: Once = Once::new();
    // SAFETY: the handler is a plain function that lives as long as the process.
    HANDLER.call_once(|| _ = unsafe { libc::atexit(halt_all) });
    OWNER.store(process::id(), Relaxed);
    OPEN_DEVICES.lock().push(mailbox.clone());
    Registration(mailbox.clone())
}

impl Drop for Registration {
    fn drop(&mut self) {
        OPEN_DEVICES.lock().retain(|open| !open.sender.same_channel(&self.0.sender));
    }
}

/// Runs when the program is loaded, which is the one moment sure to be on the main thread.
#[cfg(target_os = "linux")]
#[used]
#[unsafe(link_section = ".init_array")]
static WATCH_MAIN_THREAD: extern "C" fn() = {
    struct Watch;
    impl Drop for Watch {
        fn drop(&mut self) {
            halt_all();
        }
    }
    thread_local!(static WATCH: Watch = const { Watch });
    extern "C" fn watch() {
        // A library may be loaded on another thread, whose end is not the process's.
        // SAFETY: neither call has a precondition.
        if unsafe { libc::gettid() == libc::getpid() } {
            WATCH.with(|_| ());
        }
    }
    watch
};

extern "C" fn halt_all() {
    if OWNER.load(Relaxed) != process::id() {
        return;
    }
    let (answer, answers) = crossbeam_channel::bounded::<()>(0);
    for device in OPEN_DEVICES.lock().drain(..) {
        device.send(Message::Halt(answer.clone()));
    }
    drop(answer);
    // A device answers by dropping its end. This thread's locals are gone, so it cannot park.
    let deadline = Instant::now() + PATIENCE;
    while answers.try_recv().is_err_and(|error| error.is_empty()) && Instant::now() < deadline {
        std::thread::sleep(Duration::from_micros(200));
    }
}
