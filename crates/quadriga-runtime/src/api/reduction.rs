//! The reduce mode.
//!
//! Each task gets an accumulator of its own, so all can run at once. A small task after each merges
//! that into the target. The merges are ordinary updates, so they keep to submission order, and the
//! result does not depend on who ran what when. A large contribution waits for the merge a few
//! places before it, which bounds the accumulators that exist at once.

use std::marker::PhantomData;
use std::sync::Arc;
use std::{fmt, mem};

use quadriga_core::{Element, Scalar};
use quadriga_opencl::{Kernel, Program};

use super::access::{Access, Declared, Merge, Read, ReadWrite, sealed};
use super::bodies::{CpuBody, OpenClBody};
use super::handle::Matrix;
use super::object::{self, Object};
use super::scheduler::WorkerClass;
use super::submission::TaskBuilder;
use crate::data::{Data, Layout, Storage};
use crate::engine::Engine;
use crate::error::Result;
use crate::ranks::tasks::Contribution;
use crate::task::{DeviceViews, HostViews, Mode, Operand};

/// Accumulators up to this size are bounded well enough by the throttle on submission.
const UNPACED_BYTES: u64 = 1024;

/// How the contributions of tasks are combined, entry by entry.
///
/// ```
/// # use quadriga_runtime as quadriga;
/// # let runtime = quadriga::Runtime::new()?;
/// let (x, greatest) = (runtime.register(vec![3u32, 9, 4, 1]), runtime.single(0u32));
/// let max = quadriga::Reduction::new(0, u32::max);
/// for part in x.chunks(2)? {
///     runtime
///         .task("greatest", (part.read(), greatest.reduce(&max)))
///         .cpu(|(part, greatest)| *greatest = part[0].max(part[1]))
///         .submit()?;
/// }
/// assert_eq!(greatest.get()?, 9);
/// # Ok::<(), quadriga::Error>(())
/// ```
#[derive(Clone)]
pub struct Reduction<T> {
    identity: T,
    merge: Arc<MergeColumn<T>>,
    kernel: Option<Kernel>,
}

type MergeColumn<T> = dyn Fn(&mut [T], &[T]) + Send + Sync;

impl<T: Element> Reduction<T> {
    /// Accumulators start as `identity`, and `merge(total, part)` gives the new total. The merging
    /// needs the cores until [`opencl`](Self::opencl) is given too.
    pub fn new(identity: T, merge: impl Fn(T, T) -> T + Send + Sync + 'static) -> Self {
        let merge = Arc::new(move |totals: &mut [T], parts: &[T]| {
            totals.iter_mut().zip(parts).for_each(|(total, &part)| *total = merge(*total, part));
        });
        Reduction { identity, merge, kernel: None }
    }

    /// The same merge as an OpenCL C expression in `total` and `part`, such as `max(total, part)`.
    /// `T` must be one of OpenCL's own types.
    ///
    /// # Safety
    /// The expression is code. It must touch no memory, and must end.
    pub unsafe fn opencl(mut self, expression: &str) -> Result<Self> {
        let pragma =
            if T::NEEDS_F64 { "#pragma OPENCL EXTENSION cl_khr_fp64 : enable" } else { "" };
        let source = format!(
            "{pragma}\ntypedef {name} element;\n\
             element merge(element total, element part) {{ return {expression}\n; }}\n{}",
            include_str!("reduction.cl"),
            name = T::OPENCL_NAME
        );
        // SAFETY: the caller's promise; it is launched over the entries of both matrices.
        self.kernel = Some(unsafe {
            Program::from_source("reduction.cl", source).load()?.kernel("merge_into")
        });
        Ok(self)
    }
}

impl<T: Scalar> Reduction<T> {
    /// Adds the contributions, on any worker.
    pub fn sum() -> Self {
        let on_cores = Reduction::new(T::zero(), |total, part| total + part);
        // SAFETY: it only adds.
        unsafe { on_cores.opencl("total + part") }.expect("it includes no file")
    }
}

impl<T> fmt::Debug for Reduction<T> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_struct("Reduction").finish_non_exhaustive()
    }
}

/// An operand that a task contributes to.
#[must_use = "an operand does nothing until it is given to a task"]
pub struct Reduce<Handle> {
    accumulator: Operand,
    merge: Merge,
    target: Operand,
    is_paced: bool,
    handle: PhantomData<fn() -> Handle>,
}

