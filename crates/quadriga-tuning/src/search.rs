//! Which variant to try next, and what has been learned so far.
//!
//! The variants that would be used untuned go first. After them, each type and class in turn offers
//! the untried variant that is nearest to its leader. A trial times its variant in every class,
//! since the build is what takes long.

use std::collections::{HashSet, VecDeque};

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
    pub outcome: Result<Vec<(Class, f64)>, String>,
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

    /// Puts each family's leaders in the place of the device's entries. A class waits until its
    /// incumbents have been tried, so that a search cut short never makes things worse.
    pub fn record_in(&self, database: &mut Database) {
        let tried: HashSet<_> = self.trials.iter().map(|t| (t.number, t.variant)).collect();
        for rivals in self.incumbents.chunk_by(|a, b| (a.0, a.1) == (b.0, b.1)) {
            let (number, class, identity) = (rivals[0].0, rivals[0].1, &self.target.identity);
            if !rivals.iter().all(|&(_, _, variant)| tried.contains(&(number, variant))) {
                continue;
            }
            database.forget(identity, number, class);
            for family in Family::ALL {
                if let Some((kernel, gflops)) = self.leader(number, class, Some(family)) {
                    let (identity, gflops) = (identity.clone(), significant(gflops));
                    database.record(Entry { identity, number, class, gflops, kernel });
                }
            }
        }
    }
}

/// Four digits.
fn significant(value: f64) -> f64 {
    format!("{value:.3e}").parse().expect("it is a number")
}
