//! The steps that iterative solvers are made of: a sparse product, or one fused pass over vectors.
//!
//! [`cpu`] and [`opencl`] run any [`Step`], with the same operations in the same order, so their
//! results have the same bits. Neither knows of tasks.
//!
//! A step's operands are a list in the order that its [`Action`] names. Most may be absent. A step
//! that ends in sums leaves them for each [`BLOCK`] of rows: subtrees of the pairwise tree over the
//! whole vector, so that no bit depends on how the rows are shared out.

pub mod cpu;
mod iteration;
pub mod layout;
pub mod opencl;
pub mod state;

use quadriga_core::Scalar;

use self::layout::Outline;
use self::state::Decision;

/// The rows whose terms are added up together. Vectors are cut only at its multiples.
pub const BLOCK: usize = 512;
/// The most operands of any step.
pub const MOST_OPERANDS: usize = 14;

/// A [`Scalar`] type, as a value.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[expect(missing_docs)]
pub enum Kind {
    F32,
    F64,
    C32,
    C64,
}

/// Evaluates `$body` with `$T` as the type that a [`Kind`] stands for.
#[macro_export]
macro_rules! with_kind {
    ($kind:expr, $T:ident => $body:expr) => {
        $crate::with_kind!(@arms $kind, $T, $body,
            F32 f32, F64 f64, C32 ::quadriga_core::C32, C64 ::quadriga_core::C64)
    };
    (@arms $kind:expr, $T:ident, $body:expr, $($name:ident $type:ty),*) => {
        match $kind {
            $($crate::steps::Kind::$name => {
                type $T = $type;
                $body
            })*
        }
    };
}

impl Kind {
    /// The kind of `T`.
    pub fn of<T: Scalar>() -> Kind {
        match (T::IS_COMPLEX, T::NEEDS_F64) {
            (false, false) => Kind::F32,
            (false, true) => Kind::F64,
            (true, false) => Kind::C32,
            (true, true) => Kind::C64,
        }
    }

    /// The size of one value.
    pub fn bytes(self) -> usize {
        with_kind!(self, T => size_of::<T>())
    }

    /// Whether it has double precision.
    pub fn is_double(self) -> bool {
        matches!(self, Kind::F64 | Kind::C64)
    }

    /// As [`Scalar::EPSILON`].
    pub fn epsilon(self) -> f64 {
        with_kind!(self, T => <T as Scalar>::EPSILON)
    }

    /// For [`Action::Measure`]: the size from which a number is large, and under whose inverse it is
    /// small; and what small and large numbers are multiplied by before they are squared.
    pub fn ranges(self) -> [f64; 3] {
        if self.is_double() { [480, 563, -544] } else { [44, 86, -84] }.map(|n| 2f64.powi(n))
    }
}

/// What becomes of each result `t` of a product or a combination:
/// `y = alpha * scale * (t - minus) + beta * plus + gamma * y`. If `gamma` is 0, `y` is not read.
///
/// Its operands are `y, minus, scale, plus, left, sums, guard`. `sums` gets a pair for each block:
/// ⟨left, y⟩ and ⟨y, y⟩, or zero for one that is not wanted. The step does nothing if `guard` is a
/// [state] that has stopped.
#[derive(Clone, Copy, Debug)]
#[expect(missing_docs)]
pub struct Factors {
    pub alpha: f64,
    pub beta: f64,
    pub gamma: f64,
    /// Whether ⟨y, y⟩ is wanted.
    pub squares: bool,
}

