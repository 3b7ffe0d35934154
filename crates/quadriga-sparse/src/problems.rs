//! Matrices for tests and benchmarks, the same on every run and machine.

use quadriga_core::Scalar;

use crate::compiled::routines;
use crate::host::assembly::require_shape;
use crate::host::rows;
use crate::{HostCsr, Result, Threads, memory};

/// The Laplacian on a grid with these sides and zero boundary values: twice the number of sides
/// on the diagonal, and −1 for each neighbour. The first axis runs fastest.
pub fn poisson<T: Scalar>(sides: &[usize], threads: &Threads) -> Result<HostCsr<T>> {
    (routines().poisson)(sides, threads)
}

/// A square matrix of at most `entries` values in (−1, 1), spread evenly along each row. The k-th
/// longest row has a length in proportion to k^−¾, and the long rows are scattered.
pub fn power_law<T: Scalar>(
    order: usize,
    entries: usize,
    seed: u64,
    threads: &Threads,
) -> Result<HostCsr<T>> {
    (routines().power_law)(order, entries, seed, threads)
}

/// The stiffness of a plate of square bilinear cells under plane stress, clamped on its left
/// edge, and its three rigid modes, one after another. Each node has two consecutive unknowns.
pub fn elasticity<T: Scalar>(
    cells_x: usize,
    cells_y: usize,
    threads: &Threads,
) -> Result<(HostCsr<T>, Vec<T>)> {
    let (stiffness, modes) = build_elasticity(cells_x, cells_y, threads)?;
    Ok((stiffness.cast(threads)?, modes.into_iter().map(T::from_f64).collect()))
}

fn require_room<T>(order: usize, entries: usize) -> Result<()> {
    require_shape((order, order))?;
    let bytes = entries as f64 * (size_of::<T>() + 4) as f64 + 8.0 * order as f64;
    memory::require(bytes, &format!("a sparse matrix of {order} rows and {entries} entries"))
}

pub(crate) fn build_poisson<T: Scalar>(sides: &[usize], threads: &Threads) -> Result<HostCsr<T>> {
    let mut order = 1_usize;
    let mut axes = Vec::new();
    for &side in sides {
        axes.push((order as u32, side as u32));
        order = order.saturating_mul(side);
    }
    let entries = order.saturating_mul(2 * sides.len() + 1);
    require_room::<T>(order, entries)?;
    rows::build((order, order), entries, threads, &|index, row| {
        let index = index as u32;
        let position = |(step, side): &(u32, u32)| index / step % side;
        for (step, _) in axes.iter().rev().filter(|axis| position(axis) > 0) {
            row.push(index - step, -T::one());
        }
        row.push(index, T::from_f64(2.0 * axes.len() as f64));
        for (step, _) in axes.iter().filter(|axis| position(axis) + 1 < axis.1) {
            row.push(index + step, -T::one());
        }
    })
}

pub(crate) fn build_power_law<T: Scalar>(
    order: usize,
    entries: usize,
    seed: u64,
    threads: &Threads,
) -> Result<HostCsr<T>> {
    /// A prime above any order, so that multiplying by it permutes the rows.
    const SHUFFLE: u128 = 0x9e37_79b9_7f4a_7c55;
    require_room::<T>(order, entries)?;
    let before = |rank: usize| (entries as f64 * (rank as f64 / order as f64).sqrt().sqrt()) as u64;
    rows::build((order, order), entries, threads, &|index, row| {
        let rank = ((index as u128 + 1) * SHUFFLE % order as u128) as usize;
        let len = (before(rank + 1) - before(rank)).min(order as u64);
        let mut random = fastrand::Rng::with_seed(seed ^ (index as u128 * SHUFFLE) as u64);
        let edge = |stretch: u64| (stretch * order as u64 / len) as u32;
        for stretch in 0..len {
            let col = random.u32(edge(stretch)..edge(stretch + 1));
            let mut part = || 2.0 * random.f64() - 1.0;
            row.push(col, T::from_c64(quadriga_core::C64::new(part(), part())));
        }
    })
}

fn build_elasticity(
    cells_x: usize,
    cells_y: usize,
    threads: &Threads,
) -> Result<(HostCsr<f64>, Vec<f64>)> {
    let order = cells_x.saturating_mul(cells_y.saturating_add(1)).saturating_mul(2);
    require_room::<f64>(order, order.saturating_mul(18))?;
    let place = |unknown: usize| (unknown / 2 % cells_x + 1, unknown / 2 / cells_x, unknown % 2);
    let corners = [(0, 0), (1, 0), (0, 1), (1, 1)];
    let stiffness = rows::build((order, order), 32 * order, threads, &|index, row| {
        let (x, y, axis) = place(index);
        let has_cell = |own: &(usize, usize)| {
            x - own.0 < cells_x && y.checked_sub(own.1).is_some_and(|low| low < cells_y)
        };
        for own in corners.into_iter().filter(has_cell) {
            for other in corners {
                let (x, y) = (x - own.0 + other.0, y - own.1 + other.1);
                for other_axis in (0..2).filter(|_| x > 0) {
                    let col = 2 * (y * cells_x + x - 1) + other_axis;
                    row.sums.add(col as u32, cell_stiffness((own, axis), (other, other_axis)));
                }
            }
        }
    })?;
    let modes = memory::tabulate(3 * order, threads, |at| match (at / order, place(at % order)) {
        (2, (_, y, 0)) => -(y as f64),
        (2, (x, _, _)) => x as f64,
        (mode, (_, _, axis)) => f64::from(mode == axis),
    })?;
    Ok((stiffness, modes))
}

/// A corner of the unit cell, and an axis along which it moves.
type Movement = ((usize, usize), usize);

/// The work of one movement's strain against another's stress, for a Young's modulus of 1.
fn cell_stiffness((a, i): Movement, (b, j): Movement) -> f64 {
    const POISSON_RATIO: f64 = 0.3;
    let shear = 0.5 / (1.0 + POISSON_RATIO);
    let lame = POISSON_RATIO / (1.0 - POISSON_RATIO * POISSON_RATIO);
    let [a, b] = [a, b].map(|(x, y)| [x, y].map(|side| 2.0 * side as f64 - 1.0));
    // The integral over the cell of ∂N_a/∂x_p ∂N_b/∂x_q, for the corners' shape functions N.
    let slopes = |p: usize, q: usize| {
        a[p] * b[q] * if p == q { (3.0 + a[1 - p] * b[1 - p]) / 12.0 } else { 0.25 }
    };
    let stretch = if i == j { shear * (slopes(0, 0) + slopes(1, 1)) } else { 0.0 };
    lame * slopes(i, j) + shear * slopes(j, i) + stretch
}
