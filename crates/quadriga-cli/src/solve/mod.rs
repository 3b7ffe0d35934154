//! `quadriga solve`: reads the system, has the library solve it, and writes X.

mod plot;
mod summary;

use std::path::{Path, PathBuf};
use std::time::Instant;
use std::{fs, io, mem};

use clap::ValueEnum;
use quadriga::Runtime;
use quadriga::io::{ErrorKind, Output};
use quadriga::solve::{self, Report, Solver, Stage};
use quadriga_io::Band;
use quadriga_runtime::collective;

use crate::answer::{Answer, Complaint};
use crate::messages;
use crate::operand::{self, Operand};
use crate::progress::Progress;
use crate::ranks::{self, together};
use crate::settings::Settings;
use plot::Plot;
use summary::Run;

#[derive(clap::Args)]
pub struct Arguments {
    #[arg(help = operand::HELP)]
    a: PathBuf,

    /// A file with a vector, a row or several columns [default: A times ones]
    b: Option<PathBuf>,

    /// Write X to this .mtx, .mtx.gz, .npy or .csv file
    #[arg(short, long, value_name = "X")]
    output: Option<PathBuf>,

    /// auto chooses from A's size, shape and symmetry and from the memory, and tries the next
    /// choice if one fails
    #[arg(long, default_value = "auto", ignore_case = true)]
    method: Method,

    /// The preconditioner of cg, bicgstab or gmres; naming one makes auto iterate
    #[arg(long, value_name = "NAME", default_value = "auto", ignore_case = true)]
    precond: Preconditioner,

    /// The precision of X and of the work, whatever that of the files
    #[arg(long, default_value = "f64", ignore_case = true)]
    precision: Precision,

    /// The relative residual that an iteration must reach, and above which a direct method warns
    /// [default: 1e-8, or 1e-5 in f32]
    #[arg(long, value_parser = tolerance, allow_hyphen_values = true)]
    tol: Option<f64>,

    /// The most iterations for a right-hand side [default: 20000 for the last choice]
    #[arg(long, value_name = "N")]
    max_iter: Option<usize>,

    /// Draw the residual against the iterations in this .svg file, even if the solve fails
    #[arg(long, value_name = "FILE")]
    plot: Option<PathBuf>,
}

#[derive(Clone, Copy, ValueEnum)]
enum Method {
    Auto,
    Cholesky,
    Lu,
    Qr,
    SparseDirect,
    Cg,
    Bicgstab,
    Gmres,
}

#[derive(Clone, Copy, ValueEnum)]
enum Precision {
    F32,
    F64,
}

#[derive(Clone, Copy, ValueEnum)]
enum Preconditioner {
    Auto,
    None,
    Jacobi,
    Ic0,
    Ilu0,
    Ilut,
    Amg,
}

fn tolerance(text: &str) -> Result<f64, &'static str> {
    let number = text.parse().ok().filter(|number: &f64| number.is_finite() && *number > 0.0);
    number.ok_or("it must be a number above 0, such as 1e-8")
}

pub fn run(arguments: &Arguments, settings: &Settings, as_json: bool) -> Result<Answer, Complaint> {
    ranks::join(&settings.builder());
    let x_is_printed = arguments.output.as_deref().is_some_and(is_standard_output);
    if x_is_printed && as_json {
        return Err(Complaint::trouble("--json and -o cannot share standard output; name a file"));
    }
    together(arguments.protect_inputs())?;
    let runtime = settings.start_runtime()?;
    let is_speaker = runtime.rank() == 0;
    let create = || {
        let output =
            arguments.output.as_ref().filter(|_| is_speaker).map(Output::create).transpose()?;
        Ok((
            output,
            arguments.plot.as_deref().filter(|_| is_speaker).map(Plot::create).transpose()?,
        ))
    };
    let (output, plot) = together(create())?;

    let run = Progress::during(Some(&runtime), |progress| {
        let run = read_solve_write(arguments, &runtime, output, progress)?;
        if let Some(plot) = plot {
            plot.draw(&arguments.a.display().to_string(), &run.report, arguments.tolerance())?;
        }
        Ok(run)
    });
    let mut answer = together(run)?.into_answer(arguments, &collective::statistics(&runtime)?);
    if x_is_printed && is_speaker {
        messages::write(&console::strip_ansi_codes(&mem::take(&mut answer.text)));
    }
    Ok(answer)
}

fn read_solve_write(
    arguments: &Arguments,
    runtime: &Runtime,
    output: Option<Output>,
    progress: &Progress<'_>,
) -> Result<Run, Complaint> {
    let mut clock = Instant::now();
    let mut lap = || mem::replace(&mut clock, Instant::now()).elapsed().as_secs_f64();
    let announce = |verb: &str, path: &Path| progress.begin(format!("{verb} {}", path.display()));

    let load = || {
        announce("Reading", &arguments.a);
        let band = Band { rank: runtime.rank(), ranks: runtime.ranks() };
        let a = Operand::load_band(&arguments.a, band)?;
        let b = arguments.b.as_ref().inspect(|b| announce("Reading", b));
        Ok((a, b.map(|b| quadriga_io::read_band(b, band)).transpose()?))
    };
    let (a, b) = together(load())?;
    let (a, read) = (a.source(), lap());

    let solver = arguments.solver().x_on_first_rank().on_stage(|stage| show(stage, progress));
    let (x, report, failure) = match solver.solve(runtime, a, b.as_ref()) {
        Ok(solution) => (Some(solution.x), solution.report, None),
        Err(solve::Error::Unsolved { failure, report, .. }) => (None, *report, Some(failure)),
        Err(error) => return Err(error.into()),
    };
    let solve = lap();
    if runtime.rank() == 0 {
        arguments.tell_of(&report);
        report.warnings.iter().for_each(|warning| messages::warning(warning));
    }

    let mut write = None;
    if let (Some(x), Some(output), Some(path)) = (x, output, &arguments.output) {
        announce("Writing", path);
        match output.write(&x) {
            Err(error) if error.kind() == ErrorKind::Io(io::ErrorKind::BrokenPipe) => {}
            written => written?,
        }
        write = Some(lap());
    }
    Ok(Run { rows: a.rows(), cols: a.cols(), report, failure, read, solve, write })
}

