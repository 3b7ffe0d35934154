//! The reverse Cuthill-McKee order, from George and Liu's pseudo-peripheral starting node.

use super::{Pattern, reorder};
use crate::{Result, Threads};

/// The search for a start seldom gains after its second round.
const MOST_ROUNDS: usize = 6;

pub(super) fn measure(pattern: Pattern) -> usize {
    let reach = |row| {
        let ends = [pattern.row(row).first(), pattern.row(row).last()];
        ends.into_iter().flatten().map(move |&col| row.abs_diff(col as usize))
    };
    (0..pattern.rows()).flat_map(reach).max().unwrap_or(0)
}

pub(super) fn reverse_cuthill_mckee(pattern: Pattern, threads: &Threads) -> Result<Vec<u32>> {
    let transpose = reorder::transpose_pattern(pattern, threads)?;
    let is_symmetric = pattern.offsets == transpose.offsets && pattern.columns == transpose.columns;
    let mut search = Search {
        sides: if is_symmetric { vec![pattern] } else { vec![pattern, transpose.pattern()] },
        is_reached: vec![false; pattern.rows()],
        order: Vec::with_capacity(pattern.rows()),
    };
    for seed in 0..pattern.rows() {
        if search.is_reached[seed] {
            continue;
        }
        let before = search.order.len();
        let (mut depth, mut farthest) = search.spread(seed as u32);
        for _ in 0..MOST_ROUNDS {
            search.order.drain(before..).for_each(|node| search.is_reached[node as usize] = false);
            let last_depth = depth;
            (depth, farthest) = search.spread(farthest);
            if depth <= last_depth {
                break;
            }
        }
    }
    search.order.reverse();
    Ok(search.order)
}

struct Search<'a> {
    /// The graph is the union of these.
    sides: Vec<Pattern<'a>>,
    is_reached: Vec<bool>,
    order: Vec<u32>,
}

impl Search<'_> {
    /// Appends a component breadth first, each node's neighbours by degree. Gives the number of
    /// levels, and the node of least degree in the last.
    fn spread(&mut self, root: u32) -> (usize, u32) {
        let Search { sides, is_reached, order } = self;
        let neighbours = |node: u32| sides.iter().map(move |side| side.row(node as usize));
        let rank = |&node: &u32| (neighbours(node).map(<[u32]>::len).sum::<usize>(), node);
        let (mut level, mut depth) = (order.len()..order.len() + 1, 1);
        is_reached[root as usize] = true;
        order.push(root);
        loop {
            for place in level.clone() {
                let first = order.len();
                for &next in neighbours(order[place]).flatten() {
                    if !std::mem::replace(&mut is_reached[next as usize], true) {
                        order.push(next);
                    }
                }
                order[first..].sort_unstable_by_key(rank);
            }
            if order.len() == level.end {
                return (depth, order[level].iter().copied().min_by_key(rank).unwrap_or(root));
            }
            (level, depth) = (level.end..order.len(), depth + 1);
        }
    }
}
