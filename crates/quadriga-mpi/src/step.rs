//! One call of a program that all ranks must make alike.

use std::borrow::Cow;
use std::fmt;
use std::hash::{Hash, Hasher};
use std::ops::Range;
use std::panic::Location;

use rustc_hash::FxHasher;

/// The operands that a step keeps, to show. Further ones are only hashed, and so are those beyond
/// row or column 2³², since the size of a step is much of what it costs to skip a task.
const SHOWN: usize = 3;

/// Stands for all the steps of a rank's program up to some point.
#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, Hash, serde::Serialize, serde::Deserialize,
)]
pub struct Digest(pub(crate) u64);

impl Digest {
    #[inline]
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
    shown: u16,
    count: u16,
}

#[derive(Clone, Default)]
struct Operand {
    /// Twice its number, and 1 if it is written.
    handle: u32,
    edges: [u32; 4],
}

impl Step {
    /// It is shown after the words "rank 2", as the `action` and then the `subject`.
    #[inline(always)]
    pub fn new(
        action: &'static str,
        subject: Cow<'static, str>,
        location: Option<&'static Location<'static>>,
    ) -> Step {
        let mut hasher = FxHasher::default();
        (action, &*subject).hash(&mut hasher);
        Step { hasher, action, subject, location, operands: Default::default(), shown: 0, count: 0 }
    }

    /// Adds a rectangle of the distributed handle with this number.
    #[inline(always)]
    pub fn operand(
        &mut self,
        handle: u32,
        is_written: bool,
        rows: Range<usize>,
        cols: Range<usize>,
    ) {
        let handle = u64::from(handle) << 1 | u64::from(is_written);
        self.detail((handle, &rows, &cols));
        let fits = u32::try_from(handle | rows.end as u64 | cols.end as u64).is_ok();
        if let Some(shown) = self.operands.get_mut(usize::from(self.shown)).filter(|_| fits) {
            let edges = [rows.start as u32, rows.end as u32, cols.start as u32, cols.end as u32];
            (*shown, self.shown) = (Operand { handle: handle as u32, edges }, self.shown + 1);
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
        for (index, operand) in self.operands.iter().take(self.shown.into()).enumerate() {
            let (handle, [top, bottom, left, right]) = (operand.handle >> 1, operand.edges);
            let lead = if index == 0 { " with" } else { "," };
            let usage = if operand.handle & 1 == 1 { " written" } else { "" };
            write!(formatter, "{lead} handle {handle}[{top}..{bottom}, {left}..{right}]{usage}")?;
        }
        if let more @ 1.. = self.count - self.shown {
            let lead = if self.shown == 0 { "with" } else { "and" };
            write!(formatter, " {lead} {more} not shown")?;
        }
        self.location.map_or(Ok(()), |location| write!(formatter, " at {location}"))
    }
}
