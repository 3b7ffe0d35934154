//! Sparse matrices, and iterative solvers for them and for any other [`Operator`].
//!
//! ```
//! use quadriga::sparse::{Krylov, SparseMatrix};
//! use quadriga::{Array, Runtime};
//!
//! let runtime = Runtime::new()?;
//! let entries = [(0, 0, 4.0), (0, 1, 1.0), (1, 0, 1.0), (1, 1, 3.0)];
//! let a = SparseMatrix::from_triplets(&runtime, (2, 2), entries)?;
//! let b = a.dot(&Array::from_vec(&runtime, vec![1.0f64, 2.0]))?;
//! assert_eq!(b.to_vec()?, [6.0, 7.0]);
//!
//! let x = Krylov::cg().tolerance(1e-12).solve(&a, &b)?.converged()?;
//! assert!((x.get(1)? - 2.0).abs() < 1e-10);
//! # Ok::<(), quadriga::Error>(())
//! ```
//!
//! `docs/solvers.md` is the guide, and `docs/reference/sparse.md` has the details.

mod batch;
mod columns;
mod direct;
mod distributed;
pub mod eigen;
mod error;
mod krylov;
mod matrix;
mod operator;
mod passes;
mod preconditioners;
mod sides;
pub(crate) mod site;
#[cfg(feature = "sprs")]
mod sprs;
mod stored;
mod sweeps;
mod task;
mod triangular;

pub use direct::{Analysis, Factors};
pub use distributed::DistributedSparseMatrix;
pub use error::Error;
pub use krylov::{Krylov, Outcome, Solution};
pub use matrix::SparseMatrix;
pub use operator::{Operator, operator};
pub use preconditioners::{Amg, AmgBuilder, Ic0, Ilu0, Ilut, IlutBuilder, Jacobi};
pub use quadriga_sparse::Error as SetupError;
pub use triangular::Triangular;
