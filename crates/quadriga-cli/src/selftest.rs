//! `quadriga selftest`: Quadriga's own kernels on each driver, against the CPU.

use std::sync::atomic::{AtomicUsize, Ordering};

use console::style;
use quadriga::check::{INSTALL_OCLGRIND, Lab, Status, Target};
use quadriga::selftest::{FAMILIES, Family, Test};
use serde_json::{Value, json};

use crate::answer::{Answer, Complaint};
use crate::figures::{counted, headings, table};
use crate::progress::Progress;
use crate::{lab, messages};

#[derive(clap::Args)]
#[command(mut_arg("timeout", |flag| flag.help("The time limit for each test [default: 300]")))]
pub struct Arguments {
    /// The families of kernels to test [default: all]
    #[arg(value_name = "FAMILY")]
    families: Vec<String>,

    /// List the families, and test none
    #[arg(long)]
    list: bool,

    #[command(flatten)]
    lab: lab::Options,
}

/// A device, with the tests of each family.
type Column<'a> = (&'a Target, &'a [Vec<Test>]);

pub fn run(arguments: &Arguments) -> Result<Answer, Complaint> {
    let families: Vec<&Family> = match arguments.families.is_empty() {
        true => FAMILIES.iter().collect(),
        false => arguments.families.iter().map(|name| find(name)).collect::<Result<_, _>>()?,
    };
    if arguments.list {
        return Ok(list(&families));
    }
    let lab = arguments.lab.open()?;
    if lab.targets.is_empty() {
        return Err(Complaint::trouble(format!(
            "there is no driver to test; {}",
            lab::GET_A_DRIVER
        )));
    }
    if lab.judge.is_none() {
        messages::warning(&format!(
            "only the kernels' results are checked; to judge the kernels too, {INSTALL_OCLGRIND}"
        ));
    }
    let pair_up = |target| families.iter().map(move |family| (target, *family));
    let (jobs, started) =
        (Vec::from_iter(lab.all_targets().flat_map(pair_up)), AtomicUsize::new(1));
    let results = Progress::during(None, |progress| {
        Lab::each(&jobs, |(target, family)| {
            let (number, all) = (started.fetch_add(1, Ordering::Relaxed), jobs.len());
            progress.begin(format!("Testing {} on {} ({number}/{all})", family.name, target.name));
            family.run(&lab, target)
        })
    });
    let results: Vec<_> = results.into_iter().collect::<Result<_, _>>()?;
    let columns: Vec<Column> = lab.all_targets().zip(results.chunks(families.len())).collect();

    let tally = |status| results.iter().flatten().filter(|test| test.status == status).count();
    let (passed, skipped) = (tally(Status::Ok), tally(Status::Skipped));
    let failed = results.iter().flatten().count() - passed - skipped;
    let mut text = overview(&families, &columns) + "\n";
    text.extend(columns.iter().map(details));
    text += &format!(
        "{} passed, {failed} failed, {skipped} skipped.\n",
        counted(passed as u64, "test")
    );
    let drivers = columns.iter().map(driver_json).chain(lab.absent.iter().map(lab::absent_json));
    let json = json!({
        "judged": lab.judge.is_some(),
        "drivers": Vec::from_iter(drivers),
        "passed": passed,
        "failed": failed,
        "skipped": skipped,
    });
    let failures = format!("{} failed", counted(failed as u64, "test"));
    Ok(Answer { text, json, complaint: (failed > 0).then(|| Complaint::verdict(failures)) })
}

fn find(name: &str) -> Result<&'static Family, Complaint> {
    FAMILIES.iter().find(|family| family.name == name).ok_or_else(|| {
        let names = Vec::from_iter(FAMILIES.iter().map(|family| family.name)).join(", ");
        Complaint::trouble(format!("there is no family {name:?}; the choices are {names}"))
    })
}

fn list(families: &[&Family]) -> Answer {
    let (mut rows, mut list) = (vec![headings(&["family", "types", "kernels"])], Vec::new());
    for &&Family { name, summary, variants } in families {
        let variants = Vec::from_iter(variants.iter().map(|variant| variant.name));
        rows.push(vec![name.into(), variants.join(" "), summary.into()]);
        list.push(json!({ "name": name, "summary": summary, "variants": variants }));
    }
    Answer { text: table("<<<", &rows), json: json!({ "families": list }), complaint: None }
}

/// The first failure, or else whether any test ran.
fn overall<'a>(tests: impl Iterator<Item = &'a Test>) -> Status {
    let ran = tests.map(|test| test.status).filter(|status| *status != Status::Skipped);
    ran.min_by_key(|status| *status == Status::Ok).unwrap_or(Status::Skipped)
}

fn overview(families: &[&Family], columns: &[Column<'_>]) -> String {
    let names = ["family"].into_iter().chain(columns.iter().map(|(target, _)| &*target.name));
    let mut rows = vec![headings(&Vec::from_iter(names))];
    for (index, family) in families.iter().enumerate() {
        let cells = columns.iter().map(|(_, results)| {
            let (tests, status) = (&results[index], overall(results[index].iter()));
            let these = tests.iter().filter(|test| test.status == status);
            format!(
                "{} {}",
                lab::status_text(status),
                Vec::from_iter(these.map(|t| t.variant)).join(" ")
            )
        });
        rows.push([family.name.into()].into_iter().chain(cells).collect());
    }
    table(&"<".repeat(1 + columns.len()), &rows)
}

/// Each failure, and each reason for skipping once.
fn details((target, results): &Column<'_>) -> String {
    let (mut text, mut reasons) = (String::new(), Vec::new());
    for Test { family, variant, status, message, findings, .. } in results.iter().flatten() {
        let Some(message) = message else { continue };
        let (name, status_text) = (style(&target.name).bold(), lab::status_text(*status));
        if *status != Status::Skipped {
            text += &format!("{name}, {family} {variant}: {status_text}: {message}\n");
            text.extend(findings.iter().map(lab::finding_text));
            text += "\n";
        } else if !reasons.contains(&message) {
            reasons.push(message);
            text += &format!("{name}: some tests are {status_text}, as {message}.\n");
        }
    }
    text
}

fn driver_json((target, results): &Column<'_>) -> Value {
    let test = |test: &Test| {
        json!({
            "family": test.family,
            "variant": test.variant,
            "status": test.status.to_string(),
            "message": test.message,
            "findings": Vec::from_iter(test.findings.iter().map(lab::finding_json)),
            "seconds": test.time.as_secs_f64(),
        })
    };
    let mut json = lab::target_json(target);
    json["status"] = overall(results.iter().flatten()).to_string().into();
    json["tests"] = results.iter().flatten().map(test).collect();
    json
}
