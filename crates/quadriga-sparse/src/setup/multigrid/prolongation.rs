//! Smooths the tentative prolongation: P = (I − ω D⁻¹ A) T.
//!
//! With one mode, weak entries of A are first moved to the diagonal in a way that keeps A's effect
//! on that mode, so P does not spread along them and the coarse matrices stay sparse.

use quadriga_core::Scalar;

use super::smoothing::Smoother;
use super::unknowns::Unknowns;
use crate::host::rows;
use crate::number::Number;
use crate::{HostCsr, Result, Threads};

/// A row of P with more entries for each mode would couple all those aggregates with each other.
/// Such a hub keeps its row of T.
const LONGEST_ROW: usize = 32;

pub(super) struct Basis<'a, W> {
    pub tentative: HostCsr<W>,
    pub graph: HostCsr<f32>,
    pub unknowns: &'a Unknowns<W>,
    pub smoother: &'a Smoother<W>,
}

impl<W: Scalar> Basis<'_, W> {
    /// `a` is the level's matrix, or if `is_adjoint`, the adjoint of it.
    pub fn smoothed(
        &self,
        a: &HostCsr<W>,
        is_adjoint: bool,
        threads: &Threads,
    ) -> Result<HostCsr<W>> {
        let Basis { tentative, graph, unknowns, smoother } = self;
        let is_scalar = unknowns.mode_count == 1 && unknowns.node_count() == a.rows();
        let weight = smoother.weight_for_basis();
        let work = a.entries().saturating_mul(unknowns.mode_count);
        rows::build(tentative.shape(), work, threads, &|index, row| {
            let inverse = smoother.inverse_diagonal[index];
            let factor = (if is_adjoint { inverse.conjugate() } else { inverse }).times(-weight);
            let mut strong = graph.row(unknowns.nodes[index] as usize).0;
            let mut own_share = W::one();
            for (col, value) in a.entries_of(index) {
                strong =
                    &strong[strong.iter().take_while(|&&node| (node as usize) < col).count()..];
                let is_weak = is_scalar && strong.first() != Some(&(col as u32));
                if col == index {
                    own_share += factor * value;
                } else if is_weak && let Some(ratio) = self.ratio_of_mode(col, index) {
                    own_share += factor * value * ratio;
                } else {
                    row.sums.add_row(factor * value, tentative.row(col));
                }
            }
            if row.sums.len() > LONGEST_ROW * unknowns.mode_count {
                row.sums.drain(|_, _| {});
                own_share = W::one();
            }
            row.sums.add_row(own_share, tentative.row(index));
        })
    }

    /// The mode at one unknown over that at another, if the first is in an aggregate and the
    /// ratio is moderate.
    fn ratio_of_mode(&self, from: usize, to: usize) -> Option<W> {
        self.tentative.row(from).0.first()?;
        let ratio = self.unknowns.modes_at(from)[0] * self.unknowns.modes_at(to)[0].inverse()?;
        (ratio.squared_modulus() <= 100.0).then_some(ratio)
    }
}
