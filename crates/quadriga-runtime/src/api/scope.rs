//! Tasks and handles that borrow the caller's memory.

use std::borrow::Cow;
use std::fmt;
use std::marker::PhantomData;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::ptr::NonNull;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use parking_lot::{Condvar, Mutex};
use quadriga_core::{Element, MatrixView, MatrixViewMut};

use super::access::Access;
use super::handle::{Matrix, Vector};
use super::part::Part;
use super::runtime::Runtime;
use super::submission::TaskBuilder;
use crate::data::{Layout, Storage};
use crate::error::{Error, Poison, Result};
use crate::ranks::step;
use crate::task::{Callback, Mode, is_inside_task};

/// Lets tasks borrow what outlives a call to [`Runtime::scope`].
pub struct Scope<'env> {
    runtime: Runtime,
    members: Members,
    loans: Mutex<Vec<Part>>,
    env: PhantomData<&'env mut &'env ()>,
}

/// The tasks of a scope that have not ended, and the first failure among those that have.
#[derive(Default)]
pub(super) struct Members {
    count: Arc<(Mutex<Count>, Condvar)>,
    /// Whether any concerns other ranks, which may then be the only ones to see it fail.
    pub are_distributed: AtomicBool,
}

type Count = (usize, Option<Arc<Poison>>);

impl Members {
    /// Counts a task in. The callback counts it out.
    pub fn join<'a>(&self) -> Callback<'a> {
        let shared = self.count.clone();
        shared.0.lock().0 += 1;
        Box::new(move |poison| {
            let (left, failure) = &mut *shared.0.lock();
            poison.inspect(|poison| Poison::keep_earliest(failure, poison));
            *left -= 1;
            if *left == 0 {
                shared.1.notify_all();
            }
        })
    }
}

impl Runtime {
    /// Runs `body`, whose tasks may borrow local variables and whose handles may lie in the
    /// caller's memory. Then waits for those tasks, and puts the handles' values in that memory.
    ///
    /// Fails with the error of `body`, or else with the first failure of its tasks or handles. If a
    /// task has a distributed operand, every rank waits and hears of the same failure of a task.
    ///
    /// ```
    /// # let runtime = quadriga_runtime::Runtime::builder().devices("cpu").build()?;
    /// let (mut values, factor) = ([1, 2, 3], 10);
    /// runtime.scope(|scope| {
    ///     let x = scope.borrow_mut(&mut values);
    ///     let scale = |x: &mut [i32]| x.iter_mut().for_each(|x| *x *= factor);
    ///     scope.task("scale", x.read_write()).cpu(scale).submit()
    /// })?;
    /// assert_eq!(values, [10, 20, 30]);
    /// # Ok::<(), quadriga_runtime::Error>(())
    /// ```
    #[track_caller]
    pub fn scope<'env, R>(&self, body: impl FnOnce(&Scope<'env>) -> Result<R>) -> Result<R> {
        if is_inside_task() {
            return Err(Error::WaitInsideTask);
        }
        let (runtime, members) = (self.clone(), Members::default());
        let scope = Scope { runtime, members, loans: Mutex::default(), env: PhantomData };
        let outcome = catch_unwind(AssertUnwindSafe(|| body(&scope)));
        let closed = scope.close();
        let value = outcome.unwrap_or_else(|panic| resume_unwind(panic))?;
        closed.map(|()| value)
    }
}

impl fmt::Debug for Scope<'_> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_struct("Scope").finish_non_exhaustive()
    }
}

impl<'env> Scope<'env> {
    /// Like [`Runtime::task`], but the closures may borrow.
    #[track_caller]
    pub fn task<A: Access>(
        &self,
        name: impl Into<Cow<'static, str>>,
        operands: A,
    ) -> TaskBuilder<'_, 'env, A> {
        // SAFETY: `Runtime::scope` closes the scope before `'env` ends, even on a panic.
        unsafe {
            TaskBuilder::new(self.runtime.engine(), Some(&self.members), name.into(), operands)
        }
    }

    /// A handle that can only be read. After the scope, using it is an error.
    pub fn borrow<T: Element>(&self, values: &'env [T]) -> Vector<T> {
        let layout = Layout::of::<T>(values.len(), 1, values.len());
        Vector::over(self.lend::<T>(values.as_ptr().cast_mut(), layout, false))
    }

    /// A handle whose values end up in `values`. After the scope, using it is an error.
    pub fn borrow_mut<T: Element>(&self, values: &'env mut [T]) -> Vector<T> {
        let layout = Layout::of::<T>(values.len(), 1, values.len());
        Vector::over(self.lend(values.as_mut_ptr(), layout, true))
    }

    /// Like [`borrow`](Self::borrow), for a matrix.
    pub fn borrow_matrix<T: Element>(&self, matrix: MatrixView<'env, T>) -> Matrix<T> {
        let layout = Layout::of::<T>(matrix.rows(), matrix.cols(), matrix.stride());
        Matrix::over(self.lend(matrix.as_ptr().cast_mut(), layout, false))
    }

    /// Like [`borrow_mut`](Self::borrow_mut), for a matrix.
    pub fn borrow_matrix_mut<T: Element>(&self, mut matrix: MatrixViewMut<'env, T>) -> Matrix<T> {
        let layout = Layout::of::<T>(matrix.rows(), matrix.cols(), matrix.stride());
        Matrix::over(self.lend(matrix.as_mut_ptr(), layout, true))
    }

    fn lend<T: Element>(&self, first: *mut T, layout: Layout, is_writable: bool) -> Part {
        let first = NonNull::new(first).expect("it came from a reference").cast();
        let part = self.runtime.part::<T>(layout, Storage::borrowed(first, is_writable));
        self.loans.lock().push(part.clone());
        part
    }

    #[track_caller]
    fn close(self) -> Result<()> {
        let (state, all_done) = &*self.members.count;
        self.runtime.engine().watch(|limit| {
            let mut state = state.lock();
            all_done.wait_while_for(&mut state, |(left, _)| *left > 0, limit);
            state.0 == 0
        });
        let failure = state.lock().1.take();
        let mut outcome = match &self.runtime.engine().ranks {
            Some(ranks) if self.members.are_distributed.load(Relaxed) => {
                ranks.agree(step("ends a scope", ""), failure)
            }
            _ => failure.map_or(Ok(()), |poison| Err(poison.report())),
        };
        for part in self.loans.into_inner() {
            // Reading tells whether the values are good. Salvaging brings home the good ones even
            // so, waits out every user and transfer, and leaves no copy to be written back later.
            outcome = outcome.and(part.on_caller(Mode::Read, &mut |_| Ok(())));
            let revoked = part.on_caller(Mode::Salvage, &mut |operand| {
                operand[0].data.revoke();
                Ok(())
            });
            outcome = outcome.and(revoked);
        }
        outcome
    }
}
