//! A TOML file whose every value knows its line.

use std::fmt::Display;
use std::path::{Path, PathBuf};

use toml::Spanned;
use toml::de::{DeTable, DeValue};

use super::Number;
use crate::{Error, Place, Result};

pub(super) struct Document<'a> {
    pub path: &'a Path,
    pub text: &'a str,
}

impl<'a> Document<'a> {
    pub fn parse(&self) -> Result<Spanned<DeValue<'a>>> {
        let table = DeTable::parse(self.text)
            .map_err(|error| self.error(error.span().unwrap_or_default().start, error.message()))?;
        Ok(Spanned::new(0..0, DeValue::Table(table.into_inner())))
    }

    pub fn place(&self, offset: usize) -> Place {
        Place::of_offset(&self.path.display().to_string(), self.text, offset)
    }

    pub fn error(&self, offset: usize, message: impl Display) -> Error {
        Error { message: message.to_string(), place: Some(Box::new(self.place(offset))) }
    }

    /// What the paths in the file are relative to.
    pub fn folder(&self) -> &'a Path {
        self.path.parent().unwrap_or(Path::new(""))
    }
}

/// A value in a document, with the key that it stands under.
#[derive(Clone, Copy)]
pub(super) struct Item<'a> {
    pub document: &'a Document<'a>,
    pub key: &'a str,
    pub value: &'a Spanned<DeValue<'a>>,
}

impl<'a> Item<'a> {
    pub fn place(self) -> Place {
        self.document.place(self.value.span().start)
    }

    pub fn error(self, message: impl Display) -> Error {
        self.document.error(self.value.span().start, message)
    }

    pub fn must_be(self, what: &str) -> Error {
        self.error(format!("{} must be {what}", self.key))
    }

    pub fn string(self) -> Result<&'a str> {
        self.value.get_ref().as_str().ok_or_else(|| self.must_be("text in quotes"))
    }

    pub fn path(self) -> Result<PathBuf> {
        Ok(self.document.folder().join(self.string()?))
    }

    pub fn flag(self) -> Result<bool> {
        self.value.get_ref().as_bool().ok_or_else(|| self.must_be("true or false"))
    }

    /// A number may be in quotes, as TOML has no integers from 2^63 on.
    pub fn number(self) -> Result<Number> {
        let number = match self.value.get_ref() {
            DeValue::Integer(integer) => {
                i128::from_str_radix(integer.as_str(), integer.radix()).ok().map(Number::Integer)
            }
            DeValue::Float(float) => float.as_str().parse().ok().map(Number::Float),
            DeValue::String(text) => Number::parse(text),
            DeValue::Boolean(flag) => Some(Number::Integer((*flag).into())),
            _ => None,
        };
        number.ok_or_else(|| self.error(format!("{} needs a number here", self.key)))
    }

    pub fn size(self, least: usize) -> Result<usize> {
        let size = match self.number() {
            Ok(Number::Integer(size)) if !self.value.get_ref().is_bool() => size.try_into().ok(),
            _ => None,
        };
        size.filter(|size| *size >= least)
            .ok_or_else(|| self.must_be(&format!("a whole number, {least} or more")))
    }

    /// The items of a list. Anything else is a list of one.
    pub fn list(self) -> impl ExactSizeIterator<Item = Item<'a>> {
        let values = match self.value.get_ref() {
            DeValue::Array(values) => &values[..],
            _ => std::slice::from_ref(self.value),
        };
        values.iter().map(move |value| Item { value, ..self })
    }

    pub fn entries(self) -> Result<impl Iterator<Item = Item<'a>>> {
        let table = self.value.get_ref().as_table().ok_or_else(|| self.must_be("a table"))?;
        Ok(table.iter().map(move |(key, value)| Item { key: key.get_ref(), value, ..self }))
    }

    /// Reads a table that may have these `keys`, each with its other spellings after it.
    pub fn table(self, keys: &[&[&'static str]]) -> Result<Table<'a>> {
        let mut table = Table { whole: self, items: Vec::new() };
        for item in self.entries()? {
            let Some(&&[key, ..]) = keys.iter().find(|names| names.contains(&item.key)) else {
                let keys: Vec<_> = keys.iter().map(|names| names[0]).collect();
                let (key, keys) = (self.key, keys.join(", "));
                return Err(item.error(format!("{key} has no key {:?}; it takes {keys}", item.key)));
            };
            if let Some(earlier) = table.get(key) {
                return Err(item.error(format!("{} repeats {}", item.key, earlier.key)));
            }
            table.items.push((key, item));
        }
        Ok(table)
    }
}

/// A table's items, by the first spelling of their keys.
pub(super) struct Table<'a> {
    pub whole: Item<'a>,
    items: Vec<(&'static str, Item<'a>)>,
}

impl<'a> Table<'a> {
    pub fn get(&self, key: &str) -> Option<Item<'a>> {
        self.items.iter().find(|item| item.0 == key).map(|item| item.1)
    }

    pub fn read<T>(
        &self,
        key: &str,
        read: impl FnOnce(Item<'a>) -> Result<T>,
    ) -> Result<Option<T>> {
        self.get(key).map(read).transpose()
    }

    pub fn need(&self, key: &str, example: &str) -> Result<Item<'a>> {
        self.get(key).ok_or_else(|| {
            self.whole.error(format!("{} lacks {key}, as in {key} = {example}", self.whole.key))
        })
    }

    /// Refuses the keys that mean nothing for `what`.
    pub fn only(&self, keys: &[&str], what: &str) -> Result<()> {
        match self.items.iter().find(|item| !keys.contains(&item.0)) {
            Some((_, item)) => Err(item.error(format!("{what} takes no {}", item.key))),
            None => Ok(()),
        }
    }
}
