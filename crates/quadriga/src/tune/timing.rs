//! Times one candidate on the product that stands for a class, and checks what it gave.

use std::thread;
use std::time::{Duration, Instant};

use quadriga_kernels::opencl::{Candidate, Policy};
use quadriga_kernels::{Batch, Dense, Op, Part, Product};
use quadriga_opencl::{Buffer, Context, Error, Region, Result, Stream};
use quadriga_tuning::{Class, Number, Sizes, Target};

use crate::C64;

/// In A·B, the lines of one factor are adjacent in memory and the steps of the other.
pub(super) const OPS: (Op, Op) = (Op::None, Op::None);
/// The factors repeat this many random values. Zeros would draw less power, and run faster.
const PERIOD: usize = 1_000_003;
/// A short product is repeated until a timing takes about this long.
const LEAST_TIME: Duration = Duration::from_millis(1);
const TIMINGS: usize = 3;
/// A candidate that takes the lead is timed this often, so that luck does not decide.
const LEADERS_TIMINGS: usize = 7;
/// One timing is enough below this share of the leader's speed.
const HOPELESS: f64 = 0.7;
const CHECKED_ENTRIES: usize = 48;

/// The median speed. `lead` is that of the best candidate so far.
pub(super) fn gflops<T: Dense>(
    context: &Context,
    candidate: &Candidate<T>,
    (target, number, class): (&Target, Number, Class),
    lead: f64,
) -> Result<f64> {
    let Sizes { rows: side, depth, .. } = class.sample(target, number);
    let mut stream = context.stream()?;
    let rng = &mut fastrand::Rng::with_seed(1);
    let random = |_| T::from_c64(C64::new(rng.f64() - 0.5, rng.f64() - 0.5));
    let values: Vec<T> = (0..PERIOD.min(2 * side * depth)).map(random).collect();
    let factors = repeated(context, &mut stream, &values, 2 * side * depth)?;
    let result = context.buffer(side * side * size_of::<T>())?;
    stream.fill_zero(&result, Region::contiguous(0, result.bytes()))?;
    let batches = [
        factors.matrix(0, side, depth, side, false)?,
        factors.matrix(side * depth, depth, side, depth, false)?,
        result.matrix(0, side, side, side, true)?,
    ]
    .map(|matrix| Batch::repeating(matrix, (matrix.rows(), matrix.cols())));

    let adds = matches!(class, Class::Update | Class::Beside);
    let beta = T::from_f64(adds.into());
    let product = Product { alpha: T::one(), op_a: OPS.0, op_b: OPS.1, beta, part: Part::Full };
    let spare_units = if class == Class::Beside { target.units.div_ceil(32) } else { 0 };
    let policy = Policy { spare_units, ..Policy::default() };
    let mut products = 0;
    let mut time = |count: u32| -> Result<Duration> {
        stream.wait(stream.issued())?;
        let start = Instant::now();
        (0..count).try_for_each(|_| candidate.gemm(stream.queue(), policy, product, 1, batches))?;
        stream.wait(stream.issued())?;
        products += count;
        Ok(start.elapsed() / count)
    };

    time(1)?;
    let once = time(1)?;
    let count = (LEAST_TIME.div_duration_f64(once).ceil() as u32).clamp(1, 64);
    let flops = (2 * side * side * depth * number.parts().pow(2)) as f64;
    let mut speeds = Vec::new();
    let speed = loop {
        // A GPU at its power limit lowers its clock for whoever comes next.
        thread::sleep(if target.is_serial { Duration::ZERO } else { once * count });
        speeds.push(flops / time(count)?.as_secs_f64() / 1e9);
        speeds.sort_by(f64::total_cmp);
        let median = speeds[speeds.len() / 2];
        let wanted = if median > lead { LEADERS_TIMINGS } else { TIMINGS };
        if speeds.len() >= wanted || median < HOPELESS * lead {
            break median;
        }
    };

    let step = side.div_ceil(CHECKED_ENTRIES);
    let checked = ((side - 1) % step..side).step_by(step);
    let places = Region {
        offset: (side - 1) % step * (side + 1) * size_of::<T>(),
        column_bytes: size_of::<T>(),
        columns: checked.len(),
        stride: step * (side + 1) * size_of::<T>(),
    };
    let packed = context.buffer(places.bytes())?;
    stream.copy(
        &result,
        places,
        &packed,
        Region { offset: 0, stride: size_of::<T>(), ..places },
    )?;
    let diagonal = stream.download::<T>(&packed, checked.len())?;
    let times = if adds { f64::from(products) } else { 1.0 };
    let rounding = if number == Number::Tf32 { 2f64.powi(-10) } else { T::EPSILON };
    let tolerance = (8.0 + 2.0 * (times * depth as f64).sqrt()) * rounding;
    for (index, found) in checked.zip(diagonal) {
        let value = |at: usize| values[at % values.len()].to_c64();
        let term = |step| times * value(index + step * side) * value((side + index) * depth + step);
        let expected: C64 = (0..depth).map(term).sum();
        let size: f64 = (0..depth).map(|step| term(step).l1_norm()).sum();
        if !(..=tolerance * size).contains(&(found.to_c64() - expected).l1_norm()) {
            let expected = T::from_c64(expected);
            return Err(Error::refused(format!(
                "entry ({index}, {index}) of the {class} product is {found}, not {expected}"
            )));
        }
    }
    Ok(speed)
}

/// A buffer of `len` entries, filled with copies of `values`.
fn repeated<T: Dense>(
    context: &Context,
    stream: &mut Stream,
    values: &[T],
    len: usize,
) -> Result<Buffer> {
    let (period, whole) = (stream.upload(values)?, context.buffer(len * size_of::<T>())?);
    for start in (0..whole.bytes()).step_by(period.bytes()) {
        let bytes = period.bytes().min(whole.bytes() - start);
        stream.copy(
            &period,
            Region::contiguous(0, bytes),
            &whole,
            Region::contiguous(start, bytes),
        )?;
    }
    Ok(whole)
}
