//! Pads the tile of an exchange, so that items that run together touch different banks.
//!
//! The addresses are known when the kernel is made, so each padding is simply tried on them.

use super::{Group, Place};
use crate::opencl::code::Int;

/// What local memory serves at once: 32 banks of 4 bytes.
const ROW_BYTES: usize = 128;

/// How many items a padding is tried on.
const SAMPLE: usize = 64;

/// Where points lie in local memory.
pub(super) struct Tile {
    /// The distance between lines.
    pub pitch: usize,
    /// After each `block` points there is a `gap`.
    block: usize,
    gap: usize,
}

impl Tile {
    pub fn address<'c>(&self, at: Place<'c>) -> Int<'c> {
        at.line * self.pitch + at.index + at.index.div_rem(self.block).0 * self.gap
    }

    /// How many turns it takes to serve these lines and indices, with so many banks.
    fn turns(&self, points: &[(usize, usize)], banks: usize) -> usize {
        let mut loads = [0; ROW_BYTES / 4];
        for (line, index) in points {
            loads[(line * self.pitch + index + index / self.block * self.gap) % banks] += 1;
        }
        loads.into_iter().max().unwrap_or(0)
    }
}

/// The tile of at most `room` words in which typical `accesses` to lines of `len` points collide
/// least. Gaps may follow multiples of one of `blocks`.
pub(super) fn arrange<'c>(
    group: &Group<'c>,
    accesses: [Place<'c>; 2],
    len: usize,
    blocks: &[usize],
    room: usize,
) -> Tile {
    let (banks, geometry) = (ROW_BYTES / group.word_bytes(), group.geometry);
    let items: Vec<_> = (0..geometry.group().min(SAMPLE)).collect();
    // A place that comes from a table is as good as random, and gives no request.
    let request = |at: Place<'c>, items: &[usize]| {
        let of = |int: Int<'c>, item| Some(int.evaluate(group.item, item)? as usize);
        let points = items.iter().map(|&item| of(at.line, item).zip(of(at.index, item)));
        let mut points = points.collect::<Option<Vec<_>>>()?;
        points.sort_unstable();
        points.dedup();
        Some(points)
    };
    let requests: Vec<_> = items
        .chunks(banks)
        .flat_map(|items| accesses.map(|at| request(at, items)))
        .flatten()
        .collect();

    let mut blocks: Vec<_> =
        blocks.iter().flat_map(|&it| [it, banks.next_multiple_of(it)]).collect();
    blocks.retain(|&block| block < len && len.is_multiple_of(block));
    blocks.dedup();
    let gaps = (1..banks).flat_map(|gap| blocks.iter().map(move |&block| (block, gap)));
    let mut best = (usize::MAX, Tile { pitch: len, block: len, gap: 0 });
    for (block, gap) in [(len, 0)].into_iter().chain(gaps) {
        let shortest = len + (len - 1) / block * gap;
        let pitches = (shortest..).take(if geometry.lines > 1 { banks } else { 1 });
        // More than half as much again would cost more in occupancy than it saves.
        for pitch in
            pitches.take_while(|&pitch| pitch * geometry.lines <= room && 2 * pitch <= 3 * len)
        {
            let tile = Tile { pitch, block, gap };
            let turns = requests.iter().map(|points| tile.turns(points, banks)).sum();
            if turns == requests.len() {
                return tile;
            } else if turns < best.0 {
                best = (turns, tile);
            }
        }
    }
    best.1
}
