//! Finds the best variant for a product that works on this device.

use std::collections::HashMap;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, OnceLock};

use quadriga_core::Scalar;
use quadriga_opencl::{Context, Result};
use quadriga_tuning::{Choice, Class, Family, Lookup, Number, Origin, Target, Variant};

use super::{Candidate, Job};
use crate::opencl::Policy;

struct Contender<T> {
    candidate: Candidate<T>,
    has_failed: AtomicBool,
}

/// In order of preference. The last needs no check.
type Ranking<T> = Vec<Arc<Contender<T>>>;

pub(in crate::opencl) struct Chooser<T> {
    target: Target,
    /// For each class, in full precision and with tf32 allowed.
    rankings: Vec<[Ranking<T>; 2]>,
}

impl<T: Scalar> Chooser<T> {
    pub fn new(context: &Context, target: Target) -> Result<Self> {
        let lookup = context.state::<OnceLock<Lookup>>();
        let lookup = lookup.get_or_init(|| Lookup::in_cache(context.cache_dir()));
        let full = Number::of::<T>();
        let safe = Variant::safe(&target, full);

        // Classes that want the same variant share its programs and its verdict.
        let mut known: HashMap<_, Arc<Contender<T>>> = HashMap::new();
        let mut rank = |number, class| -> Result<Ranking<T>> {
            let mut ranking = Vec::new();
            for Choice { variant, origin } in lookup.choices(&target, number, class) {
                let mut candidate = Candidate::new(variant, number)?;
                let is_ours = origin != Origin::User && variant.family() == Family::Packed;
                if is_ours || variant == safe {
                    candidate = candidate.trusted();
                }
                let contender = Arc::new(Contender { candidate, has_failed: false.into() });
                ranking.push(known.entry((variant, number)).or_insert(contender).clone());
            }
            Ok(ranking)
        };
        let mut rankings = Vec::new();
        for &class in Class::all_on(&target) {
            let exact = rank(full, class)?;
            let rounded = if full == Number::F32 { rank(Number::Tf32, class)? } else { Vec::new() };
            rankings.push([exact.clone(), [rounded, exact].concat()]);
        }
        Ok(Chooser { target, rankings })
    }

    /// A variant that fails its check in one layout is barred in all, with one warning.
    pub fn choose(&self, context: &Context, policy: Policy, job: &Job<'_, T>) -> &Candidate<T> {
        let class = Class::of(&self.target, Number::of::<T>(), job.sizes, job.share());
        let class = if policy.spare_units > 0 { class.leaving_room(&self.target) } else { class };
        let ranking = &self.rankings[class as usize][usize::from(policy.allows_tf32)];
        let (last, better) = ranking.split_last().expect("the safe variant is always there");
        for Contender { candidate, has_failed } in better.iter().map(Arc::as_ref) {
            if has_failed.load(Ordering::Relaxed) {
                continue;
            }
            match candidate.kernels(context, job) {
                Ok(_) => return candidate,
                Err(_) if has_failed.swap(true, Ordering::Relaxed) => {}
                Err(error) => quadriga_opencl::warn(format_args!(
                    "the {} product `{}` failed its check on {}, so a slower one is used; \
                     `quadriga tune` finds the best that works: {error}",
                    candidate.number,
                    candidate.variant,
                    context.info().name
                )),
            }
        }
        &last.candidate
    }
}
