//! `quadriga tune`: finds the fastest matrix products for the devices, and moves the findings
//! between machines.

use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use clap::builder::{PossibleValuesParser, TypedValueParser};
use console::style;
use quadriga::tune::{self, Database, Error, Fault, Number, Options, Report, Store, Trial};
use quadriga_core::files::Replacement;
use serde_json::{Value, json};

use crate::answer::{Answer, Complaint};
use crate::figures::{counted, headings, speed, table};
use crate::progress::Progress;
use crate::settings::Settings;

const DEFAULT_BUDGET: Duration = Duration::from_secs(120);
/// A year.
const LONGEST_SECONDS: f64 = 31_536_000.0;
/// The failures that are listed for each device, outside JSON.
const LISTED_FAILURES: usize = 5;

#[derive(clap::Args)]
pub struct Arguments {
    /// How long to search. A later run goes on from there [default: 120, or 0 with --import or
    /// --export]
    #[arg(long, value_name = "SECONDS", value_parser = seconds, allow_negative_numbers = true)]
    budget: Option<Duration>,

    /// The types to tune [default: all that a device has]
    #[arg(long = "type", value_name = "LIST", value_delimiter = ',', value_parser = number())]
    numbers: Vec<Number>,

    /// How long a candidate may take before it counts as hung [default: half a device's share of the
    /// budget, from 10 to 60]
    #[arg(long, value_name = "SECONDS", value_parser = patience, allow_negative_numbers = true)]
    timeout: Option<Duration>,

    /// Try again the candidates of earlier runs
    #[arg(long)]
    restart: bool,

    /// First merge this file's entries into the database. May be repeated
    #[arg(long, value_name = "FILE")]
    import: Vec<PathBuf>,

    /// Last write the database to this file
    #[arg(long, value_name = "FILE")]
    export: Option<PathBuf>,
}

fn seconds(text: &str) -> Result<Duration, &'static str> {
    match text.parse() {
        Ok(seconds @ 0.0..=LONGEST_SECONDS) => Ok(Duration::from_secs_f64(seconds)),
        _ => Err("give a number of seconds, from 0 to a year's"),
    }
}

fn patience(text: &str) -> Result<Duration, &'static str> {
    Some(seconds(text)?).filter(|time| !time.is_zero()).ok_or("every candidate needs some time")
}

fn number() -> impl TypedValueParser<Value = Number> {
    PossibleValuesParser::new(Number::ALL.map(Number::name)).map(|name| {
        Number::ALL.into_iter().find(|number| number.name() == name).expect("it is a listed name")
    })
}

