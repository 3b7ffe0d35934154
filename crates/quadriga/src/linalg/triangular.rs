//! Solves and products with a triangular matrix of tiles.

use quadriga_kernels::{Op, Order, Part, Product, Side, Triangular as Form};
use quadriga_runtime::collective::block_shape;

use super::cut::Cut;
use super::steps::{Action, Steps, Urgency};
use crate::array::Inexact;
use crate::{Matrix, Result, Runtime, Tiles};

/// A square matrix that holds one or two triangles.
#[derive(Clone, Debug)]
pub(super) struct Triangles<T> {
    pub runtime: Runtime,
    pub cut: Cut,
    pub tiles: Tiles<T>,
    /// The tiles on the diagonal. QR keeps them apart from the rest.
    pub diagonal: Vec<Matrix<T>>,
}

impl<T: Inexact> Triangles<T> {
    pub fn new(runtime: &Runtime, cut: Cut, matrix: &Matrix<T>) -> Result<Self> {
        let tiles = matrix.tiles(cut.tile, cut.tile)?;
        let diagonal = (0..tiles.cols()).map(|k| tiles[(k, k)].clone()).collect();
        Ok(Triangles { runtime: runtime.clone(), cut, tiles, diagonal })
    }

    pub fn order(&self) -> usize {
        self.diagonal.iter().map(Matrix::rows).sum()
    }

    /// The entries on the diagonal. Only its tiles are fetched from a device.
    pub fn diagonal_entries(&self) -> Result<Vec<T>> {
        let mut entries = Vec::with_capacity(self.order());
        for tile in &self.diagonal {
            tile.view(|tile| entries.extend((0..tile.rows()).map(|at| tile[(at, at)])))?;
        }
        Ok(entries)
    }

    pub fn is_distributed(&self) -> bool {
        !self.diagonal.is_empty() && block_shape(&self.tiles[(0, 0)]).is_some()
    }

    /// Plain factors are cut for each rank's own workers, so the ranks would not cut `b` alike.
    pub fn require_alike(&self, b: &Matrix<T>) -> Result<()> {
        if block_shape(b).is_some() && !self.diagonal.is_empty() && !self.is_distributed() {
            return Err(crate::Error::Invalid(
                "a distributed right-hand side needs a distributed matrix; distribute that too, or \
                 keep both plain"
                    .into(),
            ));
        }
        Ok(())
    }

    /// Submits the solve or the product that overwrites `b`.
    pub fn apply(&self, action: Action, form: Form, b: &Matrix<T>) -> Result<()> {
        let (Triangles { cut, tiles: a, .. }, order) = (self, self.order());
        if form.lines(b.rows(), b.cols()).0 != order {
            return Err(super::mismatch((order, order), b));
        }
        self.require_alike(b)?;
        let (height, width) = form.lines(cut.tile, cut.sides_tile);
        let b = b.tiles(height, width)?;
        let (tiles, sides) = form.lines(b.rows(), b.cols());
        let of_b = |along, across| {
            let (rows, cols) = form.lines(along, across);
            b.block(rows, cols)
        };
        let [panel, bulk] = [Urgency::Panel, Urgency::Bulk].map(|u| Steps::new(&self.runtime, u));
        let (op_a, op_b) = form.lines(form.op, Op::None);
        let alpha = if action == Action::Solve { -T::one() } else { T::one() };
        let product = Product { alpha, op_a, op_b, beta: T::one(), part: Part::Full };
        let is_forward = form.order() == Order::Forward;
        let lie_across = form.op.transposes() == (form.side == Side::Left);

        // A product retraces a solve's steps, so that each tile is used before it is overwritten.
        for step in 0..tiles {
            let k = if is_forward == (action == Action::Solve) { step } else { tiles - 1 - step };
            let rest = if is_forward { k + 1..tiles } else { 0..k };
            let groups = cut.couplings(rest.len(), sides, lie_across);
            for across in cut.sides(sides).of(0..sides) {
                let own = of_b(k..k + 1, across.clone())?;
                if action == Action::Solve {
                    panel.triangular(action, form, &self.diagonal[k], &own)?;
                }
                for along in groups.of(rest.clone()) {
                    let coupling = match lie_across {
                        true => a.block(k..=k, along.clone())?,
                        false => a.block(along.clone(), k..=k)?,
                    };
                    let (left, right) = form.lines(&coupling, &own);
                    bulk.product(product, left, right, &of_b(along, across.clone())?)?;
                }
                if action == Action::Multiply {
                    bulk.triangular(action, form, &self.diagonal[k], &own)?;
                }
            }
        }
        Ok(())
    }
}
