//! Oclgrind, the judge: where it is, how it must be set, and what its messages mean.
//!
//! It is loaded as a driver. It signals nothing through OpenCL, not even that it gave up, so all
//! that it finds is read from its standard error.

use std::collections::HashMap;
use std::env;
use std::path::{Path, PathBuf};
use std::process::Command;

use crate::{Finding, FindingKind, Place};

/// How to get Oclgrind.
pub const INSTALL_OCLGRIND: &str =
    "install Oclgrind (Debian and Ubuntu: apt install oclgrind), with its command on the PATH";
/// The variable that turns its search for uninitialised values on.
pub(crate) const UNINITIALIZED: &str = "OCLGRIND_UNINITIALIZED";
const LIBRARY: &str = "liboclgrind-rt-icd";
/// How many different findings are kept of each kind.
const MOST_FINDINGS: usize = 50;

pub(crate) fn is_library(library: &Path) -> bool {
    library.file_name().is_some_and(|name| name.to_string_lossy().starts_with(LIBRARY))
}

/// The library that belongs to the `oclgrind` command.
pub(crate) fn find() -> Option<PathBuf> {
    let multiarch = format!("lib/{}-linux-gnu", env::consts::ARCH);
    let name = format!("{LIBRARY}{}", env::consts::DLL_SUFFIX);
    env::split_paths(&env::var_os("PATH")?).find_map(|folder| {
        let command = folder.join("oclgrind").canonicalize().ok()?;
        let prefix = command.parent()?.parent()?;
        let folders = ["lib/oclgrind", "lib", "lib64", "lib64/oclgrind", &multiarch];
        folders.iter().map(|one| prefix.join(one).join(&name)).find(|library| library.is_file())
    })
}

pub(crate) fn configure(command: &mut Command) {
    // The user's settings could send its messages elsewhere, or have it skip work-groups.
    for (name, _) in env::vars_os() {
        if name.to_string_lossy().starts_with("OCLGRIND_") && name != "OCLGRIND_PCH_DIR" {
            command.env_remove(name);
        }
    }
    command.envs([
        ("OCLGRIND_DATA_RACES", "1"),
        (UNINITIALIZED, "1"),
        // On optimised code it dies, raises false alarms and misses real faults.
        ("OCLGRIND_BUILD_OPTIONS", "-cl-opt-disable"),
        // Races are reported last, so any limit that is reached hides them.
        ("OCLGRIND_MAX_ERRORS", "2000000000"),
        // Work-groups then run in one order, and a case always gets the same judgement.
        ("OCLGRIND_NUM_THREADS", "1"),
        // As much as large real devices have.
        ("OCLGRIND_GLOBAL_MEM_SIZE", "4294967295"),
        ("OCLGRIND_LOCAL_MEM_SIZE", "262144"),
    ]);
}

/// Gathers Oclgrind's messages line by line, as they can come without end.
///
/// A message is a heading, then lines that start with a tab, then an empty line.
#[derive(Default)]
pub(crate) struct Messages {
    heading: String,
    details: Vec<String>,
    findings: Vec<Finding>,
    /// By the heading without its numbers, and the lines involved.
    seen: HashMap<(String, Vec<(String, usize)>), usize>,
    /// Why its judgement cannot be trusted.
    failure: Option<String>,
}

impl Messages {
    pub fn add_line(&mut self, line: &str) {
        match line.strip_prefix('\t') {
            Some(detail) if self.details.len() < 64 => self.details.push(detail.into()),
            Some(_) => {}
            None if self.heading.starts_with("OCLGRIND FATAL") && self.details.is_empty() => {
                self.details.push(line.into());
            }
            None => {
                self.end_message();
                self.heading.replace_range(.., line);
            }
        }
    }

