//! What a worker is asked and answers. Each message is its length in 8 bytes, then postcard.

use std::borrow::Cow;

use quadriga_opencl::bare::Parameter;
use serde::{Deserialize, Serialize};
use serde_bytes::ByteBuf;

use crate::{Case, Description, Group, Stage};

/// A worker's first argument. The driver's library and the device's index follow.
pub(super) const SERVE: &str = concat!("--quadriga-worker-", env!("CARGO_PKG_VERSION"));
pub(super) const LENGTH_BYTES: usize = 8;

#[derive(Serialize, Deserialize)]
pub(super) enum Request<'a> {
    Describe,
    /// Builds the case's program, and runs nothing.
    Signature(Cow<'a, Case>),
    /// Likewise.
    Group(Cow<'a, Case>),
    Run(Cow<'a, Case>),
    /// For the program's own [`Job`](super::Job).
    Job(String),
}

#[derive(Serialize, Deserialize)]
pub(super) enum Reply {
    /// Any number of these come before the answer.
    Began(Stage),
    Done(Answer),
    Failed(Failure),
}

#[derive(Serialize, Deserialize)]
pub(super) enum Answer {
    Devices(Vec<Description>),
    Signature(Vec<Parameter>),
    Group(Group),
    Outputs { buffers: Vec<Option<ByteBuf>>, stray_writes: Vec<String> },
    Job(ByteBuf),
}

#[derive(Serialize, Deserialize)]
pub(super) enum Failure {
    Build(String),
    Launch(String),
    /// In an argument, or else in the case as a whole.
    Mismatch(Option<usize>, String),
    Skipped(String),
    Fault(String),
}

impl From<quadriga_opencl::Error> for Failure {
    fn from(error: quadriga_opencl::Error) -> Failure {
        Failure::Launch(error.to_string())
    }
}

pub(super) fn encode(message: &impl Serialize) -> Vec<u8> {
    let mut bytes = postcard::to_extend(message, vec![0; LENGTH_BYTES]).expect("it is plain data");
    let length = (bytes.len() - LENGTH_BYTES) as u64;
    bytes[..LENGTH_BYTES].copy_from_slice(&length.to_le_bytes());
    bytes
}
