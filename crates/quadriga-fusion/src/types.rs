//! The element types of a formula, and single values of them.

use std::hash::{Hash, Hasher};

use quadriga_core::{C32, C64};

/// The type of a value or of a buffer's elements.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[allow(missing_docs)]
pub enum Type {
    /// Stored as a byte, 0 or 1.
    Bool,
    U8,
    I32,
    U32,
    I64,
    U64,
    F32,
    F64,
    C32,
    C64,
}

impl Type {
    /// Every type.
    pub const ALL: [Type; 10] = {
        use Type::*;
        [Bool, U8, I32, U32, I64, U64, F32, F64, C32, C64]
    };

    /// The bytes in one element.
    pub const fn size(self) -> usize {
        match self {
            Type::Bool | Type::U8 => 1,
            Type::I32 | Type::U32 | Type::F32 => 4,
            Type::I64 | Type::U64 | Type::F64 | Type::C32 => 8,
            Type::C64 => 16,
        }
    }

    /// Whether this is a signed or unsigned integer. `Bool` is not.
    pub const fn is_integer(self) -> bool {
        matches!(self, Type::U8 | Type::I32 | Type::U32 | Type::I64 | Type::U64)
    }

    /// Whether this is `I32` or `I64`.
    pub const fn is_signed_integer(self) -> bool {
        matches!(self, Type::I32 | Type::I64)
    }

    /// Whether this is `F32` or `F64`.
    pub const fn is_float(self) -> bool {
        matches!(self, Type::F32 | Type::F64)
    }

    /// Whether this is `C32` or `C64`.
    pub const fn is_complex(self) -> bool {
        matches!(self, Type::C32 | Type::C64)
    }

    /// The type of a complex number's parts; any other type itself.
    pub const fn part(self) -> Type {
        match self {
            Type::C32 => Type::F32,
            Type::C64 => Type::F64,
            other => other,
        }
    }
}

/// A Rust type that a formula can hold.
pub trait Typed: Copy + Into<Literal> + sealed::Sealed + Send + Sync + 'static {
    /// Its name in formulas.
    const TYPE: Type;

    /// The literal's value, if it has this type.
    fn from_literal(literal: Literal) -> Option<Self>;
}

mod sealed {
    pub trait Sealed {}
}

macro_rules! literals {
    ($($name:ident($type:ty),)*) => {
        /// One typed value. Two are equal when their types and bits are.
        #[derive(Clone, Copy, Debug)]
        #[allow(missing_docs)]
        pub enum Literal {
            $($name($type),)*
        }

        impl Literal {
            /// The value's type.
            pub const fn ty(self) -> Type {
                match self {
                    $(Literal::$name(_) => Type::$name,)*
                }
            }

            /// # Safety
            /// `place` has room for an element of the value's type.
            pub(crate) unsafe fn write_to(self, place: *mut u8) {
                match self {
                    // SAFETY: the caller's promise.
                    $(Literal::$name(value) => unsafe { place.cast::<$type>().write_unaligned(value) },)*
                }
            }
        }

        $(
            impl From<$type> for Literal {
                fn from(value: $type) -> Self {
                    Literal::$name(value)
                }
            }

            impl sealed::Sealed for $type {}

            impl Typed for $type {
                const TYPE: Type = Type::$name;

                fn from_literal(literal: Literal) -> Option<Self> {
                    if let Literal::$name(value) = literal { Some(value) } else { None }
                }
            }
        )*
    };
}

literals! {
    Bool(bool),
    U8(u8),
    I32(i32),
    U32(u32),
    I64(i64),
    U64(u64),
    F32(f32),
    F64(f64),
    C32(C32),
    C64(C64),
}

impl Literal {
    /// `value` converted to `ty` as by `as`; infinities give an integer type's extremes.
    pub fn number(ty: Type, value: f64) -> Literal {
        match ty {
            Type::Bool => Literal::Bool(value > 0.0),
            Type::U8 => Literal::U8(value as u8),
            Type::I32 => Literal::I32(value as i32),
            Type::U32 => Literal::U32(value as u32),
            Type::I64 => Literal::I64(value as i64),
            Type::U64 => Literal::U64(value as u64),
            Type::F32 => Literal::F32(value as f32),
            Type::F64 => Literal::F64(value),
            Type::C32 => Literal::C32(C32::new(value as f32, 0.0)),
            Type::C64 => Literal::C64(C64::new(value, 0.0)),
        }
    }

    /// The value's bits, zero-extended. The first `ty().size()` little-endian bytes are the element.
    pub fn to_bits(self) -> u128 {
        match self {
            Literal::Bool(x) => x.into(),
            Literal::U8(x) => x.into(),
            Literal::I32(x) => x.cast_unsigned().into(),
            Literal::U32(x) => x.into(),
            Literal::I64(x) => x.cast_unsigned().into(),
            Literal::U64(x) => x.into(),
            Literal::F32(x) => x.to_bits().into(),
            Literal::F64(x) => x.to_bits().into(),
            Literal::C32(z) => u128::from(z.re.to_bits()) | u128::from(z.im.to_bits()) << 32,
            Literal::C64(z) => u128::from(z.re.to_bits()) | u128::from(z.im.to_bits()) << 64,
        }
    }

    /// The value of type `ty` with these low bits. A `Bool` is the lowest bit.
    pub fn from_bits(ty: Type, bits: u128) -> Literal {
        let single = |shift: u32| f32::from_bits((bits >> shift) as u32);
        let double = |shift: u32| f64::from_bits((bits >> shift) as u64);
        match ty {
            Type::Bool => Literal::Bool(bits & 1 == 1),
            Type::U8 => Literal::U8(bits as u8),
            Type::I32 => Literal::I32(bits as i32),
            Type::U32 => Literal::U32(bits as u32),
            Type::I64 => Literal::I64(bits as i64),
            Type::U64 => Literal::U64(bits as u64),
            Type::F32 => Literal::F32(single(0)),
            Type::F64 => Literal::F64(double(0)),
            Type::C32 => Literal::C32(C32::new(single(0), single(32))),
            Type::C64 => Literal::C64(C64::new(double(0), double(64))),
        }
    }
}

impl PartialEq for Literal {
    fn eq(&self, other: &Self) -> bool {
        self.ty() == other.ty() && self.to_bits() == other.to_bits()
    }
}

impl Eq for Literal {}

impl Hash for Literal {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.to_bits().hash(state);
    }
}
