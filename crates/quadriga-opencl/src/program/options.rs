use std::collections::HashSet;
use std::path::PathBuf;

use super::lexer;

/// Compiler options. Drivers differ in quoting and some keep options in fixed buffers, so macros
/// become lines of source and include folders are searched here.
#[derive(Clone, Debug, Default)]
pub(super) struct Options {
    /// The `#define` and `#undef` lines that precede the program.
    pub prologue: String,
    pub include_dirs: Vec<PathBuf>,
    flags: Vec<String>,
}

impl Options {
    pub fn parse(&mut self, options: &str) -> Result<(), String> {
        let words = shlex::split(options).ok_or("its options end inside a quotation or escape")?;
        let mut words = words.into_iter();
        while let Some(word) = words.next() {
            let Some((option @ ("-D" | "-U" | "-I"), attached)) = word.split_at_checked(2) else {
                self.add_flag(word)?;
                continue;
            };
            let value = match attached {
                "" => words.next().ok_or_else(|| format!("the option {option} lacks a value"))?,
                attached => attached.into(),
            };
            match option {
                "-D" => {
                    let (name, value) = value.split_once('=').unwrap_or((&value, "1"));
                    self.define(name, value)?;
                }
                "-U" => self.undefine(&value)?,
                _ => self.include_dirs.push(value.into()),
            }
        }
        Ok(())
    }

    fn add_flag(&mut self, flag: String) -> Result<(), String> {
        // The driver would read such files behind the cache's back.
        if ["-include", "-imacros", "-isystem", "-iquote"].iter().any(|name| flag.starts_with(name))
        {
            return Err(format!("the option {flag} is not OpenCL's; use -I and #include"));
        }
        if flag.contains(|letter: char| letter.is_whitespace() || letter.is_control()) {
            return Err(format!("the option {flag:?} has a space; only -D and -I can"));
        }
        self.flags.push(flag);
        Ok(())
    }

    /// `name` may have a list of parameters.
    pub fn define(&mut self, name: &str, value: &str) -> Result<(), String> {
        self.undefine(name.split_once('(').map_or(name, |(name, _)| name))?;
        let line = format!("#define {name} {value}");
        let is_continued = line.trim_end().ends_with('\\') || line.trim_end().ends_with("??/");
        let closes_comments = lexer::for_each_line(&line, |_| {});
        if line.contains(['\n', '\r', '\0']) || is_continued || !closes_comments {
            return Err(format!("the value of the macro {name} must end on its line: {value:?}"));
        }
        self.prologue += &line;
        self.prologue.push('\n');
        Ok(())
    }

    fn undefine(&mut self, name: &str) -> Result<(), String> {
        if !lexer::is_identifier(name) {
            return Err(format!("{name:?} is not a macro's name"));
        }
        self.prologue += &format!("#undef {name}\n");
        Ok(())
    }

    /// What is left for the driver. Of repeated `-cl-` options and `-w` only the last counts.
    pub fn flags(&self) -> String {
        let mut seen = HashSet::new();
        let is_switch = |flag: &str| flag.starts_with("-cl-") || flag == "-w" || flag == "-Werror";
        let latest_first = self.flags.iter().rev().map(String::as_str);
        let mut flags: Vec<_> =
            latest_first.filter(|flag| !is_switch(flag) || seen.insert(*flag)).collect();
        flags.reverse();
        flags.join(" ")
    }
}
