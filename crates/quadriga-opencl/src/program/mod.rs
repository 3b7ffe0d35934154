//! Programs as users write them, made into one self-contained text that knows no device.

mod files;
mod inline;
pub mod lexer;
mod locations;
mod macros;
mod options;

use std::fmt::{self, Display};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use files::{Files, Origin};
pub(crate) use locations::with_user_lines;
pub use macros::expand_macros;
use options::Options;

use crate::compiler::NvidiaOptions;
use crate::{Error, Result};

/// Everything that a driver is given to build a program.
pub(crate) struct Source {
    pub name: String,
    /// With the options' macros defined and every include inlined.
    pub text: String,
    /// The options that are left for the driver.
    pub flags: String,
    pub nvidia: Option<NvidiaOptions>,
    pub digest: blake3::Hash,
}

/// OpenCL C source with its includes and options. It belongs to no device: each one builds it on
/// its first launch there, once for all its kernels. Clones are cheap.
#[derive(Clone)]
pub struct Program(Arc<Source>);

impl Program {
    /// Starts a program from text. Build errors refer to it by `name`.
    pub fn from_source(name: &str, text: impl Into<String>) -> ProgramBuilder {
        ProgramBuilder::new(Origin::Memory { name: name.into(), text: text.into() })
    }

    /// Starts a program from a file, which [`load`](ProgramBuilder::load) reads.
    pub fn from_file(path: impl AsRef<Path>) -> ProgramBuilder {
        ProgramBuilder::new(Origin::Disk(path.as_ref().into()))
    }

    /// Declares one of the program's kernels. The name is checked at the first launch.
    ///
    /// # Safety
    /// Launches are checked against the kernel's signature, but not against what it does. With
    /// the sizes and arguments that it is launched with, the kernel must stay within its views,
    /// write nothing through a `const` pointer, and have no data race or other undefined
    /// behaviour. On a CPU driver, it runs in this process's own memory.
    pub unsafe fn kernel(&self, name: &str) -> Kernel {
        let mut key = [0; 16];
        let mut hasher = blake3::Hasher::new_keyed(self.0.digest.as_bytes());
        hasher.update(name.as_bytes()).finalize_xof().fill(&mut key);
        let (source, key) = (self.0.clone(), u128::from_ne_bytes(key));
        Kernel(Arc::new(Entry { source, name: name.into(), key }))
    }

    pub(crate) fn source(&self) -> &Source {
        &self.0
    }
}

impl fmt::Debug for Program {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_tuple("Program").field(&self.0.name).finish()
    }
}

/// One kernel of a [`Program`], ready to be launched on any device. Clones are cheap.
#[derive(Clone)]
pub struct Kernel(Arc<Entry>);

struct Entry {
    source: Arc<Source>,
    name: String,
    /// Equal for kernels of the same name in programs of the same text and options.
    key: u128,
}

impl Kernel {
    /// The kernel's name in its program.
    pub fn name(&self) -> &str {
        &self.0.name
    }

    pub(crate) fn source(&self) -> &Source {
        &self.0.source
    }

    pub(crate) fn key(&self) -> u128 {
        self.0.key
    }
}

impl fmt::Debug for Kernel {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "Kernel({:?} in {:?})", self.0.name, self.0.source.name)
    }
}

/// A [`Program`]'s options and includes. Mistakes in them are reported by [`load`](Self::load).
#[derive(Clone, Debug)]
#[must_use = "call `load` to get the program"]
pub struct ProgramBuilder {
    origin: Origin,
    options: Options,
    headers: Vec<(String, String)>,
    nvidia: Option<NvidiaOptions>,
    first_mistake: Option<String>,
}

impl ProgramBuilder {
    fn new(origin: Origin) -> ProgramBuilder {
        let (options, headers) = Default::default();
        ProgramBuilder { origin, options, headers, nvidia: None, first_mistake: None }
    }

    /// Adds compiler options, split and quoted as in a POSIX shell. `-D`, `-U` and `-I` work on
    /// every driver, whatever their length.
    pub fn options(mut self, options: &str) -> Self {
        self.first_mistake = self.first_mistake.or(self.options.parse(options).err());
        self
    }

    /// Defines a macro, replacing an earlier definition. The value must fit on one line.
    pub fn define(mut self, name: impl AsRef<str>, value: impl Display) -> Self {
        let defined = self.options.define(name.as_ref(), &value.to_string());
        self.first_mistake = self.first_mistake.or(defined.err());
        self
    }

    /// Adds a folder to search for includes.
    pub fn include_dir(mut self, path: impl AsRef<Path>) -> Self {
        self.options.include_dirs.push(PathBuf::from(path.as_ref()));
        self
    }

    /// Adds an include file that exists only in memory.
    pub fn header(mut self, name: impl Into<String>, text: impl Into<String>) -> Self {
        self.headers.push((name.into(), text.into()));
        self
    }

    /// On NVIDIA, limits each work-item's registers, and enlarges the program's one array in local
    /// memory to `local_bytes` by a route that may fail. Other drivers see neither.
    #[doc(hidden)]
    pub fn for_nvidia(self, registers: usize, local_bytes: Option<usize>) -> Self {
        ProgramBuilder { nvidia: Some(NvidiaOptions { registers, local_bytes }), ..self }
    }

    /// Reads the program and its includes. Later changes to the files do not affect it.
    ///
    /// # Errors
    /// If the program's own file cannot be read or an option is malformed. A missing include is a
    /// build error, and only on a device where it is not under a false `#if`.
    pub fn load(self) -> Result<Program> {
        let name = self.origin.shown();
        let refuse = |reason| Error::refused(format!("the OpenCL program {name}: {reason}"));
        if let Some(mistake) = self.first_mistake {
            return Err(refuse(mistake));
        }
        let files = Files::load(self.origin, &self.options, &self.headers)?;
        let (text, flags) = (inline::inline(&files).map_err(refuse)?, self.options.flags());
        let (mut hasher, nvidia) = (blake3::Hasher::new(), self.nvidia);
        let digest =
            hasher.update(format!("{flags} {nvidia:?}\n").as_bytes()).update(text.as_bytes());
        Ok(Program(Arc::new(Source { name, text, flags, nvidia, digest: digest.finalize() })))
    }
}
