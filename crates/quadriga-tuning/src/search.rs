//! Which variant to try next, and what has been learned so far.
//!
//! The variants that would be used untuned go first. After them, each type and class in turn offers
//! the untried variant that is nearest to its leader. A trial times its variant in every class,
//! since the build is what takes long.

use std::collections::{HashMap, HashSet, VecDeque};

use serde::{Deserialize, Serialize};

use crate::{Class, Database, Entry, Family, Lookup, Number, Target, Variant};

/// A later variant must be this much faster to take the lead, or noise would decide.
const MARGIN: f64 = 1.015;

/// What came of one variant in one type.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Trial {
    /// The type.
    pub number: Number,
    /// The variant.
    pub variant: Variant,
    /// Its GFLOP/s in each class, or why it has none.
    pub outcome: Result<Vec<(Class, f64)>, Failure>,
}

/// Why a trial gave no speed.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Failure {
    /// What it says of the variant.
    pub fault: Fault,
    /// What happened.
    pub reason: String,
}

/// What a failure says of its variant.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Fault {
    /// It gave a wrong result.
    Wrong,
    /// It does not build or launch, or it crashed.
    Broken,
    /// It ran out of time or resources, and may yet be the best.
    Starved,
}

/// The search on one device.
pub struct Search {
    target: Target,
    trials: Vec<Trial>,
    /// What has been tried, or handed out.
    seen: HashSet<(Number, Variant)>,
    /// What [`Lookup`] chose when the search began.
    incumbents: Vec<(Number, Class, Variant)>,
    /// Those that may have untried variants, the next to offer one first.
    turns: VecDeque<(Number, Class)>,
}

impl Search {
    /// Goes on from `trials`, in those of `numbers` that the device has.
    pub fn new(target: Target, lookup: &Lookup, numbers: &[Number], trials: Vec<Trial>) -> Search {
        let classes = |&number| Class::all_on(&target).iter().map(move |&class| (number, class));
        let numbers = numbers.iter().filter(|&&number| target.supports(number));
        let turns: VecDeque<_> = numbers.flat_map(classes).collect();
        let chosen = |&(number, class): &(Number, Class)| {
            let choices = lookup.choices(&target, number, class);
            choices.into_iter().map(move |choice| (number, class, choice.variant))
        };
        let incumbents = turns.iter().flat_map(chosen).collect();
        let seen = trials.iter().map(|trial| (trial.number, trial.variant)).collect();
        Search { target, trials, seen, incumbents, turns }
    }

    /// Every trial so far, the earliest first.
    pub fn trials(&self) -> &[Trial] {
        &self.trials
    }

    /// A variant that has not been handed out, unless the whole space has.
    pub fn offer(&mut self) -> Option<(Number, Variant)> {
        let mut incumbents = self.incumbents.iter().map(|&(number, _, variant)| (number, variant));
        let mut offer = incumbents.find(|candidate| !self.seen.contains(candidate));
        while offer.is_none() {
            let (number, class) = self.turns.pop_front()?;
            offer = self.nearest_untried(number, class).map(|variant| (number, variant));
            self.turns.extend(offer.map(|_| (number, class)));
        }
        self.seen.extend(offer);
        offer
    }

    fn nearest_untried(&self, number: Number, class: Class) -> Option<Variant> {
        let first = self.incumbents.iter().find(|&&(n, c, _)| (n, c) == (number, class))?;
        let centre = self.leader(number, class, None).map_or(first.2, |(variant, _)| variant);
        let is_open = |variant: &Variant| {
            variant.suits(&self.target, number)
                && class.admits(variant, number)
                && !self.seen.contains(&(number, *variant))
        };
        let rings = (1..).map(|distance| centre.at_distance(distance));
        rings.take_while(|ring| !ring.is_empty()).flatten().find(is_open)
    }

    /// The best variant so far with its GFLOP/s, of one family or of any.
    pub fn leader(
        &self,
        number: Number,
        class: Class,
        family: Option<Family>,
    ) -> Option<(Variant, f64)> {
        let timed = self.trials.iter().filter_map(|trial| {
            let is_of_family = family.is_none_or(|family| trial.variant.family() == family);
            let (_, gflops) = trial.outcome.as_ref().ok()?.iter().find(|(c, _)| *c == class)?;
            (trial.number == number && is_of_family).then_some((trial.variant, *gflops))
        });
        timed.reduce(|leader, next| if next.1 > MARGIN * leader.1 { next } else { leader })
    }

    /// Takes in what came of an offer.
    pub fn learn(&mut self, trial: Trial) {
        self.trials.push(trial);
    }

    /// Puts each family's leaders in the place of the device's entries. A class waits until each of
    /// its incumbents has had a verdict, so that a search cut short or starved never makes things
    /// worse. An entry goes only for a wrong result, or for a measured replacement.
    pub fn record_in(&self, database: &mut Database) {
        let fault = |trial: &Trial| trial.outcome.as_ref().err().map(|failure| failure.fault);
        let verdicts: HashMap<_, _> = (self.trials.iter())
            .map(|trial| ((trial.number, trial.variant), fault(trial)))
            .filter(|&(_, fault)| fault != Some(Fault::Starved))
            .collect();
        let identity = &self.target.identity;
        database.forget(|entry| {
            entry.identity == *identity
                && verdicts.get(&(entry.number, entry.kernel)) == Some(&Some(Fault::Wrong))
        });
        for rivals in self.incumbents.chunk_by(|a, b| (a.0, a.1) == (b.0, b.1)) {
            let (number, class) = (rivals[0].0, rivals[0].1);
            let is_judged = |variant| verdicts.contains_key(&(number, variant));
            if !rivals.iter().all(|&(_, _, variant)| is_judged(variant)) {
                continue;
            }
            for family in Family::ALL {
                let Some((kernel, gflops)) = self.leader(number, class, Some(family)) else {
                    continue;
                };
                let (identity, gflops) = (identity.clone(), significant(gflops));
                let entry = Entry { identity, number, class, gflops, kernel };
                // One that was imported meanwhile stays if it is faster, as in any merge.
                let is_beaten = database.entries().iter().any(|known| {
                    known.key() == entry.key()
                        && known.gflops >= gflops
                        && !is_judged(known.kernel)
                        && known.kernel.suits(&self.target, number)
                });
                if !is_beaten {
                    database.record(entry);
                }
            }
        }
    }
}

/// Four digits.
fn significant(value: f64) -> f64 {
    format!("{value:.3e}").parse().expect("it is a number")
}
