//! Macro expansion, and what `#include MACRO` can expand to.
//!
//! For an include, which `#define` is in force may depend on the device, so each one is tried. The
//! result is a list of expansions with the definitions that each assumes, for the driver to choose.

use std::collections::{HashMap, VecDeque};

use super::lexer::{self, Token};

/// The most tokens that all the expansions of one include may go through.
const FUEL: usize = 100_000;
/// How deep calls of macros may nest.
const MAX_DEPTH: usize = 256;

/// A macro, and the index of its definition in force; none if it is undefined.
pub(super) type Assumption = (String, Option<usize>);

/// The distinct definitions of each macro in a program: the text after the macro's name.
#[derive(Default)]
pub(super) struct Definitions(HashMap<String, Vec<String>>);

impl Definitions {
    pub fn add(&mut self, name: &str, definition: &str) {
        self.0.entry(name.into()).or_default().push(definition.into());
    }

    /// Sorts the definitions and drops repeats. Indices hold until the next [`add`](Self::add).
    pub fn settle(&mut self) {
        for definitions in self.0.values_mut() {
            definitions.sort_unstable();
            definitions.dedup();
        }
    }

    pub fn index(&self, name: &str, definition: &str) -> Option<usize> {
        self.0.get(name)?.binary_search_by(|known| known.as_str().cmp(definition)).ok()
    }

    /// Every expansion of `code`, or none if there are too many.
    pub fn expansions(&self, code: &str) -> Option<Vec<(Vec<Assumption>, String)>> {
        let (mut found, mut open, mut fuel) = (Vec::new(), vec![Vec::new()], FUEL);
        while let Some(assumptions) = open.pop() {
            let in_force = |name: &str| self.assumed(name, &assumptions);
            let mut expander = Expander { in_force: &in_force, fuel, depth: 0 };
            let result = expander.expand(pieces(code));
            fuel = expander.fuel;
            match result {
                Ok(pieces) => found.push((assumptions, spelling(&pieces))),
                Err(Stop::Undecided(name)) => {
                    let choices = (0..self.0[&name].len()).map(Some).chain([None]);
                    for choice in choices {
                        fuel = fuel.checked_sub(assumptions.len() + 1)?;
                        open.push([&assumptions[..], &[(name.clone(), choice)]].concat());
                    }
                }
                Err(Stop::Malformed) => {}
                Err(Stop::OutOfFuel) => return None,
            }
        }
        Some(found)
    }

    fn assumed(&self, name: &str, assumptions: &[Assumption]) -> Result<Option<&str>, Stop> {
        let Some(known) = self.0.get(name) else { return Ok(None) };
        let assumed = assumptions.iter().find(|(assumed, _)| assumed == name);
        let (_, choice) = assumed.ok_or_else(|| Stop::Undecided(name.into()))?;
        Ok(choice.map(|index| known[index].as_str()))
    }
}

/// The tokens of `code` with its macros expanded. `definitions` holds the text after each macro's
/// name. Gives none if a call is malformed or the work would exceed `fuel`, which it reduces.
pub fn expand_macros(
    code: &str,
    definitions: &HashMap<String, String>,
    fuel: &mut usize,
) -> Option<Vec<Token>> {
    let in_force = |name: &str| Ok(definitions.get(name).map(String::as_str));
    let mut expander = Expander { in_force: &in_force, fuel: *fuel, depth: 0 };
    let expanded = expander.expand(pieces(code)).ok()?;
    *fuel = expander.fuel;
    Some(expanded.into_iter().map(|piece| piece.token).collect())
}

/// A token, with the macros that it came from and so must not be expanded as.
#[derive(Clone)]
struct Piece {
    token: Token,
    hidden: Vec<String>,
}

fn pieces(code: &str) -> Vec<Piece> {
    lexer::tokens(code).into_iter().map(|token| Piece { token, hidden: Vec::new() }).collect()
}

fn spelling(pieces: &[Piece]) -> String {
    lexer::joined(pieces.iter().map(|piece| &piece.token))
}

enum Stop {
    Undecided(String),
    Malformed,
    OutOfFuel,
}

struct Expander<'a> {
    in_force: &'a dyn Fn(&str) -> Result<Option<&'a str>, Stop>,
    fuel: usize,
    /// How many arguments are being expanded, one within the other.
    depth: usize,
}

impl<'a> Expander<'a> {
    fn burn(&mut self, tokens: usize) -> Result<(), Stop> {
        self.fuel = self.fuel.checked_sub(tokens).ok_or(Stop::OutOfFuel)?;
        Ok(())
    }

