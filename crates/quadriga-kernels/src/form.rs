//! The forms that an operation can take, shared by every device.

/// How a stored matrix enters an operation.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Op {
    /// As it is stored.
    None,
    /// Transposed.
    Transpose,
    /// Transposed and conjugated.
    Adjoint,
}

impl Op {
    pub(crate) fn transposes(self) -> bool {
        self != Op::None
    }

    pub(crate) fn conjugates(self) -> bool {
        self == Op::Adjoint
    }
}

/// The entries of a product that are computed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Part {
    /// All of them.
    Full,
    /// Those on and below the diagonal. The others are neither read nor written.
    Lower,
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

/// B ← op(A)⁻¹ B, or B ← B op(A)⁻¹, for a triangular A.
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
    pub(crate) const CHOLESKY_PANEL: Self = Triangular {
        side: Side::Right,
        triangle: Triangle::Lower,
        op: Op::Adjoint,
        diagonal: Diagonal::Stored,
    };

    /// What turns the columns beside an LU factor's diagonal block into columns of U.
    pub(crate) const LU_ROWS: Self = Triangular {
        side: Side::Left,
        triangle: Triangle::Lower,
        op: Op::None,
        diagonal: Diagonal::Unit,
    };

    /// Whether each right-hand side meets A's transpose: X A = B is Aᵀ Xᵀ = Bᵀ.
    pub(crate) fn transposes(self) -> bool {
        self.op.transposes() != (self.side == Side::Right)
    }

    /// The order in which the unknowns are found.
    pub(crate) fn order(self) -> Order {
        if (self.triangle == Triangle::Lower) != self.transposes() {
            Order::Forward
        } else {
            Order::Backward
        }
    }
}
