//! The C preprocessor, for a text whose includes are inlined already.
//!
//! Conditions may test what only the driver knows. [`device_macros`] lists those names, so that the
//! driver can be asked. Elsewhere they are left for the driver to expand.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use quadriga_opencl::{expand_macros, lexer};

use super::token::numbered;
use super::{Kind, Token, Tree, directive, integer, words};

/// About how many tokens all expansions together may go through.
const FUEL: usize = 50_000_000;
const MAX_TOKENS: usize = 2_000_000;

/// The macros that a driver defines, each with its value if a condition needs that.
pub type Predefined = HashMap<String, i64>;

/// The names that conditions test and the text does not define, and whether each one's value counts.
pub fn device_macros(tree: &Tree) -> BTreeMap<String, bool> {
    let mut bodies: HashMap<&str, Vec<&str>> = HashMap::new();
    let (mut names, mut open) = (BTreeMap::new(), Vec::new());
    for (name, rest) in tree.tokens.iter().filter_map(|token| directive(&token.text)) {
        let (word, body) = lexer::split_word(rest);
        match name {
            "define" => bodies.entry(word).or_default().push(body),
            "ifdef" | "ifndef" => drop(names.insert(word.into(), false)),
            "if" | "elif" => open.push(rest),
            _ => {}
        }
    }
    let mut followed = BTreeSet::new();
    while let Some(code) = open.pop() {
        let mut is_tested = false;
        for token in lexer::tokens(code).into_iter().map(|token| token.text) {
            if token == "defined" {
                is_tested = true;
            } else if lexer::is_identifier(&token) {
                let needs_value = !std::mem::take(&mut is_tested);
                if needs_value && followed.insert(token.clone()) {
                    open.extend(bodies.get(token.as_str()).into_iter().flatten());
                }
                *names.entry(token).or_default() |= needs_value;
            }
        }
    }
    names.retain(|name, _| !name.is_empty() && !name.starts_with("QUADRIGA_"));
    names
}

/// The tokens that the compiler sees, with pragmas. Gives none for a text that it cannot follow.
pub fn preprocess(tokens: &[Token], predefined: &Predefined) -> Option<Vec<Token>> {
    let mut preprocessor = Preprocessor {
        macros: HashMap::new(),
        predefined: predefined.clone(),
        branches: Vec::new(),
        pending: String::new(),
        output: Vec::new(),
        fuel: FUEL,
    };
    for token in tokens {
        match directive(&token.text) {
            Some((name, rest)) => preprocessor.obey(name, rest)?,
            None if preprocessor.is_active() => preprocessor.pending.extend([" ", &*token.text]),
            None => {}
        }
    }
    preprocessor.flush()?;
    preprocessor.branches.is_empty().then(|| numbered(preprocessor.output))
}

#[derive(Clone, Copy, PartialEq)]
enum Branch {
    Taken,
    /// No branch of this `#if` has been taken yet.
    Awaited,
    Passed,
}

struct Preprocessor {
    macros: HashMap<String, String>,
    predefined: Predefined,
    branches: Vec<Branch>,
    /// The code since the macros last changed.
    pending: String,
    output: Vec<String>,
    fuel: usize,
}

impl Preprocessor {
    fn is_active(&self) -> bool {
        self.branches.last().is_none_or(|&branch| branch == Branch::Taken)
    }

