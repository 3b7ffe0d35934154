//! Sequential numerical programs, run on every core and OpenCL device.
//!
//! A program starts a [`Runtime`], and writes formulas on [`Array`]s much as it would in NumPy. The
//! runtime turns them into tasks, gives each to the worker that would finish it first, and moves the
//! data. The result is that of doing everything in order. With no OpenCL driver, the cores do it all.
//!
//! ```
//! use quadriga::{Array, Runtime, linalg};
//!
//! fn main() -> quadriga::Result<()> {
//!     let runtime = Runtime::new()?; // every core and GPU
//!     let a = Array::<f64>::random(&runtime, [50, 50], 1) + Array::eye(&runtime, 50) * 50.0;
//!     let b = Array::ones(&runtime, 50);
//!
//!     let x = linalg::solve(&a, &b)?;
//!     let residual = (&b - a.dot(&x)).norm(); // nothing waits until a value is read
//!     assert!(residual.item()? < 1e-12);
//!     Ok(())
//! }
//! ```
//!
//! # Where to look
//!
//! | To | See |
//! |---|---|
//! | Choose the workers | [`RuntimeBuilder`], [`hardware`] |
//! | Compute formulas, sums and products | [`Array`], [`s!`] |
//! | Solve dense systems, factor, fit | [`linalg`] |
//! | Solve sparse systems, find eigenvalues | [`sparse`], [`sparse::eigen`] |
//! | Transform and convolve | [`fft`] |
//! | Read and write matrix files | [`io`] |
//! | Have the method chosen and the answer checked | [`solve`] |
//! | Write tasks and kernels of your own | [`task`], [`opencl`] |
//! | Run as the ranks of an MPI job | [`Runtime::distributed_matrix`], [`sparse::DistributedSparseMatrix`] |
//! | Find a wrong kernel, or where the time goes | [`verify`], [`trace`] |
//! | Place tasks yourself | [`schedule`] |
//!
//! The `docs` folder of the repository has a guide to each.
//!
//! # Conventions
//!
//! - **Arrays and handles.** An [`Array`] has operators, and lists its elements row by row. A handle,
//!   such as a [`Vector`] or a [`Matrix`], is what a task works on, and lists them column by column.
//!   Either can [share the other's memory](Array::as_matrix).
//! - **Arguments.** The runtime comes first, where no array brings one. Then come the shape and the
//!   values. Indices count from 0. Options are methods of a builder, and have defaults.
//! - **Waiting.** Most calls only submit work. Those that give values to the host wait for them.
//! - **Generic code** needs one bound for all the numerics, [`Inexact`](array::Inexact).
//! - **Errors.** A module's own error carries evidence, such as the pivot that failed, and `?`
//!   converts each into [`Error`]. Bad shapes and files are errors; only an index outside a view, a
//!   grid of tiles or a host's matrix panics.
//!
//! ```
//! use quadriga::{Array, Runtime, linalg};
//!
//! fn invert_zeros() -> quadriga::Result<Array<f64>> {
//!     Ok(linalg::inv(&Array::zeros(&Runtime::new()?, [2, 2]))?)
//! }
//!
//! let error = invert_zeros().unwrap_err();
//! assert!(matches!(error.downcast_ref(), Some(linalg::Error::Singular { pivot: 0, .. })));
//! ```
//!
//! # Features
//!
//! | Feature | Adds |
//! |---|---|
//! | `mpi` | Joining an MPI job. It needs an MPI library and libclang to build |
//! | `ndarray`, `faer`, `sprs` | Conversions to and from the types of ndarray 0.17, faer 0.24 and sprs 0.11 |
//!
//! # Compatibility
//!
//! A program that uses what this reference shows keeps working with every later release.
//! `docs/compatibility.md` has the terms.

pub mod array;
#[doc(hidden)]
pub mod bench;
mod error;
pub mod fft;
pub mod io;
pub mod linalg;
#[cfg(doctest)]
mod misuse;
pub mod opencl;
pub mod schedule;
#[doc(hidden)]
pub mod selftest;
pub mod solve;
pub mod sparse;
pub mod task;
pub mod trace;
#[doc(hidden)]
pub mod tune;
mod uniform;
pub mod verify;

pub use array::Array;
pub use quadriga_core::{C32, C64, Element, MatrixView, MatrixViewMut, Real, Scalar};
pub use quadriga_runtime::{
    Block, Csr, Distribution, Error, Hardware, Matrix, Object, Reduction, Result, Runtime,
    RuntimeBuilder, Scope, Scratch, Single, Statistics, Ticket, Tiles, Vector, WorkerClass,
    WorkerKind, WorkerStatistics, hardware,
};

/// What the `quadriga check` command is made of. The command is the promised interface.
#[doc(hidden)]
pub mod check {
    pub use quadriga_check::*;
}
