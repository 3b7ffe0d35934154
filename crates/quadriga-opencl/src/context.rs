use std::any::{Any, TypeId};
use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use parking_lot::Mutex;
use quadriga_core::host;

use crate::compiler::Compiler;
use crate::driver::{ContextId, Driver, Owned, Placement, QueueId, WithCourier};
use crate::staging::Copier;
use crate::{Buffer, Device, DeviceInfo, Error, Queue, Result, Stream};

/// With fewer, a second thread for launches would take its time from the first.
const CORES_FOR_COURIER: usize = 4;

/// One device in use: its buffers, streams and built programs belong to a context.
#[derive(Clone)]
pub struct Context(Arc<Shared>);

// Fields drop in order, so the context outlives what was made in it.
struct Shared {
    states: Mutex<HashMap<TypeId, Arc<dyn Any + Send + Sync>>>,
    compiler: Compiler,
    copier: Copier,
    handle: Arc<Owned<ContextId>>,
    info: Arc<DeviceInfo>,
    cache_dir: Option<PathBuf>,
}

impl Context {
    /// Opens a device. Built programs are kept in the `programs` folder of `cache_dir`.
    pub fn new(device: &Device, cache_dir: Option<&Path>) -> Result<Context> {
        // Other drivers are not known to be slow to launch.
        let driver = match device.info.nvidia_capability {
            Some(_) if host::cores() >= CORES_FOR_COURIER => {
                Arc::new(WithCourier::new(device.driver.clone()))
            }
            _ => device.driver.clone(),
        };
        let handle = Arc::new(Owned::new(&driver, driver.create_context()?));
        Ok(Context(Arc::new(Shared {
            states: Mutex::default(),
            compiler: Compiler::new(handle.clone(), device.info.clone(), cache_dir),
            copier: Copier::default(),
            handle,
            info: device.info.clone(),
            cache_dir: cache_dir.map(Path::to_owned),
        })))
    }

    /// What the device says about itself.
    pub fn info(&self) -> &DeviceInfo {
        &self.0.info
    }

    /// The folder that it was opened with.
    pub fn cache_dir(&self) -> Option<&Path> {
        self.0.cache_dir.as_deref()
    }

    /// Allocates device memory, with unspecified contents. Drivers allocate lazily, so a lack of
    /// memory may show only when the buffer is first used.
    pub fn buffer(&self, bytes: usize) -> Result<Buffer> {
        let DeviceInfo { max_buffer: limit, name, .. } = self.info();
        if bytes as u64 > *limit {
            let (bytes, limit, device) = (bytes as u64, *limit, name.clone());
            return Err(Error::BufferTooLarge { bytes, limit, device });
        }
        // OpenCL has no empty buffers.
        let memory = self.driver().create_buffer(self.id(), bytes.max(1), Placement::Device)?;
        Ok(Buffer::new(Owned::new(self.driver(), memory), self.0.handle.clone(), bytes))
    }

    /// Opens an in-order queue.
    pub fn stream(&self) -> Result<Stream> {
        Ok(Stream::new(Queue::new(self.clone(), self.create_queue()?)))
    }

    /// How many programs have been compiled or loaded so far.
    pub fn builds(&self) -> u64 {
        self.0.compiler.builds()
    }

    /// This context's one value of type `S`, made on first use. A value that holds a clone of
    /// the context keeps it open for ever.
    pub fn state<S: Any + Send + Sync + Default>(&self) -> Arc<S> {
        let key = TypeId::of::<S>();
        let known = self.0.states.lock().get(&key).cloned();
        let state = known.unwrap_or_else(|| {
            let fresh = Arc::new(S::default());
            self.0.states.lock().entry(key).or_insert(fresh).clone()
        });
        state.downcast().expect("states are filed under their own type")
    }

    pub(crate) fn create_queue(&self) -> Result<Owned<QueueId>> {
        Ok(Owned::new(self.driver(), self.driver().create_queue(self.id())?))
    }

    pub(crate) fn driver(&self) -> &Arc<dyn Driver> {
        &self.0.handle.driver
    }

    pub(crate) fn id(&self) -> ContextId {
        self.0.handle.id
    }

    pub(crate) fn is(&self, other: &Context) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
    }

    pub(crate) fn owns(&self, buffer: &Buffer) -> bool {
        Arc::ptr_eq(&self.0.handle, &buffer.context)
    }

    pub(crate) fn compiler(&self) -> &Compiler {
        &self.0.compiler
    }

    pub(crate) fn copier(&self) -> &Copier {
        &self.0.copier
    }
}
