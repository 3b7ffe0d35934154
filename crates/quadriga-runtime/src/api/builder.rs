use std::env;
use std::path::PathBuf;

use quadriga_core::Bytes;
use quadriga_opencl::{Device, Discovery};

use super::runtime::Runtime;
use super::selection::select;
use super::session::Session;
use crate::error::{Error, Result};

const DEVICES: &str = "QUADRIGA_DEVICES";
const DEVICE_MEMORY: &str = "QUADRIGA_DEVICE_MEMORY";
const SCHEDULER: &str = "QUADRIGA_SCHEDULER";
const CACHE_DIR: &str = "QUADRIGA_CACHE_DIR";

/// Settings for a [`Runtime`]. One that is not set here comes from its environment variable.
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct Builder {
    devices: Option<String>,
    device_memory: Option<u64>,
    scheduler: Option<String>,
    cache_dir: Option<PathBuf>,
    available: Option<Vec<Device>>,
}

impl Builder {
    /// The workers to use, as in `QUADRIGA_DEVICES`: a comma list of `cpu`, `cpu:N` for N workers,
    /// `gpu`, and `opencl:TEXT` for a device's index, part of its or its platform's name, or
    /// `pocl`. The default is the cores and every GPU.
    ///
    /// Without `cpu`, a task that none of the devices can run is an error.
    pub fn devices(mut self, list: impl Into<String>) -> Self {
        self.devices = Some(list.into());
        self
    }

    /// The most bytes that handles may take on each device, as in `QUADRIGA_DEVICE_MEMORY`. The
    /// default is nearly all of the device's memory.
    pub fn device_memory(mut self, bytes: u64) -> Self {
        self.device_memory = Some(bytes);
        self
    }

    /// How tasks are given to workers, as in `QUADRIGA_SCHEDULER`. The default is `auto`.
    pub fn scheduler(mut self, name: impl Into<String>) -> Self {
        self.scheduler = Some(name.into());
        self
    }

    /// Where compiled kernels are kept, as in `QUADRIGA_CACHE_DIR`. The default is `quadriga` in
    /// the platform's cache folder.
    pub fn cache_dir(mut self, folder: impl Into<PathBuf>) -> Self {
        self.cache_dir = Some(folder.into());
        self
    }

    /// Starts the workers.
    pub fn build(self) -> Result<Runtime> {
        let cap = match self.device_memory {
            None => text_of(DEVICE_MEMORY)?.map(|text| text.parse().map(|Bytes(bytes)| bytes)),
            given => given.map(Ok),
        };
        let cap = cap.transpose().map_err(invalid(DEVICE_MEMORY))?;
        if cap == Some(0) {
            return Err(invalid(DEVICE_MEMORY)("nothing fits in 0 bytes; try 64MiB".into()));
        }
        let scheduler = if self.scheduler.is_some() { self.scheduler } else { text_of(SCHEDULER)? };
        if let Some(name) = scheduler.filter(|name| !name.trim().eq_ignore_ascii_case("auto")) {
            return Err(invalid(SCHEDULER)(format!("{name:?} is unknown; the choice is auto")));
        }
        let list = if self.devices.is_some() { self.devices } else { text_of(DEVICES)? };
        let discover = || match self.available {
            Some(devices) => Discovery { devices, problems: vec![] },
            None => quadriga_opencl::discover(),
        };
        let selection = select(list.as_deref(), cap, discover).map_err(invalid(DEVICES))?;
        let cache = (self.cache_dir)
            .or_else(|| env::var_os(CACHE_DIR).filter(|path| !path.is_empty()).map(PathBuf::from))
            .or_else(|| Some(dirs::cache_dir()?.join("quadriga")));
        Session::start(selection, cache).map(Runtime::over)
    }
}

/// Has the builder choose among `devices`, such as simulated ones, in place of those installed.
pub fn choose_among(builder: Builder, devices: Vec<Device>) -> Builder {
    Builder { available: Some(devices), ..builder }
}

/// An empty variable counts as unset.
fn text_of(variable: &'static str) -> Result<Option<String>> {
    match env::var(variable) {
        Ok(text) => Ok(Some(text).filter(|text| !text.trim().is_empty())),
        Err(env::VarError::NotPresent) => Ok(None),
        Err(error) => Err(invalid(variable)(error.to_string())),
    }
}

fn invalid(setting: &'static str) -> impl Fn(String) -> Error {
    move |problem| Error::Setting { setting, problem }
}
