//! The four skeletons of fused array passes, around one formula.

use quadriga_fusion::opencl::{self, Tuning};
use quadriga_fusion::{
    Access, Binary, Builder, Combine, Ending, Layout, Pass, Reducer, Typed, cpu,
};
use quadriga_opencl::Stream;

use super::sample::Sample;
use super::{Family, Trial, Verdict, variants};
use crate::{C64, Scalar};

pub(super) const FAMILY: Family = Family {
    name: "fused",
    summary: "fused array passes that store, transpose, reduce and scan",
    variants: variants!(test: f32, C64),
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
    trial.in_each_role(|stream, role| {
        let mut tuning = Tuning::for_device(role);
        for tiling in
            [&mut tuning.store, &mut tuning.transpose, &mut tuning.reduce, &mut tuning.scan]
        {
            tiling.group = tiling.group.min(role.max_work_group);
            tiling.turns = tiling.turns.min(trial.size(usize::MAX, 4));
        }
        opencl::retune(stream.queue().context(), tuning);
        let side = trial.size(333, 9);
        passes.iter().try_for_each(|(ending, walks)| pass::<T>(stream, side, ending, *walks))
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
