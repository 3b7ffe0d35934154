//! The public sparse matrix.

use std::fmt;
use std::path::Path;
use std::sync::{Arc, OnceLock};

use quadriga_sparse::steps::Kind;
use quadriga_sparse::{HostCsr, MAX_DIMENSION, Threads, narrow_indices};

use super::batch::Batch;
use super::columns::Columns;
use super::error::refusal;
use super::operator::{BuiltIn, require_square};
use super::passes::Ending;
use super::site::{Site, footprint, threads};
use super::stored::Stored;
use super::{Error, Operator};
use crate::array::Inexact;
use crate::io::HostMatrix;
use crate::{Array, Result, Runtime};

/// The columns of a dense factor that share one pass over the matrix.
const SIDES: usize = 16;

/// A sparse matrix that belongs to one [`Runtime`]. It never changes, and clones share it.
///
/// The host keeps its compressed rows. The first product lays out a copy for the workers, which
/// stays with them. It may have up to 2³² − 1 rows and as many columns.
///
/// ```
/// use quadriga::sparse::SparseMatrix;
/// use quadriga::{Array, Runtime};
///
/// let runtime = Runtime::new()?;
/// let entries = [(0, 0, 1.0), (1, 2, 2.0), (1, 2, 3.0)];
/// let a = SparseMatrix::from_triplets(&runtime, (2, 3), entries)?;
/// assert_eq!(a.entries(), 2);
/// assert_eq!(a.dot(&Array::ones(&runtime, 3))?.to_vec()?, [1.0, 5.0]);
/// # Ok::<(), quadriga::Error>(())
/// ```
pub struct SparseMatrix<T>(Arc<Shared<T>>);

struct Shared<T> {
    host: Arc<HostCsr<T>>,
    site: Site,
    stored: OnceLock<Stored>,
    transpose: OnceLock<SparseMatrix<T>>,
    adjoint: OnceLock<SparseMatrix<T>>,
    is_hermitian: OnceLock<bool>,
}

/// # Making
/// Entries may come in any order, and those at one place are summed. Zeros that are given are kept.
/// Rows and columns count from 0.
impl<T: Inexact> SparseMatrix<T> {
    pub(crate) fn over(runtime: &Runtime, host: impl Into<Arc<HostCsr<T>>>) -> Self {
        let (host, kind): (Arc<HostCsr<T>>, _) = (host.into(), Kind::of::<T>());
        let bytes = footprint(kind, host.rows().max(host.cols()), host.entries());
        let (stored, transpose, adjoint, is_hermitian) = Default::default();
        let site = Site::choose(runtime, kind, bytes);
        SparseMatrix(Arc::new(Shared { host, site, stored, transpose, adjoint, is_hermitian }))
    }

    /// From `(row, column, value)` for each entry. Fails if one lies outside the shape.
    pub fn from_triplets(
        runtime: &Runtime,
        shape: (usize, usize),
        entries: impl IntoIterator<Item = (usize, usize, T)>,
    ) -> Result<Self> {
        let (mut rows, mut cols, mut values) = (Vec::new(), Vec::new(), Vec::new());
        for (row, col, value) in entries {
            if row.max(col) >= MAX_DIMENSION {
                return Err(beyond_limit(rows.len(), row, col));
            }
            rows.push(row as u32);
            cols.push(col as u32);
            values.push(value);
        }
        Self::from_coordinates(runtime, shape, &rows, &cols, &values)
    }

    /// Like [`from_triplets`](Self::from_triplets), from three lists.
    #[doc(hidden)]
    pub fn from_coordinates(
        runtime: &Runtime,
        shape: (usize, usize),
        rows: &[u32],
        cols: &[u32],
        values: &[T],
    ) -> Result<Self> {
        let host = HostCsr::from_triplets(shape, rows, cols, values, &threads(runtime));
        Ok(Self::over(runtime, host.map_err(refusal)?))
    }

    /// From compressed rows: row `i` has the entries `offsets[i]..offsets[i + 1]` of `columns` and
    /// `values`. They are not copied if each row's columns ascend. Fails if they do not fit together.
    pub fn from_csr(
        runtime: &Runtime,
        shape: (usize, usize),
        offsets: Vec<usize>,
        columns: Vec<u32>,
        values: Vec<T>,
    ) -> Result<Self> {
        let host = HostCsr::from_csr(shape, offsets, columns, values, &threads(runtime));
        Ok(Self::over(runtime, host.map_err(refusal)?))
    }

