//! How a kernel's lines are shared among the items of a group.

use super::tuning::Tuning;
use crate::Precision;
use crate::lengths::{LARGEST_RADIX, is_smooth};

/// Items that execute together.
const WARP: usize = 32;

/// What a stage's twiddles and exchange cost, as against one level of radix-2 butterflies.
const STAGE_COST: f64 = 4.0;

#[derive(Clone, Debug, PartialEq, Eq)]
/// SWEEP
#[allow(missing_docs)]
pub struct Geometry {
    /// Of the stages, in order.
    pub radices: Vec<usize>,
    /// The items that share a line.
    pub items: usize,
    /// The lines in a group.
    pub lines: usize,
    /// Whether real and imaginary parts pass through local memory one after the other.
    pub is_split: bool,
    pub registers: usize,
    pub multiplies: bool,
}

/// What a geometry is chosen for.
pub(super) struct Demand {
    pub precision: Precision,
    /// The length that the stages work on.
    pub len: usize,
    /// If neighbouring items go across lines to load or to store, the bytes in an element there.
    pub across: Option<usize>,
}

impl Geometry {
    pub(super) fn choose(demand: &Demand, tuning: &Tuning) -> Geometry {
        let (len, bytes) = (demand.len, demand.precision.complex().size());
        if let Some((_, forced)) = tuning.forced.iter().find(|(across, it)| {
            *across == demand.across.is_some() && it.radices.iter().product::<usize>() == len
        }) {
            return forced.clone();
        }
        let room = (tuning.group_points(demand.precision) / len).clamp(1, tuning.max_group);
        let abreast = demand.across.map_or(1, |element| tuning.across_bytes / element);
        let abreast = abreast.clamp(1, 1 << room.ilog2());
        let points = tuning.item_points.min(tuning.item_bytes / bytes);
        let points = points.max((len * abreast).div_ceil(tuning.max_group));
        let fewest_items = if demand.across.is_some() { 1 } else { tuning.sector_bytes / bytes };

        let candidates =
            factorings(len, points.max(LARGEST_RADIX)).into_iter().flat_map(|radices| {
                let counts = radices.iter().flat_map(|radix| {
                    (1..=points.div_ceil(*radix)).map(move |turns| (len / radix).div_ceil(turns))
                });
                let counts = counts.map(|items| items.min(tuning.max_group / abreast));
                counts.map(|items| (radices.clone(), items)).collect::<Vec<_>>()
            });
        let cost = |(radices, items): &(Vec<usize>, usize)| {
            let staging = if *items < fewest_items { 2.0 * STAGE_COST } else { 0.0 };
            stage_costs(len, radices, *items, points) + staging
        };
        let (radices, items) =
            candidates.min_by(|a, b| cost(a).total_cmp(&cost(b))).expect("a length has factors");

        let usual = (tuning.group / items).clamp(1, room);
        let lines = if demand.across.is_some() {
            abreast.max(1 << usual.ilog2())
        } else {
            let idle =
                |lines: &usize| 8 * ((lines * items).wrapping_neg() % WARP) / (lines * items);
            (usual..=(2 * usual).min(room).min(tuning.max_group / items))
                .min_by_key(idle)
                .unwrap_or(1)
        };
        let is_split = lines * len * bytes > tuning.tile_bytes;
        let registers = (65536 / (items * lines).next_multiple_of(4 * WARP) / 8 * 8).min(255);
        Geometry { radices, items, lines, is_split, registers, multiplies: false }
    }

    /// The items in a group.
    pub(super) fn group(&self) -> usize {
        self.items * self.lines
    }
}

/// The work for each point, counting that of idle items, and worse the further an item is from
/// holding `points` points.
fn stage_costs(len: usize, radices: &[usize], items: usize, points: usize) -> f64 {
    let held = |radix: &usize| (len / radix).div_ceil(items) * radix;
    let stage =
        |radix: &usize| (held(radix) * items) as f64 * (STAGE_COST + (*radix as f64).log2());
    let load = radices.iter().map(held).max().unwrap_or(1) as f64 / points as f64;
    let penalty = if load > 1.0 { load } else { 1.0 + (1.0 - load) / 16.0 };
    radices.iter().map(stage).sum::<f64>() / len as f64 * penalty
}

/// The ways to write `len` as a product of descending radices of at most `largest`.
fn factorings(len: usize, largest: usize) -> Vec<Vec<usize>> {
    debug_assert!(is_smooth(len));
    let mut all = Vec::from_iter((len <= largest).then(|| vec![len]));
    for radix in (2..=largest.min(len / 2)).rev().filter(|&radix| len.is_multiple_of(radix)) {
        let rests = factorings(len / radix, radix).into_iter();
        all.extend(rests.map(|rest| [vec![radix], rest].concat()));
    }
    all
}
