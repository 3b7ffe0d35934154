use std::path::PathBuf;

use cl3::error_codes as codes;
use quadriga_core::Bytes;

/// The result of anything that involves OpenCL.
pub type Result<T> = std::result::Result<T, Error>;

/// Why a program could not be loaded, built or launched, or a device could not do its work.
#[derive(Clone, Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// A program's file could not be read.
    #[error("cannot read the OpenCL program {}: {reason}", path.display())]
    #[non_exhaustive]
    Read {
        /// The file.
        path: PathBuf,
        /// What is wrong with it.
        reason: String,
    },
    /// The device's compiler rejected a program.
    #[error("the OpenCL program {program} does not build on {device}:\n{log}")]
    #[non_exhaustive]
    Build {
        /// The program's name or path.
        program: String,
        /// The device's name.
        device: String,
        /// The compiler's messages, with the user's files and lines.
        log: String,
    },
    /// A launch does not fit the kernel's signature or limits. Nothing was started.
    #[error("cannot launch the kernel {kernel}: {reason}")]
    #[non_exhaustive]
    Launch {
        /// The kernel's name.
        kernel: String,
        /// The parameter or the limit at fault.
        reason: String,
    },
    /// A buffer is larger than the device allows.
    #[error(
        "a buffer of {} is more than {device} allows, which is {}; use smaller pieces",
        Bytes(*bytes), Bytes(*limit)
    )]
    #[non_exhaustive]
    BufferTooLarge {
        /// The size asked for.
        bytes: u64,
        /// The device's largest buffer.
        limit: u64,
        /// The device's name.
        device: String,
    },
    /// A call to the driver failed. The device may be unusable from here on.
    #[error("{call} failed with {} ({code}){}", codes::error_text(*code), advice(*code))]
    #[non_exhaustive]
    Driver {
        /// The OpenCL function.
        call: &'static str,
        /// The OpenCL error code.
        code: i32,
    },
    /// A request was turned down before it reached the driver.
    #[error("{message}")]
    #[non_exhaustive]
    Refused {
        /// What was asked for, and why it cannot be done.
        message: String,
    },
}

impl Error {
    /// An error with a message of your own, such as a task's body may return.
    pub fn refused(message: impl Into<String>) -> Error {
        Error::Refused { message: message.into() }
    }

    /// Whether the device had no room for a buffer. Drivers allocate lazily, so a transfer or a
    /// launch can fail in this way too.
    pub fn is_out_of_memory(&self) -> bool {
        match *self {
            Error::BufferTooLarge { .. } => true,
            // From any other call, this code is how NVIDIA reports a kernel's illegal access.
            Error::Driver { call, code: codes::CL_OUT_OF_RESOURCES } => call == "clCreateBuffer",
            Error::Driver { code, .. } => {
                matches!(
                    code,
                    codes::CL_MEM_OBJECT_ALLOCATION_FAILURE | codes::CL_OUT_OF_HOST_MEMORY
                )
            }
            _ => false,
        }
    }

    /// Whether a call to the driver failed, so that the device may be dead.
    pub fn is_from_driver(&self) -> bool {
        matches!(self, Error::Driver { .. })
    }
}

fn advice(code: i32) -> &'static str {
    match code {
        codes::CL_MEM_OBJECT_ALLOCATION_FAILURE => "; the device is out of memory",
        codes::CL_OUT_OF_RESOURCES
        | codes::CL_INVALID_COMMAND_QUEUE
        | codes::CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST => {
            "; a common cause is a kernel that reached outside its buffers"
        }
        _ => "",
    }
}
