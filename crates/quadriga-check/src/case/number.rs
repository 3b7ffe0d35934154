//! OpenCL's scalar types, and their values.

use std::fmt::{self, Display};

use half::f16;

/// One of OpenCL's scalar types.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, serde::Serialize, serde::Deserialize)]
#[expect(missing_docs, reason = "the names are OpenCL's")]
pub enum Scalar {
    Char,
    Uchar,
    Short,
    Ushort,
    Int,
    Uint,
    Long,
    Ulong,
    Half,
    Float,
    Double,
}

/// Each type with its name in OpenCL C, its kind in NumPy and its size.
const SCALARS: [(Scalar, &str, char, usize); 11] = [
    (Scalar::Char, "char", 'i', 1),
    (Scalar::Uchar, "uchar", 'u', 1),
    (Scalar::Short, "short", 'i', 2),
    (Scalar::Ushort, "ushort", 'u', 2),
    (Scalar::Int, "int", 'i', 4),
    (Scalar::Uint, "uint", 'u', 4),
    (Scalar::Long, "long", 'i', 8),
    (Scalar::Ulong, "ulong", 'u', 8),
    (Scalar::Half, "half", 'f', 2),
    (Scalar::Float, "float", 'f', 4),
    (Scalar::Double, "double", 'f', 8),
];

/// The value of any scalar.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Number {
    /// Of a signed or unsigned type.
    Integer(i128),
    /// Of a type of any precision.
    Float(f64),
}

impl Scalar {
    /// Its name in OpenCL C.
    pub fn name(self) -> &'static str {
        SCALARS[self as usize].1
    }

    /// In bytes.
    pub fn size(self) -> usize {
        SCALARS[self as usize].3
    }

    /// Whether it is `half`, `float` or `double`.
    pub fn is_float(self) -> bool {
        self.kind() == 'f'
    }

    /// NumPy's code for it, without a byte order: `f4`, `u8`, ...
    pub fn numpy_code(self) -> String {
        format!("{}{}", self.kind(), self.size())
    }

    fn kind(self) -> char {
        SCALARS[self as usize].2
    }

    pub(crate) fn all() -> impl Iterator<Item = Scalar> {
        SCALARS.iter().map(|entry| entry.0)
    }

    /// The value at the start of `bytes`.
    pub fn read(self, bytes: &[u8]) -> Number {
        let mut word = [0; 8];
        word[..self.size()].copy_from_slice(&bytes[..self.size()]);
        let (bits, unused) = (u64::from_le_bytes(word), 64 - 8 * self.size());
        match self {
            Scalar::Half => Number::Float(f16::from_bits(bits as u16).to_f64()),
            Scalar::Float => Number::Float(f32::from_bits(bits as u32).into()),
            Scalar::Double => Number::Float(f64::from_bits(bits)),
            _ if self.kind() == 'u' => Number::Integer(bits.into()),
            _ => Number::Integer(((bits << unused) as i64 >> unused).into()),
        }
    }

    /// Stores `number` at the start of `bytes`, rounded if this is a float type.
    ///
    /// # Errors
    /// If the type cannot hold it.
    pub fn write(self, number: Number, bytes: &mut [u8]) -> Result<(), String> {
        let (name, float) = (self.name(), number.to_f64());
        let bits = match (self, number) {
            (Scalar::Half, _) => f16::from_f64(float).to_bits().into(),
            (Scalar::Float, _) => (float as f32).to_bits().into(),
            (Scalar::Double, _) => float.to_bits(),
            (_, Number::Integer(integer)) => self.integer_bits(integer)?,
            _ if float.fract() == 0.0 => self.integer_bits(float as i128)?,
            _ => return Err(format!("{float} is not a whole number, as {name} needs")),
        };
        bytes[..self.size()].copy_from_slice(&bits.to_le_bytes()[..self.size()]);
        if float.is_finite() && !self.read(bytes).to_f64().is_finite() {
            return Err(format!("{float:e} is too large for {name}"));
        }
        Ok(())
    }

    fn integer_bits(self, integer: i128) -> Result<u64, String> {
        let span = 1i128 << (8 * self.size());
        let least = if self.kind() == 'u' { 0 } else { -span / 2 };
        if !(least..least + span).contains(&integer) {
            let (name, most) = (self.name(), least + span - 1);
            return Err(format!("{integer} does not fit {name}, which holds {least} to {most}"));
        }
        Ok(integer as u64)
    }

    /// The value at the start of `bytes`, with the fewest digits that tell it from its neighbours.
    pub fn show(self, bytes: &[u8]) -> String {
        match self.read(bytes) {
            Number::Float(float) if float.is_nan() => "nan".into(),
            Number::Float(float) if self != Scalar::Double => format!("{:?}", float as f32),
            number => number.to_string(),
        }
    }
}

impl Number {
    /// The nearest `f64`.
    pub fn to_f64(self) -> f64 {
        match self {
            Number::Integer(integer) => integer as f64,
            Number::Float(float) => float,
        }
    }

    /// Reads a decimal or hexadecimal integer, a float, `inf` or `nan`.
    pub(crate) fn parse(text: &str) -> Option<Number> {
        let integer = match text.strip_prefix("0x").or_else(|| text.strip_prefix("0X")) {
            Some(digits) => i128::from_str_radix(digits, 16),
            None => text.parse(),
        };
        integer.map(Number::Integer).or_else(|_| text.parse().map(Number::Float)).ok()
    }
}

impl Display for Number {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Number::Integer(integer) => write!(formatter, "{integer}"),
            Number::Float(float) => write!(formatter, "{float:?}"),
        }
    }
}
