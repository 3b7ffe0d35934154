//! Finds the first step in which two ranks' programs differ.
//!
//! Each rank sends the digest after each of its steps to its parent in the tree. The parent compares
//! them with its own as far as both have come, and says how far they agree. A step is kept until the
//! parent and all children have agreed with it, so that both sides of a difference can be named.
//!
//! A rank enters each step, a wait or its exit included, before it blocks in it. Everything before the
//! first difference is the same on all ranks and so comes to an end. Every rank therefore enters the
//! step that differs, and the difference is found with no time limit to guess.

use std::collections::VecDeque;

use crate::letter::Letter;
use crate::step::{Digest, Step};
use crate::tree;

/// A rank waits when it is this far ahead of a neighbour. That bounds the ledger, and the messages
/// that reach a rank before it expects them.
const MOST_UNSETTLED: u64 = 1 << 16;

pub(crate) struct Ledger {
    rank: usize,
    latest: Digest,
    /// The number of the oldest step that is kept, counted from 0.
    first: u64,
    steps: VecDeque<Step>,
    digests: VecDeque<Digest>,
    /// The counts of steps that the parent has been sent, and that it has agreed with.
    told: u64,
    confirmed: u64,
    children: Vec<Child>,
    /// The count that all neighbours agree with.
    settled: u64,
}

struct Child {
    rank: usize,
    agreed: u64,
    /// Those after the agreed ones.
    heard: VecDeque<Digest>,
    differs: bool,
}

/// A letter, its tail, and the rank that it is for.
pub(crate) type Mail = (usize, Letter, Vec<u8>);

impl Ledger {
    pub fn new(rank: usize, size: usize) -> Ledger {
        let child = |rank| Child { rank, agreed: 0, heard: VecDeque::new(), differs: false };
        Ledger {
            rank,
            latest: Digest::default(),
            first: 0,
            steps: VecDeque::new(),
            digests: VecDeque::new(),
            told: 0,
            confirmed: if rank == 0 { u64::MAX } else { 0 },
            children: tree::children(rank, size).map(child).collect(),
            settled: 0,
        }
    }

    #[inline]
    fn count(&self) -> u64 {
        self.first + self.steps.len() as u64
    }

    /// Settled steps are dropped here, so that they stay in the submitter's cache.
    #[inline(always)]
    pub fn enter(&mut self, step: Step) -> Digest {
        if self.first < self.settled {
            self.first += 1;
            self.steps.pop_front();
            self.digests.pop_front();
        }
        self.latest = self.latest.then(&step);
        self.steps.push_back(step);
        self.digests.push_back(self.latest);
        self.latest
    }

    #[inline]
    pub fn is_full(&self) -> bool {
        self.count() - self.settled >= MOST_UNSETTLED
    }

    pub fn is_settled(&self) -> bool {
        self.count() == self.settled
    }

    pub fn hear(&mut self, from: usize, digests: &[u8]) {
        let child = self.children.iter_mut().find(|child| child.rank == from);
        let digests = digests.as_chunks().0.iter().map(|&bytes| Digest(u64::from_le_bytes(bytes)));
        child.expect("only children send digests").heard.extend(digests);
    }

    pub fn confirm(&mut self, count: u64) {
        self.confirmed = count;
    }

    /// Compares what can be compared, and says what the neighbours should hear.
    pub fn review(&mut self) -> Vec<Mail> {
        let (mut mail, count) = (Vec::new(), self.count());
        let from = |step: u64| self.digests.range((step - self.first) as usize..);
        if let Some(parent) = tree::parent(self.rank).filter(|_| self.told < count) {
            let digests = from(self.told).flat_map(|digest| digest.0.to_le_bytes());
            mail.push((parent, Letter::Digests, digests.collect()));
            self.told = count;
        }
        for child in self.children.iter_mut().filter(|child| !child.differs) {
            let alike = from(child.agreed).zip(&child.heard).take_while(|(a, b)| a == b).count();
            child.heard.drain(..alike);
            child.agreed += alike as u64;
            child.differs = !child.heard.is_empty() && child.agreed < count;
            if child.differs {
                let parents = self.steps[(child.agreed - self.first) as usize].to_string();
                mail.push((child.rank, Letter::Differs { step: child.agreed, parents }, vec![]));
            } else if alike > 0 {
                mail.push((child.rank, Letter::Agreed(child.agreed), vec![]));
            }
        }
        let agreed = self.children.iter().map(|child| child.agreed);
        self.settled = agreed.fold(self.confirmed.min(count), u64::min);
        mail
    }

    /// Words the difference that the parent has found.
    pub fn difference(&self, parent: usize, step: u64, parents: &str) -> String {
        let (rank, own) = (self.rank, self.steps[(step - self.first) as usize].to_string());
        let how = match own == parents {
            true => format!(
                "ranks {parent} and {rank} differ in an owner, a ticket or another operand where \
                 each {own}"
            ),
            false => format!("rank {parent} {parents}, but rank {rank} {own}"),
        };
        format!("the ranks' programs differ from step {}: {how}", step + 1)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn step(name: &'static str) -> Step {
        Step::new("submits task", name.into(), None)
    }

    /// Passes letters until there are none, and gives the difference found.
    fn confer(ledgers: &mut [Ledger]) -> Option<String> {
        for from in (0..ledgers.len()).cycle().take(3 * ledgers.len()) {
            for (to, letter, tail) in ledgers[from].review() {
                match letter {
                    Letter::Digests => ledgers[to].hear(from, &tail),
                    Letter::Agreed(count) => ledgers[to].confirm(count),
                    Letter::Differs { step, parents } => {
                        return Some(ledgers[to].difference(from, step, &parents));
                    }
                    _ => unreachable!(),
                }
            }
        }
        None
    }

    #[test]
    fn a_rank_that_is_behind_is_waited_for_and_its_first_difference_is_named() {
        let mut ledgers = Vec::from_iter((0..4).map(|rank| Ledger::new(rank, 4)));
        for (rank, ledger) in ledgers.iter_mut().enumerate() {
            (0..if rank == 3 { 2 } else { 5 }).for_each(|_| _ = ledger.enter(step("same")));
        }
        assert_eq!(confer(&mut ledgers), None);
        assert!(ledgers.iter().map(Ledger::is_settled).eq([true, false, true, true]));
        ledgers[1].enter(step("later"));
        ["same", "other", "another"].into_iter().for_each(|name| _ = ledgers[3].enter(step(name)));
        assert_eq!(
            confer(&mut ledgers).unwrap(),
            "the ranks' programs differ from step 4: rank 1 submits task same, but rank 3 submits \
             task other"
        );
    }
}
