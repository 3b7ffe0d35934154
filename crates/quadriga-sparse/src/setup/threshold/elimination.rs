//! ILUT's elimination of a stretch of rows.
//!
//! A column keeps its index while pivoting changes its *place*. L is stored by place, which is
//! final for the columns that it has, and U by index.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::ops::Range;
use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::Relaxed;

use quadriga_core::Scalar;

use super::IlutOptions;
use crate::number::Number;
use crate::{Error, HostCsr, Result, memory};

/// The least that stands in for a zero pivot, as a share of its row's largest entry.
const STAND_IN: f64 = 1e-4;
/// The factors may grow by so many entries between two looks at the free memory.
const UNCHECKED_GROWTH: usize = 1 << 22;

/// Consecutive rows of the factors.
pub(super) struct Stretch<W> {
    rows: Range<usize>,
    /// For each row where L's entries start and where U's do, then where the last end.
    starts: Vec<usize>,
    entries: Vec<(u32, W)>,
    inverse_pivots: Vec<W>,
    pub replaced_pivots: usize,
}

impl<W: Scalar> Stretch<W> {
    /// The one that holds a row.
    pub fn find(stretches: &[Self], row: usize) -> &Self {
        &stretches[stretches.partition_point(|stretch| stretch.rows.end <= row)]
    }

    pub fn entries(&self) -> usize {
        self.entries.len()
    }

    pub fn lower(&self, row: usize) -> &[(u32, W)] {
        self.half(2 * (row - self.rows.start))
    }

    pub fn upper(&self, row: usize) -> &[(u32, W)] {
        self.half(2 * (row - self.rows.start) + 1)
    }

    pub fn inverse_pivot(&self, row: usize) -> W {
        self.inverse_pivots[row - self.rows.start]
    }

    fn half(&self, index: usize) -> &[(u32, W)] {
        &self.entries[self.starts[index]..self.starts[index + 1]]
    }

    /// Ends half a row with the largest `most` of `entries`, which it empties.
    fn keep(&mut self, entries: &mut Vec<(u32, W)>, most: usize) -> Result<()> {
        if entries.len() > most {
            let size = |entry: &(u32, W)| Reverse(entry.1.squared_modulus().to_bits());
            entries.select_nth_unstable_by_key(most, size);
            entries.truncate(most);
        }
        let held = self.entries.len();
        if (held + entries.len()) / UNCHECKED_GROWTH > held / UNCHECKED_GROWTH {
            // The factors are copied once more when they are complete.
            let bytes = (held + 2 * UNCHECKED_GROWTH) * size_of::<(u32, W)>();
            memory::require(bytes as f64, "the rest of ILUT, unless it is given a lower fill,")?;
        }
        memory::grow(&mut self.entries, entries.len(), 0)?;
        self.entries.append(entries);
        self.starts.push(self.entries.len());
        Ok(())
    }
}

pub(super) struct Elimination<'a, W> {
    matrix: &'a HostCsr<W>,
    /// Each row's index for the user.
    names: &'a [u32],
    options: IlutOptions,
    /// Each column's place, and each place's column. A stretch changes only its own, and reads
    /// none that another is changing.
    places: Vec<AtomicU32>,
    columns: Vec<AtomicU32>,
}

/// The row being eliminated.
struct Work<W> {
    values: Vec<W>,
    is_present: Vec<bool>,
    /// The places left of the diagonal that are still to be eliminated.
    left: BinaryHeap<Reverse<u32>>,
    /// The other columns.
    right: Vec<u32>,
    kept: Vec<(u32, W)>,
}

impl<W: Scalar> Work<W> {
    fn take(&mut self, col: u32) -> W {
        self.is_present[col as usize] = false;
        std::mem::replace(&mut self.values[col as usize], W::zero())
    }
}

impl<'a, W: Scalar> Elimination<'a, W> {
    pub fn new(matrix: &'a HostCsr<W>, names: &'a [u32], options: IlutOptions) -> Self {
        let identity = || (0..matrix.rows() as u32).map(AtomicU32::new).collect();
        Elimination { matrix, names, options, places: identity(), columns: identity() }
    }

    /// Each column's place, and each place's column.
    pub fn into_orders(self) -> (Vec<u32>, Vec<u32>) {
        let plain = |order: Vec<AtomicU32>| order.into_iter().map(AtomicU32::into_inner).collect();
        (plain(self.places), plain(self.columns))
    }

