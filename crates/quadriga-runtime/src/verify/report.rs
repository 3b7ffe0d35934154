use std::fmt::{self, Display};
use std::panic::Location;
use std::path::PathBuf;

/// What [verify mode](crate::RuntimeBuilder::verify) has found.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Verification {
    /// How many tasks were run both on a device and on a core.
    pub compared: u64,
    /// The first whose results differ. No task after it is compared.
    pub difference: Option<Difference>,
    /// The tasks that could not be compared.
    pub uncompared: Vec<Uncompared>,
}

/// A task whose results on a device are not those of its CPU implementation.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Difference {
    /// Its name.
    pub task: String,
    /// Where it was submitted.
    pub location: &'static Location<'static>,
    /// The device's name.
    pub device: String,
    /// Which values differ, and anything to know about the cases.
    pub details: String,
    /// A file for `quadriga check` for each of its launches, in order.
    pub cases: Vec<PathBuf>,
}

/// Tasks of one name, submitted at one place, that could not be compared.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Uncompared {
    /// Their name.
    pub task: String,
    /// Where they were submitted.
    pub location: &'static Location<'static>,
    /// Why not.
    pub reason: String,
    /// How many there were.
    pub count: u64,
}

impl Display for Difference {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Difference { task, location, device, details, cases } = self;
        write!(formatter, "task {task:?} ({location}) differs on {device}: {details}")?;
        let to_check = match &cases[..] {
            [] => None,
            [only] => Some(only.as_path()),
            [first, ..] => first.ancestors().nth(2),
        };
        to_check.into_iter().try_for_each(|path| {
            write!(
                formatter,
                "; to see whose fault it is, run `quadriga check` on {}",
                path.display()
            )
        })
    }
}

impl Display for Verification {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (count, plural) = (self.compared, if self.compared == 1 { "" } else { "s" });
        write!(formatter, "verify mode compared {count} task{plural}")?;
        match &self.difference {
            Some(Difference { task, .. }) => {
                write!(formatter, ", and stopped at {task:?}, which differs")?
            }
            None if count > 0 => write!(formatter, ", and found no difference")?,
            None if self.uncompared.is_empty() => {
                write!(formatter, ": none ran on an OpenCL device")?
            }
            None => {}
        }
        self.uncompared.iter().try_for_each(|Uncompared { task, location, reason, count }| {
            write!(formatter, "\n  not compared: {count} of {task:?} ({location}): {reason}")
        })
    }
}
