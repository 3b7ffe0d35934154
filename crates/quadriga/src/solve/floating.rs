//! Finds a part of a system that nothing holds in place, which is the usual way to be singular.
//!
//! If some rows all sum to zero and have entries only in each other's columns, their block of the
//! matrix is singular, and so is the whole. A row is *held* if it does not sum to zero, or has an
//! entry in the column of a held row. One sweep shows that of most rows at their first entry. The
//! others are joined with their neighbours into sets, and a set without a held row is the proof.

use quadriga_core::Scalar;
use quadriga_runtime::Result;
use quadriga_runtime::collective::exchange;
use quadriga_sparse::HostCsr;

use super::share::Share;
use crate::linalg::magnitude::size;

/// What proves a square A singular, if this test does. A rank cannot follow links into the others'
/// rows, so ranks only find a row of zeros, or that no row at all is held.
pub(super) fn proof_of_singularity<W: Scalar>(
    a: &HostCsr<W>,
    share: Share<'_>,
) -> Result<Option<String>> {
    if share.is_whole() {
        return Ok(find_loose_part(a));
    }
    let empty = (0..a.rows()).find(|&row| a.row(row).1.iter().all(|value| value.is_zero()));
    let empty = empty.map(|row| share.own().start + row);
    let is_loose = (0..a.rows()).all(|row| sums_to_zero(a.row(row).1));
    let ranks = exchange(share.runtime, "whether its rows are held", (empty, is_loose))?;
    let empty = ranks.iter().find_map(|rank| rank.0).map(|row| format!("row {} is zero", row + 1));
    let loose = "every row sums to zero, so the system has no support";
    Ok(empty.or_else(|| ranks.iter().all(|rank| rank.1).then(|| loose.into())))
}

fn find_loose_part<W: Scalar>(a: &HostCsr<W>) -> Option<String> {
    let mut is_held = vec![false; a.rows()];
    let (mut sets, mut loose) = (Sets(vec![0; a.rows()]), Vec::new());
    for row in 0..a.rows() {
        let (columns, values) = a.row(row);
        let entries = columns.iter().zip(values).filter(|(_, value)| !value.is_zero());
        let neighbours = entries.map(|(&col, _)| col as usize);
        is_held[row] = neighbours.clone().any(|col| is_held[col]) || !sums_to_zero(values);
        if !is_held[row] {
            if neighbours.clone().next().is_none() {
                return Some(format!("row {} is zero", row + 1));
            }
            neighbours.for_each(|col| sets.join(row, col));
            loose.push(row);
        }
    }
    for row in 0..if loose.is_empty() { 0 } else { a.rows() } {
        is_held[sets.root(row)] |= is_held[row];
    }
    let row = loose.into_iter().find(|&row| !is_held[sets.root(row)])?;
    Some(format!(
        "row {} and all the rows linked to it sum to zero, so that part has no support",
        row + 1
    ))
}

fn sums_to_zero<W: Scalar>(values: &[W]) -> bool {
    let weight: f64 = values.iter().map(|&value| size(value)).sum();
    let sum = values.iter().fold(W::zero(), |sum, &value| sum + value);
    weight.is_finite() && size(sum) <= 2.0 * f64::EPSILON * weight
}

/// How far before each row its parent is. A set's first row is its root.
struct Sets(Vec<u32>);

impl Sets {
    fn root(&mut self, mut row: usize) -> usize {
        while self.0[row] > 0 {
            self.0[row] += self.0[row - self.0[row] as usize];
            row -= self.0[row] as usize;
        }
        row
    }

    fn join(&mut self, one: usize, other: usize) {
        let (one, other) = (self.root(one), self.root(other));
        self.0[one.max(other)] = one.abs_diff(other) as u32;
    }
}
