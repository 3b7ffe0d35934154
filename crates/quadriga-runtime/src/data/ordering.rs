//! Infers a task's predecessors from what it reads and writes.

use smallvec::SmallVec;

use crate::grid::{Grid, Rect};
use crate::task::{Dependence, Mode, TaskRef};

/// The latest users of each tile of a handle, in submission order.
pub(crate) struct History(Grid<Users>);

#[derive(Clone, Default)]
struct Users {
    /// Kept after it ends, since it carries the tile's poison.
    writer: Option<TaskRef>,
    /// Those since the writer.
    readers: SmallVec<[TaskRef; 4]>,
}

impl History {
    pub fn new(whole: Rect) -> History {
        History(Grid::new(whole, Users::default()))
    }

    pub fn cut(&mut self, rows: &[usize], cols: &[usize]) {
        self.0.cut(rows, cols);
    }

    /// Makes `task` the latest user of `rect`, and names each task that it must follow, perhaps
    /// more than once.
    pub fn record(
        &mut self,
        task: &TaskRef,
        rect: Rect,
        mode: Mode,
        mut follow: impl FnMut(&TaskRef, Dependence),
    ) {
        let on_writer = if mode.reads() { Dependence::Values } else { Dependence::Order };
        self.0.cells(rect).for_each(|(_, users)| {
            if let Some(writer) = &users.writer {
                follow(writer, on_writer);
            }
            if mode.writes() {
                users.readers.drain(..).for_each(|reader| follow(&reader, Dependence::Order));
                users.writer = Some(task.clone());
            } else {
                users.add_reader(task);
            }
        });
    }
}

impl Users {
    /// Forgets finished readers whenever the list is full, so that data that is only ever read
    /// does not keep every task alive.
    fn add_reader(&mut self, task: &TaskRef) {
        if self.readers.len() == self.readers.capacity() {
            self.readers.retain(|reader| !reader.is_finished());
            self.readers.reserve(self.readers.len());
        }
        self.readers.push(task.clone());
    }
}
