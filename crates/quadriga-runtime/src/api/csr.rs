//! Handles to sparse matrices in compressed rows.

use std::ops::{Range, RangeBounds};
use std::sync::Arc;

use quadriga_core::Element;

use super::access::{Access, Commute, Declared, Read, ReadWrite, Write, sealed};
use super::handle::{Vector, edges, edges_of_parts, within};
use super::reduction::{Reduce, Reduction};
use super::runtime::Runtime;
use super::scheduler::WorkerClass;
use crate::error::{Error, Result};
use crate::task::{DeviceViews, HostViews};

/// A handle to a sparse matrix in compressed rows, or to some of its rows. Its pattern is
/// fixed, so every mode reads that, and applies to the values.
///
/// It is for tasks of your own. The solvers take a `sparse::SparseMatrix`.
///
/// ```
/// # use quadriga_runtime as quadriga;
/// # let runtime = quadriga::Runtime::new()?;
/// let a = runtime.register_csr((2, 3), vec![0, 2, 3], vec![0, 2, 1], vec![1.0, 2.0, 4.0])?;
/// let sums = runtime.zeros::<f64>(2);
/// runtime
///     .task("row sums", (a.read(), sums.write()))
///     .cpu(|(a, sums)| (0..sums.len()).for_each(|i| sums[i] = a.values[a.row(i)].iter().sum()))
///     .submit()?;
/// assert_eq!(sums.to_vec()?, [3.0, 4.0]);
/// # Ok::<(), quadriga::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Csr<T> {
    /// The whole matrix's offsets, so that cutting rows waits for nothing.
    all_offsets: Arc<[u64]>,
    rows: Range<usize>,
    cols: usize,
    offsets: Vector<u64>,
    columns: Vector<u32>,
    values: Vector<T>,
}

impl Runtime {
    /// A handle to a matrix of shape `(rows, cols)` whose row `i` has the entries
    /// `offsets[i]..offsets[i + 1]` of `columns` and `values`. Fails if they do not fit together.
    pub fn register_csr<T: Element>(
        &self,
        shape: (usize, usize),
        offsets: Vec<u64>,
        columns: Vec<u32>,
        values: Vec<T>,
    ) -> Result<Csr<T>> {
        let (rows, cols) = shape;
        check(shape, &offsets, &columns, values.len()).map_err(|problem| {
            Error::Invalid(format!("not a {rows} x {cols} CSR matrix: {problem}"))
        })?;
        Ok(Csr {
            all_offsets: offsets.as_slice().into(),
            rows: 0..rows,
            cols,
            offsets: self.register(offsets),
            columns: self.register(columns),
            values: self.register(values),
        })
    }
}

fn check(
    (rows, cols): (usize, usize),
    offsets: &[u64],
    columns: &[u32],
    values: usize,
) -> std::result::Result<(), String> {
    if offsets.len().checked_sub(1) != Some(rows) {
        return Err(format!("it has {} offsets, and needs one more than its rows", offsets.len()));
    }
    if let Some(row) = offsets.windows(2).position(|ends| ends[0] > ends[1]) {
        return Err(format!("row {row} runs from {} back to {}", offsets[row], offsets[row + 1]));
    }
    let (first, last, indices) = (offsets[0], offsets[rows], columns.len());
    if first != 0 || last != indices as u64 || indices != values {
        return Err(format!(
            "its offsets span {first}..{last}, but it has {indices} columns and {values} values"
        ));
    }
    match columns.iter().position(|&col| col as usize >= cols) {
        Some(entry) => Err(format!("entry {entry} is in column {}", columns[entry])),
        None => Ok(()),
    }
}

impl<T: Element> Csr<T> {
    /// The number of rows.
    pub fn rows(&self) -> usize {
        self.rows.len()
    }

    /// The number of columns.
    pub fn cols(&self) -> usize {
        self.cols
    }

    /// The index of the first of these rows in the registered matrix.
    pub fn position(&self) -> usize {
        self.rows.start
    }

    /// The stored values, row after row.
    pub fn values(&self) -> &Vector<T> {
        &self.values
    }

    /// Some of the rows.
    pub fn slice(&self, rows: impl RangeBounds<usize>) -> Result<Csr<T>> {
        let Range { start, end } = within(rows, self.rows(), "rows")?;
        let entry = |row| (self.all_offsets[self.rows.start + row] - self.first()) as usize;
        Ok(Csr {
            all_offsets: self.all_offsets.clone(),
            rows: self.rows.start + start..self.rows.start + end,
            cols: self.cols,
            offsets: self.offsets.slice(start..=end)?,
            columns: self.columns.slice(entry(start)..entry(end))?,
            values: self.values.slice(entry(start)..entry(end))?,
        })
    }

