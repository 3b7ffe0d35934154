//! The header of a `.npy` file.
//!
//! `npyz` parses the type, and its own parser of Python literals the dictionary. Its
//! `NpyHeader` is not used, as that trusts the header's length and multiplies the shape unchecked.

use std::io::{self, Read};
use std::ops::Range;

use npyz::TypeStr;
use py_literal::Value;

use crate::error::quoted;
use crate::{Error, ErrorKind};

/// NumPy's own limit on the dictionary's length.
const LONGEST: usize = 10_000;
/// The literal parser's time is exponential in the depth of brackets; a plain array has two pairs.
const MOST_BRACKETS: usize = 4;

/// What an array is read as.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Reading {
    /// A matrix of finite values.
    Matrix,
    /// One column of any values, in the order stored, whatever the shape.
    Flat,
}

#[derive(Clone)]
pub(crate) struct Header {
    pub dtype: TypeStr,
    pub shape: Vec<usize>,
    pub fortran_order: bool,
    pub reading: Reading,
    pub is_row_major: bool,
    pub is_vector: bool,
    pub rows: usize,
    pub cols: usize,
    /// The rows that are read.
    pub band: Range<usize>,
    /// The bytes before the payload.
    pub size: usize,
}

impl Header {
    pub fn read(stream: &mut dyn Read, reading: Reading) -> Result<Self, Error> {
        let mut fill = |buffer: &mut [u8]| {
            stream.read_exact(buffer).map_err(|error| match error.kind() {
                io::ErrorKind::UnexpectedEof => {
                    Error::malformed("the file is truncated: it ends inside its .npy header")
                }
                _ => Error::reading(error),
            })
        };
        let mut start = [0; 8];
        fill(&mut start)?;
        let length_bytes = match start {
            [.., 1, 0] => 2,
            [.., 2 | 3, 0] => 4,
            [.., major, minor] => {
                return Err(Error::unsupported(format!(
                    "the .npy format version is {major}.{minor}; Quadriga reads 1.0, 2.0 and 3.0"
                )));
            }
        };
        let mut length = [0; 4];
        fill(&mut length[..length_bytes])?;
        let length = u32::from_le_bytes(length) as usize;
        if length > LONGEST {
            return Err(Error::malformed(format!(
                "the .npy header claims {length} bytes, and the limit is {LONGEST}"
            )));
        }
        let mut text = vec![0; length];
        fill(&mut text)?;
        Self::parse(&text, start.len() + length_bytes + length, reading)
    }

    pub fn item_bytes(&self) -> usize {
        self.dtype.size_field() as usize
    }

    /// How many items apart the neighbours along each axis are stored.
    pub fn strides(&self) -> Vec<usize> {
        let stride = |axis: usize| {
            let inner = if self.fortran_order { 0..axis } else { axis + 1..self.shape.len() };
            self.shape[inner].iter().fold(1, |stride: usize, &size| stride.saturating_mul(size))
        };
        (0..self.shape.len()).map(stride).collect()
    }

    fn parse(text: &[u8], size: usize, reading: Reading) -> Result<Self, Error> {
        let damaged = |fault: &str| {
            Error::malformed(format!("the .npy header is damaged ({fault}): {}", quoted(text)))
        };
        // Python 2 put an L after long integers.
        let source = String::from_utf8_lossy(text).replace("L,", ",").replace("L)", ")");
        if source.contains("[(") {
            return Err(Error::unsupported(
                "the array holds records with named fields; save a plain array, as from \
                 numpy.lib.recfunctions.structured_to_unstructured(a)",
            ));
        }
        let is_shallow = source.matches(['(', '[', '{']).count() <= MOST_BRACKETS;
        let Some(Ok(Value::Dict(items))) = is_shallow.then(|| source.trim().parse()) else {
            return Err(damaged("it is not a plain Python dictionary"));
        };
        let item = |name: &str| {
            let is_named = |key: &Value| key.as_string().is_some_and(|key| key == name);
            items.iter().find(|(key, _)| is_named(key)).map(|(_, value)| value)
        };

        let dtype = item("descr").and_then(|descr| descr.as_string()?.parse().ok());
        let dtype = dtype.ok_or_else(|| damaged("'descr' must be a NumPy type"))?;
        let Some(&Value::Boolean(fortran_order)) = item("fortran_order") else {
            return Err(damaged("'fortran_order' must be True or False"));
        };
        let dimension = |value: &Value| u128::try_from(value.as_integer()?).ok();
        let shape: Vec<u128> = item("shape")
            .and_then(|shape| shape.as_tuple()?.iter().map(dimension).collect())
            .ok_or_else(|| damaged("'shape' must be a tuple of sizes"))?;

        let (rows, cols) = match shape[..] {
            _ if reading == Reading::Flat => {
                (shape.iter().fold(1, |items: u128, &size| items.saturating_mul(size)), 1)
            }
            [] => (1, 1),
            [rows] => (rows, 1),
            [rows, cols] => (rows, cols),
            _ => {
                return Err(Error::unsupported(format!(
                    "the array has {} dimensions, {shape:?}, and a matrix has at most 2; reshape \
                     it, or save one slice",
                    shape.len()
                )));
            }
        };
        if rows.max(cols) > isize::MAX as u128 {
            let cause = format!("{rows} x {cols} is beyond the largest dimension, {}", isize::MAX);
            return Err(Error::new(ErrorKind::TooLarge, cause));
        }
        let (rows, cols) = (rows as usize, cols as usize);
        let is_row_major = !fortran_order && rows > 1 && cols > 1;
        let is_vector = shape.len() < 2;
        let shape = shape.iter().map(|&size| size.min(isize::MAX as u128) as usize).collect();
        Ok(Header {
            dtype,
            shape,
            fortran_order,
            reading,
            is_row_major,
            is_vector,
            rows,
            cols,
            band: 0..rows,
            size,
        })
    }
}
