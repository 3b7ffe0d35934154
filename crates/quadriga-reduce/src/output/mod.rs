//! The folder that holds the result.
//!
//! The report ends with a digest of all the files. So an earlier result that nobody has edited can
//! be told from the user's own work, and only the former is replaced.

mod c;
mod host;
mod python;
mod report;
#[cfg(test)]
mod tests;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::{fs, io};

use parking_lot::Mutex;
use quadriga_check::{Error, Result};
use quadriga_core::files::Replacement;
pub use report::Account;

const REPORT: &str = "report.md";
const SEAL: &str = "\n<!-- quadriga reduce ";

/// Held while the files change.
static SAVING: Mutex<()> = Mutex::new(());

/// Waits until every reduction's folder is whole, and keeps it so. Call it just before exiting on
/// a signal, and before stopping the workers, whose death would look like a driver's crash.
pub fn stop_saving() {
    std::mem::forget(SAVING.lock());
}

type Files = BTreeMap<String, Vec<u8>>;

pub struct Folder {
    path: PathBuf,
}

fn is_result(name: &str) -> bool {
    let is_data = [".init.npy", ".expect.npy", ".value.npy"].iter().any(|end| name.ends_with(end));
    matches!(name, "case.toml" | "kernel.cl" | "repro.c" | "repro.py" | REPORT)
        || (is_data && name.starts_with(|first: char| first.is_ascii_digit()))
}

fn seal(files: &Files) -> String {
    let mut hasher = blake3::Hasher::new();
    for (name, content) in files {
        hasher.update(name.as_bytes()).update(blake3::hash(content).as_bytes());
    }
    format!("{SEAL}{} -->\n", &hasher.finalize().to_hex()[..16])
}

fn is_untouched(mut files: Files) -> bool {
    let seal_len = seal(&Files::new()).len();
    let Some(report) = files.get_mut(REPORT) else { return files.is_empty() };
    let end = report.split_off(report.len().saturating_sub(seal_len));
    end == seal(&files).as_bytes()
}

impl Folder {
    /// Checks that a result can be saved there. It makes and changes nothing.
    pub fn check(path: &Path) -> Result<Folder> {
        let folder = Folder { path: path.into() };
        let earlier = folder.earlier_result().map_err(|error| folder.failure(error))?;
        let absolute = std::path::absolute(path).map_err(|error| folder.failure(error))?;
        let first_new = absolute.ancestors().take_while(|it| !it.exists()).last();
        let probes = match first_new {
            Some(new) => vec![new.components().collect()],
            None => earlier
                .iter()
                .map(String::as_str)
                .chain([REPORT])
                .map(|name| path.join(name))
                .collect(),
        };
        for probe in probes {
            Replacement::check(&probe).map_err(|error| folder.failure(error))?;
        }
        Ok(folder)
    }

    /// The names of the files that may be replaced. It is an error if any is the user's work.
    fn earlier_result(&self) -> io::Result<Vec<String>> {
        let files = self.read()?;
        let names: Vec<_> = files.keys().cloned().collect();
        if !is_untouched(files) {
            return Err(io::Error::other(format!(
                "it holds {}, which would be lost; choose another folder",
                names.join(", ")
            )));
        }
        Ok(names)
    }

    /// The files that have the names of a result's.
    fn read(&self) -> io::Result<Files> {
        let entries = match fs::read_dir(&self.path) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(Files::new()),
            entries => entries?,
        };
        let mut files = Files::new();
        for entry in entries {
            let entry = entry?;
            if let Some(name) = entry.file_name().to_str().filter(|name| is_result(name)) {
                let content =
                    if entry.file_type()?.is_file() { fs::read(entry.path())? } else { Vec::new() };
                files.insert(name.into(), content);
            }
        }
        Ok(files)
    }

    fn failure(&self, cause: impl std::fmt::Display) -> Error {
        Error::new(format!("cannot write into the folder {}: {cause}", self.path.display()))
    }

    /// Replaces the result unless it has been edited, and gives its files' names.
    pub fn save(&self, account: &Account<'_>) -> Result<Vec<String>> {
        let mut files: Files = account.case.files()?.into_iter().collect();
        let texts = [
            ("repro.c", c::program(account.expecting, account.seconds)),
            ("repro.py", python::program(account.expecting, account.seconds)),
            (REPORT, account.to_string()),
        ];
        files.extend(texts.map(|(name, text)| (name.into(), text.into())));
        let seal = seal(&files);
        files.entry(REPORT.into()).or_default().extend(seal.as_bytes());
        self.write(&files).map_err(|error| self.failure(error))?;
        Ok(files.into_keys().collect())
    }

    fn write(&self, files: &Files) -> io::Result<()> {
        let _saving = SAVING.lock();
        let earlier = self.earlier_result()?;
        fs::create_dir_all(&self.path)?;
        let checked = files
            .iter()
            .map(|(name, content)| Ok((Replacement::check(&self.path.join(name))?, &content[..])));
        Replacement::write_together(&checked.collect::<io::Result<Vec<_>>>()?)?;
        let mut stale = earlier.iter().filter(|name| !files.contains_key(*name));
        stale.try_for_each(|name| fs::remove_file(self.path.join(name)))
    }
}
