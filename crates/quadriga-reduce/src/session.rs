//! The state of a reduction: the best so far, its guard, and the steps that led to it.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};

use quadriga_check::{Binding, Case, FindingKind, Lab, Report, Result};

use crate::fault::{Diagnosis, Fault, diagnose};
use crate::guards::Guard;
use crate::output::{Account, Folder};
use crate::passes::{Pass, Role};
use crate::reduction::{Error, Reduction};
use crate::search::{Judge, search};
use crate::specimen::Specimen;
use crate::syntax::{Token, Tree, preprocess};
use crate::trial::{Evidence, Trial};

/// How large a case is.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Size {
    /// Of source, with its includes.
    pub lines: usize,
    /// In the launch.
    pub work_items: u64,
    /// In all buffers.
    pub bytes: usize,
}

impl Size {
    pub(crate) fn of(case: &Case) -> Size {
        // Each part starts with the rest of a directive, or with an empty line.
        let source = format!("\n{}", case.source);
        let files = source.split("\n#line ");
        Size {
            lines: files.map(|text| text.trim_end().lines().count().saturating_sub(1)).sum(),
            work_items: case
                .global
                .iter()
                .fold(1, |all: u64, &size| all.saturating_mul(size as u64)),
            bytes: case.buffers().map(|(.., buffer)| buffer.bytes.len()).sum(),
        }
    }
}

/// How far a reduction has come.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Progress<'a> {
    /// What it is doing.
    pub step: &'a str,
    /// Of the best so far.
    pub size: Size,
    /// How many have been tried.
    pub candidates: usize,
    /// Whether a new best has just been saved.
    pub is_smaller: bool,
}

/// A specimen that was accepted.
struct Step {
    tokens: Vec<Token>,
    case: Arc<Case>,
    evidence: Evidence,
}

impl Step {
    fn new(specimen: &Specimen, evidence: Evidence) -> Step {
        Step { tokens: specimen.tree.tokens.clone(), case: specimen.case.clone(), evidence }
    }

    fn specimen(&self) -> Specimen {
        Specimen { tree: Tree::parse(self.tokens.clone()), case: self.case.clone() }
    }
}

pub struct Session<'a> {
    lab: &'a Lab,
    original: &'a Case,
    /// Whether the original's verdict blames a driver.
    is_proved: bool,
    trial: Trial,
    guard: Guard,
    best: Step,
    earlier: Vec<Step>,
    size: Size,
    is_cured_unoptimised: Option<bool>,
    candidates: AtomicUsize,
    folder: Folder,
    progress: &'a (dyn Fn(&Progress<'_>) + Sync),
}

