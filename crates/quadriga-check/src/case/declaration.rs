//! Reads a type as OpenCL C spells it, and finds named types among a program's declarations.
//!
//! There is no preprocessor here. A name is followed only if the program gives it one meaning.

use std::cell::{Cell, OnceCell};

use super::Number;
use super::types::{Field, Type};

const MOST_NESTING: usize = 32;
/// Bounds the work on names that each refer to several others.
const MOST_LOOKUPS: usize = 1000;
const PACKED: [&str; 6] = ["__attribute__", "(", "(", "packed", ")", ")"];
const ADVICE: &str = "use one of OpenCL's, such as int or float4, or spell a struct out, as in \
    \"struct { int id; float at[3]; }\"";

pub(super) fn parse(spelling: &str, source: &str) -> Result<Type, String> {
    let program = Program { source, tokens: OnceCell::new(), lookups: Cell::new(0) };
    Parser { rest: &tokens(spelling), program: &program, depth: 0 }.whole_type()
}

/// Words and single marks, without comments. Each directive ends in a token `\n`.
fn tokens(text: &str) -> Vec<&str> {
    let is_word = |letter: char| letter.is_ascii_alphanumeric() || letter == '_';
    let (mut tokens, mut rest, mut in_directive) = (Vec::new(), text, false);
    while let Some(first) = rest.chars().next() {
        let length = match first {
            '/' if rest.starts_with("//") => rest.find('\n').unwrap_or(rest.len()),
            '/' if rest.starts_with("/*") => rest[2..].find("*/").map_or(rest.len(), |at| at + 4),
            '\\' if rest.starts_with("\\\n") => 2,
            _ if is_word(first) => rest.find(|letter| !is_word(letter)).unwrap_or(rest.len()),
            _ => first.len_utf8(),
        };
        let token;
        (token, rest) = rest.split_at(length);
        let is_blank = first.is_whitespace() || (length > 1 && matches!(first, '/' | '\\'));
        if !is_blank || (first == '\n' && in_directive) {
            tokens.push(token);
            in_directive = first == '#' || (in_directive && first != '\n');
        }
    }
    tokens
}

struct Program<'a> {
    source: &'a str,
    tokens: OnceCell<Vec<&'a str>>,
    lookups: Cell<usize>,
}

impl<'a> Program<'a> {
    /// What a macro or typedef stands for or, with `is_tag`, the definition of a struct.
    fn meaning(&self, name: &str, is_tag: bool) -> Result<&[&'a str], String> {
        if self.lookups.replace(self.lookups.get() + 1) > MOST_LOOKUPS {
            return Err(format!("the type refers to too many others; {ADVICE}"));
        }
        let tokens = self.tokens.get_or_init(|| tokens(self.source));
        let meaning_at = |start: usize| match &tokens[start..] {
            ["#", "define", defined, rest @ ..] if !is_tag && *defined == name => {
                rest.split(|token| *token == "\n").next()
            }
            ["typedef", rest @ ..] if !is_tag => {
                let (declared, meaning) = declaration(rest).split_last()?;
                (*declared == name).then_some(meaning)
            }
            whole @ ["struct", rest @ ..] if is_tag => {
                let rest = rest.strip_prefix(&PACKED).unwrap_or(rest);
                rest.starts_with(&[name, "{"]).then(|| declaration(whole))
            }
            _ => None,
        };
        let mut meanings = (0..tokens.len()).filter_map(meaning_at);
        let first = meanings.next().ok_or_else(|| format!("{name} is not known; {ADVICE}"))?;
        match meanings.all(|other| other == first) {
            true => Ok(first),
            false => Err(format!("the source defines {name} in more than one way; {ADVICE}")),
        }
    }
}

/// The tokens up to the first semicolon outside braces.
fn declaration<'t, 'a>(tokens: &'t [&'a str]) -> &'t [&'a str] {
    let mut depth = 0;
    let is_end = |token: &&str| {
        depth += i32::from(*token == "{") - i32::from(*token == "}");
        depth <= 0 && *token == ";"
    };
    &tokens[..tokens.iter().position(is_end).unwrap_or(tokens.len())]
}

