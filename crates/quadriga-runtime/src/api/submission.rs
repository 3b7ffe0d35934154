//! Describes a task, checks it, and hands it to the engine.

use std::borrow::Cow;
use std::fmt::Display;
use std::panic::Location;

use quadriga_opencl::Queue;

use super::access::Access;
use crate::engine::Engine;
use crate::error::{Error, Result};
use crate::model::Cost;
use crate::placement::Demands;
use crate::task::{Body, DeviceViews, HostViews, Operands, Spec, Work};

mod sealed {
    pub trait Sealed {}
}

/// A task's implementation for the cores, or the lack of one.
pub trait CpuBody<A: Access>: sealed::Sealed + Send + 'static {
    #[doc(hidden)]
    const EXISTS: bool = true;
    #[doc(hidden)]
    fn run(&self, views: A::Cpu<'_>) -> std::result::Result<(), String>;
}

/// A task's implementation for OpenCL devices, or the lack of one.
pub trait OpenClBody<A: Access>: sealed::Sealed + Send + 'static {
    #[doc(hidden)]
    const EXISTS: bool = true;
    #[doc(hidden)]
    fn issue(&self, queue: &mut Queue, views: A::Device<'_>) -> quadriga_opencl::Result<()>;
}

/// Stands for an implementation that a task has not been given.
#[derive(Debug)]
pub struct Absent(());

struct Given<F>(F);

impl sealed::Sealed for Absent {}
impl<F> sealed::Sealed for Given<F> {}

impl<A: Access> CpuBody<A> for Absent {
    const EXISTS: bool = false;
    fn run(&self, _: A::Cpu<'_>) -> std::result::Result<(), String> {
        unreachable!("no core is a candidate")
    }
}

impl<A: Access> OpenClBody<A> for Absent {
    const EXISTS: bool = false;
    fn issue(&self, _: &mut Queue, _: A::Device<'_>) -> quadriga_opencl::Result<()> {
        unreachable!("no device is a candidate")
    }
}

impl<A: Access, F> CpuBody<A> for Given<F>
where
    F: Fn(A::Cpu<'_>) -> std::result::Result<(), String> + Send + 'static,
{
    fn run(&self, views: A::Cpu<'_>) -> std::result::Result<(), String> {
        self.0(views)
    }
}

impl<A: Access, F> OpenClBody<A> for Given<F>
where
    F: Fn(&mut Queue, A::Device<'_>) -> quadriga_opencl::Result<()> + Send + 'static,
{
    fn issue(&self, queue: &mut Queue, views: A::Device<'_>) -> quadriga_opencl::Result<()> {
        self.0(queue, views)
    }
}

/// A task being described. Give it one implementation or both, then [`submit`](Self::submit) it.
#[must_use = "a task does nothing until it is submitted"]
pub struct TaskBuilder<'r, A: Access, Cpu = Absent, OpenCl = Absent> {
    draft: Draft<'r>,
    bodies: Bodies<A, Cpu, OpenCl>,
}

/// All that is not generic.
struct Draft<'r> {
    engine: &'r Engine,
    name: Cow<'static, str>,
    location: &'static Location<'static>,
    operands: Operands,
    priority: i32,
    cost: Cost,
}

struct Bodies<A: Access, Cpu, OpenCl> {
    shape: A::Shape,
    cpu: Cpu,
    opencl: OpenCl,
}

impl<'r, A: Access> TaskBuilder<'r, A> {
    #[track_caller]
    pub(super) fn new(engine: &'r Engine, name: Cow<'static, str>, access: A) -> Self {
        let mut operands = Operands::default();
        let shape = access.flatten(&mut operands);
        let location = Location::caller();
        TaskBuilder {
            draft: Draft { engine, name, location, operands, priority: 0, cost: Cost::default() },
            bodies: Bodies { shape, cpu: Absent(()), opencl: Absent(()) },
        }
    }
}

