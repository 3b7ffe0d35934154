//! Sends letters, until the ranks start to count them.

use super::wire::Wire;
use crate::letter::Letter;

pub(super) struct Outbox {
    pub wire: Wire,
    is_closed: bool,
}

impl Outbox {
    pub fn new(wire: Wire) -> Outbox {
        Outbox { wire, is_closed: false }
    }

    pub fn post(&mut self, to: usize, letter: &Letter, tail: &[u8]) {
        self.post_sealed(to, letter.seal(tail));
    }

    /// Once it is closed, every rank is exiting and nobody waits for a letter.
    pub fn post_sealed(&mut self, to: usize, bytes: Vec<u8>) {
        if !self.is_closed {
            self.wire.post(to, bytes);
        }
    }

    pub fn close(&mut self) {
        self.is_closed = true;
        // SAFETY: all letters pass through here.
        unsafe { self.wire.start_count() };
    }
}
