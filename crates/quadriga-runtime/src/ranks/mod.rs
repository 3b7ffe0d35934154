//! Runs one program as several ranks.
//!
//! A distributed handle's `Data` has no values and no books. It has a [`Spread`]: the owner of each
//! block, and this rank's own blocks, which are ordinary data. Every call on such a handle is a *step*
//! that all ranks take in the same order. A step puts ordinary data in place of each operand, and
//! submits this rank's ends of the messages as tasks on that data. So the engine orders messages,
//! stages them to and from devices and passes poison through them, as it does for any task.
//!
//! | Module | Its job |
//! |---|---|
//! | `distribution`, `spread` | Who owns what |
//! | `directory` | Who has a copy of what. It is the same on every rank |
//! | `route` | The messages and copies of one step |
//! | `tasks`, `handles` | The steps: a task, and a handle's own methods |
//! | `skip` | The short way through a task that another rank runs |
//! | `allowance` | Keeps receives from running ahead of the memory that they need |
//! | `errand` | The tasks that send, receive and copy |
//!
//! No step can deadlock. Every task follows only tasks from earlier in the common order, and both
//! ends of a message have the same place in it. So the earliest unfinished one can always go on.

mod allowance;
mod directory;
pub(crate) mod distribution;
pub(crate) mod errand;
pub(crate) mod handles;
mod route;
pub(crate) mod skip;
pub(crate) mod spread;
pub(crate) mod tasks;

use std::borrow::Cow;
use std::panic::Location;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Weak};

use parking_lot::Mutex;
use quadriga_mpi::{Divergence, Failure, Job, Step};
use rustc_hash::FxHashMap;

use self::route::Books;
pub(crate) use self::spread::Spread;
use crate::data::Spares;
use crate::engine::Engine;
use crate::error::{Error, Poison, Result};
use crate::task::is_inside_task;

/// A runtime's part in a job.
pub(crate) struct Ranks {
    pub job: &'static Job,
    /// The most bytes of other ranks' values that one rank keeps.
    budget: u64,
    /// For messages to end their tasks with.
    engine: Weak<Engine>,
    books: Mutex<Books>,
    spares: Arc<Spares>,
    /// Whether there has been a step since `wait_all` last asked the other ranks.
    has_stepped: AtomicBool,
    /// A failure may come in many messages, and is reported if any of them is.
    failures: Mutex<FxHashMap<Failure, Weak<Poison>>>,
    pub messages_received: AtomicU64,
    pub bytes_received: AtomicU64,
}

#[doc(hidden)]
impl From<Divergence> for Error {
    fn from(Divergence(difference): Divergence) -> Error {
        Error::Diverged { difference }
    }
}

impl Ranks {
    /// Without a `budget`, it is a power of two near an eighth of a rank's share of the memory.
    pub fn new(job: &'static Job, budget: Option<u64>) -> Ranks {
        let budget = budget.unwrap_or(1 << (job.least_memory / 8).max(1).ilog2());
        Ranks {
            job,
            budget,
            engine: Weak::new(),
            books: Mutex::new(Books::new(job.size, budget)),
            spares: Arc::new(Spares::few()),
            has_stepped: AtomicBool::new(false),
            failures: Mutex::default(),
            messages_received: AtomicU64::new(0),
            bytes_received: AtomicU64::new(0),
        }
    }

    pub fn serving(self, engine: Weak<Engine>) -> Ranks {
        Ranks { engine, ..self }
    }

    /// Fails if this thread may not take a step now.
    #[inline]
    pub fn check(&self) -> Result<()> {
        if is_inside_task() {
            return Err(Error::Invalid(
                "a task, a callback or a view cannot use a distributed handle, since the ranks \
                 would do so at different points; use it from the program's own thread"
                    .into(),
            ));
        }
        Ok(self.job.check()?)
    }

    /// Waits for every rank's outcome, and gives all of them the same: the lowest rank's failure.
    pub fn agree(&self, step: Step, own: Option<Arc<Poison>>) -> Result<()> {
        let own = own.map(|poison| self.failure_of(poison.report()));
        match self.job.exchange(step, &own)?.into_iter().flatten().next() {
            Some(failure) => Err(self.poison_of(failure, u64::MAX).report()),
            None => Ok(()),
        }
    }

    /// What `wait_all` does once this rank is idle. It asks the others only after distributed work.
    #[track_caller]
    pub fn end_wait_for_all(&self, own: Option<Arc<Poison>>) -> Result<()> {
        match self.has_stepped.swap(false, Relaxed) {
            true => self.agree(step("has waited for all tasks", ""), own),
            false => own.map_or(Ok(()), |poison| Err(poison.report())),
        }
    }

    /// The error as other ranks are to hear of it.
    fn failure_of(&self, error: Error) -> Failure {
        match error {
            Error::OnRank { rank, cause } => Failure::OnRank(rank, cause),
            Error::Diverged { difference } => Failure::Diverged(Divergence(difference)),
            error => Failure::OnRank(self.job.rank, error.to_string()),
        }
    }

    fn poison_of(&self, failure: Failure, sequence: u64) -> Arc<Poison> {
        let mut known = self.failures.lock();
        known.get(&failure).and_then(Weak::upgrade).unwrap_or_else(|| {
            let error = match failure.clone() {
                Failure::OnRank(rank, cause) => Error::OnRank { rank, cause },
                Failure::Diverged(divergence) => divergence.into(),
            };
            let poison = Poison::new(sequence, error);
            if matches!(failure, Failure::Diverged(_)) {
                // The job tells of it when it ends, whether or not anything reads the results.
                poison.report();
            }
            if known.len() == known.capacity() {
                known.retain(|_, poison| poison.strong_count() > 0);
            }
            known.insert(failure, Arc::downgrade(&poison));
            poison
        })
    }
}

/// A step at the caller's line.
#[track_caller]
pub(crate) fn step(action: &'static str, subject: impl Into<Cow<'static, str>>) -> Step {
    Step::new(action, subject.into(), Some(Location::caller()))
}
