//! A case as files: `case.toml`, `kernel.cl`, and a `.npy` file for each long buffer.

use std::fmt::Display;
use std::fs;
use std::io;
use std::path::Path;

use quadriga_core::files::Replacement;
use toml_writer::ToTomlValue;

use super::{Binding, Buffer, Case, FORMAT, Number, Tolerance, Type, npy};
use crate::{Error, Result};

/// Data with more scalars goes into a file of its own.
const MOST_LISTED: usize = 256;
const NUMBERS_IN_A_ROW: usize = 8;

impl Case {
    /// The names and contents of the files that hold the case, with `case.toml` last.
    pub fn files(&self) -> Result<Vec<(String, Vec<u8>)>> {
        self.validate()?;
        let source = format!("{}\n", self.own_source().trim_end_matches('\n'));
        let files = vec![("kernel.cl".into(), source.into())];
        let mut writer = Writer { toml: String::new(), files };
        writer.launch(self);
        for (index, argument) in self.arguments.iter().enumerate() {
            writer.toml += "\n[[arg]]\n";
            writer.text("name", &argument.name);
            let letters = argument.name.chars().filter(|c| c.is_ascii_alphanumeric() || *c == '_');
            writer.binding(&argument.binding, &format!("{index}-{}", String::from_iter(letters)));
        }
        writer.files.push(("case.toml".into(), writer.toml.into()));
        Ok(writer.files)
    }

    /// Writes [`files`](Self::files) into `folder`, which is made if need be. Each appears whole
    /// or not at all.
    pub fn save(&self, folder: impl AsRef<Path>) -> Result<()> {
        let folder = folder.as_ref();
        write_all(folder, &self.files()?).map_err(|error| {
            Error::new(format!("cannot save the case in {}: {error}", folder.display()))
        })
    }

    /// The source, without a first `#line` that is its only one.
    fn own_source(&self) -> &str {
        let mut source = self.source.as_str();
        while source.starts_with("#line 1 ") {
            source = source.split_once('\n').map_or("", |(_, rest)| rest);
        }
        if source.contains("\n#line ") { &self.source } else { source }
    }
}

fn write_all(folder: &Path, files: &[(String, Vec<u8>)]) -> io::Result<()> {
    fs::create_dir_all(folder)?;
    let places = files.iter().map(|(name, _)| Replacement::check(&folder.join(name)));
    let places = places.collect::<io::Result<Vec<_>>>()?;
    places.iter().zip(files).try_for_each(|(place, (_, contents))| place.write(contents))
}

struct Writer {
    toml: String,
    files: Vec<(String, Vec<u8>)>,
}

impl Writer {
    fn key(&mut self, key: &str, value: impl Display) {
        self.toml += &format!("{key} = {value}\n");
    }

    fn text(&mut self, key: &str, text: &str) {
        self.key(key, text.to_toml_value());
    }

    fn launch(&mut self, case: &Case) {
        self.key("format", FORMAT);
        self.text("source", "kernel.cl");
        self.text("kernel", &case.kernel);
        if !case.options.is_empty() {
            self.text("options", &case.options);
        }
        self.key("global", format!("{:?}", case.global));
        for (key, sizes) in [("local", &case.local), ("offset", &case.offset)] {
            if let Some(sizes) = sizes {
                self.key(key, format!("{sizes:?}"));
            }
        }
        self.tolerance(case.tolerance);
        if let Some(timeout) = case.timeout {
            self.key("timeout", format!("{:?}", timeout.as_secs_f64()));
        }
    }

    fn tolerance(&mut self, tolerance: Tolerance) {
        for (key, bound) in [("rtol", tolerance.relative), ("atol", tolerance.absolute)] {
            if let Some(bound) = bound {
                self.key(key, format!("{bound:e}"));
            }
        }
    }

    fn offset(&mut self, offset: usize) {
        if offset > 0 {
            self.key("offset", offset);
        }
    }

    /// `stem` starts the names of the argument's files.
    fn binding(&mut self, binding: &Binding, stem: &str) {
        match binding {
            Binding::Value { element, bytes } => {
                self.text("type", &element.to_string());
                match listing(element, bytes).as_deref() {
                    Some([only]) => self.key("value", only),
                    _ => self.data("value", element, bytes, stem),
                }
            }
            Binding::Buffer(buffer) => self.buffer(buffer, stem),
            Binding::Same { buffer, offset } => {
                self.text("same_as", buffer);
                self.offset(*offset);
            }
            Binding::Local { bytes } => self.key("local_bytes", bytes),
            Binding::Null => self.key("null", true),
        }
    }

    fn buffer(&mut self, buffer: &Buffer, stem: &str) {
        self.text("type", &buffer.element.to_string());
        self.key("len", buffer.count());
        self.offset(buffer.offset);
        match buffer.is_undefined {
            true => self.text("init", "undefined"),
            false => self.data("init", &buffer.element, &buffer.bytes, stem),
        }
        if buffer.output {
            self.key("output", true);
        }
        if let Some(expect) = &buffer.expect {
            self.data("expect", &buffer.element, expect, stem);
        }
        if buffer.is_compared() && !buffer.compare.is_empty() {
            let ranges: Vec<_> = buffer.compare.iter().map(|one| [one.start, one.end]).collect();
            self.key("compare", format!("{ranges:?}"));
        }
        self.tolerance(buffer.tolerance);
    }

    fn data(&mut self, key: &str, element: &Type, bytes: &[u8], stem: &str) {
        if bytes.iter().all(|&byte| byte == 0) {
            return self.text(key, "zeros");
        }
        let Some(numbers) = listing(element, bytes) else {
            let name = format!("{stem}.{key}.npy");
            self.text(key, &name);
            return self.files.push((name, npy::encode(element, bytes)));
        };
        match &numbers.chunks(NUMBERS_IN_A_ROW).map(|row| row.join(", ")).collect::<Vec<_>>()[..] {
            [row] => self.key(key, format!("[{row}]")),
            rows => self.key(key, format!("[\n    {},\n]", rows.join(",\n    "))),
        }
    }
}

/// The scalars as TOML, if they are few and reading them gives back every bit.
fn listing(element: &Type, bytes: &[u8]) -> Option<Vec<String>> {
    if bytes.len() / element.size() * element.slots().len() > MOST_LISTED {
        return None;
    }
    let (mut numbers, mut read_back) = (Vec::new(), vec![0; bytes.len()]);
    for (index, (scalar, bytes)) in element.scalars(bytes).enumerate() {
        let text = scalar.show(bytes);
        let number = Number::parse(&text)?;
        element.set(&mut read_back, index, number).ok()?;
        let is_beyond_toml = matches!(number, Number::Integer(n) if n > i64::MAX.into());
        numbers.push(if is_beyond_toml { text.to_toml_value() } else { text });
    }
    (read_back == bytes).then_some(numbers)
}
