//! Prints arrays as nested lists, with the middle of large ones left out.

use std::fmt::{self, Debug, Display, Formatter};

use super::entry::name_of;
use super::{Array, Entry};
use crate::Result;

/// A larger array shows only this many indices at each end of each axis.
const MOST_SHOWN: usize = 1000;
const AT_EACH_END: usize = 3;

/// The elements that are printed.
enum Shown<T> {
    Element(T),
    List(Vec<Shown<T>>),
    Gap,
}

impl<T: Entry> Shown<T> {
    /// Reads only what it shows.
    fn of(array: &Array<T>, is_abridged: bool) -> Result<Shown<T>> {
        let len = match array.shape() {
            shape if !is_abridged || shape.iter().all(|&len| len <= 2 * AT_EACH_END) => {
                return Ok(Shown::nested(shape, &mut array.to_vec()?.into_iter()));
            }
            shape => shape[0],
        };
        let row = |index: usize| Shown::of(&array.row(index), true);
        let items: Result<_> = match len > 2 * AT_EACH_END {
            true => (0..AT_EACH_END)
                .map(row)
                .chain([Ok(Shown::Gap)])
                .chain((len - AT_EACH_END..len).map(row))
                .collect(),
            false => (0..len).map(row).collect(),
        };
        items.map(Shown::List)
    }

    fn nested(shape: &[usize], values: &mut impl Iterator<Item = T>) -> Shown<T> {
        match shape {
            [] => Shown::Element(values.next().expect("one for each point")),
            _ if shape.contains(&0) => Shown::List(Vec::new()),
            [len, rest @ ..] => {
                Shown::List((0..*len).map(|_| Shown::nested(rest, values)).collect())
            }
        }
    }

    fn print(&self, formatter: &mut Formatter<'_>, depth: usize, rank: usize) -> fmt::Result {
        let items = match self {
            Shown::Element(value) => return Display::fmt(value, formatter),
            Shown::Gap => return formatter.write_str("..."),
            Shown::List(items) => items,
        };
        formatter.write_str("[")?;
        for (index, item) in items.iter().enumerate() {
            match rank - depth - 1 {
                _ if index == 0 => {}
                0 => formatter.write_str(", ")?,
                below => write!(formatter, ",{}{}", "\n".repeat(below), " ".repeat(depth + 1))?,
            }
            item.print(formatter, depth + 1, rank)?;
        }
        formatter.write_str("]")
    }
}

impl<T: Entry> Display for Array<T> {
    /// Waits for the elements, and formats each with the given width and precision. An array that
    /// cannot be read shows its error.
    fn fmt(&self, formatter: &mut Formatter<'_>) -> fmt::Result {
        match Shown::of(self, self.len() > MOST_SHOWN) {
            Ok(shown) => shown.print(formatter, 0, self.ndim()),
            Err(error) => write!(formatter, "<error: {error}>"),
        }
    }
}

impl<T: Entry> Debug for Array<T> {
    /// Shows the type and the shape, or the error. It evaluates nothing.
    fn fmt(&self, formatter: &mut Formatter<'_>) -> fmt::Result {
        match self.check() {
            Ok(_) => write!(formatter, "Array<{}>{:?}", name_of(T::TYPE), self.shape()),
            Err(error) => write!(formatter, "Array<{}>(error: {error})", name_of(T::TYPE)),
        }
    }
}
