//! Runs cycles until the true residual is small enough, or it is clear that it will not be.

use super::bicgstab::BiCgStab;
use super::cg::Cg;
use super::cycle::{self, End, Pace, Progress, Recurrence, Start};
use super::gmres::Gmres;
use super::system::System;
use super::{Method, Monitor, OnIterate, Outcome, Settings};
use crate::sparse::columns::Columns;
use crate::sparse::passes::Ending;
use crate::{Error, Result};

/// The solver gives up after so many cycles in a row that gain less than they should.
const STRIKES: usize = 3;
/// What a full cycle of GMRES should leave of the residual, and what any other should.
const SLOWEST_RESTART: f64 = 0.999;
const SLOWEST_RECOVERY: f64 = 0.5;
/// After a recurrence has claimed too much, the next aims this much lower.
const MISTRUST: f64 = 0.7;

pub struct Problem {
    pub b: Columns,
    pub guess: Option<Columns>,
    pub row_weights: Option<Columns>,
}

pub struct Watchers<'w, 'a> {
    pub monitor: Option<&'w mut Monitor<'a>>,
    pub on_iterate: Option<&'w mut OnIterate<'a>>,
}

pub struct Report {
    pub outcome: Outcome,
    pub residual: f64,
    pub history: Vec<f64>,
}

/// An iterate, which is `None` for zero, with its true residual.
#[derive(Clone)]
struct Iterate {
    x: Option<Columns>,
    residual: Columns,
    /// Plain, and under the system's weights.
    norms: [f64; 2],
}

struct Driver<'s, 'w, 'a> {
    system: System<'s>,
    settings: Settings,
    watchers: Watchers<'w, 'a>,
    b: Columns,
    size_of_b: f64,
    history: Vec<f64>,
}

pub fn solve(
    mut system: System<'_>,
    Problem { b, guess, row_weights }: Problem,
    settings: Settings,
    watchers: Watchers<'_, '_>,
) -> Result<(Option<Columns>, Report)> {
    let mut norms =
        if system.order > 0 { system.batch.norms(&b, row_weights.as_ref())? } else { [0.0; 2] };
    let size_of_b = norms[0];
    if size_of_b == 0.0 {
        return Ok((
            None,
            Report { outcome: Outcome::Converged, residual: 0.0, history: vec![0.0] },
        ));
    }
    match row_weights {
        Some(_) if norms[1] == 0.0 => {
            let problem = "the row weights are zero wherever the right-hand side is not, so the \
                           weighted system has no relative residual";
            return Err(Error::Invalid(problem.into()));
        }
        // One norm then bounds both relative residuals, and is within √2 of the larger.
        Some(row_weights) if norms[1].is_finite() => {
            let weights = system.vector();
            system.batch.weigh(size_of_b / norms[1], &row_weights, &weights)?;
            norms = system.batch.norms(&b, Some(&weights))?;
            system.weights = Some(weights);
        }
        _ => {}
    }
    let mut driver =
        Driver { system, settings, watchers, b: b.clone(), size_of_b, history: Vec::new() };
    let start = match guess.filter(|_| norms[1].is_finite()) {
        Some(guess) => driver.corrected(None, (1.0, guess))?,
        None => Iterate { x: None, residual: b, norms },
    };
    let (outcome, Iterate { x, norms, .. }) = driver.run(start)?;
    Ok((x, Report { outcome, residual: norms[0] / size_of_b, history: driver.history }))
}

/// to = x + factor correction.
fn add(
    system: &mut System<'_>,
    x: Option<&Columns>,
    (factor, correction): (f64, Columns),
    to: &Columns,
) -> Result<()> {
    system.batch.combine(
        &correction,
        to,
        Ending { plus: x.map(|x| (1.0, x)), ..Ending::times(factor) },
    )
}

