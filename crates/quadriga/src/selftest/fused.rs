//! The four skeletons of fused array passes, around one formula, and their integer functions.

use std::fmt::Debug;

use quadriga_fusion::opencl::{self, Tuning};
use quadriga_fusion::{
    Access, Binary, Builder, Combine, Ending, Layout, Pass, Reducer, Typed, Value, cpu,
};
use quadriga_opencl::Stream;

use super::sample::Sample;
use super::trial::upload;
use super::{Family, Trial, Variant, Verdict};
use crate::{C64, Element, Scalar};

pub(super) const FAMILY: Family = Family {
    name: "fused",
    summary: "fused array passes that store, transpose, reduce and scan",
    variants: &[
        Variant { name: f32::NAME, needs_f64: false, run: test::<f32> },
        Variant { name: C64::NAME, needs_f64: true, run: test::<C64> },
        Variant { name: "i32", needs_f64: false, run: integers },
        Variant { name: "random", needs_f64: false, run: random },
    ],
};

/// How an operand's two axes lie in a square sample.
#[derive(Clone, Copy, Debug)]
enum Walk {
    /// The last axis is contiguous.
    Along,
    Across,
}

fn test<T: Scalar + Typed>(trial: &Trial<'_>) -> Verdict {
    use Walk::*;
    let sum = Ending::Reduce { axes: 1, reducers: [Reducer::Combine(Combine::Sum)][..].into() };
    let scan = Ending::Scan { combine: Combine::Sum, inclusive: true };
    let passes = [
        (Ending::Store, [Along, Along]),
        (Ending::Store, [Along, Across]),
        (sum.clone(), [Along, Along]),
        (sum, [Across, Across]),
        (scan, [Along, Along]),
    ];
    tuned(trial, |stream| {
        let side = trial.size(333, 9);
        passes.iter().try_for_each(|(ending, walks)| pass::<T>(stream, side, ending, *walks))
    })
}

/// Calls `test` in each role, with passes that suit it.
fn tuned(trial: &Trial<'_>, test: impl Fn(&mut Stream) -> Verdict) -> Verdict {
    trial.in_each_role(|stream, role| {
        let mut tuning = Tuning::for_device(role);
        for tiling in
            [&mut tuning.store, &mut tuning.transpose, &mut tuning.reduce, &mut tuning.scan]
        {
            tiling.group = tiling.group.min(role.max_work_group);
            tiling.turns = tiling.turns.min(trial.size(usize::MAX, 4));
        }
        opencl::retune(stream.queue().context(), tuning);
        test(stream)
    })
}

/// Runs `x * y - x` on squares.
fn pass<T: Scalar + Typed>(
    stream: &mut Stream,
    side: usize,
    ending: &Ending,
    walks: [Walk; 2],
) -> Verdict {
    let mut square = |seed| Sample::<T>::random(stream, (side, side), seed);
    let (x, y, mut out) = (square(1)?, square(2)?, square(3)?);
    let mut builder = Builder::new();
    let (a, b) = (builder.load(0, T::TYPE), builder.load(1, T::TYPE));
    let product = builder.binary(Binary::Mul, a, b);
    let result = builder.binary(Binary::Sub, product, a);

    let mut pass = Pass::new(builder.finish(&[result]), &[side, side], ending.clone());
    let (offset, stride) = (x.offset as i64, x.stride as i64);
    let access = |buffer, strides: &[i64]| Access { buffer, layout: Layout::new(offset, strides) };
    for (buffer, walk) in walks.into_iter().enumerate() {
        let strides = if let Walk::Along = walk { [stride, 1] } else { [1, stride] };
        pass.loads.push(access(buffer, &strides));
    }
    pass.outputs.push(access(2, &[stride, 1][2 - pass.output_shape().len()..]));

    let whole =
        |sample| Ok::<_, quadriga_opencl::Error>(Sample::<T>::all_on_device(sample)?.into());
    opencl::run(stream.queue(), &pass, &[whole(&x)?, whole(&y)?, whole(&out)?])?;
    let (x, y) = (cpu::Buffer::read(&x.values), cpu::Buffer::read(&y.values));
    cpu::run(&pass, &mut [x, y, cpu::Buffer::write(&mut out.values)])?;
    out.compare(stream, (ending, walks))
}

/// The operations that C leaves undefined in places, at those places.
fn integers(trial: &Trial<'_>) -> Verdict {
    use Binary::*;
    let edges = [i32::MIN, -7, -1, 0, 1, 3, 31, 32, i32::MAX];
    on_each_pair(trial, &edges, |builder, a, b| {
        [Add, Sub, Mul, Div, Rem, Pow, Shl, Shr].into_iter().fold(a, |all, operation| {
            let result = builder.binary(operation, a, b);
            builder.binary(Xor, all, result)
        })
    })
}

fn random(trial: &Trial<'_>) -> Verdict {
    on_each_pair(trial, &[0, 1, 2, 1 << 32, 0x0123_4567_89ab_cdef, u64::MAX], Builder::random_bits)
}

/// Runs `formula` on every pair of `values`. The results must equal the CPU's.
fn on_each_pair<T: Element + Typed + PartialEq + Debug>(
    trial: &Trial<'_>,
    values: &[T],
    formula: fn(&mut Builder, Value, Value) -> Value,
) -> Verdict {
    let (x, y): (Vec<T>, Vec<T>) =
        values.iter().flat_map(|&a| values.iter().map(move |&b| (a, b))).unzip();
    let (len, mut builder) = (x.len(), Builder::new());
    let (a, b) = (builder.load(0, T::TYPE), builder.load(1, T::TYPE));
    let result = formula(&mut builder, a, b);
    let mut pass = Pass::new(builder.finish(&[result]), &[len], Ending::Store);
    let access = |buffer| Access { buffer, layout: Layout::new(0, &[1]) };
    pass.loads.extend([access(0), access(1)]);
    pass.outputs.push(access(2));
    let mut wanted = x.clone();
    cpu::run(
        &pass,
        &mut [cpu::Buffer::read(&x), cpu::Buffer::read(&y), cpu::Buffer::write(&mut wanted)],
    )?;

    tuned(trial, |stream| {
        let buffers = [upload(stream, &x)?, upload(stream, &y)?, upload(stream, &x)?];
        let whole = |index: usize| buffers[index].vector::<T>(0, len, true);
        opencl::run(
            stream.queue(),
            &pass,
            &[whole(0)?.into(), whole(1)?.into(), whole(2)?.into()],
        )?;
        let found: Vec<T> = stream.download(&buffers[2], len)?;
        let Some(at) = (0..len).find(|&at| found[at] != wanted[at]) else { return Ok(()) };
        let (pair, found, wanted) = ((x[at], y[at]), found[at], wanted[at]);
        Err(format!("{pair:?} gives {found:?}, and {wanted:?} on the CPU").into())
    })
}
