//! The types of values and of buffers' elements, laid out as OpenCL C lays them out.

use std::fmt::{self, Display};
use std::str::FromStr;

use serde::{Deserialize, Serialize};

use super::{Number, Scalar, declaration};
use crate::Error;

/// The largest struct.
const MOST_BYTES: usize = 1 << 16;

/// A scalar, vector or struct type. It is parsed from and shown as OpenCL C: `float`, `int4` or
/// `struct { int id; float3 at[2]; }`.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Type {
    spelling: String,
    size: usize,
    alignment: usize,
    slots: Vec<Slot>,
}

/// One of the scalars that a [`Type`] is made of.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Slot {
    /// What follows an element's name to select it: nothing, `.x` or `.at[1].z`.
    pub path: String,
    /// Its type.
    pub scalar: Scalar,
    /// In bytes, from the element's start.
    pub offset: usize,
}

/// A member of a struct.
pub(super) struct Field {
    pub name: String,
    pub element: Type,
    /// The length, if it is an array.
    pub count: Option<usize>,
}

impl Type {
    /// A struct of `count` bytes, for a value whose type is not known. `count` is 1 to 65,536.
    pub fn bytes(count: usize) -> Result<Type, Error> {
        format!("struct {{ uchar bytes[{count}]; }}").parse()
    }

    /// In bytes, with padding.
    pub fn size(&self) -> usize {
        self.size
    }

    /// Its scalars, in order. Padding has none.
    pub fn slots(&self) -> &[Slot] {
        &self.slots
    }

    /// The type of its components, unless it is a struct.
    pub fn scalar(&self) -> Option<Scalar> {
        (!self.spelling.starts_with("struct")).then(|| self.slots[0].scalar)
    }

    /// Every scalar of the elements in `bytes`: its type, and the bytes from its start on.
    pub fn scalars<'a>(&'a self, bytes: &'a [u8]) -> impl Iterator<Item = (Scalar, &'a [u8])> {
        bytes.chunks_exact(self.size).flat_map(|element| {
            self.slots.iter().map(move |slot| (slot.scalar, &element[slot.offset..]))
        })
    }

    /// Stores `number` as scalar `index` of the elements in `bytes`.
    pub(super) fn set(&self, bytes: &mut [u8], index: usize, number: Number) -> Result<(), String> {
        let (element, slot) = (index / self.slots.len(), &self.slots[index % self.slots.len()]);
        slot.scalar.write(number, &mut bytes[element * self.size + slot.offset..])
    }

    /// A scalar or vector type, by its name in OpenCL C.
    pub(crate) fn built_in(name: &str) -> Option<Type> {
        let (scalar, lanes) = name.split_at(name.trim_end_matches(char::is_numeric).len());
        let scalar = Scalar::all().find(|one| one.name() == scalar)?;
        let lanes: usize = match lanes {
            "" => return Some(scalar.into()),
            "2" | "3" | "4" | "8" | "16" => lanes.parse().ok()?,
            _ => return None,
        };
        let slot = |lane| {
            let path = match lanes {
                ..=4 => format!(".{}", &"xyzw"[lane..=lane]),
                _ => format!(".s{lane:x}"),
            };
            Slot { path, scalar, offset: lane * scalar.size() }
        };
        let (size, slots) = (lanes.next_power_of_two() * scalar.size(), (0..lanes).map(slot));
        Some(Type { spelling: name.into(), size, alignment: size, slots: slots.collect() })
    }

    pub(super) fn structure(fields: &[Field], is_packed: bool) -> Result<Type, String> {
        let attribute = if is_packed { "__attribute__((packed)) " } else { "" };
        let spelling = format!("struct {attribute}{{ ");
        let mut whole = Type { spelling, size: 0, alignment: 1, slots: Vec::new() };
        for Field { name, element, count } in fields {
            let alignment = if is_packed { 1 } else { element.alignment };
            whole.alignment = whole.alignment.max(alignment);
            whole.size = whole.size.next_multiple_of(alignment);
            let subscript = |index| count.map(|_| format!("[{index}]")).unwrap_or_default();
            for index in 0..count.unwrap_or(1) {
                whole.slots.extend(element.slots.iter().map(|slot| Slot {
                    path: format!(".{name}{}{}", subscript(index), slot.path),
                    scalar: slot.scalar,
                    offset: whole.size + slot.offset,
                }));
                whole.size += element.size;
                if whole.size > MOST_BYTES {
                    return Err(format!("a struct may have at most {MOST_BYTES} bytes"));
                }
            }
            whole.spelling += &format!("{element} {name}{}; ", subscript(count.unwrap_or(1)));
        }
        if whole.slots.is_empty() {
            return Err("a struct needs at least one member".into());
        }
        whole.size = whole.size.next_multiple_of(whole.alignment);
        whole.spelling.push('}');
        Ok(whole)
    }
}

impl From<Scalar> for Type {
    fn from(scalar: Scalar) -> Type {
        let (size, slots) = (scalar.size(), vec![Slot { path: String::new(), scalar, offset: 0 }]);
        Type { spelling: scalar.name().into(), size, alignment: size, slots }
    }
}

impl FromStr for Type {
    type Err = Error;

    fn from_str(spelling: &str) -> Result<Type, Error> {
        declaration::parse(spelling, "").map_err(Error::new)
    }
}

impl Display for Type {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&self.spelling)
    }
}
