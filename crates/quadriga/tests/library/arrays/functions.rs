//! Each method means what its name says. The accuracy of functions is tested with the passes.

use quadriga::array::{Entry, NewAxis};
use quadriga::{Array, C32, C64, s};

use super::{cores, device, tasks_of};

#[track_caller]
fn assert_is<T: Entry>(array: Array<T>, shape: &[usize], values: &[T]) {
    assert_eq!((array.shape(), &array.to_vec().unwrap()[..]), (shape, values));
}

#[test]
fn functions_agree_with_rusts_of_the_same_name() {
    let (runtime, values) = (&cores(), [-2.5, -0.5, -0.0, 0.25, 0.5, 1.5, 7.0]);
    let x = Array::from_vec(runtime, values.to_vec());
    macro_rules! agree {
        ($($name:ident($($argument:expr),*))*) => {$(
            for (found, value) in x.$name($($argument),*).to_vec().unwrap().into_iter().zip(values) {
                let expected = f64::$name(value, $($argument),*);
                let is_close = found == expected || (found / expected - 1.0).abs() < 1e-14;
                assert!(is_close || (found.is_nan() && expected.is_nan()), "{}", stringify!($name));
            }
        )*};
    }
    agree!(abs() sqrt() cbrt() floor() ceil() trunc() round() round_ties_even() exp() exp2() exp_m1()
        ln() log2() log10() ln_1p() sin() cos() tan() asin() acos() atan() sinh() cosh() tanh() asinh()
        acosh() atanh() powi(0) powi(1) powi(13) powi(-2) hypot(2.0) atan2(-1.0) copysign(-1.0)
        clamp(-1.0, 1.0) mul_add(3.0, 1.0));
    assert_is(x.lt(0.0).select(1.0 - &x, x.pow(2.0)).slice(s![..;3]), &[3], &[3.5, 0.0625, 49.0]);
    assert_is((x.ge(0.0) & !x.eq(0.5) ^ x.is_sign_negative()).count(), &[], &[5]);
    assert_is(x.sqrt().is_nan().any() & x.is_finite().all() & !x.is_infinite().any(), &[], &[true]);
    assert!((x.erf() + x.erfc() - 1.0).norm_max().item().unwrap() < 1e-15);
}

#[test]
fn integers_wrap_and_divide_by_zero_alike_everywhere() {
    for runtime in &[cores(), device()] {
        let a = Array::from_vec(runtime, vec![7, -7, i32::MIN, i32::MAX]);
        let b = Array::from_vec(runtime, vec![0, 2, -1, 40]);
        let sum =
            &a / &b + &a % &b * 10 + a.div_floor(&b) * 100 + a.rem_floor(&b) * 1000 + (&a << &b);
        let last = (i32::MAX / 40).wrapping_mul(101).wrapping_add(7070);
        assert_is(sum, &[4], &[7, -3 - 10 - 400 + 1000 - 28, i32::MIN, last]);
    }
    let x = Array::from_vec(&cores(), vec![f32::NAN, -3.7, 1e20]);
    assert_is(x.cast::<u8>(), &[3], &[0, 0, 255]);
}

#[test]
fn complex_arrays_have_parts_and_conjugate_inside_products() {
    let runtime = &cores();
    let re = Array::from_rows(runtime, &[[3.0f64, 0.0], [1.0, -1.0]]);
    let z = re.with_im(Array::from_rows(runtime, &[[4.0, 2.0], [0.0, 0.0]]));
    assert_is(
        z.abs() + z.re() * 10.0 + (2.0 * z.conj()).im() * 100.0,
        &[2, 2],
        &[-765.0, -398.0, 11.0, -9.0],
    );
    assert_is(z.vdot(&z), &[], &[31.0.into()]);
    assert_is((&z * C64::I).cast::<C32>().slice(s![0, 0]), &[], &[C32::new(-4.0, 3.0)]);
    z.eval().unwrap();
    let gram = z.conj().t().dot(&z);
    assert_eq!(tasks_of(runtime, || gram.wait().unwrap()), 1);
    assert_is(gram, &[2, 2], &[26.0.into(), C64::new(7.0, 6.0), C64::new(7.0, -6.0), 5.0.into()]);
    assert_is(
        z.conj().dot(&Array::eye(runtime, 2)).row(0),
        &[2],
        &[C64::new(3.0, -4.0), C64::new(0.0, -2.0)],
    );
}

