//! The drivers at hand, and a case's check on all of them.

use std::collections::HashSet;
use std::num::NonZero;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::thread;
use std::time::Duration;

use crate::case::sim;
use crate::{Case, Description, Error, Group, Outcome, Report, Result, Run, Status, Target};
use crate::{Worker, WorkerProgram, drivers, oclgrind};

/// The devices that cases are run on.
#[derive(Clone, Debug)]
pub struct Lab {
    /// Every device of every real driver.
    pub targets: Vec<Target>,
    /// Oclgrind, if it is installed and works.
    pub judge: Option<Target>,
    /// The drivers that offer no device.
    pub absent: Vec<Absent>,
    /// Overrides each case's own time limit.
    pub timeout: Option<Duration>,
}

/// A driver that offers no device. It never sees a kernel, so it has no part in a verdict.
#[derive(Clone, Debug)]
pub struct Absent {
    /// Its library.
    pub name: String,
    /// [`Status::Skipped`], unless it crashed or hung as it was loaded.
    pub status: Status,
    /// Why it is of no use.
    pub reason: String,
}

impl Lab {
    /// The time limit where neither the lab nor the case has one.
    pub const DEFAULT_TIMEOUT: Duration = Duration::from_secs(30);

    /// Asks each driver for its devices. `chosen` are `.icd` files, folders of them or libraries.
    /// If there are none, the installed drivers are used. Oclgrind is looked for either way.
    pub fn new(
        program: &WorkerProgram,
        chosen: &[PathBuf],
        timeout: Option<Duration>,
    ) -> Result<Lab> {
        let mut lab = Lab { targets: Vec::new(), judge: None, absent: Vec::new(), timeout };
        let mut libraries = Vec::new();
        for path in chosen {
            libraries.extend(drivers::chosen(path)?);
        }
        for entry in if chosen.is_empty() { drivers::installed() } else { Vec::new() } {
            match entry {
                Ok(library) => libraries.push(library),
                Err(Error { message: reason, .. }) => {
                    let (name, status) = ("an installed driver".into(), Status::Skipped);
                    lab.absent.push(Absent { name, status, reason });
                }
            }
        }
        if !libraries.iter().any(|library| oclgrind::is_library(library)) {
            libraries.extend(oclgrind::find());
        }
        let mut seen = HashSet::new();
        libraries.retain(|one| seen.insert(one.canonicalize().unwrap_or_else(|_| one.clone())));

        let unopened = |library: PathBuf| Target {
            name: library.display().to_string(),
            is_judge: oclgrind::is_library(&library),
            library,
            device: 0,
            info: Description::default(),
            program: program.clone(),
        };
        let drivers: Vec<_> = libraries.into_iter().map(unopened).collect();
        let limit = timeout.unwrap_or(Lab::DEFAULT_TIMEOUT);
        let answers = Lab::each(&drivers, |driver| Worker::new(driver).describe(limit));
        for (driver, answer) in drivers.into_iter().zip(answers) {
            match answer?.outcome {
                Outcome::Finished(devices) if chosen.is_empty() && lab.has(&driver, &devices) => {}
                Outcome::Finished(devices) => lab.add(&driver, devices),
                outcome => lab.absent.push(Absent {
                    name: driver.name,
                    status: Status::of(&outcome),
                    reason: outcome.trouble().unwrap_or_default(),
                }),
            }
        }
        Ok(lab)
    }

    /// Whether the driver is here already, as when it is registered both by name and by path.
    fn has(&self, driver: &Target, devices: &[Description]) -> bool {
        let is_same = |one: &Target| one.library.file_prefix() == driver.library.file_prefix();
        self.targets.iter().any(|one| is_same(one) && devices.get(one.device) == Some(&one.info))
    }

    fn add(&mut self, driver: &Target, devices: Vec<Description>) {
        for (device, info) in devices.into_iter().enumerate() {
            let mut name = info.short_name();
            let earlier = self.targets.iter().filter(|one| one.info.short_name() == name).count();
            if earlier > 0 {
                name += &format!(" #{}", earlier + 1);
            }
            let is_judge = info.platform == "Oclgrind";
            let target = Target { name, device, info, is_judge, ..driver.clone() };
            match is_judge {
                true => drop(self.judge.get_or_insert(target)),
                false => self.targets.push(target),
            }
        }
    }

    /// Oclgrind, and then the real devices.
    pub fn all_targets(&self) -> impl Iterator<Item = &Target> {
        self.judge.iter().chain(&self.targets)
    }

    /// How long each stage of a run of `case` may take.
    pub fn limit(&self, case: &Case) -> Duration {
        self.timeout.or(case.timeout).unwrap_or(Lab::DEFAULT_TIMEOUT)
    }

