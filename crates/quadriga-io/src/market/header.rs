//! The banner and the size line.

use super::fields::{hint, whole_number};
use super::lines::Lines;
use crate::error::quoted;
use crate::input::Length;
use crate::{Error, ErrorKind, Symmetry};

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Layout {
    Array,
    Coordinate,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Field {
    Real,
    Integer,
    Complex,
    Pattern,
}

pub(super) struct Header {
    pub is_vector: bool,
    pub layout: Layout,
    pub field: Field,
    pub symmetry: Symmetry,
    pub rows: usize,
    pub cols: usize,
    /// How many lines of data must follow.
    pub entries: u128,
    pub size_line: u64,
}

/// Whether text starts with `%%MatrixMarket`. Writers that pass it through `printf` lose a `%`.
pub(crate) fn has_banner(text: &[u8]) -> bool {
    after_banner_name(text).is_some()
}

fn after_banner_name(text: &[u8]) -> Option<&[u8]> {
    const NAME: &[u8] = b"MatrixMarket";
    let text = text.trim_ascii_start().strip_prefix(b"%")?;
    let text = text.strip_prefix(b"%").unwrap_or(text).trim_ascii_start();
    let (name, rest) = text.split_at_checked(NAME.len())?;
    name.eq_ignore_ascii_case(NAME).then_some(rest)
}

impl Header {
    pub fn read(lines: &mut Lines, length: Length) -> Result<Self, Error> {
        let (banner, line) = lines.next_text()?.unwrap_or_default();
        let mut header = Self::from_banner(banner).map_err(|error| error.on_line(line))?;
        let Some((sizes, line)) = lines.next_data()? else {
            let cause = format!("the file ends before its size line, \"{}\"", header.size_fields());
            return Err(Error::malformed(cause).on_line(lines.count()));
        };
        header.size_line = line;
        header.set_sizes(sizes, length).map_err(|error| error.on_line(line))?;
        Ok(header)
    }

    fn from_banner(banner: &[u8]) -> Result<Self, Error> {
        let mut words = words(after_banner_name(banner).unwrap_or_default());
        let is_vector = choose(words.next(), "object", &[("matrix", false), ("vector", true)])?;
        let layouts = [("coordinate", Layout::Coordinate), ("array", Layout::Array)];
        let layout = choose(words.next(), "format", &layouts)?;
        let fields = [
            ("real", Field::Real),
            ("double", Field::Real),
            ("complex", Field::Complex),
            ("integer", Field::Integer),
            ("unsigned-integer", Field::Integer),
            ("pattern", Field::Pattern),
        ];
        let field = choose(words.next(), "field", &fields)?;
        let symmetries = [
            ("general", Symmetry::General),
            ("symmetric", Symmetry::Symmetric),
            ("skew-symmetric", Symmetry::SkewSymmetric),
            ("hermitian", Symmetry::Hermitian),
        ];
        let symmetry = choose(words.next(), "symmetry", &symmetries)?;
        if let Some(extra) = words.next() {
            let extra = quoted(extra);
            return Err(Error::malformed(format!("extra text {extra} follows the banner")));
        }
        if field == Field::Pattern
            && (layout == Layout::Array || symmetry == Symmetry::SkewSymmetric)
        {
            return Err(Error::malformed(
                "a pattern has no values, so it can be neither an array nor skew-symmetric; \
                 correct the banner",
            ));
        }
        Ok(Header {
            is_vector,
            layout,
            field,
            symmetry,
            rows: 0,
            cols: 0,
            entries: 0,
            size_line: 0,
        })
    }

    fn set_sizes(&mut self, text: &[u8], length: Length) -> Result<(), Error> {
        let sizes: Option<Vec<u128>> = words(text).map(whole_number).collect();
        let (rows, cols, listed) = match (self.is_vector, self.layout, sizes.as_deref()) {
            (false, Layout::Coordinate, Some(&[rows, cols, count])) => (rows, cols, Some(count)),
            (false, Layout::Array, Some(&[rows, cols])) => (rows, cols, None),
            (true, Layout::Coordinate, Some(&[rows, count])) => (rows, 1, Some(count)),
            (true, Layout::Array, Some(&[rows])) => (rows, 1, None),
            _ => {
                return Err(Error::malformed(format!(
                    "by the banner, the size line holds the whole numbers \"{}\", and this one \
                     is {}{}",
                    self.size_fields(),
                    quoted(text),
                    hint(text.trim_ascii())
                )));
            }
        };
        if rows.max(cols) > isize::MAX as u128 {
            let cause = format!("{rows} x {cols} is beyond the largest dimension, {}", isize::MAX);
            return Err(Error::new(ErrorKind::TooLarge, cause));
        }
        if self.symmetry != Symmetry::General && rows != cols {
            return Err(Error::malformed(format!(
                "the banner says {}, but a {rows} x {cols} matrix is not square",
                self.symmetry
            )));
        }
        (self.rows, self.cols) = (rows as usize, cols as usize);
        self.entries = listed.unwrap_or(match self.symmetry {
            Symmetry::General => rows * cols,
            Symmetry::Symmetric | Symmetry::Hermitian => (rows * rows + rows) / 2,
            Symmetry::SkewSymmetric => (rows * rows - rows) / 2,
        });

        // Every number takes a digit and a separator.
        let least_bytes = self.entries.saturating_mul(2 * self.entry_fields().len() as u128);
        match length.too_small_for(least_bytes) {
            Some(file) => Err(Error::malformed(format!(
                "too few entries: {}, more than {file} can hold; it is truncated, or the size \
                 line is wrong",
                self.promise()
            ))),
            None => Ok(()),
        }
    }

    /// How many entries the header announces, as a clause of a message.
    pub fn promise(&self) -> String {
        let Header { rows, cols, entries, symmetry, .. } = self;
        match self.layout {
            Layout::Coordinate => format!("the size line promises {entries}"),
            Layout::Array => format!("a {symmetry} {rows} x {cols} array lists {entries}"),
        }
    }

    /// The names of the numbers on each line of data.
    pub fn entry_fields(&self) -> Vec<&'static str> {
        let indices: &[&str] = match (self.layout, self.is_vector) {
            (Layout::Array, _) => &[],
            (Layout::Coordinate, true) => &["row"],
            (Layout::Coordinate, false) => &["row", "column"],
        };
        let value: &[&str] = match self.field {
            Field::Pattern => &[],
            Field::Real | Field::Integer => &["value"],
            Field::Complex => &["real", "imaginary"],
        };
        [indices, value].concat()
    }

    fn size_fields(&self) -> &'static str {
        match (self.layout, self.is_vector) {
            (Layout::Coordinate, false) => "rows columns entries",
            (Layout::Coordinate, true) => "rows entries",
            (Layout::Array, false) => "rows columns",
            (Layout::Array, true) => "rows",
        }
    }
}

fn words(text: &[u8]) -> impl Iterator<Item = &[u8]> {
    text.split(u8::is_ascii_whitespace).filter(|word| !word.is_empty())
}

fn choose<T: Copy>(word: Option<&[u8]>, role: &str, choices: &[(&str, T)]) -> Result<T, Error> {
    let is_named = |name: &str| word.is_some_and(|word| word.eq_ignore_ascii_case(name.as_bytes()));
    choices.iter().find(|(name, _)| is_named(name)).map(|&(_, choice)| choice).ok_or_else(|| {
        let names: Vec<_> = choices.iter().map(|&(name, _)| name).collect();
        let found = word.map_or("missing".into(), quoted);
        Error::malformed(format!(
            "the banner's {role} is {found}; it must be one of {}",
            names.join(", ")
        ))
    })
}
