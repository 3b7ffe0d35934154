//! A matrix as the product wants it: parts of its rows, each laid out in handles of its own.

use std::ops::Range;

use quadriga_sparse::steps::Kind;
use quadriga_sparse::steps::layout::{Layout, Outline, Pattern};
use quadriga_sparse::{HostCsr, Threads};

use super::columns::Columns;
use super::error::refusal;
use super::site::{Cut, Site, footprint};
use crate::{Result, Scalar, WorkerClass};

/// A halo is read as it lies unless it is this many times its entries that are used.
const SPARSEST_HALO: usize = 4;
/// One so short costs less than the tasks that would pack it.
const SHORT_HALO: usize = 4096;
const SMALL_BYTES: u64 = 16 << 20;

pub struct Stored {
    pub(super) site: Site,
    pub(super) cut: Cut,
    pub(super) cols: usize,
    /// One for each part of the cut.
    pub(super) parts: Vec<Part>,
}

pub(super) struct Part {
    pub outline: Outline,
    pub values: Columns,
    pub indices: Columns,
    pub source: Source,
}

/// How a part gets its entries of x.
pub(super) enum Source {
    /// It reads these rows, which are its own and its halo. The runtime moves only those that changed.
    Window(Range<usize>),
    /// The parts of x pack the entries that it needs, in order, into a vector of this length.
    Gathered(usize, Vec<Parcel>),
}

/// What one part of x packs for one part of the matrix.
pub(super) struct Parcel {
    pub class: WorkerClass,
    pub from: Range<usize>,
    /// Counted from the start of `from`.
    pub indices: Columns,
    pub to: Range<usize>,
}

impl Stored {
    pub(crate) fn new<T: Scalar>(site: &Site, matrix: &HostCsr<T>) -> Result<Stored> {
        let lay_out = |pattern: Pattern<'_>, threads: &Threads| {
            let values = &matrix.values()[pattern.offsets[0]..][..pattern.columns.len()];
            let Layout { outline, values, indices } =
                Layout::new(pattern, values, site.cache_bytes() / size_of::<T>(), threads)
                    .map_err(refusal)?;
            Ok((outline, Columns::of(&site.runtime().register(values)), indices))
        };
        let pattern =
            Pattern { offsets: matrix.offsets(), columns: matrix.columns(), first_col: 0 };
        Stored::erased(site, Kind::of::<T>(), (pattern, matrix.cols()), &lay_out)
    }

    fn erased(
        site: &Site,
        kind: Kind,
        (all, cols): (Pattern<'_>, usize),
        lay_out: &LayOut<'_>,
    ) -> Result<Stored> {
        let rows = all.offsets.len() - 1;
        let cut = site.cut(rows, &|row| footprint(kind, row, all.offsets[row]));
        let sources =
            if cols == rows { cut.clone() } else { site.cut(cols, &|col| footprint(kind, col, 0)) };
        let (count, threads, alone) = (cut.parts().len(), site.threads(), Threads::new(1));
        let part = |index: usize, threads: &Threads| {
            let own = &cut.parts()[index].0;
            let offsets = &all.offsets[own.start..=own.end];
            let columns = &all.columns[offsets[0]..offsets[own.len()]];
            let pattern = Pattern { offsets, columns, first_col: 0 };
            let is_whole = count == 1 && sources.parts().len() <= 1;
            let window = if is_whole { 0..cols } else { hull(pattern) };
            let own = if cols == rows { own.clone() } else { 0..0 };
            Part::new(site, kind, (pattern, own, window), &sources, (lay_out, threads))
        };
        let parts: Vec<_> = if count < threads.count() {
            (0..count).map(|index| part(index, &threads)).collect()
        } else {
            threads.map(count, |index| part(index, &alone))
        };
        Ok(Stored {
            site: site.clone(),
            cut,
            cols,
            parts: parts.into_iter().collect::<Result<_>>()?,
        })
    }

    pub(crate) fn rows(&self) -> usize {
        self.cut.len()
    }

    /// Whether a GPU takes no longer over a product than the host does to launch a few. Ranks
    /// never say so: their workers may differ, and their steps must not.
    pub(super) fn is_small(&self) -> bool {
        self.bytes() <= SMALL_BYTES && !self.site.is_among_ranks()
    }

    /// The memory of the layouts.
    pub(crate) fn bytes(&self) -> u64 {
        self.parts.iter().map(|part| part.values.bytes() + part.indices.bytes()).sum()
    }
}

