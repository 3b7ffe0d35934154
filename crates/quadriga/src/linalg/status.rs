//! How a factorisation learns of a bad pivot.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use quadriga_runtime::leave_unverified;

use crate::{Result, Runtime, Vector};

/// Where a factorisation notes its first bad pivot. It stays on the device until the end, so the
/// task graph never depends on the data.
pub(super) struct Status {
    pub word: Vector<u32>,
    pub alarm: Alarm,
}

impl Status {
    /// Where the cores do the work, they skip what follows a bad pivot. Beside a fast device that
    /// saves little, and the runtime would learn from it that a core is the faster worker.
    pub fn new(runtime: &Runtime, gives_up: bool) -> Status {
        // In verify mode the cores must do all that a device does.
        let gives_up = gives_up && runtime.verification().is_none();
        Status { word: runtime.zeros(1), alarm: Alarm(gives_up.then(Arc::default)) }
    }

    /// Waits for the last panel.
    pub fn bad_pivot(&self) -> Result<Option<usize>> {
        self.word.view(|word| (word[0] as usize).checked_sub(1))
    }
}

/// Raised once a core has seen a bad pivot, after which the cores skip the factorisation's tasks.
/// Panels run in order, so the first bad pivot is known by then. The default is never raised.
#[derive(Clone, Default)]
pub(super) struct Alarm(Option<Arc<AtomicBool>>);

impl Alarm {
    pub fn unless_raised(&self, work: impl FnOnce()) {
        if !self.0.as_ref().is_some_and(|flag| flag.load(Relaxed)) {
            work();
        }
    }

    /// Factors a panel unless an earlier one has failed, on whatever worker.
    pub fn watch(&self, word: &mut [u32], factor: impl FnOnce(&mut [u32])) {
        if self.0.is_none() || word[0] == 0 {
            factor(word);
        }
        if word[0] != 0 {
            leave_unverified("it met a bad pivot, after which the factors are unspecified");
        }
        if let Some(flag) = &self.0 {
            flag.store(word[0] != 0, Relaxed);
        }
    }
}
