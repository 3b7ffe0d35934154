//! Submits a task that concerns other ranks.

use std::mem;
use std::sync::atomic::Ordering::Relaxed;

use super::{Checked, Draft, Ticket};
use crate::error::Result;
use crate::ranks::Ranks;
use crate::ranks::errand::{After, Origin};
use crate::ranks::skip::skip;
use crate::ranks::tasks::{self, Plan};
use crate::task::{Candidates, Dependence, Mode, Operand, Operands, TaskRef};

impl<'r> Draft<'r, '_> {
    pub(super) fn is_distributed(&self) -> bool {
        self.engine.ranks.is_some() && self.concerns_other_ranks()
    }

    fn concerns_other_ranks(&self) -> bool {
        let is_spread = |operand: &Operand| operand.data.spread.is_some();
        self.declared.operands.0.iter().any(is_spread)
            || self.contributions().iter().any(|part| is_spread(&part.target))
            || self.ties.iter().flat_map(|ties| &ties.after).any(|ticket| ticket.runner.is_some())
    }

    fn ranks(&self) -> &'r Ranks {
        self.engine.ranks.as_ref().expect("the task is distributed")
    }

    /// Takes the step at once, if the task is of the usual kind and another rank's. Gives that rank.
    pub(super) fn skip(&mut self) -> Option<usize> {
        let (engine, ranks) = (self.engine, self.engine.ranks.as_ref()?);
        if self.ties.is_some() || self.declared.reductions.is_some() {
            return None;
        }
        let origin = Origin { engine, location: self.location, priority: self.priority };
        let runner = skip(origin, ranks, &mut self.name, &self.declared.operands.0)?;
        self.scope.inspect(|members| members.are_distributed.store(true, Relaxed));
        Some(runner)
    }

    /// All that can refuse the task, and does so alike on every rank.
    pub(super) fn check_on_every_rank(&mut self, variants: [usize; 2]) -> Result<()> {
        self.survey(variants)?;
        tasks::check(self.ranks(), &self.name, &self.declared.operands.0)
    }

    /// Takes the step. `enter` is called if this rank runs the task.
    pub(super) fn distribute(
        &mut self,
        variants: [usize; 2],
        enter: &mut dyn FnMut(Checked, &mut Operands) -> TaskRef,
    ) -> Ticket {
        let (engine, ranks) = (self.engine, self.ranks());
        self.scope.inspect(|members| members.are_distributed.store(true, Relaxed));
        let origin = Origin { engine, location: self.location, priority: self.priority };
        let operands = mem::take(&mut self.declared.operands);
        let after = self.ties.as_mut().map_or(vec![], |ties| mem::take(&mut ties.after));
        let contributions = self.contributions().to_vec();
        let (name, operands, after) = (self.name.clone(), &operands.0[..], &after[..]);
        let plan = Plan { origin, name, operands, after, contributions: &contributions };
        let (task, runner) = plan.submit(ranks, &mut |mut local: Operands, mut after: After| {
            let candidates = self.candidates(variants, &local).unwrap_or_else(|refusal| {
                after.push((origin.failed(refusal), Dependence::Explicit));
                Candidates::Workers { cores: false, devices: 0 }
            });
            let commutes = local.0.iter().any(|operand| operand.mode == Mode::Commute);
            let (spec, mut extras) = self.describe(variants, candidates, commutes);
            if !after.is_empty() {
                extras.get_or_insert_default().after.splice(..0, after);
            }
            enter((spec, extras), &mut local)
        });
        Ticket { task, engine: engine.id, runner }
    }
}
