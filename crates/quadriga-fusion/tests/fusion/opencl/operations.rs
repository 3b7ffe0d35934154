//! Every operation on every type, many to a program, against the evaluator.

use fastrand::Rng;
use quadriga_fusion::testing::{Case, Data, edge_values};
use quadriga_fusion::{
    Access, Binary, Builder, Ending, Function, Layout, Literal, Type, Unary, Value,
};

use super::Bench;
use super::families::Sketch;

/// A table of formulas of two operands at the given pairs. Results of one type share a buffer.
fn table(
    pairs: &[[Literal; 2]],
    formulas: impl Fn(&mut Builder, [Value; 2]) -> Vec<Value>,
) -> Case {
    let (ty, len) = (pairs[0][0].ty(), pairs.len());
    let mut sketch = Sketch::new(&[len], Ending::Store);
    let operands = [0, 1].map(|side| {
        let buffer = sketch.add(Data::from_fn(ty, len, |index| pairs[index][side]));
        sketch.load_from(ty, Access::row_major(buffer, &[len]))
    });
    let results = formulas(&mut sketch.builder, operands);
    for ty in Type::ALL {
        let of_type: Vec<_> = results.iter().filter(|&&it| sketch.builder.ty(it) == ty).collect();
        let buffer = sketch.add(Data::zeros(ty, of_type.len() * len));
        for (row, &result) in of_type.into_iter().enumerate() {
            sketch.output_to(
                result,
                Access { buffer, layout: Layout::new((row * len) as i64, &[1]) },
            );
        }
    }
    sketch.finish()
}

fn edge_pairs(ty: Type) -> Vec<[Literal; 2]> {
    let edges = edge_values(ty);
    edges.iter().flat_map(|&a| edges.iter().map(move |&b| [a, b])).collect()
}

fn exact_operations(builder: &mut Builder, [a, b]: [Value; 2]) -> Vec<Value> {
    use {Binary::*, Unary::*};
    let ty = builder.ty(a);
    let unary = [Neg, Abs, Not, Floor, Ceil, Trunc, RoundEven, Sqrt].into_iter();
    let unary = unary.filter(|op| op.accepts(ty));
    let mut results: Vec<_> = unary.map(|op| builder.unary(op, a)).collect();
    let binary = [Add, Sub, Mul, Div, Rem, Min, Max, And, Or, Xor, Shl, Shr, Eq, Ne, Lt, Le];
    let binary = binary.into_iter().chain(ty.is_integer().then_some(Pow));
    results.extend(binary.filter(|op| op.accepts(ty)).map(|op| builder.binary(op, a, b)));
    results.extend(Type::ALL.map(|to| builder.cast(to, a)));
    if ty.is_float() {
        results.extend([builder.fma(a, b, a), builder.binary(CopySign, a, b)]);
    }
    if ty == Type::U64 {
        results.push(builder.random_bits(a, b));
    }
    results
}

#[test]
fn exact_operations_agree_on_every_pair_of_edge_values() {
    let mut bench = Bench::new();
    for ty in Type::ALL.into_iter().filter(|ty| !ty.is_complex()) {
        bench.check(&table(&edge_pairs(ty), exact_operations));
    }
}

#[test]
fn constants_keep_their_bits() {
    let constants = |builder: &mut Builder, _| {
        let extremes = Type::ALL.map(|ty| [f64::MIN, f64::MAX].map(|end| Literal::number(ty, end)));
        let floats = [-0.0, 0.1, 1e-45, 5e-324, 1e16, f64::NAN];
        let floats = floats.map(|x| [Type::F32, Type::F64].map(|ty| Literal::number(ty, x)));
        extremes.iter().chain(&floats).flatten().map(|&value| builder.constant(value)).collect()
    };
    Bench::new().check(&table(&[[false.into(); 2]], constants));
}

/// OpenCL 1.2's bounds, in units in the last place.
fn bound(function: Function) -> u128 {
    use Function::*;
    match function {
        Cbrt | Log1p => 2,
        Exp | Exp2 | Expm1 | Log | Log2 | Log10 => 3,
        Sin | Cos | Asin | Acos | Sinh | Cosh | Asinh | Acosh => 4,
        Tan | Atan | Tanh | Atanh => 5,
        Erf | Erfc => 16,
    }
}

const BINARY_BOUNDS: [(Binary, u128); 3] =
    [(Binary::Hypot, 4), (Binary::Atan2, 6), (Binary::Pow, 16)];

/// How many floats apart two are, counting -0 and +0 as one. A NaN is near NaNs only.
fn distance(a: Literal, b: Literal) -> u128 {
    let (sign, infinity) = (1 << (8 * a.ty().size() - 1), Literal::number(a.ty(), f64::INFINITY));
    let rank = |bits: u128| match bits & !sign {
        magnitude if magnitude > infinity.to_bits() => 0,
        magnitude if bits & sign == 0 => 2 * sign + magnitude,
        magnitude => 2 * sign - magnitude,
    };
    rank(a.to_bits()).abs_diff(rank(b.to_bits()))
}

#[test]
fn functions_stay_within_their_stated_error() {
    let (mut bench, mut rng, mut faults) = (Bench::new(), Rng::with_seed(4), Vec::new());
    for ty in [Type::F32, Type::F64] {
        let mut random = || Literal::number(ty, (rng.f64() - 0.5) * 2f64.powi(rng.i32(-12..12)));
        let mut pairs = edge_pairs(ty);
        pairs.extend((0..10_000).map(|_| [random(), random()]));
        let case = table(&pairs, |builder, [a, b]| {
            let unary = Function::ALL.iter().map(|&it| builder.unary(Unary::Function(it), a));
            let unary: Vec<_> = unary.collect();
            [unary, BINARY_BOUNDS.map(|(op, _)| builder.binary(op, a, b)).into()].concat()
        });
        let buffer = case.pass.outputs[0].buffer;
        let (expected, actual) = (&case.expected()[buffer], &bench.run(&case).unwrap()[buffer]);
        let unary = Function::ALL.iter().map(|&it| (format!("{it:?}"), bound(it)));
        let bounds = unary.chain(BINARY_BOUNDS.map(|(op, bound)| (format!("{op:?}"), bound)));
        for (row, (name, bound)) in bounds.enumerate() {
            let results = |pair| [actual, expected].map(|data| data.get(row * pairs.len() + pair));
            let error = |&pair: &usize| distance(results(pair)[0], results(pair)[1]);
            let worst = (0..pairs.len()).max_by_key(error).unwrap();
            // The reference is itself rounded.
            if error(&worst) > bound + 1 {
                let [got, wanted] = results(worst);
                faults.push(format!("{name} of {:?} is {got:?}, not {wanted:?}", pairs[worst]));
            }
        }
    }
    assert!(faults.is_empty(), "{faults:#?}");
}
