//! The `quadriga` command. It parses, calls the library and prints; it holds no numerics.

mod answer;
mod bench;
mod check;
mod completions;
mod devices;
mod figures;
mod info;
mod interrupt;
mod lab;
mod messages;
mod operand;
mod progress;
mod ranks;
mod reduce;
mod report;
mod selftest;
mod settings;
mod solve;
mod tune;
mod workers;

use std::env;
use std::ffi::OsString;
use std::process::ExitCode;

use clap::{Parser, Subcommand};

use answer::{Answer, Complaint};
use settings::Settings;

const EXAMPLES: &str = "\
Examples:
  quadriga solve A.mtx b.npy -o x.npy   Solve A x = b
  quadriga solve spd:8000               Solve a generated system with a known answer
  quadriga check case.toml              Find out whether a kernel or its driver is wrong
  quadriga devices                      See what this machine has

Exit status: 0 done; 1 the job ran and the answer is no, as for a singular matrix; 2 wrong usage, \
bad input or a failure of the system.";

/// Numerical work on every core and OpenCL device
#[derive(Parser)]
#[command(name = "quadriga", version, after_help = EXAMPLES, max_term_width = 100)]
#[command(args_override_self = true)]
struct Arguments {
    #[command(subcommand)]
    command: Command,

    /// Print one JSON object on standard output, and nothing else there
    #[arg(long, global = true)]
    json: bool,

    #[command(flatten)]
    settings: Settings,
}

#[derive(Subcommand)]
enum Command {
    /// Solve A X = B, and check the answer
    Solve(solve::Arguments),
    /// Show what a matrix holds
    Info(info::Arguments),
    /// List the cores and OpenCL devices, and say why a driver is missing
    Devices,
    /// Time Quadriga's own benchmarks, each checking its result
    Bench(bench::Arguments),
    /// Find the fastest matrix products for the OpenCL devices, or import or export them
    Tune(tune::Arguments),
    /// Turn a trace into a web page, or into a task graph for Graphviz
    Report(report::Arguments),
    /// Run an OpenCL kernel on every driver, and say whether it or a driver is at fault
    Check(check::Arguments),
    /// Shrink a failing OpenCL case, and write a report with programs that show its fault
    Reduce(reduce::Arguments),
    /// Test Quadriga's own kernels on every driver, against the CPU
    Selftest(selftest::Arguments),
    /// Print a script with which a shell completes commands and flags
    Completions(completions::Arguments),
}

fn main() -> ExitCode {
    // SAFETY: no other thread has started.
    unsafe { quadriga_runtime::collective::restore_driver_list() };
    quadriga::selftest::serve_if_asked();
    let arguments = match Arguments::try_parse() {
        Ok(arguments) => arguments,
        Err(error) => return explain_usage(&error),
    };
    messages::collect_from_library();
    run(&arguments).unwrap_or_else(Answer::from).deliver(arguments.json)
}

fn run(Arguments { command, json, settings }: &Arguments) -> Result<Answer, Complaint> {
    interrupt::watch()?;
    match command {
        Command::Solve(arguments) => solve::run(arguments, settings, *json),
        Command::Info(arguments) => info::run(arguments),
        Command::Devices => Ok(devices::run(settings)),
        Command::Bench(arguments) => bench::run(arguments, settings),
        Command::Tune(arguments) => tune::run(arguments, settings),
        Command::Report(arguments) => report::run(arguments),
        Command::Check(arguments) => check::run(arguments),
        Command::Reduce(arguments) => reduce::run(arguments),
        Command::Selftest(arguments) => selftest::run(arguments),
        Command::Completions(arguments) => completions::run(arguments),
    }
}

/// Prints the help, the version or what is wrong with the arguments.
fn explain_usage(error: &clap::Error) -> ExitCode {
    if !error.use_stderr() {
        return answer::exit_status(error.print(), 0);
    }
    let words = Vec::from_iter(env::args_os().take_while(|word| word != "--"));
    let has = |wanted: &str| words.iter().any(|word| word.eq_ignore_ascii_case(wanted));
    let is_off = |pair: &[OsString]| pair[0] == "--mpi" && pair[1].eq_ignore_ascii_case("off");
    // Only these commands work together, and any other must not wait for its neighbours.
    if (has("solve") || has("bench")) && !has("--mpi=off") && !words.windows(2).any(is_off) {
        ranks::join(&quadriga::Runtime::builder());
    }
    let text = error.to_string();
    // Should only some ranks have such arguments, the first tells the others.
    let _ = ranks::together::<()>(Err(Complaint::trouble(text.trim_start_matches("error: "))));
    if ranks::follower().is_some() {
        // Leaving the job waits for rank 0, so the launcher does not end that before it has spoken.
        return ExitCode::from(2);
    }
    // The status says as much where nothing can be printed.
    let _ = error.print();
    if has("--json") {
        let cause = text.trim_start_matches("error: ").split("\n\n").next().unwrap_or_default();
        let object = serde_json::json!({ "error_message": cause, "warnings": [] });
        return answer::exit_status(answer::print(format_args!("{object:#}\n")), 2);
    }
    ExitCode::from(2)
}
