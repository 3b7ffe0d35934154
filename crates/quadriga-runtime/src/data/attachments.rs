//! What the array layer attaches to a handle's data.

use std::any::Any;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, OnceLock, Weak};

use parking_lot::Mutex;

/// Is told before a handle's values change.
pub trait Watcher: Any + Send + Sync {
    /// Called on the submitting thread with no lock held, just before a task or a view that writes
    /// is entered. What it submits comes first.
    fn before_write(self: Arc<Self>);
}

#[derive(Default)]
pub(crate) struct Attachments {
    /// Devices must not pad the columns. Set before the data is shared.
    is_packed: AtomicBool,
    watcher: OnceLock<Mutex<Option<Weak<dyn Watcher>>>>,
}

impl Attachments {
    pub fn pack(&self) {
        self.is_packed.store(true, Relaxed);
    }

    pub fn is_packed(&self) -> bool {
        self.is_packed.load(Relaxed)
    }

    pub fn watcher(&self, make: impl FnOnce() -> Arc<dyn Watcher>) -> Arc<dyn Watcher> {
        let mut slot = self.watcher.get_or_init(Mutex::default).lock();
        slot.as_ref().and_then(Weak::upgrade).unwrap_or_else(|| {
            let made = make();
            *slot = Some(Arc::downgrade(&made));
            made
        })
    }

    #[inline]
    pub fn before_write(&self) {
        if let Some(watcher) = self.watcher.get().and_then(|slot| slot.lock().as_ref()?.upgrade()) {
            watcher.before_write();
        }
    }
}
