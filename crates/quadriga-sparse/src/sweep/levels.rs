//! Sorts the rows of a triangle by the longest chain of rows that each depends on.

use super::Layout;
use super::opencl::lanes_for;
use crate::host::{Pattern, grouping};
use crate::{HostCsr, Result, Threads, Triangle, memory};

/// Each level's rows. Entries outside the triangle, or on the diagonal, do not count.
pub(crate) fn of(pattern: Pattern, triangle: Triangle, threads: &Threads) -> Result<HostCsr<()>> {
    // Counted from 1, so that the rows still to come, which have 0, have no effect.
    let mut depths = memory::zeros::<u32>(pattern.rows())?;
    let mut deepest = 0;
    for row in in_turn(pattern.rows(), triangle) {
        let needed = pattern.row(row as usize).iter().map(|&col| depths[col as usize]);
        depths[row as usize] = needed.fold(0, u32::max) + 1;
        deepest = deepest.max(depths[row as usize]);
    }
    threads.update(&mut depths, |_, depth| *depth -= 1);
    grouping::members(deepest as usize, &depths, threads)
}

/// The order of the rows, and the table of levels that [`Sweep`](super::Sweep) describes.
pub(super) fn schedule(
    pattern: Pattern,
    triangle: Triangle,
    layout: Layout,
    threads: &Threads,
) -> Result<(Vec<u32>, Vec<[u32; 2]>)> {
    if layout == Layout::Sequential {
        return Ok((in_turn(pattern.rows(), triangle).collect(), Vec::new()));
    }
    let levels = of(pattern, triangle, threads)?;
    let describe = |level: usize| {
        let rows = levels.pattern().row(level);
        let lengths = rows.iter().map(|&row| pattern.row(row as usize).len());
        let (terms, longest) = lengths.fold((0, 0), |(sum, most), len| (sum + len, len.max(most)));
        [levels.offsets[level] as u32, lanes_for(rows.len(), terms, longest)]
    };
    let table = (0..levels.rows()).map(describe).chain([[pattern.rows() as u32, 0]]).collect();
    Ok((levels.columns, table))
}

fn in_turn(rows: usize, triangle: Triangle) -> impl Iterator<Item = u32> {
    let rows = rows as u32;
    (0..rows).map(move |step| if triangle == Triangle::Lower { step } else { rows - 1 - step })
}
