//! The forms that an operation can take, shared by every device.

use std::ops::Range;

use quadriga_core::Scalar;

/// How a stored matrix enters an operation.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Op {
    /// As it is stored.
    None,
    /// Transposed.
    Transpose,
    /// Transposed and conjugated.
    Adjoint,
    /// Conjugated.
    Conjugate,
}

impl Op {
    /// Whether rows and columns trade places.
    #[doc(hidden)]
    pub fn transposes(self) -> bool {
        matches!(self, Op::Transpose | Op::Adjoint)
    }

    /// Whether imaginary parts change sign.
    #[doc(hidden)]
    pub fn conjugates(self) -> bool {
        matches!(self, Op::Adjoint | Op::Conjugate)
    }

    /// What gives the transpose of op(A).
    pub fn transpose(self) -> Op {
        [Op::Transpose, Op::None, Op::Conjugate, Op::Adjoint][self as usize]
    }

    /// What gives the adjoint of op(A).
    pub fn adjoint(self) -> Op {
        [Op::Adjoint, Op::Conjugate, Op::None, Op::Transpose][self as usize]
    }

    /// The rows and columns of A, if op(A) has these.
    #[doc(hidden)]
    pub fn stored<N>(self, rows: N, cols: N) -> (N, N) {
        if self.transposes() { (cols, rows) } else { (rows, cols) }
    }
}

/// The entries of a product that are computed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Part {
    /// All of them.
    Full,
    /// Those on and below the diagonal. The others are neither read nor written.
    Lower,
    /// Those on and above the diagonal, likewise.
    Upper,
}

impl Part {
    /// Those of `rows` that are computed in any of `cols`.
    pub(crate) fn rows_in(self, rows: Range<usize>, cols: Range<usize>) -> Range<usize> {
        match self {
            Part::Full => rows,
            Part::Lower => cols.start.clamp(rows.start, rows.end)..rows.end,
            Part::Upper => rows.start..cols.end.clamp(rows.start, rows.end),
        }
    }
}

/// The side of the unknown on which a triangular matrix stands.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Side {
    /// op(A) X = B.
    Left,
    /// X op(A) = B.
    Right,
}

/// The stored half of a triangular matrix. The other half is never read.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Triangle {
    /// On and below the diagonal.
    Lower,
    /// On and above the diagonal.
    Upper,
}

/// The diagonal of a triangular matrix.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Diagonal {
    /// Ones, whatever is stored there.
    Unit,
    /// What is stored there.
    Stored,
}

/// The order in which row exchanges are applied.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Order {
    /// First to last, as the factorisation made them.
    Forward,
    /// Last to first, which undoes them.
    Backward,
}

/// C ← α op(A) op(B) + β C.
#[derive(Clone, Copy, Debug)]
pub struct Product<T> {
    /// α. If it is zero, A and B are not read.
    pub alpha: T,
    /// How A enters.
    pub op_a: Op,
    /// How B enters.
    pub op_b: Op,
    /// β. If it is zero, C is not read.
    pub beta: T,
    /// The entries of C that are computed. C need not be square.
    pub part: Part,
}

impl<T: Scalar> Product<T> {
    /// C ← op(A) op(B).
    pub fn plain(op_a: Op, op_b: Op) -> Self {
        Product { alpha: T::one(), op_a, op_b, beta: T::zero(), part: Part::Full }
    }

    /// C ← C − op(A) op(B).
    pub fn subtracting(op_a: Op, op_b: Op) -> Self {
        Product { alpha: -T::one(), beta: T::one(), ..Self::plain(op_a, op_b) }
    }
}

/// C ← α op(A) op(A)ᴴ + β C, with real α and β. The diagonal of C comes out real.
#[derive(Clone, Copy, Debug)]
pub struct RankUpdate<T: Scalar> {
    /// α. If it is zero, A is not read.
    pub alpha: T::Real,
    /// How A enters on the left.
    pub op: Op,
    /// β. If it is zero, C is not read.
    pub beta: T::Real,
    /// The entries of C that are computed.
    pub part: Part,
}

impl<T: Scalar> RankUpdate<T> {
    /// The same update as a product of A and A.
    pub fn product(self) -> Product<T> {
        let [alpha, beta] = [self.alpha, self.beta].map(|real| T::from_c64(real.to_c64()));
        Product { alpha, op_a: self.op, op_b: self.op.adjoint(), beta, part: self.part }
    }
}

