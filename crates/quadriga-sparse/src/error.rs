/// Why a sparse matrix could not be built, factored or prepared. Rows and columns count from 0.
// The library exports this type as `SetupError`, so every variant and field here is promised.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The arrays, shapes or options do not fit together.
    #[error("{0}")]
    Invalid(String),
    /// A stated limit or the host's memory is exceeded.
    #[error("{0}")]
    TooLarge(String),
    /// A method that does not pivot met a pivot that it cannot divide by.
    #[error(
        "{method} met a zero pivot in row {row}, counting from 0; if the matrix is not singular, \
         use a method that pivots, such as ILUT or LU"
    )]
    #[non_exhaustive]
    ZeroPivot {
        /// The method's name.
        method: &'static str,
        /// The first such row.
        row: usize,
    },
    /// A method for positive definite matrices met a pivot that is not positive.
    #[error(
        "{method} needs a positive definite matrix, but the pivot of row {row}, counting from 0, \
         is {}; use ILUT or LU",
        pivot.map_or("not positive".into(), |pivot| format!("{pivot:e}"))
    )]
    #[non_exhaustive]
    NotPositiveDefinite {
        /// The method's name.
        method: &'static str,
        /// The pivot's row in the original matrix.
        row: usize,
        /// The pivot, if it is known.
        pivot: Option<f64>,
    },
    /// A method for symmetric or Hermitian matrices was given another.
    #[error(
        "{method} needs a symmetric or Hermitian matrix, but the entries at ({row}, {col}) and \
         ({col}, {row}), counting from 0, do not mirror each other; use ILU(0), ILUT or LU"
    )]
    #[non_exhaustive]
    NotHermitian {
        /// The method's name.
        method: &'static str,
        /// The row of the first entry that differs from its mirror image.
        row: usize,
        /// That entry's column.
        col: usize,
    },
    /// The matrix is singular to working precision.
    #[error(
        "the matrix is singular to working precision: {evidence}; look for a missing constraint \
         or a repeated equation"
    )]
    #[non_exhaustive]
    Singular {
        /// What shows it.
        evidence: String,
        /// The estimated condition number, which may be infinite.
        condition: f64,
    },
}
