//! All that a kernel's text depends on. The rest are its arguments.

use quadriga_fusion::{Formula, Type};
use smallvec::SmallVec;

use super::plan::Sweep;
use super::tuning::Tuning;
use crate::Precision;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) struct Recipe {
    pub precision: Precision,
    pub tuning: Tuning,
    pub sweep: Sweep,
    /// What a line's number counts through, fastest first.
    pub counters: SmallVec<[Counter; 4]>,
    /// The load, the store, and the middle if there is one.
    pub ports: SmallVec<[Port; 3]>,
    pub pointers: SmallVec<[Pointer; 4]>,
    pub is_scaled: bool,
    /// Whether counting needs 64 bits.
    pub is_wide: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Counter {
    /// One of the sweep's digits.
    Digit(usize),
    /// One or more of the other axes, whose length and strides are arguments.
    Batch,
}

/// A port's place in [`Recipe::ports`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Role {
    Load,
    Store,
    Middle,
}

/// A formula through which values enter, leave or pass.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) struct Port {
    pub role: Role,
    pub formula: Formula,
    /// The type of the values that the transform gives it or gets from it.
    pub ty: Type,
    pub operands: SmallVec<[Operand; 2]>,
    /// The slots of the gathers that are used, with their pointers.
    pub gathers: SmallVec<[(usize, usize); 1]>,
    /// Whether its array ends before the sweep's points do.
    pub is_bounded: bool,
    /// Whether neighbouring lines lie closer together than the neighbouring points of a line.
    pub is_across: bool,
    /// Whether it moves two reals as one vector.
    pub is_paired: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) struct Operand {
    pub source: Source,
    /// An index into [`Recipe::pointers`]. A position has none.
    pub pointer: Option<usize>,
    /// Whether its stride along the sweep's axis is 1.
    pub is_dense: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Source {
    Load(usize),
    Position(usize),
    Output,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) struct Pointer {
    pub ty: Type,
    pub is_read: bool,
    pub is_written: bool,
}

impl Recipe {
    pub fn port(&self, role: Role) -> &Port {
        &self.ports[role as usize]
    }

    pub fn has_middle(&self) -> bool {
        self.ports.len() > Role::Middle as usize
    }

    /// How many counters are [`Counter::Batch`].
    pub fn batch_rank(&self) -> usize {
        self.counters.iter().filter(|&&counter| counter == Counter::Batch).count()
    }
}

impl Role {
    /// That of its function, and the start of those of its parameters.
    pub fn name(self) -> &'static str {
        match self {
            Role::Load => "load",
            Role::Store => "store",
            Role::Middle => "middle",
        }
    }
}
