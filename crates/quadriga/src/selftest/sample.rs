//! A matrix to test on, kept both on the host and on the device.

use std::fmt::Debug;
use std::rc::Rc;

use quadriga_core::{C64, MatrixView, MatrixViewMut, Scalar};
use quadriga_opencl::{Buffer, DeviceMatrix, DeviceVector, Result, Stream};

use super::trial::{Verdict, upload};
use crate::bench::random::Random;

/// The elements before the first column and after each, which must stay as they are.
const MARGIN: usize = 4;
/// In units of the type's ε, and of the largest entry.
const TOLERANCE: f64 = 256.0;

/// The CPU works on `values` and the device on `buffer`. Then they are compared.
pub(super) struct Sample<T> {
    pub values: Vec<T>,
    buffer: Rc<Buffer>,
    pub offset: usize,
    pub stride: usize,
    rows: usize,
    cols: usize,
}

impl<T: Scalar> Sample<T> {
    /// Entries of modulus below 1/2, which depend on `seed`.
    pub fn random(stream: &mut Stream, shape: (usize, usize), seed: u64) -> Result<Self> {
        Self::new(stream, shape, seed, |_, _, random| random)
    }

    /// A well-conditioned matrix, each of whose triangles is one too.
    pub fn dominant(stream: &mut Stream, order: usize) -> Result<Self> {
        let entry =
            |row, col, random| if row == col { C64::from(2.0) } else { random / order as f64 };
        Self::new(stream, (order, order), 1, entry)
    }

    /// `entry` is given the row, the column and a random number.
    pub fn new(
        stream: &mut Stream,
        (rows, cols): (usize, usize),
        seed: u64,
        entry: impl Fn(usize, usize, C64) -> C64,
    ) -> Result<Self> {
        // Aligned columns, as a runtime's tiles have, take the fastest kernels.
        let (offset, stride) = (MARGIN, (rows + MARGIN).next_multiple_of(MARGIN));
        let mut values = vec![T::from_f64(-0.75); offset + stride * cols];
        let random = Random::general(seed);
        for (row, col) in (0..cols).flat_map(|col| (0..rows).map(move |row| (row, col))) {
            let number = C64::new(random.entry(row, 2 * col), random.entry(row, 2 * col + 1));
            values[offset + row + col * stride] = T::from_c64(entry(row, col, 0.7 * number));
        }
        Ok(Sample { buffer: upload(stream, &values)?, values, offset, stride, rows, cols })
    }

    pub fn view(&self) -> MatrixView<'_, T> {
        let values = &self.values[self.offset..];
        MatrixView::new(values, self.rows, self.cols, self.stride).expect("it was made to fit")
    }

    pub fn view_mut(&mut self) -> MatrixViewMut<'_, T> {
        let values = &mut self.values[self.offset..];
        MatrixViewMut::new(values, self.rows, self.cols, self.stride).expect("it was made to fit")
    }

    pub fn on_device(&self) -> Result<DeviceMatrix<'_, T>> {
        self.buffer.matrix(self.offset, self.rows, self.cols, self.stride, true)
    }

    /// With the margins.
    pub fn all_on_device(&self) -> Result<DeviceVector<'_, T>> {
        self.buffer.vector(0, self.values.len(), true)
    }

    /// Fails, naming `what`, unless the device has the host's values, margins included.
    pub fn compare(&self, stream: &mut Stream, what: impl Debug) -> Verdict {
        let found: Vec<T> = stream.download(&self.buffer, self.values.len())?;
        let largest = self.values.iter().map(|value| value.modulus()).fold(0.0, f64::max);
        let is_close =
            |at: usize| (found[at] - self.values[at]).modulus() <= TOLERANCE * T::EPSILON * largest;
        let Some(at) = (0..found.len()).find(|&at| !is_close(at)) else { return Ok(()) };
        let place = match at.checked_sub(self.offset).map(|at| (at % self.stride, at / self.stride))
        {
            Some((row, col)) if row < self.rows => format!("entry ({row}, {col})"),
            _ => "the margin".into(),
        };
        let Sample { rows, cols, .. } = self;
        let (found, wanted) = (found[at], self.values[at]);
        Err(format!("{what:?}: {place} of {rows} x {cols} is {found}, and {wanted} on the CPU")
            .into())
    }
}
