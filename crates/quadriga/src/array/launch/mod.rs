//! Turns a pass over whole arrays into tasks for the workers in use.

mod binding;
mod cut;
mod fourier;
mod job;
mod runs;
mod site;

pub(super) use fourier::{FourierJob, FourierTask};
pub(super) use job::{Job, Placed};
pub(super) use site::{favours_devices, share_stack};
