//! Sparse products in each layout, and every other step of the iterative solvers.

use quadriga_opencl::{Context, Stream};
use quadriga_sparse::steps::layout::{Layout, Outline, Pattern};
use quadriga_sparse::steps::state::*;
use quadriga_sparse::steps::{Action, BLOCK, Factors, Kind, Operand, Step, cpu, opencl};
use quadriga_sparse::{HostCsr, Threads};

use super::trial::upload;
use super::{Family, Trial, Verdict, variants};
use crate::{C32, C64, Scalar};

pub(super) const FAMILY: Family = Family {
    name: "sparse",
    summary: "sparse products, and the steps of CG, BiCGStab and GMRES",
    variants: variants!(test: C32, f64),
};

/// The bits are the CPU's, unless the device rounds divisions otherwise.
const TOLERANCE: f64 = 64.0;
/// More than 16 bits can tell apart.
const WIDE: usize = 70_000;

/// An operand, by what it holds at first.
#[derive(Clone)]
enum Given<T> {
    Absent,
    Values { values: Vec<T>, cols: usize },
    Indices(Vec<u32>),
}

fn value<T: Scalar>(index: usize) -> T {
    T::from_c64(C64::new((index % 11) as f64 / 8.0 + 0.3, (index % 7) as f64 / 8.0 - 0.3))
}

fn columns<T: Scalar>(rows: usize, cols: usize, seed: usize) -> Given<T> {
    Given::Values {
        values: (0..rows * cols).map(|at| value(at * (seed + 1) + seed)).collect(),
        cols,
    }
}

/// That of a solver under way, whose next residual is not its best.
fn state<T: Scalar>() -> Given<T> {
    let mut values = Vec::from_iter((0..SLOTS).map(value));
    (values[STATUS], values[LEAST]) = (T::zero(), T::from_f64(0.01));
    Given::Values { values, cols: 1 }
}

/// The layout of rows with this first column, step and length, for so many columns in the cache.
fn laid_out<T: Scalar>(
    shape: (usize, usize),
    row: fn(usize) -> (usize, usize, usize),
    cached: usize,
) -> Result<(Outline, [Given<T>; 2]), quadriga_sparse::Error> {
    let fill = move |index: usize, entries: &mut Vec<(u32, T)>| {
        let (first, step, len) = row(index);
        entries.extend((0..len).map(|k| (((first + k * step) % shape.1) as u32, value(index + k))));
    };
    let threads = Threads::new(1);
    let a = HostCsr::from_rows(shape, &fill, &threads)?;
    let pattern = Pattern { offsets: a.offsets(), columns: a.columns(), first_col: 0 };
    let Layout { outline, values, indices } = Layout::new(pattern, a.values(), cached, &threads)?;
    Ok((outline, [Given::Values { values, cols: 1 }, Given::Indices(indices)]))
}

fn test<T: Scalar>(trial: &Trial<'_>) -> Verdict {
    let mut stream = Context::new(trial.device, None)?.stream()?;
    let len = trial.size(1301, 70);
    let verdict = [products::<T>, passes::<T>, iterations::<T>]
        .iter()
        .try_for_each(|steps| steps(&mut stream, len));
    if trial.is_simulated() {
        // With its temporaries, for the reason that `upload` gives.
        std::mem::forget(stream);
    }
    verdict
}

fn products<T: Scalar>(stream: &mut Stream, len: usize) -> Verdict {
    let vector = |seed| columns::<T>(len, 1, seed);
    let factors = Factors { alpha: -0.5, beta: 2.0, gamma: 0.25, squares: true };
    // The slices have each form in turn.
    let slices = |row: usize| {
        [(row, 3, 5), (row * row % 97, 7, 5), (row * row % 97, 17_000, 5)][row / 32 % 3]
    };
    let (outline, layout) = laid_out((len, WIDE), slices, usize::MAX)?;
    let (x, sums) = (columns::<T>(WIDE, 1, 0), columns(2 * len.div_ceil(BLOCK), 1, 0));
    let ending = [x, vector(1), vector(2), vector(3), vector(4), vector(5), sums, state()];
    compare(stream, len, Action::Product(outline, factors), &[&ending[..], &layout].concat())?;

    let skewed = |row: usize| {
        (row, if row < 2 { 1 } else { 500 }, [1030, 130].get(row).copied().unwrap_or(row % 5 * 3))
    };
    for (cached, sides) in [(usize::MAX, 2), (400, 1)] {
        let (outline, layout) = laid_out::<T>((len, 1600), skewed, cached)?;
        let ends = [columns(1600, sides, 0), columns(len, sides, 1)];
        let operands = [&ends[..], &[const { Given::Absent }; 6], &layout].concat();
        compare(stream, len, Action::Product(outline, factors), &operands)?;
    }

    compare(stream, len, Action::Combine(factors), &[&[vector(0)], &ending[1..]].concat())
}

