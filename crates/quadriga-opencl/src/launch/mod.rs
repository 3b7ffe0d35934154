//! Typed launches, checked against the kernel's signature and limits.

mod arguments;
mod dynamic;
mod instance;
pub mod recording;
mod signature;
mod size;
mod temporaries;

pub(crate) use arguments::{Argument, ArgumentList, Strided, WithOffset};
pub use arguments::{Arguments, Local};
pub use dynamic::{DynamicArguments, ErasedVector};
pub(crate) use instance::Instance;
pub(crate) use signature::Limits;
pub use signature::{Parameter, Signature, Space};
pub use size::Launch;
pub(crate) use temporaries::Temporaries;
