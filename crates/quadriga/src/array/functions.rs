//! Functions of each element, under Rust's names for them.

use quadriga_fusion::{Binary, Function, Unary};

use super::{Array, Entry, Float, Inexact, Number, Operand, Ordered};

macro_rules! of_one {
    ($($(#[$doc:meta])* $name:ident -> $result:ty = $op:expr;)*) => {$(
        $(#[$doc])*
        #[track_caller]
        pub fn $name(&self) -> Array<$result> {
            Array::over(self.erased.unary($op))
        }
    )*};
}

macro_rules! of_two {
    ($($(#[$doc:meta])* $name:ident -> $result:ty = $op:ident;)*) => {$(
        $(#[$doc])*
        #[track_caller]
        pub fn $name(&self, other: impl Operand<T>) -> Array<$result> {
            self.binary(Binary::$op, other)
        }
    )*};
}

macro_rules! transcendental {
    ($($name:ident $function:ident $doc:literal;)*) => {
        of_one!($(#[doc = $doc] $name -> T = Unary::Function(Function::$function);)*);
    };
}

/// # Comparisons
impl<T: Entry> Array<T> {
    of_two! {
        /// Where the elements are equal.
        eq -> bool = Eq;
        /// Where they differ, or either is NaN.
        ne -> bool = Ne;
    }
}

impl<T: Ordered> Array<T> {
    of_two! {
        /// Where `self < other`.
        lt -> bool = Lt;
        /// Where `self <= other`.
        le -> bool = Le;
        /// Where `self > other`.
        gt -> bool = Gt;
        /// Where `self >= other`.
        ge -> bool = Ge;
        /// The lesser of each pair; NaN if either is.
        minimum -> T = Min;
        /// The greater of each pair; NaN if either is.
        maximum -> T = Max;
    }

    /// Each element brought within `low` and `high`.
    #[track_caller]
    pub fn clamp(&self, low: impl Operand<T>, high: impl Operand<T>) -> Self {
        self.maximum(low).minimum(high)
    }
}

impl Array<bool> {
    /// NumPy's `where`: `a` where this array is true, and `b` elsewhere.
    #[doc(alias = "where")]
    #[track_caller]
    pub fn select<T: Entry>(&self, a: impl Operand<T>, b: impl Operand<T>) -> Array<T> {
        Array::over(self.erased.select(a.argument(), b.argument()))
    }
}

/// # Functions
impl<T: Number> Array<T> {
    of_one! {
        /// The absolute value. That of a complex number is found without overflow.
        abs -> T::Part = Unary::Abs;
        /// -1, 0, 1 or NaN; `z / |z|` for a complex number.
        sign -> T = Unary::Sign;
        /// The real part.
        re -> T::Part = Unary::Real;
        /// The imaginary part.
        im -> T::Part = Unary::Imag;
        /// The complex conjugate.
        conj -> T = Unary::Conj;
    }

    of_two! {
        /// Each element to a power. An integer's negative power is 0, unless it is 1 or -1.
        pow -> T = Pow;
    }
}

impl<T: Number + Ordered> Array<T> {
    of_two! {
        /// The quotient rounded down, as Python's `//`.
        div_floor -> T = FloorDiv;
        /// The remainder with the divisor's sign, as Python's `%`.
        rem_floor -> T = FloorRem;
    }
}

impl<T: Inexact> Array<T> {
    of_one! {
        /// The square root.
        sqrt -> T = Unary::Sqrt;
        /// The argument, from -π to π.
        arg -> T::Part = Unary::Angle;
        /// Where it is NaN.
        is_nan -> bool = Unary::IsNan;
        /// Where it is infinite.
        is_infinite -> bool = Unary::IsInfinite;
        /// Where it is neither infinite nor NaN.
        is_finite -> bool = Unary::IsFinite;
        /// The nearest whole number, with ties away from zero.
        round -> T = Unary::RoundAway;
        /// The nearest whole number, with ties to the even one, as NumPy's `round`.
        round_ties_even -> T = Unary::RoundEven;
    }

    transcendental! {
        exp Exp "e to the power of each element.";
        exp2 Exp2 "2 to the power of each element.";
        exp_m1 Expm1 "`exp(x) - 1`, accurate near zero.";
        ln Log "The natural logarithm.";
        log2 Log2 "The logarithm to base 2.";
        log10 Log10 "The logarithm to base 10.";
        ln_1p Log1p "`ln(1 + x)`, accurate near zero.";
        sin Sin "The sine.";
        cos Cos "The cosine.";
        tan Tan "The tangent.";
        asin Asin "The inverse sine.";
        acos Acos "The inverse cosine.";
        atan Atan "The inverse tangent.";
        sinh Sinh "The hyperbolic sine.";
        cosh Cosh "The hyperbolic cosine.";
        tanh Tanh "The hyperbolic tangent.";
        asinh Asinh "The inverse hyperbolic sine.";
        acosh Acosh "The inverse hyperbolic cosine.";
        atanh Atanh "The inverse hyperbolic tangent.";
    }

    /// Each element to a whole power, by multiplying. Each exponent is another kernel.
    #[track_caller]
    pub fn powi(&self, exponent: i32) -> Self {
        Array::over(self.erased.powi(exponent))
    }
}

impl<T: Float> Array<T> {
    of_one! {
        /// Rounded down.
        floor -> T = Unary::Floor;
        /// Rounded up.
        ceil -> T = Unary::Ceil;
        /// Rounded toward zero.
        trunc -> T = Unary::Trunc;
        /// Where the sign bit is set, as it is in -0.
        is_sign_negative -> bool = Unary::SignBit;
    }

    transcendental! {
        cbrt Cbrt "The cube root.";
        erf Erf "The error function.";
        erfc Erfc "`1 - erf(x)`, accurate for large x.";
    }

    of_two! {
        /// The magnitude of `self` with the sign of `other`.
        copysign -> T = CopySign;
        /// `sqrt(self² + other²)`, without overflow.
        hypot -> T = Hypot;
        /// The angle of the point (`other`, `self`).
        atan2 -> T = Atan2;
        /// The complex numbers `self + other·i`.
        with_im -> T::Complex = Complex;
    }

    /// `self * a + b`, rounded once.
    #[track_caller]
    pub fn mul_add(&self, a: impl Operand<T>, b: impl Operand<T>) -> Self {
        Array::over(self.erased.mul_add(a.argument(), b.argument()))
    }
}
