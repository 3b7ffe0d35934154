//! What all handles share: a rectangle of some data, and the tasks that the handle's own methods
//! submit.

use std::ops::Range;
use std::panic::{Location, resume_unwind};
use std::sync::Arc;

use smallvec::smallvec;

use super::access::{Access, Read};
use super::handle::Matrix;
use super::scheduler::WorkerClass;
use super::session::Session;
use super::submission::TaskBuilder;
use crate::data::Data;
use crate::engine::Engine;
use crate::error::{Error, Result};
use crate::grid::Rect;
use crate::interrupt::{interrupted, must_stop};
use crate::task::{
    Candidates, Dependence, Extras, HostViews, Mode, Next, NoBody, Operand, Operands, Spec,
    TaskRef, Turn, guarded, is_inside_task,
};

/// A handle without its type.
#[derive(Clone)]
pub(super) struct Part {
    pub session: Arc<Session>,
    pub data: Arc<Data>,
    pub rect: Rect,
}

/// What a caller does when its turn has come.
pub(crate) type Visit<'a> = &'a mut dyn FnMut(&[Operand]) -> Result<()>;

impl Part {
    #[inline]
    pub fn operand(&self, mode: Mode) -> Operand {
        Operand { data: self.data.clone(), rect: self.rect, mode }
    }

    pub fn block(&self, rows: Range<usize>, cols: Range<usize>) -> Part {
        let Rect { top, left, .. } = self.rect;
        let rect = Rect::new(top + rows.start..top + rows.end, left + cols.start..left + cols.end);
        Part { rect, ..self.clone() }
    }

    /// Grown on every side, as far as the whole data reaches.
    pub fn with_halo(&self, rows: usize, cols: usize) -> Part {
        let (Rect { top, bottom, left, right }, whole) = (self.rect, self.data.layout.whole);
        let rect = Rect::new(
            top.saturating_sub(rows)..bottom.saturating_add(rows).min(whole.bottom),
            left.saturating_sub(cols)..right.saturating_add(cols).min(whole.right),
        );
        Part { rect, ..self.clone() }
    }

    pub fn checked_operand(&self, mode: Mode) -> Result<Operand> {
        match self.data.refusal(self.session.engine.id, mode) {
            None => Ok(self.operand(mode)),
            Some(problem) => Err(Error::Invalid(format!("the handle {problem}"))),
        }
    }

    /// Calls `visit` on this thread as a task with this one operand.
    #[track_caller]
    pub fn on_caller(&self, mode: Mode, visit: Visit<'_>) -> Result<()> {
        if self.data.spread.is_some() {
            return self.call(mode).view(visit);
        }
        on_caller(&self.session.engine, Location::caller(), &[self.operand(mode)], None, visit)
    }

    /// Lends the part to `body`, once earlier tasks allow.
    #[track_caller]
    pub fn lend<A, R>(&self, mode: Mode, body: impl FnOnce(A::Cpu<'_>) -> R) -> Result<R>
    where
        A: Access<Shape = ()>,
    {
        self.checked_operand(mode)?;
        let (mut body, mut result) = (Some(body), None);
        self.on_caller(mode, &mut |operands| {
            let mut views = HostViews::new(operands)?;
            // SAFETY: the task has its turn, and each caller pairs its view with its mode.
            result = body.take().map(|body| body(unsafe { A::cpu(&(), &mut views) }));
            Ok(())
        })?;
        Ok(result.expect("the body ran"))
    }

    #[track_caller]
    pub fn discard(&self) -> Result<()> {
        match self.data.spread {
            Some(_) => self.call(Mode::Discard).discard(),
            None => self.hint("discard", Mode::Discard),
        }
    }

    /// Submits a task that is over once its operand is claimed on the host.
    #[track_caller]
    fn hint(&self, name: &'static str, mode: Mode) -> Result<()> {
        let operands = &mut Operands(smallvec![self.checked_operand(mode)?]);
        let spec = Spec::internal(name, Location::caller(), Candidates::Nobody);
        // SAFETY: it borrows nothing.
        unsafe { self.session.engine.submit(spec, operands, None, NoBody) };
        Ok(())
    }

    #[track_caller]
    pub fn prefetch<T: quadriga_core::Element>(&self, class: WorkerClass) -> Result<()> {
        if self.data.spread.is_some() {
            return self.own_parts().iter().try_for_each(|part| part.prefetch::<T>(class));
        }
        if class == WorkerClass::Cores {
            return self.hint("prefetch", Mode::Read);
        }
        let operand = Read::<Matrix<T>>::of(self.operand(Mode::Read));
        let task = TaskBuilder::unscoped(&self.session.engine, "prefetch".into(), operand);
        task.opencl(|_, _| Ok(())).on(class).submit().map(drop)
    }
}

/// Calls `visit` on this thread as a task that has `operands` and follows `after`.
pub(crate) fn on_caller(
    engine: &Engine,
    location: &'static Location<'static>,
    operands: &[Operand],
    after: Option<TaskRef>,
    visit: Visit<'_>,
) -> Result<()> {
    if is_inside_task() {
        return Err(Error::WaitInsideTask);
    }
    let task = await_turn(engine, location, operands, after)?;
    engine.watchdog.views.lock().push(task.clone());
    let outcome = match task.links.poison() {
        Some(poison) => Ok(Err(poison.report())),
        None => guarded(|| visit(operands)),
    };
    engine.watchdog.views.lock().retain(|view| !Arc::ptr_eq(view, &task));
    if let Err(panic) = &outcome {
        task.links.add_poison(&task.failure(panic.describe()));
    }
    engine.wave(None).advance(task, Next::Finish);
    outcome.unwrap_or_else(|panic| resume_unwind(panic.0))
}

/// Submits a task for this thread to run, and waits until it may.
fn await_turn(
    engine: &Engine,
    location: &'static Location<'static>,
    operands: &[Operand],
    after: Option<TaskRef>,
) -> Result<TaskRef> {
    // Borrowed memory must be given back whatever happens.
    let may_stop = operands.iter().all(|operand| operand.mode != Mode::Salvage);
    while !(may_stop && must_stop()) {
        let spec = Spec::internal("view", location, Candidates::Caller(Turn::new()));
        let extras = after.clone().map(|task| {
            Box::new(Extras { after: vec![(task, Dependence::Explicit)], ..Extras::default() })
        });
        let copies = &mut Operands(operands.iter().cloned().collect());
        // SAFETY: it borrows nothing.
        let task = unsafe { engine.submit(spec, copies, extras, NoBody) };
        let Candidates::Caller(turn) = &task.spec.candidates else { unreachable!("set above") };
        // Asking may itself wait for later tasks, so the turn passes by if it comes meanwhile.
        let gives_up = || may_stop && turn.leave() && (must_stop() || !turn.come_back());
        if engine.watch_unless(gives_up, |limit| turn.wait(limit)) {
            return Ok(task);
        }
    }
    Err(interrupted())
}