type LayOut<'a> = dyn Fn(Pattern<'_>, &Threads) -> Result<(Outline, Columns, Vec<u32>)> + Sync + 'a;

impl Part {
    /// From the part's rows alone. `own` is the part of x that lies with it, and `window` holds all
    /// its columns.
    fn new(
        site: &Site,
        kind: Kind,
        (pattern, own, window): (Pattern<'_>, Range<usize>, Range<usize>),
        sources: &Cut,
        (lay_out, threads): (&LayOut<'_>, &Threads),
    ) -> Result<Part> {
        // The cores share their memory, and read any halo where it lies.
        let is_moved = site.is_on_devices() && sources.parts().len() > 1;
        let used = if is_moved { distinct(pattern, &window) } else { Vec::new() };
        let ghosts = used.iter().filter(|&&col| !own.contains(&(col as usize))).count();
        let is_wasteful = window.len() > own.len() + SPARSEST_HALO * ghosts + SHORT_HALO
            || (window.len() * kind.bytes()) as u64 > site.room() / 2;
        let (laid, source) = if is_moved && is_wasteful {
            let place = |col: &u32| used.partition_point(|other| other < col) as u32;
            let columns = &Vec::from_iter(pattern.columns.iter().map(place));
            let source = Source::Gathered(used.len(), parcels(site, &used, sources));
            (lay_out(Pattern { columns, ..pattern }, threads)?, source)
        } else {
            let first_col = window.start as u32;
            (lay_out(Pattern { first_col, ..pattern }, threads)?, Source::Window(window))
        };
        let (outline, values, indices) = laid;
        Ok(Part { outline, values, indices: Columns::of_indices(site.runtime(), indices), source })
    }
}

/// From the lowest column to the highest.
pub(super) fn hull(pattern: Pattern<'_>) -> Range<usize> {
    let column = |entry: usize| pattern.columns[entry - pattern.offsets[0]] as usize;
    let rows = pattern.offsets.windows(2).filter(|ends| ends[0] < ends[1]);
    let spans = rows.map(|ends| column(ends[0])..column(ends[1] - 1) + 1);
    spans.reduce(|all, row| all.start.min(row.start)..all.end.max(row.end)).unwrap_or(0..0)
}

/// The columns that have an entry, in order.
fn distinct(pattern: Pattern<'_>, window: &Range<usize>) -> Vec<u32> {
    if window.len() > 16 * pattern.columns.len() {
        let mut columns = pattern.columns.to_vec();
        columns.sort_unstable();
        columns.dedup();
        return columns;
    }
    let mut is_used = vec![false; window.len()];
    pattern.columns.iter().for_each(|&col| is_used[col as usize - window.start] = true);
    window.clone().zip(is_used).filter_map(|(col, is_used)| is_used.then_some(col as u32)).collect()
}

fn parcels(site: &Site, used: &[u32], sources: &Cut) -> Vec<Parcel> {
    let before = |row: usize| used.partition_point(|&col| (col as usize) < row);
    let parcel = |(from, class): &(Range<usize>, WorkerClass)| {
        let to = Some(before(from.start)..before(from.end)).filter(|to| !to.is_empty())?;
        let indices = used[to.clone()].iter().map(|col| col - from.start as u32).collect();
        let indices = Columns::of_indices(site.runtime(), indices);
        Some(Parcel { class: *class, from: from.clone(), indices, to })
    };
    sources.parts().iter().filter_map(parcel).collect()
}