    /// Reads a TOML case or, by its ending, one of Oclgrind's `.sim` files. These leave their
    /// arguments' kinds and types to the kernel's signature, so a driver is asked for it.
    pub fn load(&self, path: impl AsRef<Path>) -> Result<Case> {
        let path = path.as_ref();
        if path.extension().is_none_or(|ending| !ending.eq_ignore_ascii_case("sim")) {
            return Case::load(path);
        }
        sim::read(path, |case| {
            let mut trouble = Some("there is no OpenCL driver".to_owned());
            let mut mismatch = None;
            for target in self.all_targets() {
                match Worker::new(target).signature(case, self.limit(case))?.outcome {
                    Outcome::Finished(parameters) => return Ok(Some(parameters)),
                    Outcome::Mismatch(error) => mismatch = mismatch.or(Some(error)),
                    Outcome::BuildError(_) => trouble = None,
                    outcome => trouble = trouble.and(outcome.trouble()),
                }
            }
            if let Some(error) = mismatch {
                return Err(error);
            }
            trouble.map_or(Ok(None), |trouble| {
                let path = path.display();
                Err(Error::new(format!("cannot learn the signature that {path} needs: {trouble}")))
            })
        })
    }

    /// The groups that Oclgrind launches a case in, if it is installed and builds the kernel.
    pub fn group(&self, case: &Case) -> Result<Option<Group>> {
        case.validate()?;
        let Some(judge) = &self.judge else { return Ok(None) };
        Ok(Worker::new(judge).group(case, self.limit(case))?.outcome.finished().cloned())
    }

    /// Runs a case on every device, each in a fresh process, and judges it.
    ///
    /// # Errors
    /// If the case does not fit its kernel, or no process can be started.
    pub fn check(&self, case: &Case) -> Result<Report> {
        let (targets, never) =
            (Vec::from_iter(self.all_targets().cloned()), AtomicBool::new(false));
        let runs =
            Lab::each(&targets, |target| Worker::new(target).run(case, self.limit(case), &never));
        let mut runs: Vec<_> =
            targets.into_iter().zip(runs.into_iter().collect::<Result<Vec<_>>>()?).collect();
        // With `#if`, a case may fit the kernel on some drivers only. That is for the verdict.
        let is_unused = runs.iter().all(|(_, run)| run.outcome.finished().is_none());
        for (_, run) in &runs {
            if let Outcome::Mismatch(error) = &run.outcome
                && is_unused
            {
                return Err(error.clone());
            }
        }
        self.ask_again(case, &mut runs)?;
        Ok(Report::new(case, runs))
    }

    /// Repeats the runs whose first outcome may not be the kernel's or the driver's doing.
    fn ask_again(&self, case: &Case, runs: &mut [(Target, Run)]) -> Result<()> {
        let (limit, never) = (self.limit(case), AtomicBool::new(false));
        let [(judge @ Target { is_judge: true, .. }, judged), drivers @ ..] = runs else {
            return Ok(());
        };
        match judged.outcome {
            _ if !judged.findings.is_empty() => {}
            // Its search for uninitialised values dies on some vector literals. Without that it
            // can still convict a kernel, though not clear it.
            Outcome::Crashed(_) => {
                let mut worker = Worker::new(judge).env(oclgrind::UNINITIALIZED, "0");
                judged.findings = worker.run(case, limit, &never)?.findings;
            }
            // A cold compiler on a busy machine must not pass for a hang.
            Outcome::Finished(_) => {
                for (target, run) in drivers {
                    if matches!(run.outcome, Outcome::TimedOut(_)) {
                        *run = Worker::new(target).run(case, limit.saturating_mul(2), &never)?;
                    }
                }
            }
            _ => {}
        }
        Ok(())
    }

    /// Does `work` for each item, on no more threads than there are cores, so that runs do not use
    /// up each other's time limits.
    pub fn each<T: Sync, R: Send + Sync>(items: &[T], work: impl Fn(&T) -> R + Sync) -> Vec<R> {
        let results: Vec<_> = items.iter().map(|_| OnceLock::new()).collect();
        let next = AtomicUsize::new(0);
        let take_turns = || {
            while let index = next.fetch_add(1, Ordering::Relaxed)
                && let Some(item) = items.get(index)
            {
                results[index].get_or_init(|| work(item));
            }
        };
        let cores = thread::available_parallelism().map_or(1, NonZero::get);
        thread::scope(|scope| {
            for _ in 1..cores.min(items.len()) {
                // Fewer threads do the same work.
                drop(thread::Builder::new().spawn_scoped(scope, take_turns));
            }
            take_turns();
        });
        results.into_iter().map(|result| result.into_inner().expect("each had its turn")).collect()
    }
}