pub fn run(arguments: &Arguments, settings: &Settings) -> Result<Answer, Complaint> {
    let Arguments { budget, numbers, timeout, restart, import, export } = arguments;
    let only_moves = !import.is_empty() || export.is_some();
    let budget = budget.unwrap_or(if only_moves { Duration::ZERO } else { DEFAULT_BUDGET });
    let options = Options {
        numbers: Number::ALL
            .into_iter()
            .filter(|n| numbers.is_empty() || numbers.contains(n))
            .collect(),
        deadline: Instant::now() + budget,
        timeout: *timeout,
        restarts: *restart,
    };
    let builder = settings.builder();
    let store = Store::of(&builder)?;
    let unwritable = |path: &Path, cause| Error::Unwritable { path: path.into(), cause };
    let check =
        |path| Replacement::check(path).map(|file| (path, file)).map_err(|e| unwritable(path, e));
    let export = export.as_deref().map(check).transpose()?;

    let (mut text, mut imported) = (String::new(), 0);
    if !import.is_empty() {
        let mut offered = Database::default();
        for path in import {
            offered.merge(Database::read(path)?);
        }
        let count = offered.entries().len();
        imported = store.import(offered)?;
        text += &format!("Imported {imported} of {}", entries(count));
        text +=
            if imported < count { "; the database had the others, or faster ones\n" } else { "\n" };
    }

    let mut reports = Vec::new();
    if !budget.is_zero() {
        let outcome = Progress::during(None, |progress| {
            let limit = format!("for {:.0} s", budget.as_secs_f64());
            progress.begin(format!("Tuning {limit}: building the first candidates"));
            tune::run(&builder, &store, &options, &|device, trials| {
                progress.begin(format!("Tuning {limit}: {} on {device}", tally(trials)));
            })
        });
        reports = outcome.map_err(|error| match error {
            Error::Setting(error) => settings.explain(error),
            error => error.into(),
        })?;
    }
    text.extend(reports.iter().map(summary));

    let database = store.database()?;
    text += &listing(&database, &store.path());
    if let Some((path, file)) = export {
        file.write(database.to_text().as_bytes()).map_err(|cause| unwritable(path, cause))?;
        text += &format!("Exported {} to {}\n", entries(database.entries().len()), path.display());
    }
    let json = json!({
        "database": store.path().to_string_lossy(),
        "entries": database.entries(),
        "imported": imported,
        "devices": Vec::from_iter(reports.iter().map(report_json)),
    });
    let is_hopeless = |report: &&Report| {
        !report.trials.is_empty() && report.trials.iter().all(|trial| trial.outcome.is_err())
    };
    let complaint = (reports.iter().find(is_hopeless))
        .map(|report| Complaint::verdict(format!("no candidate works on {}", report.device)));
    Ok(Answer { text, json, complaint })
}

fn entries(count: usize) -> String {
    format!("{count} {}", if count == 1 { "entry" } else { "entries" })
}

fn failures(trials: &[Trial]) -> impl Iterator<Item = (&Trial, &String)> {
    trials.iter().filter_map(|trial| Some((trial, &trial.outcome.as_ref().err()?.reason)))
}

fn tally(trials: &[Trial]) -> String {
    format!(
        "{} tried, {} failed",
        counted(trials.len() as u64, "candidate"),
        failures(trials).count()
    )
}

fn summary(Report { device, trials, resumed }: &Report) -> String {
    let mut text = format!("{}: {}", style(device).bold(), tally(&trials[*resumed..]));
    if *resumed > 0 {
        text += &format!(", after {resumed} in earlier runs");
    }
    if trials.len() == *resumed {
        text += "; either the budget is too short for one, or none is left";
    }
    for (Trial { number, variant, .. }, reason) in
        failures(&trials[*resumed..]).take(LISTED_FAILURES)
    {
        text += &format!("\n  {number} {variant}: {}", reason.lines().next().unwrap_or_default());
    }
    let is_starved = |trial: &Trial| matches!(&trial.outcome, Err(f) if f.fault == Fault::Starved);
    if trials.iter().any(is_starved) {
        text += "\n  A class is left as it was if a present choice ran out of time or resources; \
                 --restart and a longer --timeout try it again";
    }
    text + "\n"
}

fn report_json(Report { device, trials, resumed }: &Report) -> Value {
    let failure = |(trial, reason): (&Trial, _)| json!({ "type": trial.number, "kernel": trial.variant, "message": reason });
    json!({
        "name": device,
        "tried": trials.len() - resumed,
        "resumed": resumed,
        "failures": Vec::from_iter(failures(trials).map(failure)),
    })
}

fn listing(database: &Database, path: &Path) -> String {
    let mut text = format!("{} has {}\n", path.display(), entries(database.entries().len()));
    for entries in database.entries().chunk_by(|a, b| a.identity == b.identity) {
        let mut rows = vec![headings(&["type", "class", "speed", "kernel"])];
        rows.extend(entries.iter().map(|entry| {
            let (number, class) = (entry.number.to_string(), entry.class.to_string());
            vec![number, class, speed(entry.gflops), entry.kernel.to_string()]
        }));
        let identity = &entries[0].identity;
        let title = format!("{}, driver {}", identity.device, identity.driver);
        text += &format!("\n{}\n{}", style(title.escape_debug()).bold(), table("<<><", &rows));
    }
    text
}
