//! From the runs of a case to who is at fault.
//!
//! Drivers share compilers and so share bugs: a majority proves nothing. A driver is blamed only
//! when Oclgrind found the kernel clean and computed what the case expects.

use std::fmt::{self, Display};

use crate::{Case, Difference, Finding, Outcome, Outputs, Run, Target, differences};

/// How many differences are kept for each run.
const SHOWN: usize = 8;

/// Who is at fault.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Verdict {
    /// No finding, and all drivers match each other and any `expect`.
    Agree,
    /// There is a finding, or Oclgrind and the drivers all miss `expect`.
    KernelBug,
    /// Oclgrind is clean and matches `expect`, and a driver is wrong, crashes or hangs.
    DriverBug,
    /// Something is amiss, and blame cannot be proved.
    Disagree,
    /// Oclgrind and the drivers do not finish.
    Timeout,
    /// No driver compiles it.
    BuildError,
}

/// How one run compares.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Status {
    /// It matches `expect` and the reference run.
    Ok,
    /// It misses `expect`, or wrote outside a buffer.
    Wrong,
    /// It does not match the reference run.
    Differs,
    /// See [`Outcome::Crashed`].
    Crashed,
    /// See [`Outcome::TimedOut`].
    Timeout,
    /// See [`Outcome::BuildError`].
    BuildError,
    /// See [`Outcome::LaunchError`].
    LaunchError,
    /// See [`Outcome::Skipped`].
    Skipped,
}

/// A run, and how it compares.
#[derive(Clone, Debug)]
pub struct Judged {
    /// Where it ran.
    pub target: Target,
    /// How it compares.
    pub status: Status,
    /// What came of it.
    pub run: Run,
    /// The first scalars that miss `expect` or, if none does, that differ from the reference.
    pub differences: Vec<Difference>,
    /// How many there are in all.
    pub difference_count: usize,
}

/// What a check found.
#[derive(Clone, Debug)]
pub struct Report {
    /// There is none if no driver ran the case.
    pub verdict: Option<Verdict>,
    /// Whether Oclgrind ran the kernel to its end, or far enough to find a fault.
    pub judged: bool,
    /// Oclgrind's run, if there is one, and then the drivers'.
    pub runs: Vec<Judged>,
    /// The run that the others are compared with where there is no `expect`: the first that
    /// finished. That does not make it right.
    pub reference: Option<usize>,
    /// Oclgrind's findings, and what guard zones caught.
    pub findings: Vec<Finding>,
}

impl Report {
    pub(crate) fn new(case: &Case, runs: Vec<(Target, Run)>) -> Report {
        let reference = runs.iter().position(|(_, run)| run.outcome.finished().is_some());
        let expected = case.expected();
        // Two results within the tolerance of `expect` may be twice as far from each other.
        let unexpected = reference.and_then(|index| runs[index].1.outcome.finished()).map(|all| {
            let pairs = all.iter().zip(&expected);
            pairs
                .map(|(output, expect)| output.as_ref().filter(|_| expect.is_none()).cloned())
                .collect()
        });
        let unexpected: Outputs = unexpected.unwrap_or_default();
        let compare = |(target, run)| Judged::new(case, target, run, &expected, &unexpected);
        let runs: Vec<_> = runs.into_iter().map(compare).collect();

        let mut findings: Vec<Finding> = Vec::new();
        for finding in runs.iter().flat_map(|one| &one.run.findings) {
            // A guard zone adds nothing to what Oclgrind has found with its line.
            let is_located = |one: &Finding| one.kind == finding.kind && one.place.is_some();
            let is_echo = finding.place.is_none() && findings.iter().any(is_located);
            if !is_echo && !findings.contains(finding) {
                findings.push(finding.clone());
            }
        }
        let judge = runs.iter().find(|one| one.target.is_judge);
        let judged = judge.is_some_and(|judge| judge.has_finished() || judge.has_findings());
        let drivers =
            runs.iter().filter(|one| !one.target.is_judge && one.status != Status::Skipped);
        let verdict = decide(judge, &drivers.collect::<Vec<_>>(), case.has_expect());
        Report { verdict, judged, runs, reference, findings }
    }

