//! A child process that runs cases on one device.

mod launch;
mod process;
mod protocol;
mod serve;
mod signature;

use std::borrow::Cow;
use std::ffi::OsString;
use std::path::PathBuf;
use std::process::Command;
use std::sync::atomic::AtomicBool;
use std::time::{Duration, Instant};

pub use process::stop_workers;
use process::{Ending, Process};
use protocol::{Answer, Failure, Request};
use quadriga_opencl::bare::Parameter;
use serde_bytes::ByteBuf;
pub use serve::{Job, serve_if_asked, serve_with};

use crate::oclgrind::{self, Messages};
use crate::{Case, Description, Error, Finding, FindingKind, Group, Outcome, Result, Run, Target};

/// A program whose `main` starts with [`serve_if_asked`].
#[derive(Clone, Debug)]
pub struct WorkerProgram(PathBuf);

impl WorkerProgram {
    /// The program that is running.
    pub fn this_program() -> Result<WorkerProgram> {
        let found = std::env::current_exe().map(WorkerProgram);
        found.map_err(|error| Error::new(format!("cannot find this program's file: {error}")))
    }

    /// Another program, built from the same version.
    pub fn at(path: impl Into<PathBuf>) -> WorkerProgram {
        WorkerProgram(path.into())
    }
}

/// Runs cases on one target, one at a time.
///
/// Its process starts with the first run. It is kept for the next unless the run crashed, was
/// stopped or wrote out of bounds, and is killed when the worker is dropped.
pub struct Worker {
    target: Target,
    variables: Vec<(OsString, OsString)>,
    is_uncached: bool,
    process: Option<Process>,
}

impl Worker {
    /// Starts nothing yet.
    pub fn new(target: &Target) -> Worker {
        Worker { target: target.clone(), variables: Vec::new(), is_uncached: false, process: None }
    }

    /// Sets a variable in the process's environment.
    #[must_use]
    pub fn env(mut self, name: impl Into<OsString>, value: impl Into<OsString>) -> Worker {
        self.variables.push((name.into(), value.into()));
        self
    }

    /// Keeps the programs out of the drivers' caches.
    #[must_use]
    pub fn uncached(mut self) -> Worker {
        self.is_uncached = true;
        self.env("POCL_KERNEL_CACHE", "0")
            .env("CUDA_CACHE_DISABLE", "1")
            .env("MESA_SHADER_CACHE_DISABLE", "true")
    }

    /// Builds and launches a case. Each [`Stage`](crate::Stage) may take `limit`.
    ///
    /// # Errors
    /// If the case is not valid, or no process can be started.
    pub fn run(&mut self, case: &Case, limit: Duration, cancel: &AtomicBool) -> Result<Run> {
        case.validate()?;
        if self.target.is_judge && case.buffers().any(|(.., buffer)| buffer.is_undefined) {
            // Oclgrind would take such a buffer for one that an earlier run had filled.
            self.process = None;
        }
        let mut strays = Vec::new();
        let request = Request::Run(Cow::Borrowed(case));
        let mut run = self.ask(&request, limit, cancel, |answer| {
            let Answer::Outputs { buffers, stray_writes } = answer else { return None };
            strays = stray_writes;
            let outputs: Vec<_> =
                buffers.into_iter().map(|one| one.map(ByteBuf::into_vec)).collect();
            let is_whole = |(index, _, buffer): (usize, _, &crate::Buffer)| {
                let length = buffer.is_compared().then_some(buffer.bytes.len());
                outputs.get(index).is_some_and(|output| output.as_ref().map(Vec::len) == length)
            };
            case.buffers().all(is_whole).then_some(outputs)
        })?;
        for finding in &mut run.findings {
            for place in [&mut finding.place, &mut finding.other].into_iter().flatten() {
                place.look_up(&case.source);
            }
        }
        for message in strays {
            self.process = None;
            let kind = FindingKind::OutOfBounds;
            run.findings.push(Finding { kind, place: None, other: None, message, count: 1 });
        }
        Ok(run)
    }

    /// Has the program's own [`Job`] done on the device.
    pub fn job(&mut self, job: &str, limit: Duration) -> Result<Run<Vec<u8>>> {
        self.ask(&Request::Job(job.into()), limit, &AtomicBool::new(false), |answer| match answer {
            Answer::Job(bytes) => Some(bytes.into_vec()),
            _ => None,
        })
    }

    /// Kills the process. The next run starts another.
    pub fn stop(&mut self) {
        self.process = None;
    }

