//! Tokens that keep their identity through edits.

use std::sync::Arc;

use quadriga_opencl::lexer;

/// A token of OpenCL C, or a whole directive.
#[derive(Clone, Debug)]
pub struct Token {
    pub text: Arc<str>,
    /// Its place in the kernel before any edit. A new token has that of the one it replaced.
    pub origin: usize,
}

impl Token {
    pub fn is_directive(&self) -> bool {
        self.text.starts_with('#')
    }

    pub fn is_word(&self) -> bool {
        lexer::is_identifier(&self.text)
    }

    /// The tokens of `code`, to stand where this one does.
    pub fn respelled(&self, code: &str) -> Vec<Token> {
        let token = |new: lexer::Token| Token { text: new.text.into(), origin: self.origin };
        lexer::tokens(code).into_iter().map(token).collect()
    }
}

pub fn numbered(texts: Vec<String>) -> Vec<Token> {
    let token = |(origin, text): (usize, String)| Token { text: text.into(), origin };
    texts.into_iter().enumerate().map(token).collect()
}

/// Splits a text without preprocessing it. Comments and `#line` directives are left out.
pub fn tokenize(text: &str) -> Vec<Token> {
    let mut texts = Vec::new();
    lexer::for_each_line(text, |line| match directive(line.code) {
        Some(("line" | "", _)) => {}
        Some(_) => texts.push(line.code.into()),
        None => texts.extend(lexer::tokens(line.code).into_iter().map(|token| token.text)),
    });
    numbered(texts)
}

/// A directive's name, and the rest of its line.
pub fn directive(code: &str) -> Option<(&str, &str)> {
    let (name, rest) = lexer::split_word(code.strip_prefix('#')?.trim_start());
    Some((name, rest.trim_start()))
}

/// The value of an integer literal, and its suffix.
pub fn integer(text: &str) -> Option<(u64, &str)> {
    let number = text.trim_end_matches(['u', 'U', 'l', 'L']);
    let (digits, radix) = match number.as_bytes() {
        [b'0', b'x' | b'X', ..] => (&number[2..], 16),
        [b'0', ..] => (number, 8),
        _ => (number, 10),
    };
    Some((u64::from_str_radix(digits, radix).ok()?, &text[number.len()..]))
}

/// The tokens as one line of code.
pub fn spelled(tokens: &[Token]) -> String {
    tokens.iter().map(|token| &*token.text).collect::<Vec<_>>().join(" ")
}
