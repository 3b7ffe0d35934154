//! Smoothed aggregation, after Vaněk, Mandel and Brezina.
//!
//! Each level joins strongly coupled nodes into aggregates. The modes, cut to each aggregate and
//! made orthonormal, are the tentative prolongation T. One step of Jacobi smooths it into P, the
//! same for Aᴴ gives Rᴴ, and the next level's matrix is R A P.

mod aggregation;
mod coarsest;
mod prolongation;
mod smoothing;
mod strength;
mod unknowns;

use quadriga_core::Scalar;

use self::smoothing::Smoother;
use self::unknowns::Unknowns;
use super::{deliver, deliver_matrix, require_option};
use crate::host::algebra::triple_product;
use crate::{HostCsr, Result, Threads};

const MULTIGRID: &str = "multigrid";
/// The most unknowns of a level that is inverted.
const COARSEST: usize = 300;
/// Beyond this, Chebyshev's steps would lose digits in the order that they are taken.
const MOST_SWEEPS: usize = 8;

/// How a hierarchy is built.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct MultigridOptions {
    /// How many consecutive unknowns belong to one node.
    pub block_size: usize,
    /// A coupling is strong from this share of its node's strongest.
    pub strength: f64,
    /// The smoother's steps before a coarse correction, and again after it.
    pub sweeps: usize,
}

impl Default for MultigridOptions {
    fn default() -> Self {
        MultigridOptions { block_size: 1, strength: 0.25, sweeps: 2 }
    }
}

/// The levels of a V-cycle, from the finest.
#[derive(Clone, Debug, PartialEq)]
pub struct Hierarchy<T> {
    /// Those that are smoothed. The first belongs to the matrix that was given.
    pub levels: Vec<Level<T>>,
    /// The inverse of the matrix after them, unless the last has no transfer.
    pub inverse: Option<HostCsr<T>>,
}

/// A level whose smoother is `x ← x + weight · inverse_diagonal ∘ (b − A x)` for each weight.
#[derive(Clone, Debug, PartialEq)]
pub struct Level<T> {
    /// The reciprocals of A's diagonal, or of its rows' absolute sums.
    pub inverse_diagonal: Vec<T>,
    /// One for each step.
    pub weights: Vec<f64>,
    /// None if the diagonal dominates so much that smoothing is enough.
    pub transfer: Option<Transfer<T>>,
}

/// The way to the next level.
#[derive(Clone, Debug, PartialEq)]
pub struct Transfer<T> {
    /// R.
    pub restriction: HostCsr<T>,
    /// P.
    pub prolongation: HostCsr<T>,
    /// R A P.
    pub coarse: HostCsr<T>,
}

pub(crate) fn build<T: Scalar, W: Scalar>(
    a: &HostCsr<T>,
    modes: &[T],
    options: MultigridOptions,
    threads: &Threads,
) -> Result<Hierarchy<T>> {
    let MultigridOptions { block_size, strength, sweeps } = options;
    a.admit(MULTIGRID, threads)?;
    require_option((0.0..=1.0).contains(&strength), "multigrid's strength", strength, "in 0..=1")?;
    let (is_sane, allowed) = ((1..=MOST_SWEEPS).contains(&sweeps), format!("in 1..={MOST_SWEEPS}"));
    require_option(is_sane, "multigrid's number of sweeps", sweeps as f64, &allowed)?;
    let wide = a.as_type::<W>(threads)?;
    let modes: Vec<W> = modes.iter().map(|mode| W::from_c64(mode.to_c64())).collect();
    let unknowns = Unknowns::finest(&wide, block_size, &modes, threads)?;
    // What is left of a singular matrix's null space after the rounding of its entries.
    let noise = (16.0 * T::EPSILON).max(1e-12);
    let builder = Builder { options, is_hermitian: a.is_hermitian(threads), noise, threads };
    let Hierarchy { levels, inverse } = builder.descend(&wide, unknowns)?;

    let matrix = |matrix| deliver_matrix::<W, T>(matrix, MULTIGRID, threads);
    let transfer = |Transfer { restriction, prolongation, coarse }| -> Result<_> {
        let (restriction, prolongation) = (matrix(restriction)?, matrix(prolongation)?);
        Ok(Transfer { restriction, prolongation, coarse: matrix(coarse)? })
    };
    let levels = levels.into_iter().map(|level| {
        Ok(Level {
            inverse_diagonal: deliver(level.inverse_diagonal, MULTIGRID, threads)?,
            weights: level.weights,
            transfer: level.transfer.map(transfer).transpose()?,
        })
    });
    Ok(Hierarchy {
        levels: levels.collect::<Result<_>>()?,
        inverse: inverse.map(matrix).transpose()?,
    })
}

