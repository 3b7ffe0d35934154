//! The step of submitting a task: who runs it, what it is sent, and where its results go.

use std::borrow::Cow;
use std::mem;
use std::sync::Arc;

use quadriga_mpi::Step;
use smallvec::SmallVec;

use super::Ranks;
use super::errand::{After, Origin};
use super::route::{Area, Route};
use crate::api::submission::Ticket;
use crate::data::Data;
use crate::error::{Error, Result};
use crate::task::{Dependence, Mode, Operand, Operands, TaskRef};

/// A task's part in a reduction.
#[derive(Clone)]
pub(crate) struct Contribution {
    pub accumulator: Arc<Data>,
    pub target: Operand,
    /// Whether accumulators are too large to pile up.
    pub is_paced: bool,
}

/// A task that concerns more than one rank.
pub(crate) struct Plan<'a> {
    pub origin: Origin<'a>,
    pub name: Cow<'static, str>,
    pub operands: &'a [Operand],
    pub after: &'a [Ticket],
    pub contributions: &'a [Contribution],
}

/// Submits the task on this rank, with these operands in place of its own.
pub(crate) type Submit<'a> = &'a mut dyn FnMut(Operands, After) -> TaskRef;

/// Refuses a task that has no rank to run on.
#[inline]
pub(crate) fn check(ranks: &Ranks, name: &str, operands: &[Operand]) -> Result<()> {
    let written = || operands.iter().filter(|operand| operand.mode.writes());
    if written().any(is_object) && written().any(|operand| operand.data.spread.is_some()) {
        return Err(Error::Invalid(format!(
            "task {name:?} writes both a distributed handle and an object, which cannot be sent to \
             other ranks; make it two tasks"
        )));
    }
    ranks.check()
}

fn is_object(operand: &Operand) -> bool {
    !operand.data.kind.can_leave_host
}

#[inline(always)]
pub(super) fn step_of(name: Cow<'static, str>, origin: Origin<'_>, runner: Option<usize>) -> Step {
    let mut step = Step::new("submits task", name, Some(origin.location));
    step.detail(runner);
    step
}

