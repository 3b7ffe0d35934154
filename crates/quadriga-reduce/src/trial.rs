//! Whether a candidate shows the same fault, for the same reason.
//!
//! The tests come cheapest first: its text, Oclgrind, the faulty driver, and only then, for the
//! few that are left, the instrumented copies and the good drivers.

use std::collections::{HashMap, HashSet};
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use quadriga_check::{
    Argument, Binding, Buffer, Case, FindingKind, Result, Run, Scalar, differences,
};

use crate::fault::{Diagnosis, Fault};
use crate::guards::{Discrepancy, Guard};
use crate::specimen::Specimen;
use crate::station::Station;
use crate::syntax::{Predefined, device_macros, print};

/// The runs that show a specimen to have the fault.
#[derive(Clone)]
pub struct Evidence {
    pub simulated: Run,
    /// The faulty driver's, unless the fault is a finding.
    pub faulty: Option<Run>,
    /// Whether a wrong value should not be zero. One that should is often right by luck.
    misses_nonzero: bool,
    /// The longest that a good driver took.
    good_time: Duration,
    /// The origins of the tokens on the lines that Oclgrind flags, by the kind of finding.
    flagged: HashMap<FindingKind, HashSet<usize>>,
}

impl Evidence {
    pub fn discrepancy(&self) -> Option<Discrepancy<'_>> {
        let (reference, faulty) = (self.simulated.outcome.finished()?, self.faulty.as_ref()?);
        Some(Discrepancy { reference, wrong: faulty.outcome.finished()? })
            .filter(|_| faulty.findings.is_empty())
    }
}

pub struct Trial {
    pub fault: Fault,
    pub oclgrind: Station,
    pub culprit: Station,
    pub good: Vec<Station>,
}

impl Trial {
    pub fn new(diagnosis: &Diagnosis, most_time: Duration) -> Trial {
        Trial {
            fault: diagnosis.fault.clone(),
            oclgrind: Station::new(&diagnosis.oclgrind, most_time),
            culprit: Station::new(&diagnosis.culprit, most_time),
            good: diagnosis.good.iter().map(|target| Station::new(target, most_time)).collect(),
        }
    }

    /// Tests a candidate against the best so far and its guard, or on its own.
    pub fn test(
        &self,
        candidate: &Specimen,
        best: Option<(&Evidence, &Guard)>,
        cancel: &AtomicBool,
    ) -> Result<Option<Evidence>> {
        if best.is_some_and(|(_, guard)| !guard.admits_text(candidate))
            || self.is_pointless(candidate)
        {
            return Ok(None);
        }
        let (known, printed) = (best.map(|(evidence, _)| evidence), print(&candidate.tree));
        let case = candidate.with_source(printed.text);
        let simulated = self.oclgrind.run(&case, known.map(|it| it.simulated.time), cancel)?;
        let mut evidence = Evidence {
            simulated,
            faulty: None,
            misses_nonzero: false,
            good_time: Duration::ZERO,
            flagged: HashMap::new(),
        };
        for finding in &evidence.simulated.findings {
            let line = finding
                .place
                .as_ref()
                .and_then(|place| printed.lines.get(place.line.checked_sub(1)?));
            let origins =
                line.cloned().into_iter().flatten().map(|at| candidate.tree.tokens[at].origin);
            let origins: HashSet<_> = origins.collect();
            let is_old = |old: &HashSet<usize>| origins.is_empty() || !old.is_disjoint(&origins);
            if known.is_some_and(|known| !known.flagged.get(&finding.kind).is_some_and(is_old)) {
                return Ok(None);
            }
            evidence.flagged.entry(finding.kind).or_default().extend(origins);
        }

        let shows_fault = match self.fault {
            Fault::Finding(kind) => {
                let ends_as_well = evidence.simulated.outcome.finished().is_some()
                    || known.is_none_or(|it| it.simulated.outcome.finished().is_none());
                evidence.flagged.contains_key(&kind) && ends_as_well
            }
            _ => {
                evidence.flagged.is_empty() && self.convicts(&case, &mut evidence, known, cancel)?
            }
        };
        let simulate = |case: &Case, usual| self.oclgrind.run(case, usual, cancel);
        let is_honest = || {
            best.map_or(Ok(true), |(_, guard)| {
                guard.admits(candidate, evidence.discrepancy(), &simulate)
            })
        };
        if !shows_fault || cancel.load(Ordering::Relaxed) || !is_honest()? {
            return Ok(None);
        }
        for driver in &self.good {
            let run = driver.run(&case, known.map(|it| it.good_time), cancel)?;
            let agrees = |reference| {
                run.outcome.finished().is_some() && Fault::of(&case, &run, reference).is_none()
            };
            if !evidence.simulated.outcome.finished().is_some_and(agrees) {
                return Ok(None);
            }
            evidence.good_time = evidence.good_time.max(run.time);
        }
        Ok(Some(evidence))
    }

