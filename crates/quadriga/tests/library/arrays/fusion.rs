//! How many kernels run, how many programs are built and how many bytes move.

use quadriga::{Array, Runtime, s};

use super::{cores, device, mixed, programs, tasks_of};

fn stored(runtime: &Runtime, len: usize, seed: u64) -> Array<f32> {
    Array::from_vec(runtime, mixed(len, seed).into_iter().map(f32::sin).collect())
}

fn flops_of(runtime: &Runtime, work: impl FnOnce()) -> f64 {
    let before = runtime.statistics().submitted_flops;
    work();
    runtime.statistics().submitted_flops - before
}

#[test]
fn a_formula_is_one_kernel_that_no_scalar_or_size_changes() {
    let runtime = &device();
    for (len, scale) in [(1000, 2.0), (4097, 1.0), (70_001, -3.5)] {
        let (x, y, moved) =
            (stored(runtime, len, 1), stored(runtime, len, 2), runtime.statistics().bytes_moved);
        let f = (&x * &x + &y * &y).sqrt() * (-&x).exp() + scale * &y - 1.0;
        let mut found = vec![];
        assert_eq!(tasks_of(runtime, || found = f.to_vec().unwrap()), 1);
        assert_eq!(runtime.statistics().bytes_moved - moved, 3 * 4 * len as u64);
        for ((x, y), found) in x.to_vec().unwrap().into_iter().zip(y.to_vec().unwrap()).zip(found) {
            assert!((x.hypot(y) * (-x).exp() + scale * y - 1.0 - found).abs() < 1e-5);
        }
    }
    assert_eq!(programs(runtime), 1);
}

#[test]
fn the_source_loads_an_operand_once_and_computes_a_subexpression_once() {
    let runtime = &cores();
    let x = stored(runtime, 10, 1);
    let shared = x.exp();
    let source = (&shared * &shared * &x).opencl_source().unwrap().unwrap();
    assert_eq!((x.exp() * x.exp() * x.alias()).opencl_source().unwrap().unwrap(), source);
    assert_eq!(source.matches("exp(").count(), 1, "{source}");
    let centred = &x - x.mean();
    assert_eq!(tasks_of(runtime, || assert!(centred.norm().opencl_source().unwrap().is_some())), 0);
    assert_eq!(x.opencl_source().unwrap(), None);
}

#[test]
fn views_and_assignments_fuse() {
    let runtime = &cores();
    let a = stored(runtime, 600, 1).reshape([20, 30]);
    let one_task = |work: &dyn Fn()| assert_eq!(tasks_of(runtime, work), 1);
    one_task(&|| {
        (a.exp().t().slice(s![..;-2, 3..]) + a.sin().slice(s![0, ..17])).sum_axis(0).wait().unwrap()
    });
    one_task(&|| (a.exp().flatten().slice(s![7..;3]) * 2.0).wait().unwrap());
    one_task(&|| a.assign(&a * &a + 1.0).unwrap());
    one_task(&|| a.assign(a.exp().sin().cos()).unwrap());
    one_task(&|| a.row(3).assign(a.row(3) * Array::random(runtime, 30, 1)).unwrap());
    one_task(&|| a.exp().dot(&a.row(0)).wait().unwrap());
    // A write submits the reduction, and nothing that lies under it.
    let sum = (a.exp() * 2.0).sum();
    assert_eq!(tasks_of(runtime, || a.assign(0.0).unwrap()), 2);
    assert!(sum.item().unwrap() > 0.0);
}

#[test]
fn reductions_of_the_same_data_share_a_pass() {
    let runtime = &cores();
    let (x, other) =
        (Array::from_vec(runtime, vec![3.0, -1.0, 4.0]), Array::from_vec(runtime, vec![1.0; 3]));
    let (sum, min, argmax, dot, apart) =
        (x.sum(), x.min(), x.argmax(), x.dot(&other), (&other * 0.0).max_axis([0usize; 0]));
    let spread = (&x - &sum).abs().max();
    let tasks = tasks_of(runtime, || {
        assert_eq!([&min, &sum, &dot].map(|value| value.item().unwrap()), [-1.0, 6.0, 6.0]);
        assert_eq!(argmax.item().unwrap(), 2);
    });
    assert_eq!((tasks, spread.item().unwrap(), apart.to_vec().unwrap()), (1, 7.0, vec![0.0; 3]));
}

#[test]
fn a_shared_subexpression_is_not_computed_again_and_again() {
    let runtime = &cores();
    let x = stored(runtime, 2000, 1);
    let costly = || x.exp().sin().cos().tanh().exp().sin().cos().tanh();
    let once = flops_of(runtime, || costly().wait().unwrap());
    let sums = |of: &Array<f32>| {
        flops_of(runtime, || (0..50).for_each(|k| (of * k as f32).sum().wait().unwrap()))
    };
    assert!(sums(&costly()) <= sums(&x) + 2.0 * once);

    let table = |of: &Array<f32>| {
        flops_of(runtime, || (of + x.slice(s![..9]).insert_axis(1)).wait().unwrap())
    };
    assert_eq!(table(&costly()), table(&x) + once);

    // Fused, each step would compute the one before twice over.
    let smoothed = (0..200).fold(x.clone(), |u, _| (u.slice(s![1..]) + u.slice(s![..-1])) * 0.5);
    let squared = (0..200).fold(x.clone(), |u, _| &u * &u - &u);
    (smoothed.sum() + squared.sum()).wait().unwrap();
    assert!(runtime.statistics().submitted_flops < 2000.0 * 3000.0);
}

#[test]
fn a_product_or_a_mean_that_is_used_twice_is_computed_once() {
    let runtime = &cores();
    let a = stored(runtime, 10_000, 1).reshape([100, 100]);
    let is_one_product = |work: &dyn Fn()| assert!((2e6..3e6).contains(&flops_of(runtime, work)));
    let gram = a.t().dot(&a) * 0.5;
    is_one_product(&|| (1..5).for_each(|k| (&gram + k as f32 * &a).wait().unwrap()));
    let symmetric = [a.dot(&a)].map(|p| &p + p.t());
    is_one_product(&|| symmetric[0].wait().unwrap());
    let centred = &a - a.mean();
    let ends = [centred.min(), centred.max()];
    assert!(tasks_of(runtime, || ends.iter().for_each(|end| end.wait().unwrap())) <= 3);
}

#[test]
fn a_chain_of_100_000_operations_needs_little_stack_and_few_kernels() {
    let step = |x: u32, k: u32| (x.wrapping_mul(3) ^ k).wrapping_add(x >> 3);
    let chain = move |runtime: Runtime| {
        let start = Array::from_vec(&runtime, vec![1u32, 2, 3]);
        let chain = || (0..25_000).fold(start.clone(), |x, k| ((&x * 3) ^ k) + (&x >> 3));
        let tasks = tasks_of(&runtime, || {
            assert_eq!(chain().to_vec().unwrap(), [1, 2, 3].map(|x| (0..25_000).fold(x, step)));
        });
        assert!(tasks < 3000, "{tasks}");
        runtime
    };
    let thread = std::thread::Builder::new().stack_size(512 << 10).spawn(move || {
        let runtime = chain(cores());
        drop((0..100_000).fold(Array::<u32>::ones(&runtime, 3), |x, _| x.sum() + x.t()));
        assert!(programs(&chain(device())) <= 4);
    });
    thread.unwrap().join().unwrap();
}
