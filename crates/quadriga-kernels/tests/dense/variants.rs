//! The kernels' variants one by one: those that are shipped, and a sample of the declared space.
//!
//! Where the test device has no tensor cores, their instructions are emulated.

use std::collections::BTreeSet;

use fastrand::Rng;
use quadriga_core::{C32, C64};
use quadriga_kernels::opencl::{Candidate, Policy};
use quadriga_kernels::{Batch, Dense, Op, Part, Product};
use quadriga_opencl::{Context, Stream, test_device};
use quadriga_tuning::Parameter::{Band, Cols, Depth, Rows, Stages};
use quadriga_tuning::{Class, Database, Entry, Family, Lookup, Number, Target, Variant};

use crate::backend::{Backend, read_back, view};
use crate::matrix::{Matrix, random_value};
use crate::product::{Multiply, PARTS, check, every_op_pair, reported_faults_stay_mended};

const EMULATED: &str = include_str!("emulated_instructions.cl");

struct Pinned<T> {
    stream: Stream,
    candidate: Candidate<T>,
    policy: Policy,
}

impl<T: Dense> Pinned<T> {
    fn new(variant: Variant, number: Number) -> Self {
        let context = Context::new(&test_device(), None).unwrap();
        let mut candidate = Candidate::new(variant, number).unwrap();
        if !variant.suits(&target(), number) {
            // SAFETY: it touches what the instructions would, and the room that it adds itself.
            candidate = unsafe { candidate.with_instructions(EMULATED) };
        }
        Pinned { stream: context.stream().unwrap(), candidate, policy: Policy::default() }
    }
}

impl<T: Dense> Multiply<T> for Pinned<T> {
    fn gemm(&mut self, product: Product<T>, a: &Matrix<T>, b: &Matrix<T>, c: &mut Matrix<T>) {
        let buffers = [a, b, c].map(|matrix| self.stream.upload(&matrix.storage).unwrap());
        let b_buffer = &buffers[usize::from(!std::ptr::eq(a, b))];
        let views =
            [view(&buffers[0], a, false), view(b_buffer, b, false), view(&buffers[2], c, true)];
        let batches = views.map(|view| Batch::repeating(view, (view.rows(), view.cols())));
        self.candidate.gemm(self.stream.queue(), self.policy, product, 1, batches).unwrap();
        read_back(&mut self.stream, &buffers[2], &mut c.storage);
        c.assert_guards_intact();
    }
}

fn target() -> Target {
    Target::of(test_device().info())
}

/// The test device, as if it were another kind.
fn posing_as(family: Family) -> Target {
    let mut target = target();
    target.is_serial = family == Family::Packed;
    if family == Family::Tensor {
        target.capability = Some((9, 0));
    }
    target
}

/// `QUADRIGA_TEST_VARIANTS` asks for more than one of each family and type.
fn sample(family: Family, number: Number, rng: &mut Rng) -> Vec<Variant> {
    let count = std::env::var("QUADRIGA_TEST_VARIANTS").map_or(1, |text| text.parse().unwrap());
    let target = posing_as(family);
    let drawn = std::iter::repeat_with(|| Variant::nth(family, rng.usize(..family.size())));
    drawn.filter(|variant| variant.suits(&target, number)).take(count).collect()
}

