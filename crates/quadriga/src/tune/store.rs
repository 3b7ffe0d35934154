//! What tuning keeps in the cache folder: the user's database, and a disposable journal of each
//! device's trials, from which a search goes on.

use std::fs::{self, File};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::io;
use std::path::{Path, PathBuf};
use std::time::Duration;

use quadriga_core::files::{Replacement, store_disposable};
use quadriga_tuning::{Database, Number, Search, Target, Trial, Variant};
use serde::{Deserialize, Serialize};

use super::Error;
use crate::RuntimeBuilder;

/// What earlier runs learned of one device.
#[derive(Default, Serialize, Deserialize)]
struct Journal {
    trials: Vec<Trial>,
    /// The attempts that the end of a budget cut off, each with the time that it had.
    cut_off: Vec<((Number, Variant), Duration)>,
}

/// The tuning in a cache folder. Any number of processes may share it.
#[derive(Clone, Debug)]
pub struct Store {
    folder: PathBuf,
}

impl Store {
    /// The store in the builder's cache folder.
    pub fn of(builder: &RuntimeBuilder) -> Result<Store, Error> {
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

    /// A journal that is missing or damaged is empty. Other runs' additions are kept.
    fn edit_journal<R>(
        &self,
        target: &Target,
        change: impl FnOnce(&mut Journal) -> R,
    ) -> Result<R, Error> {
        let path = self.journal(target);
        let unwritable = |cause| Error::Unwritable { path: path.clone(), cause };
        let _lock = self.lock().map_err(unwritable)?;
        let bytes = fs::read(&path).unwrap_or_default();
        let mut journal: Journal = serde_json::from_slice(&bytes).unwrap_or_default();
        journal.trials.retain(|trial| {
            let mut speeds = trial.outcome.iter().flatten();
            trial.variant.suits(target, trial.number) && speeds.all(|&(_, speed)| speed > 0.0)
        });
        let result = change(&mut journal);
        let content = serde_json::to_vec(&journal).expect("a journal is plain data");
        store_disposable(&path, &content).map_err(unwritable)?;
        Ok(result)
    }

    /// The trials of earlier runs, once those in the `forgotten` types have been removed.
    pub(super) fn resume(
        &self,
        target: &Target,
        forgotten: &[Number],
    ) -> Result<Vec<Trial>, Error> {
        self.edit_journal(target, |journal| {
            journal.trials.retain(|trial| !forgotten.contains(&trial.number));
            journal.cut_off.retain(|((number, _), _)| !forgotten.contains(number));
            journal.trials.clone()
        })
    }

    /// Notes an attempt that was cut off, and gives the time of all such attempts at the candidate.
    pub(super) fn note_cut_off(
        &self,
        target: &Target,
        candidate: (Number, Variant),
        time: Duration,
    ) -> Result<Duration, Error> {
        self.edit_journal(target, |journal| {
            journal.cut_off.push((candidate, time));
            let own = journal.cut_off.iter().filter(|(other, _)| *other == candidate);
            own.fold(Duration::ZERO, |sum, &(_, time)| sum.saturating_add(time))
        })
    }

    /// Has the search learn a trial, and stores what follows from it.
    pub(super) fn save(
        &self,
        target: &Target,
        search: &mut Search,
        trial: Trial,
    ) -> Result<(), Error> {
        search.learn(trial.clone());
        self.edit(|database| search.record_in(database))?;
        let candidate = (trial.number, trial.variant);
        self.edit_journal(target, |journal| {
            journal.cut_off.retain(|(other, _)| *other != candidate);
            journal.trials.retain(|other| (other.number, other.variant) != candidate);
            journal.trials.push(trial);
        })
    }
}

#[cfg(test)]
mod tests {
    use quadriga_tuning::{Class, Lookup};

    use super::*;

    /// A store, the test device, and a candidate for it.
    fn fresh(folder: &Path) -> (Store, Target, Variant) {
        let target = Target::of(quadriga_opencl::test_device().info());
        let variant = Lookup::default().choices(&target, Number::F32, Class::Update)[0].variant;
        (Store { folder: folder.into() }, target, variant)
    }

    fn save(store: &Store, target: &Target, number: Number, variant: Variant) {
        let mut search = Search::new(target.clone(), &Lookup::default(), &[number], Vec::new());
        let outcome = Ok(Vec::from_iter(Class::all_on(target).iter().map(|&class| (class, 1.0))));
        store.save(target, &mut search, Trial { number, variant, outcome }).unwrap();
    }

    #[test]
    fn searches_that_know_nothing_of_each_other_share_one_journal() {
        let folder = tempfile::tempdir().unwrap();
        let (store, target, single) = fresh(folder.path());
        let double = Lookup::default().choices(&target, Number::F64, Class::Update)[0].variant;
        for (number, variant) in [(Number::F32, single), (Number::F64, double)].repeat(2) {
            save(&store, &target, number, variant);
        }
        let resumed = |forgotten: &[Number]| {
            Vec::from_iter(store.resume(&target, forgotten).unwrap().iter().map(|t| t.number))
        };
        assert_eq!(resumed(&[]), [Number::F32, Number::F64]);
        assert_eq!(resumed(&[Number::F32]), [Number::F64]);

        fs::write(store.journal(&target), "{\"trials\": [").unwrap();
        assert_eq!(resumed(&[]), []);
    }

    #[test]
    fn attempts_that_were_cut_off_add_up_until_one_finishes() {
        let folder = tempfile::tempdir().unwrap();
        let (store, target, variant) = fresh(folder.path());
        let note = |number, seconds| {
            let time = Duration::from_secs(seconds);
            store.note_cut_off(&target, (number, variant), time).unwrap().as_secs()
        };
        assert_eq!([note(Number::F32, 2), note(Number::F64, 5), note(Number::F32, 3)], [2, 5, 5]);
        save(&store, &target, Number::F32, variant);
        assert_eq!([note(Number::F32, 1), note(Number::F64, 1)], [1, 6]);
    }
}
