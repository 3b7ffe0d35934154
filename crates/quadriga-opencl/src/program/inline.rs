//! Joins a program's files into one text.
//!
//! No condition is evaluated here, since only the driver knows macros such as `cl_khr_fp64`. Each
//! include is replaced by its file where it stands, or by an `#error` if there is none, and the
//! driver's preprocessor skips what is under a false `#if` as it would have skipped the include.
//!
//! That alone would never end on guarded files that include each other, and would be exponential
//! on diamonds. So a guarded file is left out where it is sure to have been read: where it is
//! being inlined, or was inlined before under a subset of the conditions now open. Two conditions
//! count as the same if their text is, and no file changes a macro in it. A file's own guard is no
//! condition: if it is false, the file and all that it includes have been read already.
//!
//! Unguarded files that include themselves are unrolled as deep as is cheap, down to an `#error`.

use std::collections::{HashMap, HashSet};

use quadriga_core::Bytes;

use super::files::{Candidate, Directive, File, Files};
use super::lexer;
use super::locations::quoted;

/// How deep includes may nest, as in Clang.
const MAX_NESTING: usize = 200;
/// How often a file may be entered from within itself, and how many bytes of repeated files are
/// accepted for that. Each pair is tried in turn.
const ATTEMPTS: [(usize, usize); 5] =
    [(64, 1 << 20), (8, 1 << 20), (4, 4 << 20), (2, 16 << 20), (1, 64 << 20)];
/// How many earlier inclusions of a file are remembered.
const REMEMBERED: usize = 64;

pub(super) fn inline(files: &Files) -> Result<String, String> {
    let macros = MacroUse::new(files);
    let mut culprit = Files::ROOT;
    for (reentries, budget) in ATTEMPTS {
        let mut inliner = Inliner {
            files,
            macros: &macros,
            reentries,
            budget,
            text: String::new(),
            stack: Vec::new(),
            conditions: Vec::new(),
            stable_conditions: HashMap::new(),
            last_condition: 0,
            inclusions: vec![Vec::new(); files.files.len()],
        };
        match inliner.file(Files::PROLOGUE).and_then(|()| inliner.file(Files::ROOT)) {
            Ok(()) => return Ok(inliner.text),
            Err(OverBudget { file }) => culprit = file,
        }
    }
    Err(format!(
        "its includes repeat more than {} of text, among them {}; give the files include guards, \
         and include them outside #if",
        Bytes(ATTEMPTS[ATTEMPTS.len() - 1].1 as u64),
        files.files[culprit].shown
    ))
}

/// What the program does with each macro, under any condition.
#[derive(Default)]
struct MacroUse<'a> {
    defines: HashMap<&'a str, usize>,
    undefined: HashSet<&'a str>,
    /// Those that may not mean the same everywhere in the program.
    unstable: HashSet<&'a str>,
    /// Those that a computed include depends on.
    tracked: HashSet<&'a str>,
}

impl<'a> MacroUse<'a> {
    fn new(files: &'a Files) -> Self {
        let mut macros = MacroUse::default();
        macros.unstable.extend(["__LINE__", "__COUNTER__", "__INCLUDE_LEVEL__"]);
        for (index, file) in files.files.iter().enumerate() {
            for directive in &file.directives {
                let assumptions = directive.candidates.iter().flat_map(|one| &one.assumptions);
                macros.tracked.extend(assumptions.map(|(name, _)| name.as_str()));
                let (name, body) = lexer::split_word(&directive.rest);
                match directive.name.as_str() {
                    "define" => *macros.defines.entry(name).or_default() += 1,
                    "undef" if index != Files::PROLOGUE => drop(macros.undefined.insert(name)),
                    _ => continue,
                }
                if index != Files::PROLOGUE
                    || body.contains(|c: char| c.is_alphabetic() || c == '_')
                {
                    macros.unstable.insert(name);
                }
            }
        }
        macros
    }

    fn is_stable(&self, condition: &str) -> bool {
        lexer::tokens(condition).iter().all(|token| !self.unstable.contains(token.text.as_str()))
    }

