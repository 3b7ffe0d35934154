//! What a message carries, and who is told when it has gone or come.

use std::time::Instant;

use serde::{Deserialize, Serialize};

use crate::job::Divergence;
use crate::step::Digest;

/// MPI counts in 32 bits, so more than this goes in pieces.
const LARGEST_PIECE: usize = 256 << 20;

/// What a send and its receive know each other by.
#[derive(Clone, Copy, Debug)]
pub struct Address {
    /// The rank at the other end.
    pub peer: usize,
    /// That of the step which calls for the message.
    pub digest: Digest,
    /// Its number among that step's messages.
    pub index: u32,
}

/// Why there are no values.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Failure {
    /// Something failed on this rank, with this message.
    OnRank(usize, String),
    /// The ranks' programs differ.
    Diverged(Divergence),
}

/// One end of a message. Both methods are called on the thread that makes the MPI calls.
///
/// # Safety
/// From [`region`](Self::region) until [`finish`](Self::finish), the memory stays valid and nothing
/// else writes it. For a receive it may be written, and nothing else reads it.
pub unsafe trait Cargo: Send {
    /// Where the values are, or are to go. A receive is only asked once they are about to come. The
    /// failure of a send goes in their place.
    fn region(&mut self) -> Result<Region, Failure>;

    /// Is told when the values began to move, or why they did not.
    fn finish(self: Box<Self>, outcome: Result<Instant, Failure>);
}

/// Columns of bytes in memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Region {
    /// The first byte.
    pub start: *mut u8,
    /// The length of each column.
    pub column_bytes: usize,
    /// How many there are.
    pub columns: usize,
    /// The bytes from the start of one to the start of the next.
    pub stride: usize,
}

impl Region {
    /// That of a message which only says that something has happened.
    pub const EMPTY: Region =
        Region { start: std::ptr::dangling_mut(), column_bytes: 0, columns: 0, stride: 0 };

    /// The bytes in its columns.
    pub fn bytes(&self) -> usize {
        self.column_bytes * self.columns
    }

    /// Where each column starts.
    pub fn starts(self) -> impl Iterator<Item = *mut u8> {
        (0..self.columns).map(move |col| self.start.wrapping_add(col * self.stride))
    }

    pub(crate) fn shape(&self) -> (usize, usize) {
        (self.columns, self.column_bytes)
    }

    /// Cuts a region that is not empty. The pieces' shapes depend only on its own.
    pub(crate) fn pieces(self) -> impl Iterator<Item = Region> {
        let together = (LARGEST_PIECE / self.column_bytes).max(1);
        (0..self.columns).step_by(together).flat_map(move |col| {
            (0..self.column_bytes).step_by(LARGEST_PIECE).map(move |offset| Region {
                start: self.start.wrapping_add(col * self.stride + offset),
                column_bytes: LARGEST_PIECE.min(self.column_bytes - offset),
                columns: together.min(self.columns - col),
                stride: self.stride,
            })
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn pieces_fit_an_int_and_cover_each_column_in_order() {
        for (columns, column_bytes) in [(1, 5 << 30), (3, (1 << 30) + 8), (70_000, 65_536), (2, 8)]
        {
            let stride = column_bytes + 64;
            let whole = Region { start: std::ptr::null_mut(), column_bytes, columns, stride };
            let mut next = 0;
            for piece in whole.pieces() {
                assert!((1..=LARGEST_PIECE).contains(&piece.bytes()));
                for start in piece.starts() {
                    assert_eq!(start.addr(), next / column_bytes * stride + next % column_bytes);
                    next += piece.column_bytes;
                }
            }
            assert_eq!(next, whole.bytes());
        }
    }
}
