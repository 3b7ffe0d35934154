//! Lets a submitter that is too far ahead wait later, once it has let go of a lock of its own.

use std::cell::Cell;
use std::marker::PhantomData;

use super::runtime::Runtime;

thread_local! {
    /// While waits are put off: whether one is due.
    static IS_DUE: Cell<Option<bool>> = const { Cell::new(None) };
}

/// Says whether this thread puts off its waits, and if so notes that one is due.
pub(crate) fn put_off() -> bool {
    IS_DUE.set(IS_DUE.get().map(|_| true));
    IS_DUE.get().is_some()
}

/// While it lives, this thread's submissions do not wait for earlier tasks, which could need a lock
/// that the thread holds. Dropping the outermost one waits in their place.
pub struct Unpaced<'a> {
    outermost: Option<&'a Runtime>,
    thread: PhantomData<*const ()>,
}

impl<'a> Unpaced<'a> {
    /// For submissions to `runtime`.
    pub fn new(runtime: &'a Runtime) -> Self {
        let outermost = IS_DUE.get().is_none().then_some(runtime);
        IS_DUE.set(IS_DUE.get().or(Some(false)));
        Unpaced { outermost, thread: PhantomData }
    }

    /// Ends it without waiting, and says whether the caller owes a call of [`keep_pace`].
    pub fn leave(mut self) -> bool {
        self.outermost.take().is_some() && IS_DUE.take() == Some(true)
    }
}

/// Waits if submission to `runtime` is too far ahead.
pub fn keep_pace(runtime: &Runtime) {
    runtime.engine().keep_pace(runtime.engine().progress.submitted());
}

impl Drop for Unpaced<'_> {
    fn drop(&mut self) {
        if let Some(runtime) = self.outermost
            && IS_DUE.take() == Some(true)
        {
            keep_pace(runtime);
        }
    }
}
