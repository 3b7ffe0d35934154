//! The number in one cell, and whether the cells agree on their decimal mark.

use quadriga_core::C64;

use crate::Error;
use crate::error::quoted;

#[derive(Clone, Copy)]
pub(super) struct Number {
    pub value: C64,
    pub is_complex: bool,
}

/// A real number, or a complex one such as `1+2j`, `(1+2j)` or `1+2i`. The decimal mark is a point
/// or a comma. The result need not be finite.
pub(super) fn number(cell: &[u8]) -> Option<Number> {
    if let Ok(re) = fast_float2::parse::<f64, _>(cell) {
        return Some(Number { value: re.into(), is_complex: false });
    }
    let mut text = match cell {
        [b'(', inner @ .., b'i' | b'j', b')'] => &cell[1..inner.len() + 2],
        _ => cell,
    }
    .to_vec();
    text.iter_mut().filter(|byte| **byte == b',').for_each(|byte| *byte = b'.');
    let (first, length) = fast_float2::parse_partial::<f64, _>(&text).ok()?;
    let value = match &text[length..] {
        [] => return Some(Number { value: first.into(), is_complex: false }),
        [b'i' | b'j'] => C64::new(0.0, first),
        [b'+', b'i' | b'j'] => C64::new(first, 1.0),
        [b'-', b'i' | b'j'] => C64::new(first, -1.0),
        [im @ .., b'i' | b'j'] if matches!(im[0], b'+' | b'-') => {
            C64::new(first, fast_float2::parse(im).ok()?)
        }
        _ => return None,
    };
    Some(Number { value, is_complex: true })
}

/// Whether a cell is a name, and not a number, a misspelt one or the mark of a missing one.
pub(super) fn is_name(cell: &[u8]) -> bool {
    let text = String::from_utf8_lossy(cell);
    let is_missing =
        ["NA", "N/A", "#N/A", "NULL", "-"].iter().any(|mark| text.eq_ignore_ascii_case(mark))
            || cell.starts_with(b"Err:")
            || matches!(cell, [b'#', b'A'..=b'Z', .., b'!' | b'?']);
    let starts_with_digit =
        text.chars().find(|c| c.is_alphanumeric()).is_some_and(char::is_numeric);
    !is_missing && !starts_with_digit && number(cell).is_none()
}

/// Whether two cells could be one number, cut at its decimal comma.
pub(super) fn could_be_halves(whole: &[u8], fraction: &[u8]) -> bool {
    let is_digits = |text: &[u8]| !text.is_empty() && text.iter().all(u8::is_ascii_digit);
    let before_exponent = fraction.split(|byte| b"eE".contains(byte)).next().unwrap_or_default();
    is_digits(whole.strip_prefix(b"-").unwrap_or(whole)) && is_digits(before_exponent)
}

/// Whether a header is that of a list of entries, such as `row,col,value`.
pub(super) fn names_entries(header: &[&[u8]]) -> bool {
    let is = |name: &[u8], choices: [&str; 3]| {
        choices.iter().any(|choice| name.eq_ignore_ascii_case(choice.as_bytes()))
    };
    matches!(header, [row, col, _] if is(row, ["i", "row", "rows"]) && is(col, ["j", "col", "column"]))
}

/// Why a cell that is not a finite number is refused. `column` counts from 0.
pub(super) fn complaint(cell: &[u8], column: usize) -> Error {
    let place = format!("in column {}", column + 1);
    if cell.is_empty() {
        return Error::malformed(format!(
            "the cell {place} is empty; write 0 where a zero is meant"
        ));
    }
    let shown = quoted(cell);
    if let Some(Number { value, .. }) = number(cell) {
        let fault = match value.is_nan() {
            true => "is NaN; every value must be finite",
            false if cell.iter().any(u8::is_ascii_digit) => "overflows f64; scale the matrix down",
            false => "is infinite; every value must be finite",
        };
        return Error::not_finite(format!("the value {shown} {place} {fault}"));
    }
    let advice = if !cell.is_ascii() {
        "write digits and signs in plain ASCII, without thousands separators or units"
    } else if cell.iter().any(u8::is_ascii_whitespace) && !is_name(cell) {
        "separate cells with commas, semicolons or tabs, and write no thousands separators or units"
    } else {
        "below the header, write only numbers, without thousands separators or units"
    };
    Error::malformed(format!("the value {shown} {place} is not a number; {advice}"))
}

/// The first cell with a decimal mark. `1,234` and `1.234` may be over a thousand, so a file must
/// keep to one mark, and one that is unusual beside its separator must show that it is decimal.
pub(super) struct Marks {
    usual: u8,
    first: Option<(u8, String, u64)>,
    is_decimal: bool,
}

impl Marks {
    pub fn new(separator: u8) -> Self {
        Marks { usual: if separator == b';' { b',' } else { b'.' }, first: None, is_decimal: false }
    }

    pub fn note(&mut self, cell: &[u8], line: u64) -> Result<(), Error> {
        let Some(at) = cell.iter().position(|byte| b".,".contains(byte)) else { return Ok(()) };
        let (mark, example, its_line) =
            self.first.get_or_insert_with(|| (cell[at], quoted(cell), line));
        if *mark != cell[at] {
            return Err(Error::malformed(format!(
                "{} here and {example} on line {its_line} have different marks, so one may \
                 separate thousands; write one decimal mark throughout, and no thousands separators",
                quoted(cell)
            )));
        }
        let whole = cell[..at].strip_prefix(b"-").unwrap_or(&cell[..at]);
        let could_group = matches!(whole, [b'1'..=b'9', more @ ..] if more.len() < 3)
            && matches!(cell[at + 1..], [b'0'..=b'9', b'0'..=b'9', b'0'..=b'9']);
        self.is_decimal |= !could_group;
        Ok(())
    }

    pub fn check(&self) -> Result<(), Error> {
        match &self.first {
            Some((mark, example, line)) if *mark != self.usual && !self.is_decimal => {
                Err(Error::malformed(format!(
                    "{example} may have a decimal mark or a thousands separator, and no other cell \
                     tells which; write no thousands separators, and '{}' as the decimal mark",
                    char::from(self.usual)
                ))
                .on_line(*line))
            }
            _ => Ok(()),
        }
    }
}
