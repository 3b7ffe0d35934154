//! A leg with its formulas and arrays, sorted into a recipe and the values of its arguments.

use quadriga_fusion::{Layout, Op, Pass, Type};
use smallvec::SmallVec;

use super::code::NARROW_LIMIT;
use super::plan::{Leg, Numbering, Step};
use super::recipe::{Counter, Operand, Pointer, Port, Recipe, Role, Source};
use super::tuning::Tuning;
use crate::Precision;

/// Kernels count in 32 bits up to here, which leaves room for the ragged end of a group.
const NARROW_REACH: u64 = NARROW_LIMIT as u64 - (1 << 16);

/// The formulas of one leg.
pub(super) struct Ends<'a> {
    pub precision: Precision,
    /// With the type of its result.
    pub load: (&'a Pass, Type),
    pub middle: Option<&'a Pass>,
    pub scale: f64,
    /// With the type that it is given.
    pub store: (&'a Pass, Type),
}

/// Axes that one [`Counter::Batch`] runs through.
#[derive(Clone, Copy)]
pub(super) struct Batch {
    pub len: usize,
    /// The innermost of them.
    pub axis: usize,
}

pub(super) struct Binding<'a> {
    pub recipe: Recipe,
    pub leg: &'a Leg,
    /// For each port.
    pub passes: SmallVec<[&'a Pass; 3]>,
    /// For each pointer, its buffer's number.
    pub buffers: SmallVec<[usize; 4]>,
    pub batches: SmallVec<[Batch; 4]>,
    pub scale: f64,
}

/// A counter, before the batches are merged.
#[derive(Clone, Copy)]
enum Dimension {
    Digit(usize),
    Axis(usize),
}

impl<'a> Binding<'a> {
    /// `start` gives where a buffer's view begins in its allocation.
    pub fn new(
        leg: &'a Leg,
        ends: &Ends<'a>,
        tuning: Tuning,
        start: impl Fn(usize) -> usize,
    ) -> Binding<'a> {
        let (counters, ports, pointers, passes, buffers, batches) = Default::default();
        let recipe = Recipe {
            precision: ends.precision,
            tuning,
            sweep: leg.sweep.clone(),
            counters,
            ports,
            pointers,
            is_scaled: ends.scale != 1.0,
            is_wide: false,
        };
        let mut binding = Binding { recipe, leg, passes, buffers, batches, scale: ends.scale };
        binding.add_port(Role::Load, ends.load);
        binding.add_port(Role::Store, ends.store);
        let has_middle = leg.sweep.steps.iter().any(|step| matches!(step, Step::Middle(_)));
        if let Some(middle) = ends.middle.filter(|_| has_middle) {
            binding.add_port(Role::Middle, (middle, ends.precision.complex()));
        }
        binding.order_lines();
        for role in [Role::Load, Role::Store] {
            binding.recipe.ports[role as usize].is_paired = binding.can_pair(role, &start);
        }
        binding.recipe.is_wide = tuning.always_wide || binding.reach() > NARROW_REACH;
        binding
    }

    pub fn layout(&self, role: Role, source: Source) -> &'a Layout {
        let pass = self.passes[role as usize];
        match source {
            Source::Load(slot) => &pass.loads[slot].layout,
            Source::Position(slot) => &pass.positions[slot],
            Source::Output => &pass.outputs[0].layout,
        }
    }

    /// The length along the leg's axis of the array that is loaded or stored.
    pub fn bound(&self, role: Role) -> usize {
        (if role == Role::Load { &self.leg.before } else { &self.leg.after })[self.leg.axis]
    }

    pub fn lines(&self) -> usize {
        let sweep = &self.leg.sweep;
        let batches = self.batches.iter().map(|batch| batch.len);
        batches.chain(sweep.digits.iter().copied()).product::<usize>() / sweep.len()
    }

    fn numbering(&self, role: Role) -> &'a Numbering {
        if role == Role::Load { &self.leg.sweep.from } else { &self.leg.sweep.to }
    }

    fn add_port(&mut self, role: Role, (pass, ty): (&'a Pass, Type)) {
        self.passes.push(pass);
        let (mut sources, mut gathers) = (SmallVec::<[_; 4]>::new(), SmallVec::<[_; 1]>::new());
        for node in pass.formula.nodes() {
            match node.op {
                Op::Load(0) if role != Role::Load => {}
                Op::Load(slot) => {
                    let pointer = self.pointer_to(pass.loads[slot].buffer, node.ty, false);
                    sources.push((Source::Load(slot), Some(pointer)));
                }
                Op::Position(slot) => sources.push((Source::Position(slot), None)),
                Op::Gather(slot) if gathers.iter().all(|&(known, _)| known != slot) => {
                    gathers.push((slot, self.pointer_to(pass.gathers[slot], node.ty, false)));
                }
                _ => {}
            }
        }
        if role == Role::Store {
            let ty = pass.formula.ty(pass.formula.results()[0]);
            sources.push((Source::Output, Some(self.pointer_to(pass.outputs[0].buffer, ty, true))));
        }
        let operand = |(source, pointer)| {
            let is_dense = self.layout(role, source).strides[self.leg.axis] == 1;
            Operand { source, pointer, is_dense }
        };
        let operands = sources.into_iter().map(operand).collect();
        let is_bounded = role != Role::Middle && self.bound(role) < self.numbering(role).kept();
        let (formula, is_across, is_paired) = (pass.formula.clone(), false, false);
        let port = Port { role, formula, ty, operands, gathers, is_bounded, is_across, is_paired };
        self.recipe.ports.push(port);
    }

    fn pointer_to(&mut self, buffer: usize, ty: Type, is_written: bool) -> usize {
        let index = self.buffers.iter().position(|&known| known == buffer).unwrap_or_else(|| {
            self.buffers.push(buffer);
            self.recipe.pointers.push(Pointer { ty, is_read: false, is_written: false });
            self.buffers.len() - 1
        });
        self.recipe.pointers[index].is_read |= !is_written;
        self.recipe.pointers[index].is_written |= is_written;
        index
    }

    /// Every operand's layout, with whether it lies in memory.
    fn layouts(&self) -> impl Iterator<Item = (&'a Layout, bool)> {
        self.recipe.ports.iter().flat_map(move |port| {
            let of = move |it: &Operand| (self.layout(port.role, it.source), it.pointer.is_some());
            port.operands.iter().map(of)
        })
    }

    /// How far a port's main array moves along a dimension. Standing still counts as farthest.
    fn distance(&self, role: Role, dimension: Dimension) -> u64 {
        let in_memory = self.recipe.port(role).operands.iter().filter(|it| it.pointer.is_some());
        let layouts = in_memory.map(|operand| self.layout(role, operand.source));
        let moving =
            |layout: &&Layout| layout.strides.iter().filter(|&&stride| stride != 0).count();
        let Some(Layout { strides, .. }) = layouts.max_by_key(moving) else { return u64::MAX };
        let (axis, weight) = match dimension {
            Dimension::Digit(digit) => (self.leg.axis, self.numbering(role).weights[digit]),
            Dimension::Axis(axis) => (axis, 1),
        };
        strides[axis].unsigned_abs().saturating_mul(weight as u64).wrapping_sub(1)
    }

    /// Numbers the lines so that neighbours lie close together, and merges what axes it can.
    fn order_lines(&mut self) {
        let Leg { axis: own_axis, sweep, before, .. } = self.leg;
        let digits = (0..sweep.digits.len()).filter(|digit| !sweep.own.contains(digit));
        let axes = (0..before.len()).rev().filter(|&axis| axis != *own_axis && before[axis] != 1);
        let mut dimensions: SmallVec<[_; 6]> =
            digits.map(Dimension::Digit).chain(axes.map(Dimension::Axis)).collect();
        let is_closer = |role, dimension: &Dimension| {
            self.distance(role, *dimension) < self.distance(role, Dimension::Digit(sweep.own.start))
        };
        let loads_across = dimensions.iter().any(|it| is_closer(Role::Load, it));
        let leader = if loads_across { Role::Load } else { Role::Store };
        dimensions.sort_by_key(|&dimension| self.distance(leader, dimension));
        let across = [Role::Load, Role::Store]
            .map(|role| dimensions.first().is_some_and(|fastest| is_closer(role, fastest)));
        [self.recipe.ports[0].is_across, self.recipe.ports[1].is_across] = across;

        for dimension in dimensions {
            let axis = match dimension {
                Dimension::Digit(digit) => {
                    self.recipe.counters.push(Counter::Digit(digit));
                    continue;
                }
                Dimension::Axis(axis) => axis,
            };
            let continues = |inner: &Batch| {
                self.layouts().all(|(Layout { strides, .. }, _)| {
                    strides[inner.axis].wrapping_mul(inner.len as i64) == strides[axis]
                })
            };
            let joins = self.recipe.counters.last() == Some(&Counter::Batch)
                && self.batches.last().is_some_and(continues);
            match self.batches.last_mut() {
                Some(inner) if joins => inner.len *= before[axis],
                _ => {
                    self.batches.push(Batch { len: before[axis], axis });
                    self.recipe.counters.push(Counter::Batch);
                }
            }
        }
    }

    /// Whether a port only moves reals, and every pair of them is an aligned vector.
    fn can_pair(&self, role: Role, start: impl Fn(usize) -> usize) -> bool {
        let (port, sweep) = (self.recipe.port(role), &self.leg.sweep);
        let [Operand { source, pointer: Some(pointer), is_dense: true }] = port.operands[..] else {
            return false;
        };
        let layout = self.layout(role, source);
        let first = start(self.buffers[pointer]) as i64 + layout.offset;
        let strides = self.batches.iter().map(|batch| layout.strides[batch.axis]);
        matches!(port.formula.nodes(), [node] if matches!(node.op, Op::Load(_)))
            && !port.ty.is_complex()
            && sweep.is_packed()
            && sweep.digits.len() == 1
            && (!port.is_bounded || self.bound(role).is_multiple_of(2))
            && strides.chain([first]).all(|elements| elements % 2 == 0)
    }

    /// A bound on every count, and on every distance from an operand's first element.
    fn reach(&self) -> u64 {
        let Leg { axis, sweep, .. } = self.leg;
        // The whole of a spectrum is counted through, even where half is kept.
        let len = 2 * sweep.digits.iter().product::<usize>();
        let span = |(layout, _): (&Layout, bool)| {
            let along = |batch: &Batch| {
                layout.strides[batch.axis].unsigned_abs().saturating_mul(batch.len as u64)
            };
            let own = along(&Batch { len, axis: *axis });
            self.batches.iter().map(along).fold(own, u64::saturating_add)
        };
        self.layouts().filter(|it| it.1).map(span).fold(self.lines().max(len) as u64, u64::max)
    }
}
