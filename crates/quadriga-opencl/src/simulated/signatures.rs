//! Reads kernels' declarations from source that uses no macros in them.

use crate::launch::{Limits, Parameter, Signature, Space};
use crate::program::lexer;

pub(super) const MAX_GROUP: usize = 1024;

pub(super) fn parse(source: &str) -> Vec<Signature> {
    let mut tokens = Vec::new();
    lexer::for_each_line(source, |line| {
        if !line.code.starts_with('#') {
            tokens.extend(lexer::tokens(line.code));
        }
    });
    let words: Vec<_> = tokens.iter().map(|token| token.text.trim_start_matches("__")).collect();
    words.split(|&word| word == "kernel").skip(1).filter_map(signature).collect()
}

/// The kernel whose declaration starts with `words`, if it has a body.
fn signature(words: &[&str]) -> Option<Signature> {
    let head = &words[..words.iter().position(|&word| word == "{")?];
    if head.contains(&";") {
        return None;
    }
    let declarator = head.splitn(2, |&word| word == "void").nth(1)?;
    let [name, "(", parameters @ .., ")"] = declarator else { return None };
    let parameters = parameters.split(|&word| word == ",").filter_map(parameter).collect();
    let required_group = head.windows(8).find_map(|window| match window {
        ["reqd_work_group_size", "(", x, ",", y, ",", z, ")"] => {
            Some([x.parse().ok()?, y.parse().ok()?, z.parse().ok()?])
        }
        _ => None,
    });
    let limits = Limits { max_group: MAX_GROUP, required_group, local_bytes: 0 };
    Some(Signature { name: (*name).into(), parameters, limits })
}

fn parameter(words: &[&str]) -> Option<Parameter> {
    let (name, declaration) = words.split_last().filter(|(_, rest)| !rest.is_empty())?;
    let (mut space, mut is_const, mut type_name) = (Space::Private, false, Vec::new());
    for &word in declaration.iter().take_while(|&&word| word != "*") {
        match word {
            "global" => space = Space::Global,
            "constant" => space = Space::Constant,
            "local" => space = Space::Local,
            "const" => is_const = true,
            "private" | "volatile" => {}
            _ => type_name.push(word),
        }
    }
    Some(Parameter::new(name, space, &type_name.join(" "), is_const))
}