/// Equal blocks of one matrix, evenly spaced: the members of a strided batch.
#[derive(Clone, Copy, Debug)]
pub struct Batch<M> {
    /// The first member lies in its top left corner.
    pub matrix: M,
    /// The rows and columns of a member.
    pub shape: (usize, usize),
    /// The rows down and the columns across from one member to the next. `(0, 0)` repeats one.
    pub step: (usize, usize),
}

impl<M> Batch<M> {
    /// A batch whose every member is the top left corner of `matrix`.
    pub fn repeating(matrix: M, shape: (usize, usize)) -> Self {
        Batch { matrix, shape, step: (0, 0) }
    }

    /// The rows and columns of a member.
    pub(crate) fn member(&self, index: usize) -> (Range<usize>, Range<usize>) {
        let (top, left) = (index * self.step.0, index * self.step.1);
        (top..top + self.shape.0, left..left + self.shape.1)
    }

    /// The same blocks of another matrix.
    pub fn within<N>(&self, matrix: N) -> Batch<N> {
        Batch { matrix, shape: self.shape, step: self.step }
    }
}

/// A triangular A, and how it meets B in a solve or a product.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Triangular {
    /// The side on which A stands.
    pub side: Side,
    /// The half of A that is stored.
    pub triangle: Triangle,
    /// How A enters.
    pub op: Op,
    /// The diagonal of A.
    pub diagonal: Diagonal,
}

impl Triangular {
    /// What turns the rows under a Cholesky factor's diagonal block into rows of the factor.
    pub const CHOLESKY_PANEL: Self = Triangular {
        side: Side::Right,
        triangle: Triangle::Lower,
        op: Op::Adjoint,
        diagonal: Diagonal::Stored,
    };

    /// What turns the columns beside an LU factor's diagonal block into columns of U.
    pub const LU_ROWS: Self = Triangular {
        side: Side::Left,
        triangle: Triangle::Lower,
        op: Op::None,
        diagonal: Diagonal::Unit,
    };

    /// A triangle that stands on the left.
    pub fn left(triangle: Triangle, op: Op, diagonal: Diagonal) -> Self {
        Triangular { side: Side::Left, triangle, op, diagonal }
    }

    /// How many right-hand sides a B of this shape holds.
    pub(crate) fn sides(self, rows: usize, cols: usize) -> usize {
        if self.side == Side::Left { cols } else { rows }
    }

    /// Whether each right-hand side meets A's transpose: X A = B is Aᵀ Xᵀ = Bᵀ.
    pub(crate) fn transposes(self) -> bool {
        self.op.transposes() != (self.side == Side::Right)
    }

    /// The rows and columns of a block of B, from its ranges along and across the triangle.
    pub fn lines<R>(self, along: R, across: R) -> (R, R) {
        if self.side == Side::Left { (along, across) } else { (across, along) }
    }

    /// The product of a block of A and a block of B, and those two in its order.
    pub(crate) fn product<T: Scalar, M>(self, a: M, b: M, beta: T) -> (Product<T>, [M; 2]) {
        let ((op_a, x), (op_b, y)) = self.lines((self.op, a), (Op::None, b));
        (Product { alpha: T::one(), op_a, op_b, beta, part: Part::Full }, [x, y])
    }

    /// Cuts a triangle of `len` in two at `cut`.
    pub(crate) fn halves(self, len: usize, cut: usize) -> Halves {
        let (first, second) = (0..cut, cut..len);
        let coupling = match self.triangle {
            Triangle::Lower => (second.clone(), first.clone()),
            Triangle::Upper => (first.clone(), second.clone()),
        };
        match self.order() {
            Order::Forward => Halves { early: first, late: second, coupling },
            Order::Backward => Halves { early: second, late: first, coupling },
        }
    }

    /// The order in which the unknowns are found.
    pub fn order(self) -> Order {
        if (self.triangle == Triangle::Lower) != self.transposes() {
            Order::Forward
        } else {
            Order::Backward
        }
    }
}

/// A triangle cut in two. The late half of a product or a solve depends on the early one.
pub(crate) struct Halves {
    pub early: Range<usize>,
    pub late: Range<usize>,
    /// The rows and columns of the stored block that joins them.
    pub coupling: (Range<usize>, Range<usize>),
}
