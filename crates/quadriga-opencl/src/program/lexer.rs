//! C's first translation phases: lines and tokens.

use std::ops::Range;

/// A line as the preprocessor sees it: continuations and comments can make it span several.
pub struct Line<'a> {
    /// Its bytes in the text, with the final newline.
    pub range: Range<usize>,
    /// The numbers, from 1, of the lines that it spans.
    pub numbers: Range<usize>,
    /// Its content, trimmed, without continuations, and with a space for each comment.
    pub code: &'a str,
}

#[derive(Clone, Copy, PartialEq)]
enum Within {
    Code,
    Literal { quote: char },
    LineComment,
    BlockComment,
}

/// Visits each line of a text whose lines end in `\n`. Returns whether every comment is closed.
pub fn for_each_line(text: &str, mut visit: impl FnMut(Line<'_>)) -> bool {
    let mut letters = spliced(text).peekable();
    let (mut code, mut within) = (String::new(), Within::Code);
    let (mut start, mut number) = (0, 1);
    let mut end_line = |code: &mut String, end: usize| {
        let next = number + text[start..end].bytes().filter(|&byte| byte == b'\n').count();
        visit(Line { range: start..end, numbers: number..next, code: code.trim() });
        code.clear();
        (start, number) = (end, next);
    };
    while let Some((at, letter)) = letters.next() {
        let mut takes = |wanted| letters.next_if(|&(_, next)| next == wanted).is_some();
        match (within, letter) {
            (Within::BlockComment, '*') if takes('/') => {
                code.push(' ');
                within = Within::Code;
            }
            (Within::BlockComment, _) => {}
            // A newline ends a literal too, since skipped text may hold a lone apostrophe.
            (_, '\n') => {
                end_line(&mut code, at + 1);
                within = Within::Code;
            }
            (Within::LineComment, _) => {}
            (Within::Code, '/') if takes('/') => within = Within::LineComment,
            (Within::Code, '/') if takes('*') => within = Within::BlockComment,
            (Within::Code, quote @ ('"' | '\'')) => {
                code.push(quote);
                within = Within::Literal { quote };
            }
            (Within::Literal { .. }, '\\') => {
                code.push('\\');
                code.extend(letters.next_if(|&(_, next)| next != '\n').map(|(_, next)| next));
            }
            _ => {
                code.push(letter);
                if within == (Within::Literal { quote: letter }) {
                    within = Within::Code;
                }
            }
        }
    }
    end_line(&mut code, text.len());
    within != Within::BlockComment
}

/// The letters with their positions, less each backslash that ends a line and that line's end.
fn spliced(text: &str) -> impl Iterator<Item = (usize, char)> {
    let mut resume = 0;
    text.char_indices().filter(move |&(at, letter)| {
        if letter == '\\'
            && let Some(rest) = text[at + 1..].trim_start_matches([' ', '\t']).strip_prefix('\n')
        {
            resume = text.len() - rest.len();
        }
        at >= resume
    })
}

/// A word, a number, a literal, an operator or any other single sign.
#[derive(Clone, Debug, PartialEq)]
pub struct Token {
    /// Its spelling.
    pub text: String,
    /// Whether a space or a comment precedes it.
    pub follows_space: bool,
}

/// Longer ones first.
const OPERATORS: [&str; 23] = [
    "<<=", ">>=", "...", "##", "->", "++", "--", "<<", ">>", "<=", ">=", "==", "!=", "&&", "||",
    "+=", "-=", "*=", "/=", "%=", "&=", "|=", "^=",
];

/// Splits a [`Line`]'s code.
pub fn tokens(code: &str) -> Vec<Token> {
    let (mut tokens, mut rest) = (Vec::new(), code);
    while let start = rest.trim_start()
        && let Some(first) = start.chars().next()
    {
        let len = match first {
            '"' | '\'' => literal_len(start, first),
            _ if is_number(start) => number_len(start),
            _ if is_in_word(first) => split_word(start).0.len(),
            _ => (OPERATORS.iter().find(|operator| start.starts_with(**operator)))
                .map_or(first.len_utf8(), |operator| operator.len()),
        };
        tokens.push(Token { text: start[..len].into(), follows_space: start.len() < rest.len() });
        rest = &start[len..];
    }
    tokens
}

/// Whether `code` starts with a number.
pub fn is_number(code: &str) -> bool {
    code.strip_prefix('.').unwrap_or(code).starts_with(|first: char| first.is_ascii_digit())
}

fn number_len(code: &str) -> usize {
    let goes_on = |&(at, letter): &(usize, char)| match letter {
        '+' | '-' => code[..at].ends_with(['e', 'E', 'p', 'P']),
        _ => letter == '.' || is_in_word(letter),
    };
    code.char_indices().find(|letter| !goes_on(letter)).map_or(code.len(), |(at, _)| at)
}

fn literal_len(code: &str, quote: char) -> usize {
    let mut letters = code.char_indices().skip(1);
    while let Some((at, letter)) = letters.next() {
        if letter == quote {
            return at + 1;
        } else if letter == '\\' {
            letters.next();
        }
    }
    code.len()
}

/// The tokens as text again, with single spaces where there were any.
pub(crate) fn joined<'a>(tokens: impl IntoIterator<Item = &'a Token>) -> String {
    let mut text = String::new();
    for token in tokens {
        if token.follows_space && !text.is_empty() {
            text.push(' ');
        }
        text += &token.text;
    }
    text
}

/// The word that `code` starts with, which may be empty, and the rest.
pub fn split_word(code: &str) -> (&str, &str) {
    code.split_at(code.find(|letter| !is_in_word(letter)).unwrap_or(code.len()))
}

/// Whether `text` is a name or a keyword.
pub fn is_identifier(text: &str) -> bool {
    text.chars().all(is_in_word) && text.starts_with(|first: char| !first.is_ascii_digit())
}

fn is_in_word(letter: char) -> bool {
    letter.is_alphanumeric() || letter == '_' || letter == '$'
}
