//! Handles to Rust values, which only the cores can use.

use std::fmt;
use std::marker::PhantomData;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::Arc;

use super::access::{Access, Commute, Declared, Read, ReadWrite, Write, sealed};
use super::part::Part;
use super::reduction::Reduce;
use super::runtime::Runtime;
use crate::data::{Data, Kind, Layout, Storage};
use crate::error::Result;
use crate::task::{DeviceViews, HostViews, Mode};

/// A handle to any value that can be sent between threads. Tasks that use it run on the cores.
///
/// ```
/// # use quadriga_runtime as quadriga;
/// # let runtime = quadriga::Runtime::new()?;
/// let words = runtime.object(Vec::new());
/// for word in ["in", "order"] {
///     runtime.task("append", words.read_write()).cpu(move |words| words.push(word)).submit()?;
/// }
/// assert_eq!(words.view(|words| words.join(" "))?, "in order");
/// # Ok::<(), quadriga::Error>(())
/// ```
pub struct Object<T> {
    part: Part,
    value: PhantomData<fn(T) -> T>,
}

impl Runtime {
    /// A handle that owns `value`.
    pub fn object<T: Send + 'static>(&self, value: T) -> Object<T> {
        Object { part: self.whole(data_of(Some(self.engine().id), value)), value: PhantomData }
    }
}

pub(super) fn data_of<T: Send + 'static>(engine: Option<u64>, value: T) -> Arc<Data> {
    let kind = Kind { element: "", needs_f64: false, can_leave_host: false };
    Data::of_kind(engine, Layout::of::<u8>(1, 1, 1), Storage::of(vec![value]), kind)
}

impl<T: Send + 'static> Object<T> {
    /// An operand that a task only reads, perhaps beside others.
    pub fn read(&self) -> Read<Self>
    where
        T: Sync,
    {
        Read::of(self.part.operand(Mode::Read))
    }

    /// An operand that a task replaces, which clears its poison. The task finds whatever the last
    /// one left, even if that failed.
    pub fn write(&self) -> Write<Self> {
        Write::of(self.part.operand(Mode::Write))
    }

    /// An operand that a task updates.
    pub fn read_write(&self) -> ReadWrite<Self> {
        ReadWrite::of(self.part.operand(Mode::ReadWrite))
    }

    /// An operand that a task updates, in any order with its neighbours that commute too.
    pub fn commute(&self) -> Commute<Self> {
        Commute::of(self.part.operand(Mode::Commute))
    }

    /// An operand that a task contributes to. The task gets a `T::default()` of its own, so many
    /// can run at once. Then `merge(total, part)` is called for each, in submission order.
    pub fn reduce(&self, merge: impl Fn(&mut T, T) + Send + 'static) -> Reduce<Self>
    where
        T: Default,
    {
        Reduce::of_object(self.part.operand(Mode::ReadWrite), merge)
    }

    /// Waits for every task so far that uses the value. Fails if a task that it depends on failed.
    #[track_caller]
    pub fn wait(&self) -> Result<()> {
        self.part.on_caller(Mode::Wait, &mut |_| Ok(()))
    }

    /// Waits for the value and shows it to `body` on this thread. Fails if a task that it depends
    /// on failed.
    #[track_caller]
    pub fn view<R>(&self, body: impl FnOnce(&T) -> R) -> Result<R> {
        // Alone with it, since it may not be `Sync`.
        // A panic cannot have changed it, and so must not poison it.
        let outcome = self.view_mut(|value| catch_unwind(AssertUnwindSafe(|| body(value))))?;
        Ok(outcome.unwrap_or_else(|panic| resume_unwind(panic)))
    }

    /// Like [`view`](Self::view), but `body` may change the value.
    #[track_caller]
    pub fn view_mut<R>(&self, body: impl FnOnce(&mut T) -> R) -> Result<R> {
        self.part.lend::<ReadWrite<Self>, R>(Mode::ReadWrite, body)
    }
}

impl<T> Clone for Object<T> {
    fn clone(&self) -> Self {
        Object { part: self.part.clone(), value: PhantomData }
    }
}

impl<T> fmt::Debug for Object<T> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "Object(#{})", self.part.data.id)
    }
}

macro_rules! operand {
    ($($mode:ident => $cpu:ty, $view:expr;)*) => {$(
        impl<T> sealed::Sealed for $mode<Object<T>> {}

        impl<T: Send + 'static> Access for $mode<Object<T>> {
            type Cpu<'a> = $cpu;
            type Device<'a> = ();
            type Shape = ();

            fn flatten(self, declared: &mut Declared) {
                declared.operands.0.push(self.0);
            }

            unsafe fn cpu<'a>((): &(), views: &mut HostViews<'a>) -> $cpu {
                // SAFETY: the caller's promise; the storage is one `T`, which is `Sync` if shared.
                unsafe { $view(views) }
            }

            fn device((): &(), _: &mut DeviceViews<'_>) {
                unreachable!("no device is a candidate")
            }
        }
    )*};
}

operand! {
    Read => &'a T, HostViews::one;
    Write => &'a mut T, HostViews::one_mut;
    ReadWrite => &'a mut T, HostViews::one_mut;
    Commute => &'a mut T, HostViews::one_mut;
}
