//! One point of the declared space.

use std::collections::BTreeMap;
use std::fmt;

use serde::{Deserialize, Serialize};

use crate::space::PARAMETERS;
use crate::{Family, Number, Parameter, Target};

/// A family, with one of the declared values for each of its parameters. There is no other way to
/// make one, so only those numbers ever reach a kernel's source.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(try_from = "Written", into = "Written")]
pub struct Variant {
    family: Family,
    values: [u16; PARAMETERS],
}

#[derive(Serialize, Deserialize)]
struct Written {
    family: Family,
    #[serde(flatten)]
    values: BTreeMap<Parameter, i64>,
}

impl Variant {
    /// Takes the values in the order of [`Family::parameters`], or says which is not declared.
    pub fn new(family: Family, values: &[u16]) -> Result<Variant, String> {
        let names = family.parameters().iter().map(|(parameter, _)| *parameter);
        let values = names.zip(values.iter().map(|&value| value.into())).collect();
        Written { family, values }.try_into()
    }

    /// The kernel that it is a variant of.
    pub fn family(&self) -> Family {
        self.family
    }

    /// The value of a parameter, or 0 if the family does not have it.
    pub fn get(&self, parameter: Parameter) -> usize {
        self.values[parameter as usize].into()
    }

    /// Each parameter of the family, with its value.
    pub fn values(&self) -> impl Iterator<Item = (Parameter, usize)> {
        self.family.parameters().iter().map(|&(parameter, _)| (parameter, self.get(parameter)))
    }

    /// One of the [`Family::size`] combinations of values, which may break a constraint.
    pub fn nth(family: Family, mut index: usize) -> Variant {
        let mut values = [0; PARAMETERS];
        for (parameter, choices) in family.parameters().iter().rev() {
            values[*parameter as usize] = choices[index % choices.len()];
            index /= choices.len();
        }
        Variant { family, values }
    }

    /// The combinations that lie `distance` steps away along the parameters' lists.
    pub(crate) fn at_distance(&self, distance: usize) -> Vec<Variant> {
        let mut reached = vec![(*self, distance)];
        for &(parameter, choices) in self.family.parameters() {
            let own = choices.partition_point(|&value| value < self.values[parameter as usize]);
            let step = |(mut variant, left): (Variant, usize)| {
                choices.iter().enumerate().filter_map(move |(index, &value)| {
                    variant.values[parameter as usize] = value;
                    Some((variant, left.checked_sub(index.abs_diff(own))?))
                })
            };
            reached = reached.into_iter().flat_map(step).collect();
        }
        reached.into_iter().filter_map(|(variant, left)| (left == 0).then_some(variant)).collect()
    }

    /// The portable variant that needs no tuning and no check.
    pub fn safe(target: &Target, number: Number) -> Variant {
        let variant = if target.is_serial {
            let (count, bytes) = target.registers;
            let item_cols = if count < 32 { 4 } else { 8 };
            let depth = 128 / number.parts() as u16;
            Variant::new(Family::Packed, &[192, 128, depth, 3, item_cols, bytes as u16])
        } else {
            let side = if target.max_items < 256 { 32 } else { 64 };
            Variant::new(Family::Tiled, &[side, side, 64 / number.bytes() as u16, 4, 4, 16])
        };
        variant.expect("the defaults are declared values")
    }

    /// A variant for the device's tensor cores that takes no more than is documented.
    pub(crate) fn modest_tensor(target: &Target, number: Number) -> Option<Variant> {
        let parts = number.parts() as u16;
        let depth = if number.needs_f64() { 8 } else { 16 } / parts;
        let instructions = [(16, 8), (8, 4 * parts)].into_iter();
        let mut variants = instructions.filter_map(|(mma_rows, mma_depth)| {
            let values = [128 / parts, 64, depth, 3, 2, 2, mma_rows, mma_depth, 16, 0];
            Variant::new(Family::Tensor, &values).ok()
        });
        variants.find(|variant| !variant.is_wide(number) && variant.suits(target, number))
    }
}

impl TryFrom<Written> for Variant {
    type Error = String;

    fn try_from(Written { family, values: mut written }: Written) -> Result<Variant, String> {
        let mut values = [0; PARAMETERS];
        for &(parameter, choices) in family.parameters() {
            let name = parameter.name();
            let Some(value) = written.remove(&parameter) else {
                return Err(format!("the {family} kernel needs `{name}`, one of {choices:?}"));
            };
            let Some(&choice) = choices.iter().find(|&&choice| i64::from(choice) == value) else {
                return Err(format!("`{name}` is {value}, and must be one of {choices:?}"));
            };
            values[parameter as usize] = choice;
        }
        match written.into_keys().next() {
            Some(extra) => Err(format!("the {family} kernel has no `{}`", extra.name())),
            None => Ok(Variant { family, values }),
        }
    }
}

impl From<Variant> for Written {
    fn from(variant: Variant) -> Written {
        let values = variant.values().map(|(parameter, value)| (parameter, value as i64));
        Written { family: variant.family, values: values.collect() }
    }
}

impl fmt::Display for Variant {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{}", self.family)?;
        self.values().try_for_each(|(name, value)| write!(formatter, " {}={value}", name.name()))
    }
}
