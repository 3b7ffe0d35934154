//! What a file says about the matrix in it.

use std::fmt;

use quadriga_core::Scalar;

/// The kind of file that a matrix came from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Format {
    /// Matrix Market with every value listed.
    MatrixMarketArray,
    /// Matrix Market with a row and a column before each value.
    MatrixMarketCoordinate,
    /// NumPy's `.npy`.
    Npy,
    /// SciPy's sparse `.npz`.
    Npz,
    /// A table with commas, semicolons or tabs between its cells.
    Csv,
}

/// The precision in which values are held.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Precision {
    /// `f32`, or complex numbers of it.
    Single,
    /// `f64`, or complex numbers of it.
    Double,
}

/// The symmetry that a file declares.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Symmetry {
    /// None is declared, though the values may have one.
    General,
    /// A = Aᵀ.
    Symmetric,
    /// A = −Aᵀ.
    SkewSymmetric,
    /// A = Aᴴ.
    Hermitian,
}

impl Symmetry {
    /// The value across the diagonal from `value`.
    #[inline]
    pub(crate) fn mirror<T: Scalar>(self, value: T) -> T {
        match self {
            Symmetry::General | Symmetry::Symmetric => value,
            Symmetry::SkewSymmetric => -value,
            Symmetry::Hermitian => value.conjugate(),
        }
    }
}

impl fmt::Display for Format {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.pad(match self {
            Format::MatrixMarketArray => "Matrix Market array",
            Format::MatrixMarketCoordinate => "Matrix Market coordinate",
            Format::Npy => "NumPy .npy",
            Format::Npz => "SciPy .npz",
            Format::Csv => "CSV",
        })
    }
}

impl fmt::Display for Precision {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.pad(match self {
            Precision::Single => "f32",
            Precision::Double => "f64",
        })
    }
}

impl fmt::Display for Symmetry {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.pad(match self {
            Symmetry::General => "general",
            Symmetry::Symmetric => "symmetric",
            Symmetry::SkewSymmetric => "skew-symmetric",
            Symmetry::Hermitian => "hermitian",
        })
    }
}
