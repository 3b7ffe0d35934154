//! Steps on an OpenCL device: one launch each. A balanced product has one for each panel, and another
//! for its rows of several pieces.
//!
//! Only `iterations.cl` uses an atomic or waits for another group.

mod program;

use quadriga_opencl::{DynamicArguments, ErasedVector, Launch, Queue, Result};

use self::program::{COUNTERS, Programs};
use super::layout::{LANES, Outline, Sections};
use super::state::Decision;
use super::{Action, BLOCK, Factors, Step, iteration};
use crate::with_kind;

/// One group goes through so many blocks in about the time of a launch.
const BLOCKS_OF_A_LAUNCH: usize = 4;
/// More groups than this on each compute unit would only wait for a job.
const RESIDENT_GROUPS: usize = 3;

/// An operand in a device's memory.
pub type Operand<'a> = super::Operand<ErasedVector<'a>>;

/// Launches a step.
///
/// # Safety
/// The operands are as large as the step needs, and those that it writes overlap no other. A layout
/// or list of indices is a whole buffer, and names only elements that `x` has.
pub unsafe fn run(queue: &mut Queue, step: &Step, operands: &[Option<Operand<'_>>]) -> Result<()> {
    let programs = queue.context().state::<Programs>();
    let kernels = programs.find(queue.context(), step.kind)?;
    let launch = |queue: &mut Queue,
                  name: &str,
                  groups: usize,
                  pass: Option<(usize, ErasedVector<'_>)>| {
        let mut arguments = Arguments::new(step, operands, pass.map_or(0, |(panel, _)| panel));
        if let Some((_, slots)) = pass {
            arguments.vector(slots, slots.offset() as u64);
        }
        queue.launch(kernels.named(name), Launch::groups(groups, kernels.group), &arguments.list)
    };
    let (name, blocks) = (step.action.name(), step.len.div_ceil(BLOCK));
    match step.action {
        Action::Product(Outline::Sliced, _) => {
            launch(queue, name, blocks * cols(operands[1]), None)
        }
        Action::Product(Outline::Balanced(sections), _) => {
            let Sections { panels, bundles_before, pieces, joins } = sections;
            let (teams, sides) = (kernels.group.div_ceil(LANES), cols(operands[1]));
            let all = |queue: &mut Queue, slots: ErasedVector<'_>| {
                for (panel, ends) in bundles_before[..=panels].windows(2).enumerate() {
                    let shares = pieces.div_ceil(teams) + (ends[1] - ends[0]) as usize;
                    launch(queue, name, shares * sides, Some((panel, slots)))?;
                }
                launch(queue, "join_pieces", joins.div_ceil(teams) * sides, Some((0, slots)))
            };
            let carried = if panels > 1 { pieces * LANES + step.len } else { 0 };
            let len = ((pieces + carried) * sides).max(1);
            with_kind!(step.kind, T => {
                queue.with_temporary::<T, _>(len, |queue, slots| all(queue, slots.into()))
            })
        }
        Action::Iterate { .. }
            if kernels.iterates && (kernels.shares_jobs || blocks <= BLOCKS_OF_A_LAUNCH) =>
        {
            let resident = RESIDENT_GROUPS * queue.device().compute_units as usize;
            let groups = if kernels.shares_jobs { blocks.min(resident) } else { 1 };
            queue.with_temporary::<u32, _>(COUNTERS, |queue, counters| {
                let grid = |groups| Launch::groups(groups, kernels.group);
                let mut arguments = Arguments::new(step, operands, 0);
                arguments.list.push_base(counters.into());
                if kernels.shares_jobs {
                    queue.launch(kernels.named("clear_counters"), grid(1), (counters,))?;
                }
                queue.launch(kernels.named(name), grid(groups), &arguments.list)
            })
        }
        Action::Iterate { target } => {
            // SAFETY: the passes use the action's own operands.
            let pass = |step: &Step, operands: &[_]| unsafe { run(queue, step, operands) };
            iteration::each_pass((step, target), operands, ErasedVector::skip, pass)
        }
        Action::Fold(width) => launch(queue, name, blocks * width, None),
        _ => launch(queue, name, blocks, None),
    }
}

