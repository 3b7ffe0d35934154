//! Oclgrind's simulator files.
//!
//! ```text
//! vecadd.cl     # the program
//! vecadd        # the kernel
//! 1024 1 1      # the global size
//! 16 1 1        # the size of a group
//! <size=4096 range=0:1:1023>
//! <size=8 int dump> 3 4
//! ```
//!
//! Each parameter has a header in angle brackets, then its values unless the header gives them.

use std::path::Path;

use quadriga_opencl::bare::{Parameter, Space};

use super::document::Document;
use super::read::compare_all_if_none_is_chosen;
use super::{Argument, Binding, Buffer, Case, Number, Scalar, Type};
use super::{declaration, load_program, read_text, values};
use crate::{Error, Result};

/// `signature` gives nothing if the program does not build. The case then has no arguments.
pub(crate) fn read(
    path: &Path,
    signature: impl FnOnce(&Case) -> Result<Option<Vec<Parameter>>>,
) -> Result<Case> {
    let text = read_text(path)?;
    let document = Document { path, text: &text };
    let mut words = Words { document: &document, rest: split(&text) };
    let mut case = words.launch()?;
    let Some(parameters) = signature(&case)? else { return Ok(case) };
    for parameter in parameters {
        let open = words.next(&format!("a header for {}", parameter.name))?;
        if open != "<" {
            let message = format!("expected a header for {}, such as <size=4>", parameter.name);
            return Err(words.error(open, message));
        }
        let binding = words.binding(open, &parameter, &case.source)?;
        case.origin.arguments.push(document.place(offset_of(open, &text)));
        case.arguments.push(Argument { name: parameter.name, binding });
    }
    if let Some(extra) = words.rest.next() {
        return Err(words.error(extra, "this follows the kernel's last argument"));
    }
    compare_all_if_none_is_chosen(&mut case);
    case.validate()?;
    Ok(case)
}

/// The words outside comments. An angle bracket is a word of its own.
fn split(text: &str) -> impl Iterator<Item = &str> {
    let lines = text.lines().map(|line| line.split('#').next().unwrap_or_default());
    let pieces = lines.flat_map(str::split_whitespace).flat_map(|w| w.split_inclusive(['<', '>']));
    let words = pieces.flat_map(|piece| {
        let (word, bracket) = piece.split_at(piece.trim_end_matches(['<', '>']).len());
        [word, bracket]
    });
    words.filter(|word| !word.is_empty())
}

fn offset_of(word: &str, text: &str) -> usize {
    word.as_ptr().addr() - text.as_ptr().addr()
}

#[derive(Default)]
struct Header<'a> {
    size: Option<usize>,
    scalar: Option<Scalar>,
    fill: Option<&'a str>,
    range: Option<&'a str>,
    flags: Vec<&'a str>,
}

struct Words<'a, I: Iterator<Item = &'a str>> {
    document: &'a Document<'a>,
    rest: I,
}

