//! Makes one task of a job: which rectangles are its operands, and what its two bodies do.

use std::borrow::Cow;
use std::ops::Range;
use std::sync::Arc;

use quadriga_fusion::{Access, BufferInfo, Ending, Pass, Type, cpu, opencl};
use quadriga_opencl::ErasedVector;
use quadriga_runtime::erased::{Area, Areas, DeviceSpan, HostSpan, Span, Use};
use smallvec::SmallVec;

use super::job::{Job, Placed};
use super::site::Site;
use crate::array::context::Context;
use crate::array::entry::with_storage;
use crate::array::store::{Store, elements_in, enclosing, split};
use crate::array::view::count;
use crate::{Result, WorkerClass};

/// How closely operands fit the elements that a task touches.
#[derive(Clone, Copy)]
pub enum Fit<'a> {
    /// Rounded out to their stores' grids.
    Coarse,
    /// For one of several pieces. What it reads is coarse. What it writes must not reach into its
    /// neighbours, so it is only rounded out where it meets the edge of this area, if there is one.
    Piece(Option<&'a Area>),
    Exact,
}

/// One of a task's operands, and one buffer of its pass.
pub struct Buffer<'a> {
    pub store: &'a Arc<Store>,
    pub area: Area,
    pub how: Use,
}

pub type Buffers<'a> = SmallVec<[Buffer<'a>; 4]>;

impl<'a> Buffer<'a> {
    pub fn bytes(&self) -> u64 {
        self.store.bytes_in(&self.area)
    }

    /// Adds a buffer that is read, and says which it is. Views of a store that is not written are
    /// one buffer if they mostly overlap, as a stencil's do.
    pub fn read(buffers: &mut Buffers<'a>, store: &'a Arc<Store>, area: Area) -> usize {
        let is_same = |other: &Buffer| Arc::ptr_eq(other.store, store);
        let is_written = buffers.iter().any(|other| is_same(other) && other.how != Use::Read);
        let neighbour = buffers.iter().position(|other| {
            is_same(other)
                && !is_written
                && elements_in(&enclosing(&area, &other.area))
                    <= elements_in(&area) + elements_in(&other.area)
        });
        match neighbour {
            Some(at) => buffers[at].area = enclosing(&area, &buffers[at].area),
            None => buffers.push(Buffer { store, area, how: Use::Read }),
        }
        neighbour.unwrap_or(buffers.len() - 1)
    }
}

