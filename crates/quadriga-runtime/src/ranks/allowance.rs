//! Keeps the memory of copies within the budget in time, as the directory does in program order.
//!
//! Submission runs far ahead, so a copy that the directory has dropped may still have readers to come.
//! A new copy that needs its room therefore follows a *gate*: a task that follows the dropped copies'
//! last users, and the gate before it.

use std::collections::VecDeque;
use std::panic::Location;
use std::sync::Arc;

use super::errand::mark;
use crate::data::Data;
use crate::engine::Engine;
use crate::task::{Dependence, Mode, Operand, TaskRef};

pub(super) struct Allowance {
    budget: u64,
    /// The bytes of all that was admitted, less what the gate waits for or is known to be gone.
    charged: u64,
    /// Dropped copies, oldest first: the task with which each goes, and its bytes.
    leaving: VecDeque<(TaskRef, u64)>,
    gate: Option<TaskRef>,
}

impl Allowance {
    pub fn new(budget: u64) -> Allowance {
        Allowance { budget, charged: 0, leaving: VecDeque::new(), gate: None }
    }

    /// Makes the tasks on `data`, which is new, wait until there is room for it.
    pub fn admit(&mut self, engine: &Engine, data: &Arc<Data>) {
        self.charged = self.charged.saturating_add(data.layout.bytes() as u64);
        let mut awaited = Vec::new();
        while let Some((task, bytes)) =
            self.leaving.pop_front_if(|(task, _)| self.charged > self.budget || task.is_finished())
        {
            self.charged = self.charged.saturating_sub(bytes);
            awaited.extend((!task.is_finished()).then_some((task, Dependence::Order)));
        }
        let gate = self.gate.take().filter(|gate| !gate.is_finished());
        awaited.extend(gate.map(|gate| (gate, Dependence::Order)));
        if !awaited.is_empty() {
            self.gate =
                Some(mark(engine, Location::caller(), Some(emptied(data.clone())), awaited));
        }
    }

    /// No more tasks will be submitted on a copy of `bytes`. If it is gone already, there is no `data`.
    /// Gives a task that follows its users.
    pub fn release(
        &mut self,
        engine: &Engine,
        data: Option<Arc<Data>>,
        bytes: u64,
    ) -> Option<TaskRef> {
        let last = data.map(|data| mark(engine, Location::caller(), Some(emptied(data)), vec![]));
        match last.clone() {
            Some(last) => self.leaving.push_back((last, bytes)),
            None => self.charged = self.charged.saturating_sub(bytes),
        }
        last
    }
}

fn emptied(data: Arc<Data>) -> Operand {
    Operand { rect: data.layout.whole, data, mode: Mode::Discard }
}
