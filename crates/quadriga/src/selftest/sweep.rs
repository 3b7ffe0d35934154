//! Solves with sparse triangles.

use quadriga_opencl::Context;
use quadriga_sparse::sweep::opencl::{self, Schedule};
use quadriga_sparse::sweep::{self, Equations, Layout, Sweep};
use quadriga_sparse::{HostCsr, Threads, Triangle};

use super::sample::Sample;
use super::trial::upload;
use super::{Family, Trial, Verdict, variants};
use crate::bench::random::Random;

use crate::{C64, Scalar};

pub(super) const FAMILY: Family = Family {
    name: "sparse-triangular",
    summary: "solves with a sparse triangular matrix, as in incomplete factors",
    variants: variants!(test),
};

/// Two levels that need several groups, then a chain whose rows have from 1 to 200 entries.
fn triangle<T: Scalar>(wide: usize, chain: usize, threads: &Threads) -> HostCsr<T> {
    let (order, random) = (2 * wide + chain, Random::general(1));
    let source = |row: usize, entries: &mut Vec<(u32, T)>| {
        let needed = match row / wide {
            0 => 0..0,
            1 => row - wide..wide.min(row - wide + 2),
            _ => row - 1 - (row - 2 * wide).pow(3) % 200..row,
        };
        let size = 1.0 / needed.len() as f64;
        let value = |col| C64::new(random.entry(row, col), random.entry(col, row)) * size;
        entries.extend(needed.map(|col| (col as u32, T::from_c64(value(col)))));
        entries.push((row as u32, T::from_c64(C64::new(2.0, 0.5))));
    };
    HostCsr::from_rows((order, order), &source, threads).expect("the entries lie in the matrix")
}

fn test<T: Scalar>(trial: &Trial<'_>) -> Verdict {
    let ((wide, chain), threads) = (trial.size((5000, 300), (520, 6)), &Threads::new(1));
    let a = triangle::<T>(wide, chain, threads);
    let sweep = Sweep::new(&a, Triangle::Lower, false, Layout::Levels, threads)?;
    let (rows, schedule) = (sweep.rows(), Schedule::of(&sweep).ok_or("it has no levels")?);
    let stream = &mut Context::new(trial.device, None)?.stream()?;
    let (order, terms) = (a.rows(), rows.values.len());
    let [levels, places] = [upload(stream, &sweep.levels)?, upload(stream, rows.places)?];
    let [offsets, columns] = [upload(stream, rows.offsets)?, upload(stream, rows.columns)?];
    let [values, pivots] = [upload(stream, rows.values)?, upload(stream, rows.inverse_pivots)?];
    let on_device = Equations {
        offsets: offsets.vector(0, order + 1, false)?,
        columns: columns.vector(0, terms, false)?,
        values: values.vector(0, terms, false)?,
        inverse_pivots: pivots.vector(0, order, false)?,
        places: places.vector(0, order, false)?,
    };
    let arrays = (levels.vector(0, sweep.levels.len(), false)?, on_device);

    let (b, mut x) =
        (Sample::<T>::random(stream, (order, 1), 2)?, Sample::random(stream, (order, 1), 3)?);
    let inside = b.offset..b.offset + order;
    let [from, to] = [b.all_on_device()?, x.all_on_device()?].map(|all| all.slice(inside.clone()));
    // SAFETY: these are the sweep's arrays.
    unsafe { opencl::solve(stream.queue(), &schedule, arrays, from, to) }?;
    sweep::solve(rows, &b.values[inside.clone()], &mut x.values[inside]);
    x.compare(stream, "solve")
}
