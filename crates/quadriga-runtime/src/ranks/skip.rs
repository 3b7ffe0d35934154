//! The short way through the step of a task that another rank runs.
//!
//! Every rank submits every task, so this bounds how many ranks a program can use. It must enter the
//! same step and make the same requests as [`Plan::submit`](super::tasks::Plan::submit) does on the
//! rank that runs the task.

use std::borrow::Cow;
use std::sync::Arc;
use std::{mem, ptr};

use super::Ranks;
use super::errand::Origin;
use super::route::{Area, Route};
use super::tasks::step_of;
use crate::task::{Operand, is_inside_task};

const MOST_OPERANDS: usize = 12;

/// Takes the step of a task without tickets or reductions, and gives the rank that runs it. Does
/// nothing unless the task is sound, writes only that rank's blocks, and has no operand across blocks.
#[inline(always)]
pub(crate) fn skip(
    origin: Origin<'_>,
    ranks: &Ranks,
    name: &mut Cow<'static, str>,
    operands: &[Operand],
) -> Option<usize> {
    let (mut blocks, mut runner) = ([0; MOST_OPERANDS], None);
    let blocks = blocks.get_mut(..operands.len())?;
    for (operand, block) in operands.iter().zip(&mut *blocks) {
        let Operand { data, rect, mode } = operand;
        if data.refusal(origin.engine.id, *mode).is_some() {
            return None;
        }
        let spread = match &data.spread {
            Some(spread) => spread,
            None if mode.writes() => return None,
            None => continue,
        };
        *block = spread.blocks.around(*rect)? as u32;
        if mode.writes() {
            let owner = spread.owner(*block as usize);
            let meets = |other: &Operand| {
                !ptr::eq(other, operand)
                    && Arc::ptr_eq(&other.data, data)
                    && other.rect.overlaps(rect)
            };
            if *runner.get_or_insert(owner) != owner || operands.iter().any(meets) {
                return None;
            }
        }
    }
    let runner = runner.filter(|&runner| runner != ranks.job.rank)?;
    if is_inside_task() || ranks.job.check().is_err() {
        return None;
    }

    // What these submit is a step of its own, which comes first.
    for operand in operands {
        if operand.mode.writes() {
            operand.data.attachments.before_write();
        }
    }
    let step = step_of(mem::take(name), origin, Some(runner));
    let mut route = Route::begin(origin, ranks, step, operands);
    for (operand, &block) in operands.iter().zip(&*blocks) {
        if !operand.mode.writes()
            && let Some(area) = Area::in_block(operand, block as usize)
        {
            route.supply(area, runner);
        }
    }
    for (operand, &block) in operands.iter().zip(&*blocks) {
        if operand.mode.writes()
            && let Some(area) = Area::in_block(operand, block as usize)
        {
            route.drop_copies(area);
        }
    }
    Some(runner)
}