impl<'a> Session<'a> {
    /// Starts from the preprocessed kernel or, if that lacks the fault, from the one as written.
    pub fn begin(
        lab: &'a Lab,
        original: &'a Case,
        written: Specimen,
        diagnosis: &Diagnosis,
        is_proved: bool,
        folder: Folder,
        progress: &'a (dyn Fn(&Progress<'_>) + Sync),
    ) -> std::result::Result<Session<'a>, Error> {
        let trial = Trial::new(diagnosis, lab.limit(original));
        let expanded = preprocess(&written.tree.tokens, &trial.predefined(&written)?);
        let expanded = expanded
            .map(|tokens| Specimen { tree: Tree::parse(tokens), case: written.case.clone() });
        for start in expanded.into_iter().chain([written]) {
            let Some(evidence) = trial.test(&start, None, &AtomicBool::new(false))? else {
                continue;
            };
            let mut session = Session {
                guard: trial.learn_guard(&start, &evidence)?,
                is_cured_unoptimised: None,
                best: Step::new(&start, evidence),
                earlier: Vec::new(),
                size: Size::of(original),
                candidates: AtomicUsize::new(0),
                lab,
                original,
                is_proved,
                trial,
                folder,
                progress,
            };
            session.save_interim(&start)?;
            return Ok(session);
        }
        Err(Error::NoFault(UNSTEADY))
    }

    /// Searches, and confirms the result in new processes. If the fault does not show there, it
    /// hung on what ran before: the search goes back, and on with a new process for each run.
    pub fn finish(mut self, jobs: usize) -> std::result::Result<Reduction, Error> {
        let (best, case, report) = loop {
            search(self.best.specimen(), &mut self, jobs)?;
            let steps = self.earlier.len();
            let confirmed = self.last_confirmed()?;
            if self.earlier.len() == steps || self.trial.culprit.is_forgetful {
                break confirmed;
            }
            self.trial.culprit.is_forgetful = true;
            self.guard = self.trial.learn_guard(&confirmed.0, &self.best.evidence)?;
        };
        self.guard = self.trial.learn_guard(&best, &self.best.evidence)?;
        self.is_cured_unoptimised = self.trial.is_cured_unoptimised(&best, &self.best.evidence)?;
        let (files, caveats) = self.save(&best, Some(&report))?;
        Ok(Reduction {
            verdict: report.verdict,
            driver: self.trial.culprit.target.name.clone(),
            fault: self.trial.fault,
            is_cured_unoptimised: self.is_cured_unoptimised,
            before: Size::of(self.original),
            after: Size::of(&case),
            candidates: self.candidates.into_inner(),
            case,
            caveats,
            files,
        })
    }

    /// Goes back, in growing strides, to a step whose fault `quadriga check` shows.
    fn last_confirmed(&mut self) -> std::result::Result<(Specimen, Case, Report), Error> {
        self.tell("Confirming the result", false);
        for stride in (0..).map(|power| 1usize << power) {
            let specimen = self.best.specimen();
            let case = self.written_case(&specimen);
            let report = self.lab.check(&case)?;
            let is_same = |found: Diagnosis| match self.trial.fault {
                Fault::Finding(kind) => report.findings.iter().any(|finding| finding.kind == kind),
                _ => {
                    (&found.fault, &found.culprit.name)
                        == (&self.trial.fault, &self.trial.culprit.target.name)
                }
            };
            if diagnose(&case, &report).is_ok_and(is_same) {
                return Ok((specimen, case, report));
            }
            let from = self.earlier.len().saturating_sub(stride);
            let Some(step) = self.earlier.drain(from..).next() else { break };
            self.best = step;
        }
        Err(Error::NoFault(UNSTEADY))
    }

    /// The best case, with Oclgrind's results as what it should give.
    fn expecting(&self, best: &Specimen) -> Case {
        let mut case = best.to_case();
        let reference = self.best.evidence.simulated.outcome.finished();
        let reference = reference.filter(|_| self.best.evidence.faulty.is_some());
        for (argument, output) in case.arguments.iter_mut().zip(reference.into_iter().flatten()) {
            if let Binding::Buffer(buffer) = &mut argument.binding {
                buffer.expect.clone_from(output);
            }
        }
        case
    }

    /// Unless the user's `expect` convicted the driver, Oclgrind's results prove nothing.
    fn written_case(&self, best: &Specimen) -> Case {
        if self.is_proved { self.expecting(best) } else { best.to_case() }
    }

    fn save(&self, best: &Specimen, report: Option<&Report>) -> Result<(Vec<String>, Vec<String>)> {
        let (case, expecting) = (self.written_case(best), self.expecting(best));
        let caveats = self.guard.caveats(best);
        let account = Account {
            case: &case,
            expecting: &expecting,
            before: Size::of(self.original),
            trial: &self.trial,
            evidence: &self.best.evidence,
            report,
            is_cured_unoptimised: self.is_cured_unoptimised,
            caveats: &caveats,
            seconds: self.lab.limit(self.original).as_secs().clamp(1, 86_400),
        };
        Ok((self.folder.save(&account)?, caveats))
    }

    fn save_interim(&mut self, best: &Specimen) -> Result<()> {
        /// More data would take longer to write out as programs than to shrink.
        const MOST_BYTES: usize = 4 << 20;
        self.size = Size::of(&best.to_case());
        if self.size.bytes <= MOST_BYTES {
            self.save(best, None)?;
            self.tell("Saved", true);
        }
        Ok(())
    }

    fn tell(&self, step: &str, is_smaller: bool) {
        let candidates = self.candidates.load(Ordering::Relaxed);
        (self.progress)(&Progress { step, size: self.size, candidates, is_smaller });
    }
}

const UNSTEADY: &str = "the fault did not show again; it may depend on timing, or if it was a hang, \
    the run may only be slow: raise --timeout";

impl Judge for Session<'_> {
    type Proof = Evidence;

    fn admits(&self, pass: &Pass) -> bool {
        pass.role != Role::Confine || self.trial.fault != Fault::Finding(FindingKind::OutOfBounds)
    }

    /// Learns what an interrupted report needs. What the guard tolerates may have gone.
    fn begin_round(&mut self, best: &Specimen) -> Result<()> {
        if self.earlier.is_empty() {
            return Ok(());
        }
        self.is_cured_unoptimised = self.trial.is_cured_unoptimised(best, &self.best.evidence)?;
        if !self.guard.is_perfect() {
            self.guard = self.trial.learn_guard(best, &self.best.evidence)?;
        }
        Ok(())
    }

    fn judge(
        &self,
        candidate: &Specimen,
        pass: &Pass,
        cancel: &AtomicBool,
    ) -> Result<Option<Evidence>> {
        self.candidates.fetch_add(1, Ordering::Relaxed);
        self.tell(&format!("Shrinking {}", pass.name), false);
        self.trial.test(candidate, Some((&self.best.evidence, &self.guard)), cancel)
    }

    fn accept(&mut self, best: &Specimen, evidence: Evidence) -> Result<()> {
        /// Steps that are further back, but for the first, are forgotten.
        const REMEMBERED: usize = 64;
        self.earlier.push(std::mem::replace(&mut self.best, Step::new(best, evidence)));
        if self.earlier.len() > REMEMBERED {
            self.earlier.remove(1);
        }
        if !self.guard.is_instrumented() {
            self.guard = self.trial.learn_guard(best, &self.best.evidence)?;
        }
        self.save_interim(best)
    }
}
