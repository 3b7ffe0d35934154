//! Substitution with a sparse triangular matrix, on a core or on an OpenCL device.
//!
//! A [`Sweep`] is a list of equations in an order in which they can be solved:
//!
//! ```text
//! x[target] = (b[source] − Σ value · x[column]) · inverse_pivot
//! ```
//!
//! So upper and lower triangles, and the orders that pivoting leaves, are all one operation. For
//! a device the equations are sorted into levels, each of which needs only the ones before.

pub(crate) mod levels;
pub mod opencl;

use quadriga_core::Scalar;

use crate::compiled::routines;
use crate::host::{reorder, rows};
use crate::number::Number;
use crate::setup::Incomplete;
use crate::{Error, HostCsr, Result, Threads, Triangle, memory};

const SOLVE: &str = "a triangular solve";

/// The arrays of a sweep, wherever they are held.
#[derive(Clone, Copy, Debug)]
pub struct Equations<Offsets, Columns, Values, Places> {
    /// Where each equation's terms start, then where the last end.
    pub offsets: Offsets,
    /// Each term's index in x.
    pub columns: Columns,
    /// Each term's value.
    pub values: Values,
    /// One for each equation.
    pub inverse_pivots: Values,
    /// Each equation's source and target.
    pub places: Places,
}

impl<O, C, V, P> From<(O, C, V, V, P)> for Equations<O, C, V, P> {
    fn from((offsets, columns, values, inverse_pivots, places): (O, C, V, V, P)) -> Self {
        Equations { offsets, columns, values, inverse_pivots, places }
    }
}

/// Equations on a core.
pub type Rows<'a, T> = Equations<&'a [u64], &'a [u32], &'a [T], &'a [[u32; 2]]>;

/// Which workers a sweep is laid out for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Layout {
    /// The matrix's own order, which a core's caches like best. A device cannot run it.
    Sequential,
    /// Any worker.
    Levels,
}

/// A triangular matrix, prepared for solving.
#[derive(Clone, Debug)]
pub struct Sweep<T> {
    /// Its arrays.
    pub equations: Equations<Vec<u64>, Vec<u32>, Vec<T>, Vec<[u32; 2]>>,
    /// For each level its first equation and how many work-items share one, then the number of
    /// equations. It is empty in the sequential layout.
    pub levels: Vec<[u32; 2]>,
}

/// A triangle without its diagonal, and how its rows and columns relate to b and x.
pub(crate) struct Plan<'a, T> {
    strict: &'a HostCsr<T>,
    triangle: Triangle,
    /// `None` for ones.
    inverse_pivots: Option<&'a [T]>,
    sources: Option<&'a [u32]>,
    targets: Option<&'a [u32]>,
}

impl<T: Scalar> Sweep<T> {
    /// Solves with one triangle of a square matrix and its diagonal, which is taken to be ones if
    /// `has_unit_diagonal`.
    pub fn new(
        a: &HostCsr<T>,
        triangle: Triangle,
        has_unit_diagonal: bool,
        layout: Layout,
        threads: &Threads,
    ) -> Result<Self> {
        (routines().sweep)(a, triangle, has_unit_diagonal, layout, threads)
    }

    /// The two sweeps that apply incomplete factors, one after the other.
    pub fn pair(factors: &Incomplete<T>, layout: Layout, threads: &Threads) -> Result<[Self; 2]> {
        let [sources, targets] =
            [0, 1].map(|side| factors.orders.as_ref().map(|orders| &orders[side][..]));
        let (strict, triangle) = (&factors.lower, Triangle::Lower);
        let lower = Plan { strict, triangle, inverse_pivots: None, sources, targets: None };
        let (strict, triangle) = (&factors.upper, Triangle::Upper);
        let inverse_pivots = Some(&factors.inverse_pivots[..]);
        let upper = Plan { strict, triangle, inverse_pivots, sources: None, targets };
        let lay_out = routines().lay_out_sweep;
        Ok([lay_out(lower, layout, threads)?, lay_out(upper, layout, threads)?])
    }

