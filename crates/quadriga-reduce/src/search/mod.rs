//! Which edits to try next.
//!
//! Each pass sweeps over its edits in batches. A batch that fails is halved, and one that succeeds
//! makes the next one larger, so a run of `n` removable statements costs about `2 log n` candidates
//! and a needed one costs one. Rounds of all passes go on until one changes nothing.
//!
//! The order of candidates depends only on the judge's answers. Later ones are tried meanwhile, on
//! the guess that the earlier ones fail, so the result is the same for any number of jobs.

mod race;
#[cfg(test)]
mod tests;

use std::collections::{HashSet, VecDeque};
use std::sync::atomic::AtomicBool;

use quadriga_check::Result;
use race::first_success;

use crate::passes::{Batch, Edit, PASSES, Pace, Pass, Role, exhaust};
use crate::specimen::Specimen;
use crate::syntax::Tree;

/// Decides which candidates still show the fault.
pub trait Judge: Sync {
    /// What is known of a candidate that does.
    type Proof: Send;

    /// Whether the pass can help with this kind of fault.
    fn admits(&self, pass: &Pass) -> bool;

    fn begin_round(&mut self, best: &Specimen) -> Result<()>;

    fn judge(
        &self,
        candidate: &Specimen,
        pass: &Pass,
        cancel: &AtomicBool,
    ) -> Result<Option<Self::Proof>>;

    /// The candidate is now the best.
    fn accept(&mut self, best: &Specimen, proof: Self::Proof) -> Result<()>;
}

/// Shrinks `start`, which shows the fault, as far as the passes can.
pub fn search(start: Specimen, judge: &mut impl Judge, jobs: usize) -> Result<Specimen> {
    let seen = HashSet::from([start.fingerprint()]);
    let mut search = Search { best: start, judge, jobs, seen, is_first_round: true };
    loop {
        let before = search.best.fingerprint();
        search.judge.begin_round(&search.best)?;
        if search.is_first_round {
            search.tidy_at_once()?;
        }
        for pass in PASSES {
            if search.judge.admits(pass) {
                search.run(pass)?;
            }
        }
        if !std::mem::take(&mut search.is_first_round) && search.best.fingerprint() == before {
            return Ok(search.best);
        }
    }
}

struct Search<'a, J> {
    best: Specimen,
    judge: &'a mut J,
    jobs: usize,
    /// The fingerprints of the candidates that were judged.
    seen: HashSet<u64>,
    is_first_round: bool,
}

impl<J: Judge> Search<'_, J> {
    /// Saves several builds of the kernel at its largest.
    fn tidy_at_once(&mut self) -> Result<()> {
        let tidying: Vec<_> = self.tidying_passes().collect();
        let candidate = exhaust(Batch::default().apply(&self.best), &tidying);
        if self.seen.insert(candidate.fingerprint())
            && let Some(proof) =
                self.judge.judge(&candidate, tidying[0], &AtomicBool::new(false))?
        {
            self.judge.accept(&candidate, proof)?;
            self.best = candidate;
        }
        Ok(())
    }

    fn run(&mut self, pass: &Pass) -> Result<()> {
        /// With fewer edits than this in each part, a growing batch does as well.
        const SMALLEST_PART: usize = 4;
        let count = |search: &Self| (pass.edits)(&search.best).len();
        if pass.pace == Pace::Halving {
            let mut part = count(self) / 4;
            while part >= SMALLEST_PART {
                self.sweep(pass, part, part)?;
                part = part.min(count(self)) / 4;
            }
        }
        self.sweep(pass, if pass.pace == Pace::Together { usize::MAX } else { 1 }, 1)
    }

    /// Tries batches of `size` edits at first, and gives up on those of `floor` or fewer.
    fn sweep(&mut self, pass: &Pass, mut size: usize, floor: usize) -> Result<()> {
        let (mut given_up, mut has_succeeded) = (HashSet::<u64>::new(), false);
        loop {
            let edits = (pass.edits)(&self.best);
            let keyed = edits.iter().map(|edit| (edit.key(&self.best.tree), edit));
            let pending: VecDeque<_> = keyed.filter(|(key, _)| !given_up.contains(key)).collect();
            if pending.is_empty() {
                return Ok(());
            }
            let mut plan = Plan::new(self, pending, size, floor);
            let judged = |candidate: Specimen, cancel: &AtomicBool| {
                let proof = self.judge.judge(&candidate, pass, cancel).transpose()?;
                Some(proof.map(|proof| (candidate, proof)))
            };
            let winner = first_success(&mut plan, self.jobs, judged);
            let Plan { mut attempts, given_up: failed, .. } = plan;
            attempts.truncate(winner.as_ref().map_or(usize::MAX, |(index, _)| index + 1));
            self.seen.extend(attempts.iter().map(|attempt| attempt.fingerprint));
            let Some((index, outcome)) = winner else { return Ok(()) };
            let (candidate, proof) = outcome?;
            self.judge.accept(&candidate, proof)?;
            self.best = candidate;

            let won = &attempts[index];
            given_up.extend(&failed[..won.given_up]);
            size = match pass.pace {
                Pace::Alone => 1,
                // What failed with this batch is among the next few edits.
                _ if won.is_halved => floor.max(won.size / 2),
                _ if has_succeeded && index == 0 => floor.max(won.size * 2),
                _ => floor.max(won.size),
            };
            has_succeeded = true;
        }
    }

    fn tidying_passes(&self) -> impl Iterator<Item = &'static Pass> {
        PASSES.iter().filter(|pass| {
            pass.role == Role::Tidy || (pass.role == Role::TidyAtFirst && self.is_first_round)
        })
    }

    /// The tidying passes that have nothing to do. One that has was refused, and is left out.
    fn settled_passes(&self) -> Vec<&'static Pass> {
        self.tidying_passes().filter(|pass| (pass.edits)(&self.best).is_empty()).collect()
    }
}

