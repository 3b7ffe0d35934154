//! The numbers on one line. Usual spellings take one pass; the rest go out of line.

use quadriga_core::{C64, Scalar};

use super::header::{Field, Header};
use crate::error::{Position, quoted};
use crate::{Error, Symmetry};

/// What remains of an entry's line.
pub(super) struct Fields<'a> {
    line: &'a [u8],
    rest: &'a [u8],
    header: &'a Header,
}

impl<'a> Fields<'a> {
    #[inline]
    pub fn new(line: &'a [u8], header: &'a Header) -> Self {
        Fields { line, rest: line, header }
    }

    /// The next number as a row or column up to `limit`, counted from 0.
    #[inline(always)]
    pub fn index(&mut self, axis: &str, limit: usize) -> Result<usize, Error> {
        let text = self.rest.trim_ascii_start();
        let (mut index, mut length) = (0usize, 0);
        while let Some(digit @ b'0'..=b'9') = text.get(length) {
            index = index.wrapping_mul(10).wrapping_add(usize::from(digit - b'0'));
            length += 1;
        }
        let cannot_wrap = length <= usize::MAX.ilog10() as usize;
        if cannot_wrap && (1..=limit).contains(&index) && ends_word(&text[length..]) {
            self.rest = &text[length..];
            return Ok(index - 1);
        }
        self.unusual_index(axis, limit)
    }

    /// The value that ends the line, which belongs at `at`.
    #[inline(always)]
    pub fn value<T: Scalar>(mut self, at: Position) -> Result<T, Error> {
        let re = if self.header.field == Field::Pattern { 1.0 } else { self.real(at)? };
        let im = if T::IS_COMPLEX { self.real(at)? } else { 0.0 };
        if !self.rest.trim_ascii_start().is_empty() {
            return Err(self.wrong_count(&format!("extra text {}", quoted(self.rest))));
        }
        if self.header.field == Field::Integer && re.fract() != 0.0 {
            return Err(Error::malformed(format!(
                "the value at {at} is {re}, but the banner says integer; change it to real"
            )));
        }
        let value = C64::new(re, im);
        let value =
            if at.0 == at.1 { on_diagonal(value, self.header.symmetry, at)? } else { value };
        Ok(T::from_c64(value))
    }

    #[inline(always)]
    fn real(&mut self, at: Position) -> Result<f64, Error> {
        let text = self.rest.trim_ascii_start();
        match fast_float2::parse_partial::<f64, _>(text) {
            Ok((value, length)) if value.is_finite() && ends_word(&text[length..]) => {
                self.rest = &text[length..];
                Ok(value)
            }
            _ => self.unusual_real(at),
        }
    }

    #[inline(never)]
    fn unusual_index(&mut self, axis: &str, limit: usize) -> Result<usize, Error> {
        let word = self.word()?;
        let shown = quoted(word);
        Err(Error::malformed(match whole_number(word) {
            Some(0) => format!(
                "the {axis} index is 0, but Matrix Market counts from 1; add 1 to every index"
            ),
            Some(index) if index <= limit as u128 => return Ok(index as usize - 1),
            Some(_) => format!(
                "the {axis} index {shown} is out of range: the size line says {} x {}",
                self.header.rows, self.header.cols
            ),
            None => {
                format!("the {axis} index {shown} is not a positive whole number{}", hint(word))
            }
        }))
    }

    #[inline(never)]
    fn unusual_real(&mut self, at: Position) -> Result<f64, Error> {
        let word = self.word()?;
        let value = fast_float2::parse(word).ok().or_else(|| fortran_real(word));
        let fault = match value {
            Some(value) if value.is_finite() => return Ok(value),
            Some(value) if value.is_nan() => "is NaN; every value must be finite",
            Some(_) if word.iter().any(u8::is_ascii_digit) => {
                "overflows f64; scale the matrix down"
            }
            Some(_) => "is infinite; every value must be finite",
            None => {
                let (shown, hint) = (quoted(word), hint(word));
                let cause = format!("the value {shown} at {at} is not a number{hint}");
                return Err(Error::malformed(cause));
            }
        };
        Err(Error::not_finite(format!("the value {} at {at} {fault}", quoted(word))))
    }

    fn word(&mut self) -> Result<&'a [u8], Error> {
        let text = self.rest.trim_ascii_start();
        let length = text.iter().position(u8::is_ascii_whitespace).unwrap_or(text.len());
        if length == 0 {
            return Err(self.wrong_count("a number is missing"));
        }
        self.rest = &text[length..];
        Ok(&text[..length])
    }

    #[cold]
    fn wrong_count(&self, fault: &str) -> Error {
        Error::malformed(format!(
            "{fault}: by the banner, each line holds \"{}\", and this one is {}",
            self.header.entry_fields().join(" "),
            quoted(self.line)
        ))
    }
}

#[inline]
fn ends_word(rest: &[u8]) -> bool {
    rest.first().is_none_or(u8::is_ascii_whitespace)
}

/// A count or an index, also as MATLAB and `numpy.savetxt` print one: `3.000e+00`.
pub(super) fn whole_number(word: &[u8]) -> Option<u128> {
    const LARGEST_EXACT: f64 = (1u64 << 53) as f64;
    let text = str::from_utf8(word).ok()?;
    text.parse().ok().or_else(|| {
        let value = text.parse::<f64>().ok()?;
        ((0.0..LARGEST_EXACT).contains(&value) && value.fract() == 0.0).then_some(value as u128)
    })
}

/// Fortran's `1.5D+03`, and its `0.15-100`, which drops the letter for an exponent of three digits.
fn fortran_real(word: &[u8]) -> Option<f64> {
    let (mantissa, exponent) = match word.iter().position(|byte| b"dD".contains(byte)) {
        Some(letter) => (&word[..letter], &word[letter + 1..]),
        None => match word.split_last_chunk::<4>()? {
            (mantissa, exponent @ [b'+' | b'-', ..]) if mantissa.contains(&b'.') => {
                (mantissa, &exponent[..])
            }
            _ => return None,
        },
    };
    fast_float2::parse([mantissa, b"e", exponent].concat()).ok()
}

/// Advice on a word that is not a number, ready to follow the complaint.
pub(super) fn hint(word: &[u8]) -> &'static str {
    if word.contains(&b',') || word.contains(&b';') {
        "; separate numbers with spaces, and write a decimal point, not a decimal comma or \
         thousands separators"
    } else if word.starts_with(b"#") {
        "; comments start with %"
    } else if !word.is_ascii() {
        "; write digits, signs and spaces in plain ASCII"
    } else {
        ""
    }
}

/// Holds a diagonal value to the banner's symmetry.
fn on_diagonal(value: C64, symmetry: Symmetry, at: Position) -> Result<C64, Error> {
    /// The relative imaginary part that computing B·Bᴴ can leave on the diagonal.
    const ROUNDING: f64 = 4.0 * f64::EPSILON;
    let (rule, fault) = match symmetry {
        Symmetry::SkewSymmetric if value != C64::ZERO => ("zero", "is not zero".into()),
        Symmetry::Hermitian if value.im.abs() > ROUNDING * value.re.abs() => {
            ("real", format!("has the imaginary part {:e}", value.im))
        }
        Symmetry::Hermitian => return Ok(value.re.into()),
        _ => return Ok(value),
    };
    Err(Error::malformed(format!(
        "the banner says {symmetry}, so the diagonal must be {rule}, but the value at {at} \
         {fault}; correct the value or the banner"
    )))
}
