//! The steps that a handle's own methods take.

use std::panic::{AssertUnwindSafe, Location, catch_unwind, resume_unwind};
use std::sync::Arc;

use quadriga_mpi::Step;

use super::distribution::Distribution;
use super::errand::{Origin, mark};
use super::route::{Area, Route, given};
use super::spread::{Spread, stand_in};
use super::tasks::signal;
use super::{Ranks, step};
use crate::api::part::{Visit, on_caller};
use crate::api::submission::Ticket;
use crate::data::Data;
use crate::engine::Engine;
use crate::error::{Error, Result};
use crate::task::{Dependence, Mode, Operand, TaskRef, is_inside_task};

/// A thread is waiting for these messages, or soon will be.
const PRIORITY: i32 = 1 << 20;

/// The spread of a new handle of this shape, unless the runtime is alone.
#[track_caller]
pub(crate) fn distribute(
    engine: &Engine,
    distribution: &Distribution,
    (rows, cols): (usize, usize),
    element: &str,
) -> Result<Option<Spread>> {
    let size = engine.ranks.as_ref().map_or(1, |ranks| ranks.job.size);
    let (blocks, owners) = distribution.apply((rows, cols), size)?;
    let Some(ranks) = &engine.ranks else { return Ok(None) };
    ranks.check()?;
    let (number, (height, width)) = (ranks.job.number_handle(), blocks.shape);
    let subject = format!(
        "{number} ({rows} x {cols} {element} in blocks of {height} x {width}, with {} bytes for copies)",
        ranks.budget
    );
    let mut step = step("makes handle", subject);
    step.detail(&owners);
    ranks.job.enter(step);
    Ok(Some(Spread::new(number, blocks, owners)))
}

/// A call on one operand. The runtime has ranks, unless a method says otherwise.
pub(crate) struct Call<'a> {
    origin: Origin<'a>,
    operand: Operand,
}

impl<'a> Call<'a> {
    #[track_caller]
    pub fn new(engine: &'a Engine, operand: Operand) -> Self {
        Call { origin: origin(engine), operand }
    }

