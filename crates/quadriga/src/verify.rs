//! Finds the task whose results on a device are not those on a core.
//!
//! [Verify mode](crate::RuntimeBuilder::verify) runs both bodies of each task, and saves the first
//! that differ as a case for `quadriga check`. `docs/checking.md` is the guide.
//!
//! ```
//! use quadriga::{Runtime, opencl::Program};
//!
//! # let folder = tempfile::tempdir()?;
//! # let folder = folder.path();
//! let source = "kernel void square(global int *x) { x[get_global_id(0)] *= 2; }"; // wrong
//! // SAFETY: it is launched over the vector's length.
//! let square = unsafe { Program::from_source("square.cl", source).load()?.kernel("square") };
//!
//! let runtime = Runtime::builder().devices("cpu,opencl:pocl").verify(folder).build()?;
//! let x = runtime.register(vec![1i32, 2, 3]);
//! runtime
//!     .task("square", x.read_write())
//!     .cpu(|x| x.iter_mut().for_each(|x| *x *= *x))
//!     .opencl(move |queue, x| queue.launch(&square, x.len(), x))
//!     .submit()?;
//! runtime.wait_all()?;
//!
//! let difference = runtime.verification().and_then(|found| found.difference).unwrap();
//! assert!(difference.task == "square" && difference.cases[0].exists());
//! # Ok::<(), quadriga::Error>(())
//! ```

pub use quadriga_runtime::{Difference, Uncompared, Verification};