/// Where `placed` lies in one of `buffers`, if the columns are as far apart as its store's are.
pub fn access(buffers: &[Buffer<'_>], placed: &Placed, buffer: usize) -> Access {
    let (rows, cols) = &buffers[buffer].area;
    let mut layout = placed.layout.clone();
    layout.offset -= (rows.start + cols.start * placed.store.rows()) as i64;
    Access { buffer, layout }
}

/// The task's operands, and what its bodies must know of them.
fn declare(buffers: &[Buffer<'_>]) -> (Areas, Operands) {
    let mut areas = Areas::default();
    for Buffer { store, area, how } in buffers {
        areas.push(&store.handle, area.clone(), *how);
    }
    (areas, Operands::new(buffers.iter().map(|buffer| (buffer.store.ty, buffer.store.rows()))))
}

/// A job's buffers: its outputs, then what it gathers from, then the rest.
pub struct Binding<'a> {
    pub buffers: Buffers<'a>,
    /// The buffer of each load, and then of the carry.
    loaded: SmallVec<[usize; 8]>,
}

fn round_outer_edges(area: Area, coarse: Area, outer: &Area) -> Area {
    let edges = |exact: Range<usize>, coarse: Range<usize>, outer: &Range<usize>| {
        let start = if exact.start == outer.start { coarse.start } else { exact.start };
        start..if exact.end == outer.end { coarse.end } else { exact.end }
    };
    (edges(area.0, coarse.0, &outer.0), edges(area.1, coarse.1, &outer.1))
}

impl Job {
    /// The points at which `placed` is used: outputs and carries may lack the last axes.
    fn shape_of(&self, placed: &Placed) -> &[usize] {
        &self.shape[..placed.layout.strides.len()]
    }

    pub fn area_of(&self, placed: &Placed) -> Area {
        placed.store.area(self.shape_of(placed), &placed.layout)
    }

    pub fn binding(&self, fit: Fit<'_>) -> Binding<'_> {
        let mut buffers = Buffers::new();
        for output @ Placed { store, .. } in &self.outputs {
            let exact = self.area_of(output);
            let area = match fit {
                Fit::Coarse => store.coarse(&exact),
                Fit::Piece(Some(outer)) => {
                    round_outer_edges(exact.clone(), store.coarse(&exact), outer)
                }
                Fit::Piece(None) | Fit::Exact => exact,
            };
            let is_filled = elements_in(&area) == count(self.shape_of(output));
            buffers.push(Buffer {
                store,
                area,
                how: if is_filled { Use::Write } else { Use::ReadWrite },
            });
        }
        buffers.extend(self.gathers.iter().map(|store| Buffer {
            store,
            area: store.everything(),
            how: Use::Read,
        }));

        let mut loaded = SmallVec::new();
        for load @ Placed { store, .. } in self.loads.iter().chain(&self.carry) {
            if let Some(in_place) = self.outputs.iter().position(|output| output.is(load)) {
                buffers[in_place].how = Use::ReadWrite;
                loaded.push(in_place);
                continue;
            }
            let exact = self.area_of(load);
            let area = if matches!(fit, Fit::Exact) { exact } else { store.coarse(&exact) };
            loaded.push(Buffer::read(&mut buffers, store, area));
        }
        Binding { buffers, loaded }
    }

    /// The pass over the job's own buffers, if their columns are as far apart as their stores' are.
    pub fn into_pass(self) -> Pass {
        self.bind(Fit::Coarse).1.pass
    }

    fn bind(mut self, fit: Fit<'_>) -> (Areas, Body) {
        let (positions, scalars) =
            (std::mem::take(&mut self.positions), std::mem::take(&mut self.scalars));
        let Binding { buffers, loaded } = self.binding(fit);
        let access = |(placed, buffer): (&Placed, usize)| access(&buffers, placed, buffer);
        let pass = Pass {
            loads: self.loads.iter().zip(loaded.iter().copied()).map(access).collect(),
            positions,
            gathers: (self.outputs.len()..).take(self.gathers.len()).collect(),
            scalars,
            outputs: self.outputs.iter().zip(0..).map(access).collect(),
            carry: self.carry.as_ref().zip(loaded.last().copied()).map(access),
            ..Pass::new(self.formula.clone(), &self.shape, self.ending.clone())
        };
        let (areas, operands) = declare(&buffers);
        (areas, Body { pass, operands })
    }

    /// Submits it as one task.
    pub fn submit(self, context: &Context, site: &Site, fit: Fit<'_>) -> Result<()> {
        let name = match self.ending {
            Ending::Store => "elementwise",
            Ending::Reduce { .. } => "reduction",
            Ending::Scan { .. } => "scan",
        };
        let flops = self.points() as f64 * self.formula.nodes().len() as f64;
        let (origin, needs_f64) = (self.origin, context.has_devices && self.formula.needs_f64());
        let is_brief = matches!(fit, Fit::Coarse) && site.is_brief(self.points());
        let is_for_devices = site.class == Some(WorkerClass::Devices);
        self.outputs.iter().for_each(|output| output.store.expect_on_device(is_for_devices));

        let (areas, body) = self.bind(fit);
        let on_cpu = Arc::new(body);
        let on_device = on_cpu.clone();
        let mut task = (context.runtime.task(name, areas))
            .try_cpu(move |spans| on_cpu.run(&spans))
            .opencl(move |queue, spans| on_device.issue(queue, &spans))
            .flops(flops)
            .brief(is_brief)
            .located(origin);
        if let Some(class) = site.class {
            task = task.on(class);
        }
        if needs_f64 { task.needs_f64() } else { task }.submit().map(drop)
    }
}

struct Body {
    pass: Pass,
    operands: Operands,
}

impl Body {
    fn run(&self, spans: &[HostSpan]) -> std::result::Result<(), quadriga_fusion::InvalidPass> {
        // SAFETY: these are the task's operands, whose areas enclose all that the pass names.
        let mut buffers = unsafe { self.operands.on_host(spans) };
        cpu::run(&self.operands.fitted(&self.pass, spans), &mut buffers)
    }

    fn issue(
        &self,
        queue: &mut crate::opencl::Queue,
        spans: &[DeviceSpan<'_>],
    ) -> crate::opencl::Result<()> {
        let buffers = self.operands.on_device(spans)?;
        opencl::run(queue, &self.operands.fitted(&self.pass, spans), &buffers)
    }
}

/// Each buffer's type, and the distance between columns that the task's passes assume.
pub struct Operands(SmallVec<[(Type, usize); 4]>);

impl Operands {
    pub fn new(buffers: impl Iterator<Item = (Type, usize)>) -> Self {
        Operands(buffers.collect())
    }

    pub fn are_as_assumed<Start>(&self, spans: &[Span<Start>]) -> bool {
        spans.iter().zip(&self.0).all(|(span, &(_, assumed))| span.stride == assumed)
    }

    /// `pass`, for the distances that the columns really have.
    pub fn fitted<'a, Start>(&self, pass: &'a Pass, spans: &[Span<Start>]) -> Cow<'a, Pass> {
        if self.are_as_assumed(spans) {
            return Cow::Borrowed(pass);
        }
        let mut pass = pass.clone();
        for Access { buffer, layout } in
            pass.loads.iter_mut().chain(&mut pass.outputs).chain(&mut pass.carry)
        {
            let (shape, stride) =
                (&pass.shape[..layout.strides.len()], spans[*buffer].stride as i64);
            if stride == self.0[*buffer].1 as i64 {
                continue;
            }
            // Only whole packed columns do not split, and those are as far apart as assumed.
            if let Some([down, across]) = split(shape, layout, self.0[*buffer].1) {
                layout.offset = down.offset + across.offset * stride;
                layout.strides =
                    down.strides.iter().zip(across.strides).map(|(d, a)| d + a * stride).collect();
            }
        }
        Cow::Owned(pass)
    }

    /// # Safety
    /// `spans` are those of the running task, and only elements within its areas are used.
    pub unsafe fn on_host<'a>(&self, spans: &'a [HostSpan]) -> SmallVec<[cpu::Buffer<'a>; 4]> {
        let buffer = |(span, &(ty, _)): (&HostSpan, &(Type, usize))| {
            let info = BufferInfo { ty, len: span.len, writable: span.is_writable };
            // SAFETY: the span holds this type, and the task has its turn with its area.
            unsafe { cpu::Buffer::from_raw_parts(span.as_ptr(), info) }
        };
        spans.iter().zip(&self.0).map(buffer).collect()
    }

    pub fn on_device<'a>(
        &self,
        spans: &[DeviceSpan<'a>],
    ) -> crate::opencl::Result<SmallVec<[ErasedVector<'a>; 4]>> {
        let mut buffers = SmallVec::new();
        for (span, &(ty, _)) in spans.iter().zip(&self.0) {
            buffers.push(with_storage!(ty, S => span.vector::<S>()?.into()));
        }
        Ok(buffers)
    }
}
