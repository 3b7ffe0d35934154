//! What the C and the Python program both need to know of a case.

use std::ops::Range;

use quadriga_check::{Binding, Buffer, Case, Number, Scalar, Slot, Type, tolerance};

/// One scalar in each of some elements of a buffer.
pub struct Comparison<'a> {
    pub argument: usize,
    pub slot: &'a Slot,
    pub stride: usize,
    pub elements: Range<usize>,
    pub relative: f64,
    pub absolute: f64,
}

pub fn comparisons(case: &Case) -> Vec<Comparison<'_>> {
    let mut comparisons = Vec::new();
    for (argument, _, buffer) in case.buffers() {
        let Some(expect) = &buffer.expect else { continue };
        let whole = 0..buffer.count();
        let ranges = if buffer.compare.is_empty() { &[whole][..] } else { &buffer.compare };
        for (index, slot) in buffer.element.slots().iter().enumerate() {
            let (relative, absolute) = tolerance(case, buffer, index, expect);
            comparisons.extend(ranges.iter().cloned().map(|elements| {
                let stride = buffer.element.size();
                Comparison { argument, slot, stride, elements, relative, absolute }
            }));
        }
    }
    comparisons
}

/// The index of the buffer that an argument points into, and how many bytes into it.
pub fn pointer(case: &Case, index: usize) -> Option<(usize, usize)> {
    let in_bytes = |buffer: &Buffer, offset: usize| offset * buffer.element.size();
    match &case.arguments[index].binding {
        Binding::Buffer(buffer) => Some((index, in_bytes(buffer, buffer.offset))),
        Binding::Same { buffer, offset } => {
            let (owner, _, buffer) = case.buffers().find(|(_, name, _)| name == buffer)?;
            Some((owner, in_bytes(buffer, *offset)))
        }
        _ => None,
    }
}

/// Data as a flat array of one scalar type. Structs and halves become bytes.
pub struct Array<'a> {
    pub scalar: Scalar,
    bytes: &'a [u8],
}

impl<'a> Array<'a> {
    pub fn new(element: &Type, bytes: &'a [u8]) -> Array<'a> {
        let scalar = element.scalar().filter(|&scalar| scalar != Scalar::Half);
        Array { scalar: scalar.unwrap_or(Scalar::Uchar), bytes }
    }

    pub fn len(&self) -> usize {
        self.bytes.len() / self.scalar.size()
    }

    pub fn is_zero(&self) -> bool {
        self.bytes.iter().all(|&byte| byte == 0)
    }

    /// The values with commas between them, in rows behind `indent` if there are many. `spell` is
    /// given each value and its usual text.
    pub fn listed(&self, indent: &str, spell: impl Fn(Number, String) -> String) -> String {
        const ROW: usize = 8;
        let value = |bytes| spell(self.scalar.read(bytes), self.scalar.show(bytes));
        let values: Vec<_> = self.bytes.chunks(self.scalar.size()).map(value).collect();
        if values.len() <= ROW {
            return values.join(", ");
        }
        let rows = values.chunks(ROW).map(|row| format!("\n{indent}    {},", row.join(", ")));
        rows.collect::<String>() + "\n" + indent
    }
}

/// `text` as it stands between double quotes, in C and in Python. No trigraph is left.
pub fn escaped(text: &str) -> String {
    let (mut escaped, mut previous) = (String::new(), ' ');
    for letter in text.chars() {
        match letter {
            '"' | '\\' => escaped.extend(['\\', letter]),
            '\n' => escaped += "\\n",
            '?' if previous == '?' => escaped += "\\077",
            _ if letter.is_ascii_control() => escaped += &format!("\\{:03o}", letter as u32),
            _ => escaped.push(letter),
        }
        previous = letter;
    }
    escaped
}

/// `text` as string literals in a row, one for each line.
pub fn literal_lines(text: &str, indent: &str) -> String {
    text.split_inclusive('\n').map(|line| format!("\n{indent}\"{}\"", escaped(line))).collect()
}
