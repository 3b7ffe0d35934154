//! Starts the running test again, as the ranks of a job.

use std::ffi::OsStr;
use std::process::{Command, Stdio};
use std::{env, thread};

const CASE: &str = "QUADRIGA_TEST_CASE";

/// In a rank, what it was started to do.
pub fn case() -> Option<String> {
    env::var(CASE).ok()
}

/// In a rank, its number, which is known before any runtime is.
pub fn rank() -> usize {
    env::var("OMPI_COMM_WORLD_RANK").unwrap().parse().unwrap()
}

pub struct Launch(Command);

pub struct Ending {
    pub has_succeeded: bool,
    /// Both streams of all the ranks.
    pub output: String,
}

pub fn launch(ranks: usize, case: impl AsRef<OsStr>) -> Launch {
    let mut command = Command::new("mpirun");
    command.args(["--allow-run-as-root", "--oversubscribe", "--timeout", "150"]);
    // Shared memory alone, and no pause between the signals that end a failed job.
    command.args(["--mca", "pml", "ob1", "--mca", "btl", "self,vader"]);
    command.args(["--mca", "odls_base_sigkill_timeout", "0"]);
    command.args(["--mca", "mpi_yield_when_idle", "1"]).env("HWLOC_COMPONENTS", "-opencl");
    command.args(["-n", &ranks.to_string()]).arg(env::current_exe().unwrap());
    command.args(["--exact", thread::current().name().unwrap(), "--nocapture"]);
    command.env(CASE, case).stdin(Stdio::null());
    Launch(command)
}

impl Launch {
    pub fn end(mut self) -> Ending {
        let ended = self.0.output().expect("mpirun is needed; scripts/test installs Open MPI");
        let output = String::from_utf8_lossy(&[ended.stdout, ended.stderr].concat()).into_owned();
        assert!(!output.contains("time limit for job execution"), "the job hung:\n{output}");
        assert!(output.contains("running 1 test"), "the test was not run:\n{output}");
        Ending { has_succeeded: ended.status.success(), output }
    }

    #[track_caller]
    pub fn succeeds(self) -> String {
        let Ending { has_succeeded, output } = self.end();
        assert!(has_succeeded, "{output}");
        output
    }

    #[track_caller]
    pub fn fails(self) -> String {
        let Ending { has_succeeded, output } = self.end();
        assert!(!has_succeeded, "{output}");
        output
    }
}

/// Runs `program` on each of these numbers of ranks.
#[track_caller]
pub fn on_ranks(counts: &[usize], program: impl FnOnce()) {
    match case() {
        Some(_) => program(),
        None => counts.iter().for_each(|&ranks| _ = launch(ranks, "").succeeds()),
    }
}