    /// The parameters of a case's kernel.
    pub(crate) fn signature(
        &mut self,
        case: &Case,
        limit: Duration,
    ) -> Result<Run<Vec<Parameter>>> {
        let request = Request::Signature(Cow::Borrowed(case));
        self.ask(&request, limit, &AtomicBool::new(false), |answer| match answer {
            Answer::Signature(parameters) => Some(parameters),
            _ => None,
        })
    }

    /// The groups that a case would be launched in.
    pub(crate) fn group(&mut self, case: &Case, limit: Duration) -> Result<Run<Group>> {
        let request = Request::Group(Cow::Borrowed(case));
        self.ask(&request, limit, &AtomicBool::new(false), |answer| match answer {
            Answer::Group(group) => Some(group),
            _ => None,
        })
    }

    /// All the devices of the target's driver.
    pub(crate) fn describe(&mut self, limit: Duration) -> Result<Run<Vec<Description>>> {
        self.ask(&Request::Describe, limit, &AtomicBool::new(false), |answer| match answer {
            Answer::Devices(devices) => Some(devices),
            _ => None,
        })
    }

    fn start(&self) -> Result<Process> {
        let Target { program: WorkerProgram(program), library, device, is_judge, .. } =
            &self.target;
        let mut command = Command::new(program);
        command.arg(protocol::SERVE).arg(library).arg(device.to_string());
        // Debian's loader takes a library in the first variable. Khronos's finds no folder there,
        // and takes it from the second.
        command.env("OCL_ICD_VENDORS", library).env("OCL_ICD_FILENAMES", library);
        if *is_judge {
            oclgrind::configure(&mut command);
        }
        command.envs(self.variables.iter().cloned());
        Process::start(command, self.is_uncached).map_err(|error| {
            Error::new(format!("cannot start {} as a worker: {error}", program.display()))
        })
    }

    /// `expected` gives nothing for an answer that a sound worker would not send.
    fn ask<T>(
        &mut self,
        request: &Request<'_>,
        limit: Duration,
        cancel: &AtomicBool,
        expected: impl FnOnce(Answer) -> Option<T>,
    ) -> Result<Run<T>> {
        let began = Instant::now();
        let mut process = self.process.take().map_or_else(|| self.start(), Ok)?;
        let (mut messages, mut last_words) = (Messages::default(), String::new());
        let ending = process.ask(&protocol::encode(request), limit, cancel, &mut |line| {
            if self.target.is_judge {
                messages.add_line(line);
            }
            if !line.trim().is_empty()
                && !line.starts_with(['\t', ' '])
                && !line.starts_with("note:")
            {
                last_words = format!(": {}", String::from_iter(line.chars().take(200)));
            }
        });
        let (findings, judges_failure) = messages.finish();
        let outcome = match (ending, judges_failure) {
            (Ending::Cancelled, _) => Outcome::Cancelled,
            (Ending::Answered(Ok(_)) | Ending::Died(..), Some(failure)) => {
                Outcome::Crashed(failure)
            }
            (Ending::Answered(Ok(answer)), None) => expected(answer).map_or_else(
                || Outcome::Crashed("its memory was corrupted".into()),
                Outcome::Finished,
            ),
            (Ending::Answered(Err(failure)), _) => outcome_of(failure, request),
            (Ending::Died(stage, how), _) => {
                Outcome::Crashed(format!("{how} while {stage}{last_words}"))
            }
            (Ending::TimedOut(stage), _) => Outcome::TimedOut(stage),
        };
        if !matches!(outcome, Outcome::Crashed(_) | Outcome::TimedOut(_) | Outcome::Cancelled) {
            self.process = Some(process);
        }
        Ok(Run { outcome, findings, time: began.elapsed() })
    }
}

fn outcome_of<T>(failure: Failure, request: &Request<'_>) -> Outcome<T> {
    match (failure, request) {
        (Failure::Build(log), _) => Outcome::BuildError(log),
        (Failure::Skipped(reason), _) => Outcome::Skipped(reason),
        (Failure::Fault(reason), _) => Outcome::Crashed(reason),
        (Failure::Mismatch(argument, message), Request::Run(case) | Request::Signature(case)) => {
            Outcome::Mismatch(match argument {
                Some(index) => case.mistake_in(index, message),
                None => Error { message, place: case.origin.kernel.clone().map(Box::new) },
            })
        }
        (Failure::Launch(reason) | Failure::Mismatch(_, reason), _) => Outcome::LaunchError(reason),
    }
}
