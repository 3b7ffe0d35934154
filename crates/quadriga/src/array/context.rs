//! What all the arrays of one runtime share.

use std::cell::{Cell, RefCell};
use std::collections::VecDeque;
use std::ops::Deref;
use std::sync::{Arc, Weak};

use parking_lot::{ReentrantMutex, ReentrantMutexGuard};
use quadriga_runtime::capacity;
use quadriga_runtime::erased::{Spares, Unpaced, companion};

use super::graph::{Node, Repeats};
use crate::Runtime;

pub(super) struct Context {
    pub runtime: Runtime,
    pub cores: usize,
    pub has_devices: bool,
    pub spares: Arc<Spares>,
    turn: ReentrantMutex<Turn>,
}

/// The right to evaluate expressions and to write arrays. Only one thread has it at a time, so a
/// write cannot come between planning an expression and submitting it. Nobody waits for tasks
/// while holding it.
#[derive(Default)]
pub(super) struct Turn {
    /// The latest reductions, which may yet share a pass.
    pub reductions: RefCell<VecDeque<Weak<Node>>>,
    pub repeats: RefCell<Repeats>,
    passes: Cell<u64>,
}

impl Turn {
    /// A number, never 0, for a pass that is about to be planned.
    pub fn next_pass(&self) -> u64 {
        self.passes.update(|count| count + 1);
        self.passes.get()
    }
}

impl Context {
    pub fn of(runtime: &Runtime) -> Arc<Context> {
        companion(runtime, |runtime| {
            let workers = capacity(&runtime, false);
            Context {
                runtime,
                cores: workers.cores,
                has_devices: !workers.devices.is_empty(),
                spares: Arc::default(),
                turn: ReentrantMutex::default(),
            }
        })
    }

    pub fn turn(&self) -> HeldTurn<'_> {
        HeldTurn { guard: self.turn.lock(), _unpaced: Unpaced::new(&self.runtime) }
    }
}

/// A task may want the turn too, so its holder waits for tasks only after letting go of it.
pub(super) struct HeldTurn<'a> {
    guard: ReentrantMutexGuard<'a, Turn>,
    _unpaced: Unpaced<'a>,
}

impl Deref for HeldTurn<'_> {
    type Target = Turn;

    fn deref(&self) -> &Turn {
        &self.guard
    }
}