    /// Factors some rows, given the earlier ones that they need. Gives `None` if one of them needs
    /// a pivot from a column beyond theirs.
    pub fn run(&self, rows: Range<usize>, earlier: &[Stretch<W>]) -> Result<Option<Stretch<W>>> {
        let order = self.matrix.rows();
        // Pages of these that the stretch does not reach are never touched.
        let (values, is_present) = (bytemuck::zeroed_vec(order), vec![false; order]);
        let mut work = Work { values, is_present, left: [].into(), right: vec![], kept: vec![] };
        let (starts, entries, inverse_pivots) = (vec![0], Vec::new(), Vec::new());
        let mut own = Stretch { rows, starts, entries, inverse_pivots, replaced_pivots: 0 };
        let mean_length = self.matrix.entries() as f64 / order as f64;
        for row in own.rows.clone() {
            let values = self.matrix.row(row).1;
            let size = values.iter().fold(0.0, |most, value| value.modulus().max(most));
            if size == 0.0 {
                let evidence = format!("row {}, counting from 0, is all zeros", self.names[row]);
                return Err(Error::Singular { evidence, condition: f64::INFINITY });
            }
            let most = (self.options.fill * (values.len() as f64 + mean_length) / 4.0).ceil();
            let negligible = (self.options.drop_tolerance * size).powi(2);

            self.eliminate(row, negligible, &own, earlier, &mut work);
            own.keep(&mut work.kept, most as usize)?;

            let Some(col) = self.choose_pivot(row..own.rows.end, &work) else { return Ok(None) };
            let pivot = work.take(col);
            let inverse = pivot.inverse().filter(|_| pivot.modulus() > f64::EPSILON * size);
            own.replaced_pivots += usize::from(inverse.is_none());
            let stand_in = W::from_f64(1.0 / (size * self.options.drop_tolerance.max(STAND_IN)));
            own.inverse_pivots.push(inverse.unwrap_or(stand_in));

            while let Some(col) = work.right.pop() {
                let value = work.take(col);
                if value.squared_modulus() > negligible {
                    work.kept.push((col, value));
                }
            }
            own.keep(&mut work.kept, most as usize)?;
        }
        Ok(Some(own))
    }

    /// Loads a row and clears it left of the diagonal, leaving the multipliers in `work.kept`.
    fn eliminate(
        &self,
        row: usize,
        negligible: f64,
        own: &Stretch<W>,
        earlier: &[Stretch<W>],
        work: &mut Work<W>,
    ) {
        let add = |work: &mut Work<W>, col: usize, value: W| {
            work.values[col] += value;
            if !std::mem::replace(&mut work.is_present[col], true) {
                match self.places[col].load(Relaxed) {
                    place if (place as usize) < row => work.left.push(Reverse(place)),
                    _ => work.right.push(col as u32),
                }
            }
        };
        self.matrix.entries_of(row).for_each(|(col, value)| add(work, col, value));
        while let Some(Reverse(place)) = work.left.pop() {
            let above = place as usize;
            let value = work.take(self.columns[above].load(Relaxed));
            if value.squared_modulus() > negligible {
                let holder =
                    if above < own.rows.start { Stretch::find(earlier, above) } else { own };
                let multiplier = value * holder.inverse_pivot(above);
                work.kept.push((place, multiplier));
                for &(col, upper) in holder.upper(above) {
                    add(work, col as usize, -(multiplier * upper));
                }
            }
        }
    }

    /// The pivot's column, which is moved to the first of the places that are `open`. Gives `None`
    /// if it has none of them.
    fn choose_pivot(&self, open: Range<usize>, work: &Work<W>) -> Option<u32> {
        let size = |col: u32| work.values[col as usize].squared_modulus();
        let diagonal = self.columns[open.start].load(Relaxed);
        let larger = |best, &col: &u32| if size(col) > size(best) { col } else { best };
        let best = work.right.iter().fold(diagonal, larger);
        if best == diagonal || size(diagonal) >= self.options.pivot_threshold.powi(2) * size(best) {
            return Some(diagonal);
        }
        let from = self.places[best as usize].load(Relaxed);
        if from as usize >= open.end {
            return None;
        }
        for (col, place) in [(diagonal, from), (best, open.start as u32)] {
            self.places[col as usize].store(place, Relaxed);
            self.columns[place as usize].store(col, Relaxed);
        }
        Some(best)
    }
}
