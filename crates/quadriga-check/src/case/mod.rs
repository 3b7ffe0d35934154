//! One launch of one kernel, as plain data.

mod declaration;
mod document;
mod npy;
mod number;
mod read;
mod read_argument;
mod save;
pub(crate) mod sim;
mod types;
mod values;

use std::fs;
use std::ops::Range;
use std::path::Path;
use std::time::Duration;

pub use number::{Number, Scalar};
use quadriga_core::Bytes;
use quadriga_opencl::{Program, ProgramBuilder, bare};
use serde::{Deserialize, Serialize};
pub use types::{Slot, Type};

use crate::{Error, Outputs, Place, Result};

/// The newest version of the format that can be read, and the one that is written.
const FORMAT: u32 = 1;
/// The largest buffer, and the largest data file.
const MOST_BYTES: usize = 1 << 32;
/// The longest case file. Long data belongs in `.npy` files.
const MOST_TEXT: usize = 64 << 20;

/// One launch of one kernel, with its data and what it should give.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Case {
    /// The whole program, with its options' macros defined and its includes inlined. `#line`
    /// directives, if there are any, tell where each part came from.
    pub source: String,
    /// The options that are left for the driver: no `-D`, `-U` or `-I`.
    pub options: String,
    /// The kernel's name.
    pub kernel: String,
    /// The work-items along each of 1 to 3 dimensions.
    pub global: Vec<usize>,
    /// The size of a work-group. Without one, it is the kernel's required size or a chosen [`Group`](crate::Group).
    pub local: Option<Vec<usize>>,
    /// The first global id along each dimension.
    pub offset: Option<Vec<usize>>,
    /// One for each of the kernel's parameters, with different names.
    pub arguments: Vec<Argument>,
    /// For the buffers that have none of their own.
    pub tolerance: Tolerance,
    /// The case's own time limit.
    pub timeout: Option<Duration>,
    /// Where its parts stand in its file. It takes no part in comparing cases.
    #[serde(skip)]
    pub origin: Origin,
}

/// What is given for one parameter.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Argument {
    /// What messages and other arguments call it.
    pub name: String,
    /// What the kernel gets.
    pub binding: Binding,
}

/// What a kernel gets for a parameter.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Binding {
    /// A scalar, vector or struct.
    Value {
        /// Its type.
        element: Type,
        /// One element.
        bytes: Vec<u8>,
    },
    /// A pointer to global or constant memory.
    Buffer(Buffer),
    /// A pointer into another argument's buffer.
    Same {
        /// The name of an argument that is a [`Binding::Buffer`].
        buffer: String,
        /// The element pointed to.
        offset: usize,
    },
    /// A pointer to local memory.
    Local {
        /// How much each work-group gets.
        bytes: usize,
    },
    /// A null pointer.
    Null,
}

/// Global or constant memory.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Buffer {
    /// The type of its elements.
    pub element: Type,
    /// Its contents before the launch: one element or more.
    #[serde(with = "serde_bytes")]
    pub bytes: Vec<u8>,
    /// Whether Oclgrind is to take its contents as uninitialised. `bytes` are then zeros.
    pub is_undefined: bool,
    /// The element that the kernel's pointer points to.
    pub offset: usize,
    /// Whether it is compared after the launch. It is anyway if it has `expect`.
    pub output: bool,
    /// Its right contents after the launch, as long as `bytes`.
    #[serde(with = "serde_bytes")]
    pub expect: Option<Vec<u8>>,
    /// The elements that are compared, in rising order. If there are no ranges, all are.
    pub compare: Vec<Range<usize>>,
    /// Overrides the case's.
    pub tolerance: Tolerance,
}

impl Buffer {
    /// A buffer that is not compared.
    pub fn new(element: Type, bytes: Vec<u8>) -> Buffer {
        let (is_undefined, offset, output, expect, compare, tolerance) = Default::default();
        Buffer { element, bytes, is_undefined, offset, output, expect, compare, tolerance }
    }

    /// How many elements it has.
    pub fn count(&self) -> usize {
        self.bytes.len() / self.element.size()
    }

    /// Whether its contents after the launch matter.
    pub fn is_compared(&self) -> bool {
        self.output || self.expect.is_some()
    }
}

/// How far a float may be from its reference: `absolute + relative × |reference|`. What is not
/// given has a default that suits the type and the data.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Tolerance {
    /// `rtol` in a file.
    pub relative: Option<f64>,
    /// `atol` in a file.
    pub absolute: Option<f64>,
}

/// Where a case's parts stand in its file, for mistakes that only a compiler can reveal.
#[derive(Clone, Debug, Default)]
pub struct Origin {
    /// The line that names the kernel.
    pub kernel: Option<Place>,
    pub(crate) arguments: Vec<Place>,
}

impl PartialEq for Origin {
    fn eq(&self, _: &Origin) -> bool {
        true
    }
}

impl Case {
    /// Reads a TOML case, with its source and data.
    pub fn load(path: impl AsRef<Path>) -> Result<Case> {
        read::read(path.as_ref())
    }

    /// The buffers, each with its index among the arguments and its name.
    pub fn buffers(&self) -> impl Iterator<Item = (usize, &str, &Buffer)> {
        self.arguments.iter().enumerate().filter_map(|(index, argument)| match &argument.binding {
            Binding::Buffer(buffer) => Some((index, argument.name.as_str(), buffer)),
            _ => None,
        })
    }

