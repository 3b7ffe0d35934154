//! Parses every entry of a file, and keeps some.

use parking_lot::Mutex;

use super::body::{self, Numbering, Target};
use super::{Header, Lines};
use crate::Error;

/// Parses an entry, given its number, and gives it if it is to be kept.
type Sift<'a, E> = &'a (dyn Fn(usize, &[u8]) -> Result<Option<E>, Error> + Sync);

/// Gives `store` what `sift` keeps of each block of lines, after the number of the block's first
/// entry. The blocks come in any order.
pub(super) fn read<E: Send>(
    header: &Header,
    lines: Lines,
    sift: Sift<'_, E>,
    store: &mut (dyn FnMut(usize, Vec<E>) + Send),
) -> Result<Numbering, Error> {
    let store = Mutex::new(store);
    let store = &|first, kept| store.lock()(first, kept);
    body::read(header, lines, Sieve { sift, store, first: 0, next: 0, kept: Vec::new() })
}

struct Sieve<'a, E> {
    sift: Sift<'a, E>,
    store: &'a (dyn Fn(usize, Vec<E>) + Sync),
    first: usize,
    next: usize,
    kept: Vec<E>,
}

impl<E: Send> Target for Sieve<'_, E> {
    fn front(&mut self, count: usize) -> Self {
        let first = self.next;
        self.next += count;
        Sieve { sift: self.sift, store: self.store, first, next: first, kept: Vec::new() }
    }

    fn parse(&mut self, _: &Header, text: &[u8]) -> Result<(), Error> {
        self.kept.extend((self.sift)(self.next, text)?);
        self.next += 1;
        Ok(())
    }
}

impl<E> Drop for Sieve<'_, E> {
    fn drop(&mut self) {
        (self.store)(self.first, std::mem::take(&mut self.kept));
    }
}
