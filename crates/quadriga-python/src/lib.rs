//! Internal to Quadriga: the native part of its Python package.
//!
//! It holds arrays and waits for them. NumPy's rules for types and arguments are applied in Python,
//! so little here is generic, and nothing here is a promised interface.

mod array;
mod creation;
mod elementwise;
mod errors;
mod exchange;
mod fft;
mod indexing;
mod inexact;
mod kernel;
mod linalg;
mod process;
mod sparse;
mod types;
mod waiting;
mod warnings;
mod wrapper;

#[pyo3::pymodule(name = "_native")]
mod native {
    #[pymodule_export]
    use crate::array::{Array, concatenate, stranded};
    #[pymodule_export]
    use crate::creation::{from_buffer, full, positions, random_floats, random_integers};
    #[pymodule_export]
    use crate::elementwise::{binary, operations, select, unary};
    #[pymodule_export]
    use crate::fft::{
        frequencies, next_fast_len, plain_transform, shifted, transform, transform_on_host,
    };
    #[pymodule_export]
    use crate::kernel::Kernel;
    #[pymodule_export]
    use crate::linalg::{
        cholesky, det, inv, lstsq, lu_factor, lu_substitute, qr, qr_complete, qr_triangle, slogdet,
        solve, solve_triangular,
    };
    #[pymodule_export]
    use crate::process::{hardware, is_forked, start, switch, version, wait_all, workers};
    #[pymodule_export]
    use crate::sparse::{Inverse, SparseMatrix, krylov, lanczos};
    #[pymodule_export]
    use crate::warnings::stop_collecting_warnings;
    #[pymodule_export]
    use crate::wrapper::Wrapper;
}
