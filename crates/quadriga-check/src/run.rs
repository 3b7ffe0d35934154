//! What came of one run on one device.

use std::fmt::{self, Display};
use std::time::Duration;

use crate::{Error, Place};

/// For each argument, its contents after the launch if it is a buffer that is compared.
pub type Outputs = Vec<Option<Vec<u8>>>;

/// One run on one device.
#[derive(Clone, Debug)]
pub struct Run<T = Outputs> {
    /// How it ended.
    pub outcome: Outcome<T>,
    /// Oclgrind's findings or, on a real device, the writes into guard zones.
    pub findings: Vec<Finding>,
    /// From the request to its end, with the build.
    pub time: Duration,
}

/// How a run ended.
#[derive(Clone, Debug)]
pub enum Outcome<T = Outputs> {
    /// It ran to its end.
    Finished(T),
    /// The process died, the device faulted, or Oclgrind gave up, as the text says.
    Crashed(String),
    /// It was stopped at its time limit.
    TimedOut(Stage),
    /// The compiler's messages.
    BuildError(String),
    /// The driver refused the launch.
    LaunchError(String),
    /// The case does not fit the kernel's signature.
    Mismatch(Error),
    /// The device lacks what the case needs.
    Skipped(String),
    /// The caller stopped it.
    Cancelled,
}

impl<T> Outcome<T> {
    /// What it gave, if it finished.
    pub fn finished(&self) -> Option<&T> {
        match self {
            Outcome::Finished(result) => Some(result),
            _ => None,
        }
    }

    /// Why it did not finish.
    pub fn trouble(&self) -> Option<String> {
        match self {
            Outcome::Finished(_) => None,
            Outcome::Crashed(text)
            | Outcome::BuildError(text)
            | Outcome::LaunchError(text)
            | Outcome::Skipped(text) => Some(text.clone()),
            Outcome::TimedOut(stage) => Some(format!("ran out of time while {stage}")),
            Outcome::Mismatch(error) => Some(error.message.clone()),
            Outcome::Cancelled => Some("cancelled".into()),
        }
    }
}

/// The parts of a run. Each has the whole time limit.
#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub enum Stage {
    /// The process starts and opens its device.
    Loading,
    /// The program is compiled.
    Building,
    /// The kernel runs. Some drivers finish compiling it here.
    Running,
}

impl Display for Stage {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(match self {
            Stage::Loading => "loading the driver",
            Stage::Building => "building",
            Stage::Running => "running",
        })
    }
}

/// Something that a kernel was seen to do and must not.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Finding {
    /// What sort of fault it is.
    pub kind: FindingKind,
    /// Where in the source. A guard zone cannot tell.
    pub place: Option<Place>,
    /// The other access of a race, if it is on another line.
    pub other: Option<Place>,
    /// What happened, the first time.
    pub message: String,
    /// How often it was reported.
    pub count: u64,
}

/// What sort of fault a [`Finding`] is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum FindingKind {
    /// Work-items touch the same memory with nothing to order them.
    Race,
    /// The work-items of a group do not all reach the same barrier or copy.
    Divergence,
    /// An access outside its object, or a misaligned one.
    OutOfBounds,
    /// A value that was never set is stored or decides something.
    Uninitialized,
}

impl Display for FindingKind {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(match self {
            FindingKind::Race => "race",
            FindingKind::Divergence => "divergence",
            FindingKind::OutOfBounds => "out-of-bounds",
            FindingKind::Uninitialized => "uninitialized",
        })
    }
}
