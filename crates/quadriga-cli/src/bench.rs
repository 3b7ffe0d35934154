//! `quadriga bench`: the library's own benchmarks.

use std::num::NonZero;

use quadriga::bench::{self, Benchmark};
use quadriga_runtime::collective;
use serde_json::{Value, json};

use crate::answer::{Answer, Complaint};
use crate::figures::{count, headings, rough, speed, table, time};
use crate::progress::Progress;
use crate::ranks::{self, together};
use crate::settings::Settings;
use crate::workers;

#[derive(clap::Args)]
pub struct Arguments {
    /// The benchmarks to run, or a family such as fft [default: all]
    #[arg(value_name = "NAME")]
    names: Vec<String>,

    /// List the benchmarks, and run none
    #[arg(long)]
    list: bool,

    /// The size, which --list explains [default: each benchmark's own]
    #[arg(long, value_name = "N")]
    size: Option<NonZero<usize>>,
}

pub fn run(arguments: &Arguments, settings: &Settings) -> Result<Answer, Complaint> {
    if !arguments.list {
        ranks::join(&settings.builder());
    }
    let chosen: Vec<&Benchmark> = match arguments.names.is_empty() {
        true => bench::all().iter().collect(),
        false => {
            arguments.names.iter().map(|name| find(name)).collect::<Result<Vec<_>, _>>()?.concat()
        }
    };
    if arguments.list {
        return Ok(list(&chosen));
    }
    let runtime = settings.start_runtime()?;
    let mut rows = vec![headings(&["benchmark", "size", "median", "runs", "speed", "error"])];
    let mut results = Vec::new();
    let outcome = Progress::during(Some(&runtime), |progress| {
        for (done, benchmark) in chosen.iter().enumerate() {
            let name = benchmark.name;
            let is_named = arguments.names.iter().any(|given| given == name);
            let lacking = benchmark.lacks(&runtime).filter(|_| !is_named).map(String::from);
            let lacking = collective::exchange(&runtime, "the workers it lacks", lacking)?;
            if let Some(workers) = lacking.into_iter().flatten().next() {
                tracing::warn!("{name} is left out: it needs {workers}");
                continue;
            }
            let size = arguments.size.map_or(benchmark.default_size, NonZero::get);
            progress.begin(format!("Timing {name} at size {size} ({}/{})", done + 1, chosen.len()));
            let found = benchmark.run(&runtime, size).map_err(|error| {
                let message = format!("{name}: {error}");
                match error.is_wrong_result() {
                    true => Complaint::verdict(message),
                    false => Complaint::trouble(message),
                }
            })?;
            results.push(json!({
                "name": name,
                "size": size,
                "seconds": found.seconds,
                "repeats": found.repeats,
                "gflops": found.gflops,
                "error": found.error,
            }));
            rows.push(vec![
                name.into(),
                count(size),
                time(found.seconds),
                count(found.repeats),
                if found.gflops > 0.0 { speed(found.gflops) } else { String::new() },
                rough(found.error),
            ]);
        }
        Ok(())
    });

    let outcome = together(outcome);
    let statistics = collective::statistics(&runtime)?;
    let text = match results.is_empty() {
        true => String::new(),
        false => format!("{}\n{}", table("<>>>>>", &rows), workers::shares(&statistics)),
    };
    let mut json = json!({ "benchmarks": results });
    workers::add_to(&mut json, &statistics);
    Ok(Answer { text, json, complaint: outcome.err() })
}

/// The benchmark of that name, or else those whose names start with it and a hyphen.
fn find(name: &str) -> Result<Vec<&'static Benchmark>, Complaint> {
    let (all, stem) = (bench::all().iter(), format!("{name}-"));
    let found = match all.clone().find(|benchmark| benchmark.name == name) {
        Some(benchmark) => vec![benchmark],
        None => all.filter(|benchmark| benchmark.name.starts_with(&stem)).collect(),
    };
    (!found.is_empty()).then_some(found).ok_or_else(|| {
        let names: Vec<_> = bench::all().iter().map(|benchmark| benchmark.name).collect();
        let names = names.join(", ");
        Complaint::trouble(format!("there is no benchmark {name:?}; the choices are {names}"))
    })
}

fn list(benchmarks: &[&Benchmark]) -> Answer {
    let mut rows = vec![headings(&["benchmark", "size", "what it times"])];
    let mut list: Vec<Value> = Vec::new();
    for &&Benchmark { name, summary, default_size, .. } in benchmarks {
        rows.push(vec![name.into(), count(default_size), summary.into()]);
        list.push(json!({ "name": name, "summary": summary, "size": default_size }));
    }
    Answer { text: table("<><", &rows), json: json!({ "benchmarks": list }), complaint: None }
}
