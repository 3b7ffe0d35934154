use crate::{Error, Result};

/// Columns of bytes in a buffer or in host memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Region {
    /// Where the first column starts, in bytes.
    pub offset: usize,
    /// The length of each column.
    pub column_bytes: usize,
    /// How many columns there are.
    pub columns: usize,
    /// The bytes from the start of one column to the start of the next.
    pub stride: usize,
}

impl Region {
    /// A single run of bytes.
    pub fn contiguous(offset: usize, bytes: usize) -> Region {
        Region { offset, column_bytes: bytes, columns: 1, stride: bytes }
    }

    /// The bytes in the columns, leaving out the gaps.
    pub fn bytes(&self) -> usize {
        self.column_bytes.saturating_mul(self.columns)
    }

    pub(crate) fn is_contiguous(&self) -> bool {
        self.columns <= 1 || self.stride == self.column_bytes
    }

    /// The same bytes, as one column if there are no gaps.
    pub(crate) fn merged(self) -> Region {
        if self.is_contiguous() { Region::contiguous(self.offset, self.bytes()) } else { self }
    }

    pub(crate) fn column_start(&self, column: usize) -> usize {
        self.offset + column * self.stride
    }

    /// Refuses a region whose columns overlap or reach beyond `size` bytes.
    pub(crate) fn check_within(&self, size: usize) -> Result<()> {
        let end = quadriga_core::extent(self.column_bytes, self.columns, self.stride)
            .and_then(|extent| extent.checked_add(self.offset));
        if self.bytes() == 0 || end.is_some_and(|end| end <= size) {
            return Ok(());
        }
        Err(Error::refused(format!(
            "{} columns of {} bytes, {} bytes apart from byte {} on, do not fit in {size} bytes",
            self.columns, self.column_bytes, self.stride, self.offset
        )))
    }

    /// Whether the regions share a byte.
    pub(crate) fn overlaps(&self, other: &Region) -> bool {
        let (mut mine, mut theirs) = (0, 0);
        while mine < self.columns && theirs < other.columns {
            if self.column_start(mine) + self.column_bytes <= other.column_start(theirs) {
                mine += 1;
            } else if other.column_start(theirs) + other.column_bytes <= self.column_start(mine) {
                theirs += 1;
            } else {
                return self.bytes() > 0 && other.bytes() > 0;
            }
        }
        false
    }

    /// The largest rectangle of at most `limit` bytes that follows the first `done` bytes.
    pub(crate) fn piece(&self, done: usize, limit: usize) -> Region {
        let (column, within) = (done / self.column_bytes, done % self.column_bytes);
        let offset = self.column_start(column) + within;
        if within > 0 || limit < self.column_bytes {
            return Region::contiguous(offset, limit.min(self.column_bytes - within));
        }
        Region { offset, columns: (limit / self.column_bytes).min(self.columns - column), ..*self }
    }
}