fn cols(operand: Option<Operand<'_>>) -> usize {
    operand.map_or(0, |operand| operand.cols)
}

/// A kernel's arguments: the length, the action's scalars, and the operands.
struct Arguments<'a> {
    list: DynamicArguments<'a>,
    step: &'a Step,
}

impl<'a> Arguments<'a> {
    fn new(step: &'a Step, operands: &[Option<Operand<'a>>], panel: usize) -> Self {
        let mut arguments = Arguments { list: DynamicArguments::default(), step };
        arguments.scalars(operands, panel);
        arguments.operands(operands);
        arguments
    }

    fn counts<const N: usize>(&mut self, counts: [usize; N]) {
        counts.into_iter().for_each(|count| self.list.push_value(count as u32));
    }

    fn reals<const N: usize>(&mut self, values: [f64; N]) {
        for value in values {
            match self.step.kind.is_double() {
                true => self.list.push_value(value),
                false => self.list.push_value(value as f32),
            }
        }
    }

    fn stride(&mut self, operand: Option<Operand<'_>>) {
        self.list.push_value(operand.map_or(0, |operand| operand.stride as u64));
    }

    fn factors(&mut self, Factors { alpha, beta, gamma, squares }: Factors) {
        self.counts([squares.into()]);
        self.reals([alpha, beta, gamma]);
    }

    fn decision(&mut self, decision: Decision, partials: Option<Operand<'_>>) {
        self.counts([decision.rules as usize, partials.map_or(0, |partials| partials.rows / 2)]);
        self.reals([decision.target]);
    }

    fn scalars(&mut self, operands: &[Option<Operand<'_>>], panel: usize) {
        self.counts([self.step.len]);
        match self.step.action {
            Action::Product(outline, factors) => {
                self.counts([cols(operands[1])]);
                self.stride(operands[0]);
                self.stride(operands[1]);
                self.factors(factors);
                if let Outline::Balanced(sections) = outline {
                    self.counts([sections.bundles(), sections.pieces, sections.joins]);
                    self.counts([sections.panels, panel, sections.bundles_before[panel] as usize]);
                }
            }
            Action::Combine(factors) => self.factors(factors),
            Action::Decide(decision) => self.decision(decision, operands[2]),
            Action::Iterate { target } => {
                self.counts([iteration::count(operands)]);
                self.reals([target]);
            }
            Action::Advance { decision, by_omega, factor } => {
                self.decision(decision, operands[2]);
                self.counts([by_omega.into()]);
                self.reals([factor]);
            }
            Action::Turn { decision, is_first } => {
                self.decision(decision, operands[2]);
                self.counts([is_first.into()]);
            }
            Action::Orthogonalise { is_fresh, normalises } => {
                self.counts([cols(operands[0])]);
                self.stride(operands[0]);
                self.counts([is_fresh.into(), normalises.into()]);
            }
            Action::Rotate { column, target } => {
                self.counts([column]);
                self.reals([target]);
            }
            Action::Measure => self.reals(self.step.kind.ranges()),
            Action::Fold(width) => self.counts([width]),
            Action::Weigh(factor) => self.reals([factor]),
            Action::Gather => {}
        }
    }

    fn vector(&mut self, vector: ErasedVector<'a>, offset: u64) {
        self.list.push_base(vector);
        self.list.push_value(offset);
    }

    fn operands(&mut self, operands: &[Option<Operand<'a>>]) {
        // An absent operand still needs a pointer, which the kernel does not follow.
        let mut present = operands.iter().flatten().map(|operand| operand.start);
        let stand_in = present.find(ErasedVector::is_writable).expect("every step writes");
        for operand in operands {
            match operand {
                Some(Operand { start, .. }) => self.vector(*start, start.offset() as u64),
                None => self.vector(stand_in, u64::MAX),
            }
        }
    }
}