    fn obey(&mut self, name: &str, rest: &str) -> Option<()> {
        let (word, body) = lexer::split_word(rest);
        match name {
            "if" | "ifdef" | "ifndef" => {
                let branch =
                    if self.is_active() { self.branch(name, rest)? } else { Branch::Passed };
                self.branches.push(branch);
            }
            "elif" | "else" => {
                let is_awaited = self.branches.pop()? == Branch::Awaited;
                let branch = if is_awaited { self.branch(name, rest)? } else { Branch::Passed };
                self.branches.push(branch);
            }
            "endif" => drop(self.branches.pop()?),
            _ if !self.is_active() => {}
            "define" => {
                self.flush()?;
                self.macros.insert(word.into(), body.into());
            }
            "undef" => {
                self.flush()?;
                self.macros.remove(word);
                self.predefined.remove(word);
            }
            "pragma" => {
                self.flush()?;
                let expanded = expand_macros(body, &self.macros, &mut self.fuel)?;
                let count: String =
                    expanded.iter().map(|token| format!(" {}", token.text)).collect();
                let body = if word == "unroll" { &count } else { body };
                self.output.push(format!("#pragma {word}{body}"));
            }
            "warning" => {}
            _ => return None,
        }
        Some(())
    }

    fn flush(&mut self) -> Option<()> {
        let code = std::mem::take(&mut self.pending);
        for token in expand_macros(&code, &self.macros, &mut self.fuel)? {
            self.output.push(token.text);
            if let [.., operator, _, quoted, _] = &self.output[..]
                && operator == "_Pragma"
            {
                let pragma = format!("#pragma {}", quoted.trim_matches('"'));
                self.output.splice(self.output.len() - 4.., [pragma]);
            }
        }
        (self.output.len() <= MAX_TOKENS).then_some(())
    }

    fn is_defined(&self, name: &str) -> bool {
        self.macros.contains_key(name) || self.predefined.contains_key(name)
    }

    fn branch(&mut self, directive: &str, rest: &str) -> Option<Branch> {
        let holds = match directive {
            "ifdef" => self.is_defined(lexer::split_word(rest).0),
            "ifndef" => !self.is_defined(lexer::split_word(rest).0),
            "else" => true,
            _ => self.condition(rest)? != 0,
        };
        Some(if holds { Branch::Taken } else { Branch::Awaited })
    }

    fn condition(&mut self, code: &str) -> Option<i64> {
        let mut tokens = lexer::tokens(code).into_iter().map(|token| token.text);
        let mut decided = String::new();
        while let Some(mut token) = tokens.next() {
            if token == "defined" {
                let mut name = tokens.next()?;
                if name == "(" {
                    name = tokens.next()?;
                    tokens.next()?;
                }
                token = u8::from(self.is_defined(&name)).to_string();
            }
            decided.extend([" ", &token]);
        }
        let expanded = expand_macros(&decided, &self.macros, &mut self.fuel)?;
        let head = ["int", "condition", "="].map(String::from).into_iter();
        let code = head.chain(expanded.into_iter().map(|token| token.text)).chain([";".into()]);
        self.evaluate(&Tree::parse(numbered(code.collect())))
    }

    /// The initial value in a tree of one declaration.
    fn evaluate(&self, tree: &Tree) -> Option<i64> {
        let mut values: Vec<Option<i64>> = Vec::new();
        for (id, node) in tree.nodes.iter().enumerate() {
            let operand = |index: usize| values[node.children[index]];
            let value = || match node.kind {
                Kind::Constant => integer(tree.first_word(id))?.0.try_into().ok(),
                Kind::Name => Some(self.predefined.get(tree.first_word(id)).copied().unwrap_or(0)),
                Kind::Group | Kind::Initializer => operand(0),
                Kind::Conditional => operand(if operand(0)? != 0 { 1 } else { 2 }),
                Kind::Prefix => match tree.operator(id) {
                    "!" => Some((operand(0)? == 0).into()),
                    "~" => Some(!operand(0)?),
                    sign => words::evaluate(0, sign, operand(0)?),
                },
                Kind::Binary(_) => match (tree.operator(id), operand(0)? != 0) {
                    ("&&", false) => Some(0),
                    ("||", true) => Some(1),
                    (operator, _) => words::evaluate(operand(0)?, operator, operand(1)?),
                },
                _ => None,
            };
            let value = value();
            if node.kind == Kind::Initializer {
                return value;
            }
            values.push(value);
        }
        None
    }
}
