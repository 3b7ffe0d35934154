//! Describes a task, checks it, and hands it to the engine.

mod distributed;

use std::borrow::Cow;
use std::fmt::{self, Display};
use std::marker::PhantomData;
use std::mem;
use std::panic::Location;

use quadriga_opencl::Queue;

use super::access::{Access, Declared};
use super::bodies::{Absent, Bodies, CpuBody, Issued, OpenClBody, Then};
use super::scheduler::WorkerClass;
use super::scope::Members;
use crate::engine::Engine;
use crate::error::{Error, Result};
use crate::model::{Cost, MOST_VARIANTS};
use crate::placement::Demands;
use crate::ranks::tasks::Contribution;
use crate::task::{Callback, Candidates, Dependence, Extras, Mode, Operands, Spec, TaskRef};

/// A task being described. Give it its implementations, then [`submit`](Self::submit) it.
///
/// Its closures may borrow for `'env`, which is `'static` outside a [scope](crate::Runtime::scope).
///
/// ```
/// # use quadriga_runtime as quadriga;
/// # let runtime = quadriga::Runtime::new()?;
/// let number = runtime.single(0u32);
/// let parsed = runtime
///     .task("parse", number.write())
///     .try_cpu(|number| "twelve".parse().map(|parsed| *number = parsed))
///     .priority(1)
///     .submit()?;
///
/// // The failure goes to whoever needs the task's results.
/// assert!(runtime.wait(&parsed).is_err());
/// assert!(number.get().unwrap_err().to_string().contains("invalid digit"));
/// # Ok::<(), quadriga::Error>(())
/// ```
#[must_use = "a task does nothing until it is submitted"]
pub struct TaskBuilder<'r, 'env, A: Access, Cpu = Absent, OpenCl = Absent> {
    /// Boxed, since each method moves the builder.
    draft: Box<Draft<'r, 'env>>,
    bodies: Bodies<A, Cpu, OpenCl>,
}

/// A submitted task, to wait for or to order others after.
#[derive(Clone)]
pub struct Ticket {
    /// There is none on a rank that skips it.
    pub(crate) task: Option<TaskRef>,
    pub(super) engine: u64,
    /// The rank that runs it, unless all do.
    pub(crate) runner: Option<usize>,
}

impl Ticket {
    /// Whether the task has ended: run, failed or been skipped. For the runtime's own tests: a rank
    /// that skips the task cannot know, and says that it has.
    #[doc(hidden)]
    pub fn is_done(&self) -> bool {
        self.task.as_ref().is_none_or(|task| task.is_finished())
    }
}

impl fmt::Debug for Ticket {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let task = self.task.as_ref().map(|task| task.describe());
        write!(formatter, "Ticket({})", task.as_deref().unwrap_or("on another rank"))
    }
}

/// All that is not generic over types.
struct Draft<'r, 'env> {
    engine: &'r Engine,
    scope: Option<&'r Members>,
    name: Cow<'static, str>,
    location: &'static Location<'static>,
    declared: Declared,
    priority: i32,
    cost: Cost,
    class: Option<WorkerClass>,
    ties: Option<Box<Ties<'env>>>,
    /// Invariant, or a `'static` builder could pass for one that may borrow.
    env: PhantomData<&'env mut &'env ()>,
}

/// What few tasks have.
#[derive(Default)]
struct Ties<'env> {
    after: Vec<Ticket>,
    callbacks: Vec<Callback<'env>>,
}

impl<'r, 'env, A: Access> TaskBuilder<'r, 'env, A> {
    /// # Safety
    /// `'env` is `'static`, or `scope` is waited for before `'env` ends.
    #[track_caller]
    #[inline]
    pub(super) unsafe fn new(
        engine: &'r Engine,
        scope: Option<&'r Members>,
        name: Cow<'static, str>,
        access: A,
    ) -> Self {
        // Allocated first, so that it is built in place.
        let mut draft = Box::write(
            Box::new_uninit(),
            Draft {
                engine,
                scope,
                name,
                location: Location::caller(),
                declared: Declared::default(),
                priority: 0,
                cost: Cost::default(),
                class: None,
                ties: None,
                env: PhantomData,
            },
        );
        let shape = access.flatten(&mut draft.declared);
        TaskBuilder { draft, bodies: Bodies { shape, cpu: Absent(()), opencl: Absent(()) } }
    }
}

