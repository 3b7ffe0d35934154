//! The summary of a solve.

use quadriga::Statistics;
use quadriga::solve::{Attempt, Failure, Preconditioner, Report};
use quadriga_core::Bytes;
use serde_json::{Value, json};

use super::Arguments;
use crate::answer::{Answer, Complaint};
use crate::figures::{count, counted, rough, sheet, time};
use crate::workers;

/// A solve that came to a verdict. Times are in seconds.
pub struct Run {
    pub rows: usize,
    pub cols: usize,
    pub report: Report,
    pub failure: Option<Failure>,
    pub read: f64,
    pub solve: f64,
    pub write: Option<f64>,
}

/// Such as `lu`, or `cg with amg`.
pub fn name(attempt: &Attempt) -> String {
    match attempt.preconditioner.filter(|&kind| kind != Preconditioner::None) {
        Some(kind) => format!("{} with {kind}", attempt.method),
        None => attempt.method.to_string(),
    }
}

impl Run {
    pub fn into_answer(self, arguments: &Arguments, statistics: &Statistics) -> Answer {
        let mut json = self.json(arguments);
        workers::add_to(&mut json, statistics);
        let name = arguments.a.display();
        match &self.failure {
            None => Answer { text: self.text(arguments, statistics), json, complaint: None },
            Some(failure) => {
                let complaint = Some(Complaint::verdict(format!("{name}: {failure}")));
                Answer { text: String::new(), json, complaint }
            }
        }
    }

    fn json(&self, arguments: &Arguments) -> Value {
        let report = &self.report;
        let describe = |attempt: &Attempt| {
            json!({
                "method": attempt.method.to_string(),
                "preconditioner": attempt.preconditioner.map(|kind| kind.to_string()),
                "iterations": attempt.preconditioner.map(|_| attempt.iterations()),
                "failure": attempt.failure,
            })
        };
        json!({
            "method": report.method.to_string(),
            "preconditioner": report.preconditioner.map(|kind| kind.to_string()),
            "attempts": report.attempts.iter().map(describe).collect::<Value>(),
            "reason": report.reason,
            "precision": arguments.precision().to_string(),
            "rows": self.rows,
            "cols": self.cols,
            "right_hand_sides": report.right_hand_sides,
            "converged": self.failure.is_none(),
            "iterations": report.iterations,
            "residual": report.residual,
            "backward_error": report.backward_error,
            "condition": report.condition,
            "error": report.error,
            "seconds": {
                "read": self.read,
                "solve": self.solve,
                "factor": report.factor_time.map_or(0.0, |time| time.as_secs_f64()),
                "write": self.write.unwrap_or(0.0),
            },
        })
    }

    fn text(&self, arguments: &Arguments, statistics: &Statistics) -> String {
        let report = &self.report;
        let title = format!(
            "Solved {}: {} x {}, {}",
            arguments.a.display(),
            count(self.rows),
            count(self.cols),
            counted(report.right_hand_sides as u64, "right-hand side")
        );
        let method = report.attempts.last().map_or_else(|| report.method.to_string(), name);
        let method = format!("{method} in {} ({})", arguments.precision(), report.reason);
        let figures = [
            ("residual", report.residual, "|B - AX| / |B|"),
            (
                "optimality",
                report.backward_error.filter(|_| self.rows > self.cols),
                "|A^H (B - AX)|, scaled; 0 for the best X",
            ),
            ("error", report.error, "max |X - 1|, as B is A times ones"),
            ("condition", report.condition, "at least, with rows and columns scaled"),
        ];
        let mut facts = vec![("method", method)];
        facts.extend(report.iterations.map(|iterations| ("iterations", count(iterations))));
        facts.extend(figures.into_iter().filter_map(|(label, figure, meaning)| {
            Some((label, format!("{:8} {}", rough(figure?), console::style(meaning).dim())))
        }));
        facts.push(("time", self.times()));
        facts.push(("workers", workers::shares(statistics)));
        if let ranks @ 2.. = crate::ranks::count() {
            let (bytes, messages) = (
                Bytes(statistics.bytes_received),
                counted(statistics.messages_received, "message"),
            );
            facts.push(("ranks", format!("{ranks}, which sent {bytes} in {messages}")));
        }
        if statistics.bytes_moved > 0 {
            let evictions = statistics.workers.iter().map(|worker| worker.evictions).sum();
            let (bytes, evictions) =
                (Bytes(statistics.bytes_moved), counted(evictions, "eviction"));
            facts.push(("moved", format!("{bytes} to and from devices, with {evictions}")));
        }
        match (&arguments.output, &arguments.b) {
            (Some(path), _) => facts.push(("output", path.display().to_string())),
            (None, Some(_)) => facts.push(("output", "none; keep X with -o FILE".into())),
            (None, None) => {}
        }
        facts.extend(arguments.plot.as_ref().map(|path| ("plot", path.display().to_string())));
        sheet(&title, &facts)
    }

    fn times(&self) -> String {
        let mut parts = format!("read {}, solve {}", time(self.read), time(self.solve));
        if let Some(factor) = self.report.factor_time {
            let work = if self.report.iterations.is_some() { "set-up" } else { "factoring" };
            parts += &format!(" ({work} {})", time(factor.as_secs_f64()));
        }
        if let Some(write) = self.write {
            parts += &format!(", write {}", time(write));
        }
        let total = time(self.read + self.solve + self.write.unwrap_or(0.0));
        format!("{total:8} {}", console::style(parts).dim())
    }
}
