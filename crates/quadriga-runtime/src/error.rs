use std::panic::Location;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use quadriga_core::Bytes;

/// A result whose error is Quadriga's, unless another is named.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why a call, or a task before it, failed.
///
/// The errors of the other modules and of [`std::io`] convert into this one, so `?` takes them all.
/// [`downcast_ref`](Self::downcast_ref) gives them back, with their evidence.
#[derive(Clone, Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// A setting cannot be understood or met.
    #[error("{setting}: {problem}")]
    #[non_exhaustive]
    Setting {
        /// The variable or the builder's method.
        setting: &'static str,
        /// What is wrong, and the choices.
        problem: String,
    },

    /// A shape, a range or a set of operands makes no sense.
    #[error("{0}")]
    Invalid(String),

    /// None of the runtime's workers can run a task.
    #[error("no worker can run task {task:?}: {reason}")]
    #[non_exhaustive]
    NoWorker {
        /// The task's name.
        task: String,
        /// What each kind of worker lacks.
        reason: String,
    },

    /// A task can only run on a device that its operands do not fit on.
    #[error(
        "task {task:?} needs {} on {device}, which is capped at {}; \
         raise QUADRIGA_DEVICE_MEMORY to at least that, or give the task smaller operands",
        Bytes(*needed), Bytes(*limit)
    )]
    #[non_exhaustive]
    DoesNotFit {
        /// The task's name.
        task: String,
        /// The device's name.
        device: String,
        /// The size of the task's operands in bytes.
        needed: u64,
        /// The device's cap in bytes.
        limit: u64,
    },

    /// The host has too little memory for a handle.
    #[error("a handle needs {} of host memory, and {} is free", Bytes(*needed), Bytes(*available))]
    #[non_exhaustive]
    OutOfMemory {
        /// The handle's size in bytes.
        needed: u64,
        /// What the process could still use, in bytes.
        available: u64,
    },

    /// A task panicked or returned an error, so what it was to write has no value.
    #[error("task {task:?}, submitted at {location}, failed: {cause}")]
    #[non_exhaustive]
    TaskFailed {
        /// The name of the first task that failed.
        task: String,
        /// Where that task was submitted.
        location: &'static Location<'static>,
        /// Its error or its panic's message.
        cause: String,
    },

    /// A device stopped working, and took with it the data that only it held.
    #[error("{device} failed: {cause}{}", in_flight(tasks))]
    #[non_exhaustive]
    DeviceFailed {
        /// The device's name.
        device: String,
        /// The tasks in flight, oldest first, each with where it was submitted.
        tasks: Vec<String>,
        /// The driver's error.
        cause: String,
    },

    /// Something that this result needs has failed on a rank.
    #[error("on rank {rank}: {cause}")]
    #[non_exhaustive]
    OnRank {
        /// Where it failed.
        rank: usize,
        /// The error there.
        cause: String,
    },

    /// The ranks have not made the same calls in the same order, and can do no more together.
    #[error("{difference}")]
    #[non_exhaustive]
    Diverged {
        /// The first call in which two of them differ.
        difference: String,
    },

    /// A task waited for other tasks, which could be waiting for it.
    #[error(
        "cannot wait inside a task or while a handle is being viewed; \
         make the data an operand instead"
    )]
    WaitInsideTask,

    /// An OpenCL program could not be loaded.
    #[error(transparent)]
    OpenCl(#[from] quadriga_opencl::Error),

    /// An error of another module, such as a singular matrix or a bad file, or of your own.
    #[error(transparent)]
    #[non_exhaustive]
    Other {
        /// That error.
        error: Arc<dyn std::error::Error + Send + Sync>,
    },
}

impl Error {
    /// Wraps an error or a message of your own, such as an operator or a scope's body may return.
    pub fn other(error: impl Into<Box<dyn std::error::Error + Send + Sync>>) -> Error {
        Error::Other { error: error.into().into() }
    }

    /// The error that this one was converted from, if it has the type `E`.
    pub fn downcast_ref<E: std::error::Error + 'static>(&self) -> Option<&E> {
        let error: &(dyn std::error::Error + 'static) = match self {
            Error::OpenCl(error) => error,
            Error::Other { error } => &**error,
            _ => return None,
        };
        error.downcast_ref()
    }
}

macro_rules! others {
    ($($other:ty),*) => {$(
        impl From<$other> for Error {
            fn from(error: $other) -> Error {
                Error::other(error)
            }
        }
    )*};
}

others!(std::io::Error, quadriga_io::Error, quadriga_trace::Error);

fn in_flight(tasks: &[String]) -> String {
    const SHOWN: usize = 8;
    match tasks.len() {
        0 => String::new(),
        1..=SHOWN => format!("; in flight: {}", tasks.join(", ")),
        count => format!("; in flight: {} and {} more", tasks[..SHOWN].join(", "), count - SHOWN),
    }
}

/// A failure on its way from the task that caused it to those that needed its results.
#[derive(Debug)]
pub(crate) struct Poison {
    /// The failed task's place in submission order: of two poisons, the earlier is reported.
    pub sequence: u64,
    error: Error,
    reported: AtomicBool,
}

/// One failure is not another, even if they read alike.
impl PartialEq for Poison {
    fn eq(&self, other: &Poison) -> bool {
        std::ptr::eq(self, other)
    }
}

impl Poison {
    pub fn new(sequence: u64, error: Error) -> Arc<Poison> {
        Arc::new(Poison { sequence, error, reported: AtomicBool::new(false) })
    }

    /// Puts `poison` in `slot` unless an earlier one is there.
    pub fn keep_earliest(slot: &mut Option<Arc<Poison>>, poison: &Arc<Poison>) {
        if slot.as_ref().is_none_or(|held| poison.sequence < held.sequence) {
            *slot = Some(poison.clone());
        }
    }

    /// The error, to be handed to the user.
    pub fn report(&self) -> Error {
        self.reported.store(true, Ordering::Relaxed);
        self.error.clone()
    }

    /// The error, where the user will not see it.
    pub fn peek(&self) -> Error {
        self.error.clone()
    }

    pub fn was_reported(&self) -> bool {
        self.reported.load(Ordering::Relaxed)
    }
}