struct Attempt {
    fingerprint: u64,
    size: usize,
    is_halved: bool,
    /// How many edits had been given up before it.
    given_up: usize,
}

/// The candidates of a sweep, if each one fails.
struct Plan<'a> {
    best: &'a Specimen,
    seen: &'a HashSet<u64>,
    tidying: Vec<&'static Pass>,
    /// The words that mean nothing in the best kernel, and so may be the driver's.
    undeclared: HashSet<&'a str>,
    pending: VecDeque<(u64, &'a Edit)>,
    size: usize,
    floor: usize,
    is_halved: bool,
    attempts: Vec<Attempt>,
    planned: HashSet<u64>,
    given_up: Vec<u64>,
}

impl<'a> Plan<'a> {
    fn new(
        search: &'a Search<'_, impl Judge>,
        pending: VecDeque<(u64, &'a Edit)>,
        size: usize,
        floor: usize,
    ) -> Plan<'a> {
        let (best, tree) = (&search.best, &search.best.tree);
        let undeclared = (0..tree.tokens.len()).filter(|&at| tree.meanings[at].is_none());
        Plan {
            best,
            seen: &search.seen,
            tidying: search.settled_passes(),
            undeclared: undeclared.map(|at| tree.text(at)).collect(),
            pending,
            size,
            floor,
            is_halved: false,
            attempts: Vec::new(),
            planned: HashSet::new(),
            given_up: Vec::new(),
        }
    }

    /// Whether the edit broke nothing that can be seen without a compiler.
    fn is_well_formed(&self, tree: &Tree) -> bool {
        tree.opaque_tokens() <= self.best.tree.opaque_tokens()
            && tree.foreign_names().is_subset(&self.undeclared)
    }
}

impl Iterator for Plan<'_> {
    type Item = Specimen;

    fn next(&mut self) -> Option<Specimen> {
        while !self.pending.is_empty() {
            let mut batch = Batch::default();
            let fitting = (0..self.pending.len()).filter(|&index| batch.add(self.pending[index].1));
            let chosen: Vec<_> = fitting.take(self.size).collect();
            let (size, is_halved, given_up) = (chosen.len(), self.is_halved, self.given_up.len());
            self.is_halved = size > self.floor;
            self.size = self.floor.max(size / 2);
            if !self.is_halved {
                let failed = chosen.iter().rev().filter_map(|&index| self.pending.remove(index));
                self.given_up.extend(failed.map(|(key, _)| key));
            }

            let edited = batch.apply(self.best);
            if !self.is_well_formed(&edited.tree) || edited.case.validate().is_err() {
                continue;
            }
            let candidate = exhaust(edited, &self.tidying);
            let fingerprint = candidate.fingerprint();
            if !self.seen.contains(&fingerprint) && self.planned.insert(fingerprint) {
                self.attempts.push(Attempt { fingerprint, size, is_halved, given_up });
                return Some(candidate);
            }
        }
        None
    }
}
