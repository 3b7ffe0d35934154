use std::any::Any;
use std::fmt;
use std::ops::Range;
use std::path::PathBuf;

use quadriga_core::{C64, MatrixView, MatrixViewMut, Scalar};

use crate::error::Position;
use crate::sparse::Pattern;
use crate::values::{self, Values, with_values};
use crate::{Error, Format, Precision, Symmetry};

/// A matrix in host memory: dense or sparse, real or complex.
///
/// Both triangles of a symmetric matrix are present, and duplicate entries have been summed.
/// Every value that was read from a file is finite. Rows and columns are counted from 0.
#[derive(Clone)]
pub struct HostMatrix {
    pub(crate) rows: usize,
    pub(crate) cols: usize,
    /// Column after column: all of them, or those that `pattern` lists.
    pub(crate) values: Values,
    pub(crate) pattern: Option<Pattern>,
    /// If it is dense and only some rows of a file's matrix: the first of them, and the file's count.
    pub(crate) band: Option<(usize, usize)>,
    pub(crate) is_vector: bool,
    pub(crate) symmetry: Symmetry,
    pub(crate) format: Option<Format>,
    pub(crate) path: Option<PathBuf>,
}

impl HostMatrix {
    /// Takes over `values`, which lie column after column. Fails unless there are `rows * cols`.
    pub fn from_dense<T: Scalar>(rows: usize, cols: usize, values: Vec<T>) -> Result<Self, Error> {
        if rows.checked_mul(cols) != Some(values.len()) {
            let count = values.len();
            return Err(Error::malformed(format!(
                "{count} values do not make a {rows} x {cols} matrix"
            )));
        }
        Ok(Self::new(rows, cols, values.into()))
    }

    /// Takes over `values` as one column, which `.npy` stores with one dimension.
    pub fn from_vector<T: Scalar>(values: Vec<T>) -> Self {
        HostMatrix { is_vector: true, ..Self::new(values.len(), 1, values.into()) }
    }

    pub(crate) fn new(rows: usize, cols: usize, values: Values) -> Self {
        HostMatrix {
            rows,
            cols,
            values,
            pattern: None,
            band: None,
            is_vector: false,
            symmetry: Symmetry::General,
            format: None,
            path: None,
        }
    }

    /// The number of rows.
    pub fn rows(&self) -> usize {
        self.rows
    }

    /// Which row of the file's matrix its first is, and how many that has.
    #[doc(hidden)]
    pub fn place_in_file(&self) -> (usize, usize) {
        self.band.unwrap_or((0, self.rows))
    }

    /// The number of columns.
    pub fn cols(&self) -> usize {
        self.cols
    }

    /// Whether values are held with an imaginary part.
    pub fn is_complex(&self) -> bool {
        matches!(self.values, Values::C32(_) | Values::C64(_))
    }

    /// Whether only some entries are held, the rest being zero.
    pub fn is_sparse(&self) -> bool {
        self.pattern.is_some()
    }

    /// Whether this was stored with one dimension. If so, it is one column.
    pub fn is_vector(&self) -> bool {
        self.is_vector
    }

    /// The precision of the values: single for `float16`, `float32` and `complex64` files, and
    /// double for all others.
    pub fn precision(&self) -> Precision {
        match self.values {
            Values::F32(_) | Values::C32(_) => Precision::Single,
            Values::F64(_) | Values::C64(_) => Precision::Double,
        }
    }

    /// The symmetry that the file declared, which the values obey exactly.
    pub fn symmetry(&self) -> Symmetry {
        self.symmetry
    }

    /// The kind of file that this was read from, if any.
    pub fn format(&self) -> Option<Format> {
        self.format
    }

    /// Counts the entries that are not zero.
    pub fn nonzeros(&self) -> usize {
        with_values!(&self.values, held => values::count_nonzero(held))
    }

    /// Computes the Frobenius norm. It is infinite only if the true norm is beyond `f64::MAX`.
    pub fn frobenius(&self) -> f64 {
        with_values!(&self.values, held => values::norm(held))
    }

    /// One entry. Panics if it lies outside the matrix.
    pub fn get(&self, row: usize, col: usize) -> C64 {
        assert!(row < self.rows, "no row {row} in a {} x {} matrix", self.rows, self.cols);
        let places = self.column(col);
        let place = match &self.pattern {
            Some(_) if places.is_empty() => None,
            Some(pattern) => pattern.within(places, &(row..row + 1)).next(),
            None => Some(places.start + row),
        };
        place.map_or(C64::ZERO, |at| with_values!(&self.values, held => held[at].to_c64()))
    }

