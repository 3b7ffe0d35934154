//! Shares among the cores a long axis whose length has no useful factors (Bluestein's method).
//!
//! With the chirp c(j) = exp(∓πi j²/n), point k of the transform is c(k) Σ x(j) c(j) / c(k − j).
//! That is a convolution, and may be done at any length from 2n − 1 up.

use std::f64::consts::PI;

use quadriga_fft::{Direction, Form, lengths};
use quadriga_fusion::{Binary, Builder, Ending, Function, Layout, Literal, Type, Unary, Value};

use super::FourierJob;
use crate::Result;
use crate::array::context::Context;
use crate::array::launch::job::{Job, Placed};
use crate::array::view::View;

/// So many lines keep the cores busy as they are, with less work.
const ENOUGH_LINES: usize = 8;
/// The square of an index must fit in 64 bits.
const LONGEST: usize = 1 << 31;

impl FourierJob {
    /// Whether `axis` is to be shared so, if it has no factors.
    pub(super) fn is_worth_a_chirp(&self, axis: usize) -> bool {
        let len = self.shape[axis];
        self.exceeds_block(axis) && len <= LONGEST && self.points() / len < ENOUGH_LINES
    }

    /// It has one axis, and no middle.
    pub(super) fn run_as_convolution(&self, context: &Context) -> Result<()> {
        let (axis, complex) = (self.axis(), self.precision.complex());
        let (len, given) = (self.shape[axis], self.load.shape[axis]);
        let period = lengths::next_fast(2 * len - 1);
        let shape = self.shape_with(period);
        let of_period = |load: Job, middle, store| FourierJob {
            form: Form::Complex,
            direction: Direction::Forward,
            shape: (0..shape.len())
                .map(|at| if at == axis { period } else { load.shape[at] })
                .collect(),
            axes: self.axes.clone(),
            load,
            middle,
            scale: self.scale / period as f64,
            store,
            ..*self
        };

        let line: Vec<_> = (0..shape.len()).map(|at| if at == axis { period } else { 1 }).collect();
        let kernel = self.by_index(&line, vec![], |builder, index, _| {
            let period = builder.constant(period as u64);
            let back = builder.binary(Binary::Sub, period, index);
            let distance = builder.binary(Binary::Min, index, back);
            self.chirp(builder, distance, self.direction.opposite())
        });
        let kernel = of_period(kernel.clone(), None, kernel).into_spectrum(context)?;
        let gains =
            View::new(line[..].into(), kernel.layout).broadcast(&shape).expect("it is a line");
        let gains = Placed { store: kernel.store, layout: gains.layout };
        let middle = self.by_index(&shape, vec![gains; 2], |builder, _, x| {
            builder.binary(Binary::Mul, x[0], x[1])
        });

        let input = vec![self.stored_input(context, given)?];
        let load = self.by_index(&self.load.shape, input, |builder, index, x| {
            let mut value = builder.cast(complex, x[0]);
            if self.form == Form::ComplexToReal {
                value = with_mirror_image(builder, value, index, len);
            }
            let chirp = self.chirp(builder, index, self.direction);
            builder.binary(Binary::Mul, value, chirp)
        });
        let ty = if self.form == Form::ComplexToReal { complex.part() } else { complex };
        self.store_after(context, (ty, self.store.shape[axis]), |result| {
            let values = vec![middle.loads[0].clone()];
            let store = self.by_index(&self.store.shape, values, |builder, index, x| {
                let chirp = self.chirp(builder, index, self.direction);
                let value = builder.binary(Binary::Mul, x[0], chirp);
                builder.cast(ty, value)
            });
            of_period(load, Some(middle), store.storing(result.clone())).run_on_cores(context)
        })
    }

    /// The job over `shape` that computes `formula` of the `U64` index along the axis and of `loads`.
    fn by_index(
        &self,
        shape: &[usize],
        loads: Vec<Placed>,
        formula: impl FnOnce(&mut Builder, Value, &[Value]) -> Value,
    ) -> Job {
        let mut builder = Builder::new();
        let values: Vec<_> = loads
            .iter()
            .enumerate()
            .map(|(slot, load)| builder.load(slot, load.store.ty))
            .collect();
        let index = builder.position(0);
        let index = builder.cast(Type::U64, index);
        let result = formula(&mut builder, index, &values);
        let strides = (0..shape.len()).map(|axis| i64::from(axis == self.axis())).collect();
        let job = Job::new(builder.finish(&[result]), shape, Ending::Store, self.store.origin);
        Job { loads, positions: vec![Layout { offset: 0, strides }], ..job }
    }

    /// c(`index`), from an exact remainder and an angle in f64.
    fn chirp(&self, builder: &mut Builder, index: Value, direction: Direction) -> Value {
        let len = self.shape[self.axis()];
        let step = if direction == Direction::Forward { -PI } else { PI } / len as f64;
        let (order, step) = (builder.constant(2 * len as u64), builder.constant(step));
        let square = builder.binary(Binary::Mul, index, index);
        let steps = builder.binary(Binary::Rem, square, order);
        let steps = builder.cast(Type::F64, steps);
        let angle = builder.binary(Binary::Mul, steps, step);
        let [re, im] =
            [Function::Cos, Function::Sin].map(|f| builder.unary(Unary::Function(f), angle));
        let chirp = builder.binary(Binary::Complex, re, im);
        builder.cast(self.precision.complex(), chirp)
    }
}

/// A point of a half spectrum, as it counts towards the real part of the result: twice, unless it
/// is its own mirror image.
fn with_mirror_image(builder: &mut Builder, value: Value, index: Value, len: usize) -> Value {
    let (ty, len) = (builder.ty(value), builder.constant(len as u64));
    let doubled = builder.binary(Binary::Add, index, index);
    let rest = builder.binary(Binary::Rem, doubled, len);
    let has_image = builder.cast(Type::Bool, rest);
    let two = builder.constant(Literal::number(ty, 2.0));
    let (twice, real) =
        (builder.binary(Binary::Mul, value, two), builder.unary(Unary::Real, value));
    let real = builder.cast(ty, real);
    builder.select(has_image, twice, real)
}
