use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;
use std::{env, fmt};

use quadriga_core::Bytes;
use quadriga_mpi::{Job, Share};
use quadriga_opencl::{Device, Discovery};

use super::launcher;
use super::runtime::Runtime;
use super::scheduler::{self, Scheduler};
use super::selection::select;
use super::session::{Session, Settings};
use crate::error::{Error, Result};
use crate::ranks::Ranks;
use crate::task::is_inside_task;
use crate::verify::Verifier;

const DEVICES: &str = "QUADRIGA_DEVICES";
const DEVICE_MEMORY: &str = "QUADRIGA_DEVICE_MEMORY";
const SCHEDULER: &str = "QUADRIGA_SCHEDULER";
const TRACE: &str = "QUADRIGA_TRACE";
const VERIFY: &str = "QUADRIGA_VERIFY";
const VERIFY_TOLERANCE: &str = "QUADRIGA_VERIFY_TOLERANCE";
const WATCHDOG: &str = "QUADRIGA_WATCHDOG";
const CACHE_DIR: &str = "QUADRIGA_CACHE_DIR";
const MPI: &str = "QUADRIGA_MPI";
const REMOTE_MEMORY: &str = "QUADRIGA_REMOTE_MEMORY";

/// Settings for a [`Runtime`]. One that is not set here comes from its environment variable.
///
/// ```
/// # use quadriga_runtime as quadriga;
/// let runtime = quadriga::Runtime::builder().devices("cpu:2").scheduler("eager").build()?;
/// assert_eq!(runtime.statistics().workers.len(), 2);
/// # Ok::<(), quadriga::Error>(())
/// ```
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct RuntimeBuilder {
    devices: Option<String>,
    device_memory: Option<u64>,
    scheduler: Option<Scheduling>,
    trace: Option<PathBuf>,
    verify: Option<PathBuf>,
    verify_tolerance: Option<f64>,
    watchdog: Option<Duration>,
    cache_dir: Option<PathBuf>,
    mpi: Option<bool>,
    remote_memory: Option<u64>,
    available: Option<Vec<Device>>,
}

#[derive(Clone)]
enum Scheduling {
    Named(String),
    Custom(Arc<dyn Scheduler>),
}

impl fmt::Debug for Scheduling {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(if let Scheduling::Named(name) = self { name } else { "custom" })
    }
}

impl RuntimeBuilder {
    /// The workers to use, as in `QUADRIGA_DEVICES`: a comma list of `cpu`, `cpu:N` for N workers,
    /// `gpu`, and `opencl:TEXT` for a device's index, part of its or its platform's name, or
    /// `pocl`. The default is the cores and every GPU.
    ///
    /// Without `cpu`, a task that none of the devices can run is an error.
    pub fn devices(mut self, list: impl Into<String>) -> Self {
        self.devices = Some(list.into());
        self
    }

    /// The most bytes that handles may take on each device, as in `QUADRIGA_DEVICE_MEMORY`. The
    /// default is nearly all of the device's memory.
    pub fn device_memory(mut self, bytes: u64) -> Self {
        self.device_memory = Some(bytes);
        self
    }

    /// How tasks are given to workers, as in `QUADRIGA_SCHEDULER`: `auto`, the default, or `eager`,
    /// `steal`, `priority` or `model`.
    pub fn scheduler(mut self, name: impl Into<String>) -> Self {
        self.scheduler = Some(Scheduling::Named(name.into()));
        self
    }

    /// A scheduler of your own.
    pub fn custom_scheduler(mut self, scheduler: impl Scheduler) -> Self {
        self.scheduler = Some(Scheduling::Custom(Arc::new(scheduler)));
        self
    }

    /// A file for a trace in Chrome's trace event format, as in `QUADRIGA_TRACE`. It is complete
    /// after each [`wait_all`](Runtime::wait_all), and when the runtime is dropped or the process
    /// exits.
    pub fn trace(mut self, file: impl Into<PathBuf>) -> Self {
        self.trace = Some(file.into());
        self
    }

