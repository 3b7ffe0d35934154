use std::ops::{Index, RangeBounds};

use quadriga_core::Element;

use super::handle::{Matrix, within};
use crate::error::Result;

/// A matrix cut into a grid. `tiles[(i, j)]` is one tile, and [`block`](Tiles::block) a rectangle
/// of them.
///
/// ```
/// # use quadriga_runtime as quadriga;
/// # let runtime = quadriga::Runtime::new()?;
/// let a = runtime.zeros_matrix::<f64>(5, 5);
/// let tiles = a.tiles(2, 2)?;
/// assert_eq!((tiles.rows(), tiles[(2, 0)].rows()), (3, 1));
/// assert_eq!(tiles.block(1.., 1..)?.position(), (2, 2));
/// # Ok::<(), quadriga::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Tiles<T> {
    whole: Matrix<T>,
    row_edges: Vec<usize>,
    col_edges: Vec<usize>,
    /// Column after column.
    tiles: Vec<Matrix<T>>,
}

impl<T: Element> Tiles<T> {
    pub(super) fn new(
        whole: &Matrix<T>,
        row_edges: Vec<usize>,
        col_edges: Vec<usize>,
    ) -> Result<Self> {
        let shift = |edges: &[usize], by| edges.iter().map(|edge| edge + by).collect::<Vec<_>>();
        let rect = whole.part.rect;
        whole.part.session.engine.cut(
            &whole.part.data,
            &shift(&row_edges, rect.top),
            &shift(&col_edges, rect.left),
        );
        let tiles = col_edges.windows(2).flat_map(|cols| {
            row_edges.windows(2).map(|rows| whole.block(rows[0]..rows[1], cols[0]..cols[1]))
        });
        let tiles = tiles.collect::<Result<_>>()?;
        Ok(Tiles { whole: whole.clone(), row_edges, col_edges, tiles })
    }

    /// The number of tiles down the matrix.
    pub fn rows(&self) -> usize {
        self.row_edges.len() - 1
    }

    /// The number of tiles across the matrix.
    pub fn cols(&self) -> usize {
        self.col_edges.len() - 1
    }

    /// A rectangle of tiles as one matrix. A task on it depends on each tile, and sees one pointer
    /// and one stride.
    pub fn block(
        &self,
        rows: impl RangeBounds<usize>,
        cols: impl RangeBounds<usize>,
    ) -> Result<Matrix<T>> {
        let rows = within(rows, self.rows(), "rows of tiles")?;
        let cols = within(cols, self.cols(), "columns of tiles")?;
        self.whole.block(
            self.row_edges[rows.start]..self.row_edges[rows.end],
            self.col_edges[cols.start]..self.col_edges[cols.end],
        )
    }
}

impl<T: Element> Index<(usize, usize)> for Tiles<T> {
    type Output = Matrix<T>;

    /// Panics if there is no such tile.
    fn index(&self, (row, col): (usize, usize)) -> &Matrix<T> {
        let (rows, cols) = (self.rows(), self.cols());
        assert!(row < rows && col < cols, "no tile ({row}, {col}) among {rows} x {cols}");
        &self.tiles[row + col * rows]
    }
}
