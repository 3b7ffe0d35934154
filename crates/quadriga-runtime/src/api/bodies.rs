//! A task's implementations, gathered in its builder's type so that a task is one allocation.

use quadriga_opencl::Queue;

use super::access::Access;
use crate::task::{Body, DeviceViews, HostViews};

mod sealed {
    pub trait Sealed {}
}

/// A task's implementations for the cores: none, one or several.
pub trait CpuBody<A: Access>: sealed::Sealed + Send {
    #[doc(hidden)]
    const COUNT: usize;
    #[doc(hidden)]
    fn run(&self, variant: usize, views: A::Cpu<'_>) -> Result<(), String>;
}

/// A task's implementations for OpenCL devices: none, one or several.
pub trait OpenClBody<A: Access>: sealed::Sealed + Send {
    #[doc(hidden)]
    const COUNT: usize;
    #[doc(hidden)]
    fn issue(&self, variant: usize, queue: &mut Queue, views: A::Device<'_>) -> Issued;
}

pub(super) type Issued = quadriga_opencl::Result<()>;

/// Stands for the implementations of a task that has been given none.
#[derive(Debug)]
pub struct Absent(pub(super) ());

/// The earlier implementations, and one more.
pub(super) struct Then<Earlier, F>(pub Earlier, pub F);

impl sealed::Sealed for Absent {}
impl<Earlier, F> sealed::Sealed for Then<Earlier, F> {}

impl<A: Access> CpuBody<A> for Absent {
    const COUNT: usize = 0;
    fn run(&self, _: usize, _: A::Cpu<'_>) -> Result<(), String> {
        unreachable!("no core is a candidate")
    }
}

impl<A: Access> OpenClBody<A> for Absent {
    const COUNT: usize = 0;
    fn issue(&self, _: usize, _: &mut Queue, _: A::Device<'_>) -> Issued {
        unreachable!("no device is a candidate")
    }
}

impl<A: Access, Earlier: CpuBody<A>, F> CpuBody<A> for Then<Earlier, F>
where
    F: Fn(A::Cpu<'_>) -> Result<(), String> + Send,
{
    const COUNT: usize = Earlier::COUNT + 1;
    fn run(&self, variant: usize, views: A::Cpu<'_>) -> Result<(), String> {
        if variant < Earlier::COUNT { self.0.run(variant, views) } else { self.1(views) }
    }
}

impl<A: Access, Earlier: OpenClBody<A>, F> OpenClBody<A> for Then<Earlier, F>
where
    F: Fn(&mut Queue, A::Device<'_>) -> Issued + Send,
{
    const COUNT: usize = Earlier::COUNT + 1;
    fn issue(&self, variant: usize, queue: &mut Queue, views: A::Device<'_>) -> Issued {
        match variant < Earlier::COUNT {
            true => self.0.issue(variant, queue, views),
            false => self.1(queue, views),
        }
    }
}

pub(super) struct Bodies<A: Access, Cpu, OpenCl> {
    pub shape: A::Shape,
    pub cpu: Cpu,
    pub opencl: OpenCl,
}

const UNRELEASED: &str = "a task is released after it has run";

impl<A: Access, Cpu: CpuBody<A>, OpenCl: OpenClBody<A>> Body for Option<Bodies<A, Cpu, OpenCl>> {
    unsafe fn run_on_cpu(&self, variant: usize, mut views: HostViews<'_>) -> Result<(), String> {
        let bodies = self.as_ref().expect(UNRELEASED);
        // SAFETY: the caller's promise; the task's operands were flattened with this shape.
        bodies.cpu.run(variant, unsafe { A::cpu(&bodies.shape, &mut views) })
    }

    fn issue(&self, variant: usize, queue: &mut Queue, mut views: DeviceViews<'_>) -> Issued {
        let bodies = self.as_ref().expect(UNRELEASED);
        bodies.opencl.issue(variant, queue, A::device(&bodies.shape, &mut views))
    }

    fn release(&mut self) {
        *self = None;
    }
}
