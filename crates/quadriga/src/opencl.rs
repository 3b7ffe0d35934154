//! OpenCL programs, and launching their kernels from a [task](crate::task).
//!
//! A [`Program`] belongs to no device, and is built where it is first launched. Each launch is
//! checked against the kernel's signature; [`Arguments`] lists what goes with which parameter.
//!
//! ```
//! use quadriga::opencl::{Launch, Local, Program};
//! use quadriga::{Array, Runtime};
//!
//! let source = "kernel void mirror(global float *x, local float *row) {
//!     row[get_local_id(0)] = x[get_global_id(0)];
//!     barrier(CLK_LOCAL_MEM_FENCE);
//!     x[get_global_id(0)] = row[WIDTH - 1 - get_local_id(0)];
//! }";
//! let program = Program::from_source("mirror.cl", source).define("WIDTH", 3).load()?;
//! // SAFETY: it is launched with one group of WIDTH for each row of that length.
//! let mirror = unsafe { program.kernel("mirror") };
//!
//! let runtime = Runtime::builder().devices("opencl:pocl").build()?; // or "gpu"
//! let x = Array::from_rows(&runtime, &[[1.0f32, 2.0, 3.0], [4.0, 5.0, 6.0]]);
//! runtime
//!     .task("mirror", x.read_write()?)
//!     .opencl(move |queue, x| queue.launch(&mirror, Launch::groups(2, 3), (x, Local::of::<f32>(3))))
//!     .submit()?;
//! assert_eq!(x.to_vec()?, [3.0, 2.0, 1.0, 6.0, 5.0, 4.0]);
//! # Ok::<(), quadriga::Error>(())
//! ```
//!
//! To share a struct with a kernel, derive the traits of the `bytemuck` crate, version 1, and give
//! its name in OpenCL C:
//!
//! ```
//! #[derive(Clone, Copy, bytemuck::Pod, bytemuck::Zeroable)]
//! #[repr(C)]
//! struct Particle {
//!     position: [f32; 4],
//!     velocity: [f32; 4],
//! }
//!
//! impl quadriga::Element for Particle {
//!     const OPENCL_NAME: &'static str = "Particle";
//! }
//!
//! let particles = quadriga::Runtime::new()?.zeros::<Particle>(100);
//! assert_eq!(particles.view(|all| all[99].velocity)?, [0.0; 4]);
//! # Ok::<(), quadriga::Error>(())
//! ```
//!
//! `docs/reference/opencl.md` has the details.

pub use quadriga_opencl::{
    Arguments, DeviceInfo, DeviceKind, DeviceMatrix, DeviceVector, Error, Kernel, Launch, Local,
    Program, ProgramBuilder, Queue, Result,
};