impl Driver<'_, '_, '_> {
    fn corrected(&mut self, x: Option<&Columns>, correction: (f64, Columns)) -> Result<Iterate> {
        let system = &mut self.system;
        let next = system.vector();
        add(system, x, correction, &next)?;
        let residual = system.residual(&self.b, &next)?;
        let norms = system.batch.norms(&residual, system.weights.as_ref())?;
        Ok(Iterate { x: Some(next), residual, norms })
    }

    fn iterations_left(&self) -> usize {
        let most = self.settings.max_iterations.unwrap_or((10 * self.system.order).max(100));
        most - (self.history.len() - 1)
    }

    fn outcome(&self, best: &Iterate, target: f64, failure: Option<Outcome>) -> Option<Outcome> {
        match best.norms[1] {
            norm if !norm.is_finite() => Some(Outcome::NotFinite),
            norm if norm <= target => Some(Outcome::Converged),
            _ => failure.or((self.iterations_left() == 0).then_some(Outcome::IterationLimit)),
        }
    }

    fn run(&mut self, mut best: Iterate) -> Result<(Outcome, Iterate)> {
        let Settings { method, tolerance, absolute_tolerance, gives_last, .. } = self.settings;
        let target = absolute_tolerance.max(tolerance * self.size_of_b);
        self.history.push(best.norms[1] / self.size_of_b);
        if let Some(outcome) = self.outcome(&best, target, None) {
            return Ok((outcome, best));
        }
        if method != Method::Cg {
            self.system.calibrate(&best.residual, best.norms[0])?;
        }
        // BiCGStab can leave a breakdown behind by another shadow, or by a detour: a start that is
        // worse than the best.
        let (mut detour, mut is_retry) = (None, false);
        let (mut aim, mut strikes) = (target, 0);
        loop {
            let from = detour.take().unwrap_or_else(|| best.clone());
            let (end, recurrence, progress) = self.cycle(&from, aim, is_retry)?;
            let is_cut_short =
                end == End::Stopped || (end == End::Exhausted && self.iterations_left() == 0);
            let may_recover = end == End::Breakdown && method == Method::BiCgStab;
            let mut reach = |is_last: bool| {
                let correction =
                    recurrence.correction(&mut self.system, progress.done(), is_last)?;
                self.corrected(from.x.as_ref(), correction)
            };
            let mut share_left = 1.0;
            if progress.done() > 0 {
                let takes_last = gives_last && is_cut_short;
                let next = reach(takes_last || progress.is_at_best())?;
                if next.norms[1] < best.norms[1] || (takes_last && next.norms[1].is_finite()) {
                    share_left = next.norms[1] / best.norms[1];
                    best = next;
                } else if may_recover {
                    detour = Some(reach(true)?).filter(|last| last.norms[1].is_finite());
                }
            }
            is_retry = may_recover && progress.done() == 0 && !is_retry;
            if is_retry {
                detour = Some(from);
            }
            let slowest = if end == End::Exhausted { SLOWEST_RESTART } else { SLOWEST_RECOVERY };
            strikes = if share_left < slowest { 0 } else { strikes + 1 };
            aim *= if end == End::Reached { MISTRUST } else { 1.0 };
            // From the same iterate, another cycle would only do the same.
            let is_stuck = (share_left >= 1.0 && detour.is_none()) || strikes == STRIKES;
            let failure = match end {
                End::Stopped => Some(Outcome::Stopped),
                End::Indefinite => Some(Outcome::Indefinite),
                _ if is_cut_short || !is_stuck => None,
                End::Breakdown | End::Diverged if method == Method::Cg => Some(Outcome::Indefinite),
                End::Breakdown | End::Diverged => Some(Outcome::Breakdown),
                End::NotFinite => Some(Outcome::NotFinite),
                End::Reached | End::Exhausted | End::Stagnated => Some(Outcome::Stagnated),
            };
            if let Some(outcome) = self.outcome(&best, target, failure) {
                return Ok((outcome, best));
            }
        }
    }

    fn cycle(
        &mut self,
        from: &Iterate,
        aim: f64,
        is_retry: bool,
    ) -> Result<(End, Box<dyn Recurrence>, Progress)> {
        let mut most = self.iterations_left();
        let Driver { system, watchers, history, size_of_b, settings, .. } = self;
        // Beyond this the recurrence says nothing of the true residual, and would underflow in the end.
        let aim = aim.max(from.norms[1] * system.batch.kind().epsilon());
        let start = Start { residual: &from.residual, norms: from.norms, aim };
        let mut recurrence: Box<dyn Recurrence> = match settings.method {
            Method::Cg => Box::new(Cg::begin(system, &start)?),
            Method::BiCgStab => Box::new(BiCgStab::begin(system, &start, is_retry)?),
            Method::Gmres { restart } => {
                most = most.min(restart).min(system.order);
                Box::new(Gmres::begin(system, &start, most)?)
            }
        };
        let pace = if watchers.on_iterate.is_some() { Pace::IN_STEP } else { Pace::of(system) };
        let mut observe = |system: &mut System<'_>,
                           recurrence: &dyn Recurrence,
                           progress: &Progress,
                           has_stopped: bool| {
            let residual = progress.latest() / *size_of_b;
            history.push(residual);
            let monitor = watchers.monitor.as_mut().filter(|_| !has_stopped);
            let mut stops =
                monitor.is_some_and(|monitor| monitor(history.len() - 1, residual).is_break());
            if let Some(callback) = &mut watchers.on_iterate {
                let state = system.batch.state.take();
                let correction = recurrence.correction(system, progress.done(), true)?;
                let x = system.batch.site().fresh(system.batch.kind(), system.order, 1);
                add(system, from.x.as_ref(), correction, &x)?;
                system.batch.flush()?;
                system.batch.state = state;
                stops |= callback(&x).is_break();
            }
            Ok(stops)
        };
        let (end, progress) =
            cycle::run(system, (&mut *recurrence, &start), (pace, most), &mut observe)?;
        system.batch.state = None;
        Ok((end, recurrence, progress))
    }
}
