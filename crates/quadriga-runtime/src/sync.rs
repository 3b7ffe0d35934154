//! What the protocols in `task::links`, `task::exclusion`, `cores::sleep` and `progress` are built
//! from. The model checker compiles those files against its own version of this module.

pub(crate) use std::sync::atomic::{AtomicBool, AtomicU64, AtomicUsize, fence};

pub(crate) use parking_lot::{Condvar, Mutex};

/// Starts to fetch the first few cache lines of what another core used last, all at once.
#[inline]
pub(crate) fn prefetch<const TO_WRITE: bool>(value: &impl ?Sized) {
    #[cfg(target_arch = "x86_64")]
    for offset in (0..size_of_val(value).min(640) + 64).step_by(64) {
        use std::arch::asm;
        // From a little before it, where an `Arc` has its counts.
        let line = (&raw const *value).cast::<u8>().wrapping_sub(16).wrapping_add(offset);
        // SAFETY: a prefetch is only a hint, whatever the address.
        unsafe {
            match TO_WRITE {
                true => asm!("prefetchw [{}]", in(reg) line, options(nostack, readonly)),
                false => asm!("prefetcht0 [{}]", in(reg) line, options(nostack, readonly)),
            }
        }
    }
}
