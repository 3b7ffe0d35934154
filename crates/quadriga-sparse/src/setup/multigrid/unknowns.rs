//! What a level knows of its unknowns besides the matrix, and the tentative prolongation.

use std::ops::Range;

use quadriga_core::Scalar;

use super::aggregation::Aggregates;
use crate::host::{NONE, Pattern, grouping, rows};
use crate::number::Number;
use crate::{Error, HostCsr, Result, Threads, memory};

/// Coarse matrices have blocks of the number of modes squared.
const MOST_MODES: usize = 32;
/// The share of a mode's length on an aggregate that must be new, or it is left out there.
const INDEPENDENT: f64 = 1e-9;
/// An unknown is fixed if its couplings sum to less, once the diagonal is scaled to ones.
const FIXED: f64 = 1e-3;

pub(super) struct Unknowns<W> {
    /// Where each node's unknowns start, then where the last end.
    starts: Vec<usize>,
    /// Each unknown's node.
    pub nodes: Vec<u32>,
    pub mode_count: usize,
    /// Each unknown's value in each mode, unknown after unknown.
    modes: Vec<W>,
    /// The size of the finest diagonal entries behind each unknown, which its rounding follows.
    pub magnitudes: Vec<f64>,
}

/// The coarse unknowns of consecutive aggregates.
struct Coarse<W> {
    /// How many each aggregate has.
    counts: Vec<usize>,
    /// For each, the combination of the fine modes that is its basis vector.
    combinations: Vec<W>,
    modes: Vec<W>,
    magnitudes: Vec<f64>,
}

impl<W: Scalar> Unknowns<W> {
    pub fn finest(a: &HostCsr<W>, block: usize, given: &[W], threads: &Threads) -> Result<Self> {
        let order = a.rows();
        let refuse = |cause: String| Err(Error::Invalid(format!("multigrid: {cause}")));
        if block == 0 || !order.is_multiple_of(block) {
            return refuse(format!("{order} rows do not divide into blocks of {block}"));
        }
        if !given.len().is_multiple_of(order) {
            return refuse(format!("{} values do not make modes of {order} rows", given.len()));
        }
        let mode_count = if given.is_empty() { block } else { given.len() / order };
        if mode_count > MOST_MODES {
            return refuse(format!("{mode_count} modes are beyond the limit of {MOST_MODES}"));
        }
        if let Some(at) = given.iter().position(|value| !value.is_finite()) {
            return refuse(format!("mode {} is {} in row {}", at / order, given[at], at % order));
        }
        if let Some(mode) = given.chunks(order.max(1)).position(|mode| mode.iter().all(W::is_zero))
        {
            return refuse(format!("mode {mode} is all zeros"));
        }
        let magnitudes = memory::tabulate(order, threads, |row| match a.get(row, row).modulus() {
            0.0 => a.row(row).1.iter().map(|value| value.modulus()).fold(0.0, f64::max),
            diagonal => diagonal,
        })?;
        // One unknown of a node can be fixed, as on a roller. Its penalty must not reach the coarse
        // levels, where it would swamp the rest of its aggregate.
        let is_fixed = |row: usize| {
            let others = a.entries_of(row).filter(|entry| entry.0 != row);
            let couplings = others.map(|(col, value)| value.modulus() / magnitudes[col].sqrt());
            block > 1 && couplings.sum::<f64>() < FIXED * magnitudes[row].sqrt()
        };
        let are_fixed = memory::tabulate(order, threads, is_fixed)?;
        let modes = memory::tabulate(order * mode_count, threads, |at| {
            let (row, mode) = (at / mode_count, at % mode_count);
            let constant = || W::from_f64(f64::from(row % block == mode));
            let value = given.get(mode * order + row).copied().unwrap_or_else(constant);
            if are_fixed[row] { W::zero() } else { value }
        })?;
        let starts = memory::tabulate(order / block + 1, threads, |node| node * block)?;
        Unknowns::new(starts, mode_count, modes, magnitudes, threads)
    }

    fn new(
        starts: Vec<usize>,
        mode_count: usize,
        modes: Vec<W>,
        magnitudes: Vec<f64>,
        threads: &Threads,
    ) -> Result<Self> {
        let nodes = grouping::rows_of_entries(&starts, threads)?;
        Ok(Unknowns { starts, nodes, mode_count, modes, magnitudes })
    }

    pub fn node_count(&self) -> usize {
        self.starts.len() - 1
    }

