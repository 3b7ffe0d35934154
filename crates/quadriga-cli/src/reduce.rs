//! `quadriga reduce`: the smallest case that has the same fault.

use std::io::{self, IsTerminal};
use std::num::NonZero;
use std::path::{Path, PathBuf};
use std::thread;
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use quadriga_core::Bytes;
use quadriga_reduce::{Error, Reduction, Size};
use serde_json::json;

use crate::answer::{Answer, Complaint};
use crate::figures::{counted, sheet, time};
use crate::progress::Progress;
use crate::{lab, messages};

/// More candidates at once are mostly wasted, as each success voids those after it.
const USUAL_JOBS: usize = 8;
/// How often a log gets a line.
const LOG_INTERVAL: Duration = Duration::from_secs(2);
/// A longer kernel is not printed.
const SHOWN_LINES: usize = 40;

#[derive(clap::Args)]
pub struct Arguments {
    /// A TOML case or an Oclgrind .sim file that fails
    #[arg(value_name = "CASE")]
    case: PathBuf,

    /// The folder for case.toml, kernel.cl, repro.c, repro.py and report.md
    #[arg(short, long, value_name = "DIR")]
    output: PathBuf,

    /// How many candidates to try at once [default: the cores, up to 8]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u16).range(1..=256))]
    jobs: Option<u16>,

    #[command(flatten)]
    lab: lab::Options,
}

pub fn run(arguments: &Arguments) -> Result<Answer, Complaint> {
    let (began, folder) = (Instant::now(), &arguments.output);
    let cores = thread::available_parallelism().map_or(1, NonZero::get);
    let jobs = arguments.jobs.map_or(cores.min(USUAL_JOBS), usize::from);
    let lab = arguments.lab.open()?;
    let case = lab.load(&arguments.case)?;
    let reduced = Progress::during(None, |line| {
        let last_saved = Mutex::new(None);
        let show = |progress: &quadriga_reduce::Progress<'_>| {
            let tried = counted(progress.candidates as u64, "candidate");
            let state = format!("{}; {tried} tried", size_text(progress.size));
            if progress.is_smaller {
                announce(folder, &state, &mut last_saved.lock());
            } else {
                line.begin(format!("{}: {state}", progress.step));
            }
        };
        quadriga_reduce::reduce(&lab, &case, folder, jobs, &show)
    });
    let reduction = reduced.map_err(|error| match error {
        Error::NoFault(_) => Complaint::verdict(error),
        _ => Complaint::trouble(error),
    })?;
    reduction.caveats.iter().for_each(|caveat| messages::warning(caveat));
    Ok(answer(&reduction, folder, began.elapsed().as_secs_f64()))
}

/// A terminal has the progress line, and a log gets a line now and then instead.
fn announce(folder: &Path, state: &str, last: &mut Option<Instant>) {
    if last.is_none() {
        let folder = folder.display();
        messages::note(&format!("{folder} holds the best so far, so you can stop at any time"));
    }
    if last.is_none_or(|last| last.elapsed() >= LOG_INTERVAL && !io::stderr().is_terminal()) {
        messages::note(state);
        *last = Some(Instant::now());
    }
}

fn size_text(Size { lines, work_items, bytes, .. }: Size) -> String {
    let (lines, data) = (counted(lines as u64, "line"), Bytes(bytes as u64));
    format!("{lines}, {}, {data} of data", counted(work_items, "work-item"))
}

fn answer(reduction: &Reduction, folder: &Path, seconds: f64) -> Answer {
    let Reduction { case, fault, driver, before, after, candidates, files, .. } = reduction;
    let verdict = reduction.verdict.map(|verdict| verdict.to_string());
    let mut facts = vec![("from", size_text(*before)), ("to", size_text(*after))];
    facts.extend(verdict.clone().map(|verdict| ("verdict", verdict)));
    facts.extend(reduction.is_cured_unoptimised.map(|is_cured| {
        ("-cl-opt-disable", if is_cured { "cures it" } else { "does not cure it" }.into())
    }));
    facts.push((
        "tried",
        format!("{} in {}", counted(*candidates as u64, "candidate"), time(seconds)),
    ));
    facts.push(("wrote", format!("{}: {}", folder.display(), files.join(", "))));
    let mut text = sheet(&format!("{driver} {fault}"), &facts);
    if after.lines <= SHOWN_LINES {
        text += &format!("\n{}", case.source);
    }
    let size = |size: &Size| json!({ "lines": size.lines, "work_items": size.work_items, "bytes": size.bytes });
    let json = json!({
        "verdict": verdict,
        "driver": driver,
        "fault": fault.name(),
        "cured_by_opt_disable": reduction.is_cured_unoptimised,
        "before": size(before),
        "after": size(after),
        "candidates": candidates,
        "seconds": seconds,
        "output": folder.to_string_lossy(),
        "files": files,
    });
    Answer { text, json, complaint: None }
}