    fn ranks(&self) -> &'a Ranks {
        self.origin.engine.ranks.as_ref().expect("only ranks take steps")
    }

    fn area(&self) -> Area<'_> {
        Area::of(&self.operand).expect("the handle is distributed")
    }

    fn begin(&self, action: &'static str, rank: Option<usize>) -> Result<Route<'a>> {
        self.ranks().check()?;
        if self.operand.mode.writes() {
            self.operand.data.attachments.before_write();
        }
        Ok(self.begin_anyway(action, rank))
    }

    fn begin_anyway(&self, action: &'static str, rank: Option<usize>) -> Route<'a> {
        let subject = rank.map_or("".into(), |rank| rank.to_string().into());
        let step = Step::new(action, subject, Some(self.origin.location));
        Route::begin(self.origin, self.ranks(), step, std::slice::from_ref(&self.operand))
    }

    /// This rank's own parts of the operand.
    pub fn own_parts(&self) -> Vec<Operand> {
        let own = self.area().parts().filter(|(_, owner, _)| *owner == self.ranks().job.rank);
        let mode = self.operand.mode;
        own.map(|(block, _, part)| Operand { data: part.own(block), rect: part.rect, mode })
            .collect()
    }

    /// Shows every rank the values, and keeps each owner's changes to its own.
    #[track_caller]
    pub fn view(&self, visit: Visit<'_>) -> Result<()> {
        if is_inside_task() {
            return Err(Error::WaitInsideTask);
        }
        if self.operand.mode == Mode::Wait {
            return self.wait();
        }
        let (area, mode) = (self.area(), self.operand.mode);
        let data = stand_in(area.whole, area.rect, None);
        self.begin("begins a view", None)?.gather_everywhere(area, &data);
        let whole = [Operand { data, rect: area.rect, mode }];
        let show = || on_caller(self.origin.engine, self.origin.location, &whole, None, visit);
        let outcome = catch_unwind(AssertUnwindSafe(show));
        if mode.writes() {
            self.begin_anyway("ends a view", None).scatter(
                area,
                None,
                &Some(whole[0].data.clone()),
            );
        }
        outcome.unwrap_or_else(|panic| resume_unwind(panic))
    }

    /// Each rank waits for the users of its own parts, and of the copies that it has or has had.
    #[track_caller]
    fn wait(&self) -> Result<()> {
        drop(self.begin("begins a wait", None)?);
        let (Origin { engine, location, .. }, Area { spread, rect, .. }) =
            (self.origin, self.area());
        let follow = |part| mark(engine, location, Some(part), vec![]);
        let own = Vec::from_iter(self.own_parts().into_iter().map(follow));
        let copies = Vec::from_iter(spread.copies.lock().values().cloned());
        let copies = copies.into_iter().filter(|data| data.layout.whole.overlaps(&rect));
        let mut ends = Vec::from_iter(copies.map(|data| follow(awaited(data))));
        let departures = spread.departures.lock().clone();
        ends.extend(departures.into_iter().filter(|it| it.0.overlaps(&rect)).map(|it| it.1));
        let ends = ends.into_iter().chain(own.clone()).map(|end| (end, Dependence::Order));
        let last = mark(engine, location, None, ends.collect());
        on_caller(engine, location, &[], Some(last), &mut |_| Ok(()))?;
        let poisons = own.into_iter().filter_map(|end| end.links.poison());
        self.ranks().agree(step("ends a wait", ""), poisons.min_by_key(|poison| poison.sequence))
    }

    pub fn discard(&self) -> Result<()> {
        self.begin("discards values", None)?.drop_copies(self.area());
        let Origin { engine, location, .. } = self.origin;
        self.own_parts()
            .into_iter()
            .for_each(|part| _ = mark(engine, location, Some(part), vec![]));
        Ok(())
    }

    pub fn drop_copies(&self) -> Result<()> {
        self.begin("drops copies", None).map(|mut route| route.drop_copies(self.area()))
    }

    /// New data on `root` that the values are on their way to.
    pub fn gather(&self, root: usize) -> Result<Option<Arc<Data>>> {
        let (mut route, area) = (self.begin("gathers on rank", Some(root))?, self.area());
        let target = (route.here == root).then(|| stand_in(area.whole, area.rect, None));
        route.gather(area, root, &target);
        Ok(target)
    }

    /// Overwrites any handle's values with `source` on `root`, whose error poisons them instead. The
    /// runtime may be alone.
    pub fn scatter(&self, root: usize, source: Option<Result<Arc<Data>>>) -> Result<()> {
        let (Origin { engine, location, .. }, Operand { data, rect, .. }) =
            (self.origin, &self.operand);
        let route = engine.ranks.as_ref().map(|_| self.begin("scatters from rank", Some(root)));
        let mut route = route.transpose()?;
        let outcome =
            source.as_ref().and_then(|source| source.as_ref().err().cloned()).map_or(Ok(()), Err);
        let source = source.map(|source| {
            source.unwrap_or_else(|error| {
                let (failed, data) = (self.origin.failed(error), stand_in(data, *rect, None));
                failed.links.poison().inspect(|poison| _ = poison.report());
                let all = Operand { data: data.clone(), rect: *rect, mode: Mode::Discard };
                mark(engine, location, Some(all), vec![(failed, Dependence::Explicit)]);
                data
            })
        });
        match (Area::of(&self.operand), &mut route) {
            _ if rect.is_empty() => {}
            (Some(area), Some(route)) => route.scatter(area, Some(root), &source),
            (_, route) => {
                if source.is_some() {
                    self.origin.copy(given(&source), data.clone(), *rect);
                }
                route.as_mut().map(|route| route.broadcast(root, Some((data, *rect)), vec![]));
            }
        }
        outcome
    }

    pub fn move_to(&self, rank: usize) -> Result<()> {
        let area = self.area();
        let blocks = area.spread.blocks;
        if area.parts().any(|(block, _, part)| part.rect != blocks.rect(block)) {
            let (crate::grid::Rect { top, bottom, left, right }, (height, width)) =
                (area.rect, blocks.shape);
            return Err(Error::Invalid(format!(
                "only whole blocks can change their owner, and [{top}..{bottom}, {left}..{right}] \
                 is not made of blocks of {height} x {width}"
            )));
        }
        let mut route = self.begin("moves blocks to rank", Some(rank))?;
        for (block, owner, part) in area.parts().filter(|(_, owner, _)| *owner != rank) {
            route.drop_copies(part);
            route.carry((owner, rank), part.rect, || part.own(block), || part.own(block));
            if owner == route.here {
                let (Origin { engine, location, .. }, old) =
                    (self.origin, awaited(part.own(block)));
                area.spread
                    .note_departure(part.rect, Some(mark(engine, location, Some(old), vec![])));
                area.spread.own.lock().remove(&block);
            }
            area.spread.set_owner(block, rank);
        }
        Ok(())
    }
}

fn awaited(data: Arc<Data>) -> Operand {
    Operand { rect: data.layout.whole, data, mode: Mode::Wait }
}

#[track_caller]
fn origin(engine: &Engine) -> Origin<'_> {
    Origin { engine, location: Location::caller(), priority: PRIORITY }
}

/// On every rank, a task that ends as the ticket's does on the one rank that runs it.
#[track_caller]
pub(crate) fn await_ticket(
    engine: &Engine,
    ranks: &Ranks,
    ticket: &Ticket,
) -> Result<Option<TaskRef>> {
    ranks.check()?;
    let mut step = step("waits for a ticket", "");
    step.detail(ticket.runner);
    Ok(signal(&mut Route::begin(origin(engine), ranks, step, &[]), ticket, None))
}
