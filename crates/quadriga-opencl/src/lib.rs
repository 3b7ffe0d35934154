//! Internal to Quadriga: safe OpenCL.
//!
//! [`discover`] finds devices, and a [`Context`] opens one. Its [`Stream`]s are in-order queues
//! whose commands are known by number; kernels of a [`Program`] are launched on a stream's
//! [`Queue`], and data travels through an [`Uploader`] and a [`Downloader`]. All of it talks to
//! one trait at the OpenCL call boundary, which the machine's drivers implement, and with the
//! feature `testing` a simulated one too.
//!
//! Only what the `quadriga` crate exports is a promised interface.

pub mod bare;
mod buffer;
mod commands;
mod compiler;
mod context;
mod device;
mod driver;
mod error;
mod launch;
#[doc(hidden)]
pub mod marker;
mod pool;
mod program;
mod queue;
mod region;
#[cfg(feature = "testing")]
pub mod simulated;
mod staging;
mod stream;
mod view;

pub use buffer::Buffer;
pub use context::Context;
#[cfg(feature = "testing")]
pub use device::test_device;
pub use device::{Device, DeviceInfo, DeviceKind};
pub use driver::{Discovery, discover, keeping_driver_list};
pub use error::{Error, Result};
pub use launch::{
    Arguments, DynamicArguments, ErasedVector, Launch, Local, Parameter, Signature, Space,
    recording,
};
pub use pool::Pool;
pub use program::{Kernel, Program, ProgramBuilder, expand_macros, lexer};
pub use quadriga_core::warn;
pub use queue::Queue;
pub use region::Region;
pub use staging::{Downloader, Uploader};
pub use stream::Stream;
pub use view::{DeviceMatrix, DeviceVector};
