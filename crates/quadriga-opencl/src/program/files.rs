//! Reads every file that a program could include, whatever its conditions turn out to be.

use std::collections::HashMap;
use std::fs;
use std::ops::Range;
use std::path::{Path, PathBuf};

use super::lexer;
use super::macros::{Assumption, Definitions};
use super::options::Options;
use crate::{Error, Result};

#[derive(Clone, Debug)]
pub(super) enum Origin {
    Memory { name: String, text: String },
    Disk(PathBuf),
}

impl Origin {
    pub fn shown(&self) -> String {
        match self {
            Origin::Memory { name, .. } => name.clone(),
            Origin::Disk(path) => path.display().to_string(),
        }
    }
}

pub(super) struct Directive {
    pub range: Range<usize>,
    pub lines: Range<usize>,
    /// `include`, `if` and so on.
    pub name: String,
    pub rest: String,
    /// For an include, what it can refer to.
    pub candidates: Vec<Candidate>,
}

pub(super) struct Candidate {
    pub assumptions: Vec<Assumption>,
    /// A file's index, or the error to raise if this include is reached.
    pub target: std::result::Result<usize, String>,
}

pub(super) struct File {
    pub shown: String,
    /// Where its quoted includes are looked for first.
    folder: Option<PathBuf>,
    pub text: String,
    pub directives: Vec<Directive>,
    /// The macro of an include guard that spans the whole file.
    pub guard: Option<String>,
    /// Whether it closes each comment and `#if` that it opens, so that it can be inlined.
    is_balanced: bool,
}

impl File {
    fn read(origin: Origin) -> std::result::Result<File, String> {
        let shown = origin.shown();
        let (text, folder) = match origin {
            Origin::Memory { text, .. } => (text, None),
            Origin::Disk(path) => {
                if !fs::metadata(&path).map_err(|error| error.to_string())?.is_file() {
                    return Err("it is not a regular file".into());
                }
                let bytes = fs::read(&path).map_err(|error| error.to_string())?;
                (String::from_utf8_lossy(&bytes).into_owned(), path.parent().map(PathBuf::from))
            }
        };
        if text.contains('\0') {
            return Err("it holds a zero byte; save it as UTF-8 text".into());
        }
        // The empty line keeps a final backslash from continuing into what is inlined next.
        let text = text.trim_start_matches('\u{feff}').replace("\r\n", "\n").replace('\r', "\n");
        Ok(File::scan(shown, folder, text + "\n\n"))
    }

    fn scan(shown: String, folder: Option<PathBuf>, text: String) -> File {
        let mut directives = Vec::new();
        // The open conditionals, and the lines that are in none or belong to an outermost one.
        let (mut depth, mut outermost, mut is_nested_well) = (0usize, 0, true);
        let closes_comments = lexer::for_each_line(&text, |line| {
            let Some(directive) = line.code.strip_prefix('#') else {
                outermost += usize::from(depth == 0 && !line.code.is_empty());
                return;
            };
            let (name, rest) = lexer::split_word(directive.trim_start());
            let continues = matches!(name, "elif" | "elifdef" | "elifndef" | "else" | "endif");
            outermost += usize::from(depth <= usize::from(continues));
            is_nested_well &= depth > 0 || !continues;
            match name {
                "if" | "ifdef" | "ifndef" => depth += 1,
                "endif" => depth = depth.saturating_sub(1),
                _ => {}
            }
            let (name, rest, candidates) = (name.into(), rest.trim().into(), Vec::new());
            directives.push(Directive {
                range: line.range,
                lines: line.numbers,
                name,
                rest,
                candidates,
            });
        });
        let is_balanced = closes_comments && is_nested_well && depth == 0;
        let guard = match &directives[..] {
            [test, define, ..] if is_balanced && outermost == 2 => guard(test, define),
            _ => None,
        };
        File { shown, folder, text, directives, guard, is_balanced }
    }
}

/// The macro, if the directives are `#ifndef MACRO` and `#define MACRO` or the like.
fn guard(test: &Directive, define: &Directive) -> Option<String> {
    let name = lexer::split_word(&define.rest).0;
    let condition = test.rest.replace([' ', '\t', '(', ')'], "");
    let tested = match test.name.as_str() {
        "ifndef" => &condition,
        "if" => condition.strip_prefix("!defined")?,
        _ => return None,
    };
    (define.name == "define" && tested == name).then(|| name.into())
}

/// A program's files. Each is read once, however many paths lead to it.
pub(super) struct Files {
    pub files: Vec<File>,
    pub definitions: Definitions,
}

impl Files {
    pub const PROLOGUE: usize = 0;
    pub const ROOT: usize = 1;

    pub fn load(root: Origin, options: &Options, headers: &[(String, String)]) -> Result<Files> {
        let (path, identity) = (root.shown().into(), Identity::of(&root));
        let root = File::read(root).map_err(|reason| Error::Read { path, reason })?;
        let mut loader = Loader {
            files: vec![File::scan("<options>".into(), None, options.prologue.clone()), root],
            known: HashMap::from([(identity, Ok(Files::ROOT))]),
            headers: headers.iter().map(|(name, text)| (name.as_str(), text.as_str())).collect(),
            include_dirs: &options.include_dirs,
        };
        // New files bring new definitions, which can lead an earlier computed include to others.
        let (mut definitions, mut scanned) = (Definitions::default(), 0);
        while scanned < loader.files.len() {
            while scanned < loader.files.len() {
                loader.resolve_named(scanned);
                for directive in &loader.files[scanned].directives {
                    if directive.name == "define" {
                        let (name, definition) = lexer::split_word(&directive.rest);
                        definitions.add(name, definition);
                    }
                }
                scanned += 1;
            }
            definitions.settle();
            (0..scanned).for_each(|file| loader.resolve_computed(file, &definitions));
        }
        Ok(Files { files: loader.files, definitions })
    }
}

