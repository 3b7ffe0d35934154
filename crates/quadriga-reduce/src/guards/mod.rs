//! Keeps a shrinking kernel from drifting into what Oclgrind does not see.
//!
//! That is undefined arithmetic, and results that drivers may round differently. Whatever of it the
//! kernel has at the start is tolerated, operator by operator, and reported. Nothing new is.

mod instrument;
#[cfg(test)]
mod tests;
mod unchecked;

use std::collections::{BTreeSet, HashSet};
use std::time::Duration;

use instrument::{Instruments, instrument, uses_floats};
use quadriga_check::{Case, Number, Outcome, Outputs, Result, Run, differences};
use unchecked::unchecked;

use crate::specimen::Specimen;
use crate::syntax::print;

/// A driver's error must be this many times what rounding explains.
const MARGIN: f64 = 16.0;

/// Runs a case under Oclgrind, given about how long that should take.
pub type Simulate<'a> = &'a dyn Fn(&Case, Option<Duration>) -> Result<Run>;

/// Oclgrind's results, and a driver's that differ from them.
#[derive(Clone, Copy)]
pub struct Discrepancy<'a> {
    pub reference: &'a Outputs,
    pub wrong: &'a Outputs,
}

#[derive(Clone, Debug, Default)]
pub struct Guard {
    /// How long the instrumented copy took, if it runs at all.
    time: Option<Duration>,
    is_strict: bool,
    /// The origins of the operators that misbehaved from the start.
    tolerated: BTreeSet<usize>,
    unchecked: HashSet<(usize, String)>,
    /// Whether legal rounding could explain the difference from the start.
    may_be_rounding: bool,
}

impl Guard {
    /// The strictest guard that `specimen` passes.
    pub fn learn(
        specimen: &Specimen,
        discrepancy: Option<Discrepancy<'_>>,
        simulate: Simulate<'_>,
    ) -> Result<Guard> {
        let mut guard = Guard { is_strict: true, ..Guard::default() };
        // One operator's findings can crowd out another's, so this goes on until there are none.
        loop {
            let (run, misbehaving) = guard.run(specimen, 0, simulate)?;
            match run.outcome {
                _ if !misbehaving.is_empty() => guard.tolerated.extend(misbehaving),
                Outcome::BuildError(_) if guard.is_strict => guard.is_strict = false,
                Outcome::Finished(_) => break guard.time = Some(run.time),
                _ => break,
            }
        }
        guard.unchecked = unchecked(&specimen.tree, guard.is_instrumented());
        guard.may_be_rounding =
            guard.is_instrumented() && !guard.outlasts_rounding(specimen, discrepancy, simulate)?;
        Ok(guard)
    }

    pub fn is_instrumented(&self) -> bool {
        self.time.is_some()
    }

    /// Whether it tolerates nothing.
    pub fn is_perfect(&self) -> bool {
        self.is_instrumented()
            && self.unchecked.is_empty()
            && self.is_strict
            && self.tolerated.is_empty()
            && !self.may_be_rounding
    }

    /// What a reader must know of a specimen that passes this guard.
    pub fn caveats(&self, specimen: &Specimen) -> Vec<String> {
        let (tree, mut caveats) = (&specimen.tree, Vec::new());
        for (index, line) in print(tree).lines.into_iter().enumerate() {
            let operators =
                tree.tokens[line].iter().filter(|it| self.tolerated.contains(&it.origin));
            caveats.extend(operators.take(1).map(|operator| format!(
                "the {} on line {} is undefined on this data, or gives no finite number: it overflows, divides by zero, shifts too far or reads what was never set. The original did so too, so the fault may be the kernel's",
                operator.text, index + 1
            )));
        }
        let is_partial =
            !self.is_instrumented() || tree.opaque_tokens() > 0 || tree.needs_preprocessing();
        let others = [
            (self.may_be_rounding, "legal differences in rounding may explain the results"),
            (
                is_partial || !self.unchecked.is_empty(),
                "not all of the kernel's arithmetic could be tested for undefined behaviour",
            ),
            (
                self.is_instrumented() && !self.is_strict,
                "Clang warns of undefined behaviour in the kernel, as it did in the original",
            ),
        ];
        caveats.extend(others.into_iter().filter(|(holds, _)| *holds).map(|(_, text)| text.into()));
        caveats
    }

    /// The part of the test that needs no run.
    pub fn admits_text(&self, candidate: &Specimen) -> bool {
        unchecked(&candidate.tree, self.is_instrumented()).is_subset(&self.unchecked)
    }

    pub fn admits(
        &self,
        candidate: &Specimen,
        discrepancy: Option<Discrepancy<'_>>,
        simulate: Simulate<'_>,
    ) -> Result<bool> {
        if !self.is_instrumented() {
            return Ok(true);
        }
        let (run, misbehaving) = self.run(candidate, 0, simulate)?;
        Ok(matches!(run.outcome, Outcome::Finished(_))
            && misbehaving.is_empty()
            && (self.may_be_rounding
                || self.outlasts_rounding(candidate, discrepancy, simulate)?))
    }

    /// Runs the instrumented copy. Gives the origins of the operators that newly misbehaved.
    fn run(
        &self,
        specimen: &Specimen,
        nudge: i32,
        simulate: Simulate<'_>,
    ) -> Result<(Run, Vec<usize>)> {
        let instruments =
            Instruments { is_strict: self.is_strict, tolerated: &self.tolerated, nudge };
        let copy = instrument(&specimen.tree, instruments);
        let mut case = specimen.with_source(copy.text);
        let options =
            case.options.split_whitespace().filter(|option| !matches!(*option, "-w" | "-Werror"));
        case.options = options.collect::<Vec<_>>().join(" ");
        let run = simulate(&case, self.time)?;
        let sites = run.findings.iter().filter_map(|it| copy.sites.get(&it.place.as_ref()?.line));
        let misbehaving = sites.map(|&at| specimen.tree.tokens[at].origin).collect();
        Ok((run, misbehaving))
    }

    /// Whether some wrong value is far beyond where other rounding would put it.
    fn outlasts_rounding(
        &self,
        specimen: &Specimen,
        discrepancy: Option<Discrepancy<'_>>,
        simulate: Simulate<'_>,
    ) -> Result<bool> {
        let Some(Discrepancy { reference, wrong }) =
            discrepancy.filter(|_| uses_floats(&specimen.tree))
        else {
            return Ok(true);
        };
        let mut nudged = Vec::new();
        for nudge in [1, -1] {
            match self.run(specimen, nudge, simulate)?.0.outcome {
                Outcome::Finished(outputs) => nudged.push(outputs),
                _ => return Ok(false),
            }
        }
        Ok(differences(&specimen.case, reference, wrong).any(|difference| {
            let value = |outputs| {
                difference.number(&specimen.case, outputs).map_or(f64::NAN, Number::to_f64)
            };
            let distance = |outputs| {
                let (right, other) = (value(reference), value(outputs));
                let is_same = right == other || (right.is_nan() && other.is_nan());
                if is_same { 0.0 } else { (right - other).abs().min(f64::MAX) }
            };
            nudged.iter().all(|outputs| MARGIN * distance(outputs) <= distance(wrong))
        }))
    }
}
