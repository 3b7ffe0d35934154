//! One launch exactly as it is described, for judging kernels and drivers.
//!
//! Nothing here is cached, pooled or checked, so that what goes wrong is the kernel's doing or the
//! driver's. Every call blocks.

use std::ops::Range;
use std::sync::Arc;

use crate::driver::*;
pub use crate::launch::Space;
use crate::program::with_user_lines;
use crate::{Device, DeviceInfo, Error, Program, Region, Result};

/// What a driver is given to build `program`: its text, and the options that are not macros.
pub fn text_and_options(program: &Program) -> (&str, &str) {
    let source = program.source();
    (&source.text, &source.flags)
}

/// A context and a queue on one device. What is made in it must be dropped before it.
pub struct Session {
    queue: Owned<QueueId>,
    context: Owned<ContextId>,
    info: Arc<DeviceInfo>,
}

/// A built program.
pub struct Built(Owned<ProgramId>);

/// A kernel of a [`Built`] program.
pub struct Entry(Owned<KernelId>);

/// A buffer, or a part of one.
pub struct Memory(Owned<MemoryId>);

/// One of a kernel's parameters.
#[derive(Clone, Debug, serde::Serialize, serde::Deserialize)]
pub struct Parameter {
    /// Its name in the source.
    pub name: String,
    /// Where it points, if it is a pointer.
    pub space: Space,
    /// The type of the value, or of what is pointed to.
    pub type_name: String,
}

/// What a parameter is given.
#[derive(Clone, Copy)]
pub enum Value<'a> {
    /// A scalar, vector or struct.
    Bytes(&'a [u8]),
    /// A pointer to global or constant memory, which may be null.
    Memory(Option<&'a Memory>),
    /// So many bytes of local memory.
    Local(usize),
}

impl Session {
    /// Opens a device.
    pub fn open(device: &Device) -> Result<Session> {
        let context = Owned::new(&device.driver, device.driver.create_context()?);
        let queue = Owned::new(&device.driver, device.driver.create_queue(context.id)?);
        Ok(Session { queue, context, info: device.info.clone() })
    }

    fn driver(&self) -> &Arc<dyn Driver> {
        &self.context.driver
    }

    /// Builds `text`. Any failure to compile is an [`Error::Build`].
    pub fn build(&self, text: &str, options: &str) -> Result<Built> {
        let driver = self.driver();
        let program = Owned::new(driver, driver.program_from_source(self.context.id, text)?);
        if let Err(error) = driver.build(program.id, &format!("{options} -cl-kernel-arg-info")) {
            let log = driver.build_log(program.id).ok().filter(|log| !log.is_empty());
            let log = log.unwrap_or_else(|| error.to_string());
            let log = with_user_lines(&log, text, &self.info.platform);
            return Err(Error::Build {
                program: String::new(),
                device: self.info.name.clone(),
                log,
            });
        }
        Ok(Built(program))
    }

    /// A buffer of `size` bytes, one or more, with unspecified contents.
    pub fn memory(&self, size: usize) -> Result<Memory> {
        let memory = self.driver().create_buffer(self.context.id, size, Placement::Device)?;
        Ok(Memory(Owned::new(self.driver(), memory)))
    }

    /// What the start of a [`part`](Self::part) must be a multiple of, in bytes.
    pub fn alignment(&self) -> Result<usize> {
        self.driver().part_alignment()
    }

    /// A sub-buffer.
    pub fn part(&self, whole: &Memory, bytes: Range<usize>) -> Result<Memory> {
        Ok(Memory(Owned::new(self.driver(), self.driver().create_part(whole.0.id, bytes)?)))
    }

    /// Copies `bytes` to the start of a buffer.
    pub fn write(&self, bytes: &[u8], to: &Memory) -> Result<()> {
        let region = Region::contiguous(0, bytes.len());
        // SAFETY: `bytes` is the region's size, and is borrowed until the queue is empty.
        unsafe { self.driver().write(self.queue.id, bytes.as_ptr(), (to.0.id, region)) }?;
        self.finish()
    }

    /// Fills `bytes` from the start of a buffer.
    pub fn read(&self, from: &Memory, bytes: &mut [u8]) -> Result<()> {
        let region = Region::contiguous(0, bytes.len());
        // SAFETY: `bytes` is the region's size, and is borrowed until the queue is empty.
        unsafe { self.driver().read(self.queue.id, (from.0.id, region), bytes.as_mut_ptr()) }?;
        self.finish()
    }

    /// Starts a kernel, without waiting for it. The sizes have equal lengths.
    ///
    /// # Safety
    /// Every argument is set and alive. The kernel stays within them, or else this process exists
    /// only to find out what happens.
    pub unsafe fn start(
        &self,
        entry: &Entry,
        offset: Option<&[usize]>,
        global: &[usize],
        group: Option<&[usize]>,
    ) -> Result<()> {
        assert!([offset, group].iter().flatten().all(|sizes| sizes.len() == global.len()));
        // SAFETY: the caller's promise.
        unsafe { self.driver().launch_from(self.queue.id, entry.0.id, offset, global, group) }
    }

    /// Waits for what was started.
    pub fn finish(&self) -> Result<()> {
        self.driver().finish(self.queue.id)
    }
}

impl Built {
    /// The names of its kernels.
    pub fn names(&self) -> Result<Vec<String>> {
        self.0.driver.kernel_names(self.0.id)
    }

    /// One of its kernels.
    pub fn entry(&self, name: &str) -> Result<Entry> {
        Ok(Entry(Owned::new(&self.0.driver, self.0.driver.create_kernel(self.0.id, name)?)))
    }
}

impl Entry {
    /// The kernel's signature.
    pub fn parameters(&self) -> Result<Vec<Parameter>> {
        let parameters = self.0.driver.parameters(self.0.id)?.into_iter();
        let plain = |crate::launch::Parameter { name, space, type_name, .. }| Parameter {
            name,
            space,
            type_name,
        };
        Ok(parameters.map(plain).collect())
    }

    /// The most work-items that a group may have.
    pub fn max_group(&self) -> Result<usize> {
        Ok(self.0.driver.limits(self.0.id)?.max_group)
    }

    /// The group size that the source demands.
    pub fn required_group(&self) -> Result<Option<[usize; 3]>> {
        Ok(self.0.driver.limits(self.0.id)?.required_group)
    }

    /// Sets an argument.
    ///
    /// # Safety
    /// The value is of the parameter's kind.
    pub unsafe fn set(&mut self, index: usize, value: Value<'_>) -> Result<()> {
        let value = match value {
            Value::Bytes(bytes) => RawArgument::Value(bytes),
            Value::Memory(memory) => {
                RawArgument::Memory(memory.map_or(MemoryId(0), |one| one.0.id))
            }
            Value::Local(bytes) => RawArgument::Local { bytes },
        };
        // SAFETY: the kernel is borrowed exclusively, and the caller vouches for the kind.
        unsafe { self.0.driver.set_argument(self.0.id, index, value) }
    }
}
