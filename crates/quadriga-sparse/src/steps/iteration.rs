//! The three passes that an iteration of [`Action::Iterate`] stands for.

use super::layout::Outline;
use super::state::{CG_ALPHA, CG_BETA, CHECK, Decision, LOGGED};
use super::{Action, Factors, Operand, Step};

/// Where the log stands among the action's operands.
const LOG: usize = 4;

/// How many iterations the action makes.
pub(super) fn count<Start>(operands: &[Option<Operand<Start>>]) -> usize {
    operands[LOG].as_ref().map_or(0, |log| log.rows / LOGGED)
}

/// Gives `run` the passes of every iteration in turn. `skip` moves a start on by so many elements.
pub(super) fn each_pass<Start: Copy, E>(
    (step, target): (&Step, f64),
    operands: &[Option<Operand<Start>>],
    skip: impl Fn(Start, usize) -> Start,
    mut run: impl FnMut(&Step, &[Option<Operand<Start>>]) -> Result<(), E>,
) -> Result<(), E> {
    let &[
        state,
        halfway,
        curvatures,
        norms,
        log,
        p,
        r,
        q,
        d,
        best,
        scale,
        weights,
        values,
        indices,
    ] = operands.first_chunk().expect("the action has these operands");
    let by = |rules| Decision { rules, target };
    let factors = Factors { alpha: 1.0, beta: 0.0, gamma: 0.0, squares: false };
    let [product, advance, turn] = [
        Action::Product(Outline::Sliced, factors),
        Action::Advance { decision: by(CG_ALPHA), by_omega: false, factor: 0.0 },
        Action::Turn { decision: by(CHECK | CG_BETA), is_first: false },
    ]
    .map(|action| Step { action, ..*step });
    (0..count(operands)).try_for_each(|index| {
        let entry =
            log.map(|log| Operand { start: skip(log.start, LOGGED * index), rows: LOGGED, ..log });
        run(&product, &[p, q, None, None, None, p, curvatures, state, values, indices])?;
        run(
            &advance,
            &[state, halfway, curvatures, None, r, None, q, None, scale, weights, norms],
        )?;
        run(&turn, &[halfway, state, norms, entry, p, r, scale, d, best, None, None, None])
    })
}
