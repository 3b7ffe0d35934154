//! Matrices inside guarded storage, and the reference arithmetic on them.

use fastrand::Rng;
use quadriga_core::{C64, MatrixView, MatrixViewMut, Scalar};
use quadriga_kernels::Op;

pub const OPS: [Op; 4] = [Op::None, Op::Transpose, Op::Adjoint, Op::Conjugate];

/// NaN spoils any result that depends on it, and the payload tells it from a computed NaN.
pub fn guard<T: Scalar>() -> T {
    let nan = f32::from_bits(0x7fc1_2345).into();
    T::from_c64(C64::new(nan, nan))
}

pub fn is_guard<T: Scalar>(value: T) -> bool {
    bytemuck::bytes_of(&value) == bytemuck::bytes_of(&guard::<T>())
}

/// Uniform in the unit square, or interval, around zero.
pub fn random_value(rng: &mut Rng) -> C64 {
    C64::new(rng.f64() - 0.5, rng.f64() - 0.5)
}

/// Storage whose every element outside the matrix is a guard.
#[derive(Clone)]
pub struct Matrix<T> {
    pub storage: Vec<T>,
    pub offset: usize,
    pub rows: usize,
    pub cols: usize,
    pub stride: usize,
}

impl<T: Scalar> Matrix<T> {
    /// Guards at a random offset and stride, which are multiples of 4 more often than not.
    pub fn guarded(rng: &mut Rng, rows: usize, cols: usize) -> Self {
        let multiple = if rng.u8(..4) == 0 { 1 } else { 4 };
        let offset = rng.usize(..6).next_multiple_of(multiple);
        let stride = (rows + rng.usize(..4)).next_multiple_of(multiple);
        Matrix { storage: vec![guard(); offset + stride * cols + 3], offset, rows, cols, stride }
    }

    pub fn random(rng: &mut Rng, rows: usize, cols: usize) -> Self {
        Self::guarded(rng, rows, cols).map(|_, _, _| T::from_c64(random_value(rng)))
    }

    pub fn from_rows<const COLS: usize>(rows: &[[i32; COLS]]) -> Self {
        Self::guarded(&mut Rng::with_seed(1), rows.len(), COLS)
            .map(|row, col, _| T::from_f64(rows[row][col].into()))
    }

    pub fn map(mut self, mut value: impl FnMut(usize, usize, T) -> T) -> Self {
        for (row, col) in self.positions() {
            let entry = &mut self.storage[self.offset + row + col * self.stride];
            *entry = value(row, col, *entry);
        }
        self
    }

    pub fn positions(&self) -> impl Iterator<Item = (usize, usize)> + use<T> {
        let rows = self.rows;
        (0..self.cols).flat_map(move |col| (0..rows).map(move |row| (row, col)))
    }

    pub fn at(&self, row: usize, col: usize) -> T {
        self.storage[self.offset + row + col * self.stride]
    }

    /// An entry of op(self), in the widest type.
    pub fn wide(&self, op: Op, row: usize, col: usize) -> C64 {
        match op {
            Op::None => self.at(row, col).to_c64(),
            Op::Transpose => self.at(col, row).to_c64(),
            Op::Conjugate => self.at(row, col).to_c64().conj(),
            Op::Adjoint => self.at(col, row).to_c64().conj(),
        }
    }

    pub fn view(&self) -> MatrixView<'_, T> {
        MatrixView::new(&self.storage[self.offset..], self.rows, self.cols, self.stride).unwrap()
    }

    pub fn view_mut(&mut self) -> MatrixViewMut<'_, T> {
        MatrixViewMut::new(&mut self.storage[self.offset..], self.rows, self.cols, self.stride)
            .unwrap()
    }

    #[track_caller]
    pub fn assert_guards_intact(&self) {
        let blanked = self.clone().map(|_, _, _| guard());
        assert!(blanked.storage.into_iter().all(is_guard), "a value outside the matrix changed");
    }

    #[track_caller]
    pub fn assert_rows<const COLS: usize>(&self, rows: &[[i32; COLS]]) {
        assert_eq!(self.view().to_vec(), Self::from_rows(rows).view().to_vec(), "{}", T::NAME);
    }
}

/// Whether `terms` add up to `sum`, within rounding relative to their own sizes. Being
/// componentwise, this is as strict for a badly scaled matrix as for any other.
pub fn adds_up<T: Scalar>(terms: impl Iterator<Item = C64>, sum: C64) -> bool {
    let (mut error, mut size, mut count) = (-sum, 0.0, 0.0f64);
    for term in terms {
        (error, size, count) = (error + term, size + term.l1_norm(), count + 1.0);
    }
    size.is_finite() && error.l1_norm() <= (6.0 + 2.0 * count.sqrt()) * T::EPSILON * size
}

/// A random power of two from 2^-24 to 2^24.
pub fn random_scale(rng: &mut Rng) -> f64 {
    2f64.powi(rng.i32(-24..=24))
}