impl<'r, A: Access> TaskBuilder<'r, 'static, A> {
    #[track_caller]
    #[inline]
    pub(super) fn unscoped(engine: &'r Engine, name: Cow<'static, str>, access: A) -> Self {
        // SAFETY: it may borrow nothing.
        unsafe { Self::new(engine, None, name, access) }
    }
}

impl<'r, 'env, A: Access, Cpu: CpuBody<A>, OpenCl: OpenClBody<A>>
    TaskBuilder<'r, 'env, A, Cpu, OpenCl>
{
    /// An implementation for one core. A panic in it poisons the task's outputs.
    ///
    /// A task may have up to four. Each is timed on the first tasks of this name and size, and the
    /// fastest is used from then on.
    #[inline]
    pub fn cpu<F>(
        self,
        body: F,
    ) -> TaskBuilder<'r, 'env, A, impl CpuBody<A> + use<A, Cpu, OpenCl, F>, OpenCl>
    where
        F: Fn(A::Cpu<'_>) + Send + 'env,
    {
        self.with_cpu(move |views| {
            body(views);
            Ok(())
        })
    }

    /// Like [`cpu`](Self::cpu), for a body that can fail. Its error poisons the task's outputs.
    pub fn try_cpu<F, E>(
        self,
        body: F,
    ) -> TaskBuilder<'r, 'env, A, impl CpuBody<A> + use<A, Cpu, OpenCl, F, E>, OpenCl>
    where
        F: Fn(A::Cpu<'_>) -> std::result::Result<(), E> + Send + 'env,
        E: Display,
    {
        self.with_cpu(move |views| body(views).map_err(|error| error.to_string()))
    }

    #[inline]
    fn with_cpu<F>(self, body: F) -> TaskBuilder<'r, 'env, A, Then<Cpu, F>, OpenCl>
    where
        F: Fn(A::Cpu<'_>) -> std::result::Result<(), String>,
    {
        let Bodies { shape, cpu, opencl } = self.bodies;
        TaskBuilder { draft: self.draft, bodies: Bodies { shape, cpu: Then(cpu, body), opencl } }
    }

    /// An implementation for an OpenCL device. It launches kernels, which run in order after it has
    /// returned; it should not block. Its error poisons the task's outputs.
    ///
    /// A task may have up to four, as with [`cpu`](Self::cpu).
    #[inline]
    pub fn opencl<F>(
        self,
        body: F,
    ) -> TaskBuilder<'r, 'env, A, Cpu, impl OpenClBody<A> + use<A, Cpu, OpenCl, F>>
    where
        F: Fn(&mut Queue, A::Device<'_>) -> Issued + Send + 'env,
    {
        let Bodies { shape, cpu, opencl } = self.bodies;
        TaskBuilder { draft: self.draft, bodies: Bodies { shape, cpu, opencl: Then(opencl, body) } }
    }

    /// Among tasks that are ready, those with a higher priority start first. The default is 0.
    pub fn priority(mut self, priority: i32) -> Self {
        self.draft.priority = priority;
        self
    }

    /// About how many floating-point operations the task does. It helps to place the task before
    /// its speed has been measured.
    pub fn flops(mut self, flops: f64) -> Self {
        self.draft.cost.flops = if flops.is_finite() { flops.clamp(0.0, 1e19) } else { 0.0 };
        self
    }

    /// Keeps the task off devices without double precision. Operands of `f64` or `C64` say so
    /// already.
    pub fn needs_f64(mut self) -> Self {
        self.draft.cost.needs_f64 = true;
        self
    }

    /// If it is brief, and is placed on the cores by one of the program's own threads, that thread
    /// runs it at once.
    #[doc(hidden)]
    pub fn brief(mut self, is_brief: bool) -> Self {
        self.draft.cost.is_brief = is_brief;
        self
    }

    /// Where errors are to say that it was submitted.
    #[doc(hidden)]
    pub fn located(mut self, location: &'static Location<'static>) -> Self {
        self.draft.location = location;
        self
    }

    /// Restricts the task to a class of workers.
    pub fn on(mut self, class: WorkerClass) -> Self {
        self.draft.class = Some(class);
        self
    }

    /// Starts the task only when another has ended, and skips it if that one fails. This is for
    /// what operands do not show, such as a file.
    pub fn after(mut self, other: &Ticket) -> Self {
        self.draft.ties.get_or_insert_default().after.push(other.clone());
        self
    }

    /// Calls `callback` on a worker's thread when the task has run, failed or been skipped, before
    /// any wait for the task returns. It may submit tasks, but not wait, and should be quick. A
    /// task that one rank runs calls it only there.
    pub fn on_done(mut self, callback: impl FnOnce(Result<()>) + Send + 'env) -> Self {
        self.draft.ties.get_or_insert_default().callbacks.push(Box::new(|poison| {
            callback(poison.map_or(Ok(()), |poison| Err(poison.report())));
        }));
        self
    }

    /// Queues the task and returns, unless tens of thousands are waiting already.
    ///
    /// Fails at once if operands overlap although one is written, if no worker can run the task,
    /// or if its operands fit on none that could. With distributed operands, only one rank can know
    /// the last two, so they poison the task's outputs instead.
    #[inline]
    pub fn submit(mut self) -> Result<Ticket> {
        if self.draft.declared.reductions.is_some() || self.draft.engine.ranks.is_some() {
            return self.submit_in_stages();
        }
        let checked = self.check()?;
        Ok(self.enter(checked))
    }

    #[inline(never)]
    fn submit_in_stages(mut self) -> Result<Ticket> {
        if Cpu::COUNT.max(OpenCl::COUNT) <= MOST_VARIANTS
            && let runner @ Some(_) = self.draft.skip()
        {
            return Ok(Ticket { task: None, engine: self.draft.engine.id, runner });
        }
        let Some(reductions) = &mut self.draft.declared.reductions else {
            return self.prepare().map(|enter| enter());
        };
        let merges = mem::take(&mut reductions.merges).into_iter();
        let merges: Vec<_> = merges.map(|merge| merge(self.draft.engine)).collect::<Result<_>>()?;
        let ticket = self.prepare()?();
        merges.into_iter().for_each(|submit| submit());
        Ok(ticket)
    }

    /// Does all that can fail, and returns the rest. The task's own merges are left to the caller.
    pub(super) fn prepare(
        mut self,
    ) -> Result<impl FnOnce() -> Ticket + use<'r, 'env, A, Cpu, OpenCl>> {
        let checked = match self.draft.is_distributed() {
            true => self.draft.check_on_every_rank([Cpu::COUNT, OpenCl::COUNT]).map(|()| None)?,
            false => Some(self.check()?),
        };
        Ok(move || match checked {
            Some(checked) => self.enter(checked),
            None => self.enter_on_ranks(),
        })
    }

    fn enter_on_ranks(mut self) -> Ticket {
        let (engine, mut bodies) = (self.draft.engine, Some(self.bodies));
        self.draft.distribute([Cpu::COUNT, OpenCl::COUNT], &mut |(spec, extras), operands| {
            // SAFETY: as in `enter`.
            unsafe { engine.submit(spec, operands, extras, bodies.take()) }
        })
    }

    #[inline]
    fn check(&mut self) -> Result<Checked> {
        self.draft.check([Cpu::COUNT, OpenCl::COUNT])
    }

    #[inline]
    fn enter(mut self, (spec, extras): Checked) -> Ticket {
        let (engine, operands) = (self.draft.engine, &mut self.draft.declared.operands);
        // SAFETY: the closures outlive `'env`. If that is not `'static`, a scope waits for the
        // task's last callback, which runs after they are dropped.
        let task = unsafe { engine.submit(spec, operands, extras, Some(self.bodies)) };
        Ticket { task: Some(task), engine: engine.id, runner: None }
    }
}

type Checked = (Spec, Option<Box<Extras>>);

impl Draft<'_, '_> {
    fn check(&mut self, variants: [usize; 2]) -> Result<Checked> {
        let commutes = self.survey(variants)?;
        let candidates = self.candidates(variants, &self.declared.operands)?;
        Ok(self.describe(variants, candidates, commutes))
    }

    /// The checks that do not depend on the workers. Says whether any operand commutes.
    #[inline(always)]
    fn survey(&mut self, variants: [usize; 2]) -> Result<bool> {
        const { assert!(MOST_VARIANTS <= u8::MAX as usize) };
        let (commutes, name) = (self.survey_operands()?, &self.name);
        if variants.iter().any(|&count| count > MOST_VARIANTS) {
            return Err(Error::Invalid(format!(
                "task {name:?} has more than {MOST_VARIANTS} implementations of one kind"
            )));
        }
        if self.ties.as_ref().is_some_and(|t| t.after.iter().any(|t| t.engine != self.engine.id)) {
            return Err(Error::Invalid(format!("task {name:?} follows one of another runtime")));
        }
        Ok(commutes)
    }

    #[inline(always)]
    fn candidates(&self, variants: [usize; 2], operands: &Operands) -> Result<Candidates> {
        let demands = Demands {
            name: &self.name,
            has_cpu_body: variants[0] > 0,
            has_opencl_body: variants[1] > 0,
            class: self.class,
            needs_f64: self.cost.needs_f64,
            operands,
        };
        demands.candidates(self.engine)
    }

    #[inline(always)]
    fn describe(
        &mut self,
        variants: [usize; 2],
        candidates: Candidates,
        commutes: bool,
    ) -> Checked {
        let mut spec = Spec {
            candidates,
            commutes,
            has_callbacks: self.ties.as_ref().is_some_and(|ties| !ties.callbacks.is_empty()),
            variants: variants.map(|count| count as u8),
            name: mem::take(&mut self.name),
            location: self.location,
            priority: self.priority,
            cost: self.cost,
        };
        spec.priority = self.engine.scheduler.priority(&spec.info());
        let has_extras = commutes
            || self.ties.is_some()
            || self.scope.is_some()
            || self.declared.reductions.is_some();
        (spec, has_extras.then(|| self.extras()))
    }

    #[cold]
    fn extras(&mut self) -> Box<Extras> {
        let Ties { after, mut callbacks } = self.ties.take().map(|ties| *ties).unwrap_or_default();
        callbacks.extend(self.scope.map(Members::join));
        let after = after.into_iter().filter_map(|ticket| ticket.task);
        let mut after = Vec::from_iter(after.map(|task| (task, Dependence::Explicit)));
        for part in self.contributions().iter().filter(|part| part.is_paced) {
            after.extend(part.target.data.overdue_merges(self.engine));
        }
        // SAFETY: only the lifetime changes, and a scope's own callback is the last to run.
        let callbacks =
            unsafe { mem::transmute::<Vec<Callback<'_>>, Vec<Callback<'static>>>(callbacks) };
        Box::new(Extras { after, callbacks, exclusions: Default::default() })
    }

    fn contributions(&self) -> &[Contribution] {
        self.declared.reductions.as_ref().map_or(&[], |reductions| &reductions.contributions)
    }

    /// Checks the operands and adds them to the cost. Says whether any commutes.
    #[inline]
    fn survey_operands(&mut self) -> Result<bool> {
        let (name, operands, mut commutes) = (&self.name, &self.declared.operands, false);
        for (index, operand) in operands.0.iter().enumerate() {
            if let Some(problem) = operand.data.refusal(self.engine.id, operand.mode) {
                return Err(Error::Invalid(format!("operand {index} of task {name:?} {problem}")));
            }
            self.cost.bytes = self.cost.bytes.saturating_add(operand.bytes());
            self.cost.needs_f64 |= operand.data.kind.needs_f64;
            commutes |= operand.mode == Mode::Commute;
        }
        match operands.conflict() {
            None => Ok(commutes),
            Some((first, second)) => Err(Error::Invalid(format!(
                "operands {first} and {second} of task {name:?} overlap, and one is written; \
                 pass the data once with read_write, or work on a copy"
            ))),
        }
    }
}
