//! What makes a new program, and what a user reads in one.

use quadriga_fusion::testing::Case;
use quadriga_fusion::{Binary, Ending, Function, Type, Unary, opencl};

use super::Bench;
use super::families::{self, Sketch};

#[test]
fn a_scalar_or_a_size_compiles_nothing_and_a_store_is_one_launch() {
    let mut bench = Bench::new();
    for length in [1, 2, 1000, 4099] {
        let (case, before) = (families::dense([1, length]), bench.stream.issued());
        bench.check(&case);
        let transfers = 2 * case.buffers.len() as u64;
        assert_eq!(bench.stream.issued() - before, transfers + 1);
    }
    assert_eq!(bench.context.builds(), 1);
}

fn exp_times_x(shape: &[usize], strides: &[usize]) -> Case {
    let mut sketch = Sketch::new(shape, Ending::Store);
    let x = sketch.load(Type::F32, strides);
    let exp = sketch.builder.unary(Unary::Function(Function::Exp), x);
    let product = sketch.builder.binary(Binary::Mul, exp, x);
    sketch.output(product, strides);
    sketch.finish()
}

#[test]
fn dense_arrays_of_any_rank_and_order_share_a_program() {
    let source = |shape, strides| opencl::source(&exp_times_x(shape, strides).pass, None);
    let vector = source(&[24], &[1]);
    assert_eq!(source(&[2, 3, 4], &[12, 4, 1]), vector);
    assert_eq!(source(&[4, 1, 6], &[1, 9, 4]), vector);
    assert_ne!(source(&[4, 6], &[7, 1]), vector);
}

#[test]
fn the_source_shows_the_formula_with_one_vector_load() {
    let source = opencl::source(&exp_times_x(&[100], &[1]).pass, None);
    let formula = "
    const float v0 = in.x0;
    const float v1 = exp(v0);
    const float v2 = v1 * v0;
";
    assert!(source.contains(formula), "{source}");
    assert!(source.contains("((__global const float4 *)X0(at))[0]"), "{source}");
    assert!(!source.contains("X1") && !source.contains("double"), "{source}");
}
