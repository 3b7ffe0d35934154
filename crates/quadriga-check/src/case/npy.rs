//! Buffers as NumPy files: of any shape and number type, taken in the order of the file.
//!
//! Matrix readers do not serve here: they have two dimensions, and round 64-bit integers.

use std::path::Path;

use super::values::{elements_in, zeros};
use super::{MOST_BYTES, Scalar, Type, read_file};
use crate::{Error, Result};

const MAGIC: &[u8] = b"\x93NUMPY";

struct Array<'a> {
    /// Records have none.
    scalar: Option<Scalar>,
    is_big_endian: bool,
    data: &'a [u8],
}

pub(super) fn read(path: &Path, element: &Type, count: Option<usize>) -> Result<Vec<u8>> {
    let file = read_file(path, MOST_BYTES + (1 << 16))?;
    let bytes = parse(&file, element).and_then(|array| convert(&array, element, count));
    bytes.map_err(|message| Error::new(format!("{}: {message}", path.display())))
}

fn parse<'a>(file: &'a [u8], element: &Type) -> std::result::Result<Array<'a>, String> {
    let split = match file.strip_prefix(MAGIC).ok_or("it is not a NumPy file")? {
        [1, 0, a, b, rest @ ..] => rest.split_at_checked(u16::from_le_bytes([*a, *b]).into()),
        [2 | 3, 0, a, b, c, d, rest @ ..] => {
            rest.split_at_checked(u32::from_le_bytes([*a, *b, *c, *d]) as usize)
        }
        _ => None,
    };
    let damaged = "its header is damaged, or of an unknown version";
    let (header, data) = split.ok_or(damaged)?;
    let header = String::from_utf8_lossy(header).replace('"', "'").replace(' ', "");
    let after = |key: &str| header.rsplit_once(key).map(|(_, rest)| rest).ok_or(damaged);
    let mut sizes = after("'shape':(")?.split(')').next().unwrap_or_default().split_terminator(',');
    let items = sizes.try_fold(1usize, |all, size| all.checked_mul(size.parse().ok()?));
    let (items, descr) = (items.ok_or(damaged)?, after("'descr':")?);

    let (scalar, item_size) = if descr.starts_with('[') {
        if descr.contains("'>") || descr.contains("'|O") {
            return Err("its records must be little-endian numbers".into());
        }
        (None, element.size())
    } else {
        let name = descr.split('\'').nth(1).ok_or(damaged)?;
        let (code, parts) = match name.trim_start_matches(['<', '>', '|', '=']) {
            "b1" => ("u1", 1),
            "c8" => ("f4", 2),
            "c16" => ("f8", 2),
            code => (code, 1),
        };
        let scalar = Scalar::all().find(|scalar| scalar.numpy_code() == code);
        let scalar = scalar.ok_or_else(|| format!("OpenCL has no type like its dtype {name:?}"))?;
        (Some(scalar), parts * scalar.size())
    };
    if items.checked_mul(item_size) != Some(data.len()) {
        let hint =
            if scalar.is_none() { "; records need the padding of OpenCL's struct" } else { "" };
        let found = data.len();
        return Err(format!("it has {found} bytes for {items} items of {item_size} bytes{hint}"));
    }
    Ok(Array { scalar, is_big_endian: descr.starts_with("'>"), data })
}

fn convert(
    array: &Array<'_>,
    element: &Type,
    count: Option<usize>,
) -> std::result::Result<Vec<u8>, String> {
    let Array { scalar, is_big_endian, data } = *array;
    let is_padded = element.slots().len() == 3;
    let is_whole = match count {
        Some(count) => data.len() == count * element.size(),
        None => !data.is_empty() && data.len().is_multiple_of(element.size()),
    };
    // Copying keeps padding, and the bits of each NaN.
    let is_image = match (scalar, element.scalar()) {
        (None, _) | (Some(Scalar::Uchar), None) => true,
        (given, wanted) => given == wanted && !is_big_endian && !(is_padded && count.is_none()),
    };
    if is_image && is_whole {
        return Ok(data.into());
    }
    let scalar = scalar.ok_or_else(|| {
        format!("it has {} records, and len is {}", data.len() / element.size(), count.unwrap_or(1))
    })?;
    let count = elements_in(data.len() / scalar.size(), element, count)
        .map_err(|message| format!("it has {message}"))?;
    let mut bytes = zeros(element, count)?;
    for (index, item) in data.chunks_exact(scalar.size()).enumerate() {
        let word = &mut [0; 8][..item.len()];
        word.copy_from_slice(item);
        if is_big_endian {
            word.reverse();
        }
        element.set(&mut bytes, index, scalar.read(word))?;
    }
    Ok(bytes)
}

/// A file that holds `bytes` as they are: as numbers, or as bytes if they are structs.
pub(super) fn encode(element: &Type, bytes: &[u8]) -> Vec<u8> {
    let scalar = element.scalar().unwrap_or(Scalar::Uchar);
    let (code, rows) = (scalar.numpy_code(), bytes.len() / element.size());
    let shape = match element.size() / scalar.size() {
        1 => format!("({rows},)"),
        columns => format!("({rows}, {columns})"),
    };
    let header = format!("{{'descr': '<{code}', 'fortran_order': False, 'shape': {shape}, }}");
    // The data starts at byte 128.
    [MAGIC, &[1, 0, 118, 0], format!("{header:<117}\n").as_bytes(), bytes].concat()
}
