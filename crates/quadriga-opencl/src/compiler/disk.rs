//! Built programs on disk, shared by any number of processes without a lock.
//!
//! An entry is one file: a checksum, then the serialised [`Entry`]. It is named by a hash of all
//! that the build depends on, appears whole, and is ignored unless its checksum holds.

use std::fmt::Display;
use std::fs::{self, File};
use std::io::{self, Read};
use std::path::PathBuf;
use std::sync::Once;
use std::time::{Duration, SystemTime};

use quadriga_core::files::{TEMPORARY_PREFIX, store_disposable};
use serde::{Deserialize, Serialize};

use crate::DeviceInfo;
use crate::launch::Signature;
use crate::program::Source;

/// Part of every key. Change the number when an [`Entry`]'s form or meaning changes.
const FORMAT: &str = concat!("quadriga ", env!("CARGO_PKG_VERSION"), " programs 1");
const MAX_BYTES: u64 = 256 << 20;
/// The least that a file counts for, which bounds the number of files too.
const MIN_FILE_BYTES: u64 = 64 << 10;
/// A temporary file of this age was left by a process that died.
const ABANDONED_AFTER: Duration = Duration::from_secs(600);

#[derive(Serialize, Deserialize)]
pub(super) struct Entry {
    /// A program loaded from a binary has no information on its arguments.
    pub kernels: Vec<Signature>,
    pub binary: Option<Vec<u8>>,
}

pub(super) struct DiskCache {
    folder: PathBuf,
    /// A hash of the format, the platform, the device and the driver's version.
    target: [u8; 32],
    warning: Once,
}

impl DiskCache {
    pub fn new(folder: PathBuf, device: &DeviceInfo) -> DiskCache {
        let DeviceInfo { platform, vendor, name, version, driver_version, .. } = device;
        // The limits and features can change with a driver's settings, under the same names.
        let features = (device.has_f64, device.max_work_group, device.local_memory);
        let target = format!("{:?}", (platform, vendor, name, version, driver_version, features));
        let target = blake3::derive_key(FORMAT, target.as_bytes());
        DiskCache { folder, target, warning: Once::new() }
    }

    fn key(&self, source: &Source) -> blake3::Hash {
        blake3::keyed_hash(&self.target, source.digest.as_bytes())
    }

    pub fn load(&self, source: &Source) -> Option<Entry> {
        let key = self.key(source);
        let file = File::open(self.folder.join(key.to_string())).ok()?;
        let mut bytes = Vec::new();
        (&file).take(MAX_BYTES).read_to_end(&mut bytes).ok()?;
        let (checksum, payload) = bytes.split_first_chunk::<{ blake3::OUT_LEN }>()?;
        if blake3::keyed_hash(key.as_bytes(), payload) != *checksum {
            return None;
        }
        // The time only orders evictions, so a read-only cache does without.
        file.set_modified(SystemTime::now()).ok();
        postcard::from_bytes(payload).ok()
    }

    pub fn store(&self, source: &Source, entry: &Entry) {
        if let Err(error) = self.write(self.key(source), entry).and_then(|()| self.trim()) {
            self.warn_once(&error);
        }
    }

    pub fn warn_once(&self, error: &dyn Display) {
        self.warning.call_once(|| {
            crate::warn(format_args!(
                "cannot keep OpenCL programs in {}: {error}; they will be built again next time \
                 (QUADRIGA_CACHE_DIR chooses the folder)",
                self.folder.display()
            ));
        });
    }

    fn write(&self, key: blake3::Hash, entry: &Entry) -> io::Result<()> {
        let payload = postcard::to_stdvec(entry).map_err(io::Error::other)?;
        let content = [blake3::keyed_hash(key.as_bytes(), &payload).as_bytes(), &*payload].concat();
        store_disposable(&self.folder.join(key.to_string()), &content)
    }

    /// Removes abandoned temporary files, and then the files that were used longest ago until the
    /// rest fit. Other processes may be doing the same.
    fn trim(&self) -> io::Result<()> {
        let describe = |entry: io::Result<fs::DirEntry>| {
            let entry = entry.ok()?;
            let name = entry.file_name().into_string().ok()?;
            let is_temporary = name.starts_with(TEMPORARY_PREFIX);
            let is_ours = is_temporary || blake3::Hash::from_hex(&name).is_ok();
            let facts = entry.metadata().ok().filter(|facts| is_ours && facts.is_file())?;
            let used = facts.modified().ok()?;
            let is_abandoned =
                is_temporary && used.elapsed().is_ok_and(|age| age > ABANDONED_AFTER);
            Some((!is_abandoned, used, facts.len().max(MIN_FILE_BYTES), entry.path()))
        };
        let mut files: Vec<_> = fs::read_dir(&self.folder)?.filter_map(describe).collect();
        files.sort_unstable();
        let mut total: u64 = files.iter().map(|(_, _, bytes, _)| bytes).sum();
        for (is_of_use, _, bytes, path) in files {
            if is_of_use && total <= MAX_BYTES {
                break;
            }
            match fs::remove_file(path) {
                Err(error) if error.kind() != io::ErrorKind::NotFound => return Err(error),
                _ => total -= bytes,
            }
        }
        Ok(())
    }
}
