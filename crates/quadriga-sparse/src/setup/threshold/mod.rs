//! Saad's ILUT with exchanges of columns, on the equilibrated matrix.
//!
//! The rows are put in reverse Cuthill-McKee order and cut into stretches. Rows that touch a later
//! stretch are moved to a border at the end, and so are dense ones. What is left of the stretches
//! is independent, so threads factor them at once, each choosing pivots among its own columns.
//! The border comes last. If a row needs a pivot from it, as at a saddle point, all the rows are
//! factored again as one stretch. The cuts depend only on the matrix.

mod elimination;

use std::ops::Range;

use quadriga_core::Scalar;

use self::elimination::{Elimination, Stretch};
use super::{Incomplete, require_option};
use crate::host::{Pattern, reorder, rows};
use crate::number::Number;
use crate::{HostCsr, Result, Threads, memory};

pub(super) const ILUT: &str = "ILUT";
const SHORTEST_STRETCH: usize = 1 << 13;
const MOST_STRETCHES: usize = 32;
/// The border is factored on one thread, and may hold this share of the rows.
const WIDEST_BORDER: f64 = 0.125;

/// What ILUT keeps, and when it pivots.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct IlutOptions {
    /// Entries below this share of their row's largest are dropped.
    pub drop_tolerance: f64,
    /// The factors have at most about this many times the matrix's entries.
    pub fill: f64,
    /// A pivot below this share of its row's largest candidate is exchanged for that.
    pub pivot_threshold: f64,
}

impl Default for IlutOptions {
    fn default() -> Self {
        IlutOptions { drop_tolerance: 1e-4, fill: 10.0, pivot_threshold: 0.1 }
    }
}

#[inline(never)]
pub(super) fn factor<W: Scalar>(
    a: &HostCsr<W>,
    options: IlutOptions,
    threads: &Threads,
) -> Result<Incomplete<W>> {
    let IlutOptions { drop_tolerance, fill, pivot_threshold } = options;
    for (what, share) in [("drop tolerance", drop_tolerance), ("pivot threshold", pivot_threshold)]
    {
        require_option((0.0..=1.0).contains(&share), &format!("ILUT's {what}"), share, "in 0..=1")?;
    }
    require_option(fill >= 1.0, "ILUT's fill", fill, "at least 1")?;

    let (row_scales, col_scales) = a.equilibrate(threads);
    let (order, stretches) = arrange(a.pattern(), a.reverse_cuthill_mckee(threads)?, threads)?;
    let scaled = a.scale_lines(Some(&row_scales), Some(&col_scales), threads)?;
    let arranged = scaled.permute(&order, &order, threads)?;
    drop(scaled);

    let mut elimination = Elimination::new(&arranged, &order, options);
    let apart =
        threads.map(stretches.len(), |index| elimination.run(stretches[index].clone(), &[]));
    let mut done = apart.into_iter().collect::<Result<Option<Vec<_>>>>()?.unwrap_or_default();
    if done.is_empty() {
        elimination = Elimination::new(&arranged, &order, options);
    }
    let rest = stretches[..done.len()].last().map_or(0, |stretch| stretch.end)..a.rows();
    done.push(elimination.run(rest, &done)?.expect("the last stretch has every column left"));
    let (places, columns) = elimination.into_orders();

    // The scales go into the factors: with S = R A C = L U, A = (R⁻¹ L R) (R⁻¹ U C⁻¹).
    let cols: Vec<u32> = columns.iter().map(|&col| order[col as usize]).collect();
    let row_scale = |place: usize| row_scales[order[place] as usize];
    let col_scale = |place: usize| col_scales[cols[place] as usize];
    let work = done.iter().map(Stretch::entries).sum();
    let lower = rows::build(a.shape(), work, threads, &|index, row| {
        for &(place, value) in Stretch::find(&done, index).lower(index) {
            row.sums.add(place, value.times(row_scale(place as usize) / row_scale(index)));
        }
    })?;
    let upper = rows::build(a.shape(), work, threads, &|index, row| {
        for &(col, value) in Stretch::find(&done, index).upper(index) {
            let place = places[col as usize];
            row.sums.add(place, value.times(1.0 / row_scale(index) / col_scale(place as usize)));
        }
    })?;
    let inverse_pivots = memory::tabulate(a.rows(), threads, |index| {
        Stretch::find(&done, index).inverse_pivot(index).times(row_scale(index) * col_scale(index))
    })?;
    let replaced_pivots = done.iter().map(|stretch| stretch.replaced_pivots).sum();
    let orders = Some([order, cols]);
    Ok(Incomplete { lower, upper, inverse_pivots, orders, shift: 0.0, replaced_pivots })
}

/// Moves the border to the end of a banded order, and gives the stretches before it.
fn arrange(
    pattern: Pattern,
    banded: Vec<u32>,
    threads: &Threads,
) -> Result<(Vec<u32>, Vec<Range<usize>>)> {
    let order = pattern.rows();
    let places = reorder::invert(&banded, order, "row")?;
    let transpose = reorder::transpose_pattern(pattern, threads)?;
    let neighbours = |node: u32| [pattern, transpose.pattern()].map(|side| side.row(node as usize));
    let longest = 10 * pattern.columns.len().div_ceil(order.max(1)) + order.isqrt();
    let is_dense = |node: u32| neighbours(node).iter().any(|line| line.len() > longest);
    // The last place that each row touches outside the border, or beyond all for a dense row.
    let reaches = memory::tabulate(order, threads, |place| {
        let touched = neighbours(banded[place]).into_iter().flatten().filter(|&&to| !is_dense(to));
        let last = touched.map(|&node| places[node as usize] as usize).max().unwrap_or(0);
        if is_dense(banded[place]) { usize::MAX } else { last }
    })?;
    let mut count = (order / SHORTEST_STRETCH).clamp(1, MOST_STRETCHES);
    loop {
        let len = order.div_ceil(count).max(1);
        let is_border = |place: &usize| reaches[*place] / len > place / len;
        let border: Vec<usize> = (0..order).filter(is_border).collect();
        if count > 1 && border.len() as f64 > WIDEST_BORDER * order as f64 {
            count /= 2;
            continue;
        }
        let edge = |place: usize| place.min(order) - border.partition_point(|&moved| moved < place);
        let stretches =
            (0..count).map(|index| edge(index * len)..edge((index + 1) * len)).collect();
        let places = (0..order).filter(|place| !is_border(place)).chain(border.iter().copied());
        return Ok((places.map(|place| banded[place]).collect(), stretches));
    }
}
