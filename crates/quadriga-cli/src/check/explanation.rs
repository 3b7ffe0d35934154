//! A verdict in words.

use quadriga::check::{Case, Judged, Report, Status, Verdict};

use crate::lab::GET_A_DRIVER;

pub struct Explanation {
    pub summary: String,
    /// What may lie behind a verdict that blames nobody.
    pub causes: Vec<&'static str>,
}

pub fn of(case: &Case, report: &Report) -> Explanation {
    let has_findings = report.judge().is_some_and(|judge| !judge.run.findings.is_empty());
    let mut summary = match report.verdict {
        None => return Explanation { summary: why_nothing_ran(report), causes: Vec::new() },
        Some(Verdict::Agree) => match case.has_expect() {
            true => "every driver that ran it gives what the case expects".into(),
            false => "every driver that ran it gives the same result".into(),
        },
        Some(Verdict::KernelBug) if has_findings => {
            "the kernel breaks OpenCL's rules, so no driver's result can be trusted".into()
        }
        Some(Verdict::KernelBug) if !report.judged => {
            "the kernel writes outside its buffers".into()
        }
        Some(Verdict::KernelBug) => {
            "neither Oclgrind nor any driver gives what the case expects, so the kernel or its \
             expect is wrong"
                .into()
        }
        Some(Verdict::DriverBug) => format!(
            "Oclgrind finds the kernel clean and gives what the case expects, but {}",
            faults(report.drivers())
        ),
        Some(Verdict::Disagree) => {
            format!("{}, and blame cannot be proved", faults(report.runs.iter()))
        }
        Some(Verdict::Timeout) => "nothing finished within the time limit".into(),
        Some(Verdict::BuildError) => "no driver compiles the program".into(),
    };
    if !report.judged && !matches!(report.verdict, Some(Verdict::BuildError | Verdict::Timeout)) {
        let why = report.judge().map_or("is not installed", |judge| deed(judge.status));
        summary += &format!("; the kernel itself was not judged, as Oclgrind {why}");
    }
    Explanation { summary, causes: causes(case, report) }
}

fn why_nothing_ran(report: &Report) -> String {
    let reason = |one: &Judged| {
        let trouble = one.run.outcome.trouble().unwrap_or_default();
        format!("{}: {}", one.target.name, trouble.lines().next().unwrap_or_default())
    };
    match Vec::from_iter(report.drivers().map(reason))[..] {
        [] => format!("no driver ran the case, as there is none; {GET_A_DRIVER}"),
        ref reasons => format!("no driver ran the case ({})", reasons.join("; ")),
    }
}

fn deed(status: Status) -> &'static str {
    match status {
        Status::Ok => "is right",
        Status::Wrong => "is wrong",
        Status::Differs => "differs",
        Status::Crashed => "crashes",
        Status::Timeout => "runs out of time",
        Status::BuildError => "does not build it",
        Status::LaunchError => "does not launch it",
        Status::Skipped => "cannot run it",
    }
}

fn faults<'a>(runs: impl Iterator<Item = &'a Judged>) -> String {
    let faulty = runs.filter(|one| !matches!(one.status, Status::Ok | Status::Skipped));
    Vec::from_iter(faulty.map(|one| format!("{} {}", one.target.name, deed(one.status)))).join(", ")
}

fn causes(case: &Case, report: &Report) -> Vec<&'static str> {
    let any = |statuses: &[Status]| report.drivers().any(|one| statuses.contains(&one.status));
    let is_open = report.verdict == Some(Verdict::Disagree);
    let is_judge_wrong = report.judge().is_some_and(|judge| judge.status == Status::Wrong);
    let values_differ = is_open && (is_judge_wrong || any(&[Status::Wrong, Status::Differs]));
    let ran_badly = values_differ || (is_open && any(&[Status::Crashed, Status::Timeout]));
    let has_floats = case.buffers().any(|(.., buffer)| {
        buffer.is_compared() && buffer.element.slots().iter().any(|slot| slot.scalar.is_float())
    });
    let is_late = report.verdict == Some(Verdict::Timeout) || (is_open && any(&[Status::Timeout]));
    let causes = [
        (is_late, "a loop that never ends, or a wait for another work-item or group"),
        (is_late, "more work than fits the time limit: shrink the launch, or raise --timeout"),
        (ran_badly && !report.judged, "a race, a stray access or an uninitialized value"),
        (
            ran_badly,
            "undefined behaviour that Oclgrind cannot see: signed overflow, division by zero",
        ),
        (
            values_differ,
            "a result that depends on the order of atomics, or on a group size left open",
        ),
        (
            values_differ && has_floats,
            "rounding or native_ functions beyond the tolerance: set rtol and atol",
        ),
        (
            values_differ && case.has_expect() && !any(&[Status::Ok]),
            "a wrong kernel, or a wrong expect",
        ),
        (
            is_open && any(&[Status::BuildError]),
            "an extension or language version that a driver lacks",
        ),
        (
            is_open && any(&[Status::LaunchError]),
            "a group, local memory or buffer beyond a device's limit",
        ),
        (is_open && case.has_expect(), "a bug in a driver"),
        (is_open && !case.has_expect(), "a bug in a driver: give the case an expect to prove it"),
    ];
    causes.into_iter().filter_map(|(applies, cause)| applies.then_some(cause)).collect()
}