/// Sizes around the edges of the variant's tiles, slabs and bands, with and without spare units.
fn edges_are_right<T: Dense>(variant: Variant, rng: &mut Rng) {
    println!("{} {variant}", T::NAME);
    let pinned = &mut Pinned::<T>::new(variant, Number::of::<T>());
    reported_faults_stay_mended(pinned);
    let [rows, cols, depth] = [Rows, Cols, Depth].map(|parameter| variant.get(parameter));
    let ring = (variant.get(Stages) + 1) * depth;
    for (turn, ops) in every_op_pair().enumerate() {
        pinned.policy.spare_units = if turn % 4 == 3 { usize::MAX } else { 0 };
        let [m, n, k] = [rows, cols, ring].map(|edge| edge + rng.usize(..3) - 1);
        // One side at a time is long, which keeps the reference quick.
        let [low, narrow] = [m, n].map(|side| side.min(66));
        let sizes = [(m + rows, narrow, 5), (low, n + cols, 7), (low.min(33), narrow.min(33), k)];
        check(pinned, rng, sizes[turn % 3], ops, PARTS[turn / 3 % 3]);
    }
    let wide =
        ((variant.get(Band) + 1) * 2 * cols + 1).min(if target().is_serial { 200 } else { 2200 });
    for (part, sizes) in
        PARTS.into_iter().zip([(rows + 1, wide, 2), (wide + 9, wide, 2), (wide, wide + 9, 2)])
    {
        check(pinned, rng, sizes, (Op::None, Op::Adjoint), part);
    }
}

fn sampled<T: Dense>(family: Family, seed: u64) {
    let rng = &mut Rng::with_seed(seed);
    for variant in sample(family, Number::of::<T>(), rng) {
        edges_are_right::<T>(variant, rng);
    }
}

#[test]
fn sampled_packed_variants_are_right() {
    sampled::<f32>(Family::Packed, 1);
}

#[test]
fn sampled_tiled_variants_are_right() {
    sampled::<f32>(Family::Tiled, 3);
}

/// Each orientation and alignment is a program of its own, so emulation takes one of them for each
/// size of entry, and leaves the rest to the self-check that every program passes.
#[test]
fn sampled_tensor_variants_pass_their_self_check() {
    fn run<T: Dense>(seed: u64, op_a: Op, op_b: Op) {
        let number = Number::of::<T>();
        for variant in sample(Family::Tensor, number, &mut Rng::with_seed(seed)) {
            let Pinned { mut stream, candidate, .. } = Pinned::<T>::new(variant, number);
            let checked = candidate.check(stream.queue().context(), op_a, op_b);
            checked.unwrap_or_else(|error| panic!("{number} {variant}: {error}"));
        }
    }
    run::<f64>(4, Op::None, Op::None);
    run::<C64>(5, Op::Adjoint, Op::Adjoint);
}

/// A race between a group's pieces would show in only some runs. `QUADRIGA_TEST_VARIANT` may hold
/// the parameters of another tensor variant to try, in their order and with commas between.
#[test]
fn the_first_choices_pass_their_self_check_every_time() {
    let first = |&class| Lookup::default().choices(&target(), Number::F64, class)[0].variant;
    let variants = match std::env::var("QUADRIGA_TEST_VARIANT") {
        Ok(text) => {
            let values = Vec::from_iter(text.split(',').map(|value| value.parse::<u16>().unwrap()));
            BTreeSet::from([Variant::new(Family::Tensor, &values).unwrap()])
        }
        Err(_) => Class::all_on(&target()).iter().map(first).collect(),
    };
    let context = Context::new(&test_device(), None).unwrap();
    let mut failures = Vec::new();
    for variant in variants {
        for (op_a, op_b) in
            [(Op::None, Op::None), (Op::None, Op::Transpose), (Op::Transpose, Op::None)]
        {
            for _ in 0..if target().is_serial { 1 } else { 40 } {
                let checked = Candidate::<f64>::new(variant, Number::F64)
                    .unwrap()
                    .check(&context, op_a, op_b);
                failures.extend(
                    checked.err().map(|error| format!("{variant} {op_a:?} {op_b:?}: {error}")),
                );
            }
        }
    }
    assert!(failures.is_empty(), "{}", failures.join("\n"));
}

/// On NVIDIA, these are the tensor cores' variants.
fn first_choices_are_right<T: Dense>() {
    let first = |&class| Lookup::default().choices(&target(), Number::of::<T>(), class)[0].variant;
    for variant in BTreeSet::from_iter(Class::all_on(&target()).iter().map(first)) {
        edges_are_right::<T>(variant, &mut Rng::with_seed(7));
    }
}