    /// Whether including the file again does nothing.
    fn is_read_once(&self, file: &File) -> bool {
        let mut depth = -i32::from(file.guard.is_some());
        let says_once = |directive: &Directive| {
            depth += i32::from(directive.name.starts_with("if"));
            depth -= i32::from(directive.name == "endif");
            depth <= 0 && is_pragma_once(directive)
        };
        file.guard.as_deref().is_some_and(|guard| !self.undefined.contains(guard))
            || file.directives.iter().any(says_once)
    }

    /// Whether the file's guard is false only when the file has been read.
    fn has_own_guard(&self, file: &File) -> bool {
        file.guard.as_deref().is_some_and(|guard| self.defines[guard] == 1)
    }
}

fn is_pragma_once(directive: &Directive) -> bool {
    directive.name == "pragma" && directive.rest == "once"
}

struct OverBudget {
    file: usize,
}

/// Stands for "this branch is taken, and none before it".
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Condition {
    Always,
    /// Has one value throughout the program.
    Stable(usize),
    /// Is known only while its branch is open.
    Passing(usize),
}

struct Inliner<'a> {
    files: &'a Files,
    macros: &'a MacroUse<'a>,
    reentries: usize,
    budget: usize,
    text: String,
    /// The files being inlined.
    stack: Vec<usize>,
    /// The branches that are open.
    conditions: Vec<Condition>,
    /// By the branch before, and the directive's name and text.
    stable_conditions: HashMap<(Option<Condition>, &'a str, &'a str), usize>,
    last_condition: usize,
    /// For each file, the conditions under which it was inlined.
    inclusions: Vec<Vec<Vec<Condition>>>,
}

impl<'a> Inliner<'a> {
    fn line(&mut self, line: &str) {
        self.text += line;
        self.text.push('\n');
    }

    fn resume(&mut self, file: &File, line: usize) {
        self.line(&format!("#line {line} {}", quoted(&file.shown)));
    }

    fn error(&mut self, file: &File, at: &Directive, message: &str) {
        self.resume(file, at.lines.start);
        self.line(&format!("#error {}", quoted(message)));
    }

    fn passing_condition(&mut self) -> Condition {
        self.last_condition += 1;
        Condition::Passing(self.last_condition)
    }

    fn open_branch(&mut self, before: Option<Condition>, directive: &'a Directive) {
        let mut condition = self.passing_condition();
        if matches!(before, None | Some(Condition::Stable(_)))
            && self.macros.is_stable(&directive.rest)
        {
            let key = (before, directive.name.as_str(), directive.rest.as_str());
            condition = Condition::Stable(
                *self.stable_conditions.entry(key).or_insert(self.last_condition),
            );
        }
        self.conditions.push(condition);
    }

    fn file(&mut self, index: usize) -> Result<(), OverBudget> {
        let file = &self.files.files[index];
        if !self.inclusions[index].is_empty() {
            let added_lines: usize =
                file.directives.iter().map(|one| 1 + one.candidates.len()).sum();
            let cost = file.text.len() + (file.shown.len() + 16) * (added_lines + 1);
            self.budget = self.budget.checked_sub(cost).ok_or(OverBudget { file: index })?;
        }
        if self.inclusions[index].len() < REMEMBERED {
            let is_real = |condition: &Condition| *condition != Condition::Always;
            self.inclusions[index].push(self.conditions.iter().copied().filter(is_real).collect());
        }
        let has_pragma_once = file.directives.iter().any(is_pragma_once);
        if has_pragma_once {
            self.line(&format!("#ifndef QUADRIGA_ONCE_{index}"));
        }
        self.resume(file, 1);
        self.stack.push(index);
        let (mut copied, mut is_shifted) = (0, false);
        for (position, directive) in file.directives.iter().enumerate() {
            self.text += &file.text[copied..directive.range.start];
            copied = directive.range.end;
            let is_rewritten = self.directive(index, directive)?;
            match directive.name.as_str() {
                _ if position == 0 && self.macros.has_own_guard(file) => {
                    self.conditions.push(Condition::Always);
                }
                "if" | "ifdef" | "ifndef" => self.open_branch(None, directive),
                "elif" | "elifdef" | "elifndef" | "else" => {
                    let before = self.conditions.pop();
                    self.open_branch(before, directive);
                }
                "endif" => drop(self.conditions.pop()),
                _ => {}
            }
            // A `#line` in a skipped branch is skipped too, so the next branch needs its own.
            is_shifted |= is_rewritten;
            let ends_branch = directive.name.starts_with("el") || directive.name == "endif";
            if is_rewritten || (is_shifted && ends_branch) {
                self.resume(file, directive.lines.end);
            }
        }
        self.text += &file.text[copied..];
        self.stack.pop();
        if has_pragma_once {
            self.line("#endif");
        }
        Ok(())
    }

