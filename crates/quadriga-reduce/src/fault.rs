//! What goes wrong, and whether a case has something to shrink.

use std::fmt::{self, Display};

use quadriga_check::{
    Case, FindingKind, Outcome, Outputs, Report, Run, Stage, Status, Target, Verdict, differences,
};

/// What a driver does wrong, or what Oclgrind finds in the kernel.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum Fault {
    /// Its results differ from Oclgrind's.
    Wrong,
    /// Its results are right, but it writes outside a buffer.
    Strays,
    /// Its process dies.
    Crash,
    /// It does not finish.
    Hang,
    /// It does not build or launch the kernel, for this reason.
    Refusal(String),
    /// The kernel itself has this bug.
    Finding(FindingKind),
}

impl Fault {
    /// What a driver did wrong in a run, if anything.
    pub(crate) fn of(case: &Case, run: &Run, reference: &Outputs) -> Option<Fault> {
        match &run.outcome {
            Outcome::Finished(outputs)
                if differences(case, reference, outputs).next().is_some() =>
            {
                Some(Fault::Wrong)
            }
            Outcome::Finished(_) => (!run.findings.is_empty()).then_some(Fault::Strays),
            Outcome::Crashed(_) => Some(Fault::Crash),
            Outcome::TimedOut(Stage::Building | Stage::Running) => Some(Fault::Hang),
            Outcome::BuildError(log) | Outcome::LaunchError(log) => Some(Fault::Refusal(gist(log))),
            _ => None,
        }
    }

    /// One word for it, as in `quadriga check`'s JSON.
    pub fn name(&self) -> String {
        let name = match self {
            Fault::Wrong | Fault::Strays => "wrong",
            Fault::Crash => "crashed",
            Fault::Hang => "timeout",
            Fault::Refusal(_) => "refused",
            Fault::Finding(kind) => return kind.to_string(),
        };
        name.into()
    }
}

/// It follows a driver's name.
impl Display for Fault {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(match self {
            Fault::Wrong => "gives wrong results",
            Fault::Strays => "writes outside a buffer",
            Fault::Crash => "crashes",
            Fault::Hang => "does not finish",
            Fault::Refusal(_) => "refuses the kernel",
            Fault::Finding(kind) => return write!(formatter, "reports \"{kind}\""),
        })
    }
}

/// A log's first error, without the places and numbers that change as a kernel shrinks.
fn gist(log: &str) -> String {
    let error = log.lines().find(|line| line.contains("error")).or(log.lines().next());
    let words = error.unwrap_or_default().split_whitespace();
    words
        .filter(|word| !word.contains(|it: char| it.is_ascii_digit() || it == '/'))
        .collect::<Vec<_>>()
        .join(" ")
}

/// The fault to keep, and who takes part in keeping it.
#[derive(Clone)]
pub struct Diagnosis {
    pub fault: Fault,
    /// The first driver that has it, or Oclgrind for a finding.
    pub culprit: Target,
    pub oclgrind: Target,
    /// The drivers that agree with Oclgrind.
    pub good: Vec<Target>,
}

/// The error says why there is nothing to shrink.
pub fn diagnose(case: &Case, report: &Report) -> Result<Diagnosis, &'static str> {
    let reason = match report.verdict {
        _ if report
            .judge()
            .is_some_and(|it| it.status == Status::Wrong && it.run.findings.is_empty()) =>
        {
            "Oclgrind itself misses `expect`, as it would on any smaller kernel; mend the kernel or `expect`, or remove `expect` to shrink a difference between drivers"
        }
        Some(Verdict::Agree) => {
            "the case does not fail: Oclgrind finds nothing, and the drivers agree"
        }
        Some(Verdict::BuildError) => "no driver compiles the kernel; quadriga check shows why",
        Some(Verdict::Timeout) => {
            "neither Oclgrind nor a driver finishes, which any endless loop would show; if the kernel is only slow, raise --timeout"
        }
        _ => "",
    };
    if !reason.is_empty() {
        return Err(reason);
    }
    let unjudged = "Oclgrind cannot run this kernel, so no step could be kept free of undefined behaviour; quadriga check shows why";
    let judge = report.judge().ok_or(unjudged)?;
    let (oclgrind, simulated) = (judge.target.clone(), &judge.run);
    if let Some(first) = simulated.findings.first() {
        let (fault, culprit) = (Fault::Finding(first.kind), oclgrind.clone());
        return Ok(Diagnosis { fault, culprit, oclgrind, good: Vec::new() });
    }
    let Outcome::Finished(reference) = &simulated.outcome else { return Err(unjudged) };
    let (mut first, mut good) = (None, Vec::new());
    for driver in report.drivers() {
        match Fault::of(case, &driver.run, reference) {
            // A driver that cannot build the kernel is the culprit only if no other is.
            Some(fault) if matches!(first, None | Some((Fault::Refusal(_), _))) => {
                first = Some((fault, driver.target.clone()));
            }
            None if matches!(driver.run.outcome, Outcome::Finished(_)) => {
                good.push(driver.target.clone())
            }
            _ => {}
        }
    }
    let close = "each driver is within the tolerance of Oclgrind's results; tighten rtol and atol to keep a smaller difference";
    let (fault, culprit) = first.ok_or(close)?;
    Ok(Diagnosis { fault, culprit, oclgrind, good })
}
