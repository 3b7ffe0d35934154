//! The native part of Quadriga's Python package.

#[pyo3::pymodule(name = "_native")]
mod native {
    use pyo3::prelude::*;

    #[pyfunction]
    fn version() -> &'static str {
        env!("CARGO_PKG_VERSION")
    }
}
