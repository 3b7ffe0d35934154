//! Takes each block from its load, through its axes, to its store.

use std::sync::Arc;

use quadriga_fusion::cpu::{self as interpreter, Buffer};
use quadriga_fusion::{Access, InvalidPass, Layout, Pass, PerAxis};
use smallvec::SmallVec;

use super::Stage;
use super::block::{Block, Workspace};
use super::copy::{Transfer, Way, finish_bypassing};
use super::lines::{self, Lines};
use super::twiddles::Factors;
use crate::{Direction, Form, Precision, Transform};

/// The axes in the order in which they are transformed, with their plans.
type Steps = SmallVec<[(usize, Arc<dyn Lines>); 4]>;

struct Sweep<'a> {
    transform: &'a Transform,
    buffers: &'a [Buffer<'a>],
    there: Steps,
    /// What follows the middle formula.
    back: Steps,
    factors: Option<Factors>,
    way_out: Way,
    tile: PerAxis<usize>,
    /// The current block's first point.
    start: PerAxis<usize>,
}

/// # Safety
/// `transform` has been checked against `buffers`, which nothing else uses, and stores something.
pub(super) unsafe fn run(
    transform: &Transform,
    tile: PerAxis<usize>,
    stage: Stage,
    buffers: &[Buffer<'_>],
) -> Result<(), InvalidPass> {
    let Transform { form, direction, .. } = *transform;
    let form_back = if form == Form::Complex { form } else { Form::ComplexToReal };
    let back = transform
        .middle
        .as_ref()
        .map(|_| steps(transform, form_back, direction.opposite(), Order::Outermost));
    let order = if form == Form::ComplexToReal { Order::Outermost } else { Order::Innermost };
    let mut sweep = Sweep {
        transform,
        buffers,
        there: steps(transform, form, direction, order),
        back: back.unwrap_or_default(),
        factors: stage.twiddles.map(|twiddles| Factors::new(twiddles, direction)),
        way_out: if stage.bypasses_cache { Way::OutPastCache } else { Way::Out },
        tile,
        start: PerAxis::from_elem(0, transform.shape.len()),
    };
    let outcome = Workspace::with(|workspace| {
        sweep.block(workspace)?;
        while sweep.advance() {
            sweep.block(workspace)?;
        }
        Ok(())
    });
    finish_bypassing();
    outcome
}

/// Which axis goes first. A halved one counts as the innermost.
enum Order {
    Innermost,
    Outermost,
}

fn steps(transform: &Transform, form: Form, direction: Direction, order: Order) -> Steps {
    let halved = transform.axes.last().copied().filter(|_| form != Form::Complex);
    let mut axes = transform.axes.clone();
    axes.sort_unstable_by_key(|&axis| (Some(axis) == halved, axis));
    if let Order::Innermost = order {
        axes.reverse();
    }
    let step = |axis: usize| {
        let form = if Some(axis) == halved { form } else { Form::Complex };
        (axis, lines::plan(transform.precision, form, direction, transform.shape[axis]))
    };
    axes.into_iter().map(step).collect()
}

impl Sweep<'_> {
    /// Moves to the next block, if there is one.
    fn advance(&mut self) -> bool {
        let Transform { shape, axes, .. } = self.transform;
        (0..shape.len()).rev().filter(|axis| !axes.contains(axis)).any(|axis| {
            let next = self.start[axis] + self.tile[axis];
            self.start[axis] = if next < shape[axis] { next } else { 0 };
            self.start[axis] > 0
        })
    }

    fn block(&self, workspace: &mut Workspace) -> Result<(), InvalidPass> {
        let take = |steps: &Steps, workspace: &mut Workspace| {
            for (axis, lines) in steps {
                workspace.turn(*axis);
                lines.transform(workspace);
            }
        };
        self.load(&mut workspace.block)?;
        take(&self.there, workspace);
        if let Some(middle) = &self.transform.middle {
            let block = &mut workspace.block;
            let (mut pass, values) = (self.part(middle, block), self.place_of(block));
            pass.outputs.push(values.clone());
            self.interpret(reading(pass, values), block)?;
            take(&self.back, workspace);
        }
        if let Some(factors) = &self.factors {
            factors.apply(&mut workspace.block, &self.start);
        }
        self.scale(&mut workspace.block);
        self.store(&mut workspace.block)
    }

    fn load(&self, block: &mut Block) -> Result<(), InvalidPass> {
        let Transform { axes, load, .. } = self.transform;
        let mut shape = self.transform.input_shape();
        for axis in (0..shape.len()).filter(|axis| !axes.contains(axis)) {
            shape[axis] = self.tile[axis].min(shape[axis] - self.start[axis]);
        }
        block.arrange(self.transform.input_type(), &shape, self.there[0].0);
        if axes.iter().any(|&axis| load.shape[axis] < shape[axis]) {
            block.all::<u8>().fill(0);
        }
        match self.transform.plain_input() {
            _ if load.shape.contains(&0) => {}
            Some(input) => self.copy(Way::In, load, input, block),
            None => {
                let pass = Pass { outputs: vec![self.place_of(block)], ..self.part(load, block) };
                self.interpret(pass, block)?;
            }
        }
        Ok(())
    }

    fn scale(&self, block: &mut Block) {
        let scale = self.transform.scale;
        match self.transform.precision {
            _ if scale == 1.0 => {}
            Precision::Single => block.all::<f32>().iter_mut().for_each(|x| *x *= scale as f32),
            Precision::Double => block.all::<f64>().iter_mut().for_each(|x| *x *= scale),
        }
    }

    fn store(&self, block: &mut Block) -> Result<(), InvalidPass> {
        let store = &self.transform.store;
        match self.transform.plain_output() {
            Some(output) => self.copy(self.way_out, store, output, block),
            None => {
                self.interpret(reading(self.part(store, block), self.place_of(block)), block)?
            }
        }
        Ok(())
    }

    /// The points that `pass` and the block have in common.
    fn shared_shape(pass: &Pass, block: &Block) -> PerAxis<usize> {
        pass.shape.iter().zip(&block.shape).map(|(&its, &ours)| its.min(ours)).collect()
    }

    /// Where the block starts in `layout`.
    fn offset(&self, layout: &Layout) -> i64 {
        let steps = self.start.iter().zip(&layout.strides);
        steps
            .fold(layout.offset, |sum, (&at, &step)| sum.wrapping_add(step.wrapping_mul(at as i64)))
    }

    /// Moves the block from or to `operand`, which is one of `pass`'s.
    fn copy(&self, way: Way, pass: &Pass, operand: &Access, block: &mut Block) {
        let (ty, layout) = (block.ty, &operand.layout);
        let transfer = Transfer::new(&Self::shared_shape(pass, block), layout, &block.layout());
        // SAFETY: the operand was checked to lie in its buffer, with this type, and to be writable
        // if it is the output. The block holds these points, which are some of the pass's.
        unsafe {
            let start = self.buffers[operand.buffer].as_ptr();
            let memory = start.add(self.offset(layout) as usize * ty.size());
            transfer.run(way, ty, memory, block.as_buffer().as_ptr());
        }
    }

    /// What `pass` does for the block.
    fn part(&self, pass: &Pass, block: &Block) -> Pass {
        let mut part = Pass { shape: Self::shared_shape(pass, block), ..pass.clone() };
        let operands = part.loads.iter_mut().chain(&mut part.outputs);
        for layout in operands.map(|operand| &mut operand.layout).chain(&mut part.positions) {
            layout.offset = self.offset(layout);
        }
        part
    }

    /// The block, as the buffer that follows the transform's own.
    fn place_of(&self, block: &Block) -> Access {
        Access { buffer: self.buffers.len(), layout: block.layout() }
    }

    fn interpret(&self, pass: Pass, block: &mut Block) -> Result<(), InvalidPass> {
        // SAFETY: the buffers that these stand for are not used meanwhile.
        let again =
            |buffer: &Buffer| unsafe { Buffer::from_raw_parts(buffer.as_ptr(), buffer.info()) };
        let mut buffers: SmallVec<[Buffer; 8]> = self.buffers.iter().map(again).collect();
        buffers.push(block.as_buffer());
        interpreter::run(&pass, &mut buffers)
    }
}

/// `pass`, with the transform's values at `values`.
fn reading(mut pass: Pass, values: Access) -> Pass {
    pass.loads.splice(..pass.loads.len().min(1), [values]);
    pass
}
