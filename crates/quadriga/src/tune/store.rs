//! What tuning keeps in the cache folder: the user's database, and a disposable journal of each
//! device's trials, from which a search goes on.

use std::fs::{self, File};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::io;
use std::path::{Path, PathBuf};

use quadriga_core::files::{Replacement, store_disposable};
use quadriga_tuning::{Database, Search, Target, Trial};

use super::Error;
use crate::Builder;

/// The tuning in a cache folder. Any number of processes may share it.
#[derive(Clone, Debug)]
pub struct Store {
    folder: PathBuf,
}

impl Store {
    /// The store in the builder's cache folder.
    pub fn of(builder: &Builder) -> Result<Store, Error> {
        let nowhere = "there is no cache folder to keep the tuning in; set QUADRIGA_CACHE_DIR";
        let folder = quadriga_runtime::chosen_cache_dir(builder);
        Ok(Store { folder: folder.ok_or_else(|| Error::Impossible(nowhere.into()))? })
    }

    pub(super) fn folder(&self) -> &Path {
        &self.folder
    }

    /// The file of the user's database.
    pub fn path(&self) -> PathBuf {
        Database::path_in(&self.folder)
    }

    /// The user's database as it is now.
    pub fn database(&self) -> Result<Database, Error> {
        Ok(Database::of_user(&self.folder)?)
    }

    /// Merges a database into the user's, and gives how many of its entries were taken.
    pub fn import(&self, other: Database) -> Result<usize, Error> {
        self.edit(|database| database.merge(other))
    }

    pub(super) fn check_writable(&self) -> Result<(), Error> {
        self.edit(|_| ())
    }

    /// A database that cannot be read is an error, and is never overwritten.
    fn edit<R>(&self, change: impl FnOnce(&mut Database) -> R) -> Result<R, Error> {
        let unwritable = |cause| Error::Unwritable { path: self.path(), cause };
        let _lock = self.lock().map_err(unwritable)?;
        let replacement = Replacement::check(&self.path()).map_err(unwritable)?;
        let before = self.database()?;
        let mut database = before.clone();
        let result = change(&mut database);
        if database != before {
            replacement.write(database.to_text().as_bytes()).map_err(unwritable)?;
        }
        Ok(result)
    }

    /// Keeps other processes from editing until the file is dropped.
    fn lock(&self) -> io::Result<File> {
        fs::create_dir_all(self.journals())?;
        let file = File::create(self.journals().join("lock"))?;
        file.lock().map(|()| file)
    }

    fn journals(&self) -> PathBuf {
        self.folder.join("trials")
    }

    /// Another release has other kernels, so it starts a journal of its own.
    fn journal(&self, target: &Target) -> PathBuf {
        let mut hasher = DefaultHasher::new();
        (env!("CARGO_PKG_VERSION"), &target.identity, target.units).hash(&mut hasher);
        self.journals().join(format!("{:016x}.json", hasher.finish()))
    }

    /// A journal that is missing or damaged has no trials.
    pub(super) fn trials(&self, target: &Target) -> Vec<Trial> {
        let bytes = fs::read(self.journal(target)).unwrap_or_default();
        let is_sound = |trial: &Trial| {
            let speeds = trial.outcome.iter().flatten();
            trial.variant.suits(target, trial.number) && speeds.clone().all(|&(_, s)| s > 0.0)
        };
        let trials: Vec<Trial> = serde_json::from_slice(&bytes).unwrap_or_default();
        trials.into_iter().filter(is_sound).collect()
    }

    pub(super) fn save(&self, target: &Target, search: &Search) -> Result<(), Error> {
        self.edit(|database| search.record_in(database))?;
        let (path, trials) = (self.journal(target), search.trials());
        let content = serde_json::to_vec(trials).expect("trials are plain data");
        store_disposable(&path, &content).map_err(|cause| Error::Unwritable { path, cause })
    }
}
