//! How a kernel's lines are shared among the items of a group.

use super::tuning::Tuning;
use crate::Precision;
use crate::lengths::LARGEST_RADIX;

/// Items that execute together.
const WARP: usize = 32;

/// The 32-bit registers of a group on NVIDIA's chips.
const GROUP_REGISTERS: usize = 1 << 16;

/// What a stage's twiddles and exchange cost, as against one level of radix-2 butterflies.
const STAGE_COST: f64 = 4.0;

#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct Geometry {
    /// Of the stages in order, for one axis of the line after another.
    pub radices: Vec<usize>,
    /// The items that share a line.
    pub items: usize,
    /// The lines in a group.
    pub lines: usize,
    /// Whether real and imaginary parts pass through local memory one after the other.
    pub is_split: bool,
    /// The most that NVIDIA's compiler may give an item.
    pub registers: usize,
}

/// What a geometry is chosen for.
pub(super) struct Demand<'a> {
    pub precision: Precision,
    /// The lengths that the stages work on, one for each axis of a line.
    pub lens: &'a [usize],
    /// If neighbouring items go across lines to load or to store, the bytes in an element there.
    pub across: Option<usize>,
    /// Whether it is one real transform of pairs, each of which needs its opposite.
    pub is_packed: bool,
    /// Whether the points are multiplied by the twiddles between two sweeps.
    pub is_twiddled: bool,
}

impl Geometry {
    pub fn choose(demand: &Demand<'_>, tuning: &Tuning) -> Geometry {
        let (len, bytes) =
            (demand.lens.iter().product::<usize>(), demand.precision.complex().size());
        let most = tuning.max_group.min(tuning.tile_bytes / bytes).max(1);
        let room = (tuning.group_points(demand.precision) / len).clamp(1, most);
        let abreast = demand.across.map_or(1, |element| abreast(demand, tuning, element, room));
        let (radices, items) = Search::new(demand, tuning, abreast).best();

        let room = room.min(tuning.max_group / items);
        // Opposites take one more exchange, at whose barriers a smaller group waits less.
        let usual = ((tuning.group >> u8::from(demand.is_packed)) / items).clamp(1, room);
        let lines = match demand.across {
            Some(_) => abreast.max(1 << usual.ilog2()),
            None => {
                let fills_warps =
                    |lines: &usize| 8 * lines * items >= 7 * (lines * items).next_multiple_of(WARP);
                (usual..=room.min(2 * usual + 1)).find(fills_warps).unwrap_or(usual)
            }
        };
        Geometry {
            is_split: lines * len * bytes > tuning.tile_bytes,
            registers: registers(lines * items, held(len, &radices, items) * bytes),
            radices,
            items,
            lines,
        }
    }

    /// The items in a group.
    pub fn group(&self) -> usize {
        self.items * self.lines
    }
}

/// Twice an item's data leaves room for a butterfly. Beyond that, two groups should fit.
fn registers(group: usize, held_bytes: usize) -> usize {
    let fewest = (GROUP_REGISTERS / (2 * group)).clamp(64, 128);
    let allowed = GROUP_REGISTERS / group.next_multiple_of(4 * WARP) / 8 * 8;
    (2 * held_bytes / 4).clamp(fewest, 255).min(allowed)
}

/// How many neighbouring lines a group takes, of the `room` that it has, if their elements have so
/// many bytes. Sweeps that wait for many table entries do better in smaller groups, two at a time.
fn abreast(demand: &Demand<'_>, tuning: &Tuning, element: usize, room: usize) -> usize {
    let is_slow = demand.is_packed || demand.is_twiddled && demand.precision == Precision::Double;
    let is_halved = is_slow && room * element >= 4 * tuning.sector_bytes;
    let wanted = (tuning.across_bytes / element) >> u8::from(demand.is_twiddled);
    wanted.min(1 << room.ilog2() >> u8::from(is_halved)).max(1)
}

