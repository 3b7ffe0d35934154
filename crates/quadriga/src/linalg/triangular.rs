//! Solves with the triangles of a factored matrix.

use quadriga_kernels::{Diagonal, Op, Part, Side, Triangle, Triangular};

use super::cut::Cut;
use super::steps::{Steps, Urgency, minus};
use super::{Dense, check_right_hand_sides};
use crate::{Matrix, Result, Runtime, Tiles};

/// A square matrix that holds one or two triangular factors.
#[derive(Clone, Debug)]
pub(super) struct Factors<T> {
    pub runtime: Runtime,
    pub cut: Cut,
    pub matrix: Matrix<T>,
    pub tiles: Tiles<T>,
}

impl<T: Dense> Factors<T> {
    pub fn new(runtime: &Runtime, cut: Cut, matrix: Matrix<T>) -> Result<Self> {
        let tiles = matrix.tiles(cut.tile, cut.tile)?;
        Ok(Factors { runtime: runtime.clone(), cut, matrix, tiles })
    }

    /// `b`, with its rows cut like the factors'.
    pub fn right_hand_sides(&self, b: &Matrix<T>) -> Result<Tiles<T>> {
        check_right_hand_sides(&self.matrix, b)?;
        b.tiles(self.cut.tile, self.cut.sides_tile)
    }

    /// B ← op(triangle)⁻¹ B.
    pub fn solve(
        &self,
        triangle: Triangle,
        op: Op,
        diagonal: Diagonal,
        b: &Tiles<T>,
    ) -> Result<()> {
        let form = Triangular { side: Side::Left, triangle, op, diagonal };
        let [panel, bulk] = [Urgency::Panel, Urgency::Bulk].map(|u| Steps::new(&self.runtime, u));
        let (a, tiles) = (&self.tiles, self.tiles.rows());
        let is_downward = (triangle == Triangle::Lower) != op.transposes();
        let side_groups = self.cut.sides(b.cols()).of(0..b.cols());
        for step in 0..tiles {
            let k = if is_downward { step } else { tiles - 1 - step };
            let rest = if is_downward { k + 1..tiles } else { 0..k };
            let (row_groups, _) = self.cut.groups(rest.len(), b.cols());
            for cols in side_groups.clone() {
                let solved = b.block(k..=k, cols.clone())?;
                panel.solve_triangular(form, &a[(k, k)], &solved)?;
                for rows in row_groups.of(rest.clone()) {
                    let target = b.block(rows.clone(), cols.clone())?;
                    let factor = match op {
                        Op::None | Op::Conjugate => a.block(rows, k..=k)?,
                        Op::Transpose | Op::Adjoint => a.block(k..=k, rows)?,
                    };
                    bulk.product(minus(op, Op::None, Part::Full), &factor, &solved, &target)?;
                }
            }
        }
        Ok(())
    }
}
