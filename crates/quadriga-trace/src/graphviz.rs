//! The task graph in the DOT language.

use std::collections::HashMap;
use std::fmt::{self, Display, Write as _};
use std::io::{self, Write};
use std::time::Duration;

use crate::Trace;

const CRITICAL: &str = r##", color="#d9480f", penwidth=2.5"##;
const FAILED: &str = r##", fillcolor="#ffc9c9""##;
const NOT_RUN: &str = r##", style="rounded,dashed", fontcolor="#6b7280""##;

/// Graphviz refuses a string of 16 KiB, and a box a hundredth as wide is already unreadable.
const LONGEST_LABEL: usize = 160;

pub(crate) fn write(trace: &Trace, out: &mut impl Write) -> io::Result<()> {
    let mut previous = None;
    let steps = trace.critical_path().into_iter().map(|task| (task, previous.replace(task)));
    let step_before: HashMap<usize, Option<usize>> = steps.collect();

    writeln!(out, "digraph tasks {{")?;
    writeln!(
        out,
        r##"  node [shape=box, style="rounded,filled", color="#868e96", fillcolor="#f1f3f5", fontname="sans-serif", fontsize=11];"##
    )?;
    writeln!(out, r##"  edge [color="#868e96"];"##)?;
    for (index, task) in trace.tasks.iter().enumerate() {
        let id = task.id;
        write!(out, r#"  {id} [label="{} #{id}\n"#, Label(&trace.names[task.name]))?;
        if let Some(run) = task.run {
            let (span, worker) = (trace.span(run), Label(&trace.tracks[run.track].name));
            let (outcome, style) = if span.failed { ("failed after ", FAILED) } else { ("", "") };
            let duration = Duration::from_nanos(span.duration);
            write!(out, r#"{outcome}{duration:.1?} on {worker}"{style}"#)?;
        } else {
            write!(out, r#"did not run"{NOT_RUN}"#)?;
        }
        let on_path = step_before.get(&index);
        writeln!(out, "{}];", if on_path.is_some() { CRITICAL } else { "" })?;
        for &predecessor in &task.predecessors {
            write!(out, "  {} -> {id}", trace.tasks[predecessor].id)?;
            if on_path == Some(&Some(predecessor)) {
                write!(out, " [weight=8{CRITICAL}]")?;
            }
            writeln!(out, ";")?;
        }
    }
    writeln!(out, "}}")
}

/// Text inside a quoted label, where Graphviz would otherwise act on `"`, `\N` and `&amp;`.
struct Label<'a>(&'a str);

impl Display for Label<'_> {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        for (count, character) in self.0.chars().enumerate() {
            match character {
                _ if count == LONGEST_LABEL => return out.write_char('…'),
                '"' | '\\' => write!(out, "\\{character}")?,
                '&' => out.write_str("&amp;")?,
                _ if character.is_control() => out.write_char(' ')?,
                _ => out.write_char(character)?,
            }
        }
        Ok(())
    }
}
