//! A check's result, for people.

use std::collections::BTreeSet;
use std::path::Path;

use console::style;
use quadriga::check::{Case, Judged, Outcome, Report, Status, Verdict};

use super::explanation::Explanation;
use crate::figures::{counted, headings, table, time};
use crate::lab::{finding_text, status_text};

const MOST_DIFFERENCES: usize = 8;
const MOST_FINDINGS: usize = 10;
const MOST_LOG_LINES: usize = 20;

pub fn of(path: &Path, case: &Case, report: &Report, explanation: &Explanation) -> String {
    let title = format!("{} in {}\n", style(&case.kernel).bold(), path.display());
    let mut parts = vec![title + &drivers(report), side_by_side(case, report)];
    parts.extend(report.findings.iter().take(MOST_FINDINGS).map(finding_text));
    if let Some(more @ 1..) = report.findings.len().checked_sub(MOST_FINDINGS) {
        parts.push(format!("--json lists {} more.\n", counted(more as u64, "finding")));
    }
    parts.extend(report.runs.iter().filter_map(build_log));
    let mut ending = format!("{}: {}.\n", verdict_text(report.verdict), explanation.summary);
    if !explanation.causes.is_empty() {
        ending += "Possible causes:\n";
        ending.extend(explanation.causes.iter().map(|cause| format!("  - {cause}\n")));
    }
    if report.verdict == Some(Verdict::DriverBug) {
        ending +=
            &format!("To shrink it for the vendor: quadriga reduce {} -o DIR\n", path.display());
    }
    parts.push(ending);
    parts.retain(|part| !part.is_empty());
    parts.join("\n")
}

pub fn verdict_text(verdict: Option<Verdict>) -> String {
    match verdict {
        Some(Verdict::Agree) => style(Verdict::Agree).green().bold().to_string(),
        Some(verdict) => style(verdict).red().bold().to_string(),
        None => style("error").red().bold().to_string(),
    }
}

fn drivers(report: &Report) -> String {
    let mut rows = vec![headings(&["driver", "device", "time", "status"])];
    for judged @ Judged { target, status, run, .. } in &report.runs {
        let device = console::truncate_str(&target.info.name, 28, "...").into();
        let took = time(run.time.as_secs_f64());
        rows.push(vec![
            target.name.clone(),
            device,
            took,
            status_text(*status),
            remark(report, judged),
        ]);
    }
    table("<<><<", &rows)
}

fn remark(report: &Report, judged: &Judged) -> String {
    let values = counted(judged.difference_count as u64, "value");
    let comparison = match (judged.status, report.reference) {
        (Status::Wrong, _) if judged.difference_count > 0 => {
            Some(format!("misses expect in {values}"))
        }
        (Status::Differs, Some(reference)) => {
            Some(format!("from {} in {values}", report.runs[reference].target.name))
        }
        (Status::BuildError, _) => None,
        _ => judged.run.outcome.trouble(),
    };
    let findings = match (judged.run.findings.len(), judged.target.is_judge) {
        (0, _) => None,
        (count, true) => Some(counted(count as u64, "finding")),
        (_, false) => Some("writes outside a buffer".into()),
    };
    Vec::from_iter(comparison.into_iter().chain(findings)).join("; ")
}

/// The first differing values, with a column for `expect` and for each run that finished.
fn side_by_side(case: &Case, report: &Report) -> String {
    let places: BTreeSet<_> = report.runs.iter().flat_map(|one| &one.differences).collect();
    if places.is_empty() {
        return String::new();
    }
    let expected = case.expected();
    let mut columns = Vec::new();
    if case.has_expect() {
        columns.push(("expect", &expected, &[][..]));
    }
    for Judged { target, run, differences, .. } in &report.runs {
        columns.extend(run.outcome.finished().map(|all| (&*target.name, all, &differences[..])));
    }
    let names = ["element"].into_iter().chain(columns.iter().map(|column| column.0));
    let mut rows = vec![headings(&Vec::from_iter(names))];
    for place in places.into_iter().take(MOST_DIFFERENCES) {
        let cells = columns.iter().map(|(_, outputs, differences)| {
            let value = place.value(case, outputs).unwrap_or_default();
            if differences.contains(place) { style(value).red().to_string() } else { value }
        });
        rows.push([place.name(case)].into_iter().chain(cells).collect());
    }
    table(&format!("<{}", ">".repeat(columns.len())), &rows)
}

fn build_log(judged: &Judged) -> Option<String> {
    let Outcome::BuildError(log) = &judged.run.outcome else { return None };
    let mut text = format!("{} says:\n", style(&judged.target.name).bold());
    text.extend(log.lines().take(MOST_LOG_LINES).map(|line| format!("  {line}\n")));
    if log.lines().count() > MOST_LOG_LINES {
        text += "  ... (--json has all of it)\n";
    }
    Some(text)
}