struct Parser<'t, 'a> {
    rest: &'t [&'a str],
    program: &'t Program<'a>,
    depth: usize,
}

impl<'t, 'a> Parser<'t, 'a> {
    fn accept(&mut self, tokens: &[&'a str]) -> bool {
        self.rest.strip_prefix(tokens).map(|rest| self.rest = rest).is_some()
    }

    fn expect(&mut self, token: &'a str) -> Result<(), String> {
        if self.accept(&[token]) { Ok(()) } else { Err(self.unexpected()) }
    }

    fn unexpected(&self) -> String {
        match self.rest.first() {
            Some(token) => format!("cannot read the type at {token:?}; {ADVICE}"),
            None => format!("the type is incomplete; {ADVICE}"),
        }
    }

    fn word(&mut self) -> Result<&'a str, String> {
        let is_word = |token: &str| token.starts_with(|c: char| c.is_alphanumeric() || c == '_');
        match self.rest {
            [word, rest @ ..] if is_word(word) && *word != PACKED[0] => {
                self.rest = rest;
                Ok(word)
            }
            _ => Err(self.unexpected()),
        }
    }

    fn inner(&self, rest: &'t [&'a str]) -> Result<Self, String> {
        match self.depth < MOST_NESTING {
            true => Ok(Parser { rest, program: self.program, depth: self.depth + 1 }),
            false => Err(format!("the type nests more than {MOST_NESTING} deep")),
        }
    }

    fn whole_type(&mut self) -> Result<Type, String> {
        let parsed = self.one_type()?;
        if self.rest.is_empty() { Ok(parsed) } else { Err(self.unexpected()) }
    }

    fn one_type(&mut self) -> Result<Type, String> {
        while self.accept(&["const"]) || self.accept(&["volatile"]) {}
        let name = match self.word()? {
            "struct" => return self.structure(),
            sign @ ("unsigned" | "signed") => {
                let width = ["char", "short", "long"].into_iter().find(|one| self.accept(&[one]));
                self.accept(&["int"]);
                format!("{}{}", if sign == "signed" { "" } else { "u" }, width.unwrap_or("int"))
            }
            name => name.into(),
        };
        match Type::built_in(&name) {
            Some(built_in) => Ok(built_in),
            None => self.inner(self.program.meaning(&name, false)?)?.whole_type(),
        }
    }

    fn structure(&mut self) -> Result<Type, String> {
        let mut is_packed = self.accept(&PACKED);
        if !self.accept(&["{"]) {
            let tag = self.word()?;
            if !self.accept(&["{"]) {
                return self.inner(self.program.meaning(tag, true)?)?.one_type();
            }
        }
        let (mut members, mut fields) = (self.inner(self.rest)?, Vec::new());
        while !members.accept(&["}"]) {
            let element = members.one_type()?;
            loop {
                let name = members.word()?.into();
                fields.push(Field { name, element: element.clone(), count: members.array()? });
                if !members.accept(&[","]) {
                    break;
                }
            }
            if members.rest.first() != Some(&"}") {
                members.expect(";")?;
            }
        }
        self.rest = members.rest;
        is_packed |= self.accept(&PACKED);
        if self.rest.first() == Some(&PACKED[0]) {
            return Err(self.unexpected());
        }
        Type::structure(&fields, is_packed)
    }

    /// The length of the array that follows, over all its dimensions.
    fn array(&mut self) -> Result<Option<usize>, String> {
        let mut count = None;
        while self.accept(&["["]) {
            let word = self.word()?;
            let number = Number::parse(word).or_else(|| match self.program.meaning(word, false) {
                Ok([value] | ["(", value, ")"]) => Number::parse(value),
                _ => None,
            });
            let Some(Number::Integer(length @ 1..=0xffff_ffff)) = number else {
                return Err(format!("cannot tell the array length {word}; {ADVICE}"));
            };
            count = Some(count.unwrap_or(1usize).saturating_mul(length as usize));
            self.expect("]")?;
        }
        Ok(count)
    }
}
