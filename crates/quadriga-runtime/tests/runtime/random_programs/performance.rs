//! Runs a script on a runtime, and holds each outcome against the oracle's.

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, Mutex, OnceLock};
use std::thread;

use quadriga_core::{MatrixView, MatrixViewMut};
use quadriga_runtime::{
    Error, Matrix, Reduction, Result, Runtime, Scope, Scratch, TaskBuilder, Ticket, Vector,
    WorkerClass,
};

use super::bodies::{Body, ON_PURPOSE, Operands};
use super::oracle::{Entry, Expected, Fate, foresee};
use super::script::{Action, Area, Fresh, Mode, Script, Step, Task};
use crate::workers::{On, affine};

/// Where a script is run.
pub struct Stage<'r> {
    pub runtime: &'r Runtime,
    /// A kind of worker that never fails.
    pub reliable: On,
    /// If a device may fail, a part of the error that any step may then give.
    pub fault: Option<&'static str>,
}

struct Submitted {
    ticket: Ticket,
    /// What its callback was told, if it has one.
    heard: Option<Arc<OnceLock<Result<()>>>>,
}

struct Performance<'r> {
    stage: Stage<'r>,
    expected: Vec<Expected>,
    handles: Mutex<BTreeMap<usize, Matrix<u32>>>,
    /// By the steps' ids.
    tasks: Vec<OnceLock<Submitted>>,
    sum: Reduction<u32>,
    /// Each callback submits a task that adds 1.
    callbacks: Vector<u64>,
    compared: AtomicUsize,
}

/// Returns how many values were compared.
pub fn perform(script: &Script, stage: Stage) -> usize {
    let performance = Performance {
        expected: foresee(script),
        handles: Mutex::default(),
        tasks: (0..script.len).map(|_| OnceLock::new()).collect(),
        // SAFETY: it only adds.
        sum: unsafe { Reduction::new(0, u32::wrapping_add).opencl("total + part") }.unwrap(),
        callbacks: stage.runtime.zeros(1),
        compared: AtomicUsize::new(0),
        stage,
    };
    performance.run(&script.steps, None);

    let mut callbacks = 0;
    for (id, task) in performance.tasks.iter().enumerate() {
        if let Some(Submitted { heard, .. }) = task.get() {
            performance.wait_for(id);
            callbacks += u64::from(heard.is_some());
        }
    }
    assert_eq!(performance.callbacks.to_vec().unwrap(), [callbacks]);
    performance.compared.into_inner()
}