impl Plan<'_> {
    /// Gives the task if this rank runs it, and the rank that does unless all do.
    pub fn submit(mut self, ranks: &Ranks, submit: Submit<'_>) -> (Option<TaskRef>, Option<usize>) {
        let written = || self.operands.iter().filter(|operand| operand.mode.writes());
        // What these submit is a step of its own, which comes first.
        written().for_each(|operand| operand.data.attachments.before_write());
        let areas = SmallVec::<[_; 4]>::from_iter(self.operands.iter().map(Area::of));
        let runner = self.runner(&areas);
        let mut step = step_of(mem::take(&mut self.name), self.origin, runner);
        self.after.iter().filter_map(|ticket| ticket.runner).for_each(|rank| step.detail(rank));
        let mut route = Route::begin(self.origin, ranks, step, self.operands);

        let after = self.after.iter().filter_map(|ticket| signal(&mut route, ticket, runner));
        let after = Vec::from_iter(after.map(|task| (task, Dependence::Explicit)));
        let is_run_here = runner.is_none_or(|rank| rank == route.here);
        // Empty on the ranks that skip the task.
        let mut local = SmallVec::<[Operand; 4]>::new();
        for (operand, &area) in self.operands.iter().zip(&areas) {
            let data = match area {
                Some(area) => bring(&mut route, area, operand.mode, runner),
                None => is_run_here.then(|| operand.data.clone()),
            };
            if let Some(data) = data {
                local.push(Operand { data, ..*operand });
            }
        }
        let task = is_run_here.then(|| submit(Operands(local.clone()), after));
        let written = self.operands.iter().enumerate().filter(|(_, operand)| operand.mode.writes());
        for ((index, operand), runner) in written.zip(std::iter::from_fn(|| runner)) {
            match areas[index] {
                Some(area) if area.only_block().is_some() && area.owner() == runner => {
                    route.drop_copies(area)
                }
                Some(area) => {
                    route.scatter(
                        area,
                        Some(runner),
                        &local.get(index).map(|own| own.data.clone()),
                    );
                }
                None if operand.mode == Mode::Scratch || operand.rect.is_empty() => {}
                None => self.share(&mut route, operand, runner),
            }
        }
        route.release_assemblies();
        (task, runner)
    }

    /// The owner of the first distributed operand that is written, or else of the largest, or else
    /// of a reduction's target. Objects cannot be sent, so every rank must write its own.
    #[inline]
    fn runner(&self, areas: &[Option<Area>]) -> Option<usize> {
        let mut largest: Option<Area> = None;
        for (operand, &area) in self.operands.iter().zip(areas) {
            match area {
                Some(area) if operand.mode.writes() && !area.rect.is_empty() => {
                    return Some(area.owner());
                }
                Some(area) if largest.is_none_or(|known| area.rect.area() > known.rect.area()) => {
                    largest = Some(area);
                }
                None if operand.mode.writes() && is_object(operand) => return None,
                _ => {}
            }
        }
        let target = || self.contributions.iter().find_map(|part| Area::of(&part.target));
        largest.or_else(target).map(Area::owner)
    }

    /// Sends what `runner` has written in a plain handle to the ranks that will need it: all, unless
    /// it is an accumulator that one rank will merge.
    #[cold]
    fn share(&self, route: &mut Route, Operand { data, rect, .. }: &Operand, runner: usize) {
        let part = self.contributions.iter().find(|part| Arc::ptr_eq(&part.accumulator, data));
        let merger = part.and_then(|part| Area::of(&part.target)).map(Area::owner);
        let paced = part.filter(|part| part.is_paced).map(|part| &part.target.data);
        // The task itself has waited for the runner's earlier accumulators to go.
        let is_received_here = route.here != runner && merger.is_none_or(|rank| rank == route.here);
        let earlier = paced
            .filter(|_| is_received_here)
            .map(|target| target.overdue_merges(self.origin.engine));
        let earlier = earlier.unwrap_or_default();
        match merger {
            None => _ = route.broadcast(runner, Some((data, *rect)), earlier),
            Some(merger) if merger == runner => {}
            Some(merger) => {
                let end = route.message((runner, merger), Some((data.clone(), *rect)), earlier);
                if let Some(target) = paced.filter(|_| route.here == runner) {
                    target.merges.lock().extend(end);
                }
            }
        }
    }
}

/// The data that stands for `area` on the rank that runs the task.
#[inline]
fn bring(route: &mut Route, area: Area, mode: Mode, runner: Option<usize>) -> Option<Arc<Data>> {
    match (runner, area.only_block()) {
        (Some(runner), Some(_)) if !mode.writes() || area.owner() == runner => {
            route.fetch(area, runner)
        }
        _ => assemble(route, area, mode, runner),
    }
}

#[cold]
fn assemble(route: &mut Route, area: Area, mode: Mode, runner: Option<usize>) -> Option<Arc<Data>> {
    let Some(runner) = runner else {
        let whole = route.assembly(area);
        route.gather_everywhere(area, &whole);
        return Some(whole);
    };
    let whole = (runner == route.here).then(|| route.assembly(area));
    if !mode.writes() {
        for (.., part) in area.parts() {
            if let Some((from, to)) = route.fetch(part, runner).zip(whole.clone()) {
                route.origin.copy(from, to, part.rect);
            }
        }
    } else if mode.reads() {
        route.gather(area, runner, &whole);
    }
    whole
}

/// On `follower`, or without one on every rank, a task that ends as the ticket's does.
pub(super) fn signal(
    route: &mut Route,
    ticket: &Ticket,
    follower: Option<usize>,
) -> Option<TaskRef> {
    let own = ticket.task.clone();
    let after = Vec::from_iter(own.clone().map(|task| (task, Dependence::Explicit)));
    let end = match (ticket.runner, follower) {
        (Some(runner), None) => route.broadcast(runner, None, after).or(own),
        (Some(runner), Some(to)) if runner != to => route.message((runner, to), None, after),
        _ => own,
    };
    end.filter(|_| follower.is_none_or(|rank| rank == route.here))
}