/// The choice of radices, and of the items to a line.
struct Search<'a> {
    lens: &'a [usize],
    len: usize,
    /// How many points an item should hold, and may hold if that saves a stage.
    points: (usize, usize),
    most_items: usize,
    /// With fewer items, a line has to be staged on its way in and out.
    fewest_items: usize,
}

impl<'a> Search<'a> {
    fn new(demand: &Demand<'a>, tuning: &Tuning, abreast: usize) -> Search<'a> {
        let (len, bytes) =
            (demand.lens.iter().product::<usize>(), demand.precision.complex().size());
        let (mut most_items, largest) = (tuning.max_group / abreast, tuning.item_bytes / bytes);
        if demand.across.is_none() {
            most_items = most_items.min(tuning.group_bytes / tuning.item_bytes).max(1);
        }
        let usual = tuning.item_points.min(largest).max(len.div_ceil(most_items));
        // Large items take twice as long to compile, and pay only by sharing twiddles or saving
        // an exchange in rounds.
        let is_large = demand.is_twiddled || 2 * len * bytes > tuning.group_bytes;
        let points = (usual, if is_large { usual.max(largest) } else { usual });
        let fewest_items = if demand.across.is_some() { 1 } else { tuning.run_bytes / bytes };
        Search { lens: demand.lens, len, points, most_items, fewest_items }
    }

    fn best(&self) -> (Vec<usize>, usize) {
        let extend = |starts: Vec<Vec<usize>>, &len: &usize| {
            let mut ends = factorings(len, self.points.1.max(LARGEST_RADIX));
            let fewest = ends.iter().map(Vec::len).min().expect("the length is smooth");
            ends.retain(|end| end.len() <= fewest + 1);
            let joined = |start: &Vec<usize>| {
                Vec::from_iter(ends.iter().map(|end| [&start[..], end].concat()))
            };
            starts.iter().flat_map(joined).collect()
        };
        let all: Vec<Vec<usize>> = self.lens.iter().fold(vec![Vec::new()], extend);
        let mut best = (f64::INFINITY, &all[0], 1);
        for radices in &all {
            for radix in radices {
                for turns in 1..=self.points.1.div_ceil(*radix) {
                    let items = (self.len / radix).div_ceil(turns).min(self.most_items);
                    let cost = self.cost(radices, items);
                    best = if cost < best.0 { (cost, radices, items) } else { best };
                }
            }
        }
        (best.1.clone(), best.2)
    }

    /// The work for each point, counting that of idle items.
    fn cost(&self, radices: &[usize], items: usize) -> f64 {
        let stage = |&radix: &usize| {
            let busy = self.len as f64 / (held(self.len, &[radix], items) * items) as f64;
            // The last term favours equal radices.
            (STAGE_COST + (radix as f64).log2() + radix as f64 / 64.0) / busy
        };
        let staging = if items < self.fewest_items { 2.0 * STAGE_COST } else { 0.0 };
        let held = held(self.len, radices, items) as f64;
        let crowding = (held / self.points.1 as f64).max(1.0);
        let distance = (held / self.points.0 as f64).log2().abs();
        (radices.iter().map(stage).sum::<f64>() + staging) * crowding + distance / 2.0
    }
}

/// The most points that an item holds in any stage.
fn held(len: usize, radices: &[usize], items: usize) -> usize {
    radices.iter().map(|radix| (len / radix).div_ceil(items) * radix).max().unwrap_or(1)
}

/// The ways to write `len` as a product of descending radices of at most `largest`.
fn factorings(len: usize, largest: usize) -> Vec<Vec<usize>> {
    let mut all = Vec::from_iter((len <= largest).then(|| vec![len]));
    for radix in (2..=largest.min(len / 2)).rev().filter(|&radix| len.is_multiple_of(radix)) {
        let rests = factorings(len / radix, radix).into_iter();
        all.extend(rests.map(|rest| [vec![radix], rest].concat()));
    }
    all
}
