//! A pass: a formula, the points at which it is evaluated, and what becomes of its results.

use smallvec::SmallVec;

use crate::{Formula, Literal, Type};

/// One number for each axis.
pub type PerAxis<T> = SmallVec<[T; 4]>;

/// Maps a point to `offset + sum(coordinate * stride)`, in elements.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Layout {
    /// Where the first point lies.
    pub offset: i64,
    /// One for each axis. Zero broadcasts, and a negative stride walks backwards.
    pub strides: PerAxis<i64>,
}

impl Layout {
    /// The layout with this offset and these strides.
    pub fn new(offset: i64, strides: &[i64]) -> Layout {
        Layout { offset, strides: strides.into() }
    }

    /// The dense layout of `shape` whose last axis is contiguous.
    pub fn row_major(shape: &[usize]) -> Layout {
        let mut strides = PerAxis::from_elem(1i64, shape.len());
        for axis in (1..shape.len()).rev() {
            strides[axis - 1] = strides[axis].wrapping_mul(shape[axis] as i64);
        }
        Layout { offset: 0, strides }
    }
}

/// Where an operand or an output lies.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Access {
    /// An index into the buffers that the pass is run with.
    pub buffer: usize,
    /// Where in that buffer.
    pub layout: Layout,
}

impl Access {
    /// The start of `buffer` as a dense array of `shape`.
    pub fn row_major(buffer: usize, shape: &[usize]) -> Access {
        Access { buffer, layout: Layout::row_major(shape) }
    }
}

/// How two values of one type become one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Combine {
    /// Of anything but `Bool`.
    Sum,
    /// Of anything but `Bool`. Complex numbers give `(ac - bd, ad + bc)`.
    Product,
    /// As [`Op::Min`](crate::Op::Min), and of `Bool`s too.
    Min,
    /// As [`Op::Max`](crate::Op::Max), and of `Bool`s too.
    Max,
}

impl Combine {
    /// Whether values of `ty` can be combined so.
    pub fn accepts(self, ty: Type) -> bool {
        match self {
            Combine::Sum | Combine::Product => ty != Type::Bool,
            Combine::Min | Combine::Max => !ty.is_complex(),
        }
    }

    /// What no values give: +0, 1, or the type's highest or lowest value, which may be infinite.
    pub fn of_nothing(self, ty: Type) -> Literal {
        let value = match self {
            Combine::Sum => 0.0,
            Combine::Product => 1.0,
            Combine::Min => f64::INFINITY,
            Combine::Max => f64::NEG_INFINITY,
        };
        Literal::number(ty, value)
    }
}

/// Reduces one or two consecutive results of a formula to as many outputs of the same types, so
/// that another pass can merge the outputs of pieces.
///
/// Elements are combined in the plain pairwise tree on their row-major index: (0, 1), (2, 3) and so
/// on, then neighbouring pairs, with an odd one passing up unchanged.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Reducer {
    /// Takes one result.
    Combine(Combine),
    /// Takes a real value and an `I64` index, and keeps the pair with a NaN or else the lowest
    /// value; among several, the lowest index. -0 ties with +0. Nothing gives the index `i64::MAX`.
    ArgMin,
    /// As `ArgMin`, for the highest value.
    ArgMax,
    /// Takes two floats, high and low. Two pairs give the sum of the highs, and `(low + low) + e`,
    /// where `e` is that sum's error by Knuth's TwoSum. The sign of a zero low is not specified,
    /// nor is the low beside a high that is not finite.
    CompensatedSum,
}

impl Reducer {
    /// How many results it takes, and outputs it writes.
    pub const fn width(self) -> usize {
        match self {
            Reducer::Combine(_) => 1,
            Reducer::ArgMin | Reducer::ArgMax | Reducer::CompensatedSum => 2,
        }
    }

    /// What no elements give in its output number `part`, whose type is `ty`.
    pub fn of_nothing(self, part: usize, ty: Type) -> Literal {
        match (self, part) {
            (Reducer::Combine(combine), _) => combine.of_nothing(ty),
            (Reducer::CompensatedSum, _) => Combine::Sum.of_nothing(ty),
            (Reducer::ArgMax, 0) => Combine::Max.of_nothing(ty),
            (Reducer::ArgMin | Reducer::ArgMax, _) => Combine::Min.of_nothing(ty),
        }
    }
}

/// What becomes of a formula's results.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Ending {
    /// Each is written to its output.
    Store,
    /// The last `axes` axes are reduced, and the outputs have strides for the other axes only.
    Reduce {
        /// From zero to the rank.
        axes: usize,
        /// They take the results in order, and leave none.
        reducers: SmallVec<[Reducer; 8]>,
    },
    /// The only result is accumulated along the last axis, after [`Pass::carry`] if there is one.
    Scan {
        /// How.
        combine: Combine,
        /// Whether an output includes the element at its own point. If not, the first output is the
        /// carry, or else [`Combine::of_nothing`].
        inclusive: bool,
    },
}

/// One sweep over the points of a shape.
///
/// An element that is written may be loaded only at the point that writes it, and not at all by a
/// reduction. No element is written twice.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Pass {
    /// What is computed at each point.
    pub formula: Formula,
    /// The length of each axis. No axes make one point.
    pub shape: PerAxis<usize>,
    /// By the slot of [`Op::Load`](crate::Op::Load). Here and below, a slot may go unused.
    pub loads: Vec<Access>,
    /// By the slot of [`Op::Position`](crate::Op::Position).
    pub positions: Vec<Layout>,
    /// Buffers, by the slot of [`Op::Gather`](crate::Op::Gather). The pass must not write them.
    pub gathers: Vec<usize>,
    /// By the slot of [`Op::Scalar`](crate::Op::Scalar).
    pub scalars: Vec<Literal>,
    /// One for each of the formula's results.
    pub outputs: Vec<Access>,
    /// For a scan only: what precedes each row, with strides for all axes but the last.
    pub carry: Option<Access>,
    /// What becomes of the results.
    pub ending: Ending,
}

impl Pass {
    /// A pass that has no operands or outputs yet.
    pub fn new(formula: Formula, shape: &[usize], ending: Ending) -> Pass {
        Pass {
            formula,
            shape: shape.into(),
            loads: Vec::new(),
            positions: Vec::new(),
            gathers: Vec::new(),
            scalars: Vec::new(),
            outputs: Vec::new(),
            carry: None,
            ending,
        }
    }

    /// The axes that the outputs span.
    pub fn output_shape(&self) -> &[usize] {
        match self.ending {
            Ending::Reduce { axes, .. } => &self.shape[..self.shape.len().saturating_sub(axes)],
            Ending::Store | Ending::Scan { .. } => &self.shape,
        }
    }
}
