//! A sparse matrix whose rows are dealt out among ranks.

use std::fmt;
use std::ops::Range;

use quadriga_io::Band;
use quadriga_runtime::collective::exchange;
use quadriga_sparse::HostCsr;
use quadriga_sparse::steps::layout::{Layout, Outline, Pattern};
use quadriga_sparse::steps::{BLOCK, Kind};

use super::Operator;
use super::columns::Columns;
use super::error::refusal;
use super::matrix::row_weight;
use super::operator::BuiltIn;
use super::site::{Site, footprint, threads};
use super::stored::{Part, Source, Stored, hull};
use crate::array::Inexact;
use crate::{Array, Distribution, Element, Error, Result, Runtime, Vector};

/// A square sparse matrix of which each rank holds one band of rows, for [`Krylov`](super::Krylov).
///
/// Every rank must make the same calls. The solvers' vectors are split as the rows are, and give the
/// same bits on any number of ranks. b may be a plain array, which every rank has whole; viewing x
/// brings it to every rank. A rank is sent all of a vector from its lowest column to its highest, so
/// the entries should lie near the diagonal.
///
/// ```
/// use quadriga::sparse::{DistributedSparseMatrix, Krylov};
/// use quadriga::{Array, Runtime};
///
/// let (runtime, n) = (Runtime::new()?, 2000);
/// let a = DistributedSparseMatrix::from_rows(&runtime, n, |row, entries| {
///     entries.push((row, 4.0));
///     entries.extend([row.wrapping_sub(1), row + 1].into_iter().filter(|&col| col < n).map(|col| (col, -1.0)));
/// })?;
/// let b = Array::from_vec(&runtime, vec![2.0f64; n]);
/// let x = Krylov::cg().preconditioner(&a.jacobi()?).solve(&a, &b)?.converged()?;
/// assert!((x.to_vec()?[n / 2] - 1.0).abs() < 1e-6);
/// # Ok::<(), quadriga::Error>(())
/// ```
pub struct DistributedSparseMatrix<T> {
    stored: Stored,
    /// This rank's rows, with the diagonal entry and the weight of each.
    own: Range<usize>,
    diagonal: Vec<T>,
    weights: Vec<T>,
}

/// What the other ranks need to know of a part.
#[derive(serde::Serialize, serde::Deserialize)]
struct Summary {
    rows: Range<usize>,
    window: Range<usize>,
    outline: Outline,
    values: usize,
    indices: usize,
}

type RowSource<'a, T> = &'a (dyn Fn(usize, &mut Vec<(u32, T)>) + Sync);

impl<T: Inexact> DistributedSparseMatrix<T> {
    /// `row(i, entries)` pushes the columns and values of row `i` onto an empty list, in any order.
    /// A rank calls it for its own rows only, on several threads. Entries at one place are summed.
    pub fn from_rows(
        runtime: &Runtime,
        order: usize,
        row: impl Fn(usize, &mut Vec<(usize, T)>) + Sync,
    ) -> Result<Self> {
        Self::from_narrow_rows(runtime, order, &|index, narrow| {
            let mut entries = Vec::with_capacity(narrow.capacity());
            row(index, &mut entries);
            // No matrix has this column, so it is refused like any other that lies outside.
            narrow.extend(
                entries.into_iter().map(|(col, value)| (col.try_into().unwrap_or(u32::MAX), value)),
            );
        })
    }

