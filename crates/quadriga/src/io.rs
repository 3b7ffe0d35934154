//! Matrix Market, NumPy, SciPy and CSV files.
//!
//! [`read`] gives a [`HostMatrix`], which belongs to no runtime. An [`Array`](crate::Array::from_host)
//! or a [`SparseMatrix`](crate::sparse::SparseMatrix::from_host) can be made of one, or straight from
//! its file.
//!
//! ```
//! use quadriga::{Array, Runtime, io};
//!
//! # let folder = tempfile::tempdir()?;
//! # let folder = folder.path();
//! std::fs::write(folder.join("a.csv"), "1,2,3\n4,5,6\n")?;
//! let output = io::Output::create(folder.join("sums.npy"))?; // a bad path fails before the work
//!
//! let a = Array::<f64>::from_file(&Runtime::new()?, folder.join("a.csv"))?;
//! output.write(&a.sum_axis(1).to_host()?)?;
//!
//! let sums = io::read(folder.join("sums.npy"))?;
//! assert_eq!((sums.rows(), sums.get(1, 0).re), (2, 15.0));
//! # Ok::<(), quadriga::Error>(())
//! ```
//!
//! `docs/reference/files.md` has the formats.

pub use quadriga_io::{
    Error, ErrorKind, Format, HostMatrix, Output, Precision, Symmetry, read, write,
};
