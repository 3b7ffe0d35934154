//! Sequential numerical programs, run on every core and OpenCL device.
//!
//! A program registers its data with a [`Runtime`] and submits tasks that say how they use it. The
//! runtime infers their order, places each on the worker that would finish it first, and moves the
//! data. The result is that of running the tasks one by one.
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
//! An [`Array`] writes such tasks for you, from formulas.
//! [`linalg`] has factorisations written as such programs, [`io`] reads and writes matrix files,
//! and [`solve`] joins the two.

pub mod array;
#[doc(hidden)]
pub mod bench;
pub mod fft;
pub mod linalg;
#[cfg(doctest)]
mod misuse;
#[doc(hidden)]
pub mod selftest;
pub mod solve;
pub mod sparse;
#[doc(hidden)]
pub mod tune;
mod uniform;

pub use array::Array;
pub use quadriga_core::{Bytes, C32, C64, Element, MatrixView, MatrixViewMut, Real, Scalar};
pub use quadriga_runtime::{
    Block, Builder, Csr, Distribution, Error, Hardware, Matrix, Object, Reduction, Result, Runtime,
    Scope, Scratch, Single, Statistics, Ticket, Tiles, Vector, WorkerClass, WorkerKind,
    WorkerStatistics, hardware,
};

/// The types that a task is described with. Most programs never name them.
pub mod task {
    pub use quadriga_runtime::{
        Absent, Access, BlockOperand, BlockView, Commute, CpuBody, CsrOperand, CsrView, OpenClBody,
        Read, ReadWrite, Reduce, TaskBuilder, Write,
    };
}

/// For writing a scheduler of your own.
pub mod schedule {
    pub use quadriga_runtime::{Offer, Scheduler, TaskInfo};
}

/// What the `quadriga check` command is made of. The command is the promised interface.
#[doc(hidden)]
pub mod check {
    pub use quadriga_check::*;
}

/// What [verify mode](Builder::verify) finds.
pub mod verify {
    pub use quadriga_runtime::{Difference, Uncompared, Verification};
}

/// Reads a trace, and shows it as a page or a graph.
pub mod trace {
    pub use quadriga_trace::{Error, Trace};
}

/// OpenCL programs, and launching their kernels from a task.
pub mod opencl {
    pub use quadriga_opencl::{
        Arguments, DeviceInfo, DeviceKind, DeviceMatrix, DeviceVector, Error, Kernel, Launch,
        Local, Program, ProgramBuilder, Queue, Result,
    };
}

/// Matrix Market, NumPy, SciPy and CSV files.
pub mod io {
    pub use quadriga_io::{
        Error, ErrorKind, Format, HostMatrix, Output, Precision, Symmetry, abandon_outputs, read,
        write,
    };
}
