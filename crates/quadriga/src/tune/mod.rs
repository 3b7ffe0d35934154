//! Tunes the matrix product. `quadriga tune` is the promised interface.
//!
//! Every candidate runs in a worker process, so one that crashes or hangs costs only its trial.
//! Several workers build and check a round of candidates together. Then one times them in turn,
//! with nothing else on the device.

mod store;
mod timing;
mod worker;

use std::collections::HashSet;
use std::path::PathBuf;
use std::time::{Duration, Instant};
use std::{io, thread};

use quadriga_check::{Lab, Outcome, Worker, WorkerProgram};
use quadriga_core::host;
use quadriga_opencl::{Device, DeviceInfo, DeviceKind};
pub use quadriga_tuning::{Class, Database, Entry, Fault, Number, Trial};
use quadriga_tuning::{Failure, Lookup, Search, Target, Variant};

pub use self::store::Store;
pub(crate) use self::worker::work_if_asked;
use self::worker::{Reply, Request};
use crate::RuntimeBuilder;

/// The most workers, and the device memory that each may take with its context.
const MAX_WORKERS: usize = 16;
const WORKER_BYTES: u64 = 2 << 30;

/// Why tuning could not be done.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The settings cannot be met.
    #[error(transparent)]
    Setting(#[from] crate::Error),
    /// A database cannot be read.
    #[error(transparent)]
    Database(#[from] quadriga_tuning::Error),
    /// A file cannot be written.
    #[error("cannot write {}: {cause}", path.display())]
    Unwritable {
        /// The file.
        path: PathBuf,
        /// What the system said.
        cause: io::Error,
    },
    /// No worker process can be started.
    #[error(transparent)]
    Worker(#[from] quadriga_check::Error),
    /// There is nothing to tune, or nowhere to keep the result.
    #[error("{0}")]
    Impossible(String),
}

/// What to tune, and for how long.
#[derive(Clone, Debug)]
pub struct Options {
    /// The types.
    pub numbers: Vec<Number>,
    /// When to stop.
    pub deadline: Instant,
    /// How long a candidate may take to build and be checked, and again to be timed. The default
    /// is half a device's share of the time, from 10 to 60 seconds.
    pub timeout: Option<Duration>,
    /// Whether to forget the trials of earlier runs in these types.
    pub restarts: bool,
}

/// How far the search on one device has come.
#[derive(Clone, Debug)]
pub struct Report {
    /// The device's name.
    pub device: String,
    /// Every trial there, the earliest first.
    pub trials: Vec<Trial>,
    /// How many of them earlier runs made.
    pub resumed: usize,
}

/// Tunes the builder's devices, or every device if it names none and there is no GPU. The store is
/// brought up to date, and `on_trial` is called, after each trial.
pub fn run(
    builder: &RuntimeBuilder,
    store: &Store,
    options: &Options,
    on_trial: &dyn Fn(&str, &[Trial]),
) -> Result<Vec<Report>, Error> {
    let devices = devices(builder)?;
    store.check_writable()?;
    let lab = Lab::new(&WorkerProgram::this_program()?, &[], None)?;
    let tune = |(index, device): (usize, &Device)| {
        let left = options.deadline.saturating_duration_since(Instant::now());
        let share = left / (devices.len() - index) as u32;
        let usual = (share / 2).clamp(Duration::from_secs(10), Duration::from_secs(60));
        let (deadline, timeout) = (Instant::now() + share, options.timeout.unwrap_or(usual));
        let target = Target::of(device.info());
        Tuner { store, options, target, deadline, timeout }.tune(device.info(), &lab, on_trial)
    };
    devices.iter().enumerate().map(tune).collect()
}

fn devices(builder: &RuntimeBuilder) -> Result<Vec<Device>, Error> {
    let (mut devices, is_listed) = quadriga_runtime::chosen_devices(builder)?;
    if devices.is_empty() && !is_listed {
        devices = quadriga_opencl::discover().devices;
        devices.retain(|device| device.info().kind != DeviceKind::Other);
    }
    let mut known = HashSet::new();
    devices.retain(|device| known.insert(Target::of(device.info()).identity));
    if devices.is_empty() {
        return Err(Error::Impossible(
            "there is no OpenCL device to tune, and the cores need no tuning; `quadriga devices` \
             lists the devices, and --devices chooses among them"
                .into(),
        ));
    }
    Ok(devices)
}

struct Tuner<'a> {
    store: &'a Store,
    options: &'a Options,
    target: Target,
    /// The end of this device's share of the time.
    deadline: Instant,
    timeout: Duration,
}

impl Tuner<'_> {
    fn tune(
        &self,
        device: &DeviceInfo,
        lab: &Lab,
        on_trial: &dyn Fn(&str, &[Trial]),
    ) -> Result<Report, Error> {
        let (target, Options { numbers, restarts, .. }) = (&self.target, self.options);
        if !numbers.iter().any(|&number| target.supports(number)) {
            quadriga_opencl::warn(format_args!(
                "{} has none of the types that are to be tuned",
                device.name
            ));
        }
        let earlier = self.store.resume(target, if *restarts { numbers } else { &[] })?;
        let (resumed, lookup) = (earlier.len(), Lookup::new(self.store.database()?));
        let mut search = Search::new(target.clone(), &lookup, numbers, earlier);
        let mut workers = workers(device, lab)?;

        while Instant::now() < self.deadline {
            let round: Vec<_> = workers.iter().map_while(|_| search.offer()).collect();
            if round.is_empty() {
                break;
            }
            let checks = thread::scope(|scope| {
                let check =
                    |(worker, &candidate)| scope.spawn(move || self.ask(worker, candidate, &[]));
                let threads: Vec<_> = workers.iter_mut().zip(&round).map(check).collect();
                Vec::from_iter(
                    threads.into_iter().map(|t| t.join().expect("asking does not panic")),
                )
            });
            for (&(number, variant), check) in round.iter().zip(checks) {
                let reply = match check? {
                    Some(Ok(_)) => {
                        let classes = Class::all_on(target).iter().copied();
                        let classes = classes.filter(|class| class.admits(&variant, number));
                        let lead = |class| search.leader(number, class, None).map_or(0.0, |l| l.1);
                        let leads = Vec::from_iter(classes.map(|class| (class, lead(class))));
                        self.ask(&mut workers[0], (number, variant), &leads)?
                    }
                    other => other,
                };
                let Some(outcome) = reply else { continue };
                self.store.save(target, &mut search, Trial { number, variant, outcome })?;
                on_trial(&device.name, search.trials());
            }
        }
        Ok(Report { device: device.name.clone(), trials: search.trials().to_vec(), resumed })
    }

    /// Has a candidate checked, and timed in `leads`. Gives nothing if the budget ran out first.
    fn ask(
        &self,
        worker: &mut Worker,
        (number, variant): (Number, Variant),
        leads: &[(Class, f64)],
    ) -> Result<Option<Reply>, Error> {
        let left = self.deadline.saturating_duration_since(Instant::now());
        if left.is_zero() {
            return Ok(None);
        }
        let request =
            Request { cache_dir: self.store.folder().into(), number, variant, leads: leads.into() };
        let outcome = worker.job(&request.to_job(), left.min(self.timeout))?.outcome;
        // Attempts that are cut off add up, or a hang would use up every short run.
        if matches!(outcome, Outcome::TimedOut(_))
            && left < self.timeout
            && self.store.note_cut_off(&self.target, (number, variant), left)? < self.timeout
        {
            return Ok(None);
        }
        let failed = |fault, reason| Err(Failure { fault, reason });
        let reply = match outcome {
            Outcome::Finished(bytes) => worker::read_reply(&bytes),
            Outcome::Crashed(how) => {
                // This signal is how the system takes memory back.
                let fault = if how.contains("SIGKILL") { Fault::Starved } else { Fault::Broken };
                failed(fault, format!("it crashed: {how}"))
            }
            Outcome::Skipped(reason) => return Err(Error::Impossible(reason)),
            outcome => {
                failed(Fault::Starved, format!("it {}", outcome.trouble().unwrap_or_default()))
            }
        };
        if reply.is_err() {
            // A fault may have left its context dead.
            worker.stop();
        }
        Ok(Some(reply))
    }
}

fn workers(device: &DeviceInfo, lab: &Lab) -> Result<Vec<Worker>, Error> {
    let found = lab.all_targets().find(|target| {
        let info = &target.info;
        (&info.name, &info.platform, &info.driver_version)
            == (&device.name, &device.platform, &device.driver_version)
    });
    let target = found.ok_or_else(|| {
        Error::Impossible(format!(
            "a worker process cannot open {}; `quadriga selftest` says more of its driver",
            device.name
        ))
    })?;
    let fitting = (device.global_memory / WORKER_BYTES).clamp(1, MAX_WORKERS as u64) as usize;
    Ok((0..host::cores().min(fitting)).map(|_| Worker::new(target)).collect())
}