    /// Consecutive parts with these numbers of rows, which must add up to the matrix's.
    pub fn partition(&self, rows: &[usize]) -> Result<Vec<Csr<T>>> {
        self.cut(&edges_of_parts(self.rows(), rows, "rows")?)
    }

    /// Consecutive parts of so many rows. The last may have fewer.
    pub fn chunks(&self, rows: usize) -> Result<Vec<Csr<T>>> {
        self.cut(&edges(self.rows(), rows)?)
    }

    fn cut(&self, edges: &[usize]) -> Result<Vec<Csr<T>>> {
        edges.windows(2).map(|ends| self.slice(ends[0]..ends[1])).collect()
    }

    fn first(&self) -> u64 {
        self.all_offsets[self.rows.start]
    }

    fn operand<Values>(&self, values: Values) -> CsrOperand<Values> {
        CsrOperand((self.offsets.read(), self.columns.read(), values))
    }

    /// An operand that a task only reads.
    pub fn read(&self) -> CsrOperand<Read<Vector<T>>> {
        self.operand(self.values.read())
    }

    /// Like [`Vector::write`].
    pub fn write(&self) -> CsrOperand<Write<Vector<T>>> {
        self.operand(self.values.write())
    }

    /// An operand whose values a task updates.
    pub fn read_write(&self) -> CsrOperand<ReadWrite<Vector<T>>> {
        self.operand(self.values.read_write())
    }

    /// Like [`Vector::commute`].
    pub fn commute(&self) -> CsrOperand<Commute<Vector<T>>> {
        self.operand(self.values.commute())
    }

    /// Like [`Vector::reduce`].
    pub fn reduce(&self, reduction: &Reduction<T>) -> CsrOperand<Reduce<Vector<T>>> {
        self.operand(self.values.reduce(reduction))
    }

    /// Like [`Vector::prefetch`], for the pattern and the values.
    #[track_caller]
    pub fn prefetch(&self, class: WorkerClass) -> Result<()> {
        self.offsets.prefetch(class)?;
        self.columns.prefetch(class)?;
        self.values.prefetch(class)
    }

    /// Like [`Vector::discard`]. The pattern is kept.
    #[track_caller]
    pub fn discard(&self) -> Result<()> {
        self.values.discard()
    }

    /// Like [`Vector::wait`].
    #[track_caller]
    pub fn wait(&self) -> Result<()> {
        self.values.wait()
    }
}

type Arrays<Values> = (Read<Vector<u64>>, Read<Vector<u32>>, Values);

/// A [`Csr`] in one of its modes.
#[must_use = "an operand does nothing until it is given to a task"]
pub struct CsrOperand<Values>(Arrays<Values>);

/// What a task gets for a [`Csr`]: three slices on a core, three vectors on a device.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct CsrView<Offsets, Columns, Values> {
    /// Row `i` has the entries from `offsets[i] - offsets[0]` up to `offsets[i + 1] - offsets[0]`.
    pub offsets: Offsets,
    /// Each entry's column.
    pub columns: Columns,
    /// Each entry's value.
    pub values: Values,
}

impl<Columns, Values> CsrView<&[u64], Columns, Values> {
    /// The positions of one row's entries in `columns` and `values`.
    pub fn row(&self, row: usize) -> Range<usize> {
        let entry = |row: usize| (self.offsets[row] - self.offsets[0]) as usize;
        entry(row)..entry(row + 1)
    }
}

impl<Values> sealed::Sealed for CsrOperand<Values> {}

impl<Values: Access<Shape = ()>> Access for CsrOperand<Values> {
    type Cpu<'a> = CsrView<&'a [u64], &'a [u32], Values::Cpu<'a>>;
    type Device<'a> = CsrView<
        quadriga_opencl::DeviceVector<'a, u64>,
        quadriga_opencl::DeviceVector<'a, u32>,
        Values::Device<'a>,
    >;
    type Shape = ();

    fn flatten(self, declared: &mut Declared) {
        self.0.flatten(declared);
    }

    unsafe fn cpu<'a>((): &(), views: &mut HostViews<'a>) -> Self::Cpu<'a> {
        // SAFETY: the caller's promise.
        let (offsets, columns, values) = unsafe { Arrays::<Values>::cpu(&((), (), ()), views) };
        CsrView { offsets, columns, values }
    }

    fn device<'a>((): &(), views: &mut DeviceViews<'a>) -> Self::Device<'a> {
        let (offsets, columns, values) = Arrays::<Values>::device(&((), (), ()), views);
        CsrView { offsets, columns, values }
    }
}
