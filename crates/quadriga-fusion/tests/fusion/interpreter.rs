//! The interpreter against the plain evaluator, on every instruction set that this core has.

use fastrand::Rng;
use quadriga_fusion::cpu::{self, Buffer};
use quadriga_fusion::testing::{Case, Data, random_case, run_on_each_instruction_set};
use quadriga_fusion::{
    Access, Binary, Builder, Combine, Ending, Layout, Literal, Pass, Reducer, Type, Unary,
};

pub fn check(case: &Case) {
    let expected = case.expected();
    for (_, actual) in run_on_each_instruction_set(&case.pass, &case.buffers) {
        case.assert_same(&expected, &actual);
    }
}

#[test]
fn random_passes_match_the_evaluator() {
    (0..1000).for_each(|seed| check(&random_case(seed)));
}

fn copy_of(ty: Type, shape: &[usize], strides: &[i64], ending: Ending) -> Case {
    let mut builder = Builder::new();
    let x = builder.load(0, ty);
    let mut pass = Pass::new(builder.finish(&[x]), shape, ending);
    pass.loads.push(Access { buffer: 0, layout: Layout::new(0, strides) });
    pass.outputs.push(Access::row_major(1, pass.output_shape()));
    let (mut rng, len) = (Rng::with_seed(4), shape.iter().product());
    let input = Data::from_fn(ty, len, |_| Literal::number(ty, rng.f64() - 0.5));
    let buffers = vec![input, Data::zeros(ty, pass.output_shape().iter().product())];
    Case { pass, buffers }
}

#[test]
fn matrices_of_many_blocks_match_in_either_order() {
    let sum = |axes| Ending::Reduce { axes, reducers: [Reducer::Combine(Combine::Sum)][..].into() };
    let scan = Ending::Scan { combine: Combine::Sum, inclusive: false };
    for [rows, columns] in [[131, 257], [3, 9001], [9001, 3], [17, 4099], [4099, 17]] {
        for strides in [[columns as i64, 1], [1, rows as i64]] {
            for ending in [Ending::Store, sum(1), sum(2), scan.clone()] {
                check(&copy_of(Type::F32, &[rows, columns], &strides, ending));
            }
        }
    }
}

#[test]
fn a_pass_that_does_not_fit_its_buffers_is_refused_and_writes_nothing() {
    let refusal = |change: fn(&mut Pass)| {
        let mut pass = copy_of(Type::F64, &[2, 3], &[3, 1], Ending::Store).pass;
        change(&mut pass);
        let mut output = [7.0; 6];
        let mut buffers =
            [Buffer::read(&[1.0; 6]), Buffer::write(&mut output), Buffer::read(&[1u8; 6])];
        let message = cpu::run(&pass, &mut buffers).unwrap_err().to_string();
        assert_eq!(output, [7.0; 6]);
        message
    };
    let cases: [(fn(&mut Pass), _); 10] = [
        (|pass| pass.loads[0].layout.offset = 1, "elements 1 to 6 of buffer 0, which has 6"),
        (|pass| pass.outputs[0].layout.strides[1] = -1, "elements -2 to 3 of buffer 1"),
        (|pass| pass.loads[0].layout.strides[1] = i64::MIN, "elements -18446744073709551616 to 3"),
        (|pass| pass.shape.fill(1 << 32), "more than 2^63 points"),
        (|pass| pass.shape.push(1), "the strides [3, 1] for the shape [2, 3, 1]"),
        (|pass| pass.outputs[0].buffer = 0, "buffer 0 is an output, but is read-only"),
        (|pass| pass.outputs[0].layout.strides[0] = 0, "the output in buffer 1 is broadcast"),
        (|pass| pass.loads[0].buffer = 2, "buffer 2 holds U8, but is used as F64"),
        (|pass| pass.loads[0].buffer = 3, "it uses buffer 3, but has 3"),
        (|pass| pass.loads.clear(), "nothing is given for Load(0)"),
    ];
    for (change, reason) in cases {
        assert!(refusal(change).contains(reason), "{}", refusal(change));
    }
}

#[test]
fn equal_nodes_are_merged_and_dead_ones_dropped() {
    let formula = |with_dead: bool| {
        let mut builder = Builder::new();
        if with_dead {
            builder.load(1, Type::F64);
        }
        let [a, b] = [0, 0].map(|slot| {
            let x = builder.load(slot, Type::F32);
            builder.unary(Unary::Sqrt, x)
        });
        let sum = builder.binary(Binary::Add, a, b);
        builder.finish(&[sum])
    };
    assert_eq!(formula(true).nodes().len(), 3);
    assert_eq!(formula(true), formula(false));
    assert!(!formula(true).needs_f64());
}
