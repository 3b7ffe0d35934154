//! `quadriga check`: is it the kernel or the driver?

mod explanation;
mod page;

use std::path::{Path, PathBuf};

use console::style;
use quadriga::check::{Case, Cases, INSTALL_OCLGRIND, Judged, Lab, Report, Verdict, find_cases};
use serde_json::{Value, json};

use crate::answer::{Answer, Complaint};
use crate::figures::{counted, headings, table};
use crate::progress::Progress;
use crate::{lab, messages};

#[derive(clap::Args)]
pub struct Arguments {
    /// A TOML case, an Oclgrind .sim file, or a folder of them
    #[arg(value_name = "CASE", required = true)]
    cases: Vec<PathBuf>,

    #[command(flatten)]
    lab: lab::Options,
}

pub fn run(arguments: &Arguments) -> Result<Answer, Complaint> {
    let found: Vec<_> =
        arguments.cases.iter().map(|path| find_cases(path)).collect::<Result<_, _>>()?;
    let lab = arguments.lab.open()?;
    if lab.judge.is_none() {
        messages::warning(&format!(
            "without Oclgrind the drivers are only compared: races, barrier divergence, stray reads \
             and uninitialized values are not checked, and no driver can be blamed; {INSTALL_OCLGRIND}"
        ));
    }
    Progress::during(None, |progress| match &found[..] {
        [Cases::One(path)] => {
            progress.begin(format!("Checking {}", path.display()));
            one(&lab, path).map(|(answer, _)| answer)
        }
        _ => {
            let paths = found.iter().flat_map(|cases| match cases {
                Cases::One(path) => std::slice::from_ref(path),
                Cases::Suite(paths) => paths,
            });
            Ok(suite(&lab, &Vec::from_iter(paths), progress))
        }
    })
}

fn one(lab: &Lab, path: &Path) -> Result<(Answer, Option<Verdict>), Complaint> {
    let case = lab.load(path)?;
    let report = lab.check(&case)?;
    let explanation = explanation::of(&case, &report);
    let absent = lab.absent.iter().map(lab::absent_json);
    let drivers = report.runs.iter().map(|run| driver_json(&case, &report, run)).chain(absent);
    let json = json!({
        "case": path.to_string_lossy(),
        "kernel": case.kernel,
        "verdict": report.verdict.map(|verdict| verdict.to_string()),
        "judged": report.judged,
        "explanation": explanation.summary,
        "causes": explanation.causes,
        "drivers": Vec::from_iter(drivers),
        "findings": Vec::from_iter(report.findings.iter().map(lab::finding_json)),
    });
    let complaint = match report.verdict {
        Some(Verdict::Agree) => None,
        Some(verdict) => Some(Complaint::verdict(format!("{}: {verdict}", path.display()))),
        None => Some(Complaint::trouble(&explanation.summary)),
    };
    let text = page::of(path, &case, &report, &explanation);
    Ok((Answer { text, json, complaint }, report.verdict))
}

fn driver_json(case: &Case, report: &Report, judged: &Judged) -> Value {
    let (expected, outputs) = (case.expected(), judged.run.outcome.finished());
    let reference = report.reference.and_then(|index| report.runs[index].run.outcome.finished());
    // As text, since JSON has no NaN and its readers round long integers.
    let differences = judged.differences.iter().map(|difference| {
        let value_in = |outputs: Option<_>| difference.value(case, outputs?);
        json!({
            "element": difference.name(case),
            "value": value_in(outputs),
            "reference": value_in(Some(&expected)).or_else(|| value_in(reference)),
        })
    });
    let mut json = lab::target_json(&judged.target);
    json["status"] = judged.status.to_string().into();
    json["message"] = judged.run.outcome.trouble().into();
    json["seconds"] = judged.run.time.as_secs_f64().into();
    json["difference_count"] = judged.difference_count.into();
    json["differences"] = differences.collect();
    json
}

/// Shows each case that fails in full, and then a line for every case.
fn suite(lab: &Lab, paths: &[&PathBuf], progress: &Progress<'_>) -> Answer {
    let (mut text, mut list) = (String::new(), Vec::new());
    let mut rows = vec![headings(&["case", "verdict"])];
    let (mut flagged, mut broken) = (0, 0);
    for (done, path) in paths.iter().enumerate() {
        progress.begin(format!("Checking {} ({}/{})", path.display(), done + 1, paths.len()));
        let (mut answer, verdict) = one(lab, path).unwrap_or_else(|complaint| {
            let json = json!({ "case": path.to_string_lossy(), "verdict": null });
            let text = format!("{}: {}\n", style("error").red().bold(), complaint.message());
            (Answer { text, json, complaint: Some(complaint) }, None)
        });
        let is_unjudged = verdict.is_some() && answer.json["judged"] == false;
        let remark = if is_unjudged { "not judged by Oclgrind" } else { "" };
        rows.push(vec![path.display().to_string(), page::verdict_text(verdict), remark.into()]);
        if let Some(complaint) = answer.complaint {
            text += &format!("{}\n", answer.text);
            answer.json["error_message"] = complaint.message().into();
            *if verdict.is_some() { &mut flagged } else { &mut broken } += 1;
        }
        list.push(answer.json);
    }
    let (passed, all) = (paths.len() - flagged - broken, counted(paths.len() as u64, "case"));
    text += &format!("{}\n{passed} of {all} passed.\n", table("<<<", &rows));
    let complaint = match (broken, flagged) {
        (0, 0) => None,
        (0, _) => Some(Complaint::verdict(format!("{flagged} of {all} failed"))),
        _ => Some(Complaint::trouble(format!("{broken} of {all} could not be run"))),
    };
    let json = json!({ "cases": list, "passed": passed, "failed": flagged, "errors": broken });
    Answer { text, json, complaint }
}