    /// What each argument should hold after the launch.
    pub fn expected(&self) -> Outputs {
        let mut expected = vec![None; self.arguments.len()];
        self.buffers().for_each(|(index, _, buffer)| expected[index] = buffer.expect.clone());
        expected
    }

    /// Whether any buffer says what it should hold.
    pub fn has_expect(&self) -> bool {
        self.buffers().any(|(.., buffer)| buffer.expect.is_some())
    }

    /// Checks what the fields' descriptions demand. Running and saving a case do this first.
    pub fn validate(&self) -> Result<()> {
        let dimensions = self.global.len();
        let fits = |sizes: &Option<Vec<_>>| sizes.as_ref().is_none_or(|s| s.len() == dimensions);
        if !(1..=3).contains(&dimensions) || !fits(&self.local) || !fits(&self.offset) {
            return Err(Error::new("global, local and offset need the same 1 to 3 dimensions"));
        }
        if self.global.iter().chain(self.local.iter().flatten()).any(|&size| size == 0) {
            return Err(Error::new("a global or local size is 0"));
        }
        for (index, argument) in self.arguments.iter().enumerate() {
            let is_repeated = self.arguments[..index].iter().any(|one| one.name == argument.name);
            let flaw =
                if is_repeated { Some("is named twice".into()) } else { self.flaw(argument) };
            if let Some(flaw) = flaw {
                return Err(
                    self.mistake_in(index, format!("the argument {} {flaw}", argument.name))
                );
            }
        }
        Ok(())
    }

    fn flaw(&self, argument: &Argument) -> Option<String> {
        let outside = |offset: usize, buffer: &Buffer| {
            let count = buffer.count();
            (offset >= count).then(|| format!("has the offset {offset} in {count} elements"))
        };
        match &argument.binding {
            Binding::Value { element, bytes } => (bytes.len() != element.size())
                .then(|| format!("has {} bytes, which is not one {element}", bytes.len())),
            Binding::Buffer(buffer @ Buffer { element, bytes, expect, compare, .. }) => {
                if bytes.is_empty() || !bytes.len().is_multiple_of(element.size()) {
                    Some(format!("has {} bytes, which is no count of {element}", bytes.len()))
                } else if expect.as_ref().is_some_and(|expect| expect.len() != bytes.len()) {
                    Some("has an expect of another length".into())
                } else if compare.iter().any(|range| range.is_empty() || range.end > buffer.count())
                    || !compare.is_sorted_by(|one, next| one.end <= next.start)
                {
                    Some(format!("must compare rising ranges of its {} elements", buffer.count()))
                } else {
                    outside(buffer.offset, buffer)
                }
            }
            Binding::Same { buffer, offset } => match self.buffers().find(|one| one.1 == buffer) {
                Some((.., buffer)) => outside(*offset, buffer),
                None => Some(format!("is the same as {buffer:?}, but no buffer has that name")),
            },
            Binding::Local { bytes } => (*bytes == 0).then(|| "has no local memory".into()),
            Binding::Null => None,
        }
    }

    /// An error at the line of an argument, if the case came from a file.
    pub(crate) fn mistake_in(&self, argument: usize, message: String) -> Error {
        Error { message, place: self.origin.arguments.get(argument).cloned().map(Box::new) }
    }
}

/// A program's inlined text and remaining options. `-I` folders are relative to `folder`.
fn load_program(file: &Path, options: &[String], folder: &Path) -> Result<(String, String)> {
    let add = |program: ProgramBuilder, word: &str| {
        Ok(program.options(&shlex::try_quote(word).map_err(Error::new)?))
    };
    let (mut program, mut words) = (Program::from_file(file), options.iter());
    while let Some(word) = words.next() {
        let lacking = || Error::new(format!("the option {word} lacks a value"));
        program = match word.as_str() {
            "-I" => program.include_dir(folder.join(words.next().ok_or_else(lacking)?)),
            "-D" | "-U" => add(program, &format!("{word}{}", words.next().ok_or_else(lacking)?))?,
            word => match word.strip_prefix("-I") {
                Some(include) => program.include_dir(folder.join(include)),
                None => add(program, word)?,
            },
        };
    }
    let program = program.include_dir(folder).load().map_err(Error::new)?;
    let (text, flags) = bare::text_and_options(&program);
    Ok((text.into(), flags.into()))
}

/// The contents of a regular file of at most `limit` bytes.
fn read_file(path: &Path, limit: usize) -> Result<Vec<u8>> {
    let cannot = |why: String| Error::new(format!("cannot read {}: {why}", path.display()));
    let metadata = fs::metadata(path).map_err(|error| cannot(error.to_string()))?;
    if !metadata.is_file() {
        return Err(cannot("it is not a file".into()));
    }
    if metadata.len() > limit as u64 {
        let (size, limit) = (Bytes(metadata.len()), Bytes(limit as u64));
        return Err(cannot(format!("it has {size}, and the limit is {limit}")));
    }
    fs::read(path).map_err(|error| cannot(error.to_string()))
}

/// A case file's text, without a byte order mark.
pub(crate) fn read_text(path: &Path) -> Result<String> {
    let text = String::from_utf8(read_file(path, MOST_TEXT)?)
        .map_err(|_| Error::new(format!("{} is not UTF-8 text; save it so", path.display())))?;
    Ok(text.trim_start_matches('\u{feff}').into())
}
