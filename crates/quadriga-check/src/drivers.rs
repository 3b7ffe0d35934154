//! Which drivers there are, read from the loaders' files so that none is loaded here.

use std::path::{self, Path, PathBuf};
use std::{env, fs};

use quadriga_opencl::DeviceInfo;
use serde::{Deserialize, Serialize};

use crate::{Error, Result, WorkerProgram};

const VENDORS: &str = "/etc/OpenCL/vendors";

/// One device of one driver.
#[derive(Clone, Debug)]
pub struct Target {
    /// The driver and its version, in short. No two in a lab have the same.
    pub name: String,
    /// The driver's library: a path, or a name for the system to find.
    pub library: PathBuf,
    /// Which of the driver's devices it is.
    pub device: usize,
    /// What it says about itself.
    pub info: Description,
    /// Whether it is Oclgrind.
    pub is_judge: bool,
    pub(crate) program: WorkerProgram,
}

/// What a device says about itself.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Description {
    /// The name of its driver's platform.
    pub platform: String,
    /// The device's name.
    pub name: String,
    /// Who makes it.
    pub vendor: String,
    /// The driver's version.
    pub driver_version: String,
    /// The OpenCL version that it supports, with the vendor's remarks.
    pub version: String,
    /// Whether it has double precision.
    pub has_f64: bool,
}

impl Description {
    pub(crate) fn of(info: &DeviceInfo) -> Description {
        let DeviceInfo { platform, name, vendor, driver_version, version, has_f64, .. } =
            info.clone();
        Description { platform, name, vendor, driver_version, version, has_f64 }
    }

    /// Such as `PoCL 3.1`.
    pub(crate) fn short_name(&self) -> String {
        let platform = match self.platform.as_str() {
            "Portable Computing Language" => "PoCL",
            "Intel(R) OpenCL" => "Intel",
            platform => platform,
        };
        let version = self.driver_version.trim_start_matches(platform).trim_start();
        let version = version.split([' ', '+', '_']).next().unwrap_or_default();
        let version = Vec::from_iter(version.split('.').take(3)).join(".");
        format!("{platform} {version}").trim().into()
    }
}

/// The libraries that a loader would use, and for each entry that is unreadable, why.
pub(crate) fn installed() -> Vec<Result<PathBuf>> {
    let variable = |name| env::var_os(name).filter(|value| !value.is_empty());
    let folder = variable("OPENCL_VENDOR_PATH").map_or_else(|| VENDORS.into(), PathBuf::from);
    let mut libraries = match variable("OCL_ICD_VENDORS").map(PathBuf::from) {
        None if folder.is_dir() => named_by(&folder),
        None => Vec::new(),
        Some(name) if is_icd(&name) && !name.exists() => named_by(&folder.join(name)),
        Some(vendors) => named_by(&vendors),
    };
    if let Some(list) = variable("OCL_ICD_FILENAMES") {
        libraries.extend(env::split_paths(&list).filter(|one| one != Path::new("")).map(Ok));
    }
    libraries
}

/// The libraries that the user chose with a path to a library, an `.icd` file or a folder of them.
pub(crate) fn chosen(path: &Path) -> Result<Vec<PathBuf>> {
    let path = fs::metadata(path).and_then(|_| path::absolute(path)).map_err(|error| {
        let path = path.display();
        Error::new(format!("cannot use the driver {path}: {error}; name an .icd file or a library"))
    })?;
    named_by(&path).into_iter().collect()
}

fn is_icd(path: &Path) -> bool {
    path.extension().is_some_and(|extension| extension == "icd")
}

fn named_by(path: &Path) -> Vec<Result<PathBuf>> {
    if !path.is_dir() {
        return vec![if is_icd(path) { read_icd(path) } else { Ok(path.into()) }];
    }
    let entries = fs::read_dir(path).and_then(|entries| {
        entries.map(|entry| Ok(entry?.path())).collect::<std::io::Result<Vec<_>>>()
    });
    match entries {
        Ok(mut files) => {
            files.sort();
            files.iter().filter(|file| is_icd(file)).map(|file| read_icd(file)).collect()
        }
        Err(error) => vec![Err(Error::new(format!("cannot list {}: {error}", path.display())))],
    }
}

fn read_icd(file: &Path) -> Result<PathBuf> {
    let text = crate::case::read_text(file)?;
    let name = text.lines().map(str::trim).find(|line| !line.is_empty() && !line.contains('\0'));
    name.map(PathBuf::from)
        .ok_or_else(|| Error::new(format!("{} names no library", file.display())))
}