    /// The values without a copy, if the matrix is dense and holds them as `T`.
    pub fn as_dense<T: Scalar>(&self) -> Option<MatrixView<'_, T>> {
        let held: &dyn Any = with_values!(&self.values, held => held);
        let held = held.downcast_ref::<Vec<T>>().filter(|_| !self.is_sparse())?;
        MatrixView::new(held, self.rows, self.cols, self.rows)
    }

    /// Calls `visit(row, value)` for each held entry of a column, from the top. Held entries may
    /// be zero. Panics if there is no such column.
    #[inline]
    pub fn for_each_in_column(&self, col: usize, mut visit: impl FnMut(usize, C64)) {
        let places = self.column(col);
        with_values!(&self.values, held => {
            let column = held[places.clone()].iter().map(|value| value.to_c64());
            match &self.pattern {
                Some(pattern) => {
                    places.zip(column).for_each(|(place, x)| visit(pattern.row(place), x))
                }
                None => column.enumerate().for_each(|(row, value)| visit(row, value)),
            }
        })
    }

    /// Overwrites all of `target`, zeros included, with the columns from `first_col` on. Threads
    /// may fill different blocks at once.
    ///
    /// Fails if a value overflows `T`, or if the matrix is complex and `T` is not. Panics unless
    /// `target` has this matrix's rows, and no more columns than remain.
    pub fn fill_columns<T: Scalar>(
        &self,
        first_col: usize,
        mut target: MatrixViewMut<'_, T>,
    ) -> Result<(), Error> {
        assert_eq!(target.rows(), self.rows, "the target must have the matrix's rows");
        self.check_field::<T>()?;
        let narrows = self.precision() == Precision::Double && !T::NEEDS_F64;
        for offset in 0..target.cols() {
            let (col, column) = (first_col + offset, target.column_mut(offset));
            if self.is_sparse() {
                column.fill(T::zero());
                self.for_each_in_column(col, |row, value| column[row] = T::from_c64(value));
            } else {
                with_values!(&self.values, held => {
                    let pairs = column.iter_mut().zip(&held[self.column(col)]);
                    pairs.for_each(|(to, from)| *to = T::from_c64(from.to_c64()));
                });
            }
            if narrows && let Some(row) = values::first_not_finite(column) {
                return Err(self.not_held(row, col));
            }
        }
        Ok(())
    }

    /// The places of a column's entries among the values.
    fn column(&self, col: usize) -> Range<usize> {
        assert!(col < self.cols, "no column {col} in a {} x {} matrix", self.rows, self.cols);
        match &self.pattern {
            Some(pattern) => pattern.column(col),
            None => col * self.rows..(col + 1) * self.rows,
        }
    }

    pub(crate) fn check_field<T: Scalar>(&self) -> Result<(), Error> {
        if self.is_complex() && !T::IS_COMPLEX {
            let cause = format!("the matrix is complex, so it cannot be held as {}", T::NAME);
            return Err(self.blame(Error::unsupported(cause)));
        }
        Ok(())
    }

    /// Explains an entry whose copy is not finite.
    pub(crate) fn not_held(&self, row: usize, col: usize) -> Error {
        let value = self.get(row, col);
        if !value.is_finite() {
            let cause = format!("the matrix holds NaN or infinity at {}", Position(row, col));
            return Error::not_finite(cause);
        }
        let value =
            if self.is_complex() { format!("{value:e}") } else { format!("{:e}", value.re) };
        self.blame(Error::not_finite(format!(
            "the value at {} is {value}, which overflows f32 (at most {:e}); use f64, or scale \
             the matrix down",
            Position(row, col),
            f32::MAX
        )))
    }

    pub(crate) fn blame(&self, error: Error) -> Error {
        match &self.path {
            Some(path) => error.in_file(path),
            None => error,
        }
    }
}

impl fmt::Debug for HostMatrix {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter
            .debug_struct("HostMatrix")
            .field("rows", &self.rows)
            .field("cols", &self.cols)
            .field("is_sparse", &self.is_sparse())
            .field("is_complex", &self.is_complex())
            .field("precision", &self.precision())
            .finish_non_exhaustive()
    }
}