    /// Turns on verify mode, as `QUADRIGA_VERIFY` does: every task that can run on a device does, and
    /// is also run on a core. The launches of the first whose results differ are saved in `folder`,
    /// as cases for `quadriga check`. [`Runtime::verification`] has what was found, which is also
    /// written on standard error.
    pub fn verify(mut self, folder: impl Into<PathBuf>) -> Self {
        self.verify = Some(folder.into());
        self
    }

    /// How far verify mode lets floats differ, as in `QUADRIGA_VERIFY_TOLERANCE`: a share of their
    /// size and of their operand's typical size. The default is 1e-3 for `f32` and 1e-8 for `f64`.
    pub fn verify_tolerance(mut self, share: f64) -> Self {
        self.verify_tolerance = Some(share);
        self
    }

    /// How long a wait may see no task end before a warning names what is running, as in
    /// `QUADRIGA_WATCHDOG`, which is in seconds. The default is a minute, and zero turns it off.
    pub fn watchdog(mut self, patience: Duration) -> Self {
        self.watchdog = Some(patience);
        self
    }

    /// Where compiled kernels and learned speeds are kept, as in `QUADRIGA_CACHE_DIR`. The default
    /// is `quadriga` in the platform's cache folder.
    pub fn cache_dir(mut self, folder: impl Into<PathBuf>) -> Self {
        self.cache_dir = Some(folder.into());
        self
    }

    /// Whether processes that `mpirun` or `srun` started together work as the ranks of one job, as in
    /// `QUADRIGA_MPI`, which is `on` or `off`. By default they do, which needs the feature `mpi`.
    pub fn mpi(mut self, is_on: bool) -> Self {
        self.mpi = Some(is_on);
        self
    }

    /// The most bytes of other ranks' values that a rank keeps, as in `QUADRIGA_REMOTE_MEMORY`. It
    /// must be the same on all. The default is at most an eighth of a rank's share of free memory.
    pub fn remote_memory(mut self, bytes: u64) -> Self {
        self.remote_memory = Some(bytes);
        self
    }

    /// Starts the workers. Under `mpirun`, the first call also waits for the other ranks.
    pub fn build(self) -> Result<Runtime> {
        let job = self.job()?;
        let ranks = size(self.remote_memory, REMOTE_MEMORY)
            .map(|budget| job.map(|job| Ranks::new(job, budget)))?;
        let (list, cache) = (self.device_list()?, chosen_cache_dir(&self));
        let cap = size(self.device_memory, DEVICE_MEMORY)?;
        if cap == Some(0) {
            return Err(invalid(DEVICE_MEMORY)("nothing fits in 0 bytes; try 64MiB".into()));
        }
        let scheduler = match self.scheduler {
            Some(Scheduling::Custom(scheduler)) => Ok(scheduler),
            Some(Scheduling::Named(name)) => scheduler::named(&name),
            None => scheduler::named(text_of(SCHEDULER)?.as_deref().unwrap_or("auto")),
        };
        let scheduler = scheduler.map_err(invalid(SCHEDULER))?;
        let patience = match self.watchdog {
            Some(patience) => patience,
            None => {
                seconds(text_of(WATCHDOG)?.as_deref().unwrap_or("60")).map_err(invalid(WATCHDOG))?
            }
        };
        let patience = if patience.is_zero() { Duration::MAX } else { patience };
        // What is learned of stand-in devices is only kept on request.
        let saves_models = self.available.is_none() || self.cache_dir.is_some();
        let discover = || match self.available {
            Some(devices) => Discovery { devices, problems: vec![] },
            None => launcher::discover(list.is_none()),
        };
        let share = job.map_or_else(Share::whole, |job| job.share);
        launcher::warn_of_idle_cores(share);
        let selection = select(list.as_deref(), cap, share, discover).map_err(invalid(DEVICES))?;
        let trace = self.trace.or_else(|| path_in(TRACE));
        let verifier = self
            .verify
            .or_else(|| path_in(VERIFY))
            .map(|folder| verifier(folder, self.verify_tolerance))
            .transpose()?;
        let settings = Settings {
            selection,
            scheduler,
            cache,
            saves_models,
            trace,
            verifier,
            patience,
            ranks,
        };
        Session::start(settings).map(Runtime::over)
    }

