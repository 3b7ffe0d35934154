//! Exactly rounded operations and casts at their edge values.

use std::fmt::Debug;

use quadriga_fusion::testing::{Data, edge_values, same_value};
use quadriga_fusion::{Binary, Ending, Type, Typed, Unary};

use crate::elementwise::{case_of, map};
use crate::interpreter::check;

const INF: f64 = f64::INFINITY;
const NAN: f64 = f64::NAN;

#[test]
fn every_exact_operation_matches_the_evaluator_on_all_pairs_of_edge_values() {
    for ty in Type::ALL {
        let edges = edge_values(ty);
        let n = edges.len();
        let pairs = [
            Data::from_fn(ty, n * n, |i| edges[i / n]),
            Data::from_fn(ty, n * n, |i| edges[i % n]),
        ];
        check(&case_of(&pairs, Ending::Store, |b, x| {
            let rounds = |op| matches!(op, Binary::Pow | Binary::Hypot | Binary::Atan2);
            let exact = |&op: &Binary| op.accepts(ty) && (ty.is_integer() || !rounds(op));
            Binary::ALL.into_iter().filter(exact).map(|op| b.binary(op, x[0], x[1])).collect()
        }));
        check(&case_of(&[Data::from_fn(ty, n, |i| edges[i])], Ending::Store, |b, x| {
            let rounds =
                |op| ty.is_complex() && matches!(op, Unary::Abs | Unary::Sign | Unary::Sqrt);
            let exact = |&op: &Unary| op.accepts(ty) && op != Unary::Angle && !rounds(op);
            let mut results = Type::ALL.map(|to| b.cast(to, x[0])).to_vec();
            results.extend(Unary::ALGEBRAIC.into_iter().filter(exact).map(|op| b.unary(op, x[0])));
            results
        }));
    }
}

#[track_caller]
fn binary<T: Typed + Debug>(op: Binary, rows: &[[T; 3]]) {
    for &[a, b, wanted] in rows {
        let got: T = map(&[&[a], &[b]], |builder, x| builder.binary(op, x[0], x[1]))[0];
        assert!(same_value(got.into(), wanted.into()), "{op:?} of {a:?} and {b:?} is {got:?}");
    }
}

#[track_caller]
fn unary<T: Typed + Debug>(op: Unary, rows: &[[T; 2]]) {
    for &[a, wanted] in rows {
        let got: T = map(&[&[a]], |builder, x| builder.unary(op, x[0]))[0];
        assert!(same_value(got.into(), wanted.into()), "{op:?} of {a:?} is {got:?}");
    }
}

#[test]
fn integer_operations_wrap_and_are_defined_everywhere() {
    const MIN: i32 = i32::MIN;
    binary(Binary::Add, &[[i32::MAX, 1, MIN]]);
    binary(Binary::Div, &[[-7, 2, -3], [7, 0, 0], [MIN, -1, MIN]]);
    binary(Binary::Rem, &[[-7, 2, -1], [7, 0, 0], [MIN, -1, 0]]);
    binary(Binary::FloorDiv, &[[-7, 2, -4], [7, -2, -4], [-7, -2, 3], [-7, 0, 0], [MIN, -1, MIN]]);
    binary(Binary::FloorRem, &[[-7, 2, 1], [7, -2, -1], [-6, 2, 0], [-7, 0, 0], [MIN, -1, 0]]);
    binary(
        Binary::Pow,
        &[[0, 0, 1], [-3, 3, -27], [2, 31, MIN], [2, -1, 0], [-1, -3, -1], [0, -1, 0]],
    );
    binary(Binary::Shl, &[[1, 31, MIN], [1, 32, 0], [1, -1, 0]]);
    binary(Binary::Shr, &[[-8, 1, -4], [-8, 32, -1], [8, 33, 0], [-8, -1, -1]]);
    binary::<u8>(Binary::Shr, &[[200, 7, 1], [200, 8, 0]]);
    unary(Unary::Abs, &[[MIN, MIN], [-3, 3]]);
    unary(Unary::Sign, &[[MIN, -1], [0, 0], [9, 1]]);
}

#[test]
fn derived_float_operations_agree_with_python() {
    binary(
        Binary::FloorDiv,
        &[[1.0, 0.1, 9.0], [-1.0, 3.0, -1.0], [-0.0, 3.0, -0.0], [1.0, 0.0, INF]],
    );
    binary(
        Binary::FloorDiv,
        &[[-1.0, INF, -1.0], [1.0, INF, 0.0], [INF, 2.0, NAN], [-1.0, -3.0, 0.0]],
    );
    binary(
        Binary::FloorRem,
        &[[-1.0, 3.0, 2.0], [6.0, -3.0, -0.0], [-1.0, INF, INF], [1.0, 0.0, NAN]],
    );
    binary(Binary::Min, &[[0.0, -0.0, -0.0], [1.0, NAN, NAN], [NAN, 1.0, NAN]]);
    binary(Binary::Max, &[[-0.0, 0.0, 0.0], [1.0, NAN, NAN], [NAN, 1.0, NAN]]);
    unary(Unary::Sign, &[[-0.0, 0.0], [-1e-320, -1.0], [INF, 1.0], [NAN, NAN]]);
    unary(Unary::RoundEven, &[[2.5, 2.0], [-0.5, -0.0]]);
    let odd = 4503599627370497.0;
    unary(
        Unary::RoundAway,
        &[[2.5, 3.0], [-0.5, -1.0], [0.5f64.next_down(), 0.0], [odd, odd], [-0.1, -0.0]],
    );
}

#[test]
fn casts_to_integers_saturate_and_take_nan_to_zero() {
    let floats = [NAN, -INF, -1.9, 255.9, 3e9];
    assert_eq!(map::<_, u8>(&[&floats], |b, x| b.cast(Type::U8, x[0])), [0, 0, 0, 255, 255]);
    let ints: Vec<i32> = map(&[&floats], |b, x| b.cast(Type::I32, x[0]));
    assert_eq!(ints, [0, i32::MIN, -1, 255, i32::MAX]);
    let truths: Vec<bool> = map(&[&[NAN, -0.0, 0.1]], |b, x| b.cast(Type::Bool, x[0]));
    assert_eq!(truths, [true, false, true]);
}
