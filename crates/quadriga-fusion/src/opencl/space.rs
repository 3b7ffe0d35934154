//! A pass as a kernel sees it: its axes sorted and merged, and its operands in classes.

use std::cmp::Reverse;
use std::ops::Range;

use smallvec::SmallVec;

use crate::{Access, Combine, Ending, Formula, Layout, Op, Pass, Reducer, Type};

/// Kernels count in 32 bits up to here, which leaves room for the ragged end of a tile.
const NARROW_LIMIT: u64 = (1 << 31) - (1 << 24);

/// Several planes with fewer points than this would leave their tiles nearly empty.
const SMALLEST_TILED_PLANE: u64 = 1024;

/// A hand-written kernel, and the ranges of axes that it counts through.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Skeleton {
    /// All points.
    Store,
    /// Planes, rows and columns.
    Transpose,
    /// Lines, and the points of a line.
    Reduce,
    /// As `Reduce`.
    Scan,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Role {
    Load(usize),
    Position(usize),
    Output(usize),
    Carry,
}

/// How an operand moves along the innermost axis.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Step {
    Zero,
    One,
    Any,
    /// Any, and it is read through a tile, since it lies along the rows' axis.
    Turned,
}

pub(super) struct Operand<'a> {
    pub role: Role,
    pub ty: Type,
    /// An index into [`Space::pointers`]. A position has none.
    pub pointer: Option<usize>,
    pub layout: &'a Layout,
    pub step: Step,
}

impl Operand<'_> {
    pub fn stride(&self, axis: Axis) -> i64 {
        self.layout.strides.get(axis.source).copied().unwrap_or(0)
    }

    /// Orders axes from the one along which it moves least, to those along which it stands still.
    fn distance(&self, axis: Axis) -> u64 {
        self.stride(axis).unsigned_abs().wrapping_sub(1)
    }
}

/// One buffer of the pass.
pub(super) struct Pointer {
    pub buffer: usize,
    pub ty: Type,
    pub is_written: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Axis {
    pub len: u64,
    /// The innermost of the pass's axes that were merged into this one.
    source: usize,
}

type Axes = SmallVec<[Axis; 6]>;

pub(super) struct Space<'a> {
    pub pass: &'a Pass,
    pub skeleton: Skeleton,
    /// From the outermost to the innermost.
    pub axes: Axes,
    /// The axes, at least one, that each of the skeleton's counters runs through row by row.
    pub ranges: SmallVec<[Range<usize>; 3]>,
    /// The loads and positions that are used, then the outputs and the carry.
    pub operands: Vec<Operand<'a>>,
    /// The slots of the gathers that are used, with their pointers.
    pub gathers: SmallVec<[(usize, usize); 2]>,
    pub pointers: SmallVec<[Pointer; 8]>,
    /// Whether counting needs 64 bits.
    pub is_wide: bool,
}

/// All that a program's text depends on, beside the device and its tuning.
#[derive(PartialEq, Eq, Hash)]
pub(super) struct Class {
    formula: Formula,
    ending: Ending,
    layouts: SmallVec<[u32; 24]>,
}

