//! A runtime's models by task name, and the file that keeps them between runs.
//!
//! The file is disposable: one that is damaged, too large or of another version is ignored and
//! replaced. Processes that save at once each write a whole file, and the last one wins.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::{fs, iter};

use quadriga_core::{files, host};
use quadriga_opencl::warn;
use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};

use super::{BUCKETS, MOST_VARIANTS, Model, RULED_OUT};
use crate::device::Device;

const VERSION: u32 = 1;
const LARGEST_FILE: u64 = 4 << 20;
/// Names beyond this many are predicted from the prior alone, so that a program that makes up a
/// name for each task runs in bounded memory.
const MOST_MODELS: usize = 4096;
/// Each load moves a factor toward the prior, so that a worker that once looked slow, and has been
/// given no such task since, is tried again in the end.
const AGEING: f32 = 0.95;

#[derive(Default, Serialize, Deserialize)]
struct Saved {
    version: u32,
    workers: BTreeMap<String, SavedWorker>,
}

#[derive(Clone, Default, Serialize, Deserialize)]
struct SavedWorker {
    bytes_per_second: u64,
    /// Implementation, bucket and factor.
    tasks: BTreeMap<String, Vec<(usize, usize, f32)>>,
}

pub(crate) struct Library {
    file: Option<PathBuf>,
    /// What the file has for each class. Read when the first model is asked for.
    earlier: Option<Vec<SavedWorker>>,
    models: FxHashMap<Cow<'static, str>, Arc<Model>>,
}

impl Library {
    pub fn new(cache: Option<&Path>) -> Library {
        let file = cache.map(|folder| folder.join("models.json"));
        Library { file, earlier: None, models: FxHashMap::default() }
    }

    pub fn model(&mut self, name: &str, devices: &[Device]) -> Option<Arc<Model>> {
        if let Some(model) = self.models.get(name) {
            return Some(model.clone());
        }
        if self.models.len() >= MOST_MODELS {
            return None;
        }
        let earlier = self.earlier.get_or_insert_with(|| load(self.file.as_deref(), devices));
        let model = Arc::new(Model::new(earlier.len()));
        for (variants, saved) in model.classes.iter().zip(earlier) {
            for &(variant, bucket, factor) in saved.tasks.get(name).into_iter().flatten() {
                if variant < MOST_VARIANTS && bucket < BUCKETS && factor.is_normal() {
                    variants[variant].set(bucket, factor.abs().powf(AGEING));
                }
            }
        }
        self.models.insert(name.to_owned().into(), model.clone());
        Some(model)
    }

    /// Adds what this run has learned to the file.
    pub fn save(&self, devices: &[Device]) {
        let Some(file) = self.file.as_deref().filter(|_| !self.models.is_empty()) else { return };
        let mut text = self.merged_into(read(file), devices);
        if text.len() as u64 > LARGEST_FILE {
            text = self.merged_into(Saved::default(), devices);
        }
        if text.len() as u64 <= LARGEST_FILE
            && let Err(error) = files::store_disposable(file, &text)
        {
            warn(format_args!("cannot save the performance models in {}: {error}", file.display()));
        }
    }

    fn merged_into(&self, mut saved: Saved, devices: &[Device]) -> Vec<u8> {
        saved.version = VERSION;
        for (class, key) in keys(devices).enumerate() {
            let worker = saved.workers.entry(key).or_default();
            if let Some(device) = class.checked_sub(1) {
                worker.bytes_per_second = devices[device].transfer_rate.0.load(Relaxed);
            }
            for (name, model) in &self.models {
                let measured =
                    model.classes[class].iter().enumerate().flat_map(|(variant, factors)| {
                        (0..BUCKETS).filter_map(move |b| Some((variant, b, factors.measured(b)?)))
                    });
                let measured: Vec<_> = measured.filter(|entry| entry.2 < RULED_OUT).collect();
                if !measured.is_empty() {
                    worker.tasks.insert(name.to_string(), measured);
                }
            }
        }
        serde_json::to_vec(&saved).expect("the keys are strings")
    }
}

/// What tells one class's speeds from another's, on machines that share a home folder too.
fn keys(devices: &[Device]) -> impl Iterator<Item = String> {
    let named =
        |device: &Device| format!("{}, {}", device.info().name, device.info().driver_version);
    iter::once(format!("a core of {}", host::processor_name())).chain(devices.iter().map(named))
}

fn load(file: Option<&Path>, devices: &[Device]) -> Vec<SavedWorker> {
    let saved = file.map(read).unwrap_or_default();
    let of = |key| saved.workers.get(&key).cloned().unwrap_or_default();
    let classes: Vec<SavedWorker> = keys(devices).map(of).collect();
    for (device, saved) in devices.iter().zip(&classes[1..]) {
        device.transfer_rate.0.store(saved.bytes_per_second.min(1 << 44), Relaxed);
    }
    classes
}

fn read(file: &Path) -> Saved {
    let parsed = fs::File::open(file).ok().and_then(|file| {
        serde_json::from_reader::<_, Saved>(io::BufReader::new(file.take(LARGEST_FILE))).ok()
    });
    parsed.filter(|saved| saved.version == VERSION).unwrap_or_default()
}
