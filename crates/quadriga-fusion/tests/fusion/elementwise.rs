//! One-dimensional passes from a few lines, for the tests of single operations.

use quadriga_fusion::testing::{Case, Data, run_on_each_instruction_set, same_value};
use quadriga_fusion::{Access, Builder, Ending, Pass, Typed, Value};

/// The pass that ends so on the results that `write` makes of `inputs`, which are equally long.
pub fn case_of(
    inputs: &[Data],
    ending: Ending,
    write: impl FnOnce(&mut Builder, &[Value]) -> Vec<Value>,
) -> Case {
    let mut builder = Builder::new();
    let loads: Vec<_> = (0..inputs.len()).map(|i| builder.load(i, inputs[i].ty())).collect();
    let results = write(&mut builder, &loads);
    let mut pass = Pass::new(builder.finish(&results), &[inputs[0].len()], ending);
    let (mut buffers, shape) = (inputs.to_vec(), pass.output_shape().to_vec());
    pass.loads = (0..inputs.len()).map(|i| Access::row_major(i, &pass.shape)).collect();
    for &result in pass.formula.results() {
        pass.outputs.push(Access::row_major(buffers.len(), &shape));
        buffers.push(Data::zeros(pass.formula.ty(result), shape.iter().product()));
    }
    Case { pass, buffers }
}

/// The outputs of a case from [`case_of`], which every instruction set must agree on.
pub fn outputs_of(case: &Case) -> Vec<Data> {
    let mut runs = run_on_each_instruction_set(&case.pass, &case.buffers);
    let (widest, mut buffers) = runs.pop().expect("there is a baseline");
    for (name, other) in runs {
        for (a, b) in buffers.iter().zip(&other).filter(|(a, b)| a.bytes() != b.bytes()) {
            let differs = (0..a.len()).find(|&i| !same_value(a.get(i), b.get(i)));
            assert_eq!(differs, None, "{widest} and {name} differ on {:?}", case.pass.formula);
        }
    }
    buffers.split_off(case.pass.loads.len())
}

/// What `write` makes of each point's inputs.
pub fn map<A: Typed, R: Typed>(
    inputs: &[&[A]],
    write: impl FnOnce(&mut Builder, &[Value]) -> Value,
) -> Vec<R> {
    let inputs: Vec<_> = inputs.iter().map(|input| Data::from_slice(input)).collect();
    outputs_of(&case_of(&inputs, Ending::Store, |b, x| vec![write(b, x)]))[0].to_vec()
}