    pub(crate) fn from_narrow_rows(
        runtime: &Runtime,
        order: usize,
        row: RowSource<'_, T>,
    ) -> Result<Self> {
        let band = Band { rank: runtime.rank(), ranks: runtime.ranks() };
        let own = band.of(order);
        let shifted = |index, entries: &mut _| row(own.start + index, entries);
        let host = HostCsr::from_rows((own.len(), order), &shifted, &threads(runtime));
        let site = |host: &HostCsr<T>| {
            Site::choose(
                runtime,
                Kind::of::<T>(),
                footprint(Kind::of::<T>(), own.len(), host.entries()),
            )
        };
        let prepared = host.map_err(refusal).and_then(|host| {
            let site = site(&host);
            lay_out(&site, &host, own.start).map(|parts| (host, site, parts))
        });
        let problem = prepared
            .as_ref()
            .err()
            .map(|error| format!("counting from row {}: {error}", own.start));
        if let Some(problem) =
            exchange(runtime, "whether its rows are sound", problem)?.into_iter().flatten().next()
        {
            return Err(Error::Invalid(problem));
        }
        let (host, site, parts) = prepared?;
        let diagonal = own.clone().enumerate().map(|(index, row)| host.get(index, row)).collect();
        let weights = (0..own.len()).map(|index| row_weight(host.row(index).1)).collect();
        drop(host);
        let stored = share(site, (order, band.height(order)), parts)?;
        Ok(DistributedSparseMatrix { stored, own, diagonal, weights })
    }

    /// The preconditioner that divides by the diagonal. Fails if an entry there has no inverse.
    pub fn jacobi(&self) -> Result<impl Operator<T> + use<T>> {
        let inverses = Vec::from_iter(self.diagonal.iter().map(|&entry| T::one() / entry));
        let bad = inverses.iter().position(|inverse| !inverse.to_c64().is_finite());
        let rows =
            exchange(self.runtime(), "its diagonal's zeros", bad.map(|at| self.own.start + at))?;
        if let Some(row) = rows.into_iter().flatten().next() {
            let cause = format!("Jacobi divides by the diagonal, which is zero in row {}", row + 1);
            return Err(Error::Invalid(cause));
        }
        Ok(Scaling(self.stored.site.clone(), Columns::of(&self.vector(&inverses)?)))
    }

    /// As for a [`SparseMatrix`](super::SparseMatrix::row_weights).
    pub fn row_weights(&self) -> Result<Array<T>> {
        Ok(Array::from(&self.vector(&self.weights)?))
    }

    /// A vector of which each rank gives its own rows.
    pub(crate) fn vector(&self, own: &[T]) -> Result<Vector<T>> {
        let whole = self.stored.site.fresh(Kind::of::<T>(), self.order(), 1);
        for block in quadriga_runtime::collective::own_blocks(&whole.matrix::<T>()) {
            block.column(0)?.view_mut(|block| block.copy_from_slice(own))?;
        }
        Ok(whole.vector())
    }

    fn runtime(&self) -> &Runtime {
        self.stored.site.runtime()
    }
}

type Laid<T> = (Summary, Vec<T>, Vec<u32>);

/// Cuts a rank's rows, of which the first has the number `first`, for its own workers.
fn lay_out<T: Inexact>(site: &Site, host: &HostCsr<T>, first: usize) -> Result<Vec<Laid<T>>> {
    let (offsets, threads) = (host.offsets(), site.threads());
    let cut = site.cut(host.rows(), &|row| footprint(Kind::of::<T>(), row, offsets[row]));
    let part = |rows: Range<usize>| {
        let (offsets, entries) =
            (&offsets[rows.start..=rows.end], offsets[rows.start]..offsets[rows.end]);
        let pattern = Pattern { offsets, columns: &host.columns()[entries.clone()], first_col: 0 };
        let window = hull(pattern);
        let pattern = Pattern { first_col: window.start as u32, ..pattern };
        let Layout { outline, values, indices } = Layout::new(
            pattern,
            &host.values()[entries],
            site.cache_bytes() / size_of::<T>(),
            &threads,
        )
        .map_err(refusal)?;
        let rows = first + rows.start..first + rows.end;
        Ok((
            Summary { rows, window, outline, values: values.len(), indices: indices.len() },
            values,
            indices,
        ))
    };
    let edges = inner_edges(host, first);
    let split = |(rows, _): &(Range<usize>, _)| {
        let inside = edges.iter().filter(|&&edge| rows.start < edge && edge < rows.end);
        let ends = Vec::from_iter([&rows.start].into_iter().chain(inside).chain([&rows.end]));
        Vec::from_iter(ends.windows(2).map(|ends| *ends[0]..*ends[1]))
    };
    cut.parts().iter().flat_map(split).map(part).collect()
}