    /// From the entries of a file's matrix, or the nonzeros of a dense one. Fails if they are complex
    /// and `T` is not, or overflow it.
    pub fn from_host(runtime: &Runtime, matrix: &HostMatrix) -> std::result::Result<Self, Error> {
        let (rows, shape) = (quadriga_io::compress_rows(matrix)?, (matrix.rows(), matrix.cols()));
        Ok(Self::from_csr(runtime, shape, rows.offsets, rows.columns, rows.values)?)
    }

    /// From any file that [`io::read`](crate::io::read) reads.
    pub fn from_file(
        runtime: &Runtime,
        path: impl AsRef<Path>,
    ) -> std::result::Result<Self, Error> {
        Self::from_host(runtime, &crate::io::read(path)?)
    }
}

pub(super) fn row_weight<T: Inexact>(row: &[T]) -> T {
    let inverse = T::from_f64(1.0 / row.iter().map(|value| value.modulus()).fold(0.0, f64::max));
    if inverse.modulus().is_finite() && !inverse.is_zero() { inverse } else { T::one() }
}

fn beyond_limit(entry: usize, row: usize, col: usize) -> crate::Error {
    crate::Error::Invalid(format!(
        "entry {entry} is at ({row}, {col}), but a sparse matrix has at most {MAX_DIMENSION} rows \
         and columns"
    ))
}

impl<T: Inexact> SparseMatrix<T> {
    /// The number of rows.
    pub fn rows(&self) -> usize {
        self.host().rows()
    }

    /// The number of columns.
    pub fn cols(&self) -> usize {
        self.host().cols()
    }

    /// The number of stored entries.
    pub fn entries(&self) -> usize {
        self.host().entries()
    }

    /// The runtime that it belongs to. Dropping a clone of this one waits for nothing.
    pub fn runtime(&self) -> &Runtime {
        self.site().runtime()
    }

    /// Its offsets, columns and values, as [`from_csr`](Self::from_csr) takes them. The columns of
    /// each row ascend.
    pub fn as_csr(&self) -> (&[usize], &[u32], &[T]) {
        (self.host().offsets(), self.host().columns(), self.host().values())
    }

    /// Its main diagonal.
    pub fn diagonal(&self) -> Array<T> {
        Array::from_vec(self.runtime(), self.host().diagonal(&self.threads()))
    }

    /// For each row, the factor that makes its largest entry 1 in size; or 1, if there is none.
    /// These are for [`Krylov::row_weights`](super::Krylov::row_weights).
    pub fn row_weights(&self) -> Array<T> {
        const STRETCH: usize = 1 << 13;
        let (host, mut weights) = (self.host(), vec![T::one(); self.rows()]);
        let stretches = (0..).step_by(STRETCH).zip(weights.chunks_mut(STRETCH)).collect();
        self.threads().for_each_item(stretches, |(first, weights): (usize, &mut [T])| {
            for (row, weight) in (first..).zip(weights) {
                *weight = row_weight(host.row(row).1);
            }
        });
        Array::from_vec(self.runtime(), weights)
    }

    /// The product with a vector or a dense matrix. It submits tasks, and does not wait for them.
    ///
    /// The result has the same bits on any workers.
    pub fn dot(&self, x: &Array<T>) -> Result<Array<T>> {
        let (rows, cols) = (self.rows(), self.cols());
        let sides = match *x.check()?.shape() {
            [len] if len == cols => None,
            [len, sides] if len == cols => Some(sides),
            ref shape => return Err(mismatch((rows, cols), shape)),
        };
        if rows == 0 || x.is_empty() {
            return Ok(match sides {
                None => Array::zeros(self.runtime(), rows),
                Some(sides) => Array::zeros(self.runtime(), [rows, sides]),
            });
        }
        let x = match sides {
            None => Columns::of_array(x)?,
            Some(_) => Columns::of_matrix(&x.column_major().as_matrix()?),
        };
        let y = multiply(Batch::new::<T>(self.site()), self.stored()?, &x)?;
        Ok(if sides.is_some() { Array::from(&y.matrix()) } else { y.array() })
    }

    /// The same as [`dot`](Self::dot), as it is for arrays.
    pub fn matmul(&self, x: &Array<T>) -> Result<Array<T>> {
        self.dot(x)
    }

