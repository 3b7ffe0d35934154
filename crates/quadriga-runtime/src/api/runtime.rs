use std::borrow::Cow;
use std::fmt;
use std::panic::Location;
use std::sync::Arc;

use quadriga_core::{Element, extent};

use super::access::Access;
use super::builder::RuntimeBuilder;
use super::handle::{Matrix, Single, Vector};
use super::part::{Part, on_caller};
use super::session::Session;
use super::statistics::Statistics;
use super::submission::{TaskBuilder, Ticket};
use crate::data::{Data, Layout, Storage};
use crate::engine::Engine;
use crate::error::{Error, Result};
use crate::interrupt::interrupted;
use crate::ranks::handles::await_ticket;
use crate::task::is_inside_task;
use crate::verify::{Verification, Verifier};

/// The workers, and the tasks that they are to run.
///
/// The result of a program is that of running its tasks one by one, in the order in which they
/// were submitted. Clones share one runtime. Dropping the last waits for all tasks; handles can
/// still be read after that.
///
/// ```
/// # use quadriga_runtime as quadriga;
/// let runtime = quadriga::Runtime::new()?;
/// let x = runtime.register(vec![1.0, 2.0, 3.0]);
/// let sum = runtime.single(0.0);
///
/// runtime.task("double", x.read_write()).cpu(|x| x.iter_mut().for_each(|x| *x *= 2.0)).submit()?;
/// runtime.task("sum", (x.read(), sum.write())).cpu(|(x, sum)| *sum = x.iter().sum()).submit()?;
/// assert_eq!(sum.get()?, 12.0); // waits for both
/// # Ok::<(), quadriga::Error>(())
/// ```
#[derive(Clone)]
pub struct Runtime(Arc<Owner>);

/// The flag is set if dropping it waits for the tasks.
struct Owner(Arc<Session>, bool);

impl Runtime {
    /// Starts a runtime as the environment says: by default, on every core and GPU.
    pub fn new() -> Result<Runtime> {
        Runtime::builder().build()
    }

    /// Settings for a runtime.
    pub fn builder() -> RuntimeBuilder {
        RuntimeBuilder::default()
    }

    pub(super) fn over(session: Session) -> Runtime {
        Runtime(Arc::new(Owner(Arc::new(session), true)))
    }

    /// A runtime that holds the session as a handle does.
    pub(super) fn guest_of(session: &Arc<Session>) -> Runtime {
        Runtime(Arc::new(Owner(session.clone(), false)))
    }

    pub(super) fn session(&self) -> &Arc<Session> {
        &self.0.0
    }

    pub(super) fn engine(&self) -> &Engine {
        &self.0.0.engine
    }

    /// A handle that owns `values`. They are not copied.
    pub fn register<T: Element>(&self, values: Vec<T>) -> Vector<T> {
        let layout = Layout::of::<T>(values.len(), 1, values.len());
        Vector::over(self.part::<T>(layout, Storage::of(values)))
    }

    /// A handle to one value.
    pub fn single<T: Element>(&self, value: T) -> Single<T> {
        Single::over(self.register(vec![value]).part)
    }

    /// A handle to a matrix whose columns lie one after another in `values`.
    pub fn register_matrix<T: Element>(
        &self,
        rows: usize,
        cols: usize,
        values: Vec<T>,
    ) -> Result<Matrix<T>> {
        if rows.checked_mul(cols) != Some(values.len()) {
            let len = values.len();
            return Err(Error::Invalid(format!("{len} values are not a {rows} x {cols} matrix")));
        }
        self.register_strided(rows, cols, rows, values)
    }

    /// A handle to a matrix whose columns start `stride` elements apart in `values`.
    pub fn register_strided<T: Element>(
        &self,
        rows: usize,
        cols: usize,
        stride: usize,
        values: Vec<T>,
    ) -> Result<Matrix<T>> {
        if extent(rows, cols, stride).is_none_or(|needed| needed > values.len()) {
            return Err(Error::Invalid(format!(
                "{} values do not hold a {rows} x {cols} matrix with a stride of {stride}",
                values.len()
            )));
        }
        let layout = Layout::of::<T>(rows, cols, stride);
        Ok(Matrix::over(self.part::<T>(layout, Storage::of(values))))
    }

