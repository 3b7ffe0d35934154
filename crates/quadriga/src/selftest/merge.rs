//! The runtime's own kernel, which merges tasks' contributions to a reduction.

use quadriga_runtime::choose_among;

use super::{Family, Trial, Verdict, variants};
use crate::{C64, Reduction, Runtime, Scalar};

pub(super) const FAMILY: Family = Family {
    name: "merge",
    summary: "the merging of tasks' contributions to a reduction",
    variants: variants!(test: f32, C64),
};

fn test<T: Scalar>(trial: &Trial<'_>) -> Verdict {
    let len = trial.size(1001, 9);
    let builder = choose_among(Runtime::builder().mpi(false), vec![trial.device.clone()]);
    let runtime = builder.devices("opencl:0").build()?;
    let values: Vec<T> = (0..len).map(|i| T::from_c64(C64::new(i as f64, 1.0))).collect();
    let total = runtime.register(values.clone());
    // A contribution starts as the identity, so this one needs no kernel but the merge.
    // SAFETY: the expression only adds.
    let threes = unsafe { Reduction::new(T::from_f64(3.0), |a, b| a + b).opencl("total + part") }?;
    for _ in 0..2 {
        runtime.task("contribute", total.reduce(&threes)).opencl(|_, _| Ok(())).submit()?;
    }
    let wanted = values.iter().map(|&value| value + T::from_f64(6.0));
    match total.to_vec()?.into_iter().zip(wanted).enumerate().find(|(_, (one, other))| one != other)
    {
        Some((at, (found, wanted))) => Err(format!("entry {at} is {found}, not {wanted}").into()),
        None => Ok(()),
    }
}