    /// Writes a directive out, and says whether that may have changed the count of lines.
    fn directive(&mut self, index: usize, directive: &'a Directive) -> Result<bool, OverBudget> {
        let file = &self.files.files[index];
        let original = &file.text[directive.range.clone()];
        let (name, definition) = lexer::split_word(&directive.rest);
        match directive.name.as_str() {
            "include" => self.include(file, directive)?,
            "include_next" | "import" => self.error(file, directive, "only #include is supported"),
            _ if is_pragma_once(directive) => self.line(&format!("#define QUADRIGA_ONCE_{index}")),
            "if" | "elif" if original.contains("__has_include") => {
                self.line(&format!("#{} {}", directive.name, directive.rest));
            }
            "define" if self.macros.tracked.contains(name) => {
                self.text += original;
                self.line(&format!("#undef QUADRIGA_DEFINITION_OF_{name}"));
                if let Some(choice) = self.files.definitions.index(name, definition) {
                    self.line(&format!("#define QUADRIGA_DEFINITION_OF_{name} {choice}"));
                }
            }
            _ => {
                self.text += original;
                return Ok(false);
            }
        }
        Ok(true)
    }

    fn include(&mut self, file: &File, directive: &Directive) -> Result<(), OverBudget> {
        if let [only] = &directive.candidates[..]
            && only.assumptions.is_empty()
        {
            return self.candidate(file, directive, only);
        }
        self.line("#if 0");
        for candidate in &directive.candidates {
            let test = |(name, choice): &(String, Option<usize>)| match choice {
                Some(choice) => {
                    format!("defined({name}) && QUADRIGA_DEFINITION_OF_{name} == {choice}")
                }
                None => format!("!defined({name})"),
            };
            let tests: Vec<_> = candidate.assumptions.iter().map(test).collect();
            self.line(&format!("#elif {}", tests.join(" && ")));
            let condition = self.passing_condition();
            self.conditions.push(condition);
            self.candidate(file, directive, candidate)?;
            self.conditions.pop();
        }
        self.line("#else");
        self.error(file, directive, &format!("cannot expand #include {}", directive.rest));
        self.line("#endif");
        Ok(())
    }

    fn candidate(
        &mut self,
        file: &File,
        at: &Directive,
        one: &Candidate,
    ) -> Result<(), OverBudget> {
        let &index = match &one.target {
            Ok(index) => index,
            Err(message) => {
                self.error(file, at, message);
                return Ok(());
            }
        };
        let target = &self.files.files[index];
        let entries = self.stack.iter().filter(|&&open| open == index).count();
        let is_implied = |earlier: &Vec<_>| earlier.iter().all(|one| self.conditions.contains(one));
        if (entries > 0 || self.inclusions[index].iter().any(is_implied))
            && self.macros.is_read_once(target)
        {
            return Ok(());
        }
        if entries > self.reentries || self.stack.len() >= MAX_NESTING {
            let message = format!("includes nest too deeply; does {} lack a guard?", target.shown);
            self.error(file, at, &message);
            return Ok(());
        }
        self.file(index)
    }
}