    /// Whether the kernel has gone, or a wrong result is sought and it mentions no output.
    fn is_pointless(&self, candidate: &Specimen) -> bool {
        let parameters = candidate.parameters();
        let is_idle = |(index, &declarator): (usize, &usize)| {
            !candidate.is_observed(index)
                || candidate.tree.declared(declarator).is_none_or(|it| it.uses.is_empty())
        };
        let is_plain = !parameters.is_empty() && !candidate.tree.needs_preprocessing();
        self.fault == Fault::Wrong && is_plain && parameters.iter().enumerate().all(is_idle)
    }

    /// Runs the faulty driver, and tells whether it has the fault.
    fn convicts(
        &self,
        case: &Case,
        evidence: &mut Evidence,
        known: Option<&Evidence>,
        cancel: &AtomicBool,
    ) -> Result<bool> {
        let Some(reference) =
            evidence.simulated.outcome.finished().filter(|_| !cancel.load(Ordering::Relaxed))
        else {
            return Ok(false);
        };
        let usual = known.map(|known| match (&self.fault, &known.faulty) {
            (Fault::Hang, _) | (_, None) => known.good_time.max(known.simulated.time),
            (_, Some(faulty)) => faulty.time,
        });
        let run = self.culprit.run(case, usual, cancel)?;
        let has_fault = Fault::of(case, &run, reference).as_ref() == Some(&self.fault);
        evidence.faulty = Some(run);
        evidence.misses_nonzero = evidence.discrepancy().is_some_and(|it| {
            let mut all = differences(case, it.reference, it.wrong);
            all.any(|one| one.number(case, it.reference).is_some_and(|right| right.to_f64() != 0.0))
        });
        Ok(has_fault && (evidence.misses_nonzero || known.is_none_or(|it| !it.misses_nonzero)))
    }

    pub fn learn_guard(&self, specimen: &Specimen, evidence: &Evidence) -> Result<Guard> {
        let simulate = |case: &Case, usual| self.oclgrind.run(case, usual, &AtomicBool::new(false));
        Guard::learn(specimen, evidence.discrepancy(), &simulate)
    }

    /// Whether the faulty driver is right with its optimiser off. None if that cannot be told.
    pub fn is_cured_unoptimised(
        &self,
        specimen: &Specimen,
        evidence: &Evidence,
    ) -> Result<Option<bool>> {
        let Some(reference) =
            evidence.simulated.outcome.finished().filter(|_| evidence.faulty.is_some())
        else {
            return Ok(None);
        };
        let mut case = specimen.to_case();
        case.options = format!("{} -cl-opt-disable", case.options).trim_start().into();
        let run = self.culprit.run(&case, None, &AtomicBool::new(false))?;
        Ok(Some(run.outcome.finished().is_some() && Fault::of(&case, &run, reference).is_none()))
    }

    /// Asks the faulty driver which of the macros that conditions test it defines, and as what.
    pub fn predefined(&self, specimen: &Specimen) -> Result<Predefined> {
        let names = device_macros(&specimen.tree);
        if names.is_empty() {
            return Ok(Predefined::new());
        }
        let mut source =
            String::from("__kernel void quadriga_ask(__global int *quadriga_answers) {\n");
        for (index, (name, &needs_value)) in names.iter().enumerate() {
            let value = if needs_value { name } else { "1" };
            source += &format!(
                "#ifdef {name}\nquadriga_answers[2 * {index}] = 1;\n\
                 quadriga_answers[2 * {index} + 1] = {value} + 0;\n#endif\n"
            );
        }
        let answers =
            Buffer { output: true, ..Buffer::new(Scalar::Int.into(), vec![0; 8 * names.len()]) };
        let case = Case {
            source: source + "}\n",
            options: specimen.case.options.clone(),
            kernel: "quadriga_ask".into(),
            global: vec![1],
            arguments: vec![Argument { name: "answers".into(), binding: Binding::Buffer(answers) }],
            ..Case::default()
        };
        let run = self.culprit.run(&case, None, &AtomicBool::new(false))?;
        let answers =
            run.outcome.finished().and_then(|outputs| outputs[0].as_deref()).unwrap_or_default();
        let defined = names.into_keys().zip(answers.chunks(8)).filter(|(_, answer)| answer[0] != 0);
        Ok(defined
            .map(|(name, answer)| (name, Scalar::Int.read(&answer[4..]).to_f64() as i64))
            .collect())
    }
}
