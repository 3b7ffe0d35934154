//! The right-hand sides B, on their way into the scaled system and out of it.

use quadriga_core::Scalar;
use quadriga_io::HostMatrix;

use super::scaling::Scaling;
use super::share::Share;
use super::survey::{Row, not_finite};
use super::{Error, Source};
use crate::linalg::magnitude::{exponent, is_finite, largest, norm, shifted, size};

/// The number of columns of X, if A and B make a system.
pub(super) fn count(a: Source<'_>, b: Option<&HostMatrix>) -> Result<usize, Error> {
    let (rows, cols) = (a.rows(), a.cols());
    match b.map(|b| (Source::Stored(b).rows(), b.cols())) {
        None => Ok(1),
        Some((height, width)) if height == rows => Ok(width),
        Some((1, width)) if width == rows => Ok(1),
        Some((height, width)) => Err(Error::Invalid(format!(
            "A is {rows} x {cols} but B is {height} x {width}; B needs {rows} rows, with a column \
             for each right-hand side{}",
            match (width == rows, height == rows.wrapping_add(1)) {
                (true, true) => ", so transpose it, or remove its header if that is numbers",
                (true, false) => ", so transpose it",
                (false, true) => ", so remove its header if that is numbers",
                (false, false) => "",
            }
        ))),
    }
}

/// B column after column, or A times ones. There is at least one row.
pub(super) fn gather<W: Scalar>(
    b: Option<&HostMatrix>,
    survey: &[Row<W>],
    share: Share<'_>,
) -> Result<Vec<W>, Error> {
    let Some(b) = b else {
        let sums = Vec::from_iter(survey.iter().map(|row| row.sum));
        return check_row_sums(&sums[share.own()], share).map(|()| sums);
    };
    let (own, count) = read(b, share)?;
    Ok(share.join(own, count, true)?)
}

/// Fails if A times ones overflows. `sums` has this rank's rows of that.
pub(super) fn check_row_sums<W: Scalar>(sums: &[W], share: Share<'_>) -> Result<(), Error> {
    let own = sums.iter().position(|&sum| !is_finite(sum));
    match share.first(own.map(|at| (share.own().start + at, 0)))? {
        None => Ok(()),
        Some((row, _)) => Err(Error::Invalid(format!(
            "A times ones overflows f64 in row {}; give B, or scale A down",
            row + 1
        ))),
    }
}

/// This rank's rows of B, column after column, and the number of columns. A has at least one row.
pub(super) fn read<W: Scalar>(b: &HostMatrix, share: Share<'_>) -> Result<(Vec<W>, usize), Error> {
    let (b, own) = (Source::Stored(b), share.own());
    let is_row = b.rows() != share.rows;
    let (rows, cols) = if is_row { (0..1, own.clone()) } else { (own, 0..b.cols()) };
    let mut values = vec![W::zero(); rows.len() * cols.len()];
    for (col, column) in cols.clone().zip(values.chunks_mut(rows.len().max(1))) {
        b.read_column(rows.start, col, column);
    }
    let fault = values.iter().position(|value| !is_finite(*value));
    match share
        .first(fault.map(|at| (rows.start + at % rows.len(), cols.start + at / rows.len())))?
    {
        Some((row, col)) => Err(not_finite("B", row, col)),
        None => Ok((values, if is_row { 1 } else { b.cols() })),
    }
}

/// The scaled system is (R A C) Y = R B S, and X = C Y S⁻¹. S is diagonal, and holds the powers of
/// two that bring the largest entry of each column of R B S to about 1.
pub(super) struct Sides<'a> {
    scaling: &'a Scaling,
    /// The base-2 logarithms of S's diagonal.
    shifts: Vec<i32>,
    /// ‖B‖ is `norm` · 2^`exponent`, which may be beyond the range of `f64`.
    norm: f64,
    exponent: i32,
}

impl<'a> Sides<'a> {
    /// Turns B into R B S.
    pub fn scale<W: Scalar>(b: &mut [W], scaling: &'a Scaling) -> Self {
        let whole = exponent(largest(b)).unwrap_or(0);
        let norm = norm(b.iter().map(|&value| shifted::<W, W>(value, -whole)));
        let scale_column = |column: &mut [W]| {
            let exponents = (column.iter().zip(&scaling.rows))
                .filter_map(|(&value, row)| Some(exponent(size(value))? + row));
            let shift = -exponents.max().unwrap_or(0);
            let pairs = column.iter_mut().zip(&scaling.rows);
            pairs.for_each(|(value, row)| *value = shifted(*value, row + shift));
            shift
        };
        let shifts = b.chunks_mut(scaling.rows.len()).map(scale_column).collect();
        Sides { scaling, shifts, norm, exponent: whole }
    }

    /// Turns Y into X.
    pub fn deliver<T: Scalar>(&self, y: &mut [T]) {
        let pairs = y.iter_mut().zip(self.each_shift(&self.scaling.cols, -1));
        pairs.for_each(|(value, shift)| *value = shifted(*value, shift));
    }

    /// The Y that X stands for. It differs from the Y that X came from if X underflowed.
    pub fn recover<T: Scalar, W: Scalar>(&self, x: &[T]) -> impl Iterator<Item = W> {
        let pairs = x.iter().zip(self.each_shift(&self.scaling.cols, -1));
        pairs.map(|(&value, shift)| shifted(value, -shift))
    }

    /// ‖B − AX‖ / ‖B‖, from the scaled system's residuals.
    pub fn relative_norm<W: Scalar>(&self, residuals: &[W]) -> f64 {
        let pairs = residuals.iter().zip(self.each_shift(&self.scaling.rows, 1));
        let residual = norm(pairs.map(|(&r, shift)| shifted::<W, W>(r, -shift - self.exponent)));
        if self.norm == 0.0 { residual } else { residual / self.norm }
    }

    /// For each entry, column after column: its row's shift, plus `sign` times its column's.
    fn each_shift(&self, rows: &[i32], sign: i32) -> impl Iterator<Item = i32> + Clone {
        self.shifts.iter().flat_map(move |side| rows.iter().map(move |row| row + sign * side))
    }
}
