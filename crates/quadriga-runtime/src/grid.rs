//! Books kept per tile.
//!
//! A handle has no fixed tiling. Every rectangle that is used adds its edges to a grid's cuts, and
//! a cell that is cut in two leaves its state to both halves. A rectangle is therefore always a
//! whole number of cells, and partitions may nest and coexist without being opened or closed.

use std::ops::Range;

/// Rows `top..bottom` of columns `left..right`. A vector is one column.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Rect {
    pub top: usize,
    pub bottom: usize,
    pub left: usize,
    pub right: usize,
}

impl Rect {
    pub fn new(rows: Range<usize>, cols: Range<usize>) -> Rect {
        Rect { top: rows.start, bottom: rows.end, left: cols.start, right: cols.end }
    }

    pub fn rows(&self) -> usize {
        self.bottom - self.top
    }

    pub fn cols(&self) -> usize {
        self.right - self.left
    }

    /// Saturates: a matrix of zeros may be declared larger than any memory.
    pub fn area(&self) -> usize {
        self.rows().saturating_mul(self.cols())
    }

    pub fn is_empty(&self) -> bool {
        self.top == self.bottom || self.left == self.right
    }

    pub fn contains(&self, other: &Rect) -> bool {
        self.top <= other.top
            && other.bottom <= self.bottom
            && self.left <= other.left
            && other.right <= self.right
    }

    pub fn overlaps(&self, other: &Rect) -> bool {
        self.top.max(other.top) < self.bottom.min(other.bottom)
            && self.left.max(other.left) < self.right.min(other.right)
    }
}

/// One `Cell` for each piece of a rectangle.
#[derive(Debug)]
pub(crate) struct Grid<Cell> {
    /// Ascending, from the top edge to the bottom edge.
    row_cuts: Vec<usize>,
    col_cuts: Vec<usize>,
    columns: Vec<Vec<Cell>>,
}

impl<Cell: Clone> Grid<Cell> {
    pub fn new(whole: Rect, cell: Cell) -> Self {
        Grid {
            row_cuts: vec![whole.top, whole.bottom],
            col_cuts: vec![whole.left, whole.right],
            columns: vec![vec![cell]],
        }
    }

    /// The cells of `rect`, which is inside the grid, column by column.
    pub fn cells(&mut self, rect: Rect) -> impl Iterator<Item = (Rect, &mut Cell)> {
        let (rows, cols) = match rect.is_empty() {
            true => (0..0, 0..0),
            false => (
                self.cut_at_row(rect.top)..self.cut_at_row(rect.bottom),
                self.cut_at_col(rect.left)..self.cut_at_col(rect.right),
            ),
        };
        let row_cuts = &self.row_cuts[rows.start..];
        let columns = self.columns[cols.clone()].iter_mut();
        columns.zip(self.col_cuts[cols.start..].windows(2)).flat_map(move |(column, cols)| {
            let cells = column[rows.clone()].iter_mut().zip(row_cuts.windows(2));
            cells.map(|(cell, rows)| (Rect::new(rows[0]..rows[1], cols[0]..cols[1]), cell))
        })
    }

    /// Like [`cells`](Self::cells), for the paths that every task takes.
    #[inline]
    pub fn visit(&mut self, rect: Rect, mut visit: impl FnMut(&mut Cell)) {
        if let ([column], &[top, bottom]) = (&mut self.columns[..], &self.row_cuts[..])
            && rect == Rect::new(top..bottom, self.col_cuts[0]..self.col_cuts[1])
            && !rect.is_empty()
        {
            return visit(&mut column[0]);
        }
        self.cells(rect).for_each(|(_, cell)| visit(cell));
    }

    /// Adds ascending cuts. Cutting in order moves few cells; cutting at random moves half of them
    /// each time.
    pub fn cut(&mut self, rows: &[usize], cols: &[usize]) {
        for &row in rows {
            self.cut_at_row(row);
        }
        for &col in cols {
            self.cut_at_col(col);
        }
    }

    fn cut_at_row(&mut self, row: usize) -> usize {
        self.row_cuts.binary_search(&row).unwrap_or_else(|index| {
            self.row_cuts.insert(index, row);
            for column in &mut self.columns {
                column.insert(index, column[index - 1].clone());
            }
            index
        })
    }

    fn cut_at_col(&mut self, col: usize) -> usize {
        self.col_cuts.binary_search(&col).unwrap_or_else(|index| {
            self.col_cuts.insert(index, col);
            self.columns.insert(index, self.columns[index - 1].clone());
            index
        })
    }
}

/// Joins cells with equal labels, given column by column, into fewer and larger rectangles.
pub(crate) fn coalesce<Label: PartialEq>(
    cells: impl Iterator<Item = (Rect, Label)>,
) -> Vec<(Rect, Label)> {
    let mut runs: Vec<(Rect, Label)> = cells.collect();
    runs.dedup_by(|(next, next_label), (run, label)| {
        let joins = next_label == label && next.left == run.left && next.top == run.bottom;
        if joins {
            run.bottom = next.bottom;
        }
        joins
    });
    runs.sort_by_key(|(run, _)| (run.top, run.bottom, run.left));
    runs.dedup_by(|(next, next_label), (run, label)| {
        let same_rows = (next.top, next.bottom) == (run.top, run.bottom);
        let joins = next_label == label && same_rows && next.left == run.right;
        if joins {
            run.right = next.right;
        }
        joins
    });
    runs
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn cut_cells_inherit_their_state_and_coalesce_again() {
        let whole = Rect::new(2..10, 0..6);
        let mut grid = Grid::new(whole, 'a');
        grid.cells(Rect::new(2..10, 4..6)).for_each(|(_, cell)| *cell = 'b');
        grid.cut(&[3, 7], &[1, 5]);
        assert_eq!(grid.cells(whole).count(), 12);
        assert_eq!(
            coalesce(grid.cells(whole).map(|(rect, cell)| (rect, *cell))),
            [(Rect::new(2..10, 0..4), 'a'), (Rect::new(2..10, 4..6), 'b')]
        );
        assert_eq!(grid.cells(Rect::new(4..4, 0..6)).count(), 0);
    }
}
