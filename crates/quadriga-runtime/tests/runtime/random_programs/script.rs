//! A program as data, so that it can be run both on a runtime and on plain arrays.

use std::ops::Range;

use crate::workers::On;

/// A rectangle of one of the program's matrices.
#[derive(Clone, Debug)]
pub struct Area {
    pub matrix: usize,
    pub rows: Range<usize>,
    pub cols: Range<usize>,
}

impl Area {
    pub fn size(&self) -> usize {
        self.rows.len() * self.cols.len()
    }

    pub fn overlaps(&self, other: &Area) -> bool {
        let meet = |a: &Range<usize>, b: &Range<usize>| a.start.max(b.start) < a.end.min(b.end);
        self.matrix == other.matrix
            && meet(&self.rows, &other.rows)
            && meet(&self.cols, &other.cols)
    }

    /// Rows and columns, column after column.
    pub fn positions(&self) -> impl Iterator<Item = (usize, usize)> + use<> {
        let rows = self.rows.clone();
        self.cols.clone().flat_map(move |col| rows.clone().map(move |row| (row, col)))
    }
}

/// A new matrix.
#[derive(Debug)]
pub struct Fresh {
    pub whole: Area,
    pub stride: usize,
    pub values: Vec<u32>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Mode {
    Write,
    ReadWrite,
    Commute,
    Reduce,
}

impl Mode {
    /// What the old values are multiplied by. With 1 the task only adds, and so commutes.
    pub fn keep(self) -> u32 {
        match self {
            Mode::Write => 0,
            Mode::Commute | Mode::Reduce => 1,
            Mode::ReadWrite => 5,
        }
    }
}

pub type Target = (Area, Mode);

#[derive(Debug)]
pub struct Source {
    pub core: Area,
    pub halo: usize,
    /// The core with its halo.
    pub area: Area,
}

/// Mixes the first source into its scratch, and then every source and the scratch into each target.
#[derive(Debug)]
pub struct Task {
    pub sources: Vec<Source>,
    pub targets: Vec<Target>,
    pub scratch: Option<usize>,
    pub salt: u32,
    pub on: On,
    /// Claimed costs decide placement and lanes.
    pub flops: f64,
    pub priority: i32,
    /// Earlier steps.
    pub after: Vec<usize>,
    pub has_callback: bool,
    /// It fails once it has written its targets, and its error has this number, which is below 64.
    pub doom: Option<u32>,
}

#[derive(Debug)]
pub enum Action {
    Register(Fresh),
    /// Lets go of the last handle, whatever tasks still use it.
    Drop(usize),
    Submit(Task),
    /// Cuts the area into square tiles of this side.
    Tile(Area, usize),
    Prefetch(Area, On),
    Discard(Area),
    Read(Area),
    /// Adds 1 to each entry, on the caller's thread.
    Increment(Area),
    WaitForArea(Area),
    WaitForStep(usize),
    WaitForAll,
    /// Reads the area, and entry by entry if that fails.
    Audit(Area),
    Scope {
        to_write: Fresh,
        to_read: Fresh,
        steps: Vec<Step>,
    },
    /// Each list on a thread of its own. Every interleaving has the same result.
    Threads(Vec<Vec<Step>>),
}

#[derive(Debug)]
pub struct Step {
    /// Unique in the script, and less than its `len`.
    pub id: usize,
    pub action: Action,
}

pub struct Script {
    pub steps: Vec<Step>,
    /// Counts nested steps too.
    pub len: usize,
}