    /// The findings, with no text in their places, and why Oclgrind gave up if it did.
    pub fn finish(mut self) -> (Vec<Finding>, Option<String>) {
        self.end_message();
        // What a stray read gives counts as uninitialised, which is the same fault again.
        let line = |finding: &Finding| finding.place.as_ref().map(Place::to_string);
        let strays = self.findings.iter().filter(|one| one.kind == FindingKind::OutOfBounds);
        let strays: Vec<_> = strays.map(line).collect();
        self.findings
            .retain(|one| one.kind != FindingKind::Uninitialized || !strays.contains(&line(one)));
        (self.findings, self.failure)
    }

    fn end_message(&mut self) {
        let details = std::mem::take(&mut self.details);
        let is_fatal = self.heading.starts_with("OCLGRIND FATAL");
        if !is_fatal && !details.iter().any(|detail| detail.starts_with("Kernel:")) {
            return;
        }
        let Some(kind) = kind(&self.heading) else {
            let reason = details.first().filter(|_| is_fatal).unwrap_or(&self.heading);
            self.failure.get_or_insert_with(|| format!("Oclgrind gave up: {reason}"));
            return;
        };
        let mut places: Vec<_> = details.iter().filter_map(|detail| place(detail)).collect();
        places.dedup_by(|one, other| (&one.file, one.line) == (&other.file, other.line));
        let heading = match self.heading.split_once(" address 0x") {
            Some((start, _)) => start.replace(" at ", " in ").replace("written to", "written into"),
            None => self.heading.clone(),
        };
        let mut lines: Vec<_> = places.iter().map(|one| (one.file.clone(), one.line)).collect();
        lines.sort();
        let key = (heading.replace(char::is_numeric, ""), lines);
        if let Some(&index) = self.seen.get(&key) {
            self.findings[index].count += 1;
        } else if self.findings.iter().filter(|one| one.kind == kind).count() < MOST_FINDINGS {
            self.seen.insert(key, self.findings.len());
            let (message, mut places) = (describe(&heading, &details), places.into_iter());
            let (place, other) = (places.next(), places.next());
            self.findings.push(Finding { kind, place, other, message, count: 1 });
        }
    }
}

fn kind(heading: &str) -> Option<FindingKind> {
    let heading = heading.to_lowercase();
    let says = |words: &[&str]| words.iter().any(|word| heading.contains(word));
    if says(&["fatal"]) {
        None
    } else if says(&["data race"]) {
        Some(FindingKind::Race)
    } else if says(&["divergence", "wait"]) {
        Some(FindingKind::Divergence)
    } else if says(&["uninitialized"]) {
        Some(FindingKind::Uninitialized)
    } else {
        says(&["invalid", "unaligned", "exceeds"]).then_some(FindingKind::OutOfBounds)
    }
}

/// Reads `At line 6 (column 12) of main.cl:`.
fn place(detail: &str) -> Option<Place> {
    let (line, rest) = detail.strip_prefix("At line ")?.split_once(" (column ")?;
    let (column, file) = rest.split_once(") of ")?;
    Some(Place {
        file: file.strip_suffix(':')?.into(),
        line: line.parse().ok().filter(|line| *line > 0)?,
        column: column.parse().ok().filter(|column| *column > 0),
        text: String::new(),
    })
}

fn describe(heading: &str, details: &[String]) -> String {
    let id = |detail: &String| {
        let (id, _) = detail.split_once("Global(")?.1.split_once(')')?;
        Some(if id.ends_with(",0,0") { id.replace(",0,0", "") } else { format!("({id})") })
    };
    let entities = details.iter().filter(|detail| detail.to_lowercase().contains("entity:"));
    let who = match &entities.filter_map(id).collect::<Vec<_>>()[..] {
        [one] => format!(", first in work-item {one}"),
        [one, other] => format!(", first between work-items {one} and {other}"),
        _ => match details.iter().find(|detail| detail.starts_with("Only ")) {
            Some(share) => format!(": {}", share.to_lowercase()),
            None => String::new(),
        },
    };
    heading.to_lowercase() + &who
}
