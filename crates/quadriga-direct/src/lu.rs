//! LU with row exchanges. Whatever they are, the factors fit in the Cholesky factor of AᵀA.
//!
//! One dense row makes AᵀA full, and fills the factors if it becomes a pivot early. So such rows
//! are scaled down, to be chosen last, and the factors grow column by column instead of in fronts
//! that are sized for the worst.

use std::sync::Arc;

use faer::dyn_stack::{MemBuffer, MemStack, StackReq};
use faer::sparse::SparseColMatRef;
use faer::sparse::linalg::lu::{
    LuRef, LuSymbolicParams, NumericLu, SymbolicLu, factorize_symbolic_lu,
};
use faer::sparse::linalg::{LuError, SupernodalThreshold, qr};
use faer::traits::ComplexField;
use faer::{Conj, MatMut, Par};
use quadriga_core::Scalar;

use crate::{Cost, Factors, Failure, Pattern, scratch};

/// The factor for a dense row, and so the most that a pivot can fall short of the best.
const RELUCTANCE: f64 = 1.0 / 1024.0;

pub(crate) type Symbolic = Arc<Ordered>;

pub(crate) struct Ordered {
    symbolic: SymbolicLu<usize>,
    /// Ascending.
    dense_rows: Vec<usize>,
}

pub(crate) fn analyse(pattern: &Pattern, transpose: Pattern) -> Result<(Symbolic, Cost), Failure> {
    let order = pattern.order();
    let longest = order.isqrt().max(10 * pattern.rows.len().div_ceil(order.max(1))).max(16);
    let length = |row: usize| transpose.starts[row + 1] - transpose.starts[row];
    let dense_rows: Vec<usize> = (0..order).filter(|&row| length(row) > longest).collect();
    let mut params = LuSymbolicParams::default();
    // faer's default takes only lines that are half full for dense, and is slow on the others.
    params.colamd_params.dense_row = longest as f64 / order.max(1) as f64;
    params.colamd_params.dense_col = params.colamd_params.dense_row;
    if !dense_rows.is_empty() {
        params.supernodal_flop_ratio_threshold = SupernodalThreshold::FORCE_SIMPLICIAL;
    }
    let symbolic = factorize_symbolic_lu(pattern.view(), params)?;

    let sparse = keep(pattern, |_, row| length(row) <= longest);
    let sparse_transpose = keep(&transpose, |row, _| length(row) <= longest);
    let copy = pattern.rows.len() as f64;
    let mut cost = Cost { values: copy, indices: copy, operations: 0.0 };
    for count in column_counts(&sparse, &sparse_transpose, &symbolic)? {
        let height = (count + dense_rows.len()) as f64;
        cost.values += 2.0 * height;
        cost.indices += if dense_rows.is_empty() && height > 64.0 { 128.0 } else { 2.0 * height };
        cost.operations += 2.0 * height * height;
    }
    Ok((Arc::new(Ordered { symbolic, dense_rows }), cost))
}

/// The entries for whose column and row `is_kept` holds.
fn keep(pattern: &Pattern, is_kept: impl Fn(usize, usize) -> bool) -> Pattern {
    let mut kept = Pattern { starts: vec![0], rows: Vec::with_capacity(pattern.rows.len()) };
    for (col, ends) in pattern.starts.windows(2).enumerate() {
        kept.rows.extend(pattern.rows[ends[0]..ends[1]].iter().filter(|&&row| is_kept(col, row)));
        kept.starts.push(kept.rows.len());
    }
    kept
}

/// The entries in each column of the Cholesky factor of AᵀA.
fn column_counts(
    pattern: &Pattern,
    transpose: &Pattern,
    symbolic: &SymbolicLu<usize>,
) -> Result<Vec<usize>, Failure> {
    let (order, columns) = (pattern.order(), Some(symbolic.col_perm()));
    let mut scratch = scratch(StackReq::any_of(&[
        qr::col_etree_scratch::<usize>(order, order),
        qr::postorder_scratch::<usize>(order),
        qr::column_counts_aat_scratch::<usize>(order, order),
    ]))?;
    let stack = MemStack::new(&mut scratch);
    let [mut parents, mut post, mut counts, mut firsts] = [(); 4].map(|()| vec![0; order]);
    let tree = qr::col_etree(pattern.view(), columns, &mut parents, stack);
    qr::postorder(&mut post, tree, stack);
    qr::column_counts_ata(&mut counts, &mut firsts, transpose.view(), columns, tree, &post, stack);
    Ok(counts)
}

pub(crate) struct Lu<T> {
    ordered: Symbolic,
    numeric: NumericLu<usize, T>,
}

pub(crate) fn factor<T: Scalar + ComplexField>(
    ordered: &Symbolic,
    pattern: &Pattern,
    mut values: Vec<T>,
) -> Result<Lu<T>, Failure> {
    let Ordered { symbolic, dense_rows } = &**ordered;
    for (value, row) in values.iter_mut().zip(&pattern.rows) {
        if dense_rows.binary_search(row).is_ok() {
            *value *= <T as Scalar>::from_f64(RELUCTANCE);
        }
    }
    let mut numeric = NumericLu::new();
    let request = symbolic.factorize_numeric_lu_scratch::<T>(Par::Seq, Default::default());
    let outcome = symbolic.factorize_numeric_lu(
        &mut numeric,
        SparseColMatRef::new(pattern.view(), &values),
        Par::Seq,
        MemStack::new(&mut scratch(request)?),
        Default::default(),
    );
    match outcome {
        Ok(_) => Ok(Lu { ordered: ordered.clone(), numeric }),
        Err(LuError::SymbolicSingular { index }) => {
            Err(Failure::NoPivot(symbolic.col_perm().arrays().0[index]))
        }
        Err(LuError::Generic(error)) => Err(error.into()),
    }
}

impl<T: Scalar + ComplexField> Factors<T> for Lu<T> {
    fn solve(&self, adjoint: bool, columns: &mut [T]) {
        let Ordered { symbolic, dense_rows } = &*self.ordered;
        let order = symbolic.nrows();
        let Some(count) = columns.len().checked_div(order) else { return };
        let scale_dense_rows = |columns: &mut [T]| {
            for column in columns.chunks_mut(order) {
                dense_rows
                    .iter()
                    .for_each(|&row| column[row] *= <T as Scalar>::from_f64(RELUCTANCE));
            }
        };
        let mut scratch = MemBuffer::new(symbolic.solve_in_place_scratch::<T>(count, Par::Seq));
        let (lu, stack) =
            (LuRef::new_unchecked(symbolic, &self.numeric), MemStack::new(&mut scratch));
        if adjoint {
            let x = MatMut::from_column_major_slice_mut(columns, order, count);
            lu.solve_transpose_in_place_with_conj(Conj::Yes, x, Par::Seq, stack);
            scale_dense_rows(columns);
        } else {
            scale_dense_rows(columns);
            let x = MatMut::from_column_major_slice_mut(columns, order, count);
            lu.solve_in_place_with_conj(Conj::No, x, Par::Seq, stack);
        }
    }
}