struct Builder<'a> {
    options: MultigridOptions,
    is_hermitian: bool,
    /// A pivot below this share of its unknown's magnitude counts as zero.
    noise: f64,
    threads: &'a Threads,
}

impl Builder<'_> {
    /// Each level has at most half the nodes of the one before, so this ends.
    #[inline(never)]
    fn descend<W: Scalar>(
        &self,
        a: &HostCsr<W>,
        mut unknowns: Unknowns<W>,
    ) -> Result<Hierarchy<W>> {
        let mut levels: Vec<Level<W>> = Vec::new();
        loop {
            let a = match levels.last().map(|level| &level.transfer) {
                None => a,
                Some(Some(transfer)) => &transfer.coarse,
                Some(None) => return Ok(Hierarchy { levels, inverse: None }),
            };
            if a.rows() <= COARSEST {
                let inverse = coarsest::invert(a, &unknowns.magnitudes, self.noise);
                return Ok(Hierarchy { levels, inverse: Some(inverse) });
            }
            let mut diagonal = a.diagonal(self.threads);
            if levels.is_empty() {
                super::invert_pivots(diagonal.clone(), MULTIGRID, self.threads)?;
            }
            // A floating part that has shrunk to one unknown leaves only rounding errors.
            self.threads.update(&mut diagonal, |row, entry| {
                if entry.modulus() <= self.noise * unknowns.magnitudes[row] {
                    *entry = W::from_f64(unknowns.magnitudes[row]);
                }
            });
            let smoother = Smoother::new(a, &diagonal, self.is_hermitian, self.threads)?;
            let transfer = self.coarsen(a, &diagonal, &smoother, &mut unknowns)?;
            let weights = smoother.weights(self.options.sweeps);
            levels.push(Level { inverse_diagonal: smoother.inverse_diagonal, weights, transfer });
        }
    }

    /// Replaces the unknowns by the next level's.
    fn coarsen<W: Scalar>(
        &self,
        a: &HostCsr<W>,
        diagonal: &[W],
        smoother: &Smoother<W>,
        unknowns: &mut Unknowns<W>,
    ) -> Result<Option<Transfer<W>>> {
        let threads = self.threads;
        let adjoint = if self.is_hermitian { None } else { Some(a.adjoint(threads)?) };
        let sides: Vec<_> = [a].into_iter().chain(&adjoint).collect();
        let graph = strength::graph(&sides, diagonal, unknowns, self.options.strength, threads)?;
        let aggregates = aggregation::aggregate(&graph, threads)?;
        let (tentative, coarse_unknowns) = unknowns.coarsen(&aggregates, threads)?;
        if tentative.cols == 0 {
            return Ok(None);
        }
        let basis = prolongation::Basis { tentative, graph, unknowns, smoother };
        let prolongation = basis.smoothed(a, false, threads)?;
        let restriction = match &adjoint {
            None => prolongation.adjoint(threads)?,
            Some(adjoint) => basis.smoothed(adjoint, true, threads)?.adjoint(threads)?,
        };
        drop(basis);
        *unknowns = coarse_unknowns;
        let coarse = triple_product([&restriction, a, &prolongation], threads)?;
        Ok(Some(Transfer { restriction, prolongation, coarse }))
    }
}
