//! One call of a program that all ranks must make alike.

use std::borrow::Cow;
use std::fmt;
use std::hash::{Hash, Hasher};
use std::ops::Range;
use std::panic::Location;

use rustc_hash::FxHasher;

/// The operands that a step keeps, to show. Further ones are only hashed.
const SHOWN: usize = 3;

/// Stands for all the steps of a rank's program up to some point.
#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, Hash, serde::Serialize, serde::Deserialize,
)]
pub struct Digest(pub(crate) u64);

impl Digest {
    pub(crate) fn then(self, step: &Step) -> Digest {
        // Each part is a bijection, so programs that differ in one step differ ever after.
        let mixed = (self.0 ^ step.hasher.finish()).wrapping_mul(0x9e37_79b9_7f4a_7c15);
        Digest((mixed ^ (mixed >> 29)).wrapping_add(1))
    }
}

/// A call that all ranks must make alike, though not from the same line.
pub struct Step {
    hasher: FxHasher,
    action: &'static str,
    subject: Cow<'static, str>,
    location: Option<&'static Location<'static>>,
    operands: [Operand; SHOWN],
    count: u32,
}

#[derive(Clone, Default)]
struct Operand {
    handle: u32,
    is_written: bool,
    rows: Range<usize>,
    cols: Range<usize>,
}

impl Step {
    /// It is shown after the words "rank 2", as the `action` and then the `subject`.
    #[inline]
    pub fn new(
        action: &'static str,
        subject: Cow<'static, str>,
        location: Option<&'static Location<'static>>,
    ) -> Step {
        let mut hasher = FxHasher::default();
        (action, &*subject).hash(&mut hasher);
        Step { hasher, action, subject, location, operands: Default::default(), count: 0 }
    }

    /// Adds a rectangle of the distributed handle with this number.
    #[inline]
    pub fn operand(
        &mut self,
        handle: u32,
        is_written: bool,
        rows: Range<usize>,
        cols: Range<usize>,
    ) {
        self.detail((handle, is_written, &rows, &cols));
        if let Some(shown) = self.operands.get_mut(self.count as usize) {
            *shown = Operand { handle, is_written, rows, cols };
        }
        self.count = self.count.saturating_add(1);
    }

    /// Adds something that must be alike, and is not shown.
    #[inline]
    pub fn detail(&mut self, detail: impl Hash) {
        detail.hash(&mut self.hasher);
    }
}

impl fmt::Display for Step {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(self.action)?;
        if !self.subject.is_empty() {
            write!(formatter, " {}", self.subject)?;
        }
        for (index, operand) in self.operands.iter().take(self.count as usize).enumerate() {
            let Operand { handle, is_written, rows, cols } = operand;
            let lead = if index == 0 { " with" } else { "," };
            let usage = if *is_written { " written" } else { "" };
            write!(formatter, "{lead} handle {handle}[{rows:?}, {cols:?}]{usage}")?;
        }
        if let more @ 1.. = self.count.saturating_sub(SHOWN as u32) {
            write!(formatter, " and {more} more")?;
        }
        self.location.map_or(Ok(()), |location| write!(formatter, " at {location}"))
    }
}