#[derive(PartialEq, Eq, Hash)]
enum Identity {
    Memory(String),
    Disk(PathBuf),
}

impl Identity {
    fn of(origin: &Origin) -> Identity {
        match origin {
            Origin::Memory { name, .. } => Identity::Memory(name.clone()),
            Origin::Disk(path) => Identity::Disk(path.canonicalize().unwrap_or(path.clone())),
        }
    }
}

struct Loader<'a> {
    files: Vec<File>,
    known: HashMap<Identity, std::result::Result<usize, String>>,
    headers: HashMap<&'a str, &'a str>,
    include_dirs: &'a [PathBuf],
}

impl Loader<'_> {
    /// Resolves the includes that name their file, and answers `__has_include`.
    fn resolve_named(&mut self, file: usize) {
        for index in 0..self.files[file].directives.len() {
            let Directive { name, rest, .. } = &self.files[file].directives[index];
            if name == "include" && header_name(rest).is_some() {
                let target = self.open(file, &rest.clone());
                let candidate = Candidate { assumptions: Vec::new(), target };
                self.files[file].directives[index].candidates = vec![candidate];
            } else if name == "if" || name == "elif" {
                self.files[file].directives[index].rest = self.with_answers(file, rest);
            }
        }
    }

    fn resolve_computed(&mut self, file: usize, definitions: &Definitions) {
        for index in 0..self.files[file].directives.len() {
            let Directive { name, rest, .. } = &self.files[file].directives[index];
            if name != "include" || header_name(rest).is_some() {
                continue;
            }
            let Some(expansions) = definitions.expansions(rest) else {
                let target = Err(format!("#include {rest} has too many possible expansions"));
                let candidate = Candidate { assumptions: Vec::new(), target };
                self.files[file].directives[index].candidates = vec![candidate];
                continue;
            };
            let candidate = |(assumptions, operand): (_, String)| Candidate {
                assumptions,
                target: self.open(file, &operand),
            };
            let candidates = expansions.into_iter().map(candidate).collect();
            self.files[file].directives[index].candidates = candidates;
        }
    }

    /// The condition with each `__has_include(...)` replaced by 0 or 1: the driver sees no files.
    fn with_answers(&self, file: usize, condition: &str) -> String {
        let mut parts = condition.split("__has_include");
        let mut answered = String::from(parts.next().unwrap_or_default());
        for part in parts {
            let answer = || {
                let operand = part.trim_start().strip_prefix('(')?.trim_start();
                let (name, is_quoted) = header_name(operand)?;
                let rest = operand[name.len() + 2..].trim_start().strip_prefix(')')?;
                Some(format!("{}{rest}", u8::from(self.find(file, name, is_quoted).is_some())))
            };
            answered += &answer().unwrap_or_else(|| format!("__has_include{part}"));
        }
        answered
    }

    /// The file that `#include operand` in the file `from` refers to.
    fn open(&mut self, from: usize, operand: &str) -> std::result::Result<usize, String> {
        if operand == "__FILE__" {
            return Ok(from);
        }
        let (name, is_quoted) = header_name(operand)
            .ok_or_else(|| format!("#include needs a name in quotes or <>, not: {operand}"))?;
        let origin = self.find(from, name, is_quoted).ok_or_else(|| {
            let folders = self.files[from].folder.iter().filter(|_| is_quoted);
            let folders = folders.chain(self.include_dirs).map(|path| path.join(name));
            let tried: Vec<_> = folders.map(|path| path.display().to_string()).collect();
            format!(
                "cannot find the include {name} (tried [{}]); add its folder with -I",
                tried.join(", ")
            )
        })?;
        let read = || {
            let shown = origin.shown();
            let file = File::read(origin.clone())
                .map_err(|reason| format!("cannot read the include {shown}: {reason}"))?;
            if !file.is_balanced {
                return Err(format!("{shown} has an unclosed comment, or unmatched #if or #endif"));
            }
            self.files.push(file);
            Ok(self.files.len() - 1)
        };
        self.known.entry(Identity::of(&origin)).or_insert_with(read).clone()
    }

    fn find(&self, from: usize, name: &str, is_quoted: bool) -> Option<Origin> {
        let in_folder = |folder: &Path| Some(folder.join(name)).filter(|path| path.is_file());
        let own_folder = self.files[from].folder.as_deref().filter(|_| is_quoted);
        if let Some(path) = own_folder.and_then(in_folder) {
            return Some(Origin::Disk(path));
        }
        if let Some(&text) = self.headers.get(name) {
            return Some(Origin::Memory { name: name.into(), text: text.into() });
        }
        let anywhere = Path::new(name).is_absolute().then_some(Path::new(""));
        let mut folders = self.include_dirs.iter().map(PathBuf::as_path).chain(anywhere);
        folders.find_map(in_folder).map(Origin::Disk)
    }
}

/// The name in the `"name"` or `<name>` that `operand` starts with, and whether it is quoted.
fn header_name(operand: &str) -> Option<(&str, bool)> {
    match operand.split_at_checked(1)? {
        ("\"", rest) => Some((rest.split_once('"')?.0, true)),
        ("<", rest) => Some((rest.split_once('>')?.0, false)),
        _ => None,
    }
}