impl<'a, I: Iterator<Item = &'a str>> Words<'a, I> {
    fn error(&self, word: &str, message: impl std::fmt::Display) -> Error {
        self.document.error(offset_of(word, self.document.text), message)
    }

    fn next(&mut self, what: &str) -> Result<&'a str> {
        let end = self.document.text.trim_end().len();
        self.rest.next().ok_or_else(|| self.document.error(end, format!("the file lacks {what}")))
    }

    fn size(&self, word: &str) -> Result<usize> {
        let size = word.parse().ok().filter(|size| *size > 0);
        size.ok_or_else(|| self.error(word, format!("{word:?} is not a size, 1 or more")))
    }

    fn sizes(&mut self, what: &str) -> Result<(Vec<usize>, &'a str)> {
        let words = [self.next(what)?, self.next(what)?, self.next(what)?];
        Ok((words.iter().map(|word| self.size(word)).collect::<Result<_>>()?, words[0]))
    }

    fn launch(&mut self) -> Result<Case> {
        let (file, kernel) = (self.next("a program's file")?, self.next("a kernel's name")?);
        let (mut global, _) = self.sizes("three global sizes")?;
        let (mut local, first) = self.sizes("three sizes of a group")?;
        if global.iter().zip(&local).any(|(all, group)| all % group != 0) {
            return Err(self.error(first, format!("{local:?} does not divide {global:?}")));
        }
        // As in Oclgrind, dimensions of size 1 at the end do not count.
        while let [_, .., 1] = global[..] {
            global.pop();
            local.pop();
        }
        // Oclgrind itself looks in the working folder.
        let folder = self.document.folder();
        let beside = folder.join(file);
        let path = if beside.exists() || !Path::new(file).exists() { beside } else { file.into() };
        let (source, options) =
            load_program(&path, &[], folder).map_err(|e| self.error(file, e))?;
        let (local, mut case) = (Some(local), Case::default());
        case.origin.kernel = Some(self.document.place(offset_of(kernel, self.document.text)));
        Ok(Case { source, options, kernel: kernel.into(), global, local, ..case })
    }

    fn header(&mut self) -> Result<Header<'a>> {
        let mut header = Header::default();
        loop {
            let word = self.next("the > that ends a header")?;
            match word.split_once('=').unwrap_or((word, "")) {
                (">", _) => return Ok(header),
                ("size", size) if !size.is_empty() => header.size = Some(self.size(size)?),
                ("fill", fill) if !fill.is_empty() => header.fill = Some(fill),
                ("range", range) if !range.is_empty() => header.range = Some(range),
                ("dump" | "hex" | "null" | "noinit" | "ro" | "wo", "") => header.flags.push(word),
                _ => {
                    let choices =
                        "size=, fill=, range=, a type, dump, hex, null, noinit, ro and wo";
                    let unknown = || self.error(word, format!("a header takes {choices}"));
                    let scalar = Scalar::all().find(|scalar| scalar.name() == word);
                    header.scalar = Some(scalar.ok_or_else(unknown)?);
                }
            }
        }
    }

    fn binding(&mut self, open: &str, parameter: &Parameter, source: &str) -> Result<Binding> {
        let header = self.header()?;
        let has = |flag| header.flags.contains(&flag);
        if has("null") {
            return Ok(Binding::Null);
        }
        let size = header.size.ok_or_else(|| self.error(open, "the header lacks size="))?;
        if parameter.space == Space::Local {
            return Ok(Binding::Local { bytes: size });
        }
        let name = parameter.type_name.replace("void", "uchar");
        let declared = declaration::parse(&name, source).ok();
        let scalar = header.scalar.or_else(|| declared.as_ref()?.scalar()).ok_or_else(|| {
            self.error(
                open,
                format!("the values of a {name} need a type in the header, such as int"),
            )
        })?;
        if size % scalar.size() != 0 {
            return Err(self.error(open, format!("{size} bytes are no count of {}", scalar.name())));
        }
        let mut bytes = values::zeros(&scalar.into(), size / scalar.size())
            .map_err(|message| self.error(open, message))?;
        if !has("noinit") {
            self.fill(&header, scalar, &mut bytes)?;
        }
        // The header's type only says how the values are written.
        let element = declared.filter(|declared| size % declared.size() == 0);
        let element = element.unwrap_or(scalar.into());
        if parameter.space != Space::Private {
            let buffer = Buffer::new(element, bytes);
            Ok(Binding::Buffer(Buffer {
                output: has("dump"),
                is_undefined: has("noinit"),
                ..buffer
            }))
        } else if element.size() == size {
            Ok(Binding::Value { element, bytes })
        } else {
            let element = Type::bytes(size).map_err(|error| self.error(open, error))?;
            Ok(Binding::Value { element, bytes })
        }
    }

    fn fill(&mut self, header: &Header<'a>, scalar: Scalar, bytes: &mut [u8]) -> Result<()> {
        let is_hex = header.flags.contains(&"hex") && !scalar.is_float();
        let number = |words: &Self, word: &str| {
            let hex = || i128::from_str_radix(word.trim_start_matches("0x"), 16).ok();
            let number = if is_hex { hex().map(Number::Integer) } else { Number::parse(word) };
            number.ok_or_else(|| words.error(word, format!("{word:?} is not a number")))
        };
        let count = bytes.len() / scalar.size();
        let range = match header.range.map(|range| (range, Vec::from_iter(range.split(':')))) {
            None => None,
            Some((range, parts)) => {
                let [start, step, end] = parts[..] else {
                    return Err(self.error(range, "a range is start:step:end"));
                };
                let (start, step) = (number(self, start)?, number(self, step)?);
                let steps = (number(self, end)?.to_f64() - start.to_f64()) / step.to_f64();
                if (steps + 1e-6).floor() + 1.0 != count as f64 {
                    return Err(self.error(range, format!("the range must give {count} values")));
                }
                Some((range, start, step))
            }
        };
        for (index, place) in bytes.chunks_exact_mut(scalar.size()).enumerate() {
            let (word, value) = match (header.fill, range) {
                (Some(fill), _) => (fill, number(self, fill)?),
                (_, Some((range, Number::Integer(start), Number::Integer(step)))) => (
                    range,
                    Number::Integer(start.saturating_add(step.saturating_mul(index as i128))),
                ),
                (_, Some((range, start, step))) => {
                    (range, Number::Float(start.to_f64() + step.to_f64() * index as f64))
                }
                _ => {
                    let word = self.next("some of an argument's values")?;
                    if word == "<" {
                        let message =
                            format!("the argument before has {index} of its {count} values");
                        return Err(self.error(word, message));
                    }
                    (word, number(self, word)?)
                }
            };
            scalar.write(value, place).map_err(|message| self.error(word, message))?;
        }
        Ok(())
    }
}
