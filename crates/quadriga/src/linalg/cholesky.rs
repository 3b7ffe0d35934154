use std::ops::Range;

use quadriga_kernels::{Diagonal, Op, Part, Side, Triangle, Triangular};

use super::cut::{Cut, Groups, Operands};
use super::steps::{Status, Steps, Urgency, minus};
use super::triangular::Factors;
use super::{Dense, Error, order};
use crate::{Matrix, Result, Runtime, Tiles};

/// A = L Lᴴ, for a Hermitian positive definite matrix.
#[derive(Clone, Debug)]
pub struct Cholesky<T>(Factors<T>);

impl<T: Dense> Cholesky<T> {
    /// Overwrites the lower triangle of `a` with L, and waits to learn whether that succeeded. The
    /// upper triangle is not used. After a failure, the lower one holds nothing of use.
    pub fn factor(runtime: &Runtime, a: Matrix<T>) -> std::result::Result<Self, Error> {
        let cut = Cut::new::<T>(runtime, order(&a)?, Operands::Blocks);
        let factors = Factors::new(runtime, cut, a)?;
        let status = Status::new(runtime, cut);
        submit(runtime, cut, &factors.tiles, &status)?;
        match status.bad_pivot()? {
            None => Ok(Cholesky(factors)),
            Some(pivot) => Err(Error::NotPositiveDefinite { pivot }),
        }
    }

    /// Submits the tasks that overwrite each column of `b` with the x for which A x = b.
    pub fn solve_in_place(&self, b: &Matrix<T>) -> Result<()> {
        let b = self.0.right_hand_sides(b)?;
        self.0.solve(Triangle::Lower, Op::None, Diagonal::Stored, &b)?;
        self.0.solve(Triangle::Lower, Op::Adjoint, Diagonal::Stored, &b)
    }

    /// The matrix whose lower triangle is L.
    pub fn factors(&self) -> &Matrix<T> {
        &self.0.matrix
    }
}

fn submit<T: Dense>(runtime: &Runtime, cut: Cut, a: &Tiles<T>, status: &Status) -> Result<()> {
    const BY_ADJOINT: Triangular = Triangular {
        side: Side::Right,
        triangle: Triangle::Lower,
        op: Op::Adjoint,
        diagonal: Diagonal::Stored,
    };
    let [panel, look_ahead, bulk] = [Urgency::Panel, Urgency::LookAhead, Urgency::Bulk]
        .map(|u| Steps::new(runtime, u).part_of(status));
    let tiles = a.rows();
    for k in 0..tiles {
        let rest = k + 1..tiles;
        let (row_groups, col_groups) = cut.groups(rest.len(), rest.len());
        panel.factor_diagonal(&a[(k, k)], k * cut.tile, status)?;
        for rows in row_groups.of(rest) {
            panel.solve_triangular(BY_ADJOINT, &a[(k, k)], &a.block(rows, k..=k)?)?;
        }
        let split = tiles.min(k + 2);
        update(look_ahead, a, k, k + 1..split, row_groups)?;
        for cols in col_groups.of(split..tiles) {
            update(bulk, a, k, cols, row_groups)?;
        }
    }
    Ok(())
}

/// Subtracts panel `k`'s share from columns `cols` of the lower triangle.
fn update<T: Dense>(
    steps: Steps,
    a: &Tiles<T>,
    k: usize,
    cols: Range<usize>,
    row_groups: Groups,
) -> Result<()> {
    for rows in row_groups.of(cols.start..a.rows()) {
        // A group that starts inside the diagonal block has whole tiles to its left.
        let diagonal = rows.start.min(cols.end)..rows.end.min(cols.end);
        let left = a.block(rows.clone(), k..=k)?;
        for (part, cols) in [(Part::Full, cols.start..diagonal.start), (Part::Lower, diagonal)] {
            if !cols.is_empty() {
                let right = a.block(cols.clone(), k..=k)?;
                let target = a.block(rows.clone(), cols)?;
                steps.product(minus(Op::None, Op::Adjoint, part), &left, &right, &target)?;
            }
        }
    }
    Ok(())
}
