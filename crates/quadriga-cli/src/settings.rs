//! The flags that stand for the runtime's environment variables.

use std::env;
use std::path::PathBuf;
use std::time::Duration;

use clap::builder::{PathBufValueParser, PossibleValuesParser, TypedValueParser};
use quadriga::{Error, Runtime, RuntimeBuilder};
use quadriga_core::Bytes;

use crate::answer::Complaint;
use crate::ranks;

#[derive(clap::Args)]
#[command(next_help_heading = "Workers")]
pub struct Settings {
    /// Comma list of cpu, cpu:N, gpu and opencl:TEXT, for a device's index or part of its name
    /// [default: the cores and every GPU] [env: QUADRIGA_DEVICES]
    #[arg(long, global = true, value_name = "LIST")]
    devices: Option<String>,

    /// The most memory to use on each device, such as 64MiB [env: QUADRIGA_DEVICE_MEMORY]
    #[arg(long, global = true, value_name = "SIZE")]
    device_memory: Option<Bytes>,

    /// How tasks are given to workers: auto, eager, steal, priority or model [default: auto]
    /// [env: QUADRIGA_SCHEDULER]
    #[arg(long, global = true, value_name = "NAME")]
    scheduler: Option<String>,

    /// Where compiled kernels and the tuning are kept [env: QUADRIGA_CACHE_DIR]
    #[arg(long, global = true, value_name = "FOLDER")]
    cache_dir: Option<PathBuf>,

    /// Record the run in this file, for Perfetto or `quadriga report` [env: QUADRIGA_TRACE]
    #[arg(long, global = true, value_name = "FILE")]
    #[arg(value_parser = PathBufValueParser::new().try_map(not_a_matrix))]
    trace: Option<PathBuf>,

    /// Also run each of the devices' tasks on a core, and save the first that differs in this
    /// folder, for `quadriga check` [env: QUADRIGA_VERIFY]
    #[arg(long, global = true, value_name = "FOLDER")]
    verify: Option<PathBuf>,

    /// How far --verify lets floats differ, as a share of their size [default: 1e-3 in f32, 1e-8
    /// in f64] [env: QUADRIGA_VERIFY_TOLERANCE]
    #[arg(long, global = true, value_name = "SHARE")]
    verify_tolerance: Option<f64>,

    /// Warn, naming what is running, when no task has ended for this long; 0 for never [default: 60]
    /// [env: QUADRIGA_WATCHDOG]
    #[arg(long, global = true, value_name = "SECONDS")]
    #[arg(value_parser = patience, allow_negative_numbers = true)]
    watchdog: Option<Duration>,

    /// Whether processes that mpirun started work together as ranks [default: on] [env: QUADRIGA_MPI]
    #[arg(
        long,
        global = true,
        value_name = "on|off",
        hide_possible_values = true,
        ignore_case = true
    )]
    #[arg(value_parser = PossibleValuesParser::new(["on", "off"]).map(|text| text.eq_ignore_ascii_case("on")))]
    mpi: Option<bool>,

    /// The most of other ranks' values that a rank keeps, such as 1GiB [env: QUADRIGA_REMOTE_MEMORY]
    #[arg(long, global = true, value_name = "SIZE")]
    remote_memory: Option<Bytes>,
}

impl Settings {
    pub fn start_runtime(&self) -> Result<Runtime, Complaint> {
        ranks::join(&self.builder());
        ranks::together(self.builder().build().map_err(|error| self.explain(error)))
    }

    pub fn builder(&self) -> RuntimeBuilder {
        let mut builder = Runtime::builder();
        if let Some(list) = &self.devices {
            builder = builder.devices(list);
        }
        if let Some(Bytes(bytes)) = self.device_memory {
            builder = builder.device_memory(bytes);
        }
        if let Some(name) = &self.scheduler {
            builder = builder.scheduler(name);
        }
        if let Some(folder) = &self.cache_dir {
            builder = builder.cache_dir(folder);
        }
        if let Some(path) = &self.trace {
            builder = builder.trace(path);
        }
        if let Some(folder) = &self.verify {
            builder = builder.verify(folder);
        }
        if let Some(share) = self.verify_tolerance {
            builder = builder.verify_tolerance(share);
        }
        if let Some(patience) = self.watchdog {
            builder = builder.watchdog(patience);
        }
        if let Some(is_on) = self.mpi {
            builder = builder.mpi(is_on);
        }
        if let Some(Bytes(bytes)) = self.remote_memory {
            builder = builder.remote_memory(bytes);
        }
        builder
    }

    /// Calls a setting by its flag, if that was given.
    pub fn explain(&self, error: Error) -> Complaint {
        match &error {
            Error::Setting { setting, problem, .. } => {
                let others = [
                    ("QUADRIGA_TRACE", self.trace.is_some().then_some("--trace")),
                    ("QUADRIGA_VERIFY", self.verify.is_some().then_some("--verify")),
                    (
                        "QUADRIGA_VERIFY_TOLERANCE",
                        self.verify_tolerance.map(|_| "--verify-tolerance"),
                    ),
                ];
                let flag =
                    self.choices().into_iter().chain(others).find(|(name, _)| name == setting);
                let name = flag.and_then(|(_, flag)| flag).unwrap_or(setting);
                Complaint::trouble(format!("{name}: {problem}"))
            }
            _ => error.into(),
        }
    }

    /// Whether a flag or a variable asks for something that might not be possible.
    pub fn makes_a_choice(&self) -> bool {
        self.choices().iter().any(|(variable, flag)| flag.is_some() || is_set(variable))
    }

    /// Each variable, with its flag if that was given.
    fn choices(&self) -> [(&'static str, Option<&'static str>); 4] {
        [
            ("QUADRIGA_DEVICES", self.devices.is_some().then_some("--devices")),
            ("QUADRIGA_DEVICE_MEMORY", self.device_memory.is_some().then_some("--device-memory")),
            ("QUADRIGA_SCHEDULER", self.scheduler.is_some().then_some("--scheduler")),
            ("QUADRIGA_WATCHDOG", self.watchdog.is_some().then_some("--watchdog")),
        ]
    }
}

/// `solve --trace A.mtx B.npy`, with the trace's name forgotten, must not destroy A.
fn not_a_matrix(path: PathBuf) -> Result<PathBuf, &'static str> {
    let name = path.to_string_lossy().to_lowercase();
    if [".mtx", ".gz", ".npy", ".npz", ".csv"].iter().any(|ending| name.ends_with(ending)) {
        return Err("that is a matrix file's name; name the trace, as in --trace run.json");
    }
    Ok(path)
}

fn patience(text: &str) -> Result<Duration, &'static str> {
    let time = text.parse().ok().and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
    time.ok_or("give a number of seconds; 0 turns the watchdog off")
}

fn is_set(variable: &str) -> bool {
    env::var_os(variable).is_some_and(|value| !value.is_empty())
}
