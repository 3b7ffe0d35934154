//! The user's files and lines, in `#line` directives and in build logs.

use super::lexer;

/// A C string literal that holds no trigraph and cannot leave its line.
pub(super) fn quoted(text: &str) -> String {
    let mut literal = String::from('"');
    for letter in text.chars() {
        if matches!(letter, '\\' | '"') || (letter == '?' && literal.ends_with('?')) {
            literal.push('\\');
        }
        literal.push(if letter.is_control() { char::REPLACEMENT_CHARACTER } else { letter });
    }
    literal + "\""
}

fn unquoted(literal: &str) -> Option<String> {
    let mut letters = literal.strip_prefix('"')?.strip_suffix('"')?.chars();
    let unescaped =
        || letters.next().and_then(|one| if one == '\\' { letters.next() } else { Some(one) });
    Some(std::iter::from_fn(unescaped).collect())
}

/// A `#line` directive: line `start` of the whole text is line `number` of `file`.
struct Anchor {
    start: usize,
    number: usize,
    file: String,
}

/// Gives a build log the user's files and lines, where it counts the lines of the whole `text`.
pub(crate) fn with_user_lines(log: &str, text: &str, platform: &str) -> String {
    // The names for the whole text in Oclgrind's and NVIDIA's messages, which ignore `#line`.
    let whole_text = if platform == "Oclgrind" { "input.cl:" } else { "<kernel>:" };
    let anchor = |(index, line): (usize, &str)| {
        let (number, file) = line.strip_prefix("#line ")?.split_once(' ')?;
        Some(Anchor { start: index + 2, number: number.parse().ok()?, file: unquoted(file)? })
    };
    let anchors: Vec<_> = text.lines().enumerate().filter_map(anchor).collect();
    let located = |part: &str| {
        let (line, rest) = lexer::split_word(part);
        let line: usize = line.parse().ok()?;
        let anchor = anchors[..anchors.partition_point(|one| one.start <= line)].last()?;
        Some(format!("{}:{}{rest}", anchor.file, anchor.number.saturating_add(line - anchor.start)))
    };
    let mut parts = log.split(whole_text);
    let mut rewritten = String::from(parts.next().unwrap_or_default());
    rewritten
        .extend(parts.map(|part| located(part).unwrap_or_else(|| format!("{whole_text}{part}"))));
    rewritten
}

#[cfg(test)]
mod tests {
    use super::{quoted, with_user_lines};

    #[test]
    fn a_log_that_counts_the_whole_text_is_given_the_users_lines() {
        let header = r#"my "odd" \ header???/.h"#;
        let (main, included) = (quoted("main.cl"), quoted(header));
        assert!(!included.contains("??"));
        let text = format!("#line 1 {main}\na\n#line 1 {included}\nb\nc\n#line 3 {main}\nd\n");
        let log = "<kernel>:5:1: error: c\n<kernel>:7:1: d <kernel>:x";
        let log = with_user_lines(log, &text, "NVIDIA CUDA");
        assert_eq!(log, format!("{header}:2:1: error: c\nmain.cl:3:1: d <kernel>:x"));
    }
}