#[test]
fn constructors_views_and_joins_follow_numpy() {
    let runtime = &cores();
    assert_is(Array::arange(runtime, 10, 0, -4), &[3], &[10, 6, 2]);
    assert_is(Array::arange(runtime, 5u8, 2, 1), &[0], &[]);
    assert_is(Array::<f32>::linspace(runtime, 1.0, 2.0, 5), &[5], &[1.0, 1.25, 1.5, 1.75, 2.0]);
    assert_is(Array::<f32>::linspace(runtime, 1.0, 2.0, 1), &[1], &[1.0]);
    assert_is(Array::<bool>::eye(runtime, 2), &[2, 2], &[true, false, false, true]);
    let a = Array::arange(runtime, 0, 12, 1).reshape((3, 4));
    assert_is(a.slice(s![1..;2, 1..=-1;-2]), &[1, 2], &[7, 5]);
    assert_is(a.slice(s![-1, NewAxis, ..-2]), &[1, 2], &[8, 9]);
    assert_is(Array::concatenate(&[2, -2, 9].map(|k| a.diagonal(k)), 0).unwrap(), &[3], &[2, 7, 8]);
    assert_is(
        Array::stack([&a.column(0), &a.column(-1)], -1).unwrap(),
        &[3, 2],
        &[0, 3, 4, 7, 8, 11],
    );
    assert_is(a.t().flatten().slice_axis(0, ..4), &[4], &[0, 4, 8, 1]);
    let indices = Array::from_rows(runtime, &[[3, 0], [-1, 1]]);
    assert_is(a.take(&indices, 1).row(1), &[2, 2], &[7, 4, 7, 5]);
    assert_is(a.t().take(&indices.row(0), 0), &[2, 3], &[3, 7, 11, 0, 4, 8]);
    let mut copy = a.clone();
    copy -= 1;
    assert_is(a.cummin(0).cummax(1).row(2) + copy.cumprod(1).row(0), &[4], &[-1, 1, 2, 3]);
    assert_is(a.argmax_axis(0) + a.cast::<f32>().mean_axis(0).cast(), &[4], &[6, 7, 8, 9]);
}

#[test]
fn a_norm_neither_overflows_nor_underflows() {
    for runtime in &[cores(), device()] {
        for scale in [1e-30f32, 1.0, 1e30] {
            let x = Array::from_vec(runtime, vec![3.0 * scale, -4.0 * scale]);
            assert!((x.norm().item().unwrap() / scale - 5.0).abs() < 1e-6);
        }
    }
}

#[test]
fn scaling_a_factor_keeps_a_product_in_range() {
    let u = Array::from_shape_vec(&cores(), [2, 2], vec![2f32.powi(90); 4]) * 2f32.powi(-90);
    assert_is(u.t().dot(&u).norm_max_axis(0) + u.norm_l1_axis(1), &[2], &[4.0; 2]);
}

#[test]
fn random_numbers_depend_on_the_seed_and_the_place_alone() {
    let len = 200_000;
    let [on_cores, on_device] =
        [cores(), device()].map(|runtime| Array::<f32>::random(&runtime, len, 7).to_vec().unwrap());
    assert!(on_cores == on_device);
    let runtime = &cores();
    assert_eq!(Array::<f32>::random(runtime, [500, 400], 7).get([3, 9]).unwrap(), on_cores[1209]);
    assert_ne!(Array::<f32>::random(runtime, 1, 8).item().unwrap(), on_cores[0]);
    let normal = Array::<f64>::random_normal(runtime, len, 7);
    assert!(normal.mean().item().unwrap().abs() < 0.01);
    assert!((normal.powi(2).mean().item().unwrap() - 1.0).abs() < 0.02);
    let dice = Array::random_integers(runtime, len, -2..4, 7);
    assert_eq!((dice.min().item().unwrap(), dice.max().item().unwrap()), (-2, 3));
}

#[test]
fn batches_of_products_broadcast_whether_they_are_tiled_or_summed() {
    let runtime = &cores();
    for order in [3, 40] {
        let a = Array::random_integers(runtime, [2, 1, order, order + 1], -5..5i64, 1);
        let b = Array::random_integers(runtime, [3, order - 1, order + 1], -5..5i64, 2)
            .swapped_axes(1, 2);
        let (exact, floats) = (a.matmul(&b), a.cast::<f64>().matmul(&b.cast()));
        assert_eq!(floats.shape(), [2, 3, order, order - 1]);
        assert_eq!(floats.cast::<i64>().to_vec().unwrap(), exact.to_vec().unwrap());
        let terms = a
            .slice(s![1, 0, 2])
            .to_vec()
            .unwrap()
            .into_iter()
            .zip(b.slice(s![2, .., 1]).to_vec().unwrap());
        assert_eq!(exact.get([1, 2, 2, 1]).unwrap(), terms.map(|(a, b)| a * b).sum::<i64>());
    }
}
