//! A transform with its buffers, and what it should leave in them.

use quadriga_core::C64;
use quadriga_fft::reference::{self, Exact, error_bound, exact, relative_error, rounded};
use quadriga_fft::{Direction, Form, Precision, Transform};
use quadriga_fusion::testing::Data;
use quadriga_fusion::{Access, Layout, Literal, Pass, Type, cpu};

pub struct Case {
    pub transform: Transform,
    pub buffers: Vec<Data>,
}

impl Case {
    /// A transform between dense arrays of random numbers. Only a real result comes by the inverse.
    pub fn dense(precision: Precision, form: Form, shape: &[usize], axes: &[usize]) -> Case {
        let direction =
            if form == Form::ComplexToReal { Direction::Inverse } else { Direction::Forward };
        let transform = Transform::new(precision, form, direction, shape, axes);
        let sides = [
            (transform.input_type(), &transform.load),
            (transform.output_type(), &transform.store),
        ];
        let buffers = sides.map(|(ty, pass)| noise(ty, pass.shape.iter().product())).into();
        Case { transform, buffers }
    }

    /// Panics unless the output is within the error bound, and all else is as it was.
    #[track_caller]
    pub fn assert_matches(&self, found: &[Data]) {
        let (transform, output) = (&self.transform, &self.transform.store.outputs[0]);
        let mut expected = self.expected();
        let stored = Vec::from_iter(offsets(&output.layout, &transform.store.shape));
        let got = Vec::from_iter(stored.iter().map(|&at| number(found[output.buffer].get(at))));
        let wanted = stored.iter().map(|&at| exact(number(expected[output.buffer].get(at))));
        let error = relative_error(&got, &Vec::from_iter(wanted));
        let points: f64 = transform.axes.iter().map(|&axis| transform.shape[axis] as f64).product();
        let trips = if transform.middle.is_some() { 2.0 } else { 1.0 };
        let bound = trips * error_bound(transform.precision, points);
        assert!(error <= bound, "the error is {error:e}, above {bound:e}, in {transform:?}");

        for at in stored {
            expected[output.buffer].set(at, found[output.buffer].get(at));
        }
        for (index, (found, expected)) in found.iter().zip(&expected).enumerate() {
            assert!(
                found.bytes() == expected.bytes(),
                "buffer {index} is damaged by {transform:?}"
            );
        }
    }

    /// The buffers after the transform, with the formulas run on the CPU.
    fn expected(&self) -> Vec<Data> {
        let Transform { form, direction, shape, axes, load, middle, store, .. } = &self.transform;
        let (mut buffers, complex) = (self.buffers.clone(), self.transform.precision.complex());
        let loaded = evaluate(load, None, &mut buffers);
        let mut values = resized(&loaded, &load.shape, &self.transform.input_shape());
        let half = self.transform.spectrum_shape();
        if *form == Form::ComplexToReal {
            values = self.to_real(values, *direction);
        } else {
            reference::transform(&mut values, shape, axes, *direction);
            values = resized(&values, shape, &half);
        }
        if let Some(middle) = middle {
            values = evaluate(middle, Some(data(complex, &values)), &mut buffers);
            match form {
                Form::Complex => {
                    reference::transform(&mut values, shape, axes, direction.opposite())
                }
                _ => values = self.to_real(values, direction.opposite()),
            }
        }
        let mut values = resized(&values, &self.transform.output_shape(), &store.shape);
        values.iter_mut().for_each(|value| *value = value.scale(self.transform.scale.into()));
        evaluate(store, Some(data(self.transform.output_type(), &values)), &mut buffers);
        buffers
    }

    /// The signal of a half spectrum, in the real parts.
    fn to_real(&self, mut values: Vec<Exact>, direction: Direction) -> Vec<Exact> {
        let (shape, half) = (&self.transform.shape, self.transform.spectrum_shape());
        let (&axis, others) = self.transform.axes.split_last().unwrap();
        reference::transform(&mut values, &half, others, direction);
        let (len, stride) = (shape[axis], shape[axis + 1..].iter().product::<usize>());
        let mut values = resized(&values, &half, shape);
        for (at, value) in values.iter_mut().enumerate() {
            let index = at / stride % len;
            let is_own_reflection = index == 0 || 2 * index == len;
            *value = if is_own_reflection { value.re.into() } else { *value + *value };
        }
        reference::transform(&mut values, shape, &[axis], direction);
        values
    }
}

/// Seeded numbers whose parts lie between -1 and 1.
pub fn noise(ty: Type, len: usize) -> Data {
    let mut random = fastrand::Rng::with_seed(len as u64);
    let mut part = || 2.0 * random.f64() - 1.0;
    Data::from_fn(ty, len, |_| literal(ty, C64::new(part(), part())))
}

/// Runs a pass whose `Load(0)` is `given`, and returns its results unless it stores them.
fn evaluate(pass: &Pass, given: Option<Data>, buffers: &mut [Data]) -> Vec<Exact> {
    let (mut pass, mut extras) = (pass.clone(), Vec::new());
    if let Some(given) = given {
        pass.loads[0] = Access::row_major(buffers.len(), &pass.shape);
        extras.push(given);
    }
    let is_stored = !pass.outputs.is_empty();
    if !is_stored {
        pass.outputs.push(Access::row_major(buffers.len() + extras.len(), &pass.shape));
        extras.push(Data::zeros(
            pass.formula.ty(pass.formula.results()[0]),
            pass.shape.iter().product(),
        ));
    }
    cpu::run(&pass, &mut Vec::from_iter(buffers.iter_mut().chain(&mut extras).map(Data::buffer)))
        .unwrap();
    let results = extras.last().filter(|_| !is_stored).into_iter();
    results.flat_map(|all| (0..all.len()).map(|at| exact(number(all.get(at))))).collect()
}

/// A dense array padded with zeros or cut to another shape.
fn resized(values: &[Exact], from: &[usize], to: &[usize]) -> Vec<Exact> {
    let shared = Vec::from_iter(from.iter().zip(to).map(|(a, b)| *a.min(b)));
    let (sources, targets) = (Layout::row_major(from), Layout::row_major(to));
    let mut resized = vec![exact(C64::ZERO); to.iter().product()];
    for (source, target) in offsets(&sources, &shared).zip(offsets(&targets, &shared)) {
        resized[target] = values[source];
    }
    resized
}

/// Where each point lies, in row-major order.
fn offsets(layout: &Layout, shape: &[usize]) -> impl Iterator<Item = usize> {
    (0..shape.iter().product()).map(move |point: usize| {
        let axes = shape.iter().zip(&layout.strides).rev();
        let step = |(rest, offset): (usize, i64), (len, stride): (&usize, &i64)| {
            (rest / len, offset + (rest % len) as i64 * stride)
        };
        axes.fold((point, layout.offset), step).1 as usize
    })
}

fn data(ty: Type, values: &[Exact]) -> Data {
    Data::from_fn(ty, values.len(), |at| literal(ty, rounded(values[at])))
}

fn literal(ty: Type, value: C64) -> Literal {
    match ty {
        Type::C32 => Literal::C32(quadriga_core::C32::new(value.re as f32, value.im as f32)),
        Type::C64 => Literal::C64(value),
        _ => Literal::number(ty, value.re),
    }
}

fn number(literal: Literal) -> C64 {
    match literal {
        Literal::F32(value) => f64::from(value).into(),
        Literal::F64(value) => value.into(),
        Literal::C32(value) => C64::new(value.re.into(), value.im.into()),
        Literal::C64(value) => value,
        other => panic!("{other:?} is not a float"),
    }
}