impl<'a> Space<'a> {
    /// The pass must have been checked.
    pub fn new(pass: &'a Pass) -> Space<'a> {
        let rank = pass.shape.len();
        let (skeleton, free) = match pass.ending {
            Ending::Store => (Skeleton::Store, rank),
            Ending::Reduce { axes, .. } => (Skeleton::Reduce, rank - axes),
            Ending::Scan { .. } => (Skeleton::Scan, rank - 1),
        };
        let (axes, ranges, gathers, pointers) = Default::default();
        let operands = Vec::with_capacity(pass.loads.len() + pass.outputs.len());
        let mut space =
            Space { pass, skeleton, axes, ranges, operands, gathers, pointers, is_wide: false };
        space.find_operands();
        space.add_range(0..free, true);
        if skeleton != Skeleton::Store {
            space.add_range(free..rank, space.is_order_free());
        }
        let inner = space.inner();
        for operand in &mut space.operands {
            operand.step = match operand.stride(inner) {
                0 => Step::Zero,
                1 => Step::One,
                _ => Step::Any,
            };
        }
        if skeleton == Skeleton::Store {
            space.turn();
        }
        space.is_wide = space.reach() > NARROW_LIMIT;
        space
    }

    pub fn class(&self) -> Class {
        let mut layouts = SmallVec::new();
        layouts.extend([self.skeleton as u32, self.is_wide.into(), self.axes.len() as u32]);
        layouts.push(self.ranges[0].end as u32);
        let operand = |it: &Operand<'_>| (it.pointer.unwrap_or(0) as u32) << 2 | it.step as u32;
        layouts.extend(self.operands.iter().map(operand));
        layouts.extend(self.gathers.iter().map(|&(_, pointer)| pointer as u32));
        let mut ending = self.pass.ending.clone();
        if let Ending::Reduce { axes, .. } = &mut ending {
            *axes = 0;
        }
        Class { formula: self.pass.formula.clone(), ending, layouts }
    }

    pub fn inner(&self) -> Axis {
        self.axes[self.axes.len() - 1]
    }

    /// How far the counter of a range runs.
    pub fn count(&self, range: usize) -> u64 {
        self.axes[self.ranges[range].clone()].iter().map(|axis| axis.len).product()
    }

    /// The axes on which the operand's address depends through a stride that is an argument.
    pub fn strided_axes(&self, operand: &Operand<'_>) -> Range<usize> {
        0..self.axes.len() - usize::from(matches!(operand.step, Step::Zero | Step::One))
    }

    /// How many neighbouring lines lie closer together than the neighbouring points of a line.
    pub fn lines_abreast(&self) -> u64 {
        let (across, leader) = (self.axes[self.ranges[0].end - 1], self.leader());
        if leader.distance(across) < leader.distance(self.inner()) { across.len } else { 1 }
    }

    /// Whether every run of `lanes` points stays on the innermost axis, and starts on a multiple
    /// of `alignment(type)` elements in each contiguous operand.
    pub fn is_aligned(
        &self,
        lanes: usize,
        start: impl Fn(&Operand<'_>) -> u64,
        alignment: impl Fn(Type) -> usize,
    ) -> bool {
        let outer = &self.axes[..self.axes.len() - 1];
        let is_aligned = |operand: &Operand<'_>| {
            let steps = outer.iter().filter(|axis| axis.len > 1).map(|&axis| operand.stride(axis));
            let bits = steps.fold(start(operand), |bits, stride| bits | stride.cast_unsigned());
            bits & (alignment(operand.ty) as u64 - 1) == 0
        };
        let is_straight = self.ranges[self.ranges.len() - 1].len() == 1;
        (is_straight || self.inner().len.is_multiple_of(lanes as u64))
            && self.in_memory().filter(|operand| operand.step == Step::One).all(is_aligned)
    }

    /// The operands other than positions.
    pub fn in_memory(&self) -> impl Iterator<Item = &Operand<'a>> {
        self.operands.iter().filter(|operand| operand.pointer.is_some())
    }