    /// The transpose. It is made once, and kept for as long as the matrix is.
    pub fn t(&self) -> Result<Self> {
        kept(&self.0.transpose, || self.derived(self.host().transpose(&self.threads()))).cloned()
    }

    /// The conjugate transpose, which is kept likewise.
    pub fn adjoint(&self) -> Result<Self> {
        let make = || self.derived(self.host().adjoint(&self.threads()));
        if T::IS_COMPLEX { kept(&self.0.adjoint, make).cloned() } else { self.t() }
    }

    /// The product with another sparse matrix, computed on the host's cores.
    pub fn matmul_sparse(&self, other: &Self) -> Result<Self> {
        self.derived(self.host().multiply(other.host(), &self.threads()))
    }

    /// An order of the rows and columns of a square matrix that brings its entries near the diagonal.
    pub fn reverse_cuthill_mckee(&self) -> Result<Vec<usize>> {
        let order = self.host().reverse_cuthill_mckee(&self.threads()).map_err(refusal)?;
        Ok(order.into_iter().map(|index| index as usize).collect())
    }

    /// The square matrix whose entry `(i, j)` is this one's `(order[i], order[j])`.
    pub fn permuted(&self, order: &[usize]) -> Result<Self> {
        let order = narrow_indices("index", order).map_err(refusal)?;
        self.derived(self.host().permute(&order, &order, &self.threads()))
    }

    fn derived(
        &self,
        host: std::result::Result<HostCsr<T>, quadriga_sparse::Error>,
    ) -> Result<Self> {
        Ok(Self::over(self.runtime(), host.map_err(refusal)?))
    }

    pub(crate) fn host(&self) -> &Arc<HostCsr<T>> {
        &self.0.host
    }

    pub(crate) fn site(&self) -> &Site {
        &self.0.site
    }

    pub(crate) fn threads(&self) -> Threads {
        self.site().threads()
    }

    pub(crate) fn stored(&self) -> Result<&Stored> {
        kept(&self.0.stored, || Stored::new(self.site(), self.host()))
    }
}

/// A failure is not kept: there may be memory later.
fn kept<V>(place: &OnceLock<V>, make: impl FnOnce() -> Result<V>) -> Result<&V> {
    match place.get() {
        Some(value) => Ok(value),
        None => make().map(|made| place.get_or_init(|| made)),
    }
}

fn multiply(mut batch: Batch, a: &Stored, x: &Columns) -> Result<Columns> {
    let y = a.site.fresh(batch.kind(), a.rows(), x.count());
    for first in (0..x.count()).step_by(SIDES) {
        let sides = first..x.count().min(first + SIDES);
        batch.product(a, &x.columns(sides.clone()), &y.columns(sides), Ending::PLAIN)?;
    }
    batch.flush().map(|()| y)
}

fn mismatch((rows, cols): (usize, usize), shape: &[usize]) -> crate::Error {
    crate::Error::Invalid(format!(
        "cannot multiply a {rows} x {cols} sparse matrix by an array of shape {shape:?}; it must be \
         a vector or a matrix of {cols} rows"
    ))
}

impl<T: Inexact> Operator<T> for SparseMatrix<T> {
    fn order(&self) -> usize {
        self.rows()
    }

    fn apply(&self, x: &Array<T>, y: &Array<T>) -> Result<()> {
        require_square(&[self.rows(), self.cols()])?;
        BuiltIn::Matrix(self.stored()?).apply_to(self.rows(), x, y)
    }

    fn built_in(&self) -> Option<BuiltIn<'_>> {
        self.0.stored.get().map(BuiltIn::Matrix)
    }

    fn may_be_hermitian(&self) -> bool {
        *self.0.is_hermitian.get_or_init(|| self.host().is_hermitian(&self.threads()))
    }

    fn prepare(&self) -> Result<()> {
        require_square(&[self.rows(), self.cols()])?;
        self.stored().map(drop)
    }
}

impl<T> Clone for SparseMatrix<T> {
    fn clone(&self) -> Self {
        SparseMatrix(self.0.clone())
    }
}

impl<T: Inexact> fmt::Debug for SparseMatrix<T> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (rows, cols, entries) = (self.rows(), self.cols(), self.entries());
        write!(formatter, "SparseMatrix({rows} x {cols}, {entries} entries of {})", T::NAME)
    }
}
