//! Makes one task of one or more steps: which rectangles are its operands, and what its bodies do.

use std::ops::Range;
use std::sync::Arc;

use quadriga_opencl::ErasedVector;
use quadriga_runtime::erased::{Area, Areas, DeviceSpan, Handle, HostSpan, Use};
use quadriga_sparse::steps::{Kind, MOST_OPERANDS, Operand, Step, cpu, opencl};
use quadriga_sparse::with_kind;
use smallvec::SmallVec;

use super::columns::Columns;
use crate::opencl::Queue;
use crate::{Result, Runtime, WorkerClass};

/// Less work than this is over before another core could be told of it.
const BRIEF_FLOPS: f64 = 2e5;

pub(super) type Operands<T> = SmallVec<[Option<T>; MOST_OPERANDS]>;

pub(super) struct Task {
    pub class: WorkerClass,
    /// Each handle is one operand, around all that the steps use of it. That suits work of one part;
    /// parts that run side by side would only wait for each other.
    is_merged: bool,
    operands: Vec<(Handle, Area, Use)>,
    steps: Vec<(Step, Operands<Place>)>,
    flops: f64,
}

/// A step's operand, within one of the task's.
struct Place {
    operand: usize,
    area: Area,
    kind: Option<Kind>,
}

fn enclosing(a: &Range<usize>, b: &Range<usize>) -> Range<usize> {
    a.start.min(b.start)..a.end.max(b.end)
}

impl Task {
    pub fn new(class: WorkerClass, is_merged: bool) -> Task {
        Task { class, is_merged, operands: Vec::new(), steps: Vec::new(), flops: 0.0 }
    }

    pub fn bytes(&self) -> u64 {
        let bytes = |(handle, (rows, cols), _): &(Handle, Area, Use)| {
            (rows.len() * cols.len() * handle.element_bytes()) as u64
        };
        self.operands.iter().map(bytes).sum()
    }

    /// # Safety
    /// The operands are what [`opencl::run`] and [`cpu::run`] ask for.
    pub unsafe fn push(&mut self, step: Step, operands: Operands<(Columns, Use)>) {
        let mut place = |(columns, how): (Columns, Use)| {
            self.flops += 2.0 * (columns.len() * columns.count()) as f64;
            Place {
                operand: self.include(&columns, how),
                area: columns.area(),
                kind: columns.kind(),
            }
        };
        let places = operands.into_iter().map(|operand| operand.map(&mut place)).collect();
        self.steps.push((step, places));
    }

    fn include(&mut self, columns: &Columns, how: Use) -> usize {
        let (rows, cols) = columns.area();
        let is_same =
            |(handle, ..): &(Handle, Area, Use)| self.is_merged && handle.is(columns.handle());
        let Some(index) = self.operands.iter().position(is_same) else {
            self.operands.push((columns.handle().clone(), (rows, cols), how));
            return self.operands.len() - 1;
        };
        let (_, area, so_far) = &mut self.operands[index];
        let both = (enclosing(&area.0, &rows), enclosing(&area.1, &cols));
        let writes_on = how == Use::Write && area.1 == cols && area.0.end == rows.start;
        *so_far = match (*so_far, how) {
            (Use::Read, Use::Read) => Use::Read,
            (Use::Write, _) if both == *area || writes_on => Use::Write,
            _ => Use::ReadWrite,
        };
        *area = both;
        index
    }

    pub fn submit(self, runtime: &Runtime) -> Result<()> {
        let mut areas = Areas::default();
        self.operands.iter().for_each(|(handle, area, how)| areas.push(handle, area.clone(), *how));
        let name = match &self.steps[..] {
            [(only, _)] => only.action.name(),
            _ => "sparse steps",
        };
        let corner = |(_, (rows, cols), _): &(Handle, Area, Use)| (rows.start, cols.start);
        let corners = self.operands.iter().map(corner).collect();
        let on_cpu = Arc::new(Body { corners, steps: self.steps });
        let on_device = on_cpu.clone();
        let task = (runtime.task(name, areas))
            .cpu(move |spans| on_cpu.run(&spans))
            .opencl(move |queue, spans| on_device.issue(queue, &spans))
            .flops(self.flops)
            .brief(self.is_merged && self.flops < BRIEF_FLOPS);
        task.on(self.class).submit().map(drop)
    }
}

struct Body {
    /// The first row and column of each of the task's operands.
    corners: Vec<(usize, usize)>,
    steps: Vec<(Step, Operands<Place>)>,
}

impl Body {
    /// With its start as a count of elements from that of the task's operand.
    fn locate(&self, place: &Place, stride: usize) -> Operand<usize> {
        let ((rows, cols), (top, left)) = (&place.area, self.corners[place.operand]);
        let start = rows.start - top + (cols.start - left) * stride;
        Operand { start, rows: rows.len(), cols: cols.len(), stride }
    }

    fn run(&self, spans: &[HostSpan]) {
        let find = |place: &Place| {
            let span = &spans[place.operand];
            let Operand { start, rows, cols, stride } = self.locate(place, span.stride);
            let bytes = start * place.kind.map_or(size_of::<u32>(), Kind::bytes);
            Operand { start: span.as_ptr().wrapping_add(bytes), rows, cols, stride }
        };
        for (step, places) in &self.steps {
            let operands: Operands<_> =
                places.iter().map(|place| place.as_ref().map(find)).collect();
            // SAFETY: the promise of `push`, and the task has its turn with the spans.
            unsafe { cpu::run(step, &operands) };
        }
    }

    fn issue(&self, queue: &mut Queue, spans: &[DeviceSpan<'_>]) -> crate::opencl::Result<()> {
        let find = |place: &Place| -> crate::opencl::Result<_> {
            let span = &spans[place.operand];
            let Operand { start, rows, cols, stride } = self.locate(place, span.stride);
            let elements = start..start + (cols - 1) * stride + rows;
            let start: ErasedVector<'_> = match place.kind {
                Some(kind) => with_kind!(kind, T => span.vector::<T>()?.slice(elements).into()),
                None => span.vector::<u32>()?.slice(elements).into(),
            };
            Ok(Operand { start, rows, cols, stride })
        };
        for (step, places) in &self.steps {
            let operands = places.iter().map(|place| place.as_ref().map(find).transpose());
            let operands = operands.collect::<crate::opencl::Result<Operands<_>>>()?;
            // SAFETY: the promise of `push`.
            unsafe { opencl::run(queue, step, &operands) }?;
        }
        Ok(())
    }
}
