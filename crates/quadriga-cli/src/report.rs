//! `quadriga report`: a trace as a web page, or as a graph for Graphviz.

use std::fs;
use std::path::{Path, PathBuf};

use quadriga::trace::Trace;
use quadriga_core::Bytes;
use quadriga_core::files::Replacement;
use serde_json::json;

use crate::answer::{Answer, Complaint};
use crate::figures::counted;
use crate::progress::Progress;

#[derive(clap::Args)]
pub struct Arguments {
    /// A file recorded with --trace or QUADRIGA_TRACE
    #[arg(value_name = "TRACE")]
    input: PathBuf,

    /// Write the page to this .html file, or the task graph to this .dot file
    #[arg(short, long, value_name = "FILE")]
    output: PathBuf,
}

enum Format {
    Page,
    Graphviz,
}

impl Format {
    fn named_by(path: &Path) -> Option<Format> {
        match path.extension()?.to_str()?.to_lowercase().as_str() {
            "html" | "htm" => Some(Format::Page),
            "dot" | "gv" => Some(Format::Graphviz),
            _ => None,
        }
    }
}

pub fn run(Arguments { input, output }: &Arguments) -> Result<Answer, Complaint> {
    let name = output.display().to_string();
    let cannot_write =
        |cause: &dyn std::fmt::Display| Complaint::trouble(format!("cannot write {name}: {cause}"));
    let format = Format::named_by(output).ok_or_else(|| {
        cannot_write(&"the name must end in .html for a page, or in .dot for Graphviz")
    })?;
    let file = Replacement::check(output).map_err(|error| cannot_write(&error))?;
    if fs::canonicalize(output).is_ok_and(|old| fs::canonicalize(input).ok() == Some(old)) {
        return Err(cannot_write(&"it is the trace itself; choose another name"));
    }

    let (tasks, bytes) = Progress::during(None, |progress| {
        progress.begin(format!("Reading {}", input.display()));
        let trace = Trace::read(input)?;
        progress.begin(format!("Writing {name}"));
        let mut content = Vec::new();
        let drawn = match format {
            Format::Page => trace.write_page(&mut content),
            Format::Graphviz => trace.write_graphviz(&mut content),
        };
        drawn.and_then(|()| file.write(&content)).map_err(|error| cannot_write(&error))?;
        Ok::<_, Complaint>((trace.task_count() as u64, content.len() as u64))
    })?;

    let (format, next_step) = match format {
        Format::Page => ("html", "Open it in a browser."),
        Format::Graphviz => ("graphviz", "Draw it with Graphviz's dot -Tsvg."),
    };
    Ok(Answer {
        text: format!("Wrote {name}: {}, {}. {next_step}\n", counted(tasks, "task"), Bytes(bytes)),
        json: json!({ "output": name, "format": format, "tasks": tasks, "bytes": bytes }),
        complaint: None,
    })
}
