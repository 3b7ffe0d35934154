//! The benchmarks' data. An entry is a hash of its position, so any worker can make any block, and
//! a peer in another language can make the same matrix.

use std::sync::LazyLock;
use std::thread;

use quadriga_core::host;

use crate::array::Inexact;
use crate::linalg::cut::{Cut, Operands};
use crate::opencl::{Kernel, Launch, Program};
use crate::{Matrix, Result, Runtime};

/// In f32 and in f64.
static FILL: LazyLock<[Kernel; 2]> = LazyLock::new(|| {
    ["float", "double"].map(|real| {
        let program = Program::from_source("random.cl", include_str!("random.cl"));
        let program = program.define("REAL", real).load().expect("it includes no file");
        // SAFETY: it writes the entries of its block, over whose columns it is launched.
        unsafe { program.kernel("fill") }
    })
});

/// `scale` times entries that are uniform in ±1/2, plus `shift` on the diagonal.
#[derive(Clone, Copy)]
pub(crate) struct Random {
    seed: u64,
    is_symmetric: bool,
    scale: f64,
    shift: f64,
}

impl Random {
    const ZERO: Random = Random { seed: 0, is_symmetric: false, scale: 0.0, shift: 0.0 };

    pub fn general(seed: u64) -> Random {
        Random { seed, scale: 1.0, ..Random::ZERO }
    }

    /// Diagonally dominant, and so positive definite.
    pub fn positive_definite(order: usize) -> Random {
        Random { is_symmetric: true, shift: order as f64, ..Random::general(0) }
    }

    /// The position goes through SplitMix64.
    pub fn entry(&self, row: usize, col: usize) -> f64 {
        let (low, high) = if self.is_symmetric && row < col { (col, row) } else { (row, col) };
        let position = ((high as u64) << 32 | low as u64) + (self.seed << 60) + 1;
        let z = position.wrapping_mul(0x9E37_79B9_7F4A_7C15);
        let z = (z ^ z >> 30).wrapping_mul(0xBF58_476D_1CE4_E5B9);
        let z = (z ^ z >> 27).wrapping_mul(0x94D0_49BB_1331_11EB);
        let uniform = ((z ^ z >> 31) >> 11) as f64 / (1u64 << 53) as f64 - 0.5;
        self.scale * uniform + if row == col { self.shift } else { 0.0 }
    }

    /// Submits tasks that make the matrix wherever work on it is cut for.
    pub fn fill<T: Inexact>(self, runtime: &Runtime, matrix: &Matrix<T>) -> Result<()> {
        let cut = Cut::new::<T>(runtime, matrix.rows().max(matrix.cols()), Operands::Blocks);
        let cut = cut.unless_distributed(matrix);
        let tiles = matrix.tiles(cut.tile, cut.tile)?;
        let (row_groups, col_groups) = cut.groups(tiles.rows(), tiles.cols());
        for cols in col_groups.of(0..tiles.cols()) {
            for rows in row_groups.of(0..tiles.rows()) {
                let corner = (rows.start * cut.tile, cols.start * cut.tile);
                self.fill_block(runtime, &tiles.block(rows, cols.clone())?, corner)?;
            }
        }
        Ok(())
    }

    fn fill_block<T: Inexact>(
        self,
        runtime: &Runtime,
        block: &Matrix<T>,
        (top, left): (usize, usize),
    ) -> Result<()> {
        runtime
            .task("fill", block.write())
            .cpu(move |mut block| {
                for col in 0..block.cols() {
                    let column = block.column_mut(col).iter_mut().zip(top..);
                    column
                        .for_each(|(entry, row)| *entry = T::from_f64(self.entry(row, left + col)));
                }
            })
            .opencl(move |queue, block| {
                let kernel = &FILL[usize::from(T::NEEDS_F64)];
                let group = queue.max_group_size(kernel)?.min(128);
                let size = Launch::groups([block.rows().div_ceil(group), block.cols()], [group, 1]);
                let place = (block.rows() as u64, top as u64, left as u64);
                let [scale, shift] = [self.scale, self.shift].map(T::from_f64);
                let matrix = (self.seed, u32::from(self.is_symmetric), scale, shift);
                queue.launch(kernel, size, (block.strided(), place, matrix))
            })
            .submit()
            .map(drop)
    }
}

/// The product of a square matrix and `x`, by plain loops that share nothing with what they check.
pub(super) fn apply(entry: impl Fn(usize, usize) -> f64 + Sync, x: &[f64]) -> Vec<f64> {
    apply_rows(x.len(), entry, x)
}

/// The same for a matrix of any number of rows.
pub(super) fn apply_rows(
    rows: usize,
    entry: impl Fn(usize, usize) -> f64 + Sync,
    x: &[f64],
) -> Vec<f64> {
    let mut y = vec![0.0; rows];
    let share = rows.div_ceil(host::cores()).max(1);
    let dot = |row| x.iter().enumerate().map(|(col, x)| entry(row, col) * x).sum();
    thread::scope(|scope| {
        for (index, part) in y.chunks_mut(share).enumerate() {
            let dot = &dot;
            scope
                .spawn(move || part.iter_mut().zip(index * share..).for_each(|(y, i)| *y = dot(i)));
        }
    });
    y
}