    /// About how many seconds a GPU saves over a core that must fetch b from it and send x back.
    /// That is negative for a long chain of narrow levels, each of which waits for memory.
    pub fn gain_on_device(&self) -> f64 {
        const LEVEL: f64 = 2e-6;
        const TERM: f64 = 1.5e-9;
        const EQUATION: f64 = 6e-9;
        const ROUND_TRIP: f64 = 1e-4;
        let (terms, equations) = (self.equations.values.len(), self.equations.places.len());
        let on_core = ROUND_TRIP + TERM * terms as f64 + EQUATION * equations as f64;
        on_core - LEVEL * self.levels.len() as f64
    }

    /// The arrays as a core takes them.
    pub fn rows(&self) -> Rows<'_, T> {
        let Equations { offsets, columns, values, inverse_pivots, places } = &self.equations;
        Equations { offsets, columns, values, inverse_pivots, places }
    }
}

/// Overwrites x with the solution for b, on the calling thread.
pub fn solve<T: Scalar>(rows: Rows<T>, b: &[T], x: &mut [T]) {
    (routines().substitute)(rows, b, x);
}

pub(crate) fn substitute<T: Scalar>(rows: Rows<T>, b: &[T], x: &mut [T]) {
    assert_eq!([b.len(), x.len()], [rows.places.len(); 2], "the vectors must fit the matrix");
    let equations = rows.offsets.windows(2).zip(rows.places).zip(rows.inverse_pivots);
    for ((ends, &[source, target]), &inverse_pivot) in equations {
        let terms = ends[0] as usize..ends[1] as usize;
        let terms = rows.columns[terms.clone()].iter().zip(&rows.values[terms]);
        let subtract = |rest, (&col, &value): (&u32, &T)| rest - value * x[col as usize];
        x[target as usize] = terms.fold(b[source as usize], subtract) * inverse_pivot;
    }
}

pub(crate) fn prepare<T: Scalar>(
    a: &HostCsr<T>,
    triangle: Triangle,
    has_unit_diagonal: bool,
    layout: Layout,
    threads: &Threads,
) -> Result<Sweep<T>> {
    a.require_square(SOLVE)?;
    let used = reorder::triangle(a, triangle, !has_unit_diagonal, threads)?;
    used.admit(SOLVE, threads)?;
    let inverse_pivots =
        if has_unit_diagonal { None } else { Some(invert(used.diagonal(threads))?) };
    let strict =
        &if has_unit_diagonal { used } else { reorder::triangle(&used, triangle, false, threads)? };
    let inverse_pivots = inverse_pivots.as_deref();
    lay_out(
        Plan { strict, triangle, inverse_pivots, sources: None, targets: None },
        layout,
        threads,
    )
}

fn invert<T: Scalar>(diagonal: Vec<T>) -> Result<Vec<T>> {
    let invert = |(row, entry): (usize, T)| {
        entry.inverse().ok_or_else(|| Error::Singular {
            evidence: format!(
                "it is triangular, with {entry:e} on the diagonal in row {row}, counting from 0"
            ),
            condition: f64::INFINITY,
        })
    };
    diagonal.into_iter().enumerate().map(invert).collect()
}

pub(crate) fn lay_out<T: Scalar>(
    plan: Plan<T>,
    layout: Layout,
    threads: &Threads,
) -> Result<Sweep<T>> {
    let Plan { strict, triangle, inverse_pivots, sources, targets } = plan;
    let (order, levels) = levels::schedule(strict.pattern(), triangle, layout, threads)?;
    let rename = |names: Option<&[u32]>, index: u32| names.map_or(index, |all| all[index as usize]);
    // The renamed columns need not ascend, as nothing searches them. The term that was solved
    // last comes last, so that a core can sum the others meanwhile.
    let terms = rows::build(strict.shape(), strict.entries(), threads, &|index, row| {
        let (columns, values) = strict.row(order[index] as usize);
        for step in 0..columns.len() {
            let at = if triangle == Triangle::Lower { step } else { columns.len() - 1 - step };
            row.push(rename(targets, columns[at]), values[at]);
        }
    })?;
    let equations = Equations {
        offsets: terms.offsets.into_iter().map(|offset| offset as u64).collect(),
        columns: terms.columns,
        values: terms.values,
        inverse_pivots: memory::tabulate(order.len(), threads, |index| {
            inverse_pivots.map_or(T::one(), |all| all[order[index] as usize])
        })?,
        places: memory::tabulate(order.len(), threads, |index| {
            [sources, targets].map(|names| rename(names, order[index]))
        })?,
    };
    Ok(Sweep { equations, levels })
}