/// Where the rows that need no other rank's values begin and end, if they are most of a rank's. As
/// parts of their own, they read the vector where it lies, on a device too, while the halos travel.
fn inner_edges<T: Inexact>(host: &HostCsr<T>, first: usize) -> Vec<usize> {
    let (rows, columns) = (host.rows(), |row: usize| host.row(row).0);
    let looks_up = |&row: &usize| columns(row).first().is_some_and(|&col| (col as usize) < first);
    let looks_down =
        |&row: &usize| columns(row).last().is_some_and(|&col| col as usize >= first + rows);
    let top = (0..rows).rfind(looks_up).map_or(0, |row| (row + 1).next_multiple_of(BLOCK));
    let bottom = (0..rows).find(looks_down).map_or(rows, |row| row - row % BLOCK);
    if top + rows / 2 < bottom { vec![top, bottom] } else { vec![] }
}

/// Tells the ranks of each other's parts, and puts each part in handles that its rank owns.
fn share<T: Inexact>(
    site: Site,
    (order, height): (usize, usize),
    own: Vec<Laid<T>>,
) -> Result<Stored> {
    let runtime = &site.runtime().clone();
    let (summaries, arrays): (Vec<_>, Vec<_>) =
        own.into_iter().map(|(summary, values, indices)| (summary, (values, indices))).unzip();
    let ranks = exchange(runtime, "the parts of its rows", (summaries, site.room()))?;
    let room = ranks.iter().map(|(_, room)| *room).min().unwrap_or(u64::MAX);
    let (mut arrays, mut rows, mut parts) = (arrays.into_iter(), Vec::new(), Vec::new());
    for (rank, (summaries, _)) in ranks.into_iter().enumerate() {
        for summary in summaries {
            let (values, indices) =
                if rank == runtime.rank() { arrays.next() } else { None }.unwrap_or_default();
            let values = Columns::of(&owned(runtime, (rank, summary.values), values)?);
            let indices =
                Columns::of_index_vector(&owned(runtime, (rank, summary.indices), indices)?);
            let outline = summary.outline;
            parts.push(Part { outline, values, indices, source: Source::Window(summary.window) });
            rows.push(summary.rows);
        }
    }
    let (site, cut) = site.among_ranks(rows, height, room);
    Ok(Stored { site, cut, cols: order, parts })
}

/// A handle to `len` values that `rank` gives and keeps.
fn owned<E: Element>(
    runtime: &Runtime,
    (rank, len): (usize, usize),
    values: Vec<E>,
) -> Result<Vector<E>> {
    let vector =
        runtime.distributed_vector(len, &Distribution::custom(usize::MAX, 1, move |_, _| rank))?;
    vector.scatter(rank, values).map(|()| vector)
}

impl<T: Inexact> Operator<T> for DistributedSparseMatrix<T> {
    fn order(&self) -> usize {
        self.stored.cols
    }

    fn apply(&self, x: &Array<T>, y: &Array<T>) -> Result<()> {
        BuiltIn::Matrix(&self.stored).apply_to(self.order(), x, y)
    }

    fn built_in(&self) -> Option<BuiltIn<'_>> {
        Some(BuiltIn::Matrix(&self.stored))
    }
}

/// Multiplies by a vector.
struct Scaling(Site, Columns);

impl<T: Inexact> Operator<T> for Scaling {
    fn order(&self) -> usize {
        self.1.len()
    }

    fn apply(&self, x: &Array<T>, y: &Array<T>) -> Result<()> {
        BuiltIn::Diagonal(&self.0, &self.1).apply_to(self.1.len(), x, y)
    }

    fn built_in(&self) -> Option<BuiltIn<'_>> {
        Some(BuiltIn::Diagonal(&self.0, &self.1))
    }
}

impl<T: Inexact> fmt::Debug for DistributedSparseMatrix<T> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (order, own) = (self.order(), &self.own);
        write!(
            formatter,
            "DistributedSparseMatrix({order} x {order} of {}, rows {own:?} here)",
            T::NAME
        )
    }
}