    pub fn loads(&self) -> impl DoubleEndedIterator<Item = &Operand<'a>> {
        self.operands.iter().filter(|operand| matches!(operand.role, Role::Load(_)))
    }

    pub fn outputs(&self) -> impl Iterator<Item = &Operand<'a>> {
        self.operands.iter().filter(|operand| matches!(operand.role, Role::Output(_)))
    }

    fn find_operands(&mut self) {
        let pass = self.pass;
        for node in pass.formula.nodes() {
            match node.op {
                Op::Load(slot) => self.add_access(Role::Load(slot), node.ty, &pass.loads[slot]),
                Op::Position(slot) => {
                    let (role, layout) = (Role::Position(slot), &pass.positions[slot]);
                    let (ty, step) = (node.ty, Step::Any);
                    self.operands.push(Operand { role, ty, pointer: None, layout, step });
                }
                Op::Gather(slot) if self.gathers.iter().all(|&(known, _)| known != slot) => {
                    let pointer = self.pointer_to(pass.gathers[slot], node.ty);
                    self.gathers.push((slot, pointer));
                }
                _ => {}
            }
        }
        let ty = |result: usize| pass.formula.ty(pass.formula.results()[result]);
        for (index, output) in pass.outputs.iter().enumerate() {
            self.add_access(Role::Output(index), ty(index), output);
        }
        if let Some(carry) = &pass.carry {
            self.add_access(Role::Carry, ty(0), carry);
        }
    }

    fn add_access(&mut self, role: Role, ty: Type, access: &'a Access) {
        let (pointer, layout) = (self.pointer_to(access.buffer, ty), &access.layout);
        self.pointers[pointer].is_written |= matches!(role, Role::Output(_));
        self.operands.push(Operand { role, ty, pointer: Some(pointer), layout, step: Step::Any });
    }

    fn pointer_to(&mut self, buffer: usize, ty: Type) -> usize {
        self.pointers.iter().position(|known| known.buffer == buffer).unwrap_or_else(|| {
            self.pointers.push(Pointer { buffer, ty, is_written: false });
            self.pointers.len() - 1
        })
    }

    /// The operand that the kernel follows: the first output, or a reduction's largest load.
    fn leader(&self) -> &Operand<'a> {
        let elements = |load: &&Operand<'_>| -> usize {
            let axes = self.pass.shape.iter().zip(&load.layout.strides);
            axes.filter(|&(_, &stride)| stride != 0).map(|(len, _)| len).product()
        };
        let loads = self.loads().rev().filter(|_| self.skeleton == Skeleton::Reduce);
        loads.max_by_key(elements).or_else(|| self.outputs().next()).expect("a pass has an output")
    }

    /// Whether the points of a line give the same result in any order.
    fn is_order_free(&self) -> bool {
        let Ending::Reduce { reducers, .. } = &self.pass.ending else { return false };
        let mut outputs = self.outputs();
        reducers.iter().all(|reducer| {
            let last = outputs.nth(reducer.width() - 1);
            let rounds = last.is_some_and(|output| output.ty.part().is_float());
            !rounds || matches!(reducer, Reducer::Combine(Combine::Min | Combine::Max))
        })
    }

    /// Adds some of the pass's axes as a range, merged wherever every operand allows it.
    fn add_range(&mut self, sources: Range<usize>, may_reorder: bool) {
        let axis = |source| Axis { len: self.pass.shape[source] as u64, source };
        let mut axes: Axes = sources.clone().map(axis).filter(|axis| axis.len != 1).collect();
        if axes.is_empty() {
            axes.push(sources.last().map_or(Axis { len: 1, source: usize::MAX }, axis));
        }
        if may_reorder && axes.len() > 1 {
            let leader = self.leader();
            axes.sort_by_key(|&axis| Reverse(leader.distance(axis)));
        }
        let start = self.axes.len();
        for inner in axes {
            let continues = |outer: Axis| {
                let joins = |it: &Operand<'_>| {
                    it.stride(inner).wrapping_mul(inner.len as i64) == it.stride(outer)
                };
                outer.len == 0 || inner.len == 0 || self.operands.iter().all(joins)
            };
            match self.axes[start..].last_mut() {
                Some(outer) if continues(*outer) => {
                    *outer = Axis { len: outer.len * inner.len, ..inner };
                }
                _ => self.axes.push(inner),
            }
        }
        self.ranges.push(start..self.axes.len());
    }

    /// Changes to the transposing skeleton if some load lies across the outputs.
    fn turn(&mut self) {
        let inner = self.axes.len() - 1;
        let (axes, pointers) = (&self.axes, &self.pointers);
        let lies_along = |operand: &Operand<'_>| {
            // What is updated in place must be read by the item that writes it.
            let is_candidate = operand.step == Step::Any && !pointers[operand.pointer?].is_written;
            let nearest = (0..=inner).rev().min_by_key(|&axis| operand.distance(axes[axis]));
            nearest.filter(|&axis| is_candidate && axis != inner)
        };
        let Some(row) = self.operands.iter().find_map(lies_along) else { return };
        if inner > 1 && axes[row].len * axes[inner].len < SMALLEST_TILED_PLANE {
            return;
        }
        for operand in &mut self.operands {
            if lies_along(operand) == Some(row) {
                operand.step = Step::Turned;
            }
        }
        self.axes[row..inner].rotate_left(1);
        if inner == 1 {
            self.axes.insert(0, Axis { len: 1, source: usize::MAX });
        }
        let rank = self.axes.len();
        self.ranges = [0..rank - 2, rank - 2..rank - 1, rank - 1..rank].into();
        self.skeleton = Skeleton::Transpose;
    }

    /// The largest count, or distance from an operand's first element.
    fn reach(&self) -> u64 {
        let span = |operand: &Operand<'_>| {
            let along = |&axis: &Axis| {
                operand.stride(axis).unsigned_abs().saturating_mul(axis.len.saturating_sub(1))
            };
            self.axes.iter().map(along).fold(0, u64::saturating_add)
        };
        let points = self.axes.iter().map(|axis| axis.len.max(1)).product();
        self.in_memory().map(span).fold(points, u64::max)
    }
}