    /// Oclgrind's run.
    pub fn judge(&self) -> Option<&Judged> {
        self.runs.iter().find(|one| one.target.is_judge)
    }

    /// The real drivers' runs.
    pub fn drivers(&self) -> impl Iterator<Item = &Judged> {
        self.runs.iter().filter(|one| !one.target.is_judge)
    }
}

impl Judged {
    fn new(case: &Case, target: Target, run: Run, expected: &Outputs, reference: &Outputs) -> Self {
        let mut judged = Judged {
            status: Status::of(&run.outcome),
            target,
            run,
            differences: Vec::new(),
            difference_count: 0,
        };
        let Outcome::Finished(outputs) = &judged.run.outcome else { return judged };
        for (standard, status) in [(expected, Status::Wrong), (reference, Status::Differs)] {
            let mut all = differences(case, standard, outputs);
            judged.differences = all.by_ref().take(SHOWN).collect();
            judged.difference_count = judged.differences.len() + all.count();
            if judged.difference_count > 0 {
                judged.status = status;
                break;
            }
        }
        if !judged.target.is_judge && judged.has_findings() {
            judged.status = Status::Wrong;
        }
        judged
    }

    fn has_finished(&self) -> bool {
        self.run.outcome.finished().is_some()
    }

    fn has_findings(&self) -> bool {
        !self.run.findings.is_empty()
    }
}

/// `drivers` are those that were not skipped.
fn decide(judge: Option<&Judged>, drivers: &[&Judged], has_expect: bool) -> Option<Verdict> {
    use Status::*;
    let all = |statuses: &[Status]| drivers.iter().all(|one| statuses.contains(&one.status));
    let any = |statuses: &[Status]| drivers.iter().any(|one| statuses.contains(&one.status));
    if all(&[BuildError, LaunchError]) {
        return (any(&[BuildError]) && all(&[BuildError])).then_some(Verdict::BuildError);
    }
    if judge.is_some_and(Judged::has_findings) {
        return Some(Verdict::KernelBug);
    }
    let finished = || drivers.iter().filter(|one| one.has_finished());
    Some(match judge.map(|judge| judge.status) {
        Some(Ok) if has_expect && any(&[Wrong, Crashed, Timeout]) => Verdict::DriverBug,
        Some(Wrong) if any(&[Wrong]) && !any(&[Ok, Differs]) => Verdict::KernelBug,
        Some(Wrong) => Verdict::Disagree,
        _ if all(&[Ok]) => Verdict::Agree,
        Some(Ok) => Verdict::Disagree,
        // From here on, Oclgrind has not judged.
        _ if all(&[Timeout]) => Verdict::Timeout,
        _ if any(&[Wrong]) && finished().all(|one| one.has_findings()) => Verdict::KernelBug,
        _ => Verdict::Disagree,
    })
}

impl Status {
    /// The status of a run, before any comparison.
    pub fn of<T>(outcome: &Outcome<T>) -> Status {
        match outcome {
            Outcome::Finished(_) => Status::Ok,
            Outcome::Crashed(_) => Status::Crashed,
            Outcome::TimedOut(_) => Status::Timeout,
            Outcome::BuildError(_) => Status::BuildError,
            Outcome::LaunchError(_) | Outcome::Mismatch(_) => Status::LaunchError,
            Outcome::Skipped(_) | Outcome::Cancelled => Status::Skipped,
        }
    }
}

impl Display for Verdict {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(match self {
            Verdict::Agree => "agree",
            Verdict::KernelBug => "kernel-bug",
            Verdict::DriverBug => "driver-bug",
            Verdict::Disagree => "disagree",
            Verdict::Timeout => "timeout",
            Verdict::BuildError => "build-error",
        })
    }
}

impl Display for Status {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(match self {
            Status::Ok => "ok",
            Status::Wrong => "wrong",
            Status::Differs => "differs",
            Status::Crashed => "crashed",
            Status::Timeout => "timeout",
            Status::BuildError => "build-error",
            Status::LaunchError => "launch-error",
            Status::Skipped => "skipped",
        })
    }
}