impl<'r, A: Access, OpenCl> TaskBuilder<'r, A, Absent, OpenCl> {
    /// The implementation for one core. A panic in it poisons the task's outputs.
    pub fn cpu<F>(self, body: F) -> TaskBuilder<'r, A, impl CpuBody<A> + use<A, OpenCl, F>, OpenCl>
    where
        F: Fn(A::Cpu<'_>) + Send + 'static,
    {
        self.with_cpu(move |views| {
            body(views);
            Ok(())
        })
    }

    /// Like [`cpu`](Self::cpu), for a body that can fail. Its error poisons the task's outputs.
    pub fn try_cpu<F, E>(
        self,
        body: F,
    ) -> TaskBuilder<'r, A, impl CpuBody<A> + use<A, OpenCl, F, E>, OpenCl>
    where
        F: Fn(A::Cpu<'_>) -> std::result::Result<(), E> + Send + 'static,
        E: Display + 'static,
    {
        self.with_cpu(move |views| body(views).map_err(|error| error.to_string()))
    }

    fn with_cpu<F>(self, body: F) -> TaskBuilder<'r, A, Given<F>, OpenCl>
    where
        F: Fn(A::Cpu<'_>) -> std::result::Result<(), String>,
    {
        let Bodies { shape, opencl, .. } = self.bodies;
        TaskBuilder { draft: self.draft, bodies: Bodies { shape, cpu: Given(body), opencl } }
    }
}

impl<'r, A: Access, Cpu> TaskBuilder<'r, A, Cpu, Absent> {
    /// The implementation for an OpenCL device. It launches kernels, which run in order after it
    /// has returned; it should not block. Its error poisons the task's outputs.
    pub fn opencl<F>(self, body: F) -> TaskBuilder<'r, A, Cpu, impl OpenClBody<A> + use<A, Cpu, F>>
    where
        F: Fn(&mut Queue, A::Device<'_>) -> quadriga_opencl::Result<()> + Send + 'static,
    {
        let Bodies { shape, cpu, .. } = self.bodies;
        TaskBuilder { draft: self.draft, bodies: Bodies { shape, cpu, opencl: Given(body) } }
    }
}

impl<A: Access, Cpu: CpuBody<A>, OpenCl: OpenClBody<A>> TaskBuilder<'_, A, Cpu, OpenCl> {
    /// Among tasks that are ready, those with a higher priority start first. The default is 0.
    pub fn priority(mut self, priority: i32) -> Self {
        self.draft.priority = priority;
        self
    }

    /// About how many floating-point operations the task does. It helps to place the task before
    /// its speed has been measured.
    pub fn flops(mut self, flops: f64) -> Self {
        self.draft.cost.flops = if flops.is_finite() { flops.max(0.0) } else { 0.0 };
        self
    }

    /// Keeps the task off devices without double precision. Operands of `f64` or `C64` say so
    /// already.
    pub fn needs_f64(mut self) -> Self {
        self.draft.cost.needs_f64 = true;
        self
    }

    /// Queues the task and returns, unless tens of thousands are waiting already.
    ///
    /// Fails at once if operands overlap although one is written, if no worker can run the task,
    /// or if its operands fit on none that could.
    pub fn submit(self) -> Result<()> {
        let engine = self.draft.engine;
        let (spec, operands) = self.draft.check(Cpu::EXISTS, OpenCl::EXISTS)?;
        engine.submit(spec, Work { operands, body: Some(self.bodies) });
        Ok(())
    }
}

impl Draft<'_> {
    fn check(self, has_cpu_body: bool, has_opencl_body: bool) -> Result<(Spec, Operands)> {
        let Draft { engine, name, location, operands, priority, mut cost } = self;
        for (index, operand) in operands.0.iter().enumerate() {
            if operand.data.engine.is_some_and(|owner| owner != engine.id) {
                let message = format!("operand {index} of task {name:?} is from another runtime");
                return Err(Error::Invalid(message));
            }
            cost.needs_f64 |= operand.data.needs_f64;
        }
        if let Some((first, second)) = operands.conflict() {
            return Err(Error::Invalid(format!(
                "operands {first} and {second} of task {name:?} overlap, and one is written; \
                 pass the data once with read_write, or work on a copy"
            )));
        }
        cost.bytes = operands.bytes();
        let needs_f64 = cost.needs_f64;
        let demands =
            Demands { name: &name, has_cpu_body, has_opencl_body, needs_f64, operands: &operands };
        let candidates = demands.candidates(engine)?;
        Ok((Spec { name, location, priority, cost, candidates }, operands))
    }
}

const UNRELEASED: &str = "a task is released after it has run";

impl<A: Access, Cpu: CpuBody<A>, OpenCl: OpenClBody<A>> Body for Option<Bodies<A, Cpu, OpenCl>> {
    unsafe fn run_on_cpu(&self, mut views: HostViews<'_>) -> std::result::Result<(), String> {
        let bodies = self.as_ref().expect(UNRELEASED);
        // SAFETY: the caller's promise; the task's operands were flattened with this shape.
        bodies.cpu.run(unsafe { A::cpu(&bodies.shape, &mut views) })
    }

    fn issue(&self, queue: &mut Queue, mut views: DeviceViews<'_>) -> quadriga_opencl::Result<()> {
        let bodies = self.as_ref().expect(UNRELEASED);
        bodies.opencl.issue(queue, A::device(&bodies.shape, &mut views))
    }

    fn release(&mut self) {
        *self = None;
    }
}
