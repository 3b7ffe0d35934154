//! What `init`, `expect` and `value` may say.

use quadriga_core::Bytes;
use toml::de::DeValue;

use super::document::Item;
use super::{MOST_BYTES, Number, Type, npy};
use crate::Result;

const CHOICES: &str = "a list, a number, \"zeros\", \"ones\", \"iota\", \"random\" or a .npy file";

pub(super) fn check_size(element: &Type, count: usize) -> std::result::Result<usize, String> {
    count.checked_mul(element.size()).filter(|size| *size <= MOST_BYTES).ok_or_else(|| {
        format!(
            "{count} of {element} are more than a buffer's limit of {}",
            Bytes(MOST_BYTES as u64)
        )
    })
}

pub(super) fn zeros(element: &Type, count: usize) -> std::result::Result<Vec<u8>, String> {
    let (size, mut bytes) = (check_size(element, count)?, Vec::new());
    bytes.try_reserve_exact(size).map_err(|_| format!("no memory for {}", Bytes(size as u64)))?;
    bytes.resize(size, 0);
    Ok(bytes)
}

/// How many elements `scalars` numbers make, if that agrees with `count`.
pub(super) fn elements_in(
    scalars: usize,
    element: &Type,
    count: Option<usize>,
) -> std::result::Result<usize, String> {
    let each = element.slots().len();
    match count {
        Some(count) if scalars != count * each => {
            Err(format!("{scalars} values, but {count} of {element} take {}", count * each))
        }
        None if scalars == 0 => Err("no values".into()),
        None if !scalars.is_multiple_of(each) => {
            Err(format!("{scalars} values, but each {element} takes {each}"))
        }
        _ => Ok(scalars / each),
    }
}

/// The bytes of `count` elements, or of as many as `item` lists, for the argument at `position`.
pub(super) fn read(
    item: Item<'_>,
    element: &Type,
    count: Option<usize>,
    position: usize,
) -> Result<Vec<u8>> {
    let pattern = |number: &dyn Fn(usize) -> Number| {
        let count = count.ok_or_else(|| item.error(format!("this {} needs a len", item.key)))?;
        let mut bytes = zeros(element, count).map_err(|message| item.error(message))?;
        for index in 0..count * element.slots().len() {
            element.set(&mut bytes, index, number(index)).map_err(|message| item.error(message))?;
        }
        Ok(bytes)
    };
    let scalar = |index: usize| element.slots()[index % element.slots().len()].scalar;
    match item.value.get_ref() {
        DeValue::Array(_) | DeValue::Table(_) => listed(item, element, count),
        DeValue::String(word) if Number::parse(word).is_none() => match word.as_ref() {
            "zeros" | "zero" | "undefined" => pattern(&|_| Number::Integer(0)),
            "ones" => pattern(&|_| Number::Integer(1)),
            "iota" => pattern(&|index| match scalar(index).is_float() {
                true => Number::Integer(index as i128),
                // Narrow integers wrap round.
                false => scalar(index).read(&(index as u64).to_le_bytes()),
            }),
            "random" => {
                pattern(&|index| match (scalar(index).is_float(), noise(position, index)) {
                    (true, bits) => Number::Float((bits >> 11) as f64 / (1u64 << 52) as f64 - 1.0),
                    (false, bits) => Number::Integer((bits % 100).into()),
                })
            }
            name if name.to_lowercase().ends_with(".npy") => {
                npy::read(&item.path()?, element, count).map_err(|error| item.error(error))
            }
            _ => Err(item.must_be(CHOICES)),
        },
        _ => {
            let number = item.number()?;
            pattern(&|_| number)
        }
    }
}

/// SplitMix64. It is part of the format: a case's data must be the same in every release.
/// Each argument has its own stretch of the sequence, longer than any buffer.
fn noise(position: usize, index: usize) -> u64 {
    let mut bits =
        (((position as u64) << 40) + index as u64 + 1).wrapping_mul(0x9e37_79b9_7f4a_7c15);
    bits = (bits ^ (bits >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    bits = (bits ^ (bits >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
    bits ^ (bits >> 31)
}

fn listed(item: Item<'_>, element: &Type, count: Option<usize>) -> Result<Vec<u8>> {
    let mut leaves = Vec::new();
    flatten(item, element, 0, &mut leaves)?;
    let count = elements_in(leaves.len(), element, count)
        .map_err(|message| item.error(format!("{} has {message}", item.key)))?;
    let mut bytes = zeros(element, count).map_err(|message| item.error(message))?;
    for (index, leaf) in leaves.into_iter().enumerate() {
        element.set(&mut bytes, index, leaf.number()?).map_err(|message| leaf.error(message))?;
    }
    Ok(bytes)
}

/// Lists the numbers in memory order. `depth` tables are open around `item`.
fn flatten<'a>(
    item: Item<'a>,
    element: &Type,
    depth: usize,
    leaves: &mut Vec<Item<'a>>,
) -> Result<()> {
    match item.value.get_ref() {
        DeValue::Array(_) => item.list().try_for_each(|one| flatten(one, element, depth, leaves)),
        DeValue::Table(_) => {
            let mut members: Vec<_> = item.entries()?.collect();
            while !members.is_empty() {
                let path = &element.slots()[leaves.len() % element.slots().len()].path;
                let name = path.split('.').nth(depth + 1).and_then(|name| name.split('[').next());
                let name =
                    name.ok_or_else(|| item.error(format!("{element} has no more members")))?;
                let found = members.iter().position(|member| member.key == name);
                let found =
                    found.ok_or_else(|| item.error(format!("the member {name} is next")))?;
                flatten(members.swap_remove(found), element, depth + 1, leaves)?;
            }
            Ok(())
        }
        _ => {
            leaves.push(item);
            Ok(())
        }
    }
}
