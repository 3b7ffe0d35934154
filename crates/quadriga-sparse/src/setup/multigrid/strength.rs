//! Which nodes are strongly coupled.
//!
//! A coupling is the Frobenius norm of the two nodes' block, once the matrix is scaled to a unit
//! diagonal. So it does not depend on the units of the unknowns, and a penalty row has none.

use quadriga_core::Scalar;

use super::unknowns::Unknowns;
use crate::host::rows;
use crate::number::Number;
use crate::{HostCsr, Result, Threads, memory};

/// A node whose couplings sum to less is left to the smoother.
const ISOLATED: f32 = 0.1;

/// Each node's couplings that reach `share` of its strongest. `sides` are A, and Aᴴ if it differs.
pub(super) fn graph<W: Scalar>(
    sides: &[&HostCsr<W>],
    diagonal: &[W],
    unknowns: &Unknowns<W>,
    share: f64,
    threads: &Threads,
) -> Result<HostCsr<f32>> {
    let to_scale = |row: usize| diagonal[row].modulus().sqrt().recip();
    let scales = memory::tabulate(diagonal.len(), threads, to_scale)?;
    let nodes = unknowns.node_count();
    rows::build((nodes, nodes), sides[0].entries(), threads, &|node, row| {
        let own = unknowns.of_node(node);
        let mut couplings = std::mem::take(&mut row.list);
        for side in sides {
            for unknown in own.clone() {
                for (col, value) in side.entries_of(unknown).filter(|at| !own.contains(&at.0)) {
                    let square = value.times(scales[unknown] * scales[col]).squared_modulus();
                    let (other, square) = (unknowns.nodes[col], square.min(1e30) as f32);
                    // A node of one unknown meets its neighbours in order, and needs no table.
                    if couplings.last().is_none_or(|last| last.0 < other) {
                        couplings.push((other, square));
                    } else {
                        row.spare.add(other, square);
                    }
                }
            }
        }
        if !row.spare.is_empty() {
            couplings.drain(..).for_each(|(other, square)| row.spare.add(other, square));
            row.spare.sort();
            row.spare.drain(|other, square| couplings.push((other, square)));
        }
        couplings.iter_mut().for_each(|coupling| coupling.1 = coupling.1.sqrt());
        let sizes = couplings.iter().map(|coupling| coupling.1);
        if sizes.clone().sum::<f32>() >= ISOLATED {
            let least = (share as f32 * sizes.fold(0.0, f32::max)).max(f32::MIN_POSITIVE);
            couplings.iter().filter(|at| at.1 >= least).for_each(|at| row.push(at.0, at.1));
        }
        couplings.clear();
        row.list = couplings;
    })
}