#[test]
fn the_first_choices_are_right_in_f64() {
    first_choices_are_right::<f64>();
}

#[test]
fn the_first_choices_are_right_in_f32() {
    first_choices_are_right::<f32>();
}

#[test]
fn the_first_choices_are_right_in_c64() {
    first_choices_are_right::<C64>();
}

#[test]
fn the_first_choices_are_right_in_c32() {
    first_choices_are_right::<C32>();
}

/// 1 + 2^-20 is 1 in tf32.
#[test]
fn f32_is_rounded_to_tf32_only_when_asked_and_possible() {
    let context = Context::new(&test_device(), None).unwrap();
    let (mut stream, fine) = (context.stream().unwrap(), 1.0 + 2f32.powi(-20));
    let rng = &mut Rng::with_seed(8);
    let a = Matrix::guarded(rng, 70, 70).map(|row, col, _| f32::from(row == col) * fine);
    let b = Matrix::guarded(rng, 70, 70).map(|_, _, _| (8.0 * random_value(rng).re).round() as f32);
    for allows_tf32 in [false, true] {
        let mut c = Matrix::<f32>::guarded(rng, 70, 70);
        let buffers = [&a, &b, &c].map(|matrix| stream.upload(&matrix.storage).unwrap());
        let (x, y) = (view(&buffers[0], &a, false), view(&buffers[1], &b, false));
        let product =
            Product { alpha: 1.0, op_a: Op::None, op_b: Op::None, beta: 0.0, part: Part::Full };
        let (policy, z) =
            (Policy { allows_tf32, ..Policy::default() }, view(&buffers[2], &c, true));
        quadriga_kernels::opencl::gemm_with(stream.queue(), policy, product, x, y, z).unwrap();
        read_back(&mut stream, &buffers[2], &mut c.storage);
        let factor = if allows_tf32 && target().supports(Number::Tf32) { 1.0 } else { fine };
        assert!(c.positions().all(|(row, col)| c.at(row, col) == factor * b.at(row, col)));
    }
}

#[test]
fn a_variant_that_gives_wrong_sums_fails_its_self_check() {
    let variant = Variant::new(Family::Tensor, &[32, 16, 8, 2, 2, 1, 16, 8, 4, 0]).unwrap();
    let context = Context::new(&test_device(), None).unwrap();
    let faulty = EMULATED.replace("c[r] +=", "c[r] -=").leak();
    // SAFETY: it differs from the emulation only in a sign.
    let candidate =
        unsafe { Candidate::<f64>::new(variant, Number::F64).unwrap().with_instructions(faulty) };
    let error = candidate.check(&context, Op::Transpose, Op::None).unwrap_err().to_string();
    assert!(error.contains("entry (0, 0) is"), "{error}");
}

#[test]
fn the_users_entry_is_built_and_gives_right_products() {
    let (folder, target) = (tempfile::tempdir().unwrap(), target());
    let family = if target.is_serial { Family::Packed } else { Family::Tiled };
    let kernel = sample(family, Number::F32, &mut Rng::with_seed(1))[0];
    let (mut database, class) =
        (Database::default(), if target.is_serial { Class::Large } else { Class::Small });
    database.record(Entry {
        identity: target.identity,
        number: Number::F32,
        class,
        gflops: 1.0,
        kernel,
    });
    std::fs::write(Database::path_in(folder.path()), database.to_text()).unwrap();

    let context = Context::new(&test_device(), Some(folder.path())).unwrap();
    let (rng, ops) = (&mut Rng::with_seed(9), (Op::None, Op::None));
    check::<f32>(&mut Backend::on(&context), rng, (20, 20, 20), ops, Part::Full);
    assert_eq!(context.builds(), 1);
    // The entry's variant is already built, so it was the one in use.
    Candidate::<f32>::new(kernel, Number::F32).unwrap().check(&context, ops.0, ops.1).unwrap();
    assert_eq!(context.builds(), 1);
}
