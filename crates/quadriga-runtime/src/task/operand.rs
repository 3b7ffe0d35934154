use std::sync::Arc;

use smallvec::SmallVec;

use crate::data::Data;
use crate::grid::Rect;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Mode {
    Read,
    Write,
    ReadWrite,
    Commute,
    /// A write of nothing in particular.
    Discard,
    /// Leaves the host the only copy of whatever values there are, poisoned or not.
    Salvage,
    /// Comes after every use so far, and touches nothing.
    Wait,
    /// Starts as zeros, and is thrown away afterwards.
    Scratch,
}

impl Mode {
    pub fn reads(self) -> bool {
        !matches!(self, Mode::Write | Mode::Discard | Mode::Wait)
    }

    pub fn writes(self) -> bool {
        !matches!(self, Mode::Read | Mode::Wait)
    }
}

/// A rectangle of a handle, and what a task does with it.
#[derive(Clone)]
pub(crate) struct Operand {
    pub data: Arc<Data>,
    pub rect: Rect,
    pub mode: Mode,
}

impl Operand {
    pub fn bytes(&self) -> u64 {
        (self.rect.area() as u64).saturating_mul(self.data.layout.element_bytes as u64)
    }

    fn shares_data_with(&self, other: &Operand) -> bool {
        Arc::ptr_eq(&self.data, &other.data)
    }
}

/// A task's operands, in the order in which its body receives them.
#[derive(Default)]
pub(crate) struct Operands(pub(crate) SmallVec<[Operand; 4]>);

impl Operands {
    pub(crate) fn bytes(&self) -> u64 {
        self.0.iter().map(Operand::bytes).fold(0, u64::saturating_add)
    }

    /// The least device memory that holds them all: one that lies inside another takes none.
    pub(crate) fn footprint(&self) -> u64 {
        let mut holders: Vec<&Operand> = Vec::new();
        for operand in self.largest_first().map(|index| &self.0[index]) {
            let holds = |holder: &&Operand| {
                holder.shares_data_with(operand) && holder.rect.contains(&operand.rect)
            };
            if !holders.iter().any(holds) {
                holders.push(operand);
            }
        }
        holders.into_iter().map(Operand::bytes).fold(0, u64::saturating_add)
    }

    pub(crate) fn largest_first(&self) -> impl Iterator<Item = usize> + use<> {
        let mut order: SmallVec<[usize; 4]> = (0..self.0.len()).collect();
        order.sort_by_key(|&index| std::cmp::Reverse(self.0[index].bytes()));
        order.into_iter()
    }

    /// The positions of two operands that overlap although one of them is written.
    #[inline]
    pub(crate) fn conflict(&self) -> Option<(usize, usize)> {
        let all = &self.0[..];
        let meets = |a: &Operand, b: &Operand| a.shares_data_with(b) && a.rect.overlaps(&b.rect);
        let is_alone = |written: &Operand| all.iter().filter(|o| meets(o, written)).count() <= 1;
        if all.len() <= 8 && all.iter().filter(|operand| operand.mode.writes()).all(is_alone) {
            return None;
        }
        self.sweep_for_conflict()
    }

    fn sweep_for_conflict(&self) -> Option<(usize, usize)> {
        // A sweep down the rows of each handle, so that many operands do not cost their square.
        let operands = &self.0[..];
        let mut order: SmallVec<[usize; 8]> = (0..operands.len()).collect();
        order.sort_unstable_by_key(|&index| (operands[index].data.id, operands[index].rect.top));
        order.iter().enumerate().find_map(|(position, &first)| {
            let upper = &operands[first];
            let reached = order[position + 1..].iter().take_while(|&&index| {
                let lower = &operands[index];
                lower.shares_data_with(upper) && lower.rect.top < upper.rect.bottom
            });
            let second = reached.copied().find(|&index| {
                let lower = &operands[index];
                (upper.mode.writes() || lower.mode.writes()) && upper.rect.overlaps(&lower.rect)
            })?;
            Some((first.min(second), first.max(second)))
        })
    }
}
