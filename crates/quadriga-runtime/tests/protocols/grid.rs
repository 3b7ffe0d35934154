//! A rectangle as a set of cells.

/// One bit for each cell.
#[derive(Clone, Copy, PartialEq)]
pub struct Rect(pub u8);

impl Rect {
    pub fn contains(&self, other: &Rect) -> bool {
        self.0 & other.0 == other.0
    }

    pub fn overlaps(&self, other: &Rect) -> bool {
        self.0 & other.0 != 0
    }
}