    /// A handle to `len` zeros. They take memory only where they are used; a lack of it is the
    /// error of the first task that needs it.
    pub fn zeros<T: Element>(&self, len: usize) -> Vector<T> {
        let layout = Layout::of::<T>(len, 1, len);
        Vector::over(self.part::<T>(layout, Storage::zeros::<T>(layout.bytes())))
    }

    /// A handle to a matrix of zeros, like [`zeros`](Runtime::zeros). Its stride is chosen for speed.
    pub fn zeros_matrix<T: Element>(&self, rows: usize, cols: usize) -> Matrix<T> {
        let layout = Layout::of::<T>(rows, cols, Layout::fast_stride(rows, cols, size_of::<T>()));
        Matrix::over(self.part::<T>(layout, Storage::zeros::<T>(layout.bytes())))
    }

    pub(super) fn part<T: Element>(&self, layout: Layout, storage: Storage) -> Part {
        self.whole(Data::new::<T>(Some(self.engine().id), layout, storage))
    }

    pub(super) fn whole(&self, data: Arc<Data>) -> Part {
        Part { session: self.0.0.clone(), rect: data.layout.whole, data }
    }

    /// Begins a task on `operands`. The name appears in errors, and tasks of one name share what
    /// is learned about their speed.
    #[track_caller]
    pub fn task<A: Access>(
        &self,
        name: impl Into<Cow<'static, str>>,
        operands: A,
    ) -> TaskBuilder<'_, 'static, A> {
        TaskBuilder::unscoped(self.engine(), name.into(), operands)
    }

    /// Waits for one task. Fails if it failed or was skipped.
    #[track_caller]
    pub fn wait(&self, ticket: &Ticket) -> Result<()> {
        if ticket.engine != self.engine().id {
            return Err(Error::Invalid("cannot wait for a task of another runtime".into()));
        }
        let task = match &self.engine().ranks {
            Some(ranks) if ticket.runner.is_some() => await_ticket(self.engine(), ranks, ticket)?,
            _ => ticket.task.clone(),
        };
        on_caller(self.engine(), Location::caller(), &[], task, &mut |_| Ok(()))
    }

    /// Waits until no task is left, and reports the first failure that has stopped a task since
    /// the last call.
    ///
    /// After work on distributed handles every rank must call it, and all get the same outcome.
    #[track_caller]
    pub fn wait_all(&self) -> Result<()> {
        if is_inside_task() {
            return Err(Error::WaitInsideTask);
        }
        while self.engine().progress.unfinished() > 0 {
            if !self.engine().await_count(self.engine().progress.submitted()) {
                return Err(interrupted());
            }
        }
        self.engine().tracer.flush();
        let failure = self.engine().failure.lock().take();
        match &self.engine().ranks {
            Some(ranks) => ranks.end_wait_for_all(failure),
            None => failure.map_or(Ok(()), |poison| Err(poison.report())),
        }
    }

    /// What [verify mode](RuntimeBuilder::verify) has found so far, if it is on. Does not wait.
    pub fn verification(&self) -> Option<Verification> {
        self.engine().verifier.as_ref().map(Verifier::report)
    }

    /// What the workers have done so far. Does not wait.
    pub fn statistics(&self) -> Statistics {
        Statistics::of(self.engine())
    }
}

impl fmt::Debug for Runtime {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let devices: Vec<_> = self.engine().devices.iter().map(|d| &d.info().name).collect();
        let cores = self.engine().cores.count();
        formatter.debug_struct("Runtime").field("cores", &cores).field("devices", &devices).finish()
    }
}

impl Drop for Owner {
    fn drop(&mut self) {
        if !self.1 || is_inside_task() {
            return;
        }
        let engine = &self.0.engine;
        engine.wait_until_idle();
        engine.warn_of_unread_failure();
    }
}
