//! Triangular solves: halved recursively, so that products do nearly all the work.

use std::ops::Range;

use quadriga_core::Scalar;
use quadriga_opencl::{DeviceMatrix, Launch, Queue, Result};

use super::plan::Plan;
use crate::form::Halves;
use crate::shape::halve;
use crate::{Diagonal, Op, Order, Part, Side, Triangular};

/// Up to this many right-hand sides get a work-group each, and more share groups.
const FEW: usize = 16;

impl<T: Scalar> Plan<T> {
    pub fn solve(
        &self,
        queue: &mut Queue,
        form: Triangular,
        a: DeviceMatrix<'_, T>,
        b: DeviceMatrix<'_, T>,
    ) -> Result<()> {
        let (len, count) = (a.rows(), form.sides(b.rows(), b.cols()));
        if len == 0 || count == 0 {
            return Ok(());
        }
        let tuning = &self.tuning;
        let (kernel, block, size) = if count <= FEW && !tuning.is_serial() {
            (&self.substitute_few, tuning.group(), Launch::groups(count, tuning.group()))
        } else {
            let group = tuning.substitute_group;
            let sides = group / (tuning.substitute_block / tuning.substitute_run);
            let size = Launch::groups(count.div_ceil(sides), group);
            (&self.substitute_many, tuning.substitute_block, size)
        };
        if len <= block {
            let flags = (
                i32::from(form.side == Side::Right),
                i32::from(form.transposes()),
                i32::from(form.op.conjugates()),
                i32::from(form.order() == Order::Backward),
                i32::from(form.diagonal == Diagonal::Unit),
            );
            let arguments = (a.strided(), b.strided(), len as i32, count as i32, flags);
            return queue.launch(kernel, size, arguments);
        }

        let Halves { early, late, coupling } = form.halves(len, halve(len, block));
        let corner = |range: &Range<usize>| a.block(range.clone(), range.clone());
        let unknowns = |range: &Range<usize>| match form.side {
            Side::Left => b.block(range.clone(), 0..count),
            Side::Right => b.block(0..count, range.clone()),
        };
        let coupling = (a.block(coupling.0, coupling.1), form.op);
        let (solved, rest) = ((unknowns(&early), Op::None), (unknowns(&late), Part::Full));

        self.solve(queue, form, corner(&early), unknowns(&early))?;
        match form.side {
            Side::Left => self.subtract(queue, coupling, solved, rest)?,
            Side::Right => self.subtract(queue, solved, coupling, rest)?,
        }
        self.solve(queue, form, corner(&late), unknowns(&late))
    }
}
