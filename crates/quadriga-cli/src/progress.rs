//! One line on a terminal that shows what a long run is doing. Elsewhere it shows nothing.

use std::io::{self, IsTerminal};
use std::sync::LazyLock;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::thread;
use std::time::Duration;

use indicatif::{MultiProgress, ProgressBar, ProgressFinish, ProgressStyle};
use parking_lot::Mutex;
use quadriga::Runtime;

/// A run that ends sooner shows no line at all.
const QUIET_TIME: Duration = Duration::from_millis(250);
const REFRESH: Duration = Duration::from_millis(100);
const STEPS: u64 = 1000;
const SPINNER: &str = "{spinner:.cyan} {elapsed:>3.dim} {wide_msg}";
const BAR: &str = "{spinner:.cyan} {elapsed:>3.dim} {msg} {wide_bar:.cyan/dim} {percent:>3}% ";

static SCREEN: LazyLock<MultiProgress> = LazyLock::new(MultiProgress::new);

/// Takes the line off the screen while `print` runs.
pub fn make_room<R>(print: impl FnOnce() -> R) -> R {
    SCREEN.suspend(print)
}

pub struct Progress<'a> {
    runtime: Option<&'a Runtime>,
    step: Mutex<Step>,
}

#[derive(Clone, Default)]
struct Step {
    text: String,
    /// The runtime's finished flops when the step began, and how many more it takes.
    flops: Option<(f64, f64)>,
}

impl<'a> Progress<'a> {
    /// Shows the steps that `work` announces, and clears the line when it returns.
    pub fn during<R>(runtime: Option<&'a Runtime>, work: impl FnOnce(&Self) -> R) -> R {
        let progress = &Progress { runtime, step: Mutex::default() };
        thread::scope(|scope| {
            let (_working, end) = mpsc::channel::<()>();
            if io::stderr().is_terminal() {
                // The work goes on unseen if the system has no thread to spare.
                let _ = thread::Builder::new().spawn_scoped(scope, move || progress.show(&end));
            }
            work(progress)
        })
    }

    /// Begins a step of unknown length.
    pub fn begin(&self, text: impl Into<String>) {
        *self.step.lock() = Step { text: text.into(), flops: None };
    }

    /// Begins a step that is over when the runtime has done `flops` more.
    pub fn begin_counted(&self, text: impl Into<String>, flops: f64) {
        *self.step.lock() = Step { text: text.into(), flops: Some((self.finished_flops(), flops)) };
    }

    fn finished_flops(&self) -> f64 {
        let total = |runtime: &Runtime| runtime.statistics().workers.iter().map(|w| w.flops).sum();
        self.runtime.map_or(0.0, total)
    }

    fn show(&self, end: &mpsc::Receiver<()>) {
        let goes_on_for = |time| end.recv_timeout(time) == Err(RecvTimeoutError::Timeout);
        if !goes_on_for(QUIET_TIME) {
            return;
        }
        let line = ProgressBar::new(STEPS).with_elapsed(QUIET_TIME);
        let line = SCREEN.add(line.with_finish(ProgressFinish::AndClear));
        loop {
            let Step { text, flops } = self.step.lock().clone();
            let style = ProgressStyle::with_template(if flops.is_some() { BAR } else { SPINNER });
            let style = style.expect("the template is valid");
            line.set_style(style.progress_chars("━╸─").tick_chars("⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏ "));
            line.set_message(text);
            if let Some((before, needed)) = flops {
                let share = ((self.finished_flops() - before) / needed).min(1.0);
                line.update(|state| state.set_pos((share * STEPS as f64) as u64));
            } else {
                line.tick();
            }
            if !goes_on_for(REFRESH) {
                return;
            }
        }
    }
}
