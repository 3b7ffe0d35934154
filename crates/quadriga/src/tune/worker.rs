//! The tuner's side in a worker process, and the messages between the two.

use std::ffi::OsString;
use std::path::Path;
use std::sync::OnceLock;

use quadriga_kernels::Dense;
use quadriga_kernels::opencl::Candidate;
use quadriga_opencl::{Context, Device, Error, Result};
use quadriga_tuning::{Class, Failure, Fault, Number, Target, Variant};
use serde::{Deserialize, Serialize};

use super::timing::{self, OPS};
use crate::{C32, C64};

/// What tells the tuner's jobs from others.
const PREFIX: &str = "tune ";
/// A compiler's log is cut to this many characters.
const LONGEST_REASON: usize = 400;

#[derive(Serialize, Deserialize)]
pub(super) struct Request {
    pub cache_dir: OsString,
    pub number: Number,
    pub variant: Variant,
    /// The classes to time it in, each with its leader's GFLOP/s.
    pub leads: Vec<(Class, f64)>,
}

/// The GFLOP/s in each class, or what is wrong with the candidate.
pub(super) type Reply = std::result::Result<Vec<(Class, f64)>, Failure>;

impl Request {
    pub fn to_job(&self) -> String {
        format!("{PREFIX}{}", serde_json::to_string(self).expect("a request is plain data"))
    }
}

pub(super) fn read_reply(bytes: &[u8]) -> Reply {
    serde_json::from_slice(bytes).unwrap_or_else(|_| {
        Err(Failure { fault: Fault::Broken, reason: "it corrupted its worker's memory".into() })
    })
}

/// Does a worker's job, if it is one of the tuner's.
pub fn work_if_asked(device: &Device, job: &str) -> Option<Vec<u8>> {
    let request: Request = serde_json::from_str(job.strip_prefix(PREFIX)?).ok()?;
    static CONTEXT: OnceLock<Result<Context>> = OnceLock::new();
    let context = CONTEXT.get_or_init(|| Context::new(device, Some(Path::new(&request.cache_dir))));
    let speeds = context.clone().and_then(|context| match request.number {
        Number::F64 => try_out::<f64>(&context, &request),
        Number::F32 | Number::Tf32 => try_out::<f32>(&context, &request),
        Number::C64 => try_out::<C64>(&context, &request),
        Number::C32 => try_out::<C32>(&context, &request),
    });
    let reply: Reply = speeds.map_err(|error| Failure {
        fault: match error {
            Error::Refused { .. } if context.is_ok() => Fault::Wrong,
            Error::Build { .. } | Error::Launch { .. } => Fault::Broken,
            _ => Fault::Starved,
        },
        reason: error.to_string().chars().take(LONGEST_REASON).collect(),
    });
    Some(serde_json::to_vec(&reply).expect("a reply is plain data"))
}

fn try_out<T: Dense>(context: &Context, request: &Request) -> Result<Vec<(Class, f64)>> {
    let Request { number, variant, leads, .. } = request;
    let (candidate, target) = (Candidate::<T>::new(*variant, *number)?, Target::of(context.info()));
    candidate.check(context, OPS.0, OPS.1)?;
    let time = |&(class, lead): &(Class, f64)| {
        Ok((class, timing::gflops(context, &candidate, (&target, *number, class), lead)?))
    };
    leads.iter().map(time).collect()
}
