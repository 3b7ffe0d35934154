use std::fmt;

use quadriga_core::Scalar;
use serde::{Deserialize, Serialize};

/// What a product works in.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Number {
    /// `f64`.
    F64,
    /// `f32`.
    F32,
    /// Two `f64`.
    C64,
    /// Two `f32`.
    C32,
    /// `f32`, with the factors rounded to 11 bits.
    Tf32,
}

impl Number {
    /// Every type, the most used first.
    pub const ALL: [Number; 5] = [Self::F64, Self::F32, Self::C64, Self::C32, Self::Tf32];

    /// The full precision of `T`.
    pub fn of<T: Scalar>() -> Number {
        match (T::IS_COMPLEX, T::NEEDS_F64) {
            (false, true) => Number::F64,
            (false, false) => Number::F32,
            (true, true) => Number::C64,
            (true, false) => Number::C32,
        }
    }

    /// Its name in files and flags.
    pub fn name(self) -> &'static str {
        ["f64", "f32", "c64", "c32", "tf32"][self as usize]
    }

    /// The reals in one value.
    pub fn parts(self) -> usize {
        1 + usize::from(matches!(self, Number::C64 | Number::C32))
    }

    /// The size of one value.
    pub fn bytes(self) -> usize {
        self.parts() * if self.needs_f64() { 8 } else { 4 }
    }

    /// Whether it is made of `f64`.
    pub fn needs_f64(self) -> bool {
        matches!(self, Number::F64 | Number::C64)
    }
}

impl fmt::Display for Number {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.pad(self.name())
    }
}
