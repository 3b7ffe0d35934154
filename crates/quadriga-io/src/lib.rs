//! Internal to Quadriga: matrix files.
//!
//! Reads and writes Matrix Market (`.mtx`, `.mtx.gz`), NumPy (`.npy`) and CSV files, and reads
//! SciPy's sparse `.npz`. Users reach this crate as `quadriga::io`.
//!
//! ```
//! # use quadriga_io::{HostMatrix, Output, read};
//! # let folder = tempfile::tempdir()?;
//! # let path = folder.path().join("x.mtx.gz");
//! let output = Output::create(&path)?; // a bad path fails here, before the work
//! let x = HostMatrix::from_dense(2, 2, vec![1.0, 0.0, 2.0, 2.0])?;
//! output.write(&x)?;
//!
//! let x = read(&path)?;
//! assert_eq!((x.rows(), x.cols(), x.nonzeros(), x.frobenius()), (2, 2, 3, 3.0));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod band;
mod description;
mod error;
mod foreign;
mod input;
mod market;
mod matrix;
mod memory;
mod npy;
mod npz;
mod output;
mod sparse;
mod table;
mod threads;
mod values;

#[doc(hidden)]
pub use band::Band;
pub use description::{Format, Precision, Symmetry};
pub use error::{Error, ErrorKind};
#[doc(hidden)]
pub use input::read_band;
pub use input::{read, read_open};
pub use matrix::HostMatrix;
pub use output::{Output, write};
pub use quadriga_core::files::abandon_outputs;
#[doc(hidden)]
pub use sparse::compress_band;
pub use sparse::{Rows, compress_rows};
