//! What the protocols in `task::links`, `cores::sleep` and `progress` are built from. The model
//! checker compiles those files against its own version of this module.

pub(crate) use std::sync::atomic::{AtomicBool, AtomicU64, AtomicUsize, fence};

pub(crate) use parking_lot::{Condvar, Mutex};

/// Starts to fetch the first few cache lines of what another core wrote, all at once.
#[inline]
pub(crate) fn prefetch<T: ?Sized>(value: &T) {
    #[cfg(target_arch = "x86_64")]
    for offset in (0..size_of_val(value).min(640)).step_by(64) {
        use std::arch::x86_64::{_MM_HINT_T0, _mm_prefetch};
        // SAFETY: a prefetch is only a hint, and the address is inside the value.
        unsafe { _mm_prefetch::<_MM_HINT_T0>((&raw const *value).cast::<i8>().add(offset)) };
    }
}