    pub(super) fn job(&self) -> Result<Option<&'static Job>> {
        let is_on =
            match (self.mpi, text_of(MPI)?.map(|text| text.trim().to_lowercase()).as_deref()) {
                (Some(is_on), _) => is_on,
                (None, None | Some("on")) => true,
                (None, Some("off")) => false,
                (None, Some(text)) => {
                    return Err(invalid(MPI)(format!("{text:?} is neither on nor off")));
                }
            };
        // MPI may survey the machine, which starts the OpenCL loader.
        let join = || quadriga_opencl::keeping_driver_list(|| Job::join(is_inside_task));
        if is_on { join().map_err(invalid(MPI)) } else { Ok(None) }
    }

    fn device_list(&self) -> Result<Option<String>> {
        if self.devices.is_some() { Ok(self.devices.clone()) } else { text_of(DEVICES) }
    }
}

/// Has the builder choose among `devices`, such as simulated ones, in place of those installed.
pub fn choose_among(builder: RuntimeBuilder, devices: Vec<Device>) -> RuntimeBuilder {
    RuntimeBuilder { available: Some(devices), ..builder }
}

fn verifier(folder: PathBuf, tolerance: Option<f64>) -> Result<Verifier> {
    let refuse = |shown: String| {
        invalid(VERIFY_TOLERANCE)(format!("{shown} is not a number from 0 up, such as 1e-6"))
    };
    let parse = |text: String| text.trim().parse().map_err(|_| refuse(format!("{text:?}")));
    let tolerance = match tolerance {
        None => text_of(VERIFY_TOLERANCE)?.map(parse).transpose()?,
        given => given,
    };
    if let Some(share) = tolerance.filter(|share| !(0.0..f64::INFINITY).contains(share)) {
        return Err(refuse(share.to_string()));
    }
    let shown = folder.display().to_string();
    Verifier::new(folder, tolerance).map_err(|error| {
        invalid(VERIFY)(format!("cannot save cases in the folder {shown}: {error}"))
    })
}

/// The installed OpenCL devices that the builder would use, and whether a list names them.
pub fn chosen_devices(builder: &RuntimeBuilder) -> Result<(Vec<Device>, bool)> {
    let list = builder.device_list()?;
    let selection = select(list.as_deref(), None, Share::whole(), quadriga_opencl::discover)
        .map_err(invalid(DEVICES))?;
    Ok((selection.devices.into_iter().map(|(device, _)| device).collect(), list.is_some()))
}

/// The cache folder that the builder would use.
pub fn chosen_cache_dir(builder: &RuntimeBuilder) -> Option<PathBuf> {
    let named = builder.cache_dir.clone().or_else(|| path_in(CACHE_DIR));
    named.or_else(|| Some(dirs::cache_dir()?.join("quadriga")))
}

/// An empty variable counts as unset.
fn text_of(variable: &'static str) -> Result<Option<String>> {
    match env::var(variable) {
        Ok(text) => Ok(Some(text).filter(|text| !text.trim().is_empty())),
        Err(env::VarError::NotPresent) => Ok(None),
        Err(error) => Err(invalid(variable)(error.to_string())),
    }
}

fn size(given: Option<u64>, variable: &'static str) -> Result<Option<u64>> {
    let bytes = match given {
        None => text_of(variable)?.map(|text| text.parse().map(|Bytes(bytes)| bytes)),
        given => given.map(Ok),
    };
    bytes.transpose().map_err(invalid(variable))
}

fn path_in(variable: &str) -> Option<PathBuf> {
    env::var_os(variable).filter(|path| !path.is_empty()).map(PathBuf::from)
}

fn seconds(text: &str) -> std::result::Result<Duration, String> {
    let parsed = text.trim().parse().ok().and_then(|count| Duration::try_from_secs_f64(count).ok());
    parsed.ok_or_else(|| format!("{text:?} is not a number of seconds; 0 turns the watchdog off"))
}

fn invalid(setting: &'static str) -> impl Fn(String) -> Error {
    move |problem| Error::Setting { setting, problem }
}
