//! Verify mode: each task that a device runs is also run on a core, and the results are compared.
//!
//! The device's thread does it all, one task at a time. It copies the operands off the device
//! before and after the task, and runs the CPU implementation on the first copies. So each task is
//! judged on the inputs that it really had, and the first that differs is a cause and not an effect.
//! The program itself goes on with the device's results.

mod cases;
mod copies;
mod judge;
mod report;

use std::io::{self, Write};
use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use parking_lot::Mutex;
use quadriga_core::files::Replacement;
use quadriga_opencl::{Buffer, Context, Stream, warn};

use self::copies::Copies;
pub use self::copies::leave_unverified;
use self::judge::Judgement;
pub use self::report::{Difference, Uncompared, Verification};
use crate::data::Layout;
use crate::task::{Body, Task, Work};

/// Tasks of more names and places than this are counted with the last.
const MOST_LISTED: usize = 256;

/// What the devices of one runtime share.
pub(crate) struct Verifier {
    folder: PathBuf,
    tolerance: Option<f64>,
    report: Mutex<Verification>,
    has_found: AtomicBool,
    has_told: AtomicBool,
}

/// A task on a device that is otherwise idle.
pub(crate) struct Subject<'a> {
    pub task: &'a Task,
    pub work: &'a Work<dyn Body>,
    pub variant: usize,
    /// Where its operands are.
    pub slabs: &'a [(&'a Buffer, Layout)],
}

/// A comparison that waits for the device's results.
pub(crate) struct Inquiry {
    stream: Stream,
    inputs: Copies,
}

impl Verifier {
    /// Fails if no case could be saved in `folder`.
    pub fn new(folder: PathBuf, tolerance: Option<f64>) -> io::Result<Verifier> {
        std::fs::create_dir_all(&folder)?;
        Replacement::check(&folder.join("case.toml"))?;
        let (report, has_found, has_told) = Default::default();
        Ok(Verifier { folder, tolerance, report, has_found, has_told })
    }

    /// After the first difference the program runs as it would without verify mode.
    pub fn is_looking(&self) -> bool {
        !self.has_found.load(Relaxed)
    }

    pub fn report(&self) -> Verification {
        self.report.lock().clone()
    }

    /// Writes the report on standard error, once.
    pub fn tell(&self) {
        if !self.has_told.swap(true, Relaxed) {
            // With standard error closed there is nobody to tell.
            let _ = writeln!(io::stderr(), "quadriga: {}", self.report());
        }
    }

    /// Call before the task is issued. `None` if there will be nothing to compare.
    pub fn begin(&self, subject: &Subject<'_>, context: &Context) -> Option<Inquiry> {
        if !subject.work.operands.0.iter().any(judge::is_result) {
            return None;
        }
        let begin = || {
            if subject.task.spec.variants[0] == 0 {
                return Err("it has no CPU implementation".to_owned());
            }
            let mut stream = context.stream().map_err(copies::uncopied)?;
            Ok(Inquiry { inputs: Copies::take(&mut stream, subject.work, subject.slabs)?, stream })
        };
        begin().inspect_err(|reason| self.pass_over(subject.task, reason)).ok()
    }

    /// Call when the device has finished the task.
    pub fn conclude(&self, subject: &Subject<'_>, Inquiry { mut stream, inputs }: Inquiry) {
        let Subject { task, work, slabs, .. } = *subject;
        let results = Copies::take(&mut stream, work, slabs)
            .and_then(|on_device| Ok((inputs.after_cpu_body(work)?, on_device)));
        let (on_cpu, on_device) = match results {
            Ok(results) => results,
            Err(reason) => return self.pass_over(task, &reason),
        };
        let mut judgement = Judgement::new(&work.operands, (&inputs, &on_cpu), self.tolerance);
        if matches!(judgement.of(&on_device), Ok(Some(_))) {
            judgement.allow_for_cancellation(work);
        }
        match judgement.of(&on_device) {
            Ok(None) => self.report.lock().compared += 1,
            Ok(Some(values)) if !self.has_found.swap(true, Relaxed) => {
                self.accuse(subject, values, &mut stream, &judgement);
            }
            Ok(Some(_)) => {}
            Err(reason) => self.pass_over(task, &reason),
        }
    }

    fn accuse(&self, subject: &Subject<'_>, values: String, stream: &mut Stream, by: &Judgement) {
        let saved = cases::save(subject, stream, by, &self.folder);
        let (cases, remarks) = saved.unwrap_or_else(|problem| {
            (Vec::new(), vec![format!("its launches could not be saved: {problem}")])
        });
        let variant = (subject.task.spec.variants[1] > 1)
            .then(|| format!("this is its OpenCL implementation {}", subject.variant + 1));
        let difference = Difference {
            task: subject.task.spec.name.to_string(),
            location: subject.task.spec.location,
            device: stream.queue().device().name.clone(),
            details: [values]
                .into_iter()
                .chain(variant)
                .chain(remarks)
                .collect::<Vec<_>>()
                .join("; "),
            cases,
        };
        warn(&difference);
        let mut report = self.report.lock();
        report.compared += 1;
        report.difference = Some(difference);
    }

    /// Lists a task that could not be compared.
    pub fn pass_over(&self, task: &Task, reason: &str) {
        let (name, location) = (&*task.spec.name, task.spec.location);
        let listed = &mut self.report.lock().uncompared;
        let (name, reason) = match listed.len() {
            ..MOST_LISTED => (name, reason),
            _ => ("others", "they are too many to list"),
        };
        let is_alike = |known: &&mut Uncompared| {
            (&*known.task, &*known.reason) == (name, reason)
                && (known.location == location || name == "others")
        };
        match listed.iter_mut().find(is_alike) {
            Some(known) => known.count += 1,
            None => listed.push(Uncompared {
                task: name.into(),
                location,
                reason: reason.into(),
                count: 1,
            }),
        }
    }
}
