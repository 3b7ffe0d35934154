//! What the protocols in `task::links`, `task::exclusion`, `cores::sleep` and `progress` are built
//! from. The model checker compiles those files against its own version of this module.

pub(crate) use std::sync::atomic::{AtomicBool, AtomicU64, AtomicUsize, fence};

pub(crate) use parking_lot::{Condvar, Mutex};

/// Starts to take the cache line of `value` from the core that used it last.
#[inline(always)]
pub(crate) fn prefetch<T>(value: *const T) {
    #[cfg(target_arch = "x86_64")]
    // SAFETY: a prefetch is only a hint, whatever the address.
    unsafe {
        std::arch::asm!("prefetchw [{}]", in(reg) value, options(nostack, readonly, preserves_flags));
    }
}
