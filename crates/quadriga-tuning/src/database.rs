//! The file of measured variants: users' data, which every later release must read.

use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use crate::{Class, Family, Identity, Number, Variant};

const FORMAT: i64 = 1;
/// Room for about 20,000 entries.
const MAX_BYTES: u64 = 8 << 20;
const HEADING: &str = "# The fastest matrix products that `quadriga tune` has measured.\n";

/// The fastest variant of one family that was found for a device, a type and a class.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Entry {
    /// Where it was measured.
    #[serde(flatten)]
    pub identity: Identity,
    /// What it works in.
    #[serde(rename = "type")]
    pub number: Number,
    /// The shapes that it is for.
    pub class: Class,
    /// Its speed on the class's sample.
    pub gflops: f64,
    /// The variant.
    pub kernel: Variant,
}

impl Entry {
    pub(crate) fn key(&self) -> (&Identity, Number, Class, Family) {
        (&self.identity, self.number, self.class, self.kernel.family())
    }

    fn fault(&self) -> Option<&'static str> {
        let is_speed = self.gflops.is_finite() && self.gflops > 0.0;
        self.kernel.conflict(self.number).or((!is_speed).then_some("gflops must be above 0"))
    }
}

/// Valid entries, sorted, at most one for each device, driver, type, class and family.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Database {
    entries: Vec<Entry>,
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct Written {
    format: i64,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    gemm: Vec<Entry>,
}

/// Why a file gave no database.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// The system could not read it.
    #[error("cannot read {}: {cause}", path.display())]
    Unreadable {
        /// The file.
        path: PathBuf,
        /// What the system said.
        cause: io::Error,
    },
    /// Its content is wrong.
    #[error("{} is not a usable tuning database: {problem}", path.display())]
    Invalid {
        /// The file.
        path: PathBuf,
        /// What is wrong, and where.
        problem: String,
    },
}

impl Database {
    /// Where the user's database lies.
    pub fn path_in(cache_dir: &Path) -> PathBuf {
        cache_dir.join("tuning.toml")
    }

    /// The user's database, which is empty until it is first written.
    pub fn of_user(cache_dir: &Path) -> Result<Database, Error> {
        use io::ErrorKind::{NotADirectory, NotFound};
        match Database::read(&Database::path_in(cache_dir)) {
            Err(Error::Unreadable { cause, .. })
                if matches!(cause.kind(), NotFound | NotADirectory) =>
            {
                Ok(Database::default())
            }
            result => result,
        }
    }

    /// Reads a file, and refuses all of it if any entry is outside the declared space.
    pub fn read(path: &Path) -> Result<Database, Error> {
        let mut bytes = Vec::new();
        File::open(path)
            .and_then(|file| file.take(MAX_BYTES + 1).read_to_end(&mut bytes))
            .map_err(|cause| Error::Unreadable { path: path.into(), cause })?;
        let parsed = match str::from_utf8(&bytes) {
            _ if bytes.len() as u64 > MAX_BYTES => Err("it is larger than 8 MiB".into()),
            Ok(text) => Database::parse(text),
            Err(_) => Err("it is not UTF-8 text".into()),
        };
        parsed.map_err(|problem| Error::Invalid { path: path.into(), problem })
    }

    pub(crate) fn parse(text: &str) -> Result<Database, String> {
        #[derive(Deserialize)]
        struct Version {
            format: Option<i64>,
        }
        let locate = |error: toml::de::Error| {
            let before = &text.as_bytes()[..error.span().map_or(0, |span| span.start)];
            let line = 1 + before.iter().filter(|&&byte| byte == b'\n').count();
            format!("line {line}: {}", error.message())
        };
        match toml::from_str::<Version>(text).map_err(locate)?.format {
            Some(FORMAT) => {}
            Some(newer @ 2..) => {
                return Err(format!(
                    "it has format {newer}, and this release reads format {FORMAT}; use a newer one"
                ));
            }
            _ => return Err(format!("it lacks the line `format = {FORMAT}`")),
        }
        let entries = toml::from_str::<Written>(text).map_err(locate)?.gemm;
        for (index, entry) in entries.iter().enumerate() {
            if let Some(fault) = entry.fault() {
                let Entry { number, kernel, .. } = entry;
                return Err(format!("entry {} ({number}, {kernel}): {fault}", index + 1));
            }
        }
        let mut database = Database::default();
        database.merge(Database { entries });
        Ok(database)
    }

    /// The text of its file.
    pub fn to_text(&self) -> String {
        let written = Written { format: FORMAT, gemm: self.entries.clone() };
        format!("{HEADING}{}", toml::to_string(&written).expect("entries are plain tables"))
    }

    /// The entries.
    pub fn entries(&self) -> &[Entry] {
        &self.entries
    }

    /// Adds another's entries. Of two with the same key, the faster stays. Gives how many were
    /// taken.
    pub fn merge(&mut self, other: Database) -> usize {
        let own = self.entries.drain(..).map(|entry| (entry, false));
        let mut all: Vec<_> = own.chain(other.entries.into_iter().map(|e| (e, true))).collect();
        all.sort_by(|(a, _), (b, _)| a.key().cmp(&b.key()).then(b.gflops.total_cmp(&a.gflops)));
        all.dedup_by(|(a, _), (b, _)| a.key() == b.key());
        let taken = all.iter().filter(|(_, is_new)| *is_new).count();
        self.entries = all.into_iter().map(|(entry, _)| entry).collect();
        taken
    }

    pub(crate) fn forget(&mut self, is_unwanted: impl Fn(&Entry) -> bool) {
        self.entries.retain(|entry| !is_unwanted(entry));
    }

    /// Adds a fresh measurement, in place of any entry with its key.
    pub fn record(&mut self, entry: Entry) {
        match self.entries.binary_search_by(|known| known.key().cmp(&entry.key())) {
            Ok(index) => self.entries[index] = entry,
            Err(index) => self.entries.insert(index, entry),
        }
    }
}