impl Performance<'_> {
    fn run(&self, steps: &[Step], scope: Option<&Scope>) {
        steps.iter().for_each(|step| self.step(step, scope));
    }

    fn step(&self, &Step { id, ref action }: &Step, scope: Option<&Scope>) {
        let (runtime, Expected { fate, entries }) = (self.stage.runtime, &self.expected[id]);
        match action {
            Action::Register(fresh) => self.register(fresh),
            Action::Drop(matrix) => drop(self.handles.lock().unwrap().remove(matrix)),
            Action::Submit(task) => self.submit(id, task, scope),
            Action::Tile(area, side) => drop(self.handle(area).tiles(*side, *side).unwrap()),
            Action::Prefetch(area, on) => {
                let class = if *on == On::Cpu { WorkerClass::Cores } else { WorkerClass::Devices };
                match self.handle(area).prefetch(class) {
                    Err(Error::NoWorker { .. }) if self.stage.fault.is_some() => {}
                    outcome => outcome.unwrap(),
                }
            }
            Action::Discard(area) => self.handle(area).discard().unwrap(),
            Action::Read(area) => _ = self.check(id, self.handle(area).to_vec(), *fate, entries),
            Action::Increment(area) => {
                let found = self.handle(area).view_mut(|mut values| {
                    let found = values.as_view().to_vec();
                    for col in 0..values.cols() {
                        values.column_mut(col).iter_mut().for_each(|x| *x = x.wrapping_add(1));
                    }
                    found
                });
                self.check(id, found, *fate, entries);
            }
            Action::WaitForArea(area) => self.judge(id, &self.handle(area).wait(), *fate),
            Action::WaitForStep(task) => self.wait_for(*task),
            Action::WaitForAll => self.judge(id, &runtime.wait_all(), *fate),
            Action::Audit(area) => self.audit(id, &self.handle(area), area),
            Action::Scope { to_write, to_read, steps } => self.scope(id, to_write, to_read, steps),
            Action::Threads(lists) => thread::scope(|threads| {
                lists.iter().for_each(|steps| _ = threads.spawn(move || self.run(steps, scope)));
            }),
        }
    }

    fn register(&self, Fresh { whole, stride, values }: &Fresh) {
        let (runtime, rows, cols) = (self.stage.runtime, whole.rows.len(), whole.cols.len());
        let handle = match values.iter().all(|&value| value == 0) {
            true => runtime.zeros_matrix(rows, cols),
            false => runtime.register_strided(rows, cols, *stride, values.clone()).unwrap(),
        };
        self.handles.lock().unwrap().insert(whole.matrix, handle);
    }

    fn handle(&self, Area { matrix, rows, cols }: &Area) -> Matrix<u32> {
        self.handles.lock().unwrap()[matrix].block(rows.clone(), cols.clone()).unwrap()
    }

    fn submit(&self, id: usize, task: &Task, scope: Option<&Scope>) {
        let sources = task.sources.iter().map(|one| self.handle(&one.core).with_halo(one.halo));
        let targets = |mode| {
            task.targets.iter().filter(move |one| one.1 == mode).map(|one| self.handle(&one.0))
        };
        let operands: Operands = (
            sources.map(|source| source.read()).collect(),
            task.scratch.into_iter().map(Scratch::new).collect(),
            targets(Mode::Write).map(|target| target.write()).collect(),
            targets(Mode::ReadWrite).map(|target| target.read_write()).collect(),
            targets(Mode::Commute).map(|target| target.commute()).collect(),
            targets(Mode::Reduce).map(|target| target.reduce(&self.sum)).collect(),
        );
        let name = if task.doom.is_some() { "doomed" } else { "mix" };
        let submitted = match scope {
            Some(scope) => self.describe(scope.task(name, operands), task),
            None => self.describe(self.stage.runtime.task(name, operands), task),
        };
        assert!(self.tasks[id].set(submitted).is_ok());
    }

    fn describe(&self, builder: TaskBuilder<Operands>, task: &Task) -> Submitted {
        let ticket = |&id: &usize| self.tasks[id].get().unwrap().ticket.clone();
        let after: Vec<Ticket> = task.after.iter().map(ticket).collect();
        let builder = builder.flops(task.flops).priority(task.priority);
        let mut builder = after.iter().fold(builder, TaskBuilder::after);
        let heard = task.has_callback.then(Arc::<OnceLock<_>>::default);
        if let Some(heard) = heard.clone() {
            let (runtime, count) = (self.stage.runtime.clone(), self.callbacks.clone());
            let on = self.stage.reliable;
            builder = builder.on_done(move |outcome| {
                heard.set(outcome).unwrap();
                affine(&runtime, on, &count, 1, 1);
            });
        }
        match task.on {
            On::Cpu => builder = builder.on(WorkerClass::Cores),
            On::Device => builder = builder.on(WorkerClass::Devices),
            On::Either => {}
        }
        let body = Body { salt: task.salt, doom: task.doom, after };
        let twin = body.clone();
        let builder = builder.try_cpu(move |views| body.on_core(views));
        let ticket = builder.opencl(move |queue, views| twin.on_device(queue, views)).submit();
        Submitted { ticket: ticket.unwrap(), heard }
    }

    fn wait_for(&self, id: usize) {
        let Submitted { ticket, heard } = self.tasks[id].get().unwrap();
        let outcome = self.stage.runtime.wait(ticket);
        self.judge(id, &outcome, self.expected[id].fate);
        if let Some(heard) = heard {
            let heard = heard.get().expect("a callback runs before a wait for its task returns");
            assert_eq!(format!("{heard:?}"), format!("{outcome:?}"), "step {id}");
        }
    }

    fn scope(&self, id: usize, to_write: &Fresh, to_read: &Fresh, steps: &[Step]) {
        let shape = |fresh: &Fresh| (fresh.whole.rows.len(), fresh.whole.cols.len(), fresh.stride);
        let mut memory = to_write.values.clone();
        let outcome = self.stage.runtime.scope(|scope| {
            let (rows, cols, stride) = shape(to_read);
            let read = MatrixView::new(&to_read.values, rows, cols, stride).unwrap();
            let (rows, cols, stride) = shape(to_write);
            let written = MatrixViewMut::new(&mut memory, rows, cols, stride).unwrap();
            self.handles.lock().unwrap().extend([
                (to_read.whole.matrix, scope.borrow_matrix(read)),
                (to_write.whole.matrix, scope.borrow_matrix_mut(written)),
            ]);
            self.run(steps, Some(scope));
            Ok(())
        });
        let Expected { fate, entries } = &self.expected[id];
        self.judge(id, &outcome, *fate);

        // Good values come home even if others failed, and what lies between columns is untouched.
        let (rows, _, stride) = shape(to_write);
        for (at, &found) in memory.iter().enumerate() {
            if at % stride >= rows {
                assert_eq!(found, to_write.values[at], "step {id}");
                continue;
            }
            let entry = entries[at % stride + at / stride * rows];
            if outcome.is_ok() || (entry.fate.causes == 0 && self.stage.fault.is_none()) {
                self.compare(id, &[found], &[entry]);
            }
        }
    }

    fn audit(&self, id: usize, handle: &Matrix<u32>, whole: &Area) {
        let Expected { fate, entries } = &self.expected[id];
        if !self.check(id, handle.to_vec(), *fate, entries) {
            for ((row, col), &entry) in whole.positions().zip(entries) {
                let found = handle.block(row..=row, col..=col).unwrap().to_vec();
                self.check(id, found, entry.fate, &[entry]);
            }
        }
    }

    /// Says whether there were values.
    fn check(&self, id: usize, found: Result<Vec<u32>>, fate: Fate, entries: &[Entry]) -> bool {
        self.judge(id, &found, fate);
        found.map(|found| self.compare(id, &found, entries)).is_ok()
    }

    fn compare(&self, id: usize, found: &[u32], entries: &[Entry]) {
        assert_eq!(found.len(), entries.len());
        for (index, (&found, entry)) in found.iter().zip(entries).enumerate() {
            if let Some(expected) = entry.value {
                assert_eq!(found, expected, "step {id}, entry {index}");
                self.compared.fetch_add(1, Relaxed);
            }
        }
    }

    fn judge<T>(&self, id: usize, outcome: &Result<T>, fate: Fate) {
        let Err(error) = outcome else {
            return assert!(!fate.must_fail, "step {id} succeeded: {fate:?}");
        };
        let text = error.to_string();
        let is_named = |doom: u32| text.contains(&format!("{ON_PURPOSE}{doom}."));
        let is_foreseen = text.starts_with("task \"doomed\"")
            && (0..64).filter(|doom| fate.causes >> doom & 1 == 1).any(is_named);
        let is_fault = self.stage.fault.is_some_and(|fault| text.contains(fault));
        assert!(is_foreseen || is_fault, "step {id}: {text}; expected {fate:?}");
    }
}
