//! Loom's primitives, with the interface of the runtime's `sync` module.

use std::ops::{Deref, DerefMut};
use std::sync::atomic::Ordering::{self, SeqCst};
use std::time::Duration;

use loom::sync::WaitTimeoutResult;
pub use loom::sync::atomic::{AtomicBool, AtomicUsize, fence};

/// Loom treats a `SeqCst` access as `AcqRel`, but models `SeqCst` fences, so this puts one before
/// each such access. That is exact only while `progress` uses no other ordering. `sleep` mixes
/// orderings, and an added fence would hide a missing one, so its `AtomicUsize` is loom's own.
pub struct AtomicU64(loom::sync::atomic::AtomicU64);

macro_rules! accesses {
    ($($name:ident($($value:ident)?) $(-> $output:ty)?;)*) => {$(
        pub fn $name(&self, $($value: u64,)? ordering: Ordering) $(-> $output)? {
            if ordering == SeqCst {
                fence(SeqCst);
            }
            self.0.$name($($value,)? ordering)
        }
    )*};
}

impl AtomicU64 {
    pub fn new(value: u64) -> Self {
        AtomicU64(loom::sync::atomic::AtomicU64::new(value))
    }

    accesses! {
        load() -> u64;
        store(value);
        fetch_add(value) -> u64;
        fetch_sub(value) -> u64;
        fetch_or(value) -> u64;
        fetch_min(value) -> u64;
    }
}

#[derive(Default)]
pub struct Mutex<T>(loom::sync::Mutex<T>);

/// Empty only during a wait, which takes loom's guard by value.
pub struct Guard<'a, T>(Option<loom::sync::MutexGuard<'a, T>>);

impl<T> Mutex<T> {
    pub fn new(value: T) -> Self {
        Mutex(loom::sync::Mutex::new(value))
    }

    pub fn lock(&self) -> Guard<'_, T> {
        Guard(Some(self.0.lock().unwrap()))
    }
}

impl<T> Deref for Guard<'_, T> {
    type Target = T;

    fn deref(&self) -> &T {
        self.0.as_ref().unwrap()
    }
}

impl<T> DerefMut for Guard<'_, T> {
    fn deref_mut(&mut self) -> &mut T {
        self.0.as_mut().unwrap()
    }
}

#[derive(Default)]
pub struct Condvar(loom::sync::Condvar);

impl Condvar {
    pub fn new() -> Self {
        Condvar::default()
    }

    pub fn notify_one(&self) {
        self.0.notify_one();
    }

    pub fn notify_all(&self) {
        self.0.notify_all();
    }

    pub fn wait_while<T>(&self, guard: &mut Guard<T>, mut condition: impl FnMut(&mut T) -> bool) {
        while condition(guard) {
            guard.0 = guard.0.take().map(|held| self.0.wait(held).unwrap());
        }
    }

    /// Never times out, so no timeout can make up for a lost wake-up.
    pub fn wait_for<T>(&self, guard: &mut Guard<T>, limit: Duration) -> WaitTimeoutResult {
        let (held, result) = self.0.wait_timeout(guard.0.take().unwrap(), limit).unwrap();
        guard.0 = Some(held);
        result
    }
}

pub(crate) fn prefetch<T>(_: *const T) {}
