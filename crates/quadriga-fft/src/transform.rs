//! The description of a transform, for every back end.

use quadriga_fusion::{Access, Builder, Ending, Op, Pass, PerAxis, Type};

/// The floats that a transform computes in.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Precision {
    /// `f32`.
    Single,
    /// `f64`.
    Double,
}

impl Precision {
    /// Its real type.
    pub const fn real(self) -> Type {
        self.complex().part()
    }

    /// Its complex type.
    pub const fn complex(self) -> Type {
        match self {
            Precision::Single => Type::C32,
            Precision::Double => Type::C64,
        }
    }
}

/// The sign of the exponent. Neither direction scales.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Direction {
    /// `exp(-2πi jk/n)`.
    Forward,
    /// `exp(+2πi jk/n)`.
    Inverse,
}

impl Direction {
    /// The other one.
    pub const fn opposite(self) -> Direction {
        match self {
            Direction::Forward => Direction::Inverse,
            Direction::Inverse => Direction::Forward,
        }
    }
}

/// What goes in and what comes out. A *half spectrum* has `n / 2 + 1` points along the last of
/// [`Transform::axes`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Form {
    /// Complex numbers on both sides.
    Complex,
    /// Real numbers to a half spectrum.
    RealToComplex,
    /// A half spectrum to real numbers. The halved axis goes last, and ignores the imaginary parts
    /// at index 0 and, for an even length, at `n / 2`.
    ComplexToReal,
}

/// A discrete Fourier transform along some axes, for each index of the others:
///
/// ```text
/// load → pad or cut → transform [→ middle → the opposite transform] → × scale → cut → store
/// ```
///
/// The three passes have one result each, end in [`Ending::Store`], have the rank of `shape`, and
/// share one list of buffers. In `middle` and `store`, `Load(0)` is the transform's value at the
/// point, and `loads[0]` is ignored.
///
/// Only the output's elements are written. One of them may be loaded only at the point with the
/// same coordinates, which makes the transform work in place.
#[derive(Clone, Debug, PartialEq)]
pub struct Transform {
    /// The floats that it computes in.
    pub precision: Precision,
    /// Which sides are real. With a `middle`, this describes the first transform.
    pub form: Form,
    /// The sign of the exponent. With a `middle`, that of the first transform.
    pub direction: Direction,
    /// The length of each axis, which for a halved axis is that of the real side.
    pub shape: PerAxis<usize>,
    /// The axes to transform: at least one, distinct, and none empty.
    pub axes: PerAxis<usize>,
    /// Gives the input, and has no outputs. Along `axes` its shape is free: beyond it the input is
    /// zero, and what lies beyond [`input_shape`](Self::input_shape) is not read.
    pub load: Pass,
    /// Changes the spectrum, which is then transformed back. It has no outputs, and the shape
    /// [`spectrum_shape`](Self::spectrum_shape). [`Form::ComplexToReal`] takes none.
    pub middle: Option<Pass>,
    /// Multiplies the values that `store` sees.
    pub scale: f64,
    /// Has one output, of any type. Along `axes` it may be shorter than
    /// [`output_shape`](Self::output_shape), and then keeps the first points.
    pub store: Pass,
}

impl Transform {
    /// An unscaled transform of a dense array in buffer 0 to one in buffer 1.
    ///
    /// # Panics
    /// If the last of `axes` is not an axis of `shape`.
    pub fn new(
        precision: Precision,
        form: Form,
        direction: Direction,
        shape: &[usize],
        axes: &[usize],
    ) -> Transform {
        let unset = Transform::plain_load(precision.real(), &[], Access::row_major(0, &[]));
        let mut transform = Transform {
            precision,
            form,
            direction,
            shape: shape.into(),
            axes: axes.into(),
            load: unset.clone(),
            middle: None,
            scale: 1.0,
            store: unset,
        };
        let (from, to) = (transform.input_shape(), transform.output_shape());
        transform.load =
            Transform::plain_load(transform.input_type(), &from, Access::row_major(0, &from));
        transform.store =
            Transform::plain_store(transform.output_type(), &to, Access::row_major(1, &to));
        transform
    }

    /// A `load` that only reads an array.
    pub fn plain_load(ty: Type, shape: &[usize], from: Access) -> Pass {
        let mut builder = Builder::new();
        let value = builder.load(0, ty);
        Pass { loads: vec![from], ..Pass::new(builder.finish(&[value]), shape, Ending::Store) }
    }

    /// A `store` that only writes an array.
    pub fn plain_store(ty: Type, shape: &[usize], to: Access) -> Pass {
        Pass { outputs: vec![to.clone()], ..Transform::plain_load(ty, shape, to) }
    }

    /// Where the input lies, if `load` only reads an array.
    pub fn plain_input(&self) -> Option<&Access> {
        match self.load.formula.nodes() {
            [node] if let Op::Load(slot) = node.op => self.load.loads.get(slot),
            _ => None,
        }
    }

    /// Where the output lies, if `store` only writes an array.
    pub fn plain_output(&self) -> Option<&Access> {
        let is_plain = matches!(self.store.formula.nodes(), [node] if node.op == Op::Load(0));
        self.store.outputs.first().filter(|_| is_plain)
    }

    /// The type of `load`'s result.
    pub fn input_type(&self) -> Type {
        match self.form {
            Form::RealToComplex => self.precision.real(),
            Form::Complex | Form::ComplexToReal => self.precision.complex(),
        }
    }

    /// The type of `store`'s `Load(0)`.
    pub fn output_type(&self) -> Type {
        if self.ends_real() { self.precision.real() } else { self.precision.complex() }
    }

    /// The shape of the input once it is padded or cut.
    pub fn input_shape(&self) -> PerAxis<usize> {
        if self.form == Form::ComplexToReal { self.spectrum_shape() } else { self.shape.clone() }
    }

    /// `shape`, halved if one side is real.
    pub fn spectrum_shape(&self) -> PerAxis<usize> {
        let mut shape = self.shape.clone();
        if let (Some(&axis), false) = (self.axes.last(), self.form == Form::Complex) {
            shape[axis] = shape[axis] / 2 + 1;
        }
        shape
    }

    /// The shape of the output before it is cut.
    pub fn output_shape(&self) -> PerAxis<usize> {
        if self.ends_real() { self.shape.clone() } else { self.spectrum_shape() }
    }

    /// `load`, `store`, and then any `middle`.
    pub(crate) fn passes(&self) -> impl Iterator<Item = &Pass> {
        [&self.load, &self.store].into_iter().chain(&self.middle)
    }

    fn ends_real(&self) -> bool {
        match self.form {
            Form::Complex => false,
            Form::RealToComplex => self.middle.is_some(),
            Form::ComplexToReal => true,
        }
    }
}