/// Iterations that go on, and others that reach their target with the first.
fn iterations<T: Scalar>(stream: &mut Stream, len: usize) -> Verdict {
    let (_, layout) = laid_out::<T>((len, len), |row| (row, 1, 3), usize::MAX)?;
    let sums = columns::<T>(2 * len.div_ceil(BLOCK), 1, 0);
    let scalars = [state(), state(), sums.clone(), sums, columns(2 * LOGGED, 1, 0)];
    let vectors = [1, 2, 3, 4, 5, 6, 7].map(|seed| columns(len, 1, seed));
    let operands = [&scalars[..], &vectors, &layout].concat();
    [0.0, 1e30]
        .into_iter()
        .try_for_each(|target| compare(stream, len, Action::Iterate { target }, &operands))
}

fn passes<T: Scalar>(stream: &mut Stream, len: usize) -> Verdict {
    let (short, vector) = (|len| columns::<T>(len, 1, 0), |seed| columns::<T>(len, 1, seed));
    let sums = |width: usize| short(width * len.div_ceil(BLOCK));
    let deciding = [state::<T>(), state(), short(6), short(LOGGED)];
    let by = |rules| Decision { rules, target: 1e-3 };
    compare(stream, 1, Action::Decide(by(BEGIN | CG_ALPHA)), &deciding)?;

    let advance =
        Action::Advance { decision: by(BI_ALPHA | BI_OMEGA), by_omega: true, factor: 0.0 };
    compare(
        stream,
        len,
        advance,
        &[&deciding[..], &[1, 2, 3, 4, 5, 6].map(vector), &[sums(2)]].concat(),
    )?;
    let turn = Action::Turn { decision: by(CHECK | BI_BETA), is_first: false };
    compare(stream, len, turn, &[&deciding[..], &[1, 2, 3, 4, 5, 6, 7, 8].map(vector)].concat())?;

    let operands = [columns(len, 2, 1), vector(2), short(2), vector(3), sums(3), state()];
    compare(stream, len, Action::Orthogonalise { is_fresh: false, normalises: true }, &operands)?;
    let totals = |square| Given::Values {
        values: [value(1), value(2), T::from_f64(square)].into(),
        cols: 1,
    };
    let operands =
        [state(), state(), totals(30.0), totals(9.0), short(column_at(2)), short(LOGGED)];
    compare(stream, 1, Action::Rotate { column: 1, target: 1e-3 }, &operands)?;

    compare(stream, len, Action::Measure, &[vector(1), vector(2), sums(3)])?;
    compare(stream, len, Action::Fold(2), &[short(2 * len), sums(2)])?;
    compare(stream, len, Action::Weigh(0.7), &[vector(1), vector(2)])?;
    let indices = Given::Indices((0..len as u32).rev().collect());
    compare(stream, len, Action::Gather, &[vector(1), vector(2), indices])
}

/// Runs a step on the device and on the CPU, and compares all its operands.
fn compare<T: Scalar>(
    stream: &mut Stream,
    len: usize,
    action: Action,
    given: &[Given<T>],
) -> Verdict {
    let (step, mut wanted, mut buffers) =
        (Step { kind: Kind::of::<T>(), len, action }, given.to_vec(), Vec::new());
    let mut on_host = Vec::new();
    for operand in &mut wanted {
        let (buffer, start, len, cols) = match operand {
            Given::Absent => (None, std::ptr::null_mut(), 0, 1),
            Given::Values { values, cols } => {
                (Some(upload(stream, values)?), values.as_mut_ptr().cast(), values.len(), *cols)
            }
            Given::Indices(words) => {
                (Some(upload(stream, words)?), words.as_mut_ptr().cast(), words.len(), 1)
            }
        };
        on_host.push(buffer.as_ref().map(|_| Operand {
            start,
            rows: len / cols,
            cols,
            stride: len / cols,
        }));
        buffers.push(buffer);
    }
    let mut on_device = vec![None; given.len()];
    for (index, (buffer, host)) in buffers.iter().zip(&on_host).enumerate() {
        let Some((buffer, Operand { rows, cols, stride, .. })) = buffer.as_ref().zip(*host) else {
            continue;
        };
        let start = match given[index] {
            Given::Indices(_) => buffer.vector::<u32>(0, rows, false)?.into(),
            _ => buffer.vector::<T>(0, rows * cols, true)?.into(),
        };
        on_device[index] = Some(Operand { start, rows, cols, stride });
    }
    // SAFETY: each operand is an allocation of its own, of the size that the action needs.
    unsafe {
        opencl::run(stream.queue(), &step, &on_device)?;
        cpu::run(&step, &on_host);
    }
    for (index, (buffer, wanted)) in buffers.iter().zip(&wanted).enumerate() {
        let (Some(buffer), Given::Values { values: wanted, .. }) = (buffer, wanted) else {
            continue;
        };
        let found: Vec<T> = stream.download(buffer, wanted.len())?;
        let largest = wanted.iter().map(|value| value.modulus()).fold(0.0, f64::max);
        let is_close =
            |at: usize| (found[at] - wanted[at]).modulus() <= TOLERANCE * T::EPSILON * largest;
        if let Some(at) = (0..found.len()).find(|&at| !is_close(at)) {
            let (found, wanted) = (found[at], wanted[at]);
            return Err(format!(
                "{action:?}: entry {at} of operand {index} is {found}, and {wanted} on the CPU"
            )
            .into());
        }
    }
    Ok(())
}
