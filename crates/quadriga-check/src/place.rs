use std::fmt::{self, Display};
use std::path::Path;

/// How many characters of a long line are shown.
const WIDTH: usize = 100;

/// A line of one of the user's files.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Place {
    /// The file's path.
    pub file: String,
    /// From 1.
    pub line: usize,
    /// In characters, from 1.
    pub column: Option<usize>,
    /// What the line says.
    pub text: String,
}

impl Place {
    /// The place of the byte `offset` of a file's `text`.
    pub(crate) fn of_offset(file: &str, text: &str, offset: usize) -> Place {
        let before = &text[..text.floor_char_boundary(offset)];
        let start = before.rfind('\n').map_or(0, |end| end + 1);
        Place {
            file: file.into(),
            line: before.matches('\n').count() + 1,
            column: Some(before[start..].chars().count() + 1),
            text: text[start..].lines().next().unwrap_or_default().into(),
        }
    }

    /// Fills in the text, from a program whose `#line` directives name its files.
    ///
    /// A compiler may drop the start of a path, so the file gets its full name back too.
    pub(crate) fn look_up(&mut self, source: &str) {
        let (mut file, mut number) = (None, 0usize);
        let mut found: Option<(String, &str)> = None;
        for text in source.lines() {
            number = number.saturating_add(1);
            if let Some((next, name)) = text.strip_prefix("#line ").and_then(|s| s.split_once(' '))
            {
                number = next.parse().unwrap_or(1usize).saturating_sub(1);
                let name = name.trim_matches('"').replace("\\\\", "\0").replace('\\', "");
                file = Some(name.replace('\0', "\\"));
            } else if number == self.line && !text.starts_with('#') {
                // Without directives, the whole text has the driver's own name for it.
                let name = file.as_deref().unwrap_or("kernel.cl");
                let is_better =
                    found.as_ref().is_none_or(|(old, _)| name == self.file && old != name);
                if is_better && (file.is_none() || Path::new(name).ends_with(&self.file)) {
                    found = Some((name.into(), text));
                }
            }
        }
        if let Some((file, text)) = found {
            (self.file, self.text) = (file, text.into());
        }
    }

    /// The line with its number and, beneath it, a mark at the column.
    pub fn excerpt(&self) -> String {
        let column = self.column.unwrap_or(1).saturating_sub(1);
        let skipped = if column < WIDTH { 0 } else { column - WIDTH / 2 };
        let printable = |letter: char| if letter.is_control() { ' ' } else { letter };
        let mut letters = self.text.chars().skip(skipped).map(printable);
        let shown: String = letters.by_ref().take(WIDTH).collect();
        let head = if skipped > 0 { "..." } else { "" };
        let tail = if letters.next().is_some() { "..." } else { "" };
        let mut excerpt = format!("{:>5} | {head}{shown}{tail}", self.line);
        if self.column.is_some() {
            let indent = " ".repeat(head.len() + column - skipped);
            excerpt += &format!("\n{:>5} | {indent}^", "");
        }
        excerpt
    }
}

impl Display for Place {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{}:{}", self.file, self.line)
    }
}
