//! Seeded transforms with any layouts, padding, cutting and formulas, in place or not.

use fastrand::Rng;
use quadriga_fft::lengths::is_smooth;
use quadriga_fft::opencl::Tuning;
use quadriga_fft::{Direction, Form, Precision, Transform};
use quadriga_fusion::{Access, Binary, Builder, Ending, Layout, Literal, Pass, Type, Value};

use super::case::noise;
use super::{Bench, CRAMPED, Case, range_from};

/// `QUADRIGA_TEST_SEEDS`, such as `0..1000`, replaces the choice.
#[test]
fn random_transforms_match_the_reference() {
    check_seeds(range_from("QUADRIGA_TEST_SEEDS").unwrap_or(0..4), 20_000);
}

/// Checks transforms of at most `points` points, with each of several tunings in turn.
pub fn check_seeds(seeds: std::ops::Range<usize>, points: usize) {
    let wide = Tuning { always_wide: true, ..CRAMPED };
    let mut benches =
        [Bench::new(), Bench::tuned(CRAMPED), Bench::tuned(Tuning::NVIDIA), Bench::tuned(wide)];
    for seed in seeds {
        println!("seed {seed}");
        let bench = &mut benches[seed % 4];
        bench.margin = seed % 3;
        bench.check(&random_case(seed as u64, points));
    }
}

fn random_case(seed: u64, points: usize) -> Case {
    let mut random = Rng::with_seed(seed);
    // A simple case has smooth lengths and dense arrays, whose axes can share sweeps.
    let (rank, mut room, is_simple) = (random.usize(1..=4), points, random.usize(..3) == 0);
    let mut length = |_| {
        let longest = room.min(1 << random.usize(1..=14));
        let len = random.usize(1..=longest);
        let len = if is_simple { (1..=len).rfind(|&it| is_smooth(it)).unwrap() } else { len };
        room /= len;
        len
    };
    let mut shape = Vec::from_iter((0..rank).map(&mut length));
    let mut axes = Vec::from_iter(0..rank);
    random.shuffle(&mut shape);
    if is_simple {
        axes.rotate_left(random.usize(..2).min(rank - 1));
    } else {
        random.shuffle(&mut axes);
    }
    axes.truncate(random.usize(1..=rank.min(3)).max(random.usize(..=2)));
    let precision = [Precision::Single, Precision::Double][random.usize(..2)];
    let form = [Form::Complex, Form::RealToComplex, Form::ComplexToReal][random.usize(..3)];
    let form = if is_simple && random.bool() { Form::Complex } else { form };
    let direction = [Direction::Forward, Direction::Inverse][random.usize(..2)];
    let transform = Transform::new(precision, form, direction, &shape, &axes);
    let mut sketch = Sketch { case: Case { transform, buffers: Vec::new() }, random, is_simple };
    sketch.fill_in();
    sketch.case
}

struct Sketch {
    case: Case,
    random: Rng,
    is_simple: bool,
}

impl Sketch {
    fn fill_in(&mut self) {
        let mut transform = self.case.transform.clone();
        if transform.form != Form::ComplexToReal && self.one_in(3) {
            let (ty, shape) = (transform.precision.complex(), transform.spectrum_shape());
            let placeholder = Access::row_major(0, &[]);
            transform.middle = Some(self.formula(ty, &shape, placeholder));
        }
        let (mut from, mut to) = (transform.input_shape(), transform.output_shape());
        for &axis in &transform.axes[..if self.is_simple { 0 } else { transform.axes.len() }] {
            if self.one_in(4) {
                from[axis] = self.random.usize(from[axis] / 4..=from[axis] + 2);
            }
            if self.one_in(4) {
                to[axis] = self.random.usize(to[axis].div_ceil(2)..=to[axis]);
            }
        }
        let (given, wanted) = (transform.input_type(), transform.output_type());
        let output = self.array(wanted, &to);
        let is_in_place = (given, &from) == (wanted, &to) && self.one_in(2);
        let input = if is_in_place { output.clone() } else { self.array(given, &from) };
        transform.load = self.formula(given, &from, input);
        transform.store = self.formula(wanted, &to, output.clone());
        if transform.store.loads.len() > 1 && self.one_in(2) {
            transform.store.loads[1] = output.clone();
        }
        transform.store.outputs.push(output);
        transform.scale = if self.one_in(2) { 0.375 } else { 1.0 };
        self.case.transform = transform;
    }

    /// `Load(0)`, either plain or times an array, a scalar or a gathered value.
    fn formula(&mut self, ty: Type, shape: &[usize], first: Access) -> Pass {
        let (mut pass, mut builder) = (Transform::plain_load(ty, shape, first), Builder::new());
        let value = builder.load(0, ty);
        let factor: Value = match self.random.usize(..6) {
            0 | 1 => {
                let mut access = self.array(ty, shape);
                let broadcast = self.random.usize(..2 * shape.len());
                access.layout.strides.iter_mut().skip(broadcast).take(1).for_each(|it| *it = 0);
                pass.loads.push(access);
                builder.load(1, ty)
            }
            2 => {
                let Access { buffer, layout } = self.array(ty, shape);
                (pass.gathers, pass.positions) = (vec![buffer], vec![layout]);
                pass.scalars.push(Literal::number(ty, -1.5));
                let (position, scalar) = (builder.position(0), builder.scalar(0, ty));
                let gathered = builder.gather(0, ty, position);
                builder.binary(Binary::Add, gathered, scalar)
            }
            _ => return pass,
        };
        let product = builder.binary(Binary::Mul, value, factor);
        Pass { formula: builder.finish(&[product]), ending: Ending::Store, ..pass }
    }

    /// A new buffer, in which the array is dense or else has gaps and axes in any order and sense.
    fn array(&mut self, ty: Type, shape: &[usize]) -> Access {
        let (mut layout, mut len) = (Layout::row_major(shape), shape.iter().product::<usize>());
        if !self.is_simple && self.one_in(2) {
            let mut axes = Vec::from_iter(0..shape.len());
            self.random.shuffle(&mut axes);
            (layout.offset, len) = (self.random.i64(0..3), if self.one_in(4) { 2 } else { 1 });
            for axis in axes {
                let is_backwards = self.one_in(4);
                layout.strides[axis] = if is_backwards { -(len as i64) } else { len as i64 };
                layout.offset +=
                    if is_backwards { (len * shape[axis].saturating_sub(1)) as i64 } else { 0 };
                len = len * shape[axis].max(1) + self.random.usize(..2);
            }
        }
        self.case.buffers.push(noise(ty, len + 3));
        Access { buffer: self.case.buffers.len() - 1, layout }
    }

    fn one_in(&mut self, count: usize) -> bool {
        self.random.usize(..count) == 0
    }
}
