//! What a family's test is given.

use std::rc::Rc;

use quadriga_core::Element;
use quadriga_kernels::Dense;
use quadriga_kernels::opencl::{Tuning, retune};
use quadriga_opencl::{Buffer, Context, Device, DeviceInfo, DeviceKind, Stream};

/// Nothing, or what is wrong.
pub(super) type Verdict = Result<(), Box<dyn std::error::Error>>;

/// A device under test, inside a worker.
pub(super) struct Trial<'a> {
    pub device: &'a Device,
}

impl<'a> Trial<'a> {
    pub fn new(device: &'a Device) -> Self {
        Trial { device }
    }

    /// Oclgrind runs about a million instructions a second.
    pub fn is_simulated(&self) -> bool {
        is_oclgrind(self.device.info())
    }

    /// Chooses between a value for real devices and one for Oclgrind.
    pub fn size<T>(&self, real: T, simulated: T) -> T {
        if self.is_simulated() { simulated } else { real }
    }

    /// Calls `test` with a fresh context's stream, and the device to tune its kernels for. That is
    /// this device itself. Oclgrind stands in first for a CPU and then for a GPU with small groups,
    /// so that it judges the kernels of both.
    pub fn in_each_role(&self, test: impl Fn(&mut Stream, &DeviceInfo) -> Verdict) -> Verdict {
        let mut roles = vec![self.device.info().clone()];
        if self.is_simulated() {
            roles.push(roles[0].clone());
            roles[0].kind = DeviceKind::Cpu;
            (roles[1].kind, roles[1].max_work_group) = (DeviceKind::Gpu, 64);
        }
        // Without a cache, it is the driver's compiler of today that is tested.
        roles
            .iter()
            .try_for_each(|role| test(&mut Context::new(self.device, None)?.stream()?, role))
    }

    /// [`in_each_role`](Self::in_each_role), for the dense kernels on `T`.
    pub fn dense<T: Dense>(&self, test: impl Fn(&mut Stream) -> Verdict) -> Verdict {
        self.in_each_role(|stream, role| {
            if self.is_simulated() {
                retune::<T>(stream.queue().context(), Tuning::for_device::<T>(role))?;
            }
            test(stream)
        })
    }
}

fn is_oclgrind(device: &DeviceInfo) -> bool {
    device.platform == "Oclgrind"
}

/// A buffer with `values`, made so that Oclgrind raises no false alarm of uninitialised values.
///
/// It forgets what a buffer held whenever the host writes or fills a part of it, so this writes the
/// whole. And it applies what it knew of a freed buffer to the next, so there none is ever freed.
pub(super) fn upload<T: Element>(
    stream: &mut Stream,
    values: &[T],
) -> quadriga_opencl::Result<Rc<Buffer>> {
    let buffer = Rc::new(stream.upload(values)?);
    if is_oclgrind(stream.queue().device()) {
        std::mem::forget(buffer.clone());
    }
    Ok(buffer)
}