impl<Handle> Reduce<Handle> {
    pub(super) fn of<T: Element>(target: Operand, reduction: &Reduction<T>) -> Self {
        let layout = Layout::of::<T>(target.rect.rows(), target.rect.cols(), target.rect.rows());
        let storage = Storage::filled(layout.bytes(), reduction.identity);
        let data = Data::new::<T>(None, layout, storage);
        let accumulator = Operand { data, rect: layout.whole, mode: Mode::ReadWrite };
        let (part, reduction) =
            (Operand { mode: Mode::Read, ..accumulator.clone() }, reduction.clone());
        let (total, is_paced) = (target.clone(), paced(&target).is_some());
        let merge: Merge = Box::new(move |engine| prepare_merge(engine, part, total, reduction));
        Reduce { accumulator, merge, target, is_paced, handle: PhantomData }
    }
}

impl<T: Default + Send + 'static> Reduce<Object<T>> {
    /// An object's size is unknown, so it is always paced.
    pub(super) fn of_object(target: Operand, merge: impl Fn(&mut T, T) + Send + 'static) -> Self {
        let data = object::data_of(None, T::default());
        let accumulator = Operand { rect: data.layout.whole, data, mode: Mode::ReadWrite };
        let (part, total) = (accumulator.clone(), target.clone());
        let merge: Merge = Box::new(move |engine| {
            let paced = Some(total.data.clone());
            let operands = (ReadWrite::<Object<T>>::of(part), ReadWrite::<Object<T>>::of(total));
            let task = TaskBuilder::unscoped(engine, "merge".into(), operands);
            prepare(task.cpu(move |(part, total)| merge(total, mem::take(part))), paced)
        });
        Reduce { accumulator, merge, target, is_paced: true, handle: PhantomData }
    }
}

/// The data to keep a list of merges on, if the accumulators are too large to pile up.
fn paced(target: &Operand) -> Option<Arc<Data>> {
    (target.bytes() > UNPACED_BYTES).then(|| target.data.clone())
}

fn prepare_merge<T: Element>(
    engine: &Engine,
    part: Operand,
    target: Operand,
    Reduction { merge, kernel, .. }: Reduction<T>,
) -> Result<Box<dyn FnOnce() + '_>> {
    let paced = paced(&target);
    let operands = (Read::<Matrix<T>>::of(part), ReadWrite::<Matrix<T>>::of(target));
    let is_for_cores = kernel.is_none();
    let task = TaskBuilder::unscoped(engine, "merge".into(), operands)
        .cpu(move |(part, mut total)| {
            (0..part.cols()).for_each(|col| merge(total.column_mut(col), part.column(col)));
        })
        .opencl(move |queue, (part, total)| {
            let kernel = kernel.as_ref().expect("otherwise it is kept to the cores");
            queue.launch(kernel, [part.rows(), part.cols()], (part.strided(), total.strided()))
        });
    prepare(if is_for_cores { task.on(WorkerClass::Cores) } else { task }, paced)
}

fn prepare<'e, A: Access>(
    merge: TaskBuilder<'e, 'static, A, impl CpuBody<A> + 'e, impl OpenClBody<A> + 'e>,
    paced: Option<Arc<Data>>,
) -> Result<Box<dyn FnOnce() + 'e>> {
    // Each merge frees an accumulator.
    let submit = merge.priority(i32::MAX).prepare()?;
    Ok(Box::new(move || {
        let merge = submit().task;
        paced.inspect(|target| target.merges.lock().extend(merge));
    }))
}

impl<Handle> sealed::Sealed for Reduce<Handle> {}

impl<Handle: 'static> Access for Reduce<Handle>
where
    ReadWrite<Handle>: Access<Shape = ()>,
{
    type Cpu<'a> = <ReadWrite<Handle> as Access>::Cpu<'a>;
    type Device<'a> = <ReadWrite<Handle> as Access>::Device<'a>;
    type Shape = ();

    fn flatten(self, declared: &mut Declared) {
        let Reduce { accumulator, merge, target, is_paced, .. } = self;
        let contribution = (is_paced || target.data.spread.is_some()).then(|| Contribution {
            accumulator: accumulator.data.clone(),
            target,
            is_paced,
        });
        declared.operands.0.push(accumulator);
        let reductions = declared.reductions.get_or_insert_default();
        reductions.merges.push(merge);
        reductions.contributions.extend(contribution);
    }

    unsafe fn cpu<'a>((): &(), views: &mut HostViews<'a>) -> Self::Cpu<'a> {
        // SAFETY: the caller's promise; the accumulator is updated, and shaped like the handle.
        unsafe { <ReadWrite<Handle>>::cpu(&(), views) }
    }

    fn device<'a>((): &(), views: &mut DeviceViews<'a>) -> Self::Device<'a> {
        <ReadWrite<Handle>>::device(&(), views)
    }
}
