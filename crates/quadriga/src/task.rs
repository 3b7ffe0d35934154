//! Tasks of your own, and the types that describe them. Most programs never name the types.
//!
//! A program registers its data with a [`Runtime`](crate::Runtime), and submits tasks that say how
//! they use it. The runtime infers their order, so the result is that of running them one by one.
//! A task may have a body for the cores, one for [OpenCL devices](crate::opencl), or both.
//!
//! ```
//! use quadriga::{Runtime, opencl::Program};
//!
//! let source = "kernel void axpy(float a, global const float *x, global float *y) {
//!     y[get_global_id(0)] += a * x[get_global_id(0)];
//! }";
//! let program = Program::from_source("axpy.cl", source).load()?;
//! // SAFETY: it is launched over the length of both vectors.
//! let axpy = unsafe { program.kernel("axpy") };
//!
//! let runtime = Runtime::new()?;
//! let (a, n) = (2.0f32, 1000);
//! let x = runtime.register(vec![1.0f32; n]);
//! let y = runtime.zeros::<f32>(n);
//!
//! runtime
//!     .task("axpy", (x.read(), y.read_write()))
//!     .cpu(move |(x, y)| y.iter_mut().zip(x).for_each(|(y, x)| *y += a * x))
//!     .opencl(move |queue, (x, y)| queue.launch(&axpy, n, (a, x, y)))
//!     .submit()?;
//!
//! assert_eq!(y.to_vec()?, vec![2.0; n]);
//! # Ok::<(), quadriga::Error>(())
//! ```
//!
//! [`Access`] lists what a body gets for each kind of operand, and [`TaskBuilder`] has the options.
//! An array [can be an operand](crate::Array::read) too.
//!
//! A task that fails *poisons* what it was to write. Tasks that need those values are skipped, and
//! reading them gives the first task's error, until they are overwritten. `docs/tasks.md` is the guide.

pub use quadriga_runtime::{
    Absent, Access, BlockOperand, BlockView, Commute, CpuBody, CsrOperand, CsrView, OpenClBody,
    Read, ReadWrite, Reduce, TaskBuilder, Write,
};
