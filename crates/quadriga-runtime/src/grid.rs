//! Books kept per tile.
//!
//! A handle has no fixed tiling. Every rectangle that is used adds its edges to a grid's cuts, and
//! a cell that is cut in two leaves its state to both halves. A rectangle is therefore always a
//! whole number of cells, and partitions may nest and coexist without being opened or closed.
//! Whenever a grid has doubled, it drops the cuts that no longer separate anything.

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

/// A grid of fewer cells is not worth merging.
const FEWEST_TO_MERGE: usize = 256;

/// One `Cell` for each piece of a rectangle.
#[derive(Debug)]
pub(crate) struct Grid<Cell> {
    /// Ascending, from the top edge to the bottom edge.
    row_cuts: Vec<usize>,
    col_cuts: Vec<usize>,
    columns: Vec<Vec<Cell>>,
    /// All of it, while that is one cell that is not empty.
    uncut: Option<Rect>,
    /// The count of cells at which to merge next.
    merges_at: usize,
}

impl<Cell: Clone> Grid<Cell> {
    pub fn new(whole: Rect, cell: Cell) -> Self {
        Grid {
            row_cuts: vec![whole.top, whole.bottom],
            col_cuts: vec![whole.left, whole.right],
            columns: vec![vec![cell]],
            uncut: (!whole.is_empty()).then_some(whole),
            merges_at: FEWEST_TO_MERGE,
        }
    }

    /// The cells of `rect`, which is inside the grid, column by column.
    pub fn cells(&mut self, rect: Rect) -> impl Iterator<Item = (Rect, &mut Cell)> {
        let (rows, cols) = self.indices(rect);
        let row_cuts = &self.row_cuts[rows.start..];
        let columns = self.columns[cols.clone()].iter_mut();
        columns.zip(self.col_cuts[cols.start..].windows(2)).flat_map(move |(column, cols)| {
            let cells = column[rows.clone()].iter_mut().zip(row_cuts.windows(2));
            cells.map(|(cell, rows)| (Rect::new(rows[0]..rows[1], cols[0]..cols[1]), cell))
        })
    }

    /// Like [`cells`](Self::cells), for the paths that every task takes.
    #[inline(always)]
    pub fn visit(&mut self, rect: Rect, mut visit: impl FnMut(&mut Cell)) {
        if Some(rect) == self.uncut {
            return visit(&mut self.columns[0][0]);
        }
        let (rows, cols) = self.indices(rect);
        for column in &mut self.columns[cols] {
            column[rows.clone()].iter_mut().for_each(&mut visit);
        }
    }

    fn indices(&mut self, rect: Rect) -> (Range<usize>, Range<usize>) {
        match rect.is_empty() {
            true => (0..0, 0..0),
            false => (
                self.cut_at_row(rect.top)..self.cut_at_row(rect.bottom),
                self.cut_at_col(rect.left)..self.cut_at_col(rect.right),
            ),
        }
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
        self.merges_at = self.merges_at.max(2 * self.count());
    }

    fn count(&self) -> usize {
        self.columns.len() * (self.row_cuts.len() - 1)
    }

    /// Now and then, lets each cell `forget` what is past, and joins the rows and the columns that
    /// are then alike.
    #[inline]
    pub fn merge_if_grown(&mut self, forget: impl FnMut(&mut Cell))
    where
        Cell: PartialEq,
    {
        if self.uncut.is_none() && self.count() >= self.merges_at {
            self.columns.iter_mut().flatten().for_each(forget);
            self.merge();
        }
    }

    #[cold]
    fn merge(&mut self)
    where
        Cell: PartialEq,
    {
        let columns = &self.columns;
        let differs = Vec::from_iter(columns.windows(2).map(|pair| pair[0] != pair[1]));
        keep_distinct(&mut self.columns, &differs);
        keep_distinct(&mut self.col_cuts, &differs);
        let differs = |row: usize| self.columns.iter().any(|column| column[row - 1] != column[row]);
        let differs = Vec::from_iter((1..self.row_cuts.len() - 1).map(differs));
        self.columns.iter_mut().for_each(|column| keep_distinct(column, &differs));
        keep_distinct(&mut self.row_cuts, &differs);
        self.merges_at = FEWEST_TO_MERGE.max(2 * self.count());
    }

    fn cut_at_row(&mut self, row: usize) -> usize {
        self.row_cuts.binary_search(&row).unwrap_or_else(|index| {
            self.uncut = None;
            self.row_cuts.insert(index, row);
            for column in &mut self.columns {
                column.insert(index, column[index - 1].clone());
            }
            index
        })
    }

    fn cut_at_col(&mut self, col: usize) -> usize {
        self.col_cuts.binary_search(&col).unwrap_or_else(|index| {
            self.uncut = None;
            self.col_cuts.insert(index, col);
            self.columns.insert(index, self.columns[index - 1].clone());
            index
        })
    }
}

/// Keeps the first item, those after it that are marked, and any beyond the marks.
fn keep_distinct<T>(items: &mut Vec<T>, differs: &[bool]) {
    let mut is_kept = [true].iter().chain(differs);
    items.retain(|_| is_kept.next() != Some(&false));
    items.shrink_to(2 * items.len());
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

    #[test]
    fn using_every_row_and_then_every_column_keeps_the_grid_small() {
        let (side, kept) = (3000, Rect::new(5..9, 7..8));
        let whole = Rect::new(0..side, 0..side);
        let mut grid = Grid::new(whole, 'a');
        grid.visit(kept, |cell| *cell = 'b');
        let rows = (0..side).map(|row| Rect::new(row..row + 1, 0..side));
        for line in rows.chain((0..side).map(|col| Rect::new(0..side, col..col + 1))) {
            grid.merge_if_grown(char::make_ascii_lowercase);
            grid.visit(line, char::make_ascii_uppercase);
            assert!(grid.count() < 4 * FEWEST_TO_MERGE);
        }
        let marked = grid.cells(whole).filter(|(_, cell)| cell.eq_ignore_ascii_case(&'b'));
        assert_eq!(coalesce(marked.map(|(rect, _)| (rect, ()))), [(kept, ())]);
    }
}