/// What a step does. Each names its operands; those of a [`Decision`] or [`Factors`] stand together.
#[derive(Clone, Copy, Debug)]
pub enum Action {
    /// `x, factors.., values, indices`: t = A x, for each column of `x` and `y`. Only one column
    /// may have other vectors in its ending, and only a sliced layout may have sums.
    Product(Outline, Factors),
    /// `x, factors..`: t = x. An absent `x` stands for `y`, and an absent `y` leaves only the sums.
    Combine(Factors),
    /// `decision..`
    Decide(Decision),
    /// `decision.., to, from, along, left, scale, weights, sums`: to = from − α along.
    ///
    /// An absent `from` stands for `to`. The sums are ⟨left, to⟩, or else ⟨to, scale to⟩; and
    /// ‖weights to‖².
    Advance {
        /// Comes first.
        decision: Decision,
        /// Whether the state's ω takes the place of its α.
        by_omega: bool,
        /// Without `along` there is no state, and to = factor from.
        factor: f64,
    },
    /// `decision.., p, z, scale, d, best, first, second, v`: d += α first + ω second, and then
    /// p = scale z + β (p − ω v).
    ///
    /// An absent `first` stands for `p`. The old `d` goes to `best` if the state says to keep it.
    Turn {
        /// Comes first.
        decision: Decision,
        /// Sets d = 0 and p = scale z instead.
        is_first: bool,
    },
    /// `state, halfway, curvatures, norms, log, p, r, q, d, best, scale, weights, values, indices`:
    /// an iteration of CG for each entry of the log, on all of a sliced matrix of at most
    /// [`BLOCK`] blocks. `halfway` is room for a state, and the next two for each block's pair of sums.
    Iterate {
        /// The squared residual that is enough.
        target: f64,
    },
    /// `basis, w, coefficients, weights, sums, guard`: w −= basis coefficients. The sums are the
    /// products of each column with `w`, and then of `w` with itself, all under the weights.
    Orthogonalise {
        /// Whether `w` starts as zero.
        is_fresh: bool,
        /// Whether `w` is then multiplied by the guard's α.
        normalises: bool,
    },
    /// `before, after, first, second, triangle, log`: adds a column to the [triangle](state::column_at)
    /// of GMRES, from the totals of two passes of orthogonalisation. The state's α becomes the
    /// inverse length of the new vector.
    Rotate {
        /// Counted from 0. The first has no state before it.
        column: usize,
        /// The squared residual that is enough, relative to the first.
        target: f64,
    },
    /// `x, weights, sums`: three sums, of the squares of the small, the medium and the large parts of
    /// `weights x`, scaled as [`Kind::ranges`] says.
    Measure,
    /// `x, y`: adds up each [`BLOCK`] of the step's rows, which have so many sums each.
    Fold(usize),
    /// `x, y`: y = max(1, factor |x|).
    Weigh(f64),
    /// `x, y, indices`: `y[i] = x[indices[i]]`.
    Gather,
}

impl Action {
    /// What tasks and kernels are called.
    pub fn name(&self) -> &'static str {
        match self {
            Action::Product(Outline::Sliced, _) => "sliced_product",
            Action::Product(..) => "balanced_product",
            Action::Combine(_) => "combine",
            Action::Decide(_) => "decide",
            Action::Advance { .. } => "advance",
            Action::Turn { .. } => "turn",
            Action::Iterate { .. } => "iterate",
            Action::Orthogonalise { .. } => "orthogonalise",
            Action::Rotate { .. } => "rotate_column",
            Action::Measure => "measure",
            Action::Fold(_) => "fold",
            Action::Weigh(_) => "weigh",
            Action::Gather => "gather",
        }
    }
}

/// An action on some rows.
#[derive(Clone, Copy, Debug)]
pub struct Step {
    /// The type of every operand but `indices`, which are `u32`.
    pub kind: Kind,
    /// The number of rows, from 1 to `u32::MAX`.
    pub len: usize,
    /// What is done.
    pub action: Action,
}

/// Columns of `rows` elements, which start `stride` apart.
#[derive(Clone, Copy, Debug)]
#[expect(missing_docs)]
pub struct Operand<Start> {
    pub start: Start,
    pub rows: usize,
    pub cols: usize,
    pub stride: usize,
}
