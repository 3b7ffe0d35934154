//! Internal to Quadriga: the native part of its Python package.
//!
//! It holds arrays and waits for them. NumPy's rules for types and arguments are applied in Python,
//! so nothing here is generic, and nothing here is a promised interface.

mod array;
mod creation;
mod elementwise;
mod errors;
mod exchange;
mod indexing;
mod kernel;
mod process;
mod types;
mod waiting;
mod warnings;

#[pyo3::pymodule(name = "_native")]
mod native {
    #[pymodule_export]
    use crate::array::{Array, concatenate};
    #[pymodule_export]
    use crate::creation::{from_buffer, full, positions, random_floats, random_integers};
    #[pymodule_export]
    use crate::elementwise::{binary, operations, select, unary};
    #[pymodule_export]
    use crate::kernel::Kernel;
    #[pymodule_export]
    use crate::process::{hardware, is_forked, start, switch, version, wait_all, workers};
    #[pymodule_export]
    use crate::warnings::stop_collecting_warnings;
}
