//! The flags of the commands that run kernels on every driver.

use std::path::PathBuf;
use std::time::Duration;

use quadriga::check::{Absent, Finding, Lab, Place, Status, Target, WorkerProgram};
use serde_json::{Value, json};

use crate::answer::Complaint;
use crate::messages;

pub const GET_A_DRIVER: &str = "install a GPU's driver from its vendor, or PoCL (Debian and \
    Ubuntu: pocl-opencl-icd and ocl-icd-libopencl1), or name one with --driver";

#[derive(clap::Args)]
#[group(skip)]
pub struct Options {
    /// An .icd file or a driver's library, used instead of the installed drivers; may be repeated
    #[arg(long = "driver", value_name = "PATH")]
    drivers: Vec<PathBuf>,

    /// The time limit for each build and each run [default: 30 for a case that has none]
    #[arg(long, value_name = "SECONDS", value_parser = seconds)]
    timeout: Option<Duration>,
}

impl Options {
    /// Finds the drivers, and warns of those that cannot be used.
    pub fn open(&self) -> Result<Lab, Complaint> {
        let lab = Lab::new(&WorkerProgram::this_program()?, &self.drivers, self.timeout)?;
        for Absent { name, reason, .. } in &lab.absent {
            messages::warning(&format!("cannot use {name}: {reason}"));
        }
        Ok(lab)
    }
}

fn seconds(text: &str) -> Result<Duration, &'static str> {
    let time = text.parse().ok().and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
    time.filter(|time| !time.is_zero()).ok_or("it must be a positive number of seconds")
}

pub fn target_json(target: &Target) -> Value {
    json!({
        "name": target.name,
        "platform": target.info.platform,
        "device": target.info.name,
        "driver_version": target.info.driver_version,
        "library": target.library.to_string_lossy(),
        "judge": target.is_judge,
    })
}

pub fn absent_json(Absent { name, status, reason }: &Absent) -> Value {
    json!({ "name": name, "judge": false, "status": status.to_string(), "message": reason })
}

pub fn finding_json(Finding { kind, place, other, message, count }: &Finding) -> Value {
    let place = place.as_ref();
    json!({
        "kind": kind.to_string(),
        "file": place.map(|place| &place.file),
        "line": place.map(|place| place.line),
        "column": place.and_then(|place| place.column),
        "other": other.as_ref().map(|Place { file, line, .. }| json!({ "file": file, "line": line })),
        "message": message,
        "count": count,
    })
}

/// A finding, on its source line.
pub fn finding_text(Finding { kind, place, other, message, count }: &Finding) -> String {
    let at = |place: &Place| match place.text.is_empty() {
        true => format!("  at {place}\n"),
        false => format!("  at {place}\n{}\n", place.excerpt()),
    };
    let times =
        if *count > 1 { format!(" ({} times)", crate::figures::count(*count)) } else { "".into() };
    let places: String = place.iter().chain(other).map(at).collect();
    format!("{}: {message}{times}\n{places}", console::style(kind).red().bold())
}

pub fn status_text(status: Status) -> String {
    let text = console::style(status);
    match status {
        Status::Ok => text.green(),
        Status::Skipped => text.yellow(),
        _ => text.red(),
    }
    .to_string()
}
