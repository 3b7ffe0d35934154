//! One `[[arg]]` of a TOML case.

use std::ops::Range;

use super::document::{Item, Table};
use super::read::{ATOL, RTOL, tolerance};
use super::{Argument, Binding, Buffer, Type, declaration, values};
use crate::{Place, Result};

const KEYS: &[&[&str]] = &[
    &["name"],
    &["type"],
    &["value"],
    &["len", "length", "count"],
    &["init", "data"],
    &["output"],
    &["expect", "expected"],
    &["compare"],
    RTOL,
    ATOL,
    &["tolerance"],
    &["offset"],
    &["same_as", "alias", "buffer"],
    &["local_bytes"],
    &["local"],
    &["null"],
];

/// Gives the argument, and the line that best stands for it.
pub(super) fn read(item: Item<'_>, index: usize, source: &str) -> Result<(Argument, Place)> {
    let table = item.table(KEYS)?;
    let name = table.read("name", Item::string)?.map_or_else(|| format!("arg{index}"), Into::into);
    let telling = ["same_as", "type", "local_bytes"].into_iter().find_map(|key| table.get(key));
    Ok((
        Argument { name, binding: binding(&table, index, source)? },
        telling.unwrap_or(item).place(),
    ))
}

fn binding(table: &Table<'_>, position: usize, source: &str) -> Result<Binding> {
    let is_set = |key| table.read(key, Item::flag).map(|flag| flag == Some(true));
    let element = || {
        let item = table.need("type", "\"float\"")?;
        declaration::parse(item.string()?, source).map_err(|message| item.error(message))
    };
    if let Some(buffer) = table.get("same_as") {
        table.only(&["name", "type", "same_as", "offset"], "a buffer that is bound again")?;
        Ok(Binding::Same { buffer: buffer.string()?.into(), offset: offset(table)? })
    } else if let Some(bytes) = table.get("local_bytes") {
        table.only(&["name", "type", "local", "local_bytes"], "local memory")?;
        Ok(Binding::Local { bytes: bytes.size(1)? })
    } else if is_set("local")? {
        table.only(&["name", "type", "local", "len"], "local memory")?;
        let count = table.need("len", "64")?.size(1)?;
        Ok(Binding::Local { bytes: count.saturating_mul(element()?.size()) })
    } else if is_set("null")? {
        table.only(&["name", "type", "null"], "a null pointer")?;
        Ok(Binding::Null)
    } else if let Some(value) = table.get("value") {
        table
            .only(&["name", "type", "value"], "an argument with a value, unlike one with init,")?;
        let element = element()?;
        Ok(Binding::Value { bytes: values::read(value, &element, Some(1), position)?, element })
    } else {
        buffer(table, position, element()?).map(Binding::Buffer)
    }
}

fn offset(table: &Table<'_>) -> Result<usize> {
    Ok(table.read("offset", |item| item.size(0))?.unwrap_or(0))
}

fn buffer(table: &Table<'_>, position: usize, element: Type) -> Result<Buffer> {
    let count = table.read("len", |item| {
        let count = item.size(1)?;
        values::check_size(&element, count).map_err(|message| item.error(message))?;
        Ok(count)
    })?;
    let count_of = |bytes: &Vec<u8>| bytes.len() / element.size();
    let init = table.read("init", |item| values::read(item, &element, count, position))?;
    let count = count.or(init.as_ref().map(count_of));
    let expect = table.read("expect", |item| values::read(item, &element, count, position))?;
    let count = count.or(expect.as_ref().map(count_of)).ok_or_else(|| {
        table.whole.error("the argument needs a value, or else len for a buffer, or local_bytes")
    })?;
    let output = table.read("output", Item::flag)?;
    if let (Some(false), Some(expect)) = (output, table.get("expect")) {
        return Err(expect.error("a buffer with expect is an output; remove output = false"));
    }
    let bytes = match init {
        Some(bytes) => bytes,
        None => values::zeros(&element, count).map_err(|message| table.whole.error(message))?,
    };
    Ok(Buffer {
        element,
        bytes,
        is_undefined: table.get("init").is_some_and(|init| init.string().ok() == Some("undefined")),
        offset: offset(table)?,
        output: output.unwrap_or(table.get("compare").is_some() && expect.is_none()),
        expect,
        compare: table
            .read("compare", |item| item.list().map(range).collect())?
            .unwrap_or_default(),
        tolerance: tolerance(table)?,
    })
}

fn range(item: Item<'_>) -> Result<Range<usize>> {
    match item.list().collect::<Vec<_>>()[..] {
        [start, end] => Ok(start.size(0)?..end.size(1)?),
        _ => Err(item.must_be("a list of [first, past the last] elements, as in [[0, 16]]")),
    }
}