    #[inline]
    pub fn of_node(&self, node: usize) -> Range<usize> {
        self.starts[node]..self.starts[node + 1]
    }

    #[inline]
    pub fn modes_at(&self, unknown: usize) -> &[W] {
        &self.modes[unknown * self.mode_count..][..self.mode_count]
    }

    /// The tentative prolongation, and the unknowns that it starts from.
    pub fn coarsen(
        &self,
        aggregates: &Aggregates,
        threads: &Threads,
    ) -> Result<(HostCsr<W>, Self)> {
        let members = grouping::members(aggregates.count, &aggregates.of_nodes, threads)?;
        let pieces =
            threads.map_pieces(aggregates.count, &|piece| self.span(members.pattern(), piece));
        let (mut starts, mut combinations) = (vec![0], Vec::new());
        let (mut modes, mut magnitudes) = (Vec::new(), Vec::new());
        for piece in pieces {
            piece.counts.iter().for_each(|count| starts.push(starts[starts.len() - 1] + count));
            combinations.extend(piece.combinations);
            modes.extend(piece.modes);
            magnitudes.extend(piece.magnitudes);
        }
        let shape = (self.nodes.len(), magnitudes.len());
        let tentative = rows::build(shape, self.modes.len(), threads, &|index, row| {
            let aggregate = aggregates.of_nodes[self.nodes[index] as usize];
            if aggregate == NONE {
                return;
            }
            for coarse in starts[aggregate as usize]..starts[aggregate as usize + 1] {
                let terms =
                    self.modes_at(index).iter().zip(&combinations[coarse * self.mode_count..]);
                let value = terms.fold(W::zero(), |sum, (&mode, &share)| sum + mode * share);
                if !value.is_zero() {
                    row.push(coarse as u32, value);
                }
            }
        })?;
        Ok((tentative, Unknowns::new(starts, self.mode_count, modes, magnitudes, threads)?))
    }

    /// Makes the modes orthonormal on each of some aggregates, by Gram-Schmidt done twice.
    fn span(&self, members: Pattern, aggregates: Range<usize>) -> Coarse<W> {
        let count = self.mode_count;
        let mut coarse =
            Coarse { counts: vec![], combinations: vec![], modes: vec![], magnitudes: vec![] };
        let (mut unknowns, mut basis, mut vector) = (Vec::new(), Vec::new(), Vec::new());
        for aggregate in aggregates {
            unknowns.clear();
            unknowns
                .extend(members.row(aggregate).iter().flat_map(|&at| self.of_node(at as usize)));
            basis.clear();
            let (len, first) = (unknowns.len(), coarse.magnitudes.len());
            let length = |x: &[W]| x[..len].iter().map(|x| x.squared_modulus()).sum::<f64>().sqrt();
            for mode in 0..count {
                // The vector, and after it the combination of the modes that it is.
                vector.clear();
                vector.extend(unknowns.iter().map(|&unknown| self.modes_at(unknown)[mode]));
                vector.extend((0..count).map(|other| W::from_f64(f64::from(other == mode))));
                let before = length(&vector);
                for _ in 0..2 {
                    for (unit, index) in basis.chunks(len + count).zip(first..) {
                        coarse.modes[index * count + mode] += project_out(&mut vector, unit, len);
                    }
                }
                let after = length(&vector);
                if after > INDEPENDENT * before {
                    vector.iter_mut().for_each(|x| *x = x.times(1.0 / after));
                    basis.extend_from_slice(&vector);
                    coarse.combinations.extend_from_slice(&vector[len..]);
                    let share = |other| W::from_f64(if other == mode { after } else { 0.0 });
                    coarse.modes.extend((0..count).map(share));
                    let weigh = |(x, &at): (&W, &usize)| x.squared_modulus() * self.magnitudes[at];
                    coarse.magnitudes.push(vector.iter().zip(&unknowns).map(weigh).sum());
                }
            }
            coarse.counts.push(coarse.magnitudes.len() - first);
        }
        coarse
    }
}

/// Subtracts the multiple of `unit` that makes the first `len` elements orthogonal, and gives it.
fn project_out<W: Scalar>(vector: &mut [W], unit: &[W], len: usize) -> W {
    let products = unit[..len].iter().zip(&*vector).map(|(unit, &x)| unit.conjugate() * x);
    let multiple = products.fold(W::zero(), |sum, product| sum + product);
    vector.iter_mut().zip(unit).for_each(|(x, &unit)| *x -= multiple * unit);
    multiple
}
