//! Each skeleton around the edges of its runs, batches and tiles, as tuned for any GPU and for the
//! test device.

use quadriga_fusion::opencl::Tuning;
use quadriga_fusion::testing::{Case, Data, random_case};
use quadriga_fusion::{Access, Binary, Combine, Ending, Layout, Literal, Reducer, Type, cpu};

use super::Bench;
use super::families::{self, SUM, Sketch, reduce};

/// Few long lines and many short ones, each just below, at and above the powers of two.
fn shapes() -> impl Iterator<Item = [usize; 2]> {
    let around = |bits: usize| [(1 << bits) - 1, 1 << bits, (1 << bits) + 1];
    let long = (2..=14).flat_map(around).map(|length| [2 + length % 2, length]);
    let many = [5, 6, 8, 10, 11].into_iter().flat_map(around).map(|lines| [lines, 2 + lines % 7]);
    long.chain(many).chain([[64, 64], [65, 127], [33, 260], [130, 100], [35, 1030]])
}

/// Checks every shape, aligned and not, and that one program does them all.
fn check_all(family: fn([usize; 2]) -> Case, shapes: impl Iterator<Item = [usize; 2]>) {
    let mut benches = [Bench::tuned(Tuning::PARALLEL), Bench::new()];
    for case in shapes.map(family) {
        let expected = case.expected();
        for bench in &mut benches {
            for margin in [0, 3] {
                bench.margin = margin;
                case.assert_same(&expected, &bench.run(&case).unwrap());
            }
        }
    }
    assert_eq!(benches.map(|bench| bench.context.builds()), [1, 1]);
}

#[test]
fn dense_vectors_are_stored_at_any_length_and_offset() {
    check_all(families::dense, shapes().map(|[_, length]| [1, length]).chain([[1, 0], [1, 1]]));
}

#[test]
fn rows_and_columns_broadcast() {
    check_all(families::broadcast, shapes());
}

#[test]
fn any_strides_are_followed() {
    check_all(families::strided, shapes());
}

#[test]
fn transposed_operands_arrive_through_tiles_of_any_shape() {
    let family = |shape: [usize; 2]| {
        families::transposed(if shape[0] > 32 && shape[1] > 32 { 3 } else { 1 }, shape)
    };
    check_all(family, shapes());
}

#[test]
fn rows_are_reduced_by_the_pairwise_tree() {
    check_all(families::rows, shapes().chain([[1, 0], [3, 0], [1, 1], [7, 1], [1, 40_000]]));
}

#[test]
fn columns_are_reduced_by_the_pairwise_tree() {
    check_all(families::columns, shapes().chain([[3, 0], [3, 1]]));
}

#[test]
fn rows_are_scanned_after_their_carry() {
    check_all(families::scanned_rows, shapes().chain([[3, 0], [1, 1], [1, 40_000]]));
}

#[test]
fn columns_are_scanned() {
    check_all(families::scanned_columns, shapes());
}

#[test]
fn random_passes_match_the_evaluator() {
    let seeds = std::env::var("QUADRIGA_TEST_SEEDS").unwrap_or_else(|_| "0..8".into());
    let (first, end) = seeds.split_once("..").expect("QUADRIGA_TEST_SEEDS is like 0..100");
    let mut bench = Bench::new();
    for seed in first.parse().unwrap()..end.parse().unwrap() {
        println!("seed {seed}");
        bench.margin = seed as usize % 3;
        bench.check(&random_case(seed));
    }
}

#[test]
fn long_sums_and_dots_have_the_bits_of_the_cores() {
    let mut bench = Bench::new();
    for length in [1 << 20, 3_000_001] {
        let mut sketch = Sketch::new(&[length], reduce(1, &[SUM, SUM, Reducer::CompensatedSum]));
        let [x, y] = [(); 2].map(|()| sketch.load(Type::F32, &[1]));
        let product = sketch.builder.binary(Binary::Mul, x, y);
        let [high, low] = sketch.builder.exact_product(x, y);
        [x, product, high, low].into_iter().for_each(|result| sketch.output(result, &[]));
        let case = sketch.finish();
        let mut on_cores = case.buffers.clone();
        cpu::run(&case.pass, &mut Vec::from_iter(on_cores.iter_mut().map(Data::buffer))).unwrap();
        let on_device = bench.run(&case).unwrap();
        for output in &case.pass.outputs {
            assert_eq!(on_device[output.buffer].get(0), on_cores[output.buffer].get(0));
        }
    }
}

#[test]
fn a_long_f32_scan_stays_accurate_and_repeats() {
    let length = 1 << 21;
    let scan = Ending::Scan { combine: Combine::Sum, inclusive: true };
    let mut sketch = Sketch::new(&[length], scan);
    let tenth = sketch.add(Data::from_slice(&[0.1f32]));
    let x = sketch.load_from(Type::F32, Access { buffer: tenth, layout: Layout::new(0, &[0]) });
    sketch.output(x, &[1]);
    let (case, mut bench) = (sketch.finish(), Bench::new());
    let [sums, again] = [(); 2].map(|()| bench.run(&case).unwrap()[1].to_vec::<f32>());
    assert!(sums == again);
    // A running sum in f32 ends 2% off.
    for (index, &sum) in sums[..length].iter().enumerate() {
        let exact = (index + 1) as f64 * f64::from(0.1f32);
        assert!((f64::from(sum) / exact - 1.0).abs() < 1e-6, "{sum} at {index}");
    }
}

#[test]
fn more_than_2_to_the_32_points_are_all_counted() {
    let length = (1u64 << 32) + 12_345;
    let mut sketch = Sketch::new(&[length as usize], reduce(1, &[SUM]));
    let position = sketch.position();
    let position = sketch.builder.cast(Type::U64, position);
    sketch.output(position, &[]);
    let sum = Bench::new().run(&sketch.finish()).unwrap()[0].get(0);
    assert_eq!(sum, Literal::U64((length - 1) / 2 * length));
}
