//! A reduction from start to end.

use std::path::Path;

use quadriga_check::{Binding, Case, Group, INSTALL_OCLGRIND, Lab, Outcome, Report, Verdict};

use crate::fault::{Diagnosis, Fault, diagnose};
use crate::output::Folder;
use crate::passes::{Batch, groups};
use crate::session::{Progress, Session, Size};
use crate::specimen::Specimen;
use crate::syntax::tokenize;

/// Why a case was not reduced.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The case ran, and has no fault that can be kept.
    #[error("nothing to reduce: {0}")]
    NoFault(&'static str),
    /// The case could not be run, or the result not written.
    #[error(transparent)]
    Failed(#[from] quadriga_check::Error),
}

/// A case that has been reduced and saved.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Reduction {
    /// The reduced case.
    pub case: Case,
    /// What checking it gives.
    pub verdict: Option<Verdict>,
    /// The fault that was kept.
    pub fault: Fault,
    /// The name of the driver that has it, or Oclgrind's for a finding.
    pub driver: String,
    /// Whether the driver is right with `-cl-opt-disable`. There is no answer for a finding.
    pub is_cured_unoptimised: Option<bool>,
    /// What the guards had to tolerate or could not test.
    pub caveats: Vec<String>,
    /// The size of the case that was given.
    pub before: Size,
    /// The size of the reduced one.
    pub after: Size,
    /// How many candidates were tried.
    pub candidates: usize,
    /// The names of the files in the folder.
    pub files: Vec<String>,
}

/// Shrinks `case`, trying up to `jobs` candidates at once. `folder` always holds the best so far.
///
/// # Errors
/// If the case has no fault to keep, Oclgrind is missing, or `folder` cannot be written or holds
/// files of the same names that are not an untouched earlier result.
pub fn reduce(
    lab: &Lab,
    case: &Case,
    folder: &Path,
    jobs: usize,
    progress: &(dyn Fn(&Progress<'_>) + Sync),
) -> Result<Reduction, Error> {
    let folder = Folder::check(folder)?;
    if lab.judge.is_none() {
        let need = "reduce needs Oclgrind, to keep each step free of undefined behaviour";
        return Err(quadriga_check::Error::new(format!("{need}; {INSTALL_OCLGRIND}")).into());
    }
    let before = Size::of(case);
    progress(&Progress {
        step: "Checking the case",
        size: before,
        candidates: 0,
        is_smaller: false,
    });
    let (mut case, mut report) = with_pinned_group(lab, case)?;
    let is_proved = report.verdict == Some(Verdict::DriverBug);
    if is_proved && drop_unproved_outputs(&mut case) {
        report = lab.check(&case)?;
    }
    let case = &case;
    let written = Specimen::new(tokenize(&case.source), case);
    let (start, diagnosis) = match is_too_slow(&report) {
        true => smaller_launch(lab, &written)?,
        false if report.verdict.is_none() => {
            let advice = "no driver ran the case; quadriga check shows why";
            return Err(quadriga_check::Error::new(advice).into());
        }
        false => (written, diagnose(case, &report).map_err(Error::NoFault)?),
    };
    Session::begin(lab, case, start, &diagnosis, is_proved, folder, progress)?.finish(jobs.max(1))
}

/// The case with its group size spelled out, if the fault survives that, and its check. Otherwise
/// a step could change the size, and with it a right kernel's results.
fn with_pinned_group(lab: &Lab, case: &Case) -> Result<(Case, Report), Error> {
    let group = if case.local.is_none() { lab.group(case)? } else { None };
    let Some(Group { sizes, is_open }) = group else { return Ok((case.clone(), lab.check(case)?)) };
    let pinned = Case { local: Some(sizes), ..case.clone() };
    let report = lab.check(&pinned)?;
    if is_open {
        let open = lab.check(case)?;
        if !open.runs.iter().map(|it| it.status).eq(report.runs.iter().map(|it| it.status)) {
            return Ok((case.clone(), open));
        }
    }
    Ok((pinned, report))
}

/// Stops comparing the buffers that have no `expect`, since a difference there blames no driver.
/// Tells whether there were any.
fn drop_unproved_outputs(case: &mut Case) -> bool {
    let mut has_dropped = false;
    for argument in &mut case.arguments {
        if let Binding::Buffer(buffer) = &mut argument.binding
            && buffer.expect.is_none()
        {
            has_dropped |= std::mem::take(&mut buffer.output);
        }
    }
    has_dropped
}

/// Whether Oclgrind ran out of time, though a driver finished and something is amiss.
fn is_too_slow(report: &Report) -> bool {
    !report.judged
        && report.verdict == Some(Verdict::Disagree)
        && report.judge().is_some_and(|it| matches!(it.run.outcome, Outcome::TimedOut(_)))
}

/// The first launch with fewer work-groups that Oclgrind can finish and that has a fault.
fn smaller_launch(lab: &Lab, specimen: &Specimen) -> Result<(Specimen, Diagnosis), Error> {
    for edit in groups(specimen) {
        let mut batch = Batch::default();
        batch.add(&edit);
        let smaller = batch.apply(specimen);
        let case = smaller.to_case();
        let report = lab.check(&case)?;
        match diagnose(&case, &report) {
            Ok(diagnosis) => return Ok((smaller, diagnosis)),
            Err(_) if !report.judged => break,
            Err(_) => {}
        }
    }
    Err(Error::NoFault(
        "Oclgrind does not finish the case, or a launch with fewer work-groups that has the fault; \
         raise --timeout",
    ))
}
