//! Quadriga's own kernels on each driver, against the CPU. `quadriga selftest` is the promised
//! interface.
//!
//! A family of kernels joins with a file that defines a `FAMILY`, and a line in [`FAMILIES`].

mod factorisation;
mod fft;
mod fused;
mod merge;
mod product;
mod sample;
mod sparse;
mod sweep;
mod trial;
mod triangular;

use std::time::Duration;

use quadriga_check::{Finding, Lab, Outcome, Result, Status, Target, Worker};
use quadriga_opencl::Device;
use trial::{Trial, Verdict};

/// Every family, in the order in which they are run.
pub static FAMILIES: &[Family] = &[
    product::FAMILY,
    triangular::FAMILY,
    factorisation::CHOLESKY,
    factorisation::LU,
    factorisation::QR,
    merge::FAMILY,
    fused::FAMILY,
    sweep::FAMILY,
    fft::FAMILY,
    sparse::FAMILY,
];

/// How long one variant may take, with all its builds, unless the lab has a limit.
const DEFAULT_TIMEOUT: Duration = Duration::from_secs(300);

/// Kernels that do one job.
#[derive(Debug)]
pub struct Family {
    /// What the command line calls it.
    pub name: &'static str,
    /// What its kernels do.
    pub summary: &'static str,
    /// Its tests, usually one for each element type.
    pub variants: &'static [Variant],
}

/// One test of a [`Family`].
#[derive(Debug)]
pub struct Variant {
    /// Such as `f32`.
    pub name: &'static str,
    needs_f64: bool,
    run: fn(&Trial<'_>) -> Verdict,
}

/// The variants of a test that is generic over the given scalar types, or over all four.
macro_rules! variants {
    ($test:ident) => {
        $crate::selftest::variants!($test: f32, f64, $crate::C32, $crate::C64)
    };
    ($test:ident: $($type:ty),*) => {
        &[$($crate::selftest::Variant {
            name: <$type as $crate::Scalar>::NAME,
            needs_f64: <$type as $crate::Element>::NEEDS_F64,
            run: $test::<$type>,
        }),*]
    };
}
use variants;

/// What came of one variant on one device.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Test {
    /// The family's name.
    pub family: &'static str,
    /// The variant's name.
    pub variant: &'static str,
    /// [`Status::Wrong`] also stands for a finding, and for a kernel that was refused.
    pub status: Status,
    /// Why it is not [`Status::Ok`].
    pub message: Option<String>,
    /// What Oclgrind found.
    pub findings: Vec<Finding>,
    /// With the builds.
    pub time: Duration,
}

/// If this process was started as a worker of a [`Lab`], serves its parent and never returns.
pub fn serve_if_asked() {
    quadriga_check::serve_with(|device, job| {
        crate::tune::work_if_asked(device, job).unwrap_or_else(|| run_in_worker(device, job))
    });
}

/// Gives what is wrong, which is nothing if the test passed.
fn run_in_worker(device: &Device, job: &str) -> Vec<u8> {
    let mut all =
        FAMILIES.iter().flat_map(|family| family.variants.iter().map(move |v| (family, v)));
    let found = all.find(|(family, variant)| job_name(family, variant) == job);
    let (_, variant) = found.expect("a worker has its parent's families");
    (variant.run)(&Trial::new(device))
        .err()
        .map(|error| error.to_string())
        .unwrap_or_default()
        .into()
}

fn job_name(family: &Family, variant: &Variant) -> String {
    format!("{} {}", family.name, variant.name)
}

impl Family {
    /// Runs the variants on one of a lab's devices, in a process of their own.
    ///
    /// # Errors
    /// If no process can be started.
    pub fn run(&self, lab: &Lab, target: &Target) -> Result<Vec<Test>> {
        let mut worker = Worker::new(target);
        let run = |variant: &Variant| {
            let (family, findings, time) = (self.name, Vec::new(), Duration::ZERO);
            let (status, message) = (Status::Skipped, Some("the device has no f64".into()));
            let skipped = Test { family, variant: variant.name, status, message, findings, time };
            if variant.needs_f64 && !target.info.has_f64 {
                return Ok(skipped);
            }
            let run =
                worker.job(&job_name(self, variant), lab.timeout.unwrap_or(DEFAULT_TIMEOUT))?;
            let (status, message) = match &run.outcome {
                Outcome::Finished(fault) if !fault.is_empty() => {
                    (Status::Wrong, Some(String::from_utf8_lossy(fault).into()))
                }
                Outcome::Finished(_) if !run.findings.is_empty() => {
                    (Status::Wrong, Some("Oclgrind finds a fault in the kernels".into()))
                }
                outcome => (Status::of(outcome), outcome.trouble()),
            };
            Ok(Test { status, message, findings: run.findings, time: run.time, ..skipped })
        };
        self.variants.iter().map(run).collect()
    }
}
