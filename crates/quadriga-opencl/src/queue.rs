use std::num::NonZero;

use lru::LruCache;
use quadriga_core::Element;

use crate::commands::Commands;
use crate::driver::{Owned, QueueId};
use crate::launch::{Argument, ArgumentList, Instance, Signature, Temporaries};
use crate::recording::Recording;
use crate::{Arguments, Context, DeviceInfo, DeviceVector, Kernel, Launch, Result};

/// How many kernel objects a queue keeps ready.
const READY_KERNELS: NonZero<usize> = NonZero::new(512).unwrap();

/// Launches kernels on one device. They run one after another, in the order of the calls.
pub struct Queue {
    /// Setting arguments is not thread-safe, so each queue has kernel objects of its own.
    instances: LruCache<u128, Instance>,
    temporaries: Temporaries,
    pub(crate) commands: Commands,
}

impl Queue {
    pub(crate) fn new(context: Context, handle: Owned<QueueId>) -> Queue {
        Queue {
            instances: LruCache::new(READY_KERNELS),
            temporaries: Temporaries::default(),
            commands: Commands::new(context, handle),
        }
    }

    /// The device that the kernels run on.
    pub fn device(&self) -> &DeviceInfo {
        self.context().info()
    }

    /// Enqueues a kernel, and returns without waiting for it. The first launch on a device builds
    /// the kernel's program. A launch of no work-items does nothing.
    ///
    /// # Errors
    /// If the program does not build, the arguments do not match the kernel's parameters, or the
    /// size is beyond the kernel's limits.
    pub fn launch<Shape>(
        &mut self,
        kernel: &Kernel,
        size: impl Into<Launch>,
        arguments: impl Arguments<Shape>,
    ) -> Result<()> {
        let mut list = ArgumentList::default();
        arguments.append_to(&mut list);
        self.launch_list(kernel, &size.into(), list.as_slice())
    }

    fn launch_list(&mut self, kernel: &Kernel, size: &Launch, list: &[Argument<'_>]) -> Result<()> {
        if size.is_empty() {
            return Ok(());
        }
        let create = || Instance::new(&self.commands.context, kernel);
        let instance = self.instances.try_get_or_insert_mut(kernel.key(), create)?;
        instance.launch(&mut self.commands, &mut self.temporaries, size, list)
    }

    /// The most work-items that one group of this kernel may have on this device.
    pub fn max_group_size(&mut self, kernel: &Kernel) -> Result<usize> {
        Ok(self.signature(kernel)?.limits.max_group)
    }

    /// What the kernel takes on this device.
    #[doc(hidden)]
    pub fn signature(&mut self, kernel: &Kernel) -> Result<&Signature> {
        let create = || Instance::new(&self.commands.context, kernel);
        Ok(self.instances.try_get_or_insert(kernel.key(), create)?.signature())
    }

    #[doc(hidden)]
    pub fn context(&self) -> &Context {
        &self.commands.context
    }

    /// Adds the launches that `body` makes to `recording`. Each waits for those before it.
    #[doc(hidden)]
    pub fn record<R>(
        &mut self,
        recording: Recording,
        body: impl FnOnce(&mut Queue) -> R,
    ) -> (R, Recording) {
        self.commands.recording = Some(Box::new(recording));
        let result = body(self);
        (result, *self.commands.recording.take().unwrap_or_default())
    }

    /// Lends `body` a writable vector with unspecified contents, for launches on this queue.
    #[doc(hidden)]
    pub fn with_temporary<T: Element, R>(
        &mut self,
        len: usize,
        body: impl FnOnce(&mut Queue, DeviceVector<'_, T>) -> Result<R>,
    ) -> Result<R> {
        let bytes = len.saturating_mul(size_of::<T>());
        let buffer = self.temporaries.take(&self.commands.context, bytes, usize::MAX)?;
        let result = body(self, buffer.vector(0, len, true)?);
        self.temporaries.give_back(&self.commands.context, buffer);
        result
    }
}
