//! The order in which a factorisation's panels are factored and applied.
//!
//! The columns are taken in slabs. Within a slab, each panel is applied to all the later columns
//! at once: first to the next panel's, so that it can be factored beside the rest of the update.
//! Later slabs are left alone, so they need not have arrived from the host yet, or fit.
//!
//! ```text
//!      done      │      in hand      │     next     │   untouched
//!  ──────────────┼───┬───┬───┬───────┼──────────────┼──────────────
//!                │   │k−1│ k │ bulk  │ catches up   │ is fetched
//! ```
//!
//! If the device holds everything, the next slab catches up a little at every step, which keeps
//! work beside every panel and behind every transfer. If not, a slab catches up when its turn
//! comes, so that only one is on the device while the earlier panels pass.

use std::ops::Range;

use super::cut::{Cut, Groups, Share};
use super::status::Status;
use super::steps::{Steps, Urgency};
use crate::{Matrix, Result, Runtime};

/// What a factorisation does to its columns of tiles.
pub(super) trait Elimination<T> {
    /// Factors panel `k`, which has had every earlier one applied.
    fn factor(&self, steps: Steps, k: usize) -> Result<()>;
    /// Applies `panels` to `cols`. Neither is empty.
    fn update(&self, steps: Steps, panels: Range<usize>, cols: Range<usize>) -> Result<()>;
    /// What the factorisation uses of a column.
    fn column(&self, col: usize) -> Result<Matrix<T>>;
}

#[derive(Clone, Debug, PartialEq)]
enum Step {
    Factor(usize),
    Update { urgency: Urgency, panels: Range<usize>, cols: Range<usize> },
    Fetch(usize),
}

/// Submits the factorisation of `tiles` columns.
pub(super) fn submit<T: crate::array::Inexact>(
    runtime: &Runtime,
    cut: Cut,
    tiles: usize,
    status: Option<&Status>,
    elimination: &dyn Elimination<T>,
) -> Result<()> {
    // Updates that all write one word form a chain, which a device keeps on one queue. Two of them
    // at once would take the room that each leaves for the panel.
    let baton = cut.is_for_one_device().then(|| runtime.zeros::<u32>(1));
    let steps = |urgency| {
        // A device issues in the order below, which starts the bulk before the panel beside it.
        let urgency = if baton.is_some() { Urgency::Bulk } else { urgency };
        Steps::new(runtime, urgency).part_of(status)
    };
    order(tiles, cut.slabs, cut.is_paced).into_iter().try_for_each(|step| match step {
        Step::Factor(k) => {
            // On ranks there is one slab, so the panel before has been applied to every column.
            if let Some(spent) = k.checked_sub(1).filter(|_| cut.is_for_ranks) {
                elimination.column(spent)?.drop_copies()?;
            }
            elimination.factor(steps(Urgency::Panel), k)
        }
        Step::Update { urgency, panels, cols } => {
            let spare = if urgency == Urgency::Bulk { cut.spare } else { Share::default() };
            elimination.update(steps(urgency).chained(baton.as_ref(), spare), panels, cols)
        }
        Step::Fetch(col) => steps(Urgency::Bulk).fetch(&elimination.column(col)?),
    })
}

fn order(tiles: usize, slabs: Groups, is_paced: bool) -> Vec<Step> {
    let slabs: Vec<_> = slabs.of(0..tiles).collect();
    let mut steps = Vec::new();
    // The panels that the slab in hand has had, and those that the next has.
    let mut ahead = 0;
    for (index, slab) in slabs.iter().enumerate() {
        let mut applied = std::mem::take(&mut ahead);
        let next = slabs.get(index + 1).filter(|_| is_paced).cloned().unwrap_or(tiles..tiles);
        for k in slab.clone() {
            let mut update = |urgency, panels: Range<usize>, cols: Range<usize>| {
                if !panels.is_empty() && !cols.is_empty() {
                    steps.push(Step::Update { urgency, panels, cols });
                }
            };
            let urgent = if is_paced || k > slab.start { k + 1 } else { slab.end };
            update(Urgency::LookAhead, applied..k, k..urgent);
            update(Urgency::Bulk, applied..k, urgent..slab.end);
            applied = k;
            if !next.is_empty() {
                let share = k * (k + 1 - slab.start) / slab.len();
                update(Urgency::Bulk, ahead..share, next.clone());
                ahead = share;
            }
            steps.push(Step::Factor(k));
            // A slab of one column is fetched by its first update, in one piece just as small.
            let wanted = next.end + k - slab.start;
            steps.extend((slab.len() > 1 && wanted < tiles).then_some(Step::Fetch(wanted)));
        }
    }
    steps
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_column_gets_each_earlier_panel_once_and_in_order() {
        for (tiles, width) in (0..14).flat_map(|tiles| (1..7).map(move |width| (tiles, width))) {
            for is_paced in [false, true] {
                let (mut applied, mut factored) = (vec![0; tiles], 0);
                for step in order(tiles, Groups(width), is_paced) {
                    match step {
                        Step::Factor(k) => {
                            assert_eq!((applied[k], factored), (k, k));
                            factored += 1;
                        }
                        Step::Update { panels, cols, .. } => {
                            assert!(panels.end <= factored && panels.end <= cols.start);
                            assert!(applied[cols.clone()].iter().all(|&had| had == panels.start));
                            applied[cols].fill(panels.end);
                        }
                        Step::Fetch(col) => assert!(is_paced && applied[col] == 0),
                    }
                }
                assert_eq!(factored, tiles);
            }
        }
    }
}
