//! Conversions to and from the matrices of the `sprs` crate.

use quadriga_sparse::{HostCsr, narrow_indices};
use sprs::{CsMat, CsMatViewI, SpIndex};

use super::SparseMatrix;
use super::error::refusal;
use super::site::threads;
use crate::array::Inexact;
use crate::{Result, Runtime};

impl<T: Inexact> SparseMatrix<T> {
    /// A copy of a matrix in compressed rows or columns.
    pub fn from_sprs<I: SpIndex, Offset: SpIndex>(
        runtime: &Runtime,
        matrix: CsMatViewI<'_, T, I, Offset>,
    ) -> Result<Self> {
        let copy = || {
            let offsets =
                Vec::from_iter(matrix.proper_indptr().iter().map(|offset| offset.index()));
            let indices = Vec::from_iter(matrix.indices().iter().map(|index| index.index()));
            let indices = narrow_indices("index", &indices)?;
            let (shape, threads) = ((matrix.outer_dims(), matrix.inner_dims()), threads(runtime));
            let host =
                HostCsr::from_csr(shape, offsets, indices, matrix.data().to_vec(), &threads)?;
            if matrix.is_csr() { Ok(host) } else { host.transpose(&threads) }
        };
        Ok(Self::over(runtime, copy().map_err(refusal)?))
    }

    /// A copy in compressed rows.
    pub fn to_sprs(&self) -> CsMat<T> {
        let (offsets, columns, values) = self.as_csr();
        let columns = columns.iter().map(|&col| col as usize).collect();
        CsMat::new((self.rows(), self.cols()), offsets.to_vec(), columns, values.to_vec())
    }
}