    fn definition(&self, piece: &Piece) -> Result<Option<&'a str>, Stop> {
        let name = &piece.token.text;
        if piece.hidden.contains(name) { Ok(None) } else { (self.in_force)(name) }
    }

    fn expand_argument(&mut self, argument: &[Piece]) -> Result<Vec<Piece>, Stop> {
        if self.depth == MAX_DEPTH {
            return Err(Stop::OutOfFuel);
        }
        self.depth += 1;
        let expanded = self.expand(argument.to_vec());
        self.depth -= 1;
        expanded
    }

    fn expand(&mut self, input: Vec<Piece>) -> Result<Vec<Piece>, Stop> {
        self.burn(input.len())?;
        let (mut input, mut output) = (VecDeque::from(input), Vec::new());
        while let Some(piece) = input.pop_front() {
            let is_called = input.front().is_some_and(|next| next.token.text == "(");
            let definition = self.definition(&piece)?;
            let mut replacement = match definition.map(|text| (text, text.strip_prefix('('))) {
                Some((body, None)) => self.substitute(body, &[], &[])?,
                Some((_, Some(function))) if is_called => {
                    let (parameters, body) = function.split_once(')').ok_or(Stop::Malformed)?;
                    let mut parameters: Vec<_> = parameters.split(',').map(str::trim).collect();
                    if let Some(last @ &mut "...") = parameters.last_mut() {
                        *last = "__VA_ARGS__";
                    }
                    let arguments = take_arguments(&mut input, parameters.len())?;
                    self.substitute(body, &parameters, &arguments)?
                }
                _ => {
                    output.push(piece);
                    continue;
                }
            };
            if let Some(first) = replacement.first_mut() {
                first.token.follows_space = piece.token.follows_space;
            }
            for mut new in replacement.into_iter().rev() {
                self.burn(1 + piece.hidden.len() + new.token.text.len() / 16)?;
                new.hidden.extend(piece.hidden.iter().chain([&piece.token.text]).cloned());
                input.push_front(new);
            }
        }
        Ok(output)
    }

    /// A macro's body with its parameters replaced, and `#` and `##` applied.
    fn substitute(
        &mut self,
        body: &str,
        parameters: &[&str],
        arguments: &[Vec<Piece>],
    ) -> Result<Vec<Piece>, Stop> {
        let argument = |piece: &Piece| {
            arguments.get(parameters.iter().position(|name| *name == piece.token.text)?)
        };
        let mut body = pieces(body).into_iter().peekable();
        let mut output: Vec<Piece> = Vec::new();
        // Whether `##` was just seen, and whether it has a token on its left.
        let (mut pastes, mut has_left) = (false, false);
        while let Some(piece) = body.next() {
            if piece.token.text == "##" {
                pastes = true;
                continue;
            }
            let follows_space = piece.token.follows_space;
            let is_pasted = pastes || body.peek().is_some_and(|next| next.token.text == "##");
            let mut new = match argument(&piece) {
                Some(argument) if is_pasted => argument.clone(),
                Some(argument) => self.expand_argument(argument)?,
                None if piece.token.text == "#" && !parameters.is_empty() => {
                    let quoted = body.next().as_ref().and_then(argument).ok_or(Stop::Malformed)?;
                    pieces(&format!("\"{}\"", spelling(quoted)))
                }
                None => vec![piece],
            };
            self.burn(1 + new.len())?;
            let is_empty = new.is_empty();
            match output.last_mut() {
                _ if is_empty => {}
                Some(left) if pastes && has_left => {
                    left.token.text += &new.remove(0).token.text;
                    left.hidden.clear();
                }
                _ => new[0].token.follows_space = follows_space,
            }
            output.extend(new);
            (pastes, has_left) = (false, !is_empty || (pastes && has_left));
        }
        Ok(output)
    }
}

/// Takes a parenthesised list off the input. The last of `count` arguments gets any further ones.
fn take_arguments(input: &mut VecDeque<Piece>, count: usize) -> Result<Vec<Vec<Piece>>, Stop> {
    input.pop_front();
    let (mut arguments, mut index, mut depth) = (vec![Vec::new(); count], 0, 0);
    loop {
        let piece = input.pop_front().ok_or(Stop::Malformed)?;
        match piece.token.text.as_str() {
            ")" if depth == 0 => return Ok(arguments),
            "," if depth == 0 && index + 1 < count => {
                index += 1;
                continue;
            }
            "(" => depth += 1,
            ")" => depth -= 1,
            _ => {}
        }
        arguments[index].push(piece);
    }
}
