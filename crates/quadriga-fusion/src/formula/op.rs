//! The primitive operations: all that a back end implements.

use crate::Literal;

/// A primitive operation. Operands have the result's type unless it says otherwise.
///
/// "Number" means an integer or a float. Complex values pass only through the leaves, `Gather`,
/// `Select`, `Real`, `Imag` and `Complex`. Integers wrap. Floats round as IEEE 754 says, with no
/// contraction, except in `Function`, `Pow`, `Hypot` and `Atan2`, which have C's special values.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Op {
    /// The element of `Pass::loads[slot]` at this point.
    Load(usize),
    /// `Pass::scalars[slot]`.
    Scalar(usize),
    /// A value that is part of the formula.
    Constant(Literal),
    /// The `I64` that `Pass::positions[slot]` gives this point, wrapping.
    Position(usize),
    /// The element of buffer `Pass::gathers[slot]` at an `I64` offset, clamped into the buffer.
    Gather(usize),
    /// From a `Bool` or a number to another type of number, as Rust's `as`.
    Cast,
    /// The same bits, between `F32` and `U32` or between `F64` and `U64`.
    Reinterpret,
    /// Of a number.
    Neg,
    /// Of a signed integer or a float.
    Abs,
    /// Logical on a `Bool`, bitwise on an integer.
    Not,
    /// Of a float.
    Floor,
    /// Of a float.
    Ceil,
    /// Of a float.
    Trunc,
    /// Of a float, to the nearest whole number, with ties to the even one.
    RoundEven,
    /// Of a float.
    Sqrt,
    /// Of a float.
    Function(Function),
    /// The real part of a complex number.
    Real,
    /// The imaginary part of a complex number.
    Imag,
    /// The complex number with these two floats as parts.
    Complex,
    /// Of numbers.
    Add,
    /// Of numbers.
    Sub,
    /// Of numbers.
    Mul,
    /// Of numbers. Integers truncate, `x / 0` is 0, and `MIN / -1` is `MIN`.
    Div,
    /// Of numbers, with the dividend's sign (`fmod`). For integers `x % 0` and `MIN % -1` are 0.
    Rem,
    /// Of numbers. An integer's negative power is 0, unless the base is 1 or -1.
    Pow,
    /// Of numbers. NaN if either is, and -0 is below +0, so the order of operands never matters.
    Min,
    /// As `Min`.
    Max,
    /// Of `Bool`s or integers.
    And,
    /// Of `Bool`s or integers.
    Or,
    /// Of `Bool`s or integers.
    Xor,
    /// Of integers. A count that is negative, or not below the width, shifts everything out.
    Shl,
    /// As `Shl`. A signed integer is filled with its sign.
    Shr,
    /// Of two `Bool`s or numbers of one type, giving a `Bool`.
    Eq,
    /// As `Eq`; true if either is NaN.
    Ne,
    /// As `Eq`.
    Lt,
    /// As `Eq`.
    Le,
    /// The first float's magnitude with the second's sign.
    CopySign,
    /// Of floats.
    Hypot,
    /// Of floats `y` and `x`, in that order.
    Atan2,
    /// Of a `U64` key and a `U64` counter: words 0 (low) and 1 (high) of Philox4x32-10 with the key
    /// `[low, high]` and the counter `[low, high, 0, 0]`.
    RandomBits,
    /// The second operand where the first, a `Bool`, holds, and the third elsewhere.
    Select,
    /// `a * b + c` of floats, rounded once.
    Fma,
}

impl Op {
    /// How many operands it takes.
    pub const fn arity(self) -> usize {
        use Op::*;
        match self {
            Load(_) | Scalar(_) | Constant(_) | Position(_) => 0,
            Gather(_) | Cast | Reinterpret | Neg | Abs | Not | Floor | Ceil | Trunc | RoundEven
            | Sqrt | Function(_) | Real | Imag => 1,
            Complex | Add | Sub | Mul | Div | Rem | Pow | Min | Max | And | Or | Xor | Shl
            | Shr | Eq | Ne | Lt | Le | CopySign | Hypot | Atan2 | RandomBits => 2,
            Select | Fma => 3,
        }
    }
}

macro_rules! functions {
    ($($variant:ident $name:literal,)*) => {
        /// A function of one float whose last bits differ between back ends.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        pub enum Function {
            $(#[doc = concat!("C's `", $name, "`.")] $variant,)*
        }

        impl Function {
            /// Every function.
            pub const ALL: &[Function] = &[$(Function::$variant,)*];

            /// Its name in C and in OpenCL C.
            pub const fn name(self) -> &'static str {
                match self {
                    $(Function::$variant => $name,)*
                }
            }
        }
    };
}

functions! {
    Cbrt "cbrt",
    Exp "exp",
    Exp2 "exp2",
    Expm1 "expm1",
    Log "log",
    Log2 "log2",
    Log10 "log10",
    Log1p "log1p",
    Sin "sin",
    Cos "cos",
    Tan "tan",
    Asin "asin",
    Acos "acos",
    Atan "atan",
    Sinh "sinh",
    Cosh "cosh",
    Tanh "tanh",
    Asinh "asinh",
    Acosh "acosh",
    Atanh "atanh",
    Erf "erf",
    Erfc "erfc",
}