impl Arguments {
    fn protect_inputs(&self) -> Result<(), Complaint> {
        for (flag, output, content) in
            [("-o", &self.output, "X"), ("--plot", &self.plot, "the plot")]
        {
            let Some(output) = output else { continue };
            for (name, input) in [("A", Some(&self.a)), ("B", self.b.as_ref())] {
                if let Some(input) = input.filter(|input| is_same_file(input, output)) {
                    return Err(Complaint::trouble(format!(
                        "{flag} {} would replace {name}, which is read from {}; give {content} a file of its own",
                        output.display(),
                        input.display()
                    )));
                }
            }
        }
        Ok(())
    }

    fn solver<'a>(&self) -> Solver<'a> {
        let solver = Solver::new().precision(self.precision()).tolerance(self.tolerance());
        let solver = solver.method(match self.method {
            Method::Auto => solve::Method::Auto,
            Method::Cholesky => solve::Method::Cholesky,
            Method::Lu => solve::Method::Lu,
            Method::Qr => solve::Method::Qr,
            Method::SparseDirect => solve::Method::SparseDirect,
            Method::Cg => solve::Method::Cg,
            Method::Bicgstab => solve::Method::Bicgstab,
            Method::Gmres => solve::Method::Gmres,
        });
        let solver = solver.preconditioner(match self.precond {
            Preconditioner::Auto => solve::Preconditioner::Auto,
            Preconditioner::None => solve::Preconditioner::None,
            Preconditioner::Jacobi => solve::Preconditioner::Jacobi,
            Preconditioner::Ic0 => solve::Preconditioner::Ic0,
            Preconditioner::Ilu0 => solve::Preconditioner::Ilu0,
            Preconditioner::Ilut => solve::Preconditioner::Ilut,
            Preconditioner::Amg => solve::Preconditioner::Amg,
        });
        self.max_iter.into_iter().fold(solver, Solver::max_iterations)
    }

    /// Notes the flags that had no effect.
    fn tell_of(&self, report: &Report) {
        let has_iterated = report.attempts.iter().any(|attempt| attempt.preconditioner.is_some());
        let is_meant_to = self.max_iter.is_some() || !matches!(self.precond, Preconditioner::Auto);
        if is_meant_to && !has_iterated {
            messages::note(
                "a direct method does not iterate, so it ignores --max-iter and --precond",
            );
        }
        if self.plot.is_some() && !has_iterated {
            messages::note("a direct method's plot is one step; --method cg or gmres iterates");
        }
    }

    fn tolerance(&self) -> f64 {
        self.tol.unwrap_or(Solver::default_tolerance(self.precision()))
    }

    fn precision(&self) -> quadriga::io::Precision {
        match self.precision {
            Precision::F32 => quadriga::io::Precision::Single,
            Precision::F64 => quadriga::io::Precision::Double,
        }
    }
}

fn show(stage: Stage<'_>, progress: &Progress<'_>) {
    match stage {
        Stage::Prepare => progress.begin("Preparing the matrix"),
        Stage::Factor { method, flops, .. } => {
            progress.begin_counted(format!("Factoring by {method}"), flops);
        }
        Stage::Order => progress.begin("Ordering the unknowns"),
        Stage::FactorSparse => progress.begin("Factoring by sparse-direct"),
        Stage::Precondition { preconditioner: kind, .. } => {
            progress.begin(format!("Setting up the preconditioner {kind}"))
        }
        Stage::Iterate { method, side, iteration, residual, .. } => {
            let column = if side > 0 { format!(", column {}", side + 1) } else { String::new() };
            progress
                .begin(format!("{method}{column}: iteration {iteration}, residual {residual:.1e}"));
        }
        Stage::GiveWay { attempt, .. } => {
            // What follows the cause is advice for those who have no next choice.
            let cause = attempt.failure.as_deref().and_then(|failure| failure.split("; ").next());
            messages::note(&format!("{}; trying the next choice", cause.unwrap_or_default()));
        }
        Stage::Check => progress.begin("Checking the answer"),
        _ => progress.begin("Solving"),
    }
}

fn is_standard_output(path: &Path) -> bool {
    ["/dev/stdout", "/dev/fd/1", "/proc/self/fd/1"].iter().any(|name| path == Path::new(name))
}

/// Only regular files count: one terminal or socket may well serve as both input and output.
fn is_same_file(first: &Path, second: &Path) -> bool {
    #[cfg(unix)]
    let identity = |path: &Path| {
        use std::os::unix::fs::MetadataExt;
        fs::metadata(path).ok().map(|facts| (facts.dev(), facts.ino()))
    };
    #[cfg(not(unix))]
    let identity = |path: &Path| fs::canonicalize(path).ok();
    first.is_file() && identity(first).is_some_and(|first| Some(first) == identity(second))
}
